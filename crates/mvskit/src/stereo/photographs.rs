//! Reading a pair so that its two images can be compared.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use mvskit_geometry::{Image, Rgb};
use mvskit_io::format::picture;

use crate::Result;

/// Both images in 8 bits.
pub fn read_pair([left, right]: &[PathBuf; 2]) -> Result<[Image<Rgb>; 2]> {
    let (left, right) = rayon::join(|| read(left), || read(right));
    Ok([left?, right?])
}

/// If either image is grey, both are.
pub fn comparable(pair: [&Image<Rgb>; 2]) -> [Cow<'_, Image<Rgb>>; 2] {
    let is_grey = |image: &Image<Rgb>| image.pixels().iter().all(|[red, green, blue]| red == green && green == blue);
    if is_grey(pair[0]) == is_grey(pair[1]) {
        return pair.map(Cow::Borrowed);
    }
    let luma =
        |pixel: &Rgb| pixel.iter().zip([77, 150, 29]).map(|(&level, weight)| u32::from(level) * weight).sum::<u32>();
    pair.map(|image| Cow::Owned(image.map(|pixel| [((luma(pixel) + 128) >> 8) as u8; 3])))
}

fn read(path: &Path) -> Result<Image<Rgb>> {
    let Some(deep) = picture::read_rgb16(path)? else { return Ok(picture::read_rgb(path)?) };
    Ok(picture::to_8_bits(&deep, picture::bits_in_use(&deep)))
}
