//! Camera positions and lamps, after the description in DTU's papers. They are not DTU's calibrated values.

use glam::{DVec2, DVec3, Vec3};
use mvskit_geometry::{Camera, Size};

use crate::{Lamp, Lighting, Source, camera_towards, centred};

/// The size of DTU's images.
pub const FULL_SIZE: Size = Size::new(1600, 1200);
/// The positions on the sphere of radius 500 mm.
pub const NEAR_POSITIONS: usize = 49;
/// Those, and the positions on the sphere of radius 650 mm.
pub const POSITIONS: usize = 64;
/// The number of lightings.
pub const LIGHTINGS: usize = 7;

const FULL_FOCAL_PX: f64 = 2890.0;
/// What every camera looks at.
const TARGET: DVec3 = DVec3::new(0.0, 0.0, 52.0);
/// The spheres' centre lies this far before the target, so that depths fall in the range that MVSNet's loaders assume.
const CENTRE_AHEAD_MM: f64 = 170.0;

/// The rows of positions from the top down: their number, their sphere's radius, their elevation and their spacing.
const ROWS: [(usize, f64, f64, f64); 9] = [
    (5, 500.0, 68.0, 26.0),
    (6, 500.0, 57.0, 20.0),
    (8, 500.0, 46.0, 15.5),
    (9, 500.0, 35.0, 13.5),
    (10, 500.0, 24.0, 12.0),
    (11, 500.0, 13.0, 11.0),
    (4, 650.0, 54.0, 24.0),
    (5, 650.0, 37.0, 20.0),
    (6, 650.0, 20.0, 17.0),
];

pub(crate) const LAMP_COUNT: usize = 16;

/// Azimuth and elevation of each lamp, in degrees, from left to right.
const LAMPS: [[f64; 2]; LAMP_COUNT] = [
    [-130.0, 55.0],
    [-90.0, 35.0],
    [-85.0, 70.0],
    [-62.0, 50.0],
    [-48.0, 26.0],
    [-33.0, 44.0],
    [-22.0, 66.0],
    [-10.0, 30.0],
    [12.0, 48.0],
    [24.0, 24.0],
    [36.0, 72.0],
    [44.0, 42.0],
    [66.0, 28.0],
    [78.0, 54.0],
    [105.0, 38.0],
    [150.0, 68.0],
];

/// The lamps of each lighting, one bit each, the leftmost lowest.
const SWITCHES: [u16; LIGHTINGS] = [0x0020, 0x003A, 0x00FF, 0xFFFF, 0xFF00, 0x8444, 0x0800];

/// Azimuth 0 is towards -y.
fn direction(azimuth_deg: f64, elevation_deg: f64) -> DVec3 {
    let (azimuth, elevation) = (azimuth_deg.to_radians(), elevation_deg.to_radians());
    DVec3::new(elevation.cos() * azimuth.sin(), -elevation.cos() * azimuth.cos(), elevation.sin())
}

/// In the order of the robot's path, which turns back at the end of each row.
fn centres() -> impl Iterator<Item = DVec3> {
    let middle = TARGET + CENTRE_AHEAD_MM * direction(0.0, 36.0);
    ROWS.into_iter().enumerate().flat_map(move |(row, (count, radius, elevation, spacing))| {
        let spacing = if row % 2 == 0 { spacing } else { -spacing };
        (0..count)
            .map(move |at| middle + radius * direction((at as f64 - (count - 1) as f64 / 2.0) * spacing, elevation))
    })
}

/// The camera at a position, counted from 0, or `None` past the last. It sees at least DTU's field of view.
pub fn camera(position: usize, size: Size) -> Option<Camera> {
    let scale = (size.width as f64 / FULL_SIZE.width as f64).min(size.height as f64 / FULL_SIZE.height as f64);
    let mut intrinsics = centred(size, FULL_FOCAL_PX * scale);
    // As in a real camera, so that code which assumes a central principal point is found out.
    intrinsics.centre_px += DVec2::new(20.0, 16.0) * scale;
    Some(camera_towards(centres().nth(position)?, TARGET, intrinsics))
}

/// Of the first `positions`, the `count` that are nearest to the middle one, in order.
pub fn middle_positions(positions: usize, count: usize) -> Vec<usize> {
    const MIDDLE: usize = 23;
    let centres: Vec<_> = centres().collect();
    let mut chosen: Vec<_> = (0..positions.min(POSITIONS)).collect();
    chosen.sort_by_key(|&position| centres[position].distance(centres[MIDDLE]).round() as u64);
    chosen.truncate(count);
    chosen.sort_unstable();
    chosen
}

/// Around a table whose middle is at `middle`.
pub(crate) fn lamps(middle: Vec3) -> Vec<Lamp> {
    const DISTANCE_MM: f32 = 900.0;
    let position = |[azimuth, elevation]: [f64; 2]| middle + direction(azimuth, elevation).as_vec3() * DISTANCE_MM;
    LAMPS
        .map(|angles| Lamp::white(Source::Bulb { position: position(angles), radius: 22.0, throw: DISTANCE_MM }))
        .into()
}

/// A lighting from 0 to 6, or `None` past those. 3 has all lamps on; 0 and 6 have one, from the left and the right.
pub fn lighting(index: usize) -> Option<Lighting<'static>> {
    let switches = *SWITCHES.get(index)?;
    let count = switches.count_ones() as f32;
    // Lamps from many sides add up to less on any one surface.
    let level = (0.9 + 0.02 * count) / count;
    Some(Lighting::new(0.1, (0..LAMP_COUNT).map(|lamp| f32::from(switches >> lamp & 1) * level).collect()))
}
