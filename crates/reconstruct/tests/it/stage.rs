//! A textured ball in front of a slanted board, against a black void.

use std::sync::Arc;

use glam::{DMat3, DVec2, DVec3};
use mvskit_geometry::{Camera, Image, Intrinsics, PointCloud, Rgb, Rigid, Size};
use mvskit_scene::{Result, Scene, View, ViewSource};

pub const SIZE: Size = Size::new(256, 192);
/// At the ball, a pixel is about 1 mm across, and a pixel of disparity is 5 mm of depth.
const DISTANCE_MM: f64 = 500.0;
const BALL_RADIUS_MM: f64 = 40.0;
const BOARD_NORMAL: DVec3 = DVec3::new(0.28, 0.0, -0.96);
const BOARD_OFFSET_MM: f64 = -50.0;
const BOARD_HALF_SIZE_MM: DVec2 = DVec2::new(95.0, 70.0);

#[derive(Clone, Copy)]
pub struct Stage {
    pub units_per_mm: f64,
    /// The ball's centre, in the scene's unit.
    pub origin: DVec3,
    pub black_view: Option<u32>,
}

pub const PLAIN: Stage = Stage { units_per_mm: 1.0, origin: DVec3::ZERO, black_view: None };

/// Camera positions across the line of sight.
pub const CROSS_MM: [[f64; 2]; 5] = [[0.0, 0.0], [-100.0, 0.0], [100.0, 0.0], [0.0, -90.0], [0.0, 90.0]];

impl Stage {
    pub fn scene(self, positions_mm: &[[f64; 2]], size_of: impl Fn(u32) -> Size) -> Scene {
        let view = |(id, &[x, y]): (u32, &[f64; 2])| {
            let centre_mm = DVec3::new(x, y, -DISTANCE_MM);
            let forward = -centre_mm.normalize();
            let right = DVec3::Y.cross(forward).normalize();
            let rotation = DMat3::from_cols(right, forward.cross(right), forward);
            let cam_from_world = Rigid { rotation, translation: centre_mm * self.units_per_mm + self.origin }.inverse();
            let intrinsics = Intrinsics {
                size: SIZE,
                focal_px: DVec2::splat(480.0),
                centre_px: DVec2::new(125.0, 98.0),
                skew_px: 0.0,
            };
            let camera = Camera { intrinsics: intrinsics.resized(size_of(id)), cam_from_world };
            View { id, name: format!("{id}.png"), camera, depth_range: None, neighbour_ids: Vec::new() }
        };
        Scene::new((0..).zip(positions_mm).map(view).collect(), Arc::new(self))
    }

    /// The point that a pixel sees, in millimetres, with the normal there.
    pub fn hit(&self, view: &View, x: f64, y: f64) -> Option<(DVec3, DVec3)> {
        let from = (view.camera.centre_in_world() - self.origin) / self.units_per_mm;
        let ray = (view.camera.cam_from_world.rotation.transpose() * view.camera.intrinsics.ray(DVec2::new(x, y)))
            .normalize();
        let discriminant = from.dot(ray).powi(2) - from.length_squared() + BALL_RADIUS_MM.powi(2);
        if discriminant > 0.0 {
            let point = from - ray * (from.dot(ray) + discriminant.sqrt());
            return Some((point, point.normalize()));
        }
        let point = from + ray * (BOARD_OFFSET_MM - from.dot(BOARD_NORMAL)) / ray.dot(BOARD_NORMAL);
        point.truncate().abs().cmple(BOARD_HALF_SIZE_MM).all().then_some((point, BOARD_NORMAL))
    }

    pub fn true_depth(&self, view: &View) -> Image<f32> {
        Image::from_fn(view.camera.intrinsics.size, |x, y| {
            let depth = |(point, _)| view.camera.project(point * self.units_per_mm + self.origin).1 as f32;
            self.hit(view, x as f64, y as f64).map_or(0.0, depth)
        })
    }

    /// Each point's distance from the nearer surface, in rising order.
    pub fn errors_mm(&self, cloud: &PointCloud) -> Vec<f64> {
        let error = |point: DVec3| {
            let point = (point - self.origin) / self.units_per_mm;
            let past_edge = (point.truncate().abs() - BOARD_HALF_SIZE_MM).max(DVec2::ZERO).length();
            (point.length() - BALL_RADIUS_MM).abs().min((point.dot(BOARD_NORMAL) - BOARD_OFFSET_MM).hypot(past_edge))
        };
        sorted(cloud.positions.iter().map(error))
    }
}

impl ViewSource for Stage {
    fn image(&self, view: &View) -> Result<Image<Rgb>> {
        let gain = if self.black_view == Some(view.id) { 0.0 } else { 1.0 - 0.04 * f64::from(view.id) };
        Ok(Image::from_fn(view.camera.intrinsics.size, |x, y| {
            let Some((point, normal)) = self.hit(view, x as f64, y as f64) else { return [0; 3] };
            let value = gain * (50.0 + 100.0 * noise(point / 3.0) + 100.0 * noise(point / 11.0));
            let tint = if normal == BOARD_NORMAL { [0.6, 0.8, 1.0] } else { [1.0, 0.6, 0.4] };
            tint.map(|share| (share * value) as u8)
        }))
    }
}

/// Random values from 0 to 1 at whole coordinates, mixed linearly between them.
fn noise(point: DVec3) -> f64 {
    let corners = (0..8).map(|bits: u8| point.floor() + DVec3::from([1, 2, 4].map(|bit| f64::from(bits & bit != 0))));
    let random = |corner: DVec3| (corner.dot(DVec3::new(12.9898, 78.233, 37.719)).sin() * 43758.5453).rem_euclid(1.0);
    corners.map(|corner| random(corner) * (1.0 - (point - corner).abs()).element_product()).sum()
}

pub fn sorted(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut values: Vec<f64> = values.collect();
    values.sort_by(f64::total_cmp);
    values
}

pub fn percentile(sorted: &[f64], percent: usize) -> f64 {
    sorted[(sorted.len() - 1) * percent / 100]
}
