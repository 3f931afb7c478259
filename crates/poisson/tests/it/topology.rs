//! Measures of a mesh.

use std::collections::HashMap;

use glam::DVec3;
use mvskit_geometry::Surface;

#[derive(Debug, PartialEq)]
pub struct Topology {
    /// Vertices less edges plus triangles: 2 for a sphere, 1 for a disc and 0 for a torus.
    pub euler: i64,
    pub open_edges: usize,
}

pub const SPHERE: Topology = Topology { euler: 2, open_edges: 0 };
pub const TORUS: Topology = Topology { euler: 0, open_edges: 0 };

/// Panics unless the mesh is an oriented manifold: the triangles at each vertex form a single fan.
pub fn topology(surface: &Surface) -> Topology {
    let mut fans = vec![HashMap::new(); surface.vertices.positions.len()];
    for &[a, b, c] in &surface.triangles {
        assert!(a != b && b != c && c != a);
        for [vertex, from, to] in [[a, b, c], [b, c, a], [c, a, b]] {
            assert!(
                fans[vertex as usize].insert(from, to).is_none(),
                "edge {vertex}-{from} is used twice in one direction"
            );
        }
    }
    let mut open_edges = 0;
    for (vertex, fan) in fans.iter().enumerate() {
        let loose_end = fan.keys().find(|&from| fan.values().all(|to| to != from));
        open_edges += usize::from(loose_end.is_some());
        let start = loose_end.or(fan.keys().next()).expect("a vertex is unused");
        let reached = std::iter::successors(fan.get(start), |&to| fan.get(to).filter(|_| to != start)).count();
        assert_eq!(reached, fan.len(), "vertex {vertex} joins several fans");
    }
    let edges = (3 * surface.triangles.len() + open_edges) / 2;
    Topology { euler: (fans.len() + surface.triangles.len()) as i64 - edges as i64, open_edges }
}

/// For each triangle, its first corner and its normal times its area.
pub fn facets(surface: &Surface) -> impl Iterator<Item = (DVec3, DVec3)> {
    surface.triangles.iter().map(|triangle| {
        let [a, b, c] = triangle.map(|vertex| surface.vertices.positions.get(vertex as usize));
        (a, 0.5 * (b - a).cross(c - a))
    })
}

/// Positive if the triangles face outwards.
pub fn volume(surface: &Surface) -> f64 {
    facets(surface).map(|(corner, area)| corner.dot(area) / 3.0).sum()
}
