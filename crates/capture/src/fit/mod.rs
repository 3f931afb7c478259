//! Planes and spheres in clouds that hold other things too.

mod plane;
mod sphere;

use glam::DVec3;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub use self::plane::ground_plane;
pub use self::sphere::{SHELL_MM, SphereFit, fit_sphere};

/// Candidates are judged on this many of a cloud's points.
const SAMPLE: usize = 8000;

/// Groups of random points, some close together and some far apart, so that small shapes are drawn as well as large.
fn draws<const N: usize>(points: &[DVec3], count: usize) -> impl Iterator<Item = [DVec3; N]> {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    (0..if points.is_empty() { 0 } else { count }).map(move |draw| {
        let mut any = || points[random.random_range(0..points.len())];
        let (first, tries) = (any(), 1 << (2 * (draw % 5)));
        let nearer = |one: DVec3, other: DVec3| {
            if other != first && first.distance_squared(other) < first.distance_squared(one) { other } else { one }
        };
        std::array::from_fn(
            |at| if at == 0 { first } else { (0..tries).map(|_| any()).reduce(nearer).unwrap_or(first) },
        )
    })
}
