//! What is made from a disparity map.

use glam::{DVec2, Vec3};
use mvskit_geometry::{Image, PointCloud, Rgb};
use mvskit_io::layout::middlebury::Calibration;
use mvskit_stereo::Matched;

/// From the farthest to the nearest.
const RAMP: [Rgb; 7] =
    [[40, 20, 80], [50, 90, 220], [30, 190, 210], [90, 225, 100], [240, 220, 50], [245, 120, 30], [160, 20, 20]];

/// The map in colours, from blue for the farthest to red for the nearest.
pub fn preview(disparity: &Image<f32>) -> Image<Rgb> {
    // A few strays must not use up the ramp.
    let mut sample: Vec<f32> = disparity.pixels().iter().copied().step_by(61).collect();
    sample.sort_by(f32::total_cmp);
    let strays = sample.len() / 500;
    let (low, high) = (sample[strays], sample[sample.len() - 1 - strays]);
    let palette: [Rgb; 256] = std::array::from_fn(|level| {
        let place = (level * (RAMP.len() - 1)) as f32 / 256.0;
        let [from, to] = [0, 1].map(|next| Vec3::from(RAMP[place as usize + next].map(f32::from)));
        from.lerp(to, place.fract()).to_array().map(|level| level as u8)
    });
    disparity.map(|value| palette[usize::from(((value - low) * 255.0 / (high - low).max(1.0)) as u8)])
}

/// The confirmed pixels that lie at a finite depth, in the left camera's frame.
pub fn cloud(matched: &Matched, left: &Image<Rgb>, calibration: &Calibration) -> PointCloud {
    let pixels = (0..left.height()).flat_map(|y| (0..left.width()).map(move |x| (x, y)));
    let points = pixels.filter(|&pixel| matched.confirmed[pixel]).filter_map(|(x, y)| {
        let disparity = f64::from(matched.disparity[(x, y)]);
        let slope = (DVec2::new(x as f64, y as f64) - calibration.centre_px) / calibration.focal_px;
        let point_in_cam = slope.extend(1.0) * calibration.depth_mm(disparity);
        // Under half a pixel, depth cannot be told from infinity.
        (disparity + calibration.offset_px >= 0.5).then(|| (point_in_cam.as_vec3().to_array(), left[(x, y)]))
    });
    let (positions, colors): (Vec<[f32; 3]>, Vec<Rgb>) = points.unzip();
    PointCloud { colors: Some(colors), ..PointCloud::new(positions) }
}
