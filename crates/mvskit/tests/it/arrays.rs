//! The functions on arrays keep the commands' safeguards.

use std::sync::Mutex;

use mvskit::geometry::{Image, Progress, Size};
use mvskit::score::maps::{score_depth_arrays, score_disparity_arrays, score_image_arrays};
use mvskit::score::protocols::depth::{Alignment, DepthSettings};
use mvskit::score::protocols::image::ImageProtocol;
use mvskit::stereo::matching::{DisparityRange, Options, Preset};
use mvskit::stereo::stereo_arrays;

const SIZE: Size = Size::new(120, 90);

/// The result of `work`, and its warnings.
fn heard<T>(work: impl FnOnce(&dyn Progress) -> T) -> (T, String) {
    struct Listener(Mutex<String>);
    impl Progress for Listener {
        fn warn(&self, message: &str) {
            self.0.lock().unwrap().push_str(message);
        }
    }
    let listener = Listener(Mutex::default());
    (work(&listener), listener.0.into_inner().unwrap())
}

#[test]
fn disparities_in_sixteenths_and_zeros_in_the_truth_are_warned_of() {
    let warnings = |estimate: f32, truth: Image<f32>| {
        heard(|progress| score_disparity_arrays(Image::filled(SIZE, estimate), truth, None, progress).unwrap()).1
    };
    assert_eq!(warnings(10.0, Image::filled(SIZE, 10.0)), "");
    assert!(warnings(160.0, Image::filled(SIZE, 10.0)).contains("16.000 times"));
    let holed = Image::from_fn(SIZE, |x, _| if x == 0 { 0.0 } else { 10.0 });
    assert!(warnings(10.0, holed).contains("90 disparities are exactly 0"));
}

#[test]
fn depths_in_metres_are_warned_of_unless_aligned() {
    let [metres, millimetres] = [0.5, 500.0].map(|depth: f32| Image::filled(SIZE, depth));
    let score = |align| {
        let settings = DepthSettings { align, ..Default::default() };
        heard(|progress| score_depth_arrays(&metres, &millimetres, &settings, progress).unwrap())
    };
    assert!(score(Alignment::None).1.contains("1.000e-3 times"));
    let (aligned, warnings) = score(Alignment::Median);
    assert!((aligned.fit.unwrap().scale - 1000.0).abs() < 1e-6 && warnings.is_empty());
}

#[test]
fn a_render_that_is_its_photograph_is_warned_of() {
    let image = Image::filled(SIZE, [51.0; 3]);
    let (_, warnings) =
        heard(|progress| score_image_arrays(&image, &image, None, ImageProtocol::Plain, progress).unwrap());
    assert!(warnings.contains("PSNR is infinite"));
}

#[test]
fn a_mixed_pair_is_matched_in_grey_and_a_wrong_range_is_warned_of() {
    let speckle = |x: usize, y: usize| (((x / 3 * 7919 + y / 3 * 104_729).pow(2) % 1_000_003) % 200) as u8 + 30;
    let [left, right] = [0, 20].map(|shift| Image::from_fn(SIZE, |x, y| [speckle(x + shift, y); 3]));
    // The same luma.
    let tinted = left.map(|&[level, ..]| [level + 6, level - 3, level]);
    for preset in [Preset::Fast, Preset::Default] {
        let run = |left, max| {
            let options = Options { preset, range: Some(DisparityRange { min: 0, max }) };
            heard(|progress| stereo_arrays("wall", [left, &right], &options, progress).unwrap())
        };
        let (matched, warnings) = run(&tinted, 30);
        assert!(matched == run(&left, 30).0 && warnings.is_empty());
        assert!(run(&left, 10).1.contains("wall: the views agree on only"));
    }
}
