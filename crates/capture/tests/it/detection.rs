use glam::DVec2;
use mvskit_capture::{Board, Optics, find_board};
use mvskit_geometry::{Image, Lens, Rigid, Size};

use crate::boards::*;

/// The corners found, and their root mean square distance from the truth.
fn accuracy(image: &Image<u16>, board: &Board, optics: &Optics, pose: Rigid) -> (usize, f64) {
    let found = find_board(image, board).unwrap_or_else(|miss| panic!("only {:?} at {pose:?}", miss.span));
    let pairs = found.corners_px.into_iter().zip(sighting(board, optics, pose).corners_px);
    let squares: Vec<f64> = pairs.filter_map(|(found, truth)| Some(found?.distance_squared(truth?))).collect();
    (squares.len(), (squares.iter().sum::<f64>() / squares.len() as f64).sqrt())
}

#[track_caller]
fn assert_found(optics: &Optics, pose: Rigid, noise: f32, spoil: impl Fn(Image<u16>) -> Image<u16>, within_px: f64) {
    let board = board(9, 6);
    let (count, error) = accuracy(&spoil(photograph(&board, optics, pose, noise)), &board, optics, pose);
    assert!(count == 54 && error < within_px, "{count} corners, {error} px");
}

fn ordinary() -> Rigid {
    pose(&board(9, 6), 17.0, [20.0, -25.0], [10.0, 0.0, 450.0])
}

#[test]
fn the_origin_is_the_same_corner_however_the_board_is_turned() {
    for board in [board(9, 6), board(6, 9), board(4, 3), board(7, 10)] {
        for spin in [0.0, 45.0, 90.0, 170.0, 260.0] {
            let pose = pose(&board, spin, [15.0, 10.0], [0.0, 0.0, 560.0]);
            let (count, error) = accuracy(&photograph(&board, &optics(), pose, 2.0), &board, &optics(), pose);
            assert!(count == board.corners().area() && error < 0.04, "{board:?} at {spin}: {count}, {error} px");
        }
    }
}

#[test]
fn steep_small_and_bent_boards_are_found() {
    let board = board(9, 6);
    assert_found(&optics(), pose(&board, 0.0, [72.0, 0.0], [0.0, 0.0, 400.0]), 2.0, |image| image, 0.1);
    assert_found(&optics(), pose(&board, 45.0, [0.0, 68.0], [0.0, 0.0, 400.0]), 2.0, |image| image, 0.1);
    assert_found(&optics(), pose(&board, 30.0, [20.0, 0.0], [0.0, 0.0, 2400.0]), 2.0, |image| image, 0.1);
    let mut wide = Optics { lens: Lens::radial_tangential(&[-0.22, 0.05], [0.0; 2]), ..optics() };
    wide.intrinsics.focal_px = DVec2::splat(420.0);
    assert_found(&wide, pose(&board, 5.0, [10.0, 30.0], [10.0, 0.0, 200.0]), 2.0, |image| image, 0.08);
}

#[test]
fn noise_blur_and_uneven_light_move_the_corners_little() {
    assert_found(&optics(), ordinary(), 25.0, |image| image, 0.3);
    let blur_across = |image: Image<u16>| {
        Image::from_fn(Size::new(image.height(), image.width()), |y, x| {
            let near =
                (x as isize - 4..=x as isize + 4).map(|x| image[(x.clamp(0, image.width() as isize - 1) as usize, y)]);
            (near.map(u32::from).sum::<u32>() / 9) as u16
        })
    };
    assert_found(&optics(), ordinary(), 2.0, |image| (0..4).fold(image, |image, _| blur_across(image)), 0.1);
    let dimmed = |image: Image<u16>| {
        Image::from_fn(image.size(), |x, y| (f64::from(image[(x, y)]) * (-(x as f64) / 130.0).exp()) as u16)
    };
    assert_found(&optics(), ordinary(), 2.0, dimmed, 0.05);
    let overexposed = |image: Image<u16>| blur_across(blur_across(image)).map(|level| level.saturating_mul(2));
    assert_found(&optics(), ordinary(), 2.0, overexposed, 0.2);
    // Ten bits in a 16-bit file.
    assert_found(&optics(), ordinary(), 2.0, |image| image.map(|level| level >> 6), 0.04);
}

#[test]
fn hidden_corners_are_left_out_but_a_hidden_row_is_a_miss() {
    let (board, optics) = (board(9, 6), optics());
    let pose = pose(&board, 0.0, [0.0, 0.0], [0.0, 0.0, 450.0]);
    let (image, truth) = (photograph(&board, &optics, pose, 2.0), sighting(&board, &optics, pose).corners_px);
    let covered = |is_hidden: &dyn Fn(DVec2) -> bool| {
        Image::from_fn(
            image.size(),
            |x, y| if is_hidden(DVec2::new(x as f64, y as f64)) { 60_000 } else { image[(x, y)] },
        )
    };
    let spots = covered(&|at| [0, 22].iter().any(|&corner| at.distance(truth[corner].unwrap()) < 18.0));
    let (count, error) = accuracy(&spots, &board, &optics, pose);
    assert!(count == 52 && error < 0.04, "{count}, {error} px");
    let miss = find_board(&covered(&|at| at.x < truth[0].unwrap().x + 15.0), &board).unwrap_err();
    assert_eq!(miss.span, Some(Size::new(8, 6)));
}

#[test]
fn a_part_of_a_larger_board_is_not_taken_for_the_board() {
    let image = photograph(&board(10, 7), &optics(), ordinary(), 2.0);
    assert_eq!(find_board(&image, &board(9, 6)).unwrap_err().span, Some(Size::new(10, 7)));
}

#[test]
fn woven_stripes_are_no_grid() {
    let weave = Image::from_fn(Size::new(200, 150), |x, y| {
        let (x, y) = (x as f32 * 0.4, y as f32 * 0.4);
        (30_000.0 + 20_000.0 * (x + y).cos() - 4_000.0 * (x - y).cos()) as u16
    });
    assert_eq!(find_board(&weave, &board(4, 3)).unwrap_err().span, None);
}

#[test]
fn blank_tiny_and_noisy_images_have_no_board() {
    for (width, height) in [(0, 0), (1, 1), (5000, 1), (11, 900), (200, 150)] {
        let size = Size::new(width, height);
        let noise = Image::from_fn(size, |x, y| ((x * 7919 + y * 104_729).pow(2) % 65_521) as u16);
        for image in [Image::filled(size, 900), noise] {
            assert!(find_board(&image, &board(4, 3)).is_err());
        }
    }
}
