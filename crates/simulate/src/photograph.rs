//! Taking a picture, band by band.
//!
//! One ray through each pixel's centre finds its surface and its lamps. That is enough inside a smooth surface,
//! since textures blur themselves. Pixels at an edge or on a mirror get sixteen rays of their own.

use std::ops::Range;

use fearless_simd::{Simd, dispatch, f32x16, mask32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use glam::{DVec2, Mat3, Vec3};
use mvskit_geometry::{Camera, Cancelled, Image, Lens, Progress, Rgb, simd};
use mvskit_render::lanes::{LANES, Vec3x16};
use mvskit_render::{Rays, check_size};
use rayon::prelude::*;

use crate::noise::FILTER_PX;
use crate::sensor::Readout;
use crate::shade::{Path, Setting, lit, shade, shade_alone};
use crate::stage::{Spots, trace};
use crate::{Error, Lighting, Result, Sensor, Stage};

/// With one row of margin on each side, a band is a whole number of 4x4 blocks.
const BAND_ROWS: usize = 62;

/// Neighbouring normals whose cosine is below this are at an edge.
const SMOOTH_COSINE: f32 = 0.92;

/// A camera, and how it takes pictures.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Shot {
    /// The pose and K.
    pub camera: Camera,
    /// Its distortion, which the images and the depth map both show.
    pub lens: Lens,
    /// Noise and faults.
    pub sensor: Sensor,
    /// Give each shot its own, or their noise is the same.
    pub noise_seed: u64,
    /// Search every pixel for structures so thin that its centre may miss them. This takes about twice as long.
    pub find_thin: bool,
}

impl Shot {
    /// A pinhole camera with the default sensor.
    pub fn new(camera: Camera) -> Self {
        Self { camera, lens: Lens::Pinhole, sensor: Sensor::default(), noise_seed: 0, find_thin: false }
    }

    /// Where a pinhole would show the ray that the lens puts at `pixel`.
    fn undistort(&self, pixel: DVec2) -> DVec2 {
        let wanted = self.camera.intrinsics.ray(pixel).truncate();
        let mut slope = wanted;
        for _ in 0..50 {
            let error = self.lens.distort(slope) - wanted;
            slope -= error;
            if error.length_squared() < 1e-15 {
                break;
            }
        }
        self.camera.intrinsics.project(slope.extend(1.0))
    }
}

/// What one shot gives.
#[derive(Debug, Clone, PartialEq)]
pub struct Photographs {
    /// One for each lighting.
    pub images: Vec<Image<Rgb>>,
    /// z at each pixel's centre, or 0 where nothing is hit.
    pub depth: Image<f32>,
}

impl Stage {
    /// Photographs the stage under each lighting, on all threads. Further lightings cost little, as they share rays.
    pub fn photograph(&self, shot: &Shot, lightings: &[Lighting], progress: &dyn Progress) -> Result<Photographs> {
        let Camera { intrinsics, cam_from_world } = shot.camera;
        check_size(intrinsics.size)?;
        if let Some(odd) = lightings.iter().find(|lighting| lighting.levels.len() != self.lamps.len()) {
            return Err(Error::LampLevels { given: odd.levels.len(), lamps: self.lamps.len() });
        }
        let readout =
            |(image, lighting): (_, &Lighting)| Readout::new(shot.sensor, lighting.exposure, shot.noise_seed, image);
        let job = Job {
            shot,
            setting: Setting::new(self, lightings, FILTER_PX / intrinsics.focal_px.min_element() as f32),
            readouts: lightings.iter().enumerate().map(readout).collect(),
            centre_in_world: shot.camera.centre_in_world().as_vec3(),
            world_from_pixel: (cam_from_world.rotation.transpose() * intrinsics.matrix().inverse()).as_mat3(),
        };
        let (size, chunk) = (intrinsics.size, BAND_ROWS * intrinsics.size.width);
        let mut images = vec![Image::filled(size, [0; 3]); lightings.len()];
        let mut depth = Image::filled(size, 0.0);
        let mut chunks: Vec<_> = images.iter_mut().map(|image| image.pixels_mut().chunks_mut(chunk)).collect();
        let band = |(index, depth)| Band {
            rows: index * BAND_ROWS..size.height.min((index + 1) * BAND_ROWS),
            images: chunks.iter_mut().filter_map(Iterator::next).collect(),
            depth,
        };
        let bands: Vec<_> = depth.pixels_mut().chunks_mut(chunk).enumerate().map(band).collect();
        bands.into_par_iter().with_max_len(1).try_for_each(|mut band| {
            progress.check()?;
            dispatch!(simd::level(), simd => expose(simd, &job, &mut band));
            Ok::<_, Cancelled>(())
        })?;
        Ok(Photographs { images, depth })
    }
}

struct Job<'a> {
    shot: &'a Shot,
    setting: Setting<'a>,
    readouts: Vec<Readout>,
    centre_in_world: Vec3,
    world_from_pixel: Mat3,
}

struct Band<'a> {
    rows: Range<usize>,
    images: Vec<&'a mut [Rgb]>,
    depth: &'a mut [f32],
}

/// Sixteen positions in the image, relative to a pixel: x of each, then y.
type Offsets = [[f32; LANES]; 2];

const ROW: Offsets = [[0., 1., 2., 3., 4., 5., 6., 7., 8., 9., 10., 11., 12., 13., 14., 15.], [0.0; LANES]];
const BLOCK: Offsets = [
    [0., 1., 2., 3., 0., 1., 2., 3., 0., 1., 2., 3., 0., 1., 2., 3.],
    [0., 0., 0., 0., 1., 1., 1., 1., 2., 2., 2., 2., 3., 3., 3., 3.],
];
/// A lattice that is symmetric about the pixel's centre, with no two samples in one row or column.
const WITHIN_PIXEL: Offsets = {
    // Sixteenths of a pixel. Four have moved by a whole pixel, which blurs an edge but cannot shift it.
    let steps = [-7.5, 9.5, -5.5, 11.5, -3.5, -2.5, -1.5, -0.5, 0.5, 1.5, 2.5, 3.5, -11.5, 5.5, -9.5, 7.5];
    let (mut offsets, mut lane) = ([[0.0; LANES]; 2], 0);
    while lane < LANES {
        offsets[0][lane] = steps[lane] / 16.0;
        offsets[1][lane] = steps[(5 * lane + 2) % LANES] / 16.0;
        lane += 1;
    }
    offsets
};

impl Job<'_> {
    /// Rays whose parameter is depth.
    #[inline(always)]
    fn path<S: Simd>(&self, simd: S, x: f32, y: f32, offsets: &Offsets) -> Path<S> {
        let mut pixels = Vec3x16::load(simd, &[offsets[0], offsets[1], [1.0; LANES]]) + Vec3::new(x, y, 0.0);
        if self.shot.lens != Lens::Pinhole {
            for lane in 0..LANES {
                let ideal = self.shot.undistort(DVec2::new(pixels.x[lane].into(), pixels.y[lane].into()));
                [pixels.x[lane], pixels.y[lane]] = ideal.as_vec2().to_array();
            }
        }
        let (origin, direction) =
            (Vec3x16::splat(simd, self.centre_in_world), pixels.transformed(&self.world_from_pixel));
        Path::from_camera(simd, Rays { origin, direction, reach: f32x16::splat(simd, f32::MAX) })
    }
}

/// The spots at the pixel centres of a band and of a margin of one pixel.
struct Survey {
    stride: usize,
    /// Depth, normal and tint.
    values: [Vec<f32>; 7],
    objects: Vec<u32>,
    lit: Vec<u32>,
}

#[simd]
fn survey<S: Simd>(simd: S, job: &Job, rows: &Range<usize>) -> Survey {
    #[inline(always)]
    fn store<T: Copy>(plane: &mut [T], at: usize, stride: usize, block: [T; LANES]) {
        for (row, values) in block.chunks_exact(4).enumerate() {
            plane[at + row * stride..][..4].copy_from_slice(values);
        }
    }
    let (stride, height) =
        (job.shot.camera.intrinsics.size.width.next_multiple_of(LANES) + 4, (rows.len() + 2).next_multiple_of(4));
    let area = stride * height;
    let values = std::array::from_fn(|_| vec![0.0; area]);
    let mut survey = Survey { stride, values, objects: vec![0; area], lit: vec![0; area] };
    for y in (0..height).step_by(4) {
        for x in (0..stride).step_by(4) {
            let path = job.path(simd, x as f32 - 1.0, (rows.start + y) as f32 - 1.0, &BLOCK);
            let spots @ Spots { t, normal, tint, object } = trace(simd, job.setting.stage, &path.rays);
            let on_lamp = Vec3x16::load(simd, &job.setting.lamp_points[(rows.start + y) % 3][x % 3]);
            let at = y * stride + x;
            store(&mut survey.lit, at, stride, lit(simd, &job.setting, &path, &spots, on_lamp).to_array());
            store(&mut survey.objects, at, stride, object.to_array());
            for (plane, block) in
                survey.values.iter_mut().zip([t, normal.x, normal.y, normal.z, tint.x, tint.y, tint.z])
            {
                store(plane, at, stride, block.to_array());
            }
        }
    }
    survey
}

impl Survey {
    #[inline(always)]
    fn value<S: Simd>(&self, simd: S, plane: usize, at: usize) -> f32x16<S> {
        f32x16::from_slice(simd, &self.values[plane][at..at + LANES])
    }

    #[inline(always)]
    fn spots<S: Simd>(&self, simd: S, at: usize) -> Spots<S> {
        Spots {
            t: self.value(simd, 0, at),
            normal: Vec3x16 { x: self.value(simd, 1, at), y: self.value(simd, 2, at), z: self.value(simd, 3, at) },
            tint: Vec3x16 { x: self.value(simd, 4, at), y: self.value(simd, 5, at), z: self.value(simd, 6, at) },
            object: u32x16::from_slice(simd, &self.objects[at..at + LANES]),
        }
    }

    /// The pixels from `at` on that have a neighbour on another object, or across a crease or a step.
    #[inline(always)]
    fn edges<S: Simd>(&self, simd: S, at: usize, spread: f32) -> mask32x16<S> {
        let (here, mut edges) = (self.spots(simd, at), mask32x16::splat(simd, false));
        for apart in [1, self.stride - 1, self.stride, self.stride + 1] {
            let (before, after) = (self.spots(simd, at - apart), self.spots(simd, at + apart));
            // On a plane, inverse depth is linear in the image.
            let bend = (here.t * (before.t + after.t) - before.t * after.t * 2.0).abs();
            let is_step = bend.simd_gt(before.t * after.t * (2.0 * spread));
            edges |= is_step | differs(&here, &before) | differs(&here, &after);
        }
        edges
    }
}

#[inline(always)]
fn differs<S: Simd>(one: &Spots<S>, other: &Spots<S>) -> mask32x16<S> {
    one.object.simd_ne(other.object) | (one.t.simd_gt(0.0) & one.normal.dot(other.normal).simd_lt(SMOOTH_COSINE))
}

#[simd]
fn expose<S: Simd>(simd: S, job: &Job, band: &mut Band) {
    let (setting, width) = (&job.setting, job.shot.camera.intrinsics.size.width);
    let (survey, black) = (survey(simd, job, &band.rows), Vec3x16::splat(simd, Vec3::ZERO));
    let (mut light, mut samples) = (vec![black; job.readouts.len()], vec![black; job.readouts.len()]);
    for (row, y) in band.rows.clone().enumerate() {
        for x in (0..width).step_by(LANES) {
            let (at, count) = ((row + 1) * survey.stride + x + 1, LANES.min(width - x));
            let (spots, edges) = (survey.spots(simd, at), survey.edges(simd, at, setting.spread).to_bitmask());
            let mut around = [spots.object; 9];
            for (index, bits) in around.iter_mut().enumerate() {
                let first = at - survey.stride - 1 + index / 3 * survey.stride + index % 3;
                *bits = u32x16::from_slice(simd, &survey.lit[first..first + LANES]);
            }
            light.fill(black);
            shade(simd, setting, &job.path(simd, x as f32, y as f32, &ROW), &spots, &around, &mut light);
            for lane in 0..count {
                let look = setting.stage.looks.get(survey.objects[at + lane] as usize);
                let is_edge = edges >> lane & 1 == 1 || look.is_some_and(|look| look.material.mirror > 0.0);
                if !is_edge && !job.shot.find_thin {
                    continue;
                }
                let path = job.path(simd, (x + lane) as f32, y as f32, &WITHIN_PIXEL);
                let within = trace(simd, setting.stage, &path.rays);
                if !is_edge && within.object.simd_eq(survey.objects[at + lane]).all_true() {
                    continue;
                }
                samples.fill(black);
                shade_alone(simd, setting, &path, &within, &mut samples);
                for (light, samples) in light.iter_mut().zip(&samples) {
                    let sum = Vec3::new(samples.x.reduce_sum(), samples.y.reduce_sum(), samples.z.reduce_sum());
                    [light.x[lane], light.y[lane], light.z[lane]] = (sum / LANES as f32).to_array();
                }
            }
            let pixels = row * width + x..row * width + x + count;
            band.depth[pixels.clone()].copy_from_slice(&survey.values[0][at..at + count]);
            for ((image, readout), &light) in band.images.iter_mut().zip(&job.readouts).zip(&light) {
                readout.read(simd, light, y * width + x, &mut image[pixels.clone()]);
            }
        }
    }
}
