use mvskit_capture::Error;
use mvskit_capture::gray::*;
use mvskit_geometry::{Image, Size};
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

const CAMERA: Size = Size::new(203, 150);

/// A flat screen that a slightly turned camera photographs, with a square-root response and noise.
struct Screen {
    patterns: Patterns,
    /// The projector's pixels in one of the camera's.
    scale: f32,
    /// A standard deviation in the projector's pixels.
    blur: f32,
}

impl Screen {
    fn new(scale: f32, blur: f32) -> Self {
        Self { patterns: Patterns::new(CAMERA.scaled(1.2 * f64::from(scale))).unwrap(), scale, blur }
    }

    fn truth(&self, x: usize, y: usize) -> [f32; 2] {
        let (x, y) = (x as f32, y as f32);
        [x + 0.037 * y + 9.0, y - 0.029 * x + 14.0].map(|coordinate| coordinate * self.scale)
    }

    fn photographs(&self) -> Vec<Image<u16>> {
        const PARTS: f32 = 32.0;
        let mut random = ChaCha8Rng::seed_from_u64(1);
        let take = |frame| {
            let stripes = self.patterns.stripes(frame);
            let (axis, levels) = (usize::from(stripes.height() > 1), stripes.pixels());
            // The logistic curve is close to a Gaussian's integral.
            let step = |offset: f32| 1.0 / (1.0 + (-1.7 * offset / self.blur).exp());
            let edges: Vec<_> = (1..levels.len()).filter(|&at| levels[at] != levels[at - 1]).collect();
            let blurred = |at: f32| {
                let change = |&edge: &usize| step(at + 0.5 - edge as f32) * if levels[edge] > 0 { 1.0 } else { -1.0 };
                f32::from(levels[0] / 255) + edges.iter().map(change).sum::<f32>()
            };
            let table: Vec<_> = (0..levels.len() * PARTS as usize).map(|part| blurred(part as f32 / PARTS)).collect();
            Image::from_fn(CAMERA, |x, y| {
                let light = table[((self.truth(x, y)[axis] * PARTS).round() as usize).min(table.len() - 1)];
                ((150.0 * (0.02 + light).sqrt() + random.random_range(-2.0..2.0)).round() as u16) * LEVEL
            })
        };
        self.patterns.frames().map(take).collect()
    }

    fn decode(&self, photographs: &[Image<u16>]) -> Result<Decoded, Error> {
        let load = |range: std::ops::Range<usize>| Ok(photographs[range].iter().collect());
        decode::<&Image<u16>, _>(&self.patterns, photographs.len(), &DecodeOptions::default(), load)
    }

    /// The root mean square error and the largest, in the projector's pixels.
    fn errors(&self, decoded: &Decoded) -> (f32, f32) {
        let map =
            |axis: usize| Image::from_fn(CAMERA, |x, y| (decoded.maps[axis][(x, y)] - self.truth(x, y)[axis]).abs());
        let errors: Vec<_> =
            [0, 1].into_iter().flat_map(|axis| map(axis).into_pixels()).filter(|error| error.is_finite()).collect();
        let mean_square = errors.iter().map(|error| error * error).sum::<f32>() / errors.len() as f32;
        (mean_square.sqrt(), errors.into_iter().fold(0.0, f32::max))
    }
}

#[test]
fn the_patterns_decode_to_their_own_pixels() {
    for size in [Size::new(2, 2), Size::new(64, 32), Size::new(65, 33), Size::new(100, 7)] {
        let patterns = Patterns::new(size).unwrap();
        let images: Vec<_> =
            patterns.frames().map(|frame| patterns.image(frame).map(|&level| u16::from(level) * LEVEL)).collect();
        let decoded = Screen { patterns, scale: 1.0, blur: 0.0 }.decode(&images).unwrap();
        assert_eq!(decoded.maps, [Image::from_fn(size, |x, _| x as f32), Image::from_fn(size, |_, y| y as f32)]);
    }
}

#[test]
fn blurred_stripes_locate_every_pixel_to_a_fraction_of_the_finest_that_are_resolved() {
    for (scale, blur) in [(0.5, 0.3), (1.0, 0.5), (1.0, 1.1), (2.0, 1.4), (4.0, 3.0), (5.0, 5.0)] {
        let screen = Screen::new(scale, blur);
        let decoded = screen.decode(&screen.photographs()).unwrap();
        let (typical, worst) = screen.errors(&decoded);
        assert_eq!(decoded.summary.decoded, CAMERA.area());
        assert!(typical < 0.1 * blur.max(1.0) && worst < 0.25 * blur.max(1.0), "{scale}, {blur}: {typical}, {worst}");
    }
}

#[test]
fn shadowed_dead_and_mixed_pixels_are_rejected() {
    let screen = Screen::new(1.0, 0.5);
    let mut photographs = screen.photographs();
    for image in &mut photographs {
        image[(10, 10)] /= 10;
        image[(20, 10)] = u16::MAX;
        image[(30, 10)] = image[(30, 10)] / 2 + image[(150, 90)] / 2;
    }
    let Decoded { maps, summary } = screen.decode(&photographs).unwrap();
    assert_eq!((summary.unlit, summary.ambiguous), (2, 1));
    assert!([10, 20, 30].iter().all(|&x| maps[0][(x, 10)].is_nan() && maps[1][(x, 10)].is_nan()));
}

#[test]
fn each_photograph_that_is_missing_repeated_or_misplaced_is_found() {
    let screen = Screen::new(1.0, 0.5);
    let (photographs, count) = (screen.photographs(), screen.patterns.count());
    let fault = |change: &dyn Fn(&mut Vec<Image<u16>>)| {
        let mut changed = photographs.clone();
        change(&mut changed);
        match screen.decode(&changed) {
            Err(Error::Sequence(fault) | Error::FrameCount { fault: Some(fault), .. }) => Some(fault),
            _ => None,
        }
    };
    for index in 0..count {
        let is_near = |fault: Option<Fault>| fault.is_some_and(|fault| fault.place().abs_diff(index) <= 2);
        assert!(is_near(fault(&|all| drop(all.remove(index)))), "without {index}");
        assert!(is_near(fault(&|all| all.insert(index, all[index].clone()))), "{index} twice");
        // A projector that lags shows the pattern before.
        assert!(index == 0 || is_near(fault(&|all| all[index] = all[index - 1].clone())), "{index} late");
        // Exchanging an axis's first pattern with its inverse only mirrors the coordinates.
        let is_first = index == 0 || index == 2 * screen.patterns.bits()[0] as usize;
        assert!(is_first || index + 1 == count || is_near(fault(&|all| all.swap(index, index + 1))), "{index} swapped");
    }
    assert_eq!(fault(&|all| all[4..8].rotate_left(2)), Some(Fault::OutOfOrder(4)));
    assert_eq!(fault(&|all| all[5] = all[4].clone()), Some(Fault::Repeated(4, 5)));
    assert_eq!(
        fault(&|all| all.rotate_right(2)),
        Some(Fault::NotPlain { index: count - 2, is_white: true, likely: 0 })
    );
}

#[test]
fn photographs_that_hold_no_code_are_refused() {
    let screen = Screen::new(1.0, 0.5);
    let mut photographs = screen.photographs();
    let dim: Vec<_> = photographs.iter().map(|image| image.map(|level| level / 16)).collect();
    assert!(matches!(screen.decode(&dim), Err(Error::Unlit)));
    let smaller = Screen { patterns: Patterns::new(Size::new(130, 180)).unwrap(), ..screen };
    assert!(matches!(smaller.decode(&photographs), Err(Error::PastProjector { .. })));
    assert!(matches!(screen.decode(&[]), Err(Error::FrameCount { count: 0, .. })));
    photographs[3] = Image::filled(Size::new(5, 5), 0);
    assert!(matches!(screen.decode(&photographs), Err(Error::FrameSizes)));
}
