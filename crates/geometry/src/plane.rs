//! The plane that fits a set of points best.

use glam::{DMat3, DVec3};

/// Points are on a line if their second variance is below this share of their first.
const MIN_WIDTH: f64 = 1e-14;
/// Enough to tell apart two variances that differ by 1%.
const MAX_SQUARINGS: usize = 12;

/// The plane with the least sum of squared distances to some points.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct PlaneFit {
    /// The points' mean, which the plane passes through.
    pub centre: DVec3,
    /// Of unit length, and of either sign.
    pub normal: DVec3,
    /// The points' variances, ascending: across the plane, and then the least and the most along it.
    pub variances: [f64; 3],
}

impl PlaneFit {
    /// `None` if the points are on one line, fewer than three, or not all finite.
    #[inline]
    pub fn through(points: impl Iterator<Item = DVec3> + Clone) -> Option<Self> {
        let (sum, count) = points.clone().fold((DVec3::ZERO, 0.0), |(sum, count), point| (sum + point, count + 1.0));
        let centre = sum / count;
        let outer = |offset: DVec3| DMat3::from_cols(offset * offset.x, offset * offset.y, offset * offset.z);
        let scatter: DMat3 = points.map(|point| outer(point - centre)).sum();

        // The adjugate has the same eigenvectors, and the normal's eigenvalue is its greatest.
        let DMat3 { x_axis: x, y_axis: y, z_axis: z } = scatter;
        let adjugate = DMat3::from_cols(y.cross(z), z.cross(x), x.cross(y));
        let spans_a_plane = trace(adjugate) > MIN_WIDTH * trace(scatter).powi(2);
        let normal = spans_a_plane.then(|| main_axis(adjugate))?.try_normalize()?;

        let (across, product) = (normal.dot(scatter * normal).max(0.0), normal.dot(adjugate * normal));
        let half_sum = (trace(scatter) - across) / 2.0;
        let widest = half_sum + (half_sum * half_sum - product).max(0.0).sqrt();
        Some(Self { centre, normal, variances: [across, product / widest, widest].map(|sum| sum / count) })
    }
}

fn trace(matrix: DMat3) -> f64 {
    matrix.diagonal().element_sum()
}

/// Along the eigenvector of the greatest eigenvalue, which repeated squaring brings out.
#[inline]
fn main_axis(mut power: DMat3) -> DVec3 {
    for _ in 0..MAX_SQUARINGS {
        power *= trace(power).recip();
        power *= power;
        // The other eigenvalues were below 1e-6, and have just been squared.
        if trace(power) > 1.0 - 2e-6 {
            break;
        }
    }
    power.col(power.diagonal().max_position())
}

#[cfg(test)]
mod tests {
    use glam::DQuat;
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_box_gives_its_thinnest_side_in_any_pose_and_unit(
            turn in prop::array::uniform3(-3.0..3.0f64),
            thickness in prop::sample::select(vec![0.0, 0.01, 1.9]),
            unit in prop::sample::select(vec![1e-20, 1.0, 1e20]),
        ) {
            let (rotation, centre) = (DQuat::from_scaled_axis(turn.into()), DVec3::new(900.0, -40.0, 7.0) * unit);
            let corner = |k: i32| DVec3::from_array([1, 2, 4].map(|bit| if k & bit == 0 { -unit } else { unit }));
            let corners = (0..8).map(|k| centre + rotation * (corner(k) * DVec3::new(5.0, 2.0, thickness)));
            let fit = PlaneFit::through(corners).unwrap();
            prop_assert!(fit.centre.distance(centre) < 1e-9 * unit);
            prop_assert!(fit.normal.cross(rotation * DVec3::Z).length() < 1e-9);
            let variances = DVec3::from_array(fit.variances) / (unit * unit);
            prop_assert!(variances.abs_diff_eq(DVec3::new(thickness * thickness, 4.0, 25.0), 1e-8));
        }
    }

    #[test]
    fn points_that_span_no_plane_give_none() {
        let line = [0.0, 0.3, 1.7, 4.1].map(|along| DVec3::new(0.1, 0.7, 0.3) * along);
        for points in [&line[..], &line[..2], &[], &[DVec3::ONE; 5], &[DVec3::X, DVec3::Y, DVec3::NAN]] {
            assert_eq!(PlaneFit::through(points.iter().copied()), None);
        }
    }
}
