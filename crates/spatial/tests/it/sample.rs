use glam::DVec3;
use mvskit_geometry::{Bounds, Positions, Silent};
use mvskit_spatial::{Error, Region, Samples, sample_mesh};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

struct Cube(Bounds);

impl Region for Cube {
    fn bounds(&self) -> Bounds {
        self.0
    }

    fn touches(&self, piece: Bounds) -> bool {
        self.0.touches(piece)
    }
}

fn sample(corners: [DVec3; 3], region: Option<&dyn Region>) -> Result<Samples, Error> {
    sample_mesh(Positions::from_iter(corners).as_slice(), &[[0, 1, 2]], 0.2, region, &Silent)
}

/// The protocol's definition, all in f64.
fn by_definition([a, b, c]: [DVec3; 3]) -> Vec<DVec3> {
    let (u, v) = (b - a, c - a);
    let step = 0.2 * (u.length() * v.length() / u.cross(v).length()).sqrt();
    let (rows, columns) = ((u.length() / step).floor(), (v.length() / step).floor());
    let mut points = vec![a, b, c];
    for i in 0..rows as u32 {
        for j in 0..columns as u32 {
            let (s, t) = ((f64::from(i) + 0.5) / rows, (f64::from(j) + 0.5) / columns);
            if s + t < 1.0 {
                points.push((s * u + t * v) + a);
            }
        }
    }
    points
}

#[test]
fn a_small_right_triangle_gives_its_seven_samples() {
    let samples = sample([DVec3::ZERO, DVec3::X * 1.1, DVec3::Y * 0.7], None).unwrap();
    let expected = [(1, 1), (1, 3), (1, 5), (3, 1), (3, 3), (5, 1), (7, 1)];
    assert_eq!(samples.points.len(), 3 + expected.len());
    for (point, (x, y)) in samples.points.iter().skip(3).zip(expected) {
        assert!(point.distance(DVec3::new(0.11 * f64::from(x), 0.7 / 6.0 * f64::from(y), 0.0)) < 1e-12);
    }
}

#[test]
fn equals_the_definition_bit_for_bit() {
    let mut rng = ChaCha8Rng::seed_from_u64(0);
    let random = (0..300).map(|k| [(); 3].map(|()| DVec3::from_array(rng.random()) * f64::from(k) * 0.2));
    let with_ties = (1..100).flat_map(|a| (1..30).map(move |b| [a, b].map(|steps| 0.2 * f64::from(steps) + 0.01)));
    let degenerate = [[DVec3::ONE; 3], [DVec3::ZERO, DVec3::X, DVec3::X * 2.0]];
    for corners in random.chain(with_ties.map(|[x, y]| [DVec3::ZERO, DVec3::X * x, DVec3::Y * y])).chain(degenerate) {
        assert!(sample(corners, None).unwrap().points.iter().eq(by_definition(corners)), "{corners:?}");
    }
}

#[test]
fn a_region_keeps_every_sample_inside_and_counts_the_rest() {
    let corners = [DVec3::new(-90.0, -70.0, -9.0), DVec3::new(120.0, -60.0, 12.0), DVec3::new(0.0, 130.0, 3.0)];
    let cube = Cube(Bounds { min: DVec3::splat(-10.0), max: DVec3::splat(10.0) });
    let (all, samples) = (by_definition(corners), sample(corners, Some(&cube)).unwrap());
    let inside = |point: &DVec3| cube.0.contains_half_open(*point);
    assert_eq!(samples.points.iter().filter(inside).count(), all.iter().copied().filter(inside).count());
    assert_eq!(samples.points.len() as u64 + samples.skipped, all.len() as u64);
    assert!(samples.points.len() < all.len() / 8);
}

#[test]
fn too_many_samples_and_bad_indices_are_refused() {
    for edge in [1e5, 1e12] {
        assert!(matches!(
            sample([DVec3::ZERO, DVec3::X * edge, DVec3::Y * edge], None),
            Err(Error::TooManySamples { .. })
        ));
    }
    let result = sample_mesh(Positions::from_iter([DVec3::ZERO]).as_slice(), &[[0, 0, 1]], 0.2, None, &Silent);
    assert!(matches!(result, Err(Error::VertexIndex { index: 1, vertices: 1 })));
}
