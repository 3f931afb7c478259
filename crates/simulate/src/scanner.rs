//! A structured-light head, two cameras with a projector between them, at the positions of the tabletop's camera.
//!
//! The world is the calibration board's: it lies on the table, lengths are in millimetres, and z is up.

use glam::{Affine3A, DMat3, DVec2, DVec3, Vec3};
use mvskit_geometry::{Camera, Image, Intrinsics, Lens, Rigid, Size};
use serde::{Deserialize, Serialize};

use crate::random::Random;
use crate::tabletop::{self, Design, FULL_SIZE};
use crate::{Lamp, Lighting, Object, Result, Sensor, Shape, Shot, Source, Stage, camera_towards, centred, props};

/// The board's inner corners along x and y.
pub const BOARD_CORNERS: [u32; 2] = [10, 7];
/// The side of the board's squares.
pub const SQUARE_MM: f32 = 20.0;

/// The middle of the table. The origin is the board's first inner corner.
const MIDDLE: Vec3 = Vec3::new(90.0, 45.0, 0.0);
/// The height of what the head is aimed at.
const TARGET_HEIGHT_MM: f32 = 45.0;
const BASELINE_MM: f64 = 190.0;
/// The distance at which the three axes meet.
const WORKING_DISTANCE_MM: f64 = 670.0;
/// For images of 1600x1200.
const FULL_FOCAL_PX: f64 = 2750.0;
/// The projector's field is this much wider than the cameras'.
const PROJECTOR_FIELD: f64 = 1.15;
/// The standard deviation of the projector's blur, in its own pixels.
const PROJECTOR_BLUR_PX: f32 = 0.35;
/// The share of its light that the projector cannot turn off.
const PROJECTOR_BLACK: f32 = 0.008;

/// What is scanned.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Subject {
    /// A polished, marbled ball, for measuring the rig's accuracy.
    #[default]
    Ball,
    /// The objects of `simulate tabletop`.
    Tabletop,
}

/// One of the head's cameras.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Eye {
    /// K and the image size.
    pub intrinsics: Intrinsics,
    /// Its distortion.
    pub lens: Lens,
    /// Its noise and faults.
    pub sensor: Sensor,
    /// Where it is fixed.
    pub cam_from_head: Rigid,
}

/// The cameras and the projector, each a little different for each seed, as built things are.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Head {
    /// The left and the right camera.
    pub eyes: [Eye; 2],
    /// The projector, with the head's frame as its world.
    pub projector: Camera,
    seed: u64,
}

impl Head {
    /// A head whose cameras take images of `size`. Its frame is the right camera's.
    pub fn new(seed: u64, size: Size, projector: Size, noise_levels: f32) -> Self {
        let mut random = Random::new(seed, 1);
        let focal_px = |size: Size| {
            FULL_FOCAL_PX
                * (size.width as f64 / FULL_SIZE.width as f64).min(size.height as f64 / FULL_SIZE.height as f64)
        };
        // Turned about the point that all three look at.
        let beside = |left_mm: f64| {
            let (rotation, target) =
                (DMat3::from_rotation_y(-left_mm / WORKING_DISTANCE_MM), DVec3::Z * WORKING_DISTANCE_MM);
            Rigid { rotation, translation: target - rotation * target }
        };
        let eyes = [BASELINE_MM, 0.0].map(|left_mm| {
            let [optics, radial, tangential] = [(); 3].map(|()| random.offset().as_dvec3());
            let mut intrinsics = centred(size, focal_px(size) * (1.0 + 0.01 * optics.z));
            intrinsics.centre_px += optics.truncate() * focal_px(size) * 0.008;
            let lens = Lens::radial_tangential(
                &[-0.2 + 0.05 * radial.x, 0.2 + 0.1 * radial.y],
                (tangential.truncate() * 5e-4).to_array(),
            );
            let seed = random.bits().into();
            let sensor = Sensor { noise_levels, dark_levels: 3.0, dead_share: 3e-4, is_linear: false, seed };
            let mounting = if left_mm == 0.0 { Rigid::IDENTITY } else { askew(&mut random, 0.01) };
            Eye { intrinsics, lens, sensor, cam_from_head: mounting * beside(left_mm) }
        });
        let mut intrinsics = centred(projector, focal_px(projector) / PROJECTOR_FIELD);
        intrinsics.centre_px += DVec2::new(0.3, 0.2);
        let cam_from_world = askew(&mut random, 0.02) * beside(BASELINE_MM / 2.0);
        Self { eyes, projector: Camera { intrinsics, cam_from_world }, seed }
    }

    /// The head's pose at a position of the tabletop's, counted from 0, or `None` past the last.
    pub fn head_from_world(&self, position: usize) -> Option<Rigid> {
        let Camera { intrinsics, .. } = self.projector;
        let centre = tabletop::camera(position, FULL_SIZE)?.centre_in_world() + MIDDLE.as_dvec3();
        let aimed = camera_towards(centre, MIDDLE.with_z(TARGET_HEIGHT_MM).as_dvec3(), intrinsics).cam_from_world;
        Some(askew(&mut Random::new(self.seed, 2 + position as u64), 0.012) * aimed)
    }

    /// Poses that put the board in each corner of the frame, where the lenses bend most, as holding it there would.
    pub fn hand_held_poses(&self) -> [Rigid; 4] {
        let [across, down] = BOARD_CORNERS.map(|corners| f64::from(corners - 1) * f64::from(SQUARE_MM) / 2.0);
        // The board is held square to the direction midway between the cameras, but for a tilt.
        let head_from_midway = DMat3::from_rotation_y(BASELINE_MM / 2.0 / WORKING_DISTANCE_MM);
        [(-1.0, -1.0), (1.0, -1.0), (1.0, 1.0), (-1.0, 1.0)].map(|(x, y)| {
            let rotation = head_from_midway * DMat3::from_rotation_x(std::f64::consts::PI + 0.2 * x * y);
            let middle = head_from_midway * DVec3::new(70.0 * x, 54.0 * y, 0.0) + DVec3::Z * WORKING_DISTANCE_MM;
            Rigid { rotation, translation: middle - rotation * DVec3::new(across, down, 0.0) }
        })
    }

    /// How the left (0) or the right (1) camera takes a picture from a pose.
    pub fn shot(&self, side: usize, head_from_world: Rigid, noise_seed: u64) -> Shot {
        let Eye { intrinsics, lens, sensor, cam_from_head } = self.eyes[side];
        let camera = Camera { intrinsics, cam_from_world: cam_from_head * head_from_world };
        Shot { lens, sensor, noise_seed, ..Shot::new(camera) }
    }

    /// Moves the projector of a stage from this module to a pose.
    pub fn aim(&self, stage: &mut Stage, head_from_world: Rigid) {
        let camera = Camera { cam_from_world: self.projector.cam_from_world * head_from_world, ..self.projector };
        if let Some(lamp) = stage.lamps.last_mut() {
            *lamp = Lamp::white(Source::Projector { camera, throw: 0.88 * WORKING_DISTANCE_MM as f32 });
        }
    }
}

/// A rotation by up to `angle` about each axis.
fn askew(random: &mut Random, angle: f64) -> Rigid {
    let turn = glam::DQuat::from_scaled_axis(random.offset().as_dvec3() * angle);
    Rigid { rotation: DMat3::from_quat(turn), translation: DVec3::ZERO }
}

/// The centre and the radius of [`Subject::Ball`].
pub fn ball(seed: u64) -> (Vec3, f32) {
    let mut random = Random::new(seed, 100);
    let radius = random.between(55.0, 65.0);
    ((MIDDLE + 8.0 * random.offset()).with_z(radius), radius)
}

/// The table with the subject on it.
pub fn stage(seed: u64, subject: Subject) -> Result<Stage> {
    let mut objects = on_table(seed)?;
    if subject == Subject::Ball {
        let ((centre, radius), mut random) = (ball(seed), Random::new(seed, 101));
        objects.truncate(1);
        objects.push(Object::new(Shape::ellipsoid(centre, [radius; 3], 512), props::marble(&mut random, 30.0)));
    }
    lit(&objects)
}

/// The table with the board on it.
pub fn board_stage(seed: u64) -> Result<Stage> {
    let [columns, rows] = BOARD_CORNERS;
    let board = Object::checkerboard(columns + 1, rows + 1, SQUARE_MM);
    let moved = |object: Object, offset: Vec3| object.transformed(Affine3A::from_translation(offset));
    // The board's face is where the table's is without it.
    let table = moved(on_table(seed)?.swap_remove(0), Vec3::Z * -0.2);
    lit(&[table, moved(board, Vec3::new(-SQUARE_MM, -SQUARE_MM, 0.0))])
}

/// The table comes first.
fn on_table(seed: u64) -> Result<Vec<Object>> {
    let objects = tabletop::objects(&Design { seed, texture: 1.0, gloss: 1.0, subject: None })?;
    Ok(props::place(objects, 1.0, 0.0, MIDDLE).collect())
}

/// Under the tabletop's lamps, and one more that [`Head::aim`] makes the projector.
fn lit(objects: &[Object]) -> Result<Stage> {
    let mut lamps = tabletop::lamps(MIDDLE);
    lamps.push(lamps[0]);
    Stage::new(objects, lamps, tabletop::backdrop())
}

/// One of the tabletop's lightings, with the projector off.
pub fn lighting(index: usize) -> Option<Lighting<'static>> {
    let mut lighting = tabletop::lighting(index)?;
    lighting.levels.push(0.0);
    Some(lighting)
}

/// The projector showing `slide` in the dark box.
pub fn projecting(slide: &Image<u8>) -> Lighting<'_> {
    let levels = (0..=tabletop::LAMP_COUNT).map(|lamp| f32::from(lamp == tabletop::LAMP_COUNT)).collect();
    Lighting { slide: Some(slide), ..Lighting::new(0.004, levels) }
}

/// The lens capped.
pub fn darkness() -> Lighting<'static> {
    Lighting { exposure: 0.0, ..Lighting::new(0.0, vec![0.0; tabletop::LAMP_COUNT + 1]) }
}

/// What the projector makes of one row or column of pixels: square, a little blurred, and never quite black.
pub fn slide(stripes: &Image<u8>) -> Image<u8> {
    const PARTS: isize = 4;
    let (levels, reach) = (stripes.pixels(), 2 * PARTS);
    // A polynomial bell, since `exp` differs between systems. Its standard deviation is a third of its radius.
    let weight =
        |parts: isize| (1.0 - (parts as f32 / (3.0 * PROJECTOR_BLUR_PX * PARTS as f32)).powi(2)).max(0.0).powi(3);
    let (total, last) = ((-reach..=reach).map(weight).sum::<f32>(), PARTS * levels.len() as isize - 1);
    let blurred = |part: usize| {
        let level = |apart: isize| f32::from(levels[((part as isize + apart).clamp(0, last) / PARTS) as usize]);
        let mean = (-reach..=reach).map(|apart| weight(apart) * level(apart)).sum::<f32>() / total;
        (mean + PROJECTOR_BLACK * (255.0 - mean)).round() as u8
    };
    let parts = (last + 1) as usize;
    Image::from_fn(if stripes.height() > 1 { Size::new(1, parts) } else { Size::new(parts, 1) }, |x, y| blurred(x + y))
}
