//! Objects on a table in a black box, photographed and scanned as DTU's were. Lengths are in millimetres.

mod rig;
mod scan;

use glam::{DVec3, Vec3};
use mvskit_geometry::{Bounds, Surface};
use serde::{Deserialize, Serialize};

pub use self::rig::{FULL_SIZE, LIGHTINGS, NEAR_POSITIONS, POSITIONS, camera, lighting, middle_positions};
pub(crate) use self::rig::{LAMP_COUNT, lamps};
pub use self::scan::scan;
use crate::props::{self, place};
use crate::random::Random;
use crate::{Backdrop, Error, Material, Object, Result, Shape, Stage, rgb};

/// Half of the table's width and depth.
const TABLE: [f32; 2] = [195.0, 135.0];

/// The box that the user's mesh is scaled into.
const ROOM: DVec3 = DVec3::new(230.0, 200.0, 170.0);

/// What stands on the table, and how it looks.
#[derive(Debug, Clone, Copy)]
pub struct Design<'a> {
    /// Chooses the objects, their places and their colours.
    pub seed: u64,
    /// Scales all texture: 0 leaves plain colours.
    pub texture: f32,
    /// Scales all highlights: 0 is matt.
    pub gloss: f32,
    /// A mesh to show instead of the built-in objects, and its axis that points up.
    pub subject: Option<(&'a Surface, Up)>,
}

/// The axis of a mesh that points up.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Up {
    /// As in most OBJ files. The front faces +z.
    Y,
    /// As in most scans and CAD files. The front faces -y.
    #[default]
    Z,
}

/// The table, what stands on it, and the lamps.
pub fn stage(design: &Design) -> Result<Stage> {
    Stage::new(&objects(design)?, lamps(Vec3::ZERO), backdrop())
}

pub(crate) fn backdrop() -> Backdrop {
    Backdrop::Plain(rgb(0x0C0C0E))
}

/// The table, and then what stands on it.
pub(crate) fn objects(design: &Design) -> Result<Vec<Object>> {
    let mut random = Random::new(design.seed, 0);
    let [x, y] = TABLE;
    let table = Shape::cuboid([-x, -y, -8.0], [x, y, 0.0]);
    let mut objects = vec![Object::new(table, props::timber(&mut random, 7.0))];
    match design.subject {
        Some((surface, up)) => objects.push(subject(surface, up, &mut random)?),
        None => objects.extend(still_life(&mut random)),
    }
    for Object { material, .. } in &mut objects {
        material.contrast *= design.texture;
        material.gloss *= design.gloss;
    }
    Ok(objects)
}

/// A house between two tall things, behind a row of low ones.
fn still_life(random: &mut Random) -> Vec<Object> {
    let [left, right, _] = random.shuffled(props::TALL);
    let low = random.shuffled(props::LOW);
    let places =
        [[0.0, 52.0], [-116.0, 32.0], [116.0, 32.0], [-108.0, -62.0], [-34.0, -66.0], [42.0, -62.0], [112.0, -66.0]];
    let mut objects = Vec::new();
    for (prop, [x, y]) in [props::house, left, right].into_iter().chain(low).zip(places) {
        let at = Vec3::new(x, y, 0.0) + random.offset() * Vec3::new(3.0, 8.0, 0.0);
        let scale = if y < 0.0 { 0.88 } else { 1.0 };
        objects.extend(place(prop(random), scale, random.between(-0.3, 0.3), at));
    }
    objects
}

/// The user's mesh, upright on the middle of the table, in its own colours or else of stone.
fn subject(surface: &Surface, up: Up, random: &mut Random) -> Result<Object> {
    let positions = &surface.vertices.positions;
    mvskit_render::Mesh::new(positions.as_slice(), &surface.triangles)?;
    let upright = |point: DVec3| if up == Up::Y { DVec3::new(point.x, -point.z, point.y) } else { point };
    let corners = |triangle: &[u32; 3]| triangle.map(|index| upright(positions.get(index as usize)));
    let has_area = |[a, b, c]: [DVec3; 3]| (b - a).cross(c - a).try_normalize().is_some();
    let triangles: Vec<_> = surface.triangles.iter().copied().filter(|triangle| has_area(corners(triangle))).collect();
    if triangles.is_empty() {
        return Err(Error::NoTriangles);
    }
    let bounds = Bounds::around(triangles.iter().flat_map(corners));
    let (foot, scale) = (bounds.centre().with_z(bounds.min.z), (ROOM / (bounds.max - bounds.min)).min_element());
    // Unused vertices may be anywhere, or nowhere.
    let fitted = |point| Some((upright(point) - foot) * scale).filter(|point| point.abs().cmple(ROOM * 1.001).all());
    let vertices = positions.iter().map(|point| fitted(point).unwrap_or(DVec3::ZERO).as_vec3()).collect();
    let colors = surface.vertices.colors.iter().flatten();
    let tints: Vec<_> = colors.map(|&[red, green, blue]| rgb(u32::from_be_bytes([0, red, green, blue]))).collect();
    let stone = props::stone(random).glossy(0.15);
    let material = if tints.is_empty() {
        stone
    } else {
        Material::plain(Vec3::splat(0.9)).grainy(0.15, stone.grain_size).glossy(0.15)
    };
    Ok(Object::new(Shape { vertices, triangles, tints }, material))
}
