//! Regions of nearly one colour, by Felzenszwalb and Huttenlocher's graph segmentation (IJCV 2004).

use mvskit_geometry::Image;

use crate::features::{Features, plane};
use mvskit_geometry::sets::Sets;

/// Neighbours this close in colour are always joined. Otherwise the contours that rounding draws on a
/// smoothly shaded wall would cut it into pieces.
const NOISE_CONTRAST: u8 = 2;
/// Neighbours whose colours differ by more are never joined directly.
const EDGE_CONTRAST: u8 = 4;
/// The paper's k, for each pixel of the image. Raising it gives larger regions.
const SCALE_PER_PIXEL: f32 = 0.004;

/// For each pixel, a number below the image's area that is the same throughout its region.
pub fn segment(features: &Features) -> Image<u32> {
    let size = features.size;
    let mut regions = Sets::new(size.area());
    let mut doubtful = vec![Vec::new(); usize::from(EDGE_CONTRAST - NOISE_CONTRAST)];
    for y in 0..size.height {
        let directions = [(plane::EDGE_LEFT, 1, 1), (plane::EDGE_ABOVE, size.width, 0)];
        for (plane, back, first_x) in directions.into_iter().take(y + 1) {
            for (at, &contrast) in (y * size.width..).zip(&features.row(plane, y)[..size.width]).skip(first_x) {
                if contrast <= NOISE_CONTRAST {
                    regions.join(at - back, at);
                } else if let Some(links) = doubtful.get_mut(usize::from(contrast - NOISE_CONTRAST - 1)) {
                    links.push([at - back, at].map(|pixel| pixel as u32));
                }
            }
        }
    }
    let scale = SCALE_PER_PIXEL * size.area() as f32;
    let mut inner_contrast = vec![NOISE_CONTRAST; size.area()];
    for (contrast, links) in (NOISE_CONTRAST + 1..).zip(doubtful) {
        for link in links {
            let roots = link.map(|pixel| regions.root(pixel as usize));
            let tolerates =
                |&root: &usize| f32::from(contrast - inner_contrast[root]) * regions.len_of(root) as f32 <= scale;
            if roots[0] != roots[1] && roots.iter().all(tolerates) {
                inner_contrast[regions.join(roots[0], roots[1])] = contrast;
            }
        }
    }
    Image::from_fn(size, |x, y| regions.root(y * size.width + x) as u32)
}
