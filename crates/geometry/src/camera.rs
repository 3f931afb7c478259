//! Pinhole cameras and their poses.

mod projection;

use std::ops::Mul;

use glam::{DMat3, DVec2, DVec3};

use crate::{Size, Window};

/// A proper rotation followed by a translation. Name values `to_from_origin`, such as `cam_from_world`.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Rigid {
    /// Orthonormal, with determinant 1.
    pub rotation: DMat3,
    /// Added after rotating.
    pub translation: DVec3,
}

impl Rigid {
    /// Leaves points where they are.
    pub const IDENTITY: Self = Self { rotation: DMat3::IDENTITY, translation: DVec3::ZERO };

    /// The transform that undoes this one.
    pub fn inverse(&self) -> Self {
        let rotation = self.rotation.transpose();
        Self { rotation, translation: -(rotation * self.translation) }
    }
}

impl Mul for Rigid {
    type Output = Self;

    fn mul(self, first: Self) -> Self {
        Self { rotation: self.rotation * first.rotation, translation: self * first.translation }
    }
}

impl Mul<DVec3> for Rigid {
    type Output = DVec3;

    #[inline]
    fn mul(self, point: DVec3) -> DVec3 {
        self.rotation * point + self.translation
    }
}

/// The matrix K and the image size that it is for. Pixel centres are at integers.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Intrinsics {
    /// The image size.
    pub size: Size,
    /// fx and fy.
    pub focal_px: DVec2,
    /// The principal point.
    pub centre_px: DVec2,
    /// Entry (0, 1) of K, which decomposing a projection matrix leaves near zero.
    pub skew_px: f64,
}

impl Intrinsics {
    /// K.
    pub fn matrix(&self) -> DMat3 {
        DMat3::from_cols(
            DVec3::new(self.focal_px.x, 0.0, 0.0),
            DVec3::new(self.skew_px, self.focal_px.y, 0.0),
            self.centre_px.extend(1.0),
        )
    }

    /// Where a point lands in the image.
    #[inline]
    pub fn project(&self, point_in_cam: DVec3) -> DVec2 {
        let slope = point_in_cam.truncate() / point_in_cam.z;
        slope * self.focal_px + DVec2::new(self.skew_px * slope.y, 0.0) + self.centre_px
    }

    /// The point at depth 1 that lands on `pixel`.
    #[inline]
    pub fn ray(&self, pixel: DVec2) -> DVec3 {
        let offset = pixel - self.centre_px;
        let y = offset.y / self.focal_px.y;
        DVec3::new((offset.x - self.skew_px * y) / self.focal_px.x, y, 1.0)
    }

    /// The intrinsics of the whole frame resampled to `size`: its outer edges stay where they are.
    pub fn resized(&self, size: Size) -> Self {
        let scale =
            DVec2::new(size.width as f64 / self.size.width as f64, size.height as f64 / self.size.height as f64);
        Self {
            size,
            focal_px: self.focal_px * scale,
            centre_px: (self.centre_px + 0.5) * scale - 0.5,
            skew_px: self.skew_px * scale.x,
        }
    }

    /// The intrinsics of the pixels inside `window`.
    pub fn cropped(&self, window: Window) -> Self {
        Self { size: window.size, centre_px: self.centre_px - DVec2::new(window.x as f64, window.y as f64), ..*self }
    }
}

/// A pinhole camera in the world.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Camera {
    /// K and the image size.
    pub intrinsics: Intrinsics,
    /// The pose.
    pub cam_from_world: Rigid,
}

impl Camera {
    /// The centre of projection.
    pub fn centre_in_world(&self) -> DVec3 {
        self.cam_from_world.inverse().translation
    }

    /// The pixel that a point lands on, and its depth, which is negative behind the camera.
    #[inline]
    pub fn project(&self, point_in_world: DVec3) -> (DVec2, f64) {
        let point_in_cam = self.cam_from_world * point_in_world;
        (self.intrinsics.project(point_in_cam), point_in_cam.z)
    }

    /// The pixel that a point lands on, if it is in front of the camera and inside the frame.
    pub fn sees(&self, point_in_world: DVec3) -> Option<DVec2> {
        let (pixel, depth) = self.project(point_in_world);
        let inside = |at: f64, side: usize| (-0.5..side as f64 - 0.5).contains(&at);
        let size = self.intrinsics.size;
        (depth > 0.0 && inside(pixel.x, size.width) && inside(pixel.y, size.height)).then_some(pixel)
    }

    /// The point in the world that lands on `pixel` at `depth`.
    #[inline]
    pub fn unproject(&self, pixel: DVec2, depth: f64) -> DVec3 {
        self.cam_from_world.inverse() * (self.intrinsics.ray(pixel) * depth)
    }
}
