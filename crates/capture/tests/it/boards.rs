//! Cameras that look at a board, and what they see.

use glam::{Affine3A, DMat3, DVec2, DVec3, Vec3};
use mvskit_capture::{Board, Optics, Sighting};
use mvskit_geometry::{Camera, Image, Lens, Rigid, Silent, Size};
use mvskit_simulate::{Backdrop, Lighting, Material, Object, Pattern, Sensor, Shape, Shot, Stage, centred};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub fn board(columns: usize, rows: usize) -> Board {
    Board::new(Size::new(columns, rows), 25.0).unwrap()
}

pub fn optics() -> Optics {
    let mut intrinsics = centred(Size::new(640, 480), 700.0);
    intrinsics.centre_px += DVec2::new(7.0, -5.0);
    intrinsics.focal_px.y += 1.5;
    Optics { intrinsics, lens: Lens::radial_tangential(&[-0.25, 0.12], [0.0; 2]), reprojection_px: None }
}

/// `cam_from_board`, with the board's middle at `middle_mm`. It is spun about its normal, and then tilted.
pub fn pose(board: &Board, spin_degrees: f64, tilt_degrees: [f64; 2], middle_mm: [f64; 3]) -> Rigid {
    let [x, y] = tilt_degrees.map(f64::to_radians);
    let rotation = DMat3::from_rotation_y(y)
        * DMat3::from_rotation_x(x + std::f64::consts::PI)
        * DMat3::from_rotation_z(spin_degrees.to_radians());
    Rigid { rotation, translation: DVec3::from(middle_mm) - rotation * (board.points_mm().last().unwrap() / 2.0) }
}

/// Poses as a hand gives them.
pub fn poses(board: &Board, count: usize, seed: u64) -> Vec<Rigid> {
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let mut within = |most: f64| random.random_range(-most..most);
    let one = |_| {
        pose(board, within(180.0), [within(40.0), within(40.0)], [within(70.0), within(25.0), 480.0 + within(40.0)])
    };
    (0..count).map(one).collect()
}

/// The exact corners.
pub fn sighting(board: &Board, optics: &Optics, cam_from_board: Rigid) -> Sighting {
    Sighting {
        corners_px: board.points_mm().into_iter().map(|point| Some(optics.project(cam_from_board * point))).collect(),
    }
}

/// The board on a plaid cloth, whose crossings look much like corners.
pub fn photograph(board: &Board, optics: &Optics, cam_from_world: Rigid, noise_levels: f32) -> Image<u16> {
    let (Size { width, height }, square) = (board.corners(), board.square_mm() as f32);
    let print = Object::checkerboard(width as u32 + 1, height as u32 + 1, square)
        .transformed(Affine3A::from_translation(Vec3::new(-square, -square, 0.0)));
    let plaid = Material::patterned(Pattern::Plaid, [0.05, 0.9, 0.3].map(Vec3::splat), 40.0);
    let cloth = Object::new(Shape::cuboid([-900.0, -900.0, -9.0], [900.0, 900.0, -2.0]), plaid);
    let stage = Stage::new(&[print, cloth], Vec::new(), Backdrop::Plain(Vec3::ZERO)).unwrap();
    let shot = Shot {
        lens: optics.lens,
        sensor: Sensor { noise_levels, dead_share: 2e-4, ..Sensor::default() },
        noise_seed: cam_from_world.translation.x.to_bits(),
        ..Shot::new(Camera { intrinsics: optics.intrinsics, cam_from_world })
    };
    let photographs = stage.photograph(&shot, &[Lighting::new(0.8, Vec::new())], &Silent).unwrap();
    photographs.images[0].map(|&[_, green, _]| u16::from(green) * 257)
}
