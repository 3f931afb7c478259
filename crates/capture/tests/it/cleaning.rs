use mvskit_capture::{Dark, DarkSum, Error, Optics, Pixel, Undistorter};
use mvskit_geometry::{Image, Lens, Size, Undistortion};

use crate::boards::optics;

const SIZE: Size = Size::new(40, 30);

fn dark_of<P: Pixel>(frames: &[Image<P>]) -> Result<Dark, Error> {
    let mut sum = DarkSum::default();
    frames.iter().try_for_each(|frame| sum.add(frame))?;
    sum.finish()
}

#[test]
fn a_faulty_sensor_gives_the_scene_back() {
    // An upright edge, a black line, a black patch and a clipped one.
    let scene = Image::from_fn(SIZE, |x, y| match (x, y) {
        (30, _) | (2..6, 2..6) => 0,
        (10..14, 2..6) => 255,
        (..20, _) => 60u8,
        _ => 200,
    });
    let read = |light: &Image<u8>, noise: u8| {
        Image::from_fn(SIZE, |x, y| match (x, y) {
            (19, 15) | (0, 0) | (8, 20) => 255,
            (20, 10) | (39, 29) | (9, 20) | (25, 25) | (26, 25) => 0,
            _ => light[(x, y)].saturating_add(((x * 3 + y) % 5) as u8 + noise),
        })
    };
    let black = Image::filled(SIZE, 0);
    let dark = dark_of(&[read(&black, 0), read(&black, 2)]).unwrap();
    let mut photograph = read(&scene, 1);
    assert_eq!((dark.hot_pixels(), dark.clean(&mut photograph).unwrap()), (3, 5));
    assert_eq!(photograph, scene);

    // A sensor that reads 0 in the dark has no dead pixels for that.
    assert_eq!(dark_of(&[black]).unwrap().clean(&mut photograph).unwrap(), 0);
    assert_eq!(photograph, scene);
}

#[test]
fn lit_frames_and_another_format_are_refused() {
    assert!(matches!(dark_of(&[Image::filled(SIZE, 100u8)]), Err(Error::NotDark)));
    assert!(matches!(dark_of(&[Image::from_fn(SIZE, |x, _| if x < 9 { 200u8 } else { 3 })]), Err(Error::NotDark)));
    let error = dark_of(&[Image::filled(SIZE, 3u8)]).unwrap().clean(&mut Image::filled(SIZE, [9u16; 3])).unwrap_err();
    assert!(error.to_string().starts_with("it is 40x30 in 16-bit colour, but the dark frames are 40x30 in 8-bit grey"));
}

#[test]
fn the_table_undistorts_as_scenes_are_and_keeps_sixteen_bits() {
    for k1 in [-0.25, 0.0, 0.3] {
        let optics = Optics { lens: Lens::radial_tangential(&[k1], [k1 / 100.0, 0.0]), ..optics() };
        let (Optics { intrinsics, lens, .. }, table) = (optics, Undistorter::new(&optics));
        let image = Image::from_fn(intrinsics.size, |x, y| [(x * y) as u8, (7 * x) as u8, 255]);
        let expected = Undistortion { taken: intrinsics, lens, pinhole: intrinsics }.image(&image);
        let drawn = table.image(&image).unwrap();
        let gaps = drawn.pixels().as_flattened().iter().zip(expected.pixels().as_flattened());
        assert!(gaps.filter(|(a, b)| a.abs_diff(**b) > 1).count() < 10);

        let ramp = table.image(&Image::from_fn(intrinsics.size, |x, _| 100 * x as u16)).unwrap();
        let source = optics.project(intrinsics.ray([500.0, 100.0].into()));
        assert!((f64::from(ramp[(500, 100)]) - 100.0 * source.x).abs() < 0.7);
    }
}
