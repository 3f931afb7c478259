//! Between cameras and the matrices that files hold.

use glam::{DAffine3, DMat3, DVec2, DVec3};

use super::{Camera, Intrinsics, Rigid};
use crate::Size;

/// A rotation printed with three decimals is within this of orthonormal.
const ROTATION_TOLERANCE: f64 = 5e-3;

impl Rigid {
    /// The pose that a rounded matrix stands for: the nearest rotation, about the same camera centre.
    /// `None` if the matrix scales, shears or mirrors.
    pub fn nearest(matrix: DAffine3) -> Option<Self> {
        let mut rotation = matrix.matrix3;
        let within = |tolerance| (rotation.transpose() * rotation).abs_diff_eq(DMat3::IDENTITY, tolerance);
        if !(matrix.is_finite() && rotation.determinant() > 0.0 && within(ROTATION_TOLERANCE)) {
            return None;
        }
        if within(1e-14) {
            return Some(Self { rotation, translation: matrix.translation });
        }
        // Newton's iteration for the polar factor doubles the correct digits each time.
        for _ in 0..4 {
            rotation = (rotation + rotation.inverse().transpose()) * 0.5;
        }
        Some(Self { rotation, translation: -(rotation * matrix.inverse().translation) })
    }

    /// The same transform as a general one.
    pub fn affine(&self) -> DAffine3 {
        DAffine3::from_mat3_translation(self.rotation, self.translation)
    }
}

impl Intrinsics {
    /// From K, at any scale. `None` unless it is finite and upper triangular, with positive focal lengths.
    pub fn from_matrix(matrix: DMat3, size: Size) -> Option<Self> {
        let k = matrix / matrix.z_axis.z;
        let triangular = DVec3::new(k.x_axis.y, k.x_axis.z, k.y_axis.z).abs().max_element() < 1e-6;
        let focal_px = DVec2::new(k.x_axis.x, k.y_axis.y);
        (k.is_finite() && triangular && focal_px.min_element() > 0.0).then(|| Self {
            size,
            focal_px,
            centre_px: k.z_axis.truncate(),
            skew_px: k.y_axis.x,
        })
    }
}

impl Camera {
    /// P = K [R | t].
    pub fn projection(&self) -> DAffine3 {
        DAffine3::from_mat3(self.intrinsics.matrix()) * self.cam_from_world.affine()
    }

    /// Splits P, at any scale and of either sign, into K and a pose. `None` if it is singular.
    pub fn from_projection(projection: DAffine3, size: Size) -> Option<Self> {
        let rows = projection.matrix3.transpose();
        let scale = rows.determinant().signum() / rows.z_axis.length();
        let rows = rows * scale;
        // With orthonormal r1, r2, r3, the rows of K R are fx r1 + s r2 + cx r3, fy r2 + cy r3 and r3.
        let forward = rows.z_axis;
        let down = rows.y_axis.reject_from_normalized(forward).try_normalize()?;
        let rotation = DMat3::from_cols(down.cross(forward), down, forward).transpose();
        let k = rows.transpose() * rotation.transpose();
        let intrinsics = Intrinsics::from_matrix(k, size).filter(|k| k.focal_px.min_element() > 1e-6)?;
        let translation = intrinsics.matrix().inverse() * projection.translation * scale;
        translation.is_finite().then_some(Self { intrinsics, cam_from_world: Rigid { rotation, translation } })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn every_multiple_of_a_projection_is_the_same_camera(
            turn in prop::array::uniform3(-3.0..3.0f64),
            factor in prop::sample::select(vec![1.0, -1.0, 7.0, -1e-4]),
        ) {
            let size = Size::new(1600, 1200);
            let intrinsics =
                Intrinsics { size, focal_px: DVec2::new(2892.0, 2883.0), centre_px: DVec2::new(823.0, 619.0), skew_px: 0.4 };
            let rotation = DMat3::from_quat(glam::DQuat::from_scaled_axis(turn.into()));
            let camera = Camera { intrinsics, cam_from_world: Rigid { rotation, translation: DVec3::new(-191.0, 3.0, 22.0) } };
            let scaled = DAffine3::from_cols_array(&camera.projection().to_cols_array().map(|entry| entry * factor));
            let split = Camera::from_projection(scaled, size).unwrap();
            prop_assert!(split.intrinsics.matrix().abs_diff_eq(intrinsics.matrix(), 1e-8));
            prop_assert!(split.cam_from_world.affine().abs_diff_eq(camera.cam_from_world.affine(), 1e-9));
        }
    }

    #[test]
    fn matrices_that_are_no_camera_are_refused() {
        assert!(Camera::from_projection(DAffine3::ZERO, Size::new(1, 1)).is_none());
        assert!(Rigid::nearest(DAffine3::from_scale(DVec3::new(-1.0, 1.0, 1.0))).is_none());
        assert!(Rigid::nearest(DAffine3::from_scale(DVec3::splat(1.1))).is_none());
    }

    #[test]
    fn rounding_a_rotation_does_not_move_the_camera() {
        let exact = DAffine3::from_rotation_y(0.7) * DAffine3::from_translation(DVec3::new(4e5, 0.0, 1e5));
        let rounded = DAffine3::from_cols_array(&exact.to_cols_array().map(|entry| (entry * 1e5).round() / 1e5));
        let pose = Rigid::nearest(rounded).unwrap();
        assert!(pose.inverse().translation.distance(rounded.inverse().translation) < 1e-6);
        assert!((pose.rotation.determinant() - 1.0).abs() < 1e-14);
    }
}
