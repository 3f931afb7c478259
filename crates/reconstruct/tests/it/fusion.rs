use glam::{DVec2, Vec3};
use mvskit_geometry::{Image, PointCloud, Silent, Size};
use mvskit_reconstruct::fusion::{Consensus, Dynamic, Fixed, Fusibile, Grid, MapSource, Rule, Tally, fuse};
use mvskit_reconstruct::{Error, Result};
use mvskit_scene::View;

use crate::stage::{CROSS_MM, PLAIN, SIZE, percentile, sorted};

/// The true depths, changed by a function of the view's id, the pixel's number and the depth.
struct Changed<F>(F);

impl<F: Fn(u32, usize, f32) -> f32 + Sync> MapSource for Changed<F> {
    fn depth(&self, view: &View) -> mvskit_scene::Result<Image<f32>> {
        let truth = PLAIN.true_depth(view);
        let change = |x, y| if truth[(x, y)] > 0.0 { self.0(view.id, y * SIZE.width + x, truth[(x, y)]) } else { 0.0 };
        Ok(Image::from_fn(SIZE, change))
    }

    fn confidence(&self, _: &View) -> mvskit_scene::Result<Option<Image<f32>>> {
        Ok(Some(Image::from_fn(SIZE, |_, y| if y == 100 { 0.01 } else { 1.0 })))
    }

    fn normal_in_cam(&self, _: &View) -> mvskit_scene::Result<Option<Image<[f32; 3]>>> {
        Ok(None)
    }
}

fn fused(rule: Rule, change: impl Fn(u32, usize, f32) -> f32 + Sync) -> Result<(PointCloud, Tally)> {
    fuse(&PLAIN.scene(&CROSS_MM, |_| SIZE), &Changed(change), Grid::Frame, &rule, &Silent)
        .map(|fused| (fused.cloud, fused.tally))
}

fn rules() -> [Rule; 5] {
    [
        Rule::Consensus(Consensus::default()),
        Rule::Fixed(Fixed::MVSNET),
        Rule::Dynamic(Dynamic::DTU),
        Rule::Fusibile(Fusibile::GIPUMA),
        Rule::Fusibile(Fusibile::MVSNET),
    ]
}

#[test]
fn every_rule_drops_outliers_and_accounts_for_each_pixel() {
    let spoilt = [f32::NAN, f32::INFINITY, -500.0, 1e30, 1e-30, 400.0, 700.0];
    for rule in rules() {
        let (cloud, tally) =
            fused(rule, |id, pixel, depth| *spoilt.get((pixel + 50 * id as usize) % 997).unwrap_or(&depth)).unwrap();
        let errors = PLAIN.errors_mm(&cloud);
        assert!(errors.len() > 20_000 && percentile(&errors, 100) < 3.0, "{rule:?}: {}", percentile(&errors, 100));
        assert!(percentile(&errors, 50) < if matches!(rule, Rule::Fusibile(_)) { 0.3 } else { 0.01 }, "{rule:?}");
        let rejected: u64 = tally.rejections().iter().map(|(_, count)| count).sum();
        assert_eq!((rejected + tally.kept, tally.kept), (5 * SIZE.area() as u64, errors.len() as u64));
        assert_eq!(tally.confidence > 0, rule != Rule::Fusibile(Fusibile::GIPUMA));
    }
}

#[test]
fn our_rule_averages_the_views_and_finds_normals() {
    let offsets_mm = [0.0, 0.4, -0.4, 0.4, -0.4];
    let (cloud, _) = fused(rules()[0], |id, _, depth| depth + offsets_mm[id as usize]).unwrap();
    assert!(percentile(&PLAIN.errors_mm(&cloud), 50) < 0.05);
    let on_ball =
        cloud.positions.iter().zip(cloud.normals.as_ref().unwrap()).filter(|(point, _)| point.length() < 41.0);
    let angles_deg =
        sorted(on_ball.map(|(point, &normal)| point.angle_between(Vec3::from(normal).as_dvec3()).to_degrees()));
    assert!(percentile(&angles_deg, 90) < 5.0, "{}", percentile(&angles_deg, 90));
}

#[test]
fn a_surface_that_only_two_views_claim_is_dropped_where_the_others_see_none() {
    let corners = [[60.0, 60.0], [-60.0, -60.0], [60.0, -60.0], [-60.0, 60.0]];
    let scene = PLAIN.scene(&[CROSS_MM.as_slice(), &corners].concat(), |_| SIZE);
    let kept = |claiming: u32| {
        // The others keep one pixel, as a map with no depth at all has no say.
        let maps =
            Changed(|id, pixel, depth| if id < claiming || pixel == 96 * SIZE.width + 128 { depth } else { 0.0 });
        fuse(&scene, &maps, Grid::Frame, &rules()[0], &Silent).map_or(0, |fused| fused.tally.kept)
    };
    assert!(kept(2) < 100, "{}", kept(2));
    assert!(kept(4) > 50_000);
}

#[test]
fn one_copy_leaves_about_one_view_of_points() {
    let count =
        |max_copies| fused(Rule::Consensus(Consensus { max_copies, ..Consensus::default() }), |_, _, depth| depth);
    let (few, all) = (count(0.5).unwrap().1.kept as f64, count(100.0).unwrap().1.kept as f64);
    assert!((0.2..0.3).contains(&(few / all)), "{few} of {all}");
}

#[test]
fn depths_in_another_unit_are_an_error_that_says_so() {
    for rule in rules() {
        let error = fused(rule, |_, _, depth| depth / 1000.0).unwrap_err();
        assert!(matches!(error, Error::NothingFused(_)) && error.to_string().contains("one unit"), "{error}");
    }
}

#[test]
fn small_maps_lie_on_the_image_as_their_makers_meant() {
    let camera = PLAIN.scene(&CROSS_MM, |_| Size::new(1600, 1200)).views()[0].camera;
    let in_image = |grid: Grid, size, pixel| camera.project(grid.camera(&camera, size).unproject(pixel, 500.0)).0;
    let pixel = DVec2::new(10.0, 200.0);
    assert!(in_image(Grid::Mvsnet, Size::new(400, 296), pixel).distance(pixel * 4.0) < 1e-9);
    assert!(in_image(Grid::Mvsnet, Size::new(1152, 864), pixel).distance(pixel / 0.72) < 1e-9);
    assert!(in_image(Grid::Frame, Size::new(400, 300), pixel).distance(pixel * 4.0 + 1.5) < 1e-9);
}

#[test]
fn cameras_that_stand_too_close_together_give_no_points_and_say_why() {
    // At 500 mm, 2 mm are 2 px of parallax.
    let scene = PLAIN.scene(&[[0.0, 0.0], [2.0, 0.0]], |_| SIZE);
    let with = |rule| fuse(&scene, &Changed(|_, _, depth| depth), Grid::Frame, &Rule::Consensus(rule), &Silent);
    let error = with(Consensus::default()).unwrap_err();
    assert!(error.to_string().contains("--min-parallax"), "{error}");
    assert!(with(Consensus { min_parallax_px: 1.0, ..Consensus::default() }).unwrap().tally.kept > 30_000);
}
