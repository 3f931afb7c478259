//! Cutting the mesh along a contour of the density, as Kazhdan's SurfaceTrimmer does.

use std::collections::HashMap;

use glam::Vec3;
use mvskit_spatial::Forest;
use rayon::prelude::*;

use crate::Mesh;

/// Keeps the part of the mesh whose density is at least `least`, without small holes or small cut-off pieces.
pub fn trim(mut mesh: Mesh, least: f32, island_ratio: f32) -> Mesh {
    let mut kept: Vec<bool> = mesh.densities.par_iter().map(|&density| density >= least).collect();
    if island_ratio > 0.0 {
        let areas = vertex_areas(&mesh);
        let smallest = f64::from(island_ratio) * areas.iter().map(|&area| f64::from(area)).sum::<f64>();
        for side in [false, true] {
            flip_islands(&mesh.triangles, &areas, smallest, side, &mut kept);
        }
    }

    let mut cuts = HashMap::new();
    let mut rim = Vec::new();
    let mut triangles = std::mem::take(&mut mesh.triangles);
    triangles.retain(|triangle| {
        let corners_kept = triangle.map(|vertex| kept[vertex as usize]);
        if corners_kept.contains(&true) && corners_kept.contains(&false) {
            let mut polygon = Vec::with_capacity(4);
            for k in 0..3 {
                let (from, to) = (triangle[k], triangle[(k + 1) % 3]);
                polygon.extend(corners_kept[k].then_some(from));
                if corners_kept[k] != corners_kept[(k + 1) % 3] {
                    let edge = [from.min(to), from.max(to)];
                    polygon.push(*cuts.entry(edge).or_insert_with(|| cut_edge(&mut mesh, edge, least)));
                }
            }
            rim.extend(polygon[1..].windows(2).map(|edge| [polygon[0], edge[0], edge[1]]));
        }
        corners_kept == [true; 3]
    });
    triangles.append(&mut rim);

    kept.resize(mesh.positions.len(), true);
    let mut next = 0;
    let indices: Vec<u32> = kept.iter().map(|&kept| (next, next += u32::from(kept)).0).collect();
    triangles.as_flattened_mut().par_iter_mut().for_each(|vertex| *vertex = indices[*vertex as usize]);
    Mesh {
        positions: only(mesh.positions, &kept),
        colours: only(mesh.colours, &kept),
        densities: only(mesh.densities, &kept),
        triangles,
    }
}

fn only<T>(values: Vec<T>, kept: &[bool]) -> Vec<T> {
    values.into_iter().zip(kept).filter_map(|(value, kept)| kept.then_some(value)).collect()
}

/// Adds the vertex at which the density along an edge is `least`.
fn cut_edge(mesh: &mut Mesh, edge: [u32; 2], least: f32) -> u32 {
    let [a, b] = edge.map(|vertex| vertex as usize);
    let share = ((least - mesh.densities[a]) / (mesh.densities[b] - mesh.densities[a])).clamp(0.01, 0.99);
    mesh.positions.push(mesh.positions[a].lerp(mesh.positions[b], share));
    mesh.densities.push(least);
    if !mesh.colours.is_empty() {
        let [a, b] = [a, b].map(|vertex| Vec3::from_array(mesh.colours[vertex].map(f32::from)));
        mesh.colours.push((a.lerp(b, share) + 0.5).to_array().map(|channel| channel as u8));
    }
    mesh.positions.len() as u32 - 1
}

/// For each vertex, a multiple of the area of its triangles.
fn vertex_areas(mesh: &Mesh) -> Vec<f32> {
    let mut areas = vec![0.0; mesh.positions.len()];
    for triangle in &mesh.triangles {
        let [a, b, c] = triangle.map(|vertex| mesh.positions[vertex as usize]);
        let area = (b - a).cross(c - a).length();
        triangle.iter().for_each(|&vertex| areas[vertex as usize] += area);
    }
    areas
}

/// Moves to the other side each small connected piece of one `side` that borders on it.
fn flip_islands(triangles: &[[u32; 3]], areas: &[f32], smallest: f64, side: bool, kept: &mut [bool]) {
    let mut pieces = Forest::new(kept.len());
    let mut on_border = Vec::new();
    for triangle in triangles {
        let mut members = triangle.iter().map(|&vertex| vertex as usize).filter(|&vertex| kept[vertex] == side);
        let Some(first) = members.next() else { continue };
        let mut root = pieces.find(first).0;
        let mut count = 1;
        for member in members {
            let other = pieces.find(member).0;
            root = pieces.join(root, other, false).0;
            count += 1;
        }
        if count < 3 {
            on_border.push(first);
        }
    }
    let mut piece_areas = vec![0.0; kept.len()];
    (0..kept.len()).for_each(|vertex| piece_areas[pieces.find(vertex).0] += f64::from(areas[vertex]));
    let mut is_island = vec![false; kept.len()];
    for root in on_border.into_iter().map(|vertex| pieces.find(vertex).0) {
        is_island[root] = piece_areas[root] < smallest;
    }
    for (vertex, kept) in kept.iter_mut().enumerate() {
        *kept ^= is_island[pieces.find(vertex).0];
    }
}
