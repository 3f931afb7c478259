//! A photograph at each scale.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use mvskit_geometry::{Camera, Image, Intrinsics, Rgb, Size};

use super::background;

/// Halving stops once the long side is at most this.
const COARSEST_SIDE_PX: usize = 240;
/// Nor does it leave a short side under this.
const MIN_SIDE_PX: usize = 24;

/// One scale of a photograph.
pub(super) struct Picture {
    /// Brightness, which is matched, then the red and blue differences around 128, which only mark edges.
    pub channels: [Image<u8>; 3],
    /// False on blank backgrounds.
    pub foreground: Image<bool>,
}

impl Picture {
    pub fn size(&self) -> Size {
        self.foreground.size()
    }
}

/// How often an image of `size` is halved.
pub(super) fn coarsest_level(size: Size) -> usize {
    let (long, short) = (size.width.max(size.height), size.width.min(size.height));
    (0..).take_while(|level| long >> level > COARSEST_SIDE_PX && short >> (level + 1) >= MIN_SIDE_PX).count()
}

/// The camera after `level` halvings, each of which drops an odd last row or column.
pub(super) fn camera_at(camera: &Camera, level: usize) -> Camera {
    let full = camera.intrinsics.size;
    let size = Size::new(full.width >> level, full.height >> level);
    let used = Intrinsics { size: Size::new(size.width << level, size.height << level), ..camera.intrinsics };
    Camera { intrinsics: used.resized(size), ..*camera }
}

/// Every scale, full size first.
pub(super) fn build(image: &Image<Rgb>) -> Vec<Picture> {
    let mut scales = vec![dispatch!(mvskit_geometry::simd::level(), simd => split(simd, image))];
    for level in 0..coarsest_level(image.size()) {
        scales.push(scales[level].each_ref().map(|channel| halve_with(channel, |block| (block + 2) / 4)));
    }
    let mut foreground = background::foreground(&scales);
    let picture = |channels| {
        let halved = halve_with(&foreground, |block| block).map(|&count| count >= 2);
        Picture { channels, foreground: std::mem::replace(&mut foreground, halved) }
    };
    scales.into_iter().map(picture).collect()
}

/// The channels of a [`Picture`]. The compiler can only vectorise this with byte shuffles, which the baseline lacks.
#[simd]
fn split<S: Simd>(_simd: S, image: &Image<Rgb>) -> [Image<u8>; 3] {
    let [mut grey, mut red, mut blue] = [(); 3].map(|()| Image::filled(image.size(), 0u8));
    let outputs = grey.pixels_mut().iter_mut().zip(red.pixels_mut()).zip(blue.pixels_mut());
    for (((grey, red), blue), &[r, g, b]) in outputs.zip(image.pixels()) {
        let (r, g, b) = (u16::from(r), u16::from(g), u16::from(b));
        *grey = ((77 * r + 128 * g + 51 * b + 128) >> 8) as u8;
        *red = ((257 + r - g) / 2).min(255) as u8;
        *blue = ((257 + b - g) / 2).min(255) as u8;
    }
    [grey, red, blue]
}

/// Half the size, from the sum of each 2x2 block.
fn halve_with<P: Copy + Into<u16>>(image: &Image<P>, from_sum: impl Fn(u16) -> u16) -> Image<u8> {
    let size = Size::new(image.width() / 2, image.height() / 2);
    let mut pixels = Vec::with_capacity(size.area());
    for y in 0..size.height {
        let blocks = image.row(2 * y).as_chunks::<2>().0.iter().zip(image.row(2 * y + 1).as_chunks::<2>().0);
        pixels.extend(blocks.map(|(a, b)| from_sum(a[0].into() + a[1].into() + b[0].into() + b[1].into()) as u8));
    }
    Image::from_pixels(size, pixels).expect("each row is half as long")
}
