//! A drive along a street, as in MVS-Synth. Lengths are in metres, and the street runs along y.

mod building;
mod furniture;

use std::f32::consts::{FRAC_PI_2, PI, TAU};

use glam::{DVec3, Vec3};
use mvskit_geometry::{Camera, Size};

use crate::props::place;
use crate::random::Random;
use crate::{
    Backdrop, Lamp, Lighting, Material, Object, Pattern, Result, Shape, Source, Stage, camera_towards, centred, rgb,
};

/// The most frames in a sequence. A longer street would leave the range that single precision serves.
pub const MAX_FRAMES: usize = 400;

const STEP_M: f32 = 0.5;
/// The street goes on for this far behind the first camera, and ahead of the last.
const BEHIND_M: f32 = 30.0;
const AHEAD_M: f32 = 110.0;
const KERB_M: f32 = 0.14;
const FOCAL_PER_ROW: f64 = 1.072;

/// A street, its daylight, and the cameras that pass along it.
pub struct Sequence {
    /// The street.
    pub stage: Stage,
    /// Its one lighting.
    pub lighting: Lighting<'static>,
    /// One for each frame.
    pub cameras: Vec<Camera>,
}

/// The sequence with this seed and number, of at most [`MAX_FRAMES`].
pub fn sequence(seed: u64, number: u64, frames: usize, size: Size) -> Result<Sequence> {
    let (random, frames) = (&mut Random::new(seed, number), frames.min(MAX_FRAMES));
    let (lamps, backdrop) = daylight(random);
    let cameras = drive(random, frames, size);
    let (road, end) = (random.between(5.5, 7.5), frames as f32 * STEP_M + AHEAD_M);
    let frontage = road + random.between(3.0, 4.5);
    let mut objects = ground(random, road, frontage, end);
    let floors = random.pick(&[3, 4, 5, 8]);
    for side in [-1.0, 1.0] {
        let mut y = -BEHIND_M;
        while y < end {
            let (width, setback) = (random.between(9.0, 19.0), random.pick(&[0.0, 0.0, 0.4, 1.2]));
            let at = Vec3::new(side * (frontage + setback), y + width / 2.0, KERB_M);
            objects.extend(place(building::building(random, width, floors), 1.0, -side * FRAC_PI_2, at));
            y += width + random.pick(&[0.0, 0.0, 0.0, 0.0, 3.0, 8.0]);
        }
        objects.extend(furniture::along_kerb(random, side, road, -BEHIND_M..end));
    }
    for x in [-24.0, -8.0, 8.0, 24.0] {
        objects.extend(place(building::building(random, 16.0, floors), 1.0, 0.0, Vec3::new(x, end + 28.0, 0.0)));
    }
    for _ in 0..9 {
        let at = Vec3::new(random.between(-160.0, 160.0), end + random.between(90.0, 320.0), 0.0);
        let (width, floors) = (random.between(22.0, 36.0), random.count(12, 30));
        objects.extend(place(building::tower(random, width, floors), 1.0, random.between(-0.4, 0.4), at));
    }
    let lighting = Lighting { ambient: Vec3::new(0.25, 0.24, 0.23), ..Lighting::new(0.0, vec![1.0; lamps.len()]) };
    Ok(Sequence { stage: Stage::new(&objects, lamps, backdrop)?, lighting, cameras })
}

/// The sun, and the sky as three wide lamps.
fn daylight(random: &mut Random) -> (Vec<Lamp>, Backdrop) {
    let towards = |azimuth: f32, elevation: f32| Vec3::new(azimuth.sin(), -azimuth.cos(), elevation.tan()).normalize();
    let (elevation, clouds) = (random.between(0.45, 1.05), random.between(0.1, 0.8));
    let warmth = (1.05 - elevation) / 0.6;
    let sun = Lamp {
        source: Source::Distant { direction: towards(random.between(-1.1, 1.1), elevation), radius: 0.008 },
        color: Vec3::new(1.0, 0.96, 0.88).lerp(Vec3::new(1.05, 0.85, 0.6), warmth) * (1.15 - 0.5 * clouds),
    };
    let sky = [0.0, TAU / 3.0, -TAU / 3.0].map(|azimuth| Lamp {
        source: Source::Distant { direction: towards(azimuth + PI, 0.95), radius: 0.5 },
        color: Vec3::new(0.11, 0.14, 0.19),
    });
    let (zenith, horizon) = (random.color(&[0x4C84D0, 0x5C90D4]), rgb(0xC8D8E8).lerp(rgb(0xE4DAD0), warmth * warmth));
    ([sun].into_iter().chain(sky).collect(), Backdrop::Sky { zenith, horizon, clouds, haze_distance: 2500.0 })
}

/// The camera weaves down the middle of the road, and looks from side to side.
fn drive(random: &mut Random, frames: usize, size: Size) -> Vec<Camera> {
    let mut intrinsics = centred(size, FOCAL_PER_ROW * size.height as f64);
    intrinsics.centre_px += 0.5;
    let (phase, height) = ((random.offset() * PI).as_dvec3(), f64::from(random.between(1.6, 2.4)));
    let camera = |frame: usize| {
        let y = frame as f64 * f64::from(STEP_M);
        let centre = DVec3::new(2.0 * (y / 6.0 + phase.x).sin(), y, height);
        let heading = DVec3::new(0.5 * (y / 11.0 + phase.y).sin(), 1.0, 0.1 + 0.04 * (y / 7.0 + phase.z).sin());
        camera_towards(centre, centre + heading, intrinsics)
    };
    (0..frames).map(camera).collect()
}

/// The road with its markings, the pavements, and the land out to the horizon.
fn ground(random: &mut Random, road: f32, frontage: f32, end: f32) -> Vec<Object> {
    // Small pieces keep the rounding of each hit small.
    let strip = |from: f32, to: f32, z: f32| {
        let length = end + BEHIND_M + 28.0;
        Shape::sheet(1, (length / 8.0) as u32, |across, along| {
            Vec3::new(from + (to - from) * across, along * length - BEHIND_M, z)
        })
    };
    let patch = |x: f32, y: f32, width: f32, length: f32| {
        Shape::sheet(1, 1, |across, along| Vec3::new(x + (across - 0.5) * width, y + along * length, 0.004))
    };
    let mut lines: Shape = (-5..end as i32 / 6).map(|dash| patch(0.0, 6.0 * dash as f32, 0.14, 3.0)).collect();
    for y in (0..3).map(|crossing| 70.0 * crossing as f32 + 6.0 * random.count(2, 8) as f32 + 3.1).filter(|y| *y < end)
    {
        lines.add((-3..=3).map(|bar| patch(bar as f32 * (road - 2.7) / 3.0, y, 0.5, 2.8)).collect());
    }
    let (mut kerbs, mut pavements) = (Shape::default(), Shape::default());
    for side in [-1.0, 1.0] {
        lines.add(strip(side * (road - 2.3), side * (road - 2.2), 0.004));
        kerbs.add(strip(0.0, KERB_M, 0.0).mapped(|point| Vec3::new(side * road, point.y, point.x)));
        kerbs.add(strip(side * road, side * (road + 0.2), KERB_M));
        pavements.add(strip(side * (road + 0.2), side * (frontage + 16.0), KERB_M));
    }
    let land = Shape::sheet(8, 8, |x, y| Vec3::new(3000.0 * x - 1500.0, 3000.0 * y - 1500.0, -0.1));
    let tarmac = random.color(&[0x6A6A6C, 0x74716C, 0x5E6064]);
    let slabs = random.pick(&[[0xB0ACA4, 0x9C9890, 0x64605A], [0xB09A88, 0x987E6E, 0x60564E]]);
    vec![
        Object::new(
            strip(-road, road, 0.0),
            Material::patterned(Pattern::Stone, [tarmac, tarmac * 0.72, tarmac * 0.3], 3.0)
                .grainy(0.2, 0.012)
                .glossy(0.02),
        ),
        Object::new(lines, Material::plain(rgb(0xD0CEC4)).grainy(0.3, 0.015)),
        Object::new(kerbs, Material::plain(rgb(0xB4B2AC)).grainy(0.2, 0.02)),
        Object::new(pavements, Material::patterned(Pattern::Bricks, slabs.map(rgb), 1.0).grainy(0.15, 0.02)),
        Object::new(land, Material::plain(rgb(0x68744C)).grainy(0.3, 0.3)),
    ]
}
