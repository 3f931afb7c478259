//! What a structured-light scanner would record of a stage, without its noise.

use fearless_simd::{Select, Simd, dispatch, f32x16, mask32x16, prelude::*};
use fearless_simd_macros::simd;
use glam::{DVec3, DVec4, Mat3, Vec3};
use mvskit_geometry::{Camera, Positions, Progress, Reference, simd};
use mvskit_render::Rays;
use mvskit_render::lanes::{LANES, Vec3x16};
use mvskit_spatial::{MaskOptions, VisitOrder, observability_mask, sample_mesh, thin};
use rayon::prelude::*;

use crate::{Result, Stage};

/// The projector is this far to the side of the camera. A point that it cannot light is not recorded.
const PROJECTOR_OFFSET_MM: f64 = 100.0;
/// The ground plane lies this far above the table.
const PLANE_HEIGHT_MM: f64 = 2.0;
/// A ray starts this far from its point, clear of the point's own surface.
const CLEARANCE_MM: f32 = 0.05;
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
    let surface = stage.surface();
    let samples =
        sample_mesh(surface.vertices.positions.as_slice(), &surface.triangles, 0.8 * spacing_mm, None, progress)?;
    let (samples, scanners) = (samples.points, cameras.iter().map(Scanner::new).collect::<Vec<_>>());
    progress.stage("Scanning", samples.len() as u64);
    const BATCH: usize = 256 * LANES;
    let mut recorded_by = vec![UNSEEN; samples.len()];
    recorded_by.par_chunks_mut(BATCH).enumerate().try_for_each(|(batch, recorded_by)| {
        dispatch!(simd::level(), simd => record(simd, stage, &scanners, &samples, batch * BATCH, recorded_by));
        progress.advance(recorded_by.len() as u64);
        progress.check()
    })?;
    let seen: Vec<u32> = (0..samples.len() as u32).filter(|&index| recorded_by[index as usize] != UNSEEN).collect();
    let points: Vec<_> = seen.iter().map(|&index| samples.get(index as usize).as_vec3().to_array()).collect();
    drop(samples);
    let points = Positions::from(points);
    let kept = thin(points.as_slice(), spacing_mm, VisitOrder::new(0), progress)?.kept;
    let points_mm = points.as_slice().select(&kept);
    let recorded_by: Vec<_> = kept.iter().map(|&index| recorded_by[seen[index as usize] as usize]).collect();
    let centres: Vec<DVec3> = cameras.iter().map(Camera::centre_in_world).collect();
    let mask = observability_mask(points_mm.as_slice(), &recorded_by, &centres, mask, progress)?;
    Ok(Reference { points_mm, mask: Some(mask), plane: Some(DVec4::new(0.0, 0.0, 1.0, -PLANE_HEIGHT_MM)) })
}

/// Finds a scanner for each of the points from `first` on. Packets try them in different orders, so all get a share.
#[simd]
fn record<S: Simd>(
    simd: S,
    stage: &Stage,
    scanners: &[Scanner],
    points: &Positions,
    first: usize,
    recorded_by: &mut [u32],
) {
    for (packet, recorded_by) in (first / LANES..).zip(recorded_by.chunks_mut(LANES)) {
        let mut coordinates = [[0.0; LANES]; 3];
        for (lane, index) in (packet * LANES..).take(recorded_by.len()).enumerate() {
            [coordinates[0][lane], coordinates[1][lane], coordinates[2][lane]] = points.get(index).as_vec3().to_array();
        }
        let point = Vec3x16::load(simd, &coordinates);
        let mut pending = mask32x16::from_bitmask(simd, (1 << recorded_by.len()) - 1);
        let start = (packet as u32).wrapping_mul(0x9E37_79B1) as usize >> 16;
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
