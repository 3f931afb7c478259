//! A small copy of an error cloud, for the report's viewer.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use glam::DVec3;
use mvskit_geometry::Bounds;
use mvskit_score::Distances;
use serde::{Deserialize, Serialize};

/// Enough to see the object, while two methods on 22 scans stay under 25 MB.
const POINTS: usize = 30_000;

/// Evenly spread judged points, with their distances, at seven bytes a point.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ErrorSample {
    /// The point stored as (0, 0, 0).
    pub min_mm: [f64; 3],
    /// The point stored as (65535, 65535, 65535).
    pub max_mm: [f64; 3],
    /// Base64 of little-endian u16 triples.
    pub positions: String,
    /// Base64 of one byte a point: `cutoff * (level / 254)^2` is the distance, and 255 means discarded.
    pub levels: String,
}

impl ErrorSample {
    /// Samples the judged ones of `distances`, of which there are `judged`.
    pub fn of(distances: &Distances, judged: u64, cutoff_mm: f64) -> Self {
        // Distances come in an order that follows space, so equal steps through them spread evenly.
        let step = (judged as f64 / POINTS as f64).max(1.0);
        let mut next = 0.0;
        let is_due = |(rank, entry): (usize, (DVec3, f64))| {
            (rank as f64 >= next).then(|| {
                next += step;
                entry
            })
        };
        let chosen: Vec<_> =
            distances.iter().filter(|(_, distance)| !distance.is_nan()).enumerate().filter_map(is_due).collect();
        // Discarded points may be anywhere, and must not use up the resolution.
        let scored = chosen.iter().filter(|(_, distance)| *distance < cutoff_mm).map(|(point, _)| *point);
        let scored = Some(Bounds::around(scored)).filter(|bounds| bounds.min.is_finite());
        let all = Bounds::around(chosen.iter().map(|(point, _)| *point));
        let allowed = scored.map_or(all, |scored| scored.grown(2.0 * scored.diagonal() + cutoff_mm));
        let (min, max) = (all.min.max(allowed.min), all.max.min(allowed.max));
        let (mut positions, mut levels) = (Vec::new(), Vec::new());
        for (point, distance) in chosen {
            let steps = ((point - min) / (max - min) * 65535.0).round();
            positions.extend(steps.to_array().map(|steps| (steps as u16).to_le_bytes()).as_flattened());
            levels.push(if distance < cutoff_mm { ((distance / cutoff_mm).sqrt() * 254.0).round() as u8 } else { 255 });
        }
        Self {
            min_mm: min.to_array(),
            max_mm: max.to_array(),
            positions: BASE64_STANDARD.encode(positions),
            levels: BASE64_STANDARD.encode(levels),
        }
    }
}
