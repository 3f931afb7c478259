use glam::DVec3;
use mvskit_geometry::{PointCloud, Silent, Size, Surface};
use mvskit_render::Mesh;
use mvskit_simulate::tabletop::{self, Design, Up};
use mvskit_simulate::{Shape, Shot, stereo, street};
use mvskit_spatial::{MaskOptions, PointIndex};

const DESIGN: Design = Design { seed: 3, texture: 1.0, gloss: 1.0, subject: None };

fn surface(shape: &Shape) -> Surface {
    let vertices = PointCloud::new(shape.vertices.iter().map(|vertex| vertex.to_array()).collect::<Vec<_>>());
    Surface { vertices, triangles: shape.triangles.clone() }
}

#[test]
fn depths_are_those_of_the_mesh_and_in_the_range_of_dtu_s_loaders() {
    let stage = tabletop::stage(&DESIGN).unwrap();
    let surface = stage.surface();
    let mesh = Mesh::new(surface.vertices.positions.as_slice(), &surface.triangles).unwrap();
    for position in 0..tabletop::NEAR_POSITIONS {
        let camera = tabletop::camera(position, Size::new(80, 60)).unwrap();
        let (taken, exact) =
            (stage.photograph(&Shot::new(camera), &[], &Silent).unwrap(), mesh.first_hits(&camera).unwrap());
        let pairs = taken.depth.pixels().iter().zip(exact.depth.pixels());
        assert!(pairs.filter(|(taken, exact)| (*taken - *exact).abs() > 0.01).count() <= 2);
        assert!(
            taken.depth.pixels().iter().all(|&depth| depth == 0.0 || (425.0..935.0).contains(&depth)),
            "{position}"
        );
    }
}

#[test]
fn a_scanned_ball_is_round_complete_where_seen_and_masked_to_10_mm_deep() {
    let ball = Shape::sphere(1.0, 200);
    let surface = surface(&ball);
    let stage = tabletop::stage(&Design { subject: Some((&surface, Up::Y)), ..DESIGN }).unwrap();
    let cameras = [22, 23, 24].map(|position| tabletop::camera(position, tabletop::FULL_SIZE).unwrap());
    let reference = tabletop::scan(&stage, &cameras, 0.6, &MaskOptions::default(), &Silent).unwrap();

    let centre = DVec3::new(0.0, 0.0, 85.0);
    let towards = (cameras[1].centre_in_world() - centre).normalize();
    for point in reference.points_mm.iter().filter(|point| reference.plane.unwrap().dot(point.extend(1.0)) > 0.0) {
        assert!((point.distance(centre) - 85.0).abs() < 0.03 && (point - centre).dot(towards) > -20.0, "{point}");
    }
    let (index, mask) = (PointIndex::new(reference.points_mm.as_slice()).unwrap(), reference.mask.unwrap());
    let is_observed = |point: DVec3| {
        let voxel = (point - mask.bounds_mm.min).round().as_usizevec3();
        mask.observed[voxel.x + mask.shape[0] * (voxel.y + mask.shape[1] * voxel.z)] != 0
    };
    let mut shallow = Vec::new();
    for outwards in ball.vertices.iter().map(|vertex| vertex.as_dvec3()).filter(|outwards| outwards.dot(towards) > 0.9)
    {
        assert!(index.nearest(centre + outwards * 85.0, 1.2).is_some());
        assert!(!is_observed(centre + outwards * 73.5));
        shallow.push(is_observed(centre + outwards * 77.0));
    }
    // At this spacing, a few voxels lie between the rays.
    assert!(shallow.iter().filter(|&&observed| observed).count() * 10 > shallow.len() * 9);
}

#[test]
fn a_thin_rod_is_scanned_along_its_whole_length() {
    let rod = Shape::rod([0.0; 3], [0.0, 0.0, 170.0], 0.3);
    let stage = tabletop::stage(&Design { subject: Some((&surface(&rod), Up::Z)), ..DESIGN }).unwrap();
    let cameras = [tabletop::camera(23, tabletop::FULL_SIZE).unwrap()];
    let points = tabletop::scan(&stage, &cameras, 1.0, &MaskOptions::default(), &Silent).unwrap().points_mm;
    let index = PointIndex::new(points.as_slice()).unwrap();
    assert!((0..170).all(|z| index.nearest(DVec3::Z * f64::from(z), 1.5).is_some()));
}

#[test]
fn photographs_do_not_depend_on_the_thread_count() {
    let take = |threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            let street::Sequence { stage, lighting, cameras } = street::sequence(1, 0, 1, Size::new(100, 130)).unwrap();
            stage.photograph(&Shot::new(cameras[0]), &[lighting], &Silent).unwrap()
        })
    };
    assert!(take(1) == take(3));
}

#[test]
fn every_stereo_pixel_has_a_disparity() {
    for seed in 0..12 {
        let stage = stereo::stage(seed).unwrap();
        for view in [1, 5] {
            let depth = stage.photograph(&Shot::new(stereo::camera(view, 10)), &[], &Silent).unwrap().depth;
            assert!(!stereo::stored_disparity(&depth).pixels().contains(&0), "seed {seed}");
        }
    }
}
