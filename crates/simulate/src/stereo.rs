//! A still life before a backdrop, seen by a row of rectified cameras as in Middlebury 2006. Lengths are in millimetres.

use glam::{DVec3, Vec3};
use mvskit_geometry::{Camera, Image, Size};

use crate::props::{self, Prop, place};
use crate::random::Random;
use crate::{Backdrop, Lamp, Lighting, Object, Result, Shape, Source, Stage, camera_towards, centred, rgb};

/// Views 0 to 6, of which 1 and 5 have disparities.
pub const VIEWS: usize = 7;
/// The value of `dmin.txt`: how much the crops of views 1 and 5 take off their disparity, in full-size pixels.
pub const DMIN_PX: f64 = 270.0;
/// The times of exposures 0, 1 and 2. The last is well exposed.
pub const EXPOSURES_MS: [u32; 3] = [125, 500, 2000];

const FULL_SIZE: Size = Size::new(1320, 1110);
const FULL_FOCAL_PX: f64 = 3740.0;
/// From view 1 to view 5.
const BASELINE_MM: f64 = 160.0;
const WALL_Y: f32 = 290.0;

const LAMPS: [[f32; 3]; 6] = [
    [-700.0, -1300.0, 1000.0],
    [600.0, -1400.0, 900.0],
    [0.0, -700.0, 1600.0],
    [100.0, -1700.0, 500.0],
    [-1400.0, -800.0, 700.0],
    [1300.0, -700.0, 1000.0],
];
/// The lamps' levels in illuminations 1, 2 and 3: even, from the left, and from the right.
const ILLUMINATIONS: [[f32; 6]; 3] =
    [[0.35, 0.25, 0.3, 0.15, 0.0, 0.0], [0.25, 0.0, 0.0, 0.1, 0.85, 0.0], [0.0, 0.1, 0.3, 0.0, 0.0, 0.75]];

/// The objects, the table, the backdrop and the lamps. Every pixel of every view sees a surface.
pub fn stage(seed: u64) -> Result<Stage> {
    let random = &mut Random::new(seed, 0);
    let table = if random.count(0, 1) == 0 { props::timber(random, 9.0) } else { props::cloth(random, 70.0) };
    let mut objects = vec![Object::new(Shape::cuboid([-700.0, -500.0, -20.0], [700.0, 400.0, 0.0]), table)];
    objects.extend(backdrop(random));
    let [first, second, _] = random.shuffled(props::TALL);
    let third = random.pick::<Prop>(&[props::house, second]);
    let back = random.shuffled([props::plant, first, third]).into_iter().zip([-180.0, 0.0, 180.0]);
    let front = random.shuffled(props::LOW).into_iter().zip([-160.0, -52.0, 56.0, 160.0]);
    for ((prop, x), y, scale) in back.map(|prop| (prop, 90.0, 1.6)).chain(front.map(|prop| (prop, -160.0, 1.3))) {
        let at = Vec3::new(x, y, 0.0) + random.offset() * Vec3::new(4.0, 65.0, 0.0);
        objects.extend(place(prop(random), scale, random.between(-0.5, 0.5), at));
    }
    let lamp =
        |position: [f32; 3]| Lamp::white(Source::Bulb { position: position.into(), radius: 40.0, throw: 1800.0 });
    Stage::new(&objects, LAMPS.map(lamp).into(), Backdrop::Plain(Vec3::ZERO))
}

/// A curtain, or posters on a nearly blank wall.
fn backdrop(random: &mut Random) -> Vec<Object> {
    if random.count(0, 1) == 0 {
        let phase = random.between(0.0, 6.0);
        let curtain = Shape::sheet(400, 8, |across, up| {
            let x = 1400.0 * across - 700.0;
            let folds = 15.0 * (x / 21.0 + 1.5 * (x / 67.0 + up + phase).sin()).sin() + 9.0 * (x / 47.0 - phase).sin();
            Vec3::new(x, WALL_Y + folds, 600.0 * up - 1.0)
        });
        return vec![Object::new(curtain, props::cloth(random, 55.0))];
    }
    let plaster = props::paint(random.color(&[0xD8D2C2, 0xB8C8CC, 0xD4C0A0])).grainy(0.05, 1.0);
    let mut objects = vec![Object::new(Shape::cuboid([-700.0, WALL_Y, -1.0], [700.0, 400.0, 600.0]), plaster)];
    for x in [-250.0, -10.0, 220.0] {
        let (half, z) = (random.between(70.0, 105.0), random.between(60.0, 170.0));
        let poster = Shape::cuboid([x - half, WALL_Y - 6.0, z], [x + half, WALL_Y + 1.0, z + 260.0]);
        objects.push(Object::new(poster, props::printed(random, 11.0)));
    }
    objects
}

/// The camera of a view, with images `divisor` times smaller than the full size.
pub fn camera(view: usize, divisor: usize) -> Camera {
    let divisor = divisor.max(1);
    let size = Size::new(FULL_SIZE.width / divisor, FULL_SIZE.height / divisor);
    let mut intrinsics = centred(size, FULL_FOCAL_PX / divisor as f64);
    let baselines = (view as f64 - 1.0) / 4.0;
    intrinsics.centre_px.x += baselines * DMIN_PX / divisor as f64;
    let centre = DVec3::new(baselines * BASELINE_MM - 27.0, -1450.0, 420.0);
    camera_towards(centre, centre + DVec3::new(0.0, 1.0, -0.2125), intrinsics)
}

/// Illuminations 1 to 3, each at exposures 0 to 2.
pub fn lightings() -> Vec<Lighting<'static>> {
    let exposed = |levels: [f32; 6]| {
        let warm = Lighting { ambient: rgb(0x605C58), ..Lighting::new(0.0, levels.into()) };
        EXPOSURES_MS.map(|time| Lighting { exposure: time as f32 / EXPOSURES_MS[2] as f32, ..warm.clone() })
    };
    ILLUMINATIONS.into_iter().flat_map(exposed).collect()
}

/// A depth map as the data set stores it at every size: whole full-size pixels less `dmin`, and 0 if unknown.
pub fn stored_disparity(depth_mm: &Image<f32>) -> Image<u8> {
    depth_mm.map(|&depth| {
        let stored = (FULL_FOCAL_PX * BASELINE_MM / f64::from(depth) - DMIN_PX).round();
        if stored <= 255.0 { stored as u8 } else { 0 }
    })
}
