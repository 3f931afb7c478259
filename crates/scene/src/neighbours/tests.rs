use std::sync::Arc;

use mvskit_geometry::{Image, Intrinsics, Rgb, Rigid, Silent, Size};

use super::*;
use crate::ViewSource;

const WALL_MM: f64 = 600.0;

/// A wall of random 9 mm tiles at z = [`WALL_MM`].
struct Wall {
    units_per_mm: f64,
}

impl ViewSource for Wall {
    fn image(&self, view: &View) -> Result<Image<Rgb>> {
        Ok(Image::from_fn(view.camera.intrinsics.size, |x, y| {
            let point = view.camera.unproject(DVec2::new(x as f64, y as f64), WALL_MM * self.units_per_mm);
            let tile = (point / self.units_per_mm / 9.0).floor();
            [(((tile.x * 12.9898 + tile.y * 78.233).sin() * 43758.5453).rem_euclid(1.0) * 255.0) as u8; 3]
        }))
    }
}

fn neighbourhoods(positions_mm: &[f64], units_per_mm: f64) -> Vec<Neighbourhood> {
    let size = Size::new(240, 180);
    let intrinsics =
        Intrinsics { size, focal_px: DVec2::splat(300.0), centre_px: DVec2::new(120.0, 90.0), skew_px: 0.0 };
    let view = |(id, x): (u32, &f64)| {
        let cam_from_world = Rigid { translation: DVec3::X * -x * units_per_mm, ..Rigid::IDENTITY };
        let camera = Camera { intrinsics, cam_from_world };
        View { id, name: id.to_string(), camera, depth_range: None, neighbour_ids: Vec::new() }
    };
    let scene = Scene::new((0..).zip(positions_mm).map(view).collect(), Arc::new(Wall { units_per_mm }));
    find_neighbourhoods(&scene, &Silent).unwrap()
}

fn indices(neighbourhood: &Neighbourhood) -> Vec<usize> {
    neighbourhood.sources.iter().map(|source| source.index).collect()
}

#[test]
fn the_range_holds_the_wall_closely_in_any_unit() {
    for units_per_mm in [1e-9, 1e-3, 1.0, 1e6] {
        for found in neighbourhoods(&[0.0, 50.0, 110.0, 160.0], units_per_mm) {
            let range = found.depth_range.unwrap();
            let (near_mm, far_mm) = (range.near / units_per_mm, range.far / units_per_mm);
            assert!((450.0..WALL_MM).contains(&near_mm) && (WALL_MM..800.0).contains(&far_mm), "{near_mm} {far_mm}");
        }
    }
}

#[test]
fn ten_degrees_beat_one_and_a_view_of_something_else_is_left_out() {
    assert_eq!(indices(&neighbourhoods(&[0.0, 10.0, 100.0, 5000.0], 1.0)[0]), [2, 1]);
}

#[test]
fn two_views_are_enough() {
    let found = neighbourhoods(&[0.0, 80.0], 1.0);
    assert_eq!((indices(&found[0]), indices(&found[1])), (vec![1], vec![0]));
}

#[test]
fn a_camera_in_the_same_place_is_no_source() {
    assert_eq!(indices(&neighbourhoods(&[0.0, 1e-7, 80.0], 1.0)[0]), [2]);
    assert_eq!(neighbourhoods(&[0.0, 0.0], 1.0), [Neighbourhood::default(), Neighbourhood::default()]);
    assert_eq!(neighbourhoods(&[0.0], 1.0), [Neighbourhood::default()]);
}
