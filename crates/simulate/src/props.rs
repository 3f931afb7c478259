//! Things to put on a table, in millimetres. Each stands at the origin on z = 0, with its front towards -y.

use std::f32::consts::{PI, TAU};

use glam::{Affine3A, Quat, Vec3};

use crate::random::Random;
use crate::{Material, Object, Pattern, Shape, rgb};

pub type Prop = fn(&mut Random) -> Vec<Object>;

pub const INKS: [u32; 6] = [0x1F4C9A, 0xB02A26, 0x1E6E46, 0xD9861C, 0x5B2C78, 0x14707E];
const GRAIN_MM: f32 = 0.45;

/// A prop's parts, scaled, turned about z and moved.
pub fn place(parts: Vec<Object>, scale: f32, turn: f32, at: Vec3) -> impl Iterator<Item = Object> {
    let transform = Affine3A::from_scale_rotation_translation(Vec3::splat(scale), Quat::from_rotation_z(turn), at);
    parts.into_iter().map(move |part| part.transformed(transform))
}

pub fn paint(color: Vec3) -> Material {
    Material::plain(color).grainy(0.25, GRAIN_MM).glossy(0.08)
}

fn textured(pattern: Pattern, colors: [Vec3; 3], size: f32) -> Material {
    Material::patterned(pattern, colors, size).grainy(0.25, GRAIN_MM).glossy(0.04)
}

pub fn timber(random: &mut Random, ring_mm: f32) -> Material {
    let light = random.color(&[0xD9B384, 0xC99A66, 0xDDC29A]);
    textured(Pattern::Wood, [light, light * rgb(0xB8957A), light], ring_mm).grainy(0.17, GRAIN_MM).glossy(0.08)
}

pub fn stone(random: &mut Random) -> Material {
    let colors =
        random.pick(&[[0xB5ADA0, 0x625E5A, 0xEDE8DC], [0xC79A78, 0x7A4E3A, 0xE8DCC4], [0x9AA59B, 0x46564E, 0xE0E0D0]]);
    textured(Pattern::Stone, colors.map(rgb), 14.0).grainy(0.4, GRAIN_MM).bumpy(0.3)
}

pub fn marble(random: &mut Random, size: f32) -> Material {
    let color = random.color(&INKS);
    textured(Pattern::Stone, [color, color.lerp(Vec3::ONE, 0.35), rgb(0xF0EAD8)], size).glossy(0.8)
}

pub fn cloth(random: &mut Random, size: f32) -> Material {
    let [first, second, ..] = random.shuffled(INKS);
    textured(Pattern::Plaid, [0xD8D0BC, first, second].map(rgb), size).grainy(0.35, GRAIN_MM).bumpy(0.2)
}

pub fn printed(random: &mut Random, line_mm: f32) -> Material {
    let paper = random.color(&[0xEDE6D2, 0xEBCF6A, 0xDCE4E8]);
    textured(Pattern::Print, [paper, rgb(0x26242C), random.color(&INKS)], line_mm).grainy(0.15, GRAIN_MM).glossy(0.15)
}

fn pottery(random: &mut Random, size: f32) -> Material {
    let [first, second, ..] = random.shuffled(INKS);
    textured(Pattern::Glaze, [0xE9E4D6, first, second].map(rgb), size).grainy(0.16, GRAIN_MM).glossy(0.6)
}

/// A model house of 130 by 80 by 150, with an aerial.
pub fn house(random: &mut Random) -> Vec<Object> {
    let (half, depth, eaves) = (random.between(54.0, 62.0), 33.0, random.between(76.0, 86.0));
    let ridge = eaves + random.between(30.0, 38.0);
    let gable = [[-depth, 0.0], [depth, 0.0], [depth, eaves], [0.0, ridge], [-depth, eaves]];
    let mut walls = Shape::prism(&gable.map(|[y, z]| Vec3::new(-half, y, z)), Vec3::X * 2.0 * half);
    let chimney = random.between(-40.0, -20.0);
    walls.add(Shape::cuboid([chimney - 7.0, -14.0, eaves], [chimney + 7.0, -2.0, ridge + 14.0]));
    let roof = [-1.0, 1.0].map(|side| {
        let (y, z) = (side * (depth + 6.0), eaves - 6.0 * (ridge - eaves) / depth);
        let section = [[0.0, ridge], [y, z], [y, z + 3.5], [0.0, ridge + 3.5]];
        Shape::prism(&section.map(|[y, z]| Vec3::new(-half - 5.0, y, z)), Vec3::X * (2.0 * half + 10.0))
    });
    let (mut trim, mut panes) = (Shape::default(), Shape::default());
    let mut window = |wall: Affine3A, x: f32, z: f32| {
        let block = |[x0, z0, x1, z1]: [f32; 4], out: f32| {
            Shape::cuboid([x + x0, -out, z + z0], [x + x1, 1.0, z + z1]).transformed(wall)
        };
        panes.add(block([-7.0, 0.0, 7.0, 20.0], 0.4));
        trim.add(block([-10.0, -2.5, 10.0, 0.0], 3.5));
        trim.add(block([-9.5, 20.0, 9.5, 23.0], 2.2));
        trim.add(block([-7.0, 12.0, 7.0, 13.2], 1.0));
        for [from, to] in [[-8.5, -7.0], [-0.6, 0.6], [7.0, 8.5]] {
            trim.add(block([from, 0.0, to, 20.0], 1.4));
        }
    };
    let (front, door) = (Affine3A::from_translation(Vec3::NEG_Y * depth), random.count(1, 2));
    let bay = |index: u32| (index as f32 - 1.5) * half * 0.48;
    for z in [13.0, eaves - 34.0] {
        (0..4).filter(|&index| index != door || z > 13.0).for_each(|index| window(front, bay(index), z));
        for (side, x) in [(-1.0, -15.0), (-1.0, 15.0), (1.0, -15.0), (1.0, 15.0)] {
            window(
                Affine3A::from_rotation_translation(Quat::from_rotation_z(side * PI / 2.0), Vec3::X * side * half),
                x,
                z,
            );
        }
    }
    let door_x = bay(door);
    trim.add(Shape::cuboid([door_x - 12.0, -depth - 8.0, 0.0], [door_x + 12.0, -depth, 4.0]));
    trim.add(Shape::cuboid([door_x - 11.0, -depth - 5.0, 34.0], [door_x + 11.0, -depth, 37.0]));
    trim.add(Shape::cuboid([chimney - 8.5, -15.5, ridge + 14.0], [chimney + 8.5, -0.5, ridge + 17.0]));
    let mast = Vec3::new(random.between(20.0, 42.0), 0.0, ridge);
    let mut aerial = Shape::rod(mast, mast + Vec3::Z * 34.0, 0.9);
    for (z, reach) in [(20.0, 12.0), (26.0, 9.5), (32.0, 7.0)] {
        aerial.add(Shape::rod(mast + Vec3::new(-reach, 0.0, z), mast + Vec3::new(reach, 0.0, z), 0.6));
    }
    let bricks =
        random.pick(&[[0xB5603F, 0x8A4430, 0xCFC6B4], [0xD2B072, 0xB08850, 0x8E867A], [0xA8503C, 0xC27A56, 0xD8D0C0]]);
    let tiles = random.pick(&[[0x6A7078, 0x4A505A, 0x24262A], [0xA85436, 0x7E3E2C, 0x3A2018]]);
    vec![
        Object::new(walls, textured(Pattern::Bricks, bricks.map(rgb), 8.5).bumpy(0.2)),
        Object::new(roof.into_iter().collect(), textured(Pattern::Bricks, tiles.map(rgb), 9.0).bumpy(0.15).glossy(0.1)),
        Object::new(trim, paint(rgb(0xE4DFD2))),
        Object::new(panes, textured(Pattern::Stone, [0x2C3C4C, 0x587088, 0x2C3C4C].map(rgb), 9.0).glossy(0.5)),
        Object::new(
            Shape::cuboid([door_x - 8.5, -depth - 1.0, 4.0], [door_x + 8.5, -depth + 1.0, 34.0]),
            paint(random.color(&INKS)),
        ),
        Object::new(aerial, paint(rgb(0xB8B8BC)).glossy(0.4)),
    ]
}

/// About 70 wide and 125 high.
pub fn vase(random: &mut Random) -> Vec<Object> {
    let (height, belly, waist) = (random.between(110.0, 130.0), random.between(19.0, 24.0), random.between(0.3, 0.42));
    let radius = |share: f32| 12.0 + belly * (-((share - waist) / 0.27).powi(2)).exp() + 8.0 * share.powi(8);
    let outside = (0..=48).map(|step| step as f32 / 48.0).map(|share| [radius(share), share * height]);
    let inside = (30..=48).rev().map(|step| step as f32 / 48.0).map(|share| [radius(share) - 2.5, share * height]);
    let profile: Vec<_> = outside.chain(inside).chain([[0.0, 0.6 * height]]).collect();
    vec![Object::new(Shape::lathe(&profile, 72), pottery(random, 13.0))]
}

/// A gabled carton, about 55 wide and 115 high.
pub fn carton(random: &mut Random) -> Vec<Object> {
    let (half, height) = (random.between(23.0, 28.0), random.between(82.0, 98.0));
    let section = [[-half, 0.0], [half, 0.0], [half, height], [0.0, height + 17.0], [-half, height]];
    let mut shape = Shape::prism(&section.map(|[y, z]| Vec3::new(-half, y, z)), Vec3::X * 2.0 * half);
    shape.add(Shape::cuboid([0.2 - half, -1.0, height + 15.0], [half - 0.2, 1.0, height + 25.0]));
    vec![Object::new(shape, printed(random, 5.5))]
}

/// A sitting bear, about 75 wide and 105 high.
pub fn bear(random: &mut Random) -> Vec<Object> {
    let mut fur = Shape::ellipsoid([0.0, 0.0, 31.0], [27.0, 24.0, 33.0], 48);
    fur.add(Shape::ellipsoid([0.0, -3.0, 77.0], [24.0, 21.0, 21.0], 48));
    let mut pale = Shape::ellipsoid([0.0, -21.0, 72.0], [10.5, 9.0, 8.5], 32);
    let mut beads = Shape::ellipsoid([0.0, -29.0, 75.0], [3.8, 2.5, 2.7], 16);
    for side in [-1.0, 1.0] {
        let limb = |radii: [f32; 3], turn: Quat, at: [f32; 3]| {
            Shape::ellipsoid(Vec3::ZERO, radii, 32).transformed(Affine3A::from_rotation_translation(turn, at.into()))
        };
        fur.add(Shape::ellipsoid([side * 18.0, -1.0, 95.0], [9.0, 5.0, 9.0], 32));
        fur.add(limb(
            [9.0, 9.0, 21.0],
            Quat::from_rotation_z(side * 0.5) * Quat::from_rotation_x(-0.75),
            [side * 26.0, -11.0, 42.0],
        ));
        fur.add(limb([11.5, 23.0, 11.5], Quat::from_rotation_z(side * 0.4), [side * 20.0, -23.0, 11.5]));
        pale.add(limb([8.0, 4.0, 9.0], Quat::from_rotation_z(side * 0.4), [side * 27.8, -41.5, 13.0]));
        pale.add(Shape::ellipsoid([side * 18.5, -4.0, 95.5], [5.5, 3.0, 5.5], 24));
        beads.add(Shape::ellipsoid([side * 9.0, -21.0, 83.0], [2.4; 3], 16));
    }
    let scarf: Vec<_> = (0..=32)
        .map(|step| TAU * step as f32 / 32.0)
        .map(|angle| Vec3::new(17.0 * angle.sin(), 16.0 * angle.cos() - 2.0, 59.0))
        .collect();
    let plush = |color: Vec3| {
        textured(Pattern::Stone, [color, color * 0.6, color], 5.0).grainy(0.24, 0.3).bumpy(0.55).glossy(0.0)
    };
    vec![
        Object::new(fur, plush(random.color(&[0xB98548, 0x9A6A44, 0xC9A468]))),
        Object::new(pale, plush(rgb(0xE6D2AC))),
        Object::new(beads, Material::plain(rgb(0x201814)).glossy(0.8)),
        Object::new(Shape::tube(&scarf, 5.0, 16), cloth(random, 9.0)),
    ]
}

/// A chipped stone, about 65 wide.
pub fn rock(random: &mut Random) -> Vec<Object> {
    let facets: Vec<_> = (0..26).map(|_| random.offset().normalize_or(Vec3::Z) / random.between(24.0, 30.0)).collect();
    let waves: Vec<_> = (0..24).map(|step| (random.offset() * (5.0 + step as f32), random.between(0.0, TAU))).collect();
    let shape = Shape::sphere(1.0, 128).mapped(|direction| {
        // A high norm is a maximum with rounded edges.
        let powers = facets.iter().map(|facet| (30.0 * facet.dot(direction)).max(0.0).powi(24));
        let radius = 30.0 / (powers.sum::<f32>() + 0.02).powf(1.0 / 24.0);
        let rough: f32 =
            waves.iter().map(|(wave, phase)| (wave.dot(direction) + phase).sin() * 2.0 / (4.0 + wave.length())).sum();
        direction * (radius + rough) * Vec3::new(1.1, 0.95, 0.85) + Vec3::Z * 18.0
    });
    vec![Object::new(shape, stone(random))]
}

/// A ribbed squash, about 65 wide.
pub fn squash(random: &mut Random) -> Vec<Object> {
    let ribs = random.count(9, 12) as f32;
    let body = Shape::sphere(1.0, 132).mapped(|direction| {
        let (out, rib) = (direction.truncate().length(), (direction.y.atan2(direction.x) * ribs / 2.0).sin().abs());
        let swell = 1.0 + 0.11 * out * (rib.powf(0.7) - 0.7);
        direction * swell * Vec3::new(32.0, 32.0, 25.0 - 9.0 * (-6.0 * out * out).exp()) + Vec3::Z * 21.0
    });
    let stalk = (0..6).map(|step| step as f32).map(|step| Vec3::new(0.3 * step * step, 0.0, 35.0 + 3.6 * step));
    let colors = random.pick(&[[0xE88A22, 0xC45C14, 0xF2C060], [0xD8B840, 0x4E7030, 0xEDE0A0]]);
    vec![
        Object::new(body, textured(Pattern::Stone, colors.map(rgb), 9.0).glossy(0.25).bumpy(0.08)),
        Object::new(Shape::tube(&stalk.collect::<Vec<_>>(), 3.0, 12), paint(rgb(0x6E6A3A)).bumpy(0.4)),
    ]
}

/// A polished ball, about 50 wide.
pub fn ball(random: &mut Random) -> Vec<Object> {
    let radius = random.between(22.0, 27.0);
    vec![Object::new(Shape::ellipsoid([0.0, 0.0, radius], [radius; 3], 96), marble(random, 11.0))]
}

/// About 70 wide with its handle.
pub fn mug(random: &mut Random) -> Vec<Object> {
    let wall =
        [[19.0, 0.0], [22.0, 3.0], [23.0, 8.0], [24.0, 48.0], [23.6, 49.4], [22.5, 50.0], [21.4, 49.4], [21.0, 48.0]];
    let mut shape = Shape::lathe(&[&wall[..], &[[20.0, 8.0], [17.0, 5.0], [0.0, 5.0]]].concat(), 72);
    let handle = (0..=20)
        .map(|step| PI * step as f32 / 20.0)
        .map(|angle| Vec3::new(22.3 + 16.0 * angle.sin(), 0.0, 27.0 - 14.0 * angle.cos()));
    shape.add(Shape::tube(&handle.collect::<Vec<_>>(), 3.2, 16));
    vec![Object::new(shape, pottery(random, 9.0))]
}

/// A pile of small books, about 70 wide.
pub fn books(random: &mut Random) -> Vec<Object> {
    let (mut parts, mut z) = (Vec::new(), 0.0);
    for level in 0..3 {
        let (x, y, thick) = (34.0 - 2.5 * level as f32, 25.0 - 2.0 * level as f32, random.between(9.0, 14.0));
        let boards = [0.0, thick - 1.2].map(|z| Shape::cuboid([-x, -y, z], [x, y, z + 1.2]));
        let cover = boards.into_iter().chain([Shape::cuboid([-x, -y, 1.2], [x, 1.2 - y, thick - 1.2])]).collect();
        let pages = Shape::cuboid([1.5 - x, 1.2 - y, 1.2], [x - 1.5, y - 1.5, thick - 1.2]);
        let binding = [random.color(&INKS), rgb(0xE8D8A0), random.color(&INKS)];
        let book = vec![
            Object::new(cover, textured(Pattern::Print, binding, 4.5).glossy(0.12)),
            Object::new(pages, textured(Pattern::Wood, [0xE8E0C8, 0xB0A484, 0].map(rgb), 0.8)),
        ];
        parts.extend(place(book, 1.0, random.between(-0.35, 0.35), Vec3::Z * z));
        z += thick;
    }
    parts
}

/// A potted succulent, about 120 wide and 160 high.
pub fn plant(random: &mut Random) -> Vec<Object> {
    let profile = [[20.0, 0.0], [28.0, 40.0], [28.0, 40.0], [31.0, 40.0], [31.5, 50.0], [28.0, 50.0], [27.5, 44.0]];
    let leaves = (0..17).map(|leaf| {
        let (lean, length) = (0.1 + 0.045 * leaf as f32, random.between(75.0, 120.0));
        let blade = Shape::sheet(4, 14, |across, along| {
            let (side, half_width) = (2.0 * across - 1.0, 7.5 * (1.0 - along * along) * (0.5 + along).min(1.0));
            let (out, up) = (lean * along * (0.5 + 0.35 * along), along * (1.0 - 0.45 * lean * along));
            Vec3::new(4.0 + length * out - 0.4 * half_width * side * side, side * half_width, 42.0 + length * up)
        });
        blade.transformed(Affine3A::from_rotation_z(2.4 * leaf as f32))
    });
    let leaves = Object::new(
        leaves.collect(),
        textured(Pattern::Stone, [0x5E9048, 0x2E5C30, 0xC8DCA0].map(rgb), 6.0).glossy(0.2),
    );
    vec![
        Object::new(Shape::lathe(&profile, 64), paint(rgb(0xB8683E)).bumpy(0.1)),
        Object::new(Shape::lathe(&[[27.6, 44.5], [0.0, 46.0]], 32), paint(rgb(0x40302A)).bumpy(0.8)),
        leaves,
    ]
}

/// What is tall enough for a back row.
pub const TALL: [Prop; 3] = [vase, carton, bear];
/// What is low enough for a front row.
pub const LOW: [Prop; 5] = [rock, squash, ball, mug, books];
