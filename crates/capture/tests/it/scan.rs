use std::sync::LazyLock;

use glam::{DMat3, DVec3};
use mvskit_capture::gray::{DecodeOptions, Decoded, Patterns, decode};
use mvskit_capture::scan::{MatchOptions, Scan, View, scan};
use mvskit_capture::{Error, Optics};
use mvskit_geometry::{Image, Rigid, Silent, Size};
use mvskit_simulate::scanner::{self, Head, Subject};

const SIZE: Size = Size::new(400, 300);
const SEED: u64 = 3;

/// Both cameras at one position before the ball.
struct Capture {
    projector: Size,
    cameras: [(Optics, Rigid, Decoded); 2],
}

impl Capture {
    fn new(projector: Size) -> Self {
        let (head, patterns) = (Head::new(SEED, SIZE, projector, 1.5), Patterns::new(projector).unwrap());
        let (mut stage, pose) = (scanner::stage(SEED, Subject::Ball).unwrap(), head.head_from_world(23).unwrap());
        head.aim(&mut stage, pose);
        let slides: Vec<_> = patterns.frames().map(|frame| scanner::slide(&patterns.stripes(frame))).collect();
        let lightings: Vec<_> = slides.iter().map(scanner::projecting).collect();
        let cameras = [0, 1].map(|side| {
            let shot = head.shot(side, pose, side as u64);
            let images = stage.photograph(&shot, &lightings, &Silent).unwrap().images;
            let green = |image: &Image<[u8; 3]>| image.map(|colour| u16::from(colour[1]) * 257);
            let load = |range: std::ops::Range<usize>| Ok::<_, Error>(images[range].iter().map(green).collect());
            let decoded = decode(&patterns, images.len(), &DecodeOptions::default(), load).unwrap();
            let optics = Optics { intrinsics: shot.camera.intrinsics, lens: shot.lens, reprojection_px: None };
            (optics, shot.camera.cam_from_world, decoded)
        });
        Self { projector, cameras }
    }

    fn scan(&self, change: impl for<'a> Fn(&mut [View<'a>; 2])) -> Result<Scan, Error> {
        let mut views =
            self.cameras.each_ref().map(|(optics, pose, decoded)| View { optics, cam_from_world: *pose, decoded });
        change(&mut views);
        scan(views[0], views[1], self.projector, None, &MatchOptions::default())
    }
}

static USUAL: LazyLock<Capture> = LazyLock::new(|| Capture::new(SIZE));

/// The distance from the ball or the table's top, and the normal there. `None` on the table's sides.
fn truth(point: DVec3) -> Option<(f64, DVec3)> {
    let (centre, radius) = scanner::ball(SEED);
    let offset = point - centre.as_dvec3();
    let from_ball = offset.length() - f64::from(radius);
    let is_on_top = (point.x - 90.0).abs() < 190.0 && (point.y - 45.0).abs() < 130.0;
    is_on_top
        .then(|| if from_ball.abs() < point.z.abs() { (from_ball, offset.normalize()) } else { (point.z, DVec3::Z) })
}

/// The root mean square error, and the largest.
fn errors_mm(scan: &Scan) -> (f64, f64) {
    let errors: Vec<_> = scan.cloud.positions.iter().filter_map(truth).map(|(error, _)| error.abs()).collect();
    let mean_square = errors.iter().map(|error| error * error).sum::<f64>() / errors.len() as f64;
    (mean_square.sqrt(), errors.into_iter().fold(0.0, f64::max))
}

#[test]
fn points_lie_on_the_surface_to_a_tenth_of_a_pixel_and_normals_face_out() {
    // A pixel covers 1 mm.
    let scan = USUAL.scan(|_| ()).unwrap();
    let (typical, worst) = errors_mm(&scan);
    assert!(typical < 0.1 && worst < 1.5, "{typical}, {worst}");
    assert!(scan.summary.points > USUAL.cameras[1].2.summary.decoded * 3 / 4);
    assert!(scan.scanner_mm.distance(USUAL.cameras[1].1.inverse().translation) < 1e-9);
    let normals = scan.cloud.positions.iter().zip(scan.cloud.normals.as_ref().unwrap());
    let astray = normals.filter(|&(point, normal)| {
        truth(point).is_some_and(|(_, true_normal)| true_normal.dot(normal.map(f64::from).into()) < 0.95)
    });
    assert!(astray.count() < scan.summary.points / 50);
}

#[test]
fn a_projector_may_be_much_coarser_or_finer_than_the_cameras() {
    for (factor, limit_mm) in [(0.3, 0.14), (3.2, 0.1)] {
        let scan = Capture::new(SIZE.scaled(factor)).scan(|_| ()).unwrap();
        let (typical, _) = errors_mm(&scan);
        assert!(typical < limit_mm && scan.summary.points > 55_000, "{factor}: {typical}, {:?}", scan.summary);
    }
}

#[test]
fn the_cloud_does_not_depend_on_the_thread_count() {
    let capture = &*USUAL;
    let on = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| capture.scan(|_| ()))
    };
    assert!(on(1).unwrap().cloud == on(3).unwrap().cloud);
}

#[test]
fn swapped_cameras_and_a_stale_calibration_are_told_apart() {
    let swapped = USUAL.scan(|[left, right]| std::mem::swap(&mut left.decoded, &mut right.decoded));
    assert!(matches!(swapped, Err(Error::Swapped { .. })), "{:?}", swapped.err());
    let knock = Rigid { rotation: DMat3::from_rotation_x(0.2_f64.to_radians()), translation: DVec3::ZERO };
    let stale = USUAL.scan(|[left, _]| left.cam_from_world = knock * left.cam_from_world);
    assert!(matches!(stale, Err(Error::Stale { gap_px: 2.0..2.8, .. })), "{:?}", stale.err());
}
