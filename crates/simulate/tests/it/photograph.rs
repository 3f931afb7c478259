use glam::{DVec2, DVec3, Vec3};
use mvskit_geometry::{Camera, Image, Lens, Rgb, Silent, Size};
use mvskit_simulate::*;

const LINEAR: Sensor = Sensor { noise_levels: 0.0, dark_levels: 0.0, dead_share: 0.0, is_linear: true, seed: 0 };

/// Straight down from 500 mm: a pixel covers 1 mm of the floor, and pixel (100, 75) sees the point below.
fn above(x: f64) -> Camera {
    camera_towards(DVec3::new(x, 0.0, 500.0), DVec3::new(x, 0.0, 0.0), centred(Size::new(201, 151), 500.0))
}

fn shot() -> Shot {
    Shot { sensor: LINEAR, ..Shot::new(above(0.0)) }
}

fn slab(from: [f32; 2], to: [f32; 2], z: f32, grey: f32) -> Object {
    let corners = [from, [to[0], from[1]], to, [from[0], to[1]]].map(|[x, y]| Vec3::new(x, y, z));
    Object::new(Shape::polygon(&corners), Material::plain(Vec3::splat(grey)))
}

fn floor(grey: f32) -> Object {
    slab([-300.0; 2], [300.0; 2], 0.0, grey)
}

fn take(objects: &[Object], source: Option<Source>, shot: &Shot, lighting: Lighting) -> Image<Rgb> {
    let stage =
        Stage::new(objects, source.map(Lamp::white).into_iter().collect(), Backdrop::Plain(Vec3::ZERO)).unwrap();
    stage.photograph(shot, &[lighting], &Silent).unwrap().images.remove(0)
}

fn evenly_lit(objects: &[Object], shot: &Shot) -> Image<Rgb> {
    take(objects, None, shot, Lighting::new(1.0, vec![]))
}

#[test]
fn a_bulb_follows_the_cosine_and_inverse_square_laws_and_casts_a_shadow() {
    let bulb = Source::Bulb { position: Vec3::new(-200.0, 0.0, 200.0), radius: 0.0, throw: 200.0 };
    // Out of view, with a shadow from x = -20 to 20 and y = -20 to 20.
    let blind = slab([-110.0, -10.0], [-90.0, 10.0], 100.0, 1.0);
    let image = take(&[floor(0.8), blind], Some(bulb), &shot(), Lighting::new(0.0, vec![1.0]));
    for x in (0..78).chain(123..201) {
        let expected = 255.0 * 0.8 * (200.0 / (x as f32 + 100.0).hypot(200.0)).powi(3);
        assert!((f32::from(image[(x, 75)][0]) - expected).abs() < 0.6, "{x}");
    }
    assert!((82..119).all(|x| image[(x, 75)] == [0; 3]));
}

#[test]
fn an_edge_is_placed_to_a_twentieth_of_a_pixel() {
    for edge_mm in [0.0, 0.13, 0.37, 0.5, 0.81] {
        let image = evenly_lit(&[slab([-300.0; 2], [edge_mm, 300.0], 0.0, 1.0)], &shot());
        let covered: f32 = image.row(75).iter().map(|pixel| f32::from(pixel[0]) / 255.0).sum();
        assert!((covered - 100.5 - edge_mm).abs() < 0.05, "{edge_mm}: {covered}");
    }
}

#[test]
fn a_wire_between_pixel_centres_is_found_when_asked_for() {
    let wire = [slab([0.3, -300.0], [0.6, 300.0], 0.0, 1.0)];
    let image = evenly_lit(&wire, &Shot { find_thin: true, ..shot() });
    assert!(image.row(75).iter().map(|pixel| u32::from(pixel[0])).sum::<u32>() > 60);
}

#[test]
fn a_checkerboard_appears_where_the_lens_puts_it() {
    let lens = Lens::radial_tangential(&[-0.9, 0.3], [0.002, -0.001]);
    let (image, camera) = (evenly_lit(&[Object::checkerboard(9, 6, 10.0)], &Shot { lens, ..shot() }), above(0.0));
    let project = |x: f64, y: f64| camera.intrinsics.project(lens.distort(DVec2::new(x, -y) / 500.0).extend(1.0));
    for (column, row) in (1..9).flat_map(|column| (0..6).map(move |row| (column, row))) {
        let edge = project(10.0 * f64::from(column), 10.0 * f64::from(row) + 5.0);
        let (first, y) = (edge.x as usize - 2, edge.y.round() as usize);
        let white: f64 = (first..first + 6).map(|x| (f64::from(image[(x, y)][0]) / 255.0 - 0.03) / 0.82).sum();
        let before = if (column + row) % 2 == 0 { white } else { 6.0 - white };
        assert!((first as f64 - 0.5 + before - edge.x).abs() < 0.05, "{column}, {row}");
    }
}

#[test]
fn a_projector_throws_its_slide() {
    let projector = Source::Projector { camera: above(50.0), throw: 500.0 };
    let slide = Image::from_fn(Size::new(201, 151), |x, _| if x / 8 % 2 == 0 { 255 } else { 0 });
    let image = take(
        &[floor(1.0)],
        Some(projector),
        &shot(),
        Lighting { slide: Some(&slide), ..Lighting::new(0.0, vec![1.0]) },
    );
    for x in 0..201 {
        let level = image[(x, 75)][0];
        assert!(if x >= 50 && slide[(x - 50, 0)] > 0 { level > 235 } else { level == 0 }, "{x}: {level}");
    }
}

#[test]
fn a_mirror_shows_what_is_above_it() {
    let mirror = Object { material: Material::plain(Vec3::ZERO).mirroring(0.5), ..floor(0.0) };
    let image = evenly_lit(&[mirror, slab([0.0, -900.0], [900.0; 2], 600.0, 0.8)], &shot());
    // Half of the ambient light reaches what faces down.
    assert_eq!([image[(90, 75)][0], image[(110, 75)][0]], [0, (255.0 * 0.5 * 0.8 * 0.5) as u8]);
}

#[test]
fn noise_changes_between_shots_and_the_sensor_s_faults_do_not() {
    let levels = |sensor, noise_seed| -> Vec<f32> {
        let image = evenly_lit(&[floor(0.4)], &Shot { sensor, noise_seed, ..shot() });
        image.pixels().as_flattened().iter().map(|&level| f32::from(level) - 102.0).collect()
    };
    let mean = |values: &[f32], others: &[f32]| {
        values.iter().zip(others).map(|(a, b)| a * b).sum::<f32>() / values.len() as f32
    };
    let [first, second] = [1, 2].map(|seed| levels(Sensor { noise_levels: 3.0, ..LINEAR }, seed));
    assert!((mean(&first, &first).sqrt() - 3.0).abs() < 0.05);
    assert!(mean(&first, &second).abs() < 0.15 && mean(&first[1..], &first).abs() < 0.15);

    let dark = levels(Sensor { dark_levels: 4.0, ..LINEAR }, 1);
    assert!((mean(&dark, &vec![1.0; dark.len()]) - 4.0).abs() < 0.05);
    let faulty = Sensor { dark_levels: 4.0, dead_share: 0.01, ..LINEAR };
    assert!(levels(faulty, 1) == levels(faulty, 2));
    let stuck = levels(faulty, 1).iter().filter(|&&level| level == -102.0 || level == 153.0).count();
    assert!((750..1100).contains(&stuck), "{stuck}");
}

#[test]
fn mistakes_are_errors() {
    let broken = Object::new(Shape { triangles: vec![[0, 1, 2]], ..Shape::default() }, Material::plain(Vec3::ONE));
    assert!(Stage::new(&[broken], vec![], Backdrop::Plain(Vec3::ZERO)).is_err());
    let empty = Stage::new(&[], vec![], Backdrop::Plain(Vec3::ONE)).unwrap();
    assert!(empty.photograph(&shot(), &[Lighting::new(0.0, vec![1.0])], &Silent).is_err());
    assert_eq!(empty.photograph(&shot(), &[Lighting::new(0.0, vec![])], &Silent).unwrap().images[0][(0, 0)], [255; 3]);
}
