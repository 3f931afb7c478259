//! What a structured-light scanner would record of a stage, without its noise.

use fearless_simd::{Select, Simd, dispatch, f32x16, mask32x16, prelude::*};
use fearless_simd_macros::simd;
use glam::{DVec3, DVec4, Mat3, Vec3};
use mvskit_geometry::{Camera, Positions, Progress, Reference, Surface, simd};
use mvskit_render::Rays;
use mvskit_render::lanes::{LANES, Vec3x16};
use mvskit_spatial::{MaskOptions, VisitOrder, observability_mask, thin};
use rayon::prelude::*;

use crate::{Result, Stage};

/// The projector is this far to the side of the camera. A point that it cannot light is not recorded.
const PROJECTOR_OFFSET_MM: f64 = 100.0;
/// The ground plane lies this far above the table.
const PLANE_HEIGHT_MM: f64 = 2.0;
/// A ray starts this far from its point, clear of the point's own surface.
const CLEARANCE_MM: f32 = 0.05;
/// Twenty times what the built-in objects take at DTU's spacing.
const MAX_SAMPLES: u64 = 400_000_000;
const UNSEEN: u32 = u32::MAX;

struct Scanner {
    /// The camera's centre, and the projector's.
    centres: [Vec3; 2],
    /// Takes a direction to homogeneous coordinates that run from 0 to 1 across the image.
    frame_from_world: Mat3,
}

impl Scanner {
    fn new(camera: &Camera) -> Self {
        let (rotation, centre) = (camera.cam_from_world.rotation, camera.centre_in_world());
        let mut unit = camera.intrinsics.resized(mvskit_geometry::Size::new(1, 1));
        unit.centre_px += 0.5;
        let centres = [centre, centre - rotation.row(0) * PROJECTOR_OFFSET_MM].map(|centre| centre.as_vec3());
        Self { centres, frame_from_world: (unit.matrix() * rotation).as_mat3() }
    }
}

/// The points that some camera records, `spacing_mm` apart, with their observability mask and the ground plane.
pub fn scan(
    stage: &Stage,
    cameras: &[Camera],
    spacing_mm: f64,
    mask: &MaskOptions,
    progress: &dyn Progress,
) -> Result<Reference> {
    let scanners: Vec<_> = cameras.iter().map(Scanner::new).collect();
    let rows = rows(&stage.surface(), 0.8 * spacing_mm)?;
    progress.stage("Scanning", rows.len() as u64);
    let scan_rows = |(batch, rows): (usize, &[Row])| {
        let samples: Vec<_> = rows.iter().flat_map(Row::samples).collect();
        let mut recorded_by = vec![UNSEEN; samples.len()];
        dispatch!(simd::level(), simd => record(simd, stage, &scanners, &samples, batch, &mut recorded_by));
        progress.advance(rows.len() as u64);
        progress.check().map(|()| samples.into_iter().zip(recorded_by).filter(|seen| seen.1 != UNSEEN).collect())
    };
    let batches: Vec<Vec<_>> = rows.par_chunks(64).enumerate().map(scan_rows).collect::<Result<_, _>>()?;
    let (points, recorded_by): (Vec<_>, Vec<_>) = batches.into_iter().flatten().unzip();
    let points = Positions::from(points);
    let kept = thin(points.as_slice(), spacing_mm, VisitOrder::new(0), progress)?.kept;
    let points_mm = points.as_slice().select(&kept);
    let recorded_by: Vec<_> = kept.iter().map(|&index| recorded_by[index as usize]).collect();
    let centres: Vec<DVec3> = cameras.iter().map(Camera::centre_in_world).collect();
    let mask = observability_mask(points_mm.as_slice(), &recorded_by, &centres, mask, progress)?;
    Ok(Reference { points_mm, mask: Some(mask), plane: Some(DVec4::new(0.0, 0.0, 1.0, -PLANE_HEIGHT_MM)) })
}

/// Evenly spaced samples along a line.
struct Row {
    ends: [Vec3; 2],
    count: u32,
}

impl Row {
    fn samples(&self) -> impl Iterator<Item = [f32; 3]> {
        (0..self.count).map(|at| self.ends[0].lerp(self.ends[1], (at as f32 + 0.5) / self.count as f32).to_array())
    }
}

/// Rows along each triangle's longest side, at most `step` apart. The sampler of DTU's protocol is no use here: it
/// leaves slivers, such as those of a thin rod, nearly bare.
fn rows(surface: &Surface, step: f64) -> Result<Vec<Row>, mvskit_spatial::Error> {
    if !(step > 0.0 && step.is_finite()) {
        return Err(mvskit_spatial::Error::Spacing(step));
    }
    let (mut rows, mut total) = (Vec::new(), 0);
    for triangle in &surface.triangles {
        let [a, b, c] = triangle.map(|index| surface.vertices.positions.get(index as usize));
        let base = |corners: &[DVec3; 3]| corners[0].distance(corners[1]);
        let longer = |one, other| if base(&other) > base(&one) { other } else { one };
        let [from, to, apex] = longer(longer([a, b, c], [b, c, a]), [c, a, b]);
        let count = ((apex - from).reject_from(to - from).length() / step).ceil().max(1.0);
        for row in 0..count as u64 {
            let ends = [from, to].map(|end| end.lerp(apex, (row as f64 + 0.5) / count));
            let count = (ends[0].distance(ends[1]) / step).ceil() as u32;
            total += u64::from(count);
            if total > MAX_SAMPLES {
                return Err(mvskit_spatial::Error::TooManySamples { spacing: step, limit: MAX_SAMPLES });
            }
            rows.push(Row { ends: ends.map(|end| end.as_vec3()), count });
        }
    }
    Ok(rows)
}

/// Finds a scanner for each point. Packets try them in different orders, so all get a share.
#[simd]
fn record<S: Simd>(
    simd: S,
    stage: &Stage,
    scanners: &[Scanner],
    points: &[[f32; 3]],
    batch: usize,
    recorded_by: &mut [u32],
) {
    for (packet, (points, recorded_by)) in points.chunks(LANES).zip(recorded_by.chunks_mut(LANES)).enumerate() {
        let mut coordinates = [[0.0; LANES]; 3];
        for (lane, &point) in points.iter().enumerate() {
            [coordinates[0][lane], coordinates[1][lane], coordinates[2][lane]] = point;
        }
        let point = Vec3x16::load(simd, &coordinates);
        let mut pending = mask32x16::from_bitmask(simd, (1 << recorded_by.len()) - 1);
        let start = ((batch << 12 | packet) as u32).wrapping_mul(0x9E37_79B1) as usize >> 16;
        for index in (start..start + scanners.len()).map(|turn| turn % scanners.len()) {
            let Vec3x16 { x, y, z } =
                (point - scanners[index].centres[0]).transformed(&scanners[index].frame_from_world);
            let mut sees = pending & x.min(y).simd_gt(0.0) & x.max(y).simd_lt(z);
            for centre in scanners[index].centres {
                let direction = Vec3x16::splat(simd, centre) - point;
                let reach = sees.select(f32x16::splat(simd, 1.0), f32x16::splat(simd, -1.0));
                let origin = point + direction.normalized() * CLEARANCE_MM;
                sees &= !stage.caster.blocked(simd, &Rays { origin, direction, reach });
            }
            let bits = sees.to_bitmask();
            if bits != 0 {
                (0..recorded_by.len())
                    .filter(|lane| bits >> lane & 1 == 1)
                    .for_each(|lane| recorded_by[lane] = index as u32);
                pending &= !sees;
                if pending.all_false() {
                    break;
                }
            }
        }
    }
}
