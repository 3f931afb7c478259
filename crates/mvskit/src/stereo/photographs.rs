//! Reading a pair so that its two images can be compared.

use std::path::{Path, PathBuf};

use mvskit_geometry::{Image, Rgb};
use mvskit_io::format::{deep_picture, picture};

use crate::Result;

/// Both images in 8 bits. If either is grey, both are.
pub fn read_pair([left, right]: &[PathBuf; 2]) -> Result<[Image<Rgb>; 2]> {
    let (left, right) = rayon::join(|| read(left), || read(right));
    let pair = [left?, right?];
    let is_grey = |image: &Image<Rgb>| image.pixels().iter().all(|[red, green, blue]| red == green && green == blue);
    if is_grey(&pair[0]) == is_grey(&pair[1]) {
        return Ok(pair);
    }
    let luma =
        |pixel: &Rgb| pixel.iter().zip([77, 150, 29]).map(|(&level, weight)| u32::from(level) * weight).sum::<u32>();
    Ok(pair.map(|image| image.map(|pixel| [((luma(pixel) + 128) >> 8) as u8; 3])))
}

/// Cameras put 10, 12 or 14 bits in a 16-bit file, so white is taken to be the top of the bits that are in use.
fn read(path: &Path) -> Result<Image<Rgb>> {
    let Some(deep) = deep_picture::read(path)? else { return Ok(picture::read_rgb(path)?) };
    let brightest = deep.pixels().as_flattened().iter().copied().fold(255, u16::max);
    let white = u32::from(u16::MAX >> brightest.leading_zeros());
    Ok(deep.map(|pixel| pixel.map(|value| ((u32::from(value) * 255 + white / 2) / white) as u8)))
}
