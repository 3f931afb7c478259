//! The official code's search, block by block.

use std::collections::BTreeMap;

use glam::DVec3;
use mvskit_geometry::{Bounds, Positions, Progress};
use mvskit_spatial::PointIndex;

use super::DtuSettings;
use crate::{Distances, Result};

/// Turns true nearest distances into what the official code stores.
///
/// It gives the block's edge to a point outside `grid_mm`. For the others it looks only in their own
/// block and the 26 around it, and gives the edge if it finds nothing. That differs from the true
/// distance only above the edge, so only a larger cut-off or threshold needs the search repeated.
pub fn restrict(
    distances: &mut Distances,
    targets: &PointIndex,
    grid_mm: Bounds,
    settings: &DtuSettings,
    progress: &dyn Progress,
) -> Result<()> {
    let edge_mm = settings.block_mm;
    let block_of = |point: DVec3| ((point - grid_mm.min) / edge_mm).floor().as_i64vec3().to_array();
    let mut neighbourhoods = BTreeMap::new();
    if settings.reach_mm() > edge_mm {
        let mut targets_by_block: BTreeMap<_, Vec<DVec3>> = BTreeMap::new();
        for target in targets.points().iter() {
            targets_by_block.entry(block_of(target)).or_default().push(target);
        }
        for (point, _) in distances.iter().filter(|&(point, mm)| mm >= edge_mm && grid_mm.contains_half_open(point)) {
            let [x, y, z] = block_of(point);
            if let std::collections::btree_map::Entry::Vacant(entry) = neighbourhoods.entry([x, y, z]) {
                progress.check()?;
                let around = (0..27).map(|k| [x + k % 3 - 1, y + k / 3 % 3 - 1, z + k / 9 - 1]);
                let nearby: Positions =
                    around.filter_map(|block| targets_by_block.get(&block)).flatten().copied().collect();
                entry.insert(PointIndex::new(nearby.as_slice())?);
            }
        }
    }
    distances.update(|point, distance_mm| {
        if !grid_mm.contains_half_open(point) {
            edge_mm
        } else if distance_mm >= edge_mm
            && let Some(nearby) = neighbourhoods.get(&block_of(point))
        {
            nearby.nearest(point, f64::INFINITY).map_or(edge_mm, |nearest| nearest.distance)
        } else {
            distance_mm
        }
    });
    Ok(())
}
