//! Pairs painted from planes, whose disparities are known exactly.

use mvskit_geometry::{Cancelled, Silent, Size};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

const PRESETS: [Preset; 2] = [Preset::Fast, Preset::Default];

/// A textured plane. Its extent and its disparity are given in the left image.
#[derive(Clone, Copy)]
struct Sheet {
    /// Left, top, right and bottom.
    extent: [f32; 4],
    /// The slopes along x and y, and the disparity at the origin.
    plane: [f32; 3],
    brightness: f32,
    contrast: f32,
}

impl Sheet {
    fn wall(plane: [f32; 3]) -> Self {
        Self { extent: [-1e6, -1e6, 1e6, 1e6], plane, brightness: 110.0, contrast: 120.0 }
    }

    fn disparity(&self, x: f32, y: f32) -> f32 {
        self.plane[0] * x + self.plane[1] * y + self.plane[2]
    }

    fn covers(&self, x: f32, y: f32) -> bool {
        (self.extent[0]..self.extent[2]).contains(&x) && (self.extent[1]..self.extent[3]).contains(&y)
    }
}

/// A repeatable number from -0.5 to 0.5.
fn hash(x: i32, y: i32, salt: u32) -> f32 {
    let mut bits =
        (x as u32).wrapping_mul(0x9e37_79b1) ^ (y as u32).wrapping_mul(0x85eb_ca77) ^ salt.wrapping_mul(0xc2b2_ae3d);
    for _ in 0..2 {
        bits = (bits ^ (bits >> 15)).wrapping_mul(0x2c1b_3c6d);
    }
    (bits >> 8) as f32 / (1 << 24) as f32 - 0.5
}

fn texture(x: f32, y: f32, salt: u32) -> f32 {
    let octave = |period: f32| {
        let (u, v) = (x / period, y / period);
        let corner = |du: f32, dv: f32| {
            let (cu, cv) = (u.floor() + du, v.floor() + dv);
            hash(cu as i32, cv as i32, salt + period as u32) * (1.0 - (u - cu).abs()) * (1.0 - (v - cv).abs())
        };
        corner(0.0, 0.0) + corner(1.0, 0.0) + corner(0.0, 1.0) + corner(1.0, 1.0)
    };
    0.4 * octave(3.0) + 0.6 * octave(11.0)
}

/// Both views of `sheets`, the nearest first, with a level of sensor noise.
fn paint(size: Size, sheets: &[Sheet]) -> [Image<Rgb>; 2] {
    [0.0, 1.0].map(|baseline: f32| {
        Image::from_fn(size, |x, y| {
            let seen = sheets.iter().zip(0..).find_map(|(sheet, salt)| {
                let (x, y) = (x as f32, y as f32);
                let left_x = (x + baseline * sheet.disparity(0.0, y)) / (1.0 - baseline * sheet.plane[0]);
                sheet.covers(left_x, y).then(|| sheet.brightness + sheet.contrast * texture(left_x, y, 100 * salt))
            });
            [0, 1, 2].map(|channel| {
                (seen.unwrap() + 1.5 * hash(x as i32, y as i32, 7 + channel + 3 * baseline as u32)) as u8
            })
        })
    })
}

/// The absolute errors, in order, of the pixels whose match is inside the right image.
fn errors(disparity: &Image<f32>, sheets: &[Sheet]) -> Vec<f32> {
    let errors = Image::from_fn(disparity.size(), |x, y| {
        let truth = sheets.iter().find(|sheet| sheet.covers(x as f32, y as f32)).unwrap().disparity(x as f32, y as f32);
        (0.0..disparity.width() as f32).contains(&(x as f32 - truth)).then(|| (disparity[(x, y)] - truth).abs())
    });
    let mut errors: Vec<f32> = errors.into_pixels().into_iter().flatten().collect();
    errors.sort_by(f32::total_cmp);
    errors
}

fn quantile(errors: &[f32], share: f32) -> f32 {
    errors[(errors.len() as f32 * share) as usize]
}

fn run([left, right]: &[Image<Rgb>; 2], preset: Preset) -> Result<Matched> {
    match_pair(left, right, &Options { preset, range: None }, &Silent)
}

fn box_before_wall() -> [Sheet; 2] {
    [
        Sheet { extent: [90.0, 40.0, 160.0, 110.0], brightness: 170.0, ..Sheet::wall([0.0, 0.0, 30.0]) },
        Sheet::wall([0.02, 0.0, 8.0]),
    ]
}

#[test]
fn a_slanted_wall_is_found_between_whole_pixels() {
    let sheets = [Sheet::wall([0.05, -0.03, 14.3])];
    let pair = paint(Size::new(211, 150), &sheets);
    for (preset, median_px) in PRESETS.into_iter().zip([0.2, 0.08]) {
        let errors = errors(&run(&pair, preset).unwrap().disparity, &sheets);
        assert!(quantile(&errors, 0.5) < median_px, "{preset:?}: {}", quantile(&errors, 0.5));
        assert!(quantile(&errors, 0.99) < 1.0, "{preset:?}");
    }
}

#[test]
fn half_a_pixel_is_not_rounded_away() {
    let sheets = [Sheet::wall([0.0, 0.0, 9.5])];
    let errors = errors(&run(&paint(Size::new(160, 100), &sheets), Preset::Default).unwrap().disparity, &sheets);
    assert!(quantile(&errors, 0.5) < 0.12, "{}", quantile(&errors, 0.5));
}

#[test]
fn what_a_box_hides_is_unconfirmed_and_takes_the_walls_disparity() {
    let sheets = box_before_wall();
    let pair = paint(Size::new(220, 150), &sheets);
    for preset in PRESETS {
        let matched = run(&pair, preset).unwrap();
        assert!(quantile(&errors(&matched.disparity, &sheets), 0.97) < 1.0, "{preset:?}");
        let confirmed = |x| (50..100).filter(|&y| matched.confirmed[(x, y)]).count();
        assert!(confirmed(80) < 15 && confirmed(120) == 50, "{preset:?}: {}", confirmed(80));
        assert!(matched.range.min <= 8 && (30..45).contains(&matched.range.max), "{}", matched.range);
    }
}

#[test]
fn planes_recover_a_nearly_blank_slanted_wall() {
    let sheets = [box_before_wall()[0], Sheet { contrast: 3.0, ..Sheet::wall([0.05, 0.03, 6.0]) }];
    let errors = errors(&run(&paint(Size::new(260, 170), &sheets), Preset::Default).unwrap().disparity, &sheets);
    assert!(quantile(&errors, 0.95) < 1.0, "{}", quantile(&errors, 0.95));
}

#[test]
fn gain_and_gamma_on_either_image_change_little() {
    let sheets = box_before_wall();
    let spoilers: [fn(f32) -> f32; 2] = [|level| 0.3 * level, |level| level.powf(1.8)];
    for (view, spoil) in (0..2).flat_map(|view| spoilers.map(|spoil| (view, spoil))) {
        let mut pair = paint(Size::new(220, 150), &sheets);
        pair[view] = pair[view].map(|pixel| pixel.map(|level| (255.0 * spoil(f32::from(level) / 255.0) + 0.5) as u8));
        for preset in PRESETS {
            assert!(quantile(&errors(&run(&pair, preset).unwrap().disparity, &sheets), 0.96) < 1.0, "{preset:?}");
        }
    }
}

#[test]
fn converging_cameras_give_disparities_of_both_signs() {
    let sheets = [Sheet::wall([0.1, 0.0, -10.0])];
    let pair = paint(Size::new(200, 90), &sheets);
    for preset in PRESETS {
        assert!(quantile(&errors(&run(&pair, preset).unwrap().disparity, &sheets), 0.97) < 1.0, "{preset:?}");
    }
}

#[test]
fn a_range_may_hold_more_than_256_disparities() {
    let sheets = [Sheet::wall([0.0, 0.1, 296.0])];
    let [left, right] = paint(Size::new(520, 70), &sheets);
    for preset in PRESETS {
        let options = Options { preset, range: Some(DisparityRange { min: 42, max: 330 }) };
        let matched = match_pair(&left, &right, &options, &Silent).unwrap();
        assert!(quantile(&errors(&matched.disparity, &sheets), 0.95) < 1.0, "{preset:?}");
    }
}

#[test]
fn strips_leave_no_seam() {
    let sheets = [Sheet::wall([0.0, 0.05, 5.0])];
    let [left, right] = paint(Size::new(120, 301), &sheets);
    let matched = match_in_strips([&left, &right], &Options::default(), 1, &Silent).unwrap();
    assert!(quantile(&errors(&matched.disparity, &sheets), 0.995) < 1.0);
}

#[test]
fn the_thread_count_changes_nothing() {
    let pair = paint(Size::new(220, 150), &box_before_wall());
    for preset in PRESETS {
        let on = |threads| {
            rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| run(&pair, preset))
        };
        assert!(on(1).unwrap() == on(5).unwrap());
    }
}

#[test]
fn pairs_that_cannot_be_matched_are_refused_with_the_cause() {
    let size = Size::new(220, 150);
    let [left, right] = paint(size, &box_before_wall());
    let upside_down = Image::from_fn(size, |x, y| right[(x, size.height - 1 - y)]);
    let blank = Image::filled(size, [128; 3]);
    let small = Image::filled(Size::new(15, 40), [0; 3]);
    for preset in PRESETS {
        let error = |left: &Image<Rgb>, right: &Image<Rgb>| {
            run(&[left.clone(), right.clone()], preset).map(|_| ()).unwrap_err()
        };
        assert_eq!(error(&right, &left), Error::Swapped);
        assert_eq!(error(&left, &upside_down), Error::NoMatch);
        assert_eq!(error(&blank, &blank), Error::NoMatch);
        assert_eq!(error(&left, &small), Error::Sizes { left: size, right: small.size() });
        assert_eq!(error(&small, &small), Error::TooSmall(small.size()));
    }
    for (min, max) in [(5, 5), (9, 2), (0, 221), (i32::MIN, i32::MAX)] {
        let options = Options { range: Some(DisparityRange { min, max }), ..Options::default() };
        assert!(matches!(match_pair(&left, &right, &options, &Silent), Err(Error::Range { .. })));
    }
    let wide = Image::filled(Size::new(5000, 16), [0; 3]);
    let options = Options { range: Some(DisparityRange { min: 0, max: 4000 }), ..Options::default() };
    assert!(matches!(match_pair(&wide, &wide, &options, &Silent), Err(Error::TooLarge { .. })));
}

#[test]
fn the_caller_can_stop_it() {
    struct Stop;
    impl Progress for Stop {
        fn check(&self) -> Result<(), Cancelled> {
            Err(Cancelled)
        }
    }
    let [left, right] = paint(Size::new(100, 40), &[Sheet::wall([0.0, 0.0, 5.0])]);
    assert_eq!(match_pair(&left, &right, &Options::default(), &Stop), Err(Error::Cancelled(Cancelled)));
}

#[test]
fn any_size_range_and_content_gives_a_map_within_the_range() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    for trial in 0..120 {
        let size = Size::new(random.random_range(16..200), random.random_range(16..140));
        let brightest = [0, 2, 255][trial % 3];
        let [left, right] =
            [(); 2].map(|()| Image::from_fn(size, |_, _| [(); 3].map(|()| random.random_range(0..=brightest))));
        let width = size.width as i32;
        let min = random.random_range(-width..width);
        let range = DisparityRange { min, max: random.random_range(min + 1..=width) };
        let options = Options { preset: PRESETS[trial % 2], range: Some(range) };
        let matched = match_pair(&left, &right, &options, &Silent).unwrap();
        assert!(
            matched
                .disparity
                .pixels()
                .iter()
                .all(|disparity| (range.min as f32..=range.max as f32).contains(disparity)),
            "{size} {range}"
        );
    }
}
