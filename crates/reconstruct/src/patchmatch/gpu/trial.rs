//! A tiny problem with a known answer, which an adapter must solve before it is given real work.

use glam::{Mat3, Vec2, Vec3};
use mvskit_geometry::{Image, Progress, Size};

use super::Gpu;
use crate::Result;
use crate::patchmatch::field::{COST, DISPARITY, Field};
use crate::patchmatch::model::{FINE_PROBE_PX, WINDOW_RADIUS_PX};
use crate::patchmatch::problem::{Problem, SourceView, Step};
use crate::patchmatch::pyramid::{GREY_PARTS, Picture};
use crate::patchmatch::{Settings, cpu};

const SIZE: Size = Size::new(53, 37);
/// The sources are larger by this on each side, so that they show every pixel.
const SURROUND_PX: usize = 12;
/// How a match moves in each source for a disparity of 1.
const BASELINES: [Vec2; 3] = [Vec2::new(1.0, 0.0), Vec2::new(-0.8, 0.3), Vec2::new(0.1, -1.0)];
pub(super) const SLOPE: Vec2 = Vec2::new(0.03, -0.02);
const FIRST_DISPARITY: f32 = 5.3;

/// What all but `MAX_WRONG_SHARE` of the pixels must meet. A sampler may round positions to 1/256 of a texel and
/// values to 1/16 of a level, and the CPU kernel rounds them to 1/64 and 1/4.
const MAX_DISPARITY_ERROR_PX: f32 = 0.2;
pub(super) const MAX_COST_DIFFERENCE: f32 = 0.01;
const MAX_WRONG_SHARE: f32 = 0.03;

/// A textured, slanted wall.
pub(super) struct Wall {
    reference: Picture,
    /// Each source's brightness and disparity.
    sources: [(Image<u16>, Image<f32>); 3],
}

pub(super) fn true_disparity(pixel: Vec2) -> f32 {
    FIRST_DISPARITY + SLOPE.dot(pixel)
}

fn brightness(pixel: Vec2) -> u8 {
    let waves = [(0.9, 0.3), (-0.4, 0.8), (0.23, 0.47), (0.61, -0.17)];
    (128.5 + 30.0 * waves.map(|(x, y)| pixel.dot(Vec2::new(x, y)).sin()).iter().sum::<f32>()) as u8
}

fn in_parts(level: u8) -> u16 {
    u16::from(level) * GREY_PARTS as u16
}

impl Wall {
    pub fn new(size: Size) -> Self {
        let grey = Image::from_fn(size, |x, y| brightness(Vec2::new(x as f32, y as f32)));
        let tint = |period: usize| Image::from_fn(size, |x, y| 120 + (x / period + y / period) as u8 % 2 * 9);
        let reference = Picture {
            grey: grey.map(|&level| in_parts(level)),
            channels: [grey, tint(7), tint(11)],
            foreground: Image::filled(size, true),
        };
        let source_size = Size::new(size.width + 2 * SURROUND_PX, size.height + 2 * SURROUND_PX);
        let sources = BASELINES.map(|baseline| {
            let disparity = Image::from_fn(source_size, |x, y| {
                true_disparity(Vec2::new(x as f32, y as f32) - SURROUND_PX as f32) / (1.0 + SLOPE.dot(baseline))
            });
            let seen = |x, y| Vec2::new(x as f32, y as f32) - SURROUND_PX as f32 - baseline * disparity[(x, y)];
            (Image::from_fn(source_size, |x, y| in_parts(brightness(seen(x, y)))), disparity)
        });
        Self { reference, sources }
    }

    pub fn problem(&self) -> Problem<'_> {
        let sources =
            self.sources.iter().zip(BASELINES).enumerate().map(|(index, ((grey, disparity), baseline))| SourceView {
                index,
                grey,
                at_infinity: Mat3::from_translation(Vec2::splat(SURROUND_PX as f32)),
                epipole: Vec3::from((baseline, 0.0)),
                px_per_disparity: baseline.length(),
                earlier_disparity: disparity,
                earlier_factor: 1.0,
                earlier_scale: 1.0,
            });
        let (reference, sources) = (&self.reference, sources.collect());
        Problem {
            searched: &reference.foreground,
            reference,
            sources,
            likely_disparities: [1.0, 11.0],
            wanted_disparities: [0.0, f32::MAX],
            nearest_disparity: 20.0,
            focal_px: 200.0,
            seed: 0,
            probe_px: FINE_PROBE_PX,
            stage: 0,
        }
    }
}

/// From random planes, the card must find the wall, and cost it as the CPU kernel does.
pub(super) fn verify(gpu: &Gpu, progress: &dyn Progress) -> Result<()> {
    let wall = Wall::new(SIZE);
    let (problem, settings, mut field) = (wall.problem(), Settings::default(), Field::zeroed(SIZE));
    gpu.solve(&problem, &mut field, &[settings.steps(0, 1, true), settings.steps(1, 0, false)].concat(), progress)?;
    let expected = cpu::solve(&problem, field.clone(), &[Step::Measure], progress)?;
    gpu.solve(&problem, &mut field, &[Step::Measure], progress)?;
    let is_right = |x: usize, y: usize| {
        (field.channel(y, DISPARITY)[x] - true_disparity(Vec2::new(x as f32, y as f32))).abs() < MAX_DISPARITY_ERROR_PX
            && (field.channel(y, COST)[x] - expected.channel(y, COST)[x]).abs() < MAX_COST_DIFFERENCE
    };
    // Nearer to the edge, a window holds repeated pixels, which match nothing.
    let inner = Size::new(SIZE.width - 2 * WINDOW_RADIUS_PX, SIZE.height - 2 * WINDOW_RADIUS_PX);
    let verdicts = Image::from_fn(inner, |x, y| is_right(x + WINDOW_RADIUS_PX, y + WINDOW_RADIUS_PX));
    let wrong = verdicts.pixels().iter().filter(|is_right| !**is_right).count();
    if wrong as f32 > MAX_WRONG_SHARE * inner.area() as f32 {
        return Err(gpu.link.failure(&format!("it got {wrong} of {} pixels wrong in a known problem", inner.area())));
    }
    Ok(())
}
