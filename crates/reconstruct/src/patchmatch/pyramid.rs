//! A photograph at each scale.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;
use mvskit_geometry::{Camera, Image, Intrinsics, Rgb, Size};

/// Halving stops once the long side is at most this.
const COARSEST_SIDE_PX: usize = 240;
/// An image is halved once as long as it is larger than this, as the second stage checks the first.
const SINGLE_SCALE_SIDE_PX: usize = 120;
/// No halving leaves a short side under this.
const MIN_SIDE_PX: usize = 24;

/// Coarse scales gain this many times their faint detail, which is how a pixel differs from those within the radius
/// that are within these grey levels of it. It is then matched in place of a smooth shading, or a bold edge nearby.
const DETAIL_GAIN: f32 = 1.6;
const DETAIL_RADIUS_PX: usize = 2;
const DETAIL_LEVELS: f32 = 6.0;

/// The steps of [`Picture::grey`] in a grey level.
pub(super) const GREY_PARTS: f32 = 64.0;

/// One scale of a photograph.
pub(super) struct Picture {
    /// Brightness, which is matched, then the red and blue differences around 128, which only mark edges.
    pub channels: [Image<u8>; 3],
    /// The brightness in [`GREY_PARTS`] of a level, which keeps the faint texture that averaging brings out.
    pub grey: Image<u16>,
    /// False outside the view's mask.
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
    let is_large = |level: usize| long >> level > if level == 0 { SINGLE_SCALE_SIDE_PX } else { COARSEST_SIDE_PX };
    (0..).take_while(|&level| is_large(level) && short >> (level + 1) >= MIN_SIDE_PX).count()
}

/// The camera after `level` halvings, each of which drops an odd last row or column.
pub(super) fn camera_at(camera: &Camera, level: usize) -> Camera {
    let full = camera.intrinsics.size;
    let size = Size::new(full.width >> level, full.height >> level);
    let used = Intrinsics { size: Size::new(size.width << level, size.height << level), ..camera.intrinsics };
    Camera { intrinsics: used.resized(size), ..*camera }
}

/// Every scale, full size first.
pub(super) fn build(image: &Image<Rgb>, mask: Option<Image<bool>>) -> Vec<Picture> {
    let simd_level = mvskit_geometry::simd::level();
    let (channels, grey) = dispatch!(simd_level, simd => split(simd, image));
    let mut scales =
        vec![Picture { channels, grey, foreground: mask.unwrap_or_else(|| Image::filled(image.size(), true)) }];
    for level in 0..coarsest_level(image.size()) {
        let Picture { channels, grey, foreground } = &scales[level];
        scales.push(Picture {
            channels: channels.each_ref().map(|channel| halve_with(channel, |block| ((block + 2) / 4) as u8)),
            grey: halve_with(grey, |block| (block + 2) / 4),
            foreground: halve_with(foreground, |count| count >= 2),
        });
    }
    for coarse in &mut scales[1..] {
        coarse.grey = dispatch!(simd_level, simd => with_more_detail(simd, &coarse.grey));
    }
    scales
}

/// The channels of a [`Picture`], and its grey. The compiler can only vectorise this with byte shuffles, which the
/// baseline lacks.
#[simd]
fn split<S: Simd>(_simd: S, image: &Image<Rgb>) -> ([Image<u8>; 3], Image<u16>) {
    let [mut levels, mut red, mut blue] = [(); 3].map(|()| Image::filled(image.size(), 0u8));
    let mut parts = Image::filled(image.size(), 0u16);
    let outputs = levels.pixels_mut().iter_mut().zip(parts.pixels_mut()).zip(red.pixels_mut()).zip(blue.pixels_mut());
    for ((((level, parts), red), blue), &[r, g, b]) in outputs.zip(image.pixels()) {
        let (r, g, b) = (u16::from(r), u16::from(g), u16::from(b));
        let in_256ths = 77 * r + 128 * g + 51 * b;
        (*level, *parts) = (((in_256ths + 128) >> 8) as u8, (in_256ths + 2) / (256 / GREY_PARTS as u16));
        *red = ((257 + r - g) / 2).min(255) as u8;
        *blue = ((257 + b - g) / 2).min(255) as u8;
    }
    ([levels, red, blue], parts)
}

/// Half the size, from the sum of each 2x2 block.
fn halve_with<P: Copy + Into<u16>, Q>(image: &Image<P>, from_sum: impl Fn(u16) -> Q) -> Image<Q> {
    let size = Size::new(image.width() / 2, image.height() / 2);
    let mut pixels = Vec::with_capacity(size.area());
    for y in 0..size.height {
        let blocks = image.row(2 * y).as_chunks::<2>().0.iter().zip(image.row(2 * y + 1).as_chunks::<2>().0);
        pixels.extend(blocks.map(|(a, b)| from_sum(a[0].into() + a[1].into() + b[0].into() + b[1].into())));
    }
    Image::from_pixels(size, pixels).expect("each row is half as long")
}

/// Adds to each pixel a multiple of what a bilateral filter would take from it.
#[simd]
fn with_more_detail<S: Simd>(_simd: S, grey: &Image<u16>) -> Image<u16> {
    let (Size { width, height }, mut result) = (grey.size(), grey.clone());
    let mut around = vec![0.0; width + 2 * DETAIL_RADIUS_PX];
    for (y, row) in result.pixels_mut().chunks_exact_mut(width).enumerate() {
        let (mut sums, mut weights) = (vec![0.0f32; width], vec![0.0f32; width]);
        for other in y..=y + 2 * DETAIL_RADIUS_PX {
            let other = grey.row(other.saturating_sub(DETAIL_RADIUS_PX).min(height - 1));
            around[..DETAIL_RADIUS_PX].fill(other[0].into());
            around[DETAIL_RADIUS_PX..].iter_mut().zip(other).for_each(|(value, &parts)| *value = parts.into());
            around[DETAIL_RADIUS_PX + width..].fill(other[width - 1].into());
            for shifted in around.windows(width) {
                for (((sum, weight), &own), other) in sums.iter_mut().zip(&mut weights).zip(&*row).zip(shifted) {
                    let difference = other - f32::from(own);
                    let likeness = (1.0 - (difference * (1.0 / (DETAIL_LEVELS * GREY_PARTS))).powi(2)).max(0.0).powi(2);
                    (*sum, *weight) = (*sum + likeness * difference, *weight + likeness);
                }
            }
        }
        for ((own, sum), weight) in row.iter_mut().zip(sums).zip(weights) {
            *own = (f32::from(*own) - DETAIL_GAIN * sum / weight).min(255.0 * GREY_PARTS) as u16;
        }
    }
    result
}
