//! PSNR and SSIM of a rendered view, as scikit-image computes them by default.

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;
use mvskit_geometry::simd::level;
use mvskit_geometry::{Image, Size};
use serde::{Deserialize, Serialize};

use crate::maps::mean_of;
use crate::{Error, Mean, Result};

/// Red, green and blue from 0 to 255, not rounded.
pub type Levels = [f32; 3];

const WHITE: f64 = 255.0;
/// The side of SSIM's uniform window.
const WINDOW: usize = 7;
/// Fixed, so that sums are formed in the same order on every processor.
const LANES: usize = 8;

/// Whose rules to follow.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ImageProtocol {
    /// scikit-image's defaults, on whichever views are given.
    #[default]
    Plain,
    /// The same measures, on pixelNeRF's test views of DTU.
    Pixelnerf,
    /// RegNeRF's 25 test views, its shrinking of the photographs, and SSIM for a data range of 2.
    Regnerf,
}

/// How alike two images are.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Likeness {
    /// In dB. Absent if it is infinite, as for equal images.
    pub psnr: Option<f64>,
    /// The mean over the channels and the 7x7 windows.
    pub ssim: f64,
}

/// One image's scores.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ImageScore {
    /// Of the whole frame.
    #[serde(flatten)]
    pub whole: Likeness,
    /// By RegNeRF's rule: PSNR inside the mask, and SSIM of the whole frame on a white background.
    pub masked: Option<Likeness>,
}

impl ImageProtocol {
    /// The L of SSIM's constants, for images from 0 to 1. RegNeRF leaves scikit-image to assume -1 to 1.
    pub fn data_range(self) -> f64 {
        if self == Self::Regnerf { 2.0 } else { 1.0 }
    }

    /// Scores `render` against `truth`. `mask` is 1 on the object and 0 off it, for each channel.
    pub fn score(
        self,
        render: &Image<Levels>,
        truth: &Image<Levels>,
        mask: Option<&Image<[f32; 3]>>,
    ) -> Result<ImageScore> {
        let (found, wanted) = (render.size(), truth.size());
        if found != wanted {
            let fix = "Give the photographs at the size that was rendered, or pass --resize to shrink them";
            return Err(Error::Size { found, wanted, fix });
        } else if found.width.min(found.height) < WINDOW {
            return Err(Error::Pixels("it is smaller than SSIM's window. Give at least 7x7 pixels"));
        }
        let (render, truth) = (render.pixels().as_flattened(), truth.pixels().as_flattened());
        let likeness = |first: &[f32], second: &[f32]| dispatch!(level(), simd => compare(simd, first, second, found, self.data_range()));
        let (squared_error, ssim) = likeness(render, truth);
        if !squared_error.is_finite() {
            return Err(Error::Pixels("it has pixels that are NaN or infinite. Check the program that wrote it"));
        }
        let masked = mask.map(|mask| {
            if mask.size() != found {
                return Err(Error::Reference("its mask is of another size. Give masks of the photographs' size"));
            }
            let mask = mask.pixels().as_flattened();
            let inside = render.iter().zip(truth).zip(mask).filter(|(_, weight)| **weight == 1.0);
            let (count, squares) = inside.fold((0, 0.0), |(count, squares), ((&a, &b), _)| {
                (count + 1, squares + (f64::from(a) - f64::from(b)).powi(2))
            });
            if count == 0 {
                return Err(Error::Reference("its mask is empty. Give masks that are 255 on the object"));
            }
            let [render, truth] = [render, truth].map(|levels| -> Vec<f32> {
                levels.iter().zip(mask).map(|(level, weight)| level * weight + (1.0 - weight) * WHITE as f32).collect()
            });
            Ok(Likeness { psnr: psnr(squares, count), ssim: likeness(&render, &truth).1 })
        });
        Ok(ImageScore {
            whole: Likeness { psnr: psnr(squared_error, render.len()), ssim },
            masked: masked.transpose()?,
        })
    }
}

/// A quarter of the size as RegNeRF makes it: the mean `value` of the central 2x2 of each 4x4 block.
pub fn regnerf_quarter<P>(image: &Image<P>, value: impl Fn(&P) -> [f32; 3]) -> Image<[f32; 3]> {
    Image::from_fn(Size::new(image.width() / 4, image.height() / 4), |x, y| {
        let block = [(1, 1), (2, 1), (1, 2), (2, 2)].map(|(dx, dy)| value(&image[(4 * x + dx, 4 * y + dy)]));
        [0, 1, 2].map(|channel| block.iter().map(|pixel| pixel[channel]).sum::<f32>() / 4.0)
    })
}

fn psnr(squared_error: f64, count: usize) -> Option<f64> {
    (squared_error > 0.0).then(|| -10.0 * (squared_error / (count as f64 * WHITE * WHITE)).log10())
}

/// The sum of squared differences, and the SSIM, of two images with interleaved channels.
#[simd]
fn compare<S: Simd>(simd: S, first: &[f32], second: &[f32], size: Size, data_range: f64) -> (f64, f64) {
    const COUNT: f64 = (WINDOW * WINDOW) as f64;
    let (row_len, windows) = (3 * size.width, 3 * (size.width + 1 - WINDOW));
    // The constants, scaled as the sums are: the means' terms by COUNT^2, the variances' by COUNT (COUNT - 1).
    let c1 = (0.01 * data_range * WHITE * COUNT).powi(2);
    let c2 = (0.03 * data_range * WHITE).powi(2) * COUNT * (COUNT - 1.0);
    // Over the last seven rows of each column, the sums of a, b, a^2 + b^2 and a b.
    let mut columns = [(); 4].map(|()| vec![0.0; row_len + LANES]);
    let (mut squared_errors, mut similarities) = (vec![0.0; row_len], vec![0.0; windows + LANES]);
    let nothing = vec![0.0; row_len];
    for y in 0..size.height {
        let new = [first, second].map(|image| &image[y * row_len..][..row_len]);
        let old = [first, second]
            .map(|image| y.checked_sub(WINDOW).map_or(&nothing[..], |y| &image[y * row_len..][..row_len]));
        let [sum_a, sum_b, squares, products] = &mut columns;
        let sums = sum_a.iter_mut().zip(sum_b).zip(squares.iter_mut().zip(products)).zip(&mut squared_errors);
        let levels = new[0].iter().zip(new[1]).zip(old[0].iter().zip(old[1]));
        for ((((sum_a, sum_b), (squares, products)), squared_error), ((&a, &b), (&old_a, &old_b))) in sums.zip(levels) {
            let (a, b, old_a, old_b) = (f64::from(a), f64::from(b), f64::from(old_a), f64::from(old_b));
            *sum_a += a - old_a;
            *sum_b += b - old_b;
            *squares += (a * a + b * b) - (old_a * old_a + old_b * old_b);
            *products += a * b - old_a * old_b;
            *squared_error += (a - b) * (a - b);
        }
        if y + 1 < WINDOW {
            continue;
        }
        for (at, total) in (0..windows).step_by(LANES).zip(similarities.chunks_exact_mut(LANES)) {
            let mut sums = [f64x8::splat(simd, 0.0); 4];
            for (sum, column) in sums.iter_mut().zip(&columns) {
                let span = &column[at..][..3 * (WINDOW - 1) + LANES];
                for tap in 0..WINDOW {
                    *sum += f64x8::from_slice(simd, &span[3 * tap..][..LANES]);
                }
            }
            let [a, b, squares, products] = sums;
            let (cross, own) = (a * b, a * a + b * b);
            let above = (cross * 2.0 + c1) * ((products * COUNT - cross) * 2.0 + c2);
            let below = (own + c1) * (squares * COUNT - own + c2);
            (f64x8::from_slice(simd, total) + above / below).store_slice(total);
        }
    }
    let ssim = similarities[..windows].iter().sum::<f64>() / (windows * (size.height + 1 - WINDOW)) as f64;
    (squared_errors.iter().sum(), ssim)
}

impl Mean for Likeness {
    fn mean(scores: &[&Self]) -> Self {
        let all_finite = scores.iter().all(|score| score.psnr.is_some());
        Self {
            psnr: mean_of(scores, |score| &score.psnr).filter(|_| all_finite),
            ssim: mean_of(scores, |score| &score.ssim),
        }
    }
}

impl Mean for ImageScore {
    fn mean(scores: &[&Self]) -> Self {
        Self { whole: mean_of(scores, |score| &score.whole), masked: mean_of(scores, |score| &score.masked) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn flat(level: f32) -> Image<Levels> {
        Image::filled(Size::new(13, 9), [level; 3])
    }

    #[test]
    fn flat_images_score_by_their_means_and_the_data_range() {
        for (protocol, c1) in [(ImageProtocol::Pixelnerf, 1e-4), (ImageProtocol::Regnerf, 4e-4)] {
            let score = protocol.score(&flat(0.0), &flat(25.5), None).unwrap().whole;
            assert!((score.psnr.unwrap() - 20.0).abs() < 1e-12);
            assert!((score.ssim - c1 / (0.01 + c1)).abs() < 1e-12);
        }
    }

    #[test]
    fn one_window_has_the_sample_variance() {
        // One white pixel of 49 has the mean 1/49 and, with the divisor 48, the variance 1/49.
        let size = Size::new(7, 7);
        let dot = Image::from_fn(size, |x, y| [if (x, y) == (2, 5) { 255.0 } else { 0.0 }; 3]);
        let ssim = ImageProtocol::Plain.score(&dot, &Image::filled(size, [0.0; 3]), None).unwrap().whole.ssim;
        assert!((ssim - 1e-4 / (1.0 / 2401.0 + 1e-4) * 9e-4 / (1.0 / 49.0 + 9e-4)).abs() < 1e-12);
    }

    #[test]
    fn a_mask_hides_the_errors_outside_it() {
        let render = Image::from_fn(flat(0.0).size(), |x, _| [if x < 6 { 80.0 } else { 0.0 }; 3]);
        let mask = render.map(|pixel| pixel.map(|level| level / 80.0));
        let score = ImageProtocol::Regnerf.score(&render, &flat(80.0), Some(&mask)).unwrap();
        assert!(score.whole.ssim < 0.5);
        assert_eq!(score.masked, Some(Likeness { psnr: None, ssim: 1.0 }));
    }

    #[test]
    fn regnerf_looks_only_at_the_middle_of_each_block() {
        let image = Image::from_fn(Size::new(8, 4), |x, y| (x * x + 100 * y) as f32);
        assert_eq!(regnerf_quarter(&image, |&level| [level; 3]).pixels(), [[152.5; 3], [180.5; 3]]);
    }

    #[test]
    fn images_that_cannot_be_scored_are_refused() {
        let message = |render, mask| ImageProtocol::Plain.score(render, &flat(9.0), mask).unwrap_err().to_string();
        let (tiny, not_a_number, black) = (Image::filled(Size::new(3, 3), [0.0; 3]), flat(f32::NAN), flat(0.0));
        assert!(message(&tiny, None).contains("it is 3x3, and the reference is 13x9"));
        assert!(message(&not_a_number, None).contains("NaN"));
        assert!(message(&black, Some(&black)).contains("mask is empty"));
    }
}
