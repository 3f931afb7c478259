//! Buildings, in metres. Each has its front in the plane y = 0, facing -y, and is centred on x = 0.

use glam::Vec3;

use crate::props::INKS;
use crate::random::Random;
use crate::{Material, Object, Pattern, Shape, rgb};

const DEPTH: f32 = 13.0;
const STOREY: f32 = 3.2;
const SHOP: f32 = 4.2;
/// Panes lie this far behind the wall's face.
const RECESS: f32 = 0.2;

/// A box over `[left, right]` and `[bottom, top]` that reaches from the panes to `front`.
fn block([left, right]: [f32; 2], [bottom, top]: [f32; 2], front: f32) -> Shape {
    Shape::cuboid([left, front, bottom], [right, RECESS + 0.02, top])
}

fn painted(color: Vec3) -> Material {
    Material::plain(color).grainy(0.08, 0.05)
}

fn glass(color: Vec3, mirror: f32) -> Material {
    Material::plain(color).grainy(0.4, 0.15).glossy(0.3).mirroring(mirror)
}

/// Flats over a shop, or now and then an office block, of up to `floors` storeys.
pub fn building(random: &mut Random, width: f32, floors: u32) -> Vec<Object> {
    let floors = random.count(floors / 2, floors);
    if random.count(0, 5) == 0 { tower(random, width, floors + 3) } else { masonry(random, width, floors) }
}

/// A block with a skin of mirror glass.
pub fn tower(random: &mut Random, width: f32, floors: u32) -> Vec<Object> {
    let (half, height) = (width / 2.0, floors as f32 * STOREY);
    let (band, bays) = (random.pick(&[0.12, 0.9]), (width / 1.9) as u32);
    let slab = |z: f32| Shape::cuboid([-half, 0.1, z], [half, DEPTH + 0.1, z + band]);
    let mut frame: Shape = (0..=floors).map(|floor| slab(floor as f32 * STOREY)).collect();
    for x in (0..=bays).map(|bay| (width - 0.16) * bay as f32 / bays as f32 - half) {
        frame.add(Shape::cuboid([x + 0.02, 0.04, 0.0], [x + 0.14, DEPTH, height]));
    }
    let panes = Shape::cuboid([0.01 - half, RECESS, 0.0], [half - 0.01, DEPTH - 0.1, height]);
    vec![
        Object::new(panes, glass(random.color(&[0x2C4A60, 0x28504E, 0x3C4450]), 0.35)),
        Object::new(frame, painted(random.color(&[0xC4C4C0, 0x484C52, 0xA8A090]))),
    ]
}

fn wall_material(random: &mut Random) -> Material {
    match random.count(0, 4) {
        0 | 1 => {
            let colors = random.pick(&[
                [0xA85A40, 0x82432F, 0xB8B0A0],
                [0xC0A070, 0x9E7C50, 0x948C80],
                [0x80504A, 0x5E3C38, 0xA09890],
            ]);
            Material::patterned(Pattern::Bricks, colors.map(rgb), 0.32).grainy(0.13, 0.08)
        }
        2 => Material::patterned(Pattern::Bricks, [0xC8BEA8, 0xB4AA96, 0x847C70].map(rgb), 1.3).grainy(0.13, 0.05),
        _ => Material::plain(random.color(&[0xDCC89C, 0xD4A890, 0xD8D4C8, 0xA8B8B4, 0xD0A868])).grainy(0.12, 0.07),
    }
}

/// The parts of a front, by material.
#[derive(Default)]
struct Front {
    wall: Shape,
    trim: Shape,
    blinds: Shape,
    iron: Shape,
}

impl Front {
    fn window(&mut self, random: &mut Random, [left, right]: [f32; 2], [sill, head]: [f32; 2]) {
        self.trim.add(block([left - 0.12, right + 0.12], [sill - 0.12, sill + 0.01], -0.1));
        self.trim.add(block([left - 0.1, right + 0.1], [head - 0.01, head + 0.2], -0.04));
        for x in [left + 0.03, left.midpoint(right), right - 0.03] {
            self.trim.add(block([x - 0.035, x + 0.035], [sill, head], RECESS - 0.06));
        }
        self.trim.add(block([left, right], [head - 0.55, head - 0.49], RECESS - 0.05));
        if random.count(0, 2) == 0 {
            self.blinds.add(block([left, right], [head - random.between(0.3, 1.4), head], RECESS - 0.02));
        }
    }

    fn balcony(&mut self, [left, right]: [f32; 2], z: f32) {
        self.trim.add(block([left, right], [z - 0.12, z], -0.9));
        let corners = [[left, 0.0], [left, -0.87], [right, -0.87], [right, 0.0]].map(|[x, y]| Vec3::new(x, y, z + 1.0));
        for rail in corners.windows(2) {
            self.iron.add(Shape::tube(rail, 0.025, 4));
            let bars = (rail[0].distance(rail[1]) / 0.15) as u32;
            for top in (0..bars).map(|bar| rail[0].lerp(rail[1], bar as f32 / bars as f32)) {
                self.iron.add(Shape::tube(&[top, top - Vec3::Z], 0.012, 4));
            }
        }
    }
}

fn masonry(random: &mut Random, width: f32, floors: u32) -> Vec<Object> {
    let (half, height) = (width / 2.0, SHOP + floors as f32 * STOREY + 0.6);
    let bays = (width / random.between(2.5, 3.3)) as u32;
    let (bay, opening, has_balconies) = (width / bays as f32, random.between(0.55, 0.8), random.count(0, 2) == 0);
    let middle = |index: u32| (index as f32 + 0.5) * bay - half;
    let mut front =
        Front { wall: Shape::cuboid([-half, RECESS + 0.02, -0.3], [half, DEPTH, height]), ..Front::default() };
    for edge in (0..=bays).map(|index| middle(index) - bay / 2.0) {
        let pier = |reach: f32| [(edge - reach).max(-half), (edge + reach).min(half)];
        front.wall.add(block(pier(bay / 2.0 - opening), [SHOP, height], 0.0));
        front.wall.add(block(pier(0.3), [0.0, SHOP], 0.0));
    }
    front.wall.add(block([-half, half], [-0.3, 0.45], 0.0));
    let mut below = 3.0;
    for floor in 0..floors {
        let sill = SHOP + floor as f32 * STOREY + 0.8;
        front.wall.add(block([-half, half], [below, sill], 0.0));
        below = sill + 1.8;
        for (index, x) in (0..bays).map(middle).enumerate() {
            front.window(random, [x - opening, x + opening], [sill, below]);
            if has_balconies && index % 2 == 1 {
                front.balcony([x - opening - 0.35, x + opening + 0.35], sill - 0.4);
            }
        }
    }
    front.wall.add(block([-half, half], [below, height], 0.0));
    front.trim.add(block([0.01 - half, half - 0.01], [SHOP - 0.1, SHOP + 0.12], -0.14));
    front.trim.add(Shape::cuboid([-half - 0.03, -0.4, height - 0.1], [half + 0.03, DEPTH + 0.1, height + 0.2]));
    front.iron.add(Shape::rod([half - 0.15, -0.07, 0.0], [half - 0.15, -0.07, height], 0.05));
    let mast = Vec3::new(random.between(-half, half), 1.0, height);
    front.iron.add(Shape::tube(&[mast, mast + Vec3::Z * 3.5], 0.025, 4));
    for bar in [2.4, 2.9, 3.4].map(|z| mast + Vec3::Z * z) {
        front.iron.add(Shape::tube(&[bar - Vec3::Y * 0.7, bar + Vec3::Y * 0.7], 0.015, 4));
    }
    for x in (0..bays).map(middle) {
        front.iron.add(block([x - 0.03, x + 0.03], [0.45, 3.0], RECESS - 0.06));
    }

    let panes = Shape::cuboid([0.05 - half, RECESS, 0.1], [half - 0.05, RECESS + 0.05, height - 0.3]);
    let mut objects = vec![
        Object::new(front.wall, wall_material(random)),
        Object::new(panes, glass(rgb(0x2A3038), 0.16)),
        Object::new(front.trim, painted(random.color(&[0xE0DCD0, 0xC8C2B4]))),
        Object::new(front.blinds, painted(random.color(&[0xC0B8A0, 0x9CA4A8]))),
        Object::new(front.iron, painted(rgb(0x34363A))),
    ];
    objects.extend(shop(random, half - 0.6));
    objects
}

/// A sign, and perhaps an awning.
fn shop(random: &mut Random, half: f32) -> Vec<Object> {
    let color = random.color(&INKS);
    // At this size, one line of the pattern's lettering lies on the board.
    let lettering = Material::patterned(Pattern::Print, [color, rgb(0xF0E8D0), color], 0.66).grainy(0.08, 0.05);
    let mut objects = vec![Object::new(block([-half, half], [3.18, 3.92], -0.08), lettering)];
    if random.count(0, 1) == 0 {
        let section = [[0.0, 3.15], [-1.4, 2.6], [-1.4, 2.35], [-1.37, 2.35], [-1.37, 2.57]];
        let awning = section.windows(2).map(|edge| {
            let [from, to] = [edge[0], edge[1]].map(|[y, z]| Vec3::new(-half, y, z));
            Shape::sheet(1, 1, |along, out| from.lerp(to, out) + Vec3::X * (2.0 * half * along))
        });
        let canvas = Material::patterned(Pattern::Plaid, [rgb(0xDCD6C4), color, color], 0.6).grainy(0.1, 0.03);
        objects.push(Object::new(awning.collect(), canvas));
    }
    objects
}
