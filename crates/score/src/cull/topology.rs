//! The mesh operations that the culling scripts get from trimesh.

use mvskit_geometry::{PointCloud, Surface};
use mvskit_spatial::Forest;
use rayon::prelude::*;

/// Keeps the vertices that `keep` marks, and the triangles that have all three.
pub fn keep_vertices(surface: &mut Surface, keep: &[bool]) {
    let kept: Vec<u32> = (0..keep.len() as u32).filter(|&vertex| keep[vertex as usize]).collect();
    let mut renumbered = vec![0; keep.len()];
    kept.iter().enumerate().for_each(|(new, &old)| renumbered[old as usize] = new as u32);
    surface.triangles.retain(|triangle| triangle.iter().all(|&vertex| keep[vertex as usize]));
    surface.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = renumbered[*vertex as usize]);
    surface.vertices = PointCloud::new(surface.vertices.positions.as_slice().select(&kept));
}

/// Keeps the triangles that `keep` marks, and the vertices that they use.
pub fn keep_triangles(surface: &mut Surface, keep: impl IntoIterator<Item = bool>) {
    let mut keep = keep.into_iter();
    surface.triangles.retain(|_| keep.next().unwrap_or(false));
    let mut used = vec![false; surface.vertices.positions.len()];
    surface.triangles.as_flattened().iter().for_each(|&vertex| used[vertex as usize] = true);
    keep_vertices(surface, &used);
}

/// Merges coincident vertices and drops unused ones, as trimesh does on loading a mesh.
/// Like it, this keeps apart vertices whose normals differ in their first two decimals.
pub fn weld(surface: &mut Surface) {
    let positions = &surface.vertices.positions;
    let normals = surface.vertices.normals.as_deref().unwrap_or_default();
    let facing = |vertex: usize| {
        normals.get(vertex).map_or([0; 3], |normal| normal.map(|part| (100.0 * part).round_ties_even() as i16))
    };
    // Adding zero makes -0 and 0 one place.
    let mut places: Vec<_> = (0..positions.len())
        .into_par_iter()
        .map(|vertex| (((positions.get(vertex) + 0.0).to_array().map(f64::to_bits), facing(vertex)), vertex as u32))
        .collect();
    places.par_sort_unstable();
    let mut first_at_place = vec![0; positions.len()];
    for copies in places.chunk_by(|a, b| a.0 == b.0) {
        copies.iter().for_each(|&(_, vertex)| first_at_place[vertex as usize] = copies[0].1);
    }
    surface.triangles.as_flattened_mut().iter_mut().for_each(|vertex| *vertex = first_at_place[*vertex as usize]);
    keep_triangles(surface, std::iter::repeat(true));
}

/// For each triangle, the first triangle of its component. Two are joined by an edge that only they share.
pub fn components(triangles: &[[u32; 3]]) -> Vec<u32> {
    let edges_of = |(triangle, &[a, b, c]): (usize, &[u32; 3])| {
        [(a, b), (b, c), (c, a)]
            .map(|(from, to)| (u64::from(from.min(to)) << 32 | u64::from(from.max(to)), triangle as u32))
    };
    let mut edges: Vec<(u64, u32)> = triangles.par_iter().enumerate().flat_map_iter(edges_of).collect();
    edges.par_sort_unstable_by_key(|&(edge, _)| edge);

    let mut parts = Forest::new(triangles.len());
    for sharing in edges.chunk_by(|a, b| a.0 == b.0) {
        if let [(_, a), (_, b)] = *sharing {
            let (a, b) = (parts.find(a as usize).0, parts.find(b as usize).0);
            parts.join(a, b, false);
        }
    }
    (0..triangles.len()).map(|triangle| parts.find(triangle).0 as u32).collect()
}
