//! Cars, trees, lamp posts and wires, in metres.

use std::f32::consts::{PI, TAU};
use std::ops::Range;

use glam::{Affine3A, Vec3};

use super::KERB_M;
use crate::props::{INKS, place};
use crate::random::Random;
use crate::{Material, Object, Pattern, Shape, rgb};

/// Everything beside one kerb. `side` is -1 or 1, and `road` is half of the road's width.
pub fn along_kerb(random: &mut Random, side: f32, road: f32, span: Range<f32>) -> Vec<Object> {
    let mut objects = Vec::new();
    let every = |step: f32, from: f32| (0..).map(move |at| from + step * at as f32).take_while(move |y| *y < span.end);
    for y in every(5.8, span.start) {
        if random.count(0, 9) < 5 {
            let at = Vec3::new(side * (road - 1.15), y + random.between(-0.4, 0.4), 0.0);
            objects.extend(place(car(random), 1.0, (1.0 - side) * PI / 2.0 + random.between(-0.03, 0.03), at));
        }
    }
    let (first, tree_share) = (span.start + random.between(0.0, 20.0), random.between(0.2, 0.9));
    let (mut metal, mut signs) = (Shape::default(), Shape::default());
    for y in every(24.0, first) {
        let foot = Vec3::new(side * (road + 0.55), y, KERB_M);
        metal.add(lamp_post(foot, side));
        for z in [6.2, 6.6] {
            metal.add(wire(foot + Vec3::Z * z, foot + Vec3::new(0.0, 24.0, z)));
        }
        if random.count(0, 1) == 0 {
            metal.add(wire(foot + Vec3::Z * 6.8, Vec3::new(-side * (road + 6.0), y + random.between(-6.0, 6.0), 6.9)));
        }
        let sign = foot + Vec3::new(0.0, 3.0, 2.5);
        metal.add(Shape::rod(sign.with_z(0.0), sign, 0.03));
        signs.add(Shape::cuboid(sign - Vec3::new(0.25, 0.05, 0.35), sign + Vec3::new(0.25, -0.03, 0.35)));
        for bollard in [11.0, 12.5, 14.0].map(|along| foot + Vec3::Y * along) {
            metal.add(Shape::rod(bollard, bollard + Vec3::Z * 0.9, 0.05));
        }
        for along in [7.0, 18.0] {
            if random.between(0.0, 1.0) < tree_share {
                let at = foot + Vec3::new(side * 0.3, along, 0.0);
                objects.extend(place(tree(random), random.between(0.8, 1.15), random.between(0.0, TAU), at));
            }
        }
    }
    objects.push(Object::new(metal, Material::plain(rgb(0x3C4044)).grainy(0.15, 0.02).glossy(0.1)));
    objects.push(Object::new(signs, Material::patterned(Pattern::Print, [0xE8E8E4, 0x202020, 0x2050A8].map(rgb), 0.1)));
    objects
}

fn lamp_post(foot: Vec3, side: f32) -> Shape {
    let bend = (0..=6)
        .map(|step| step as f32 * PI / 12.0)
        .map(|angle| Vec3::new(side * 1.6 * (angle.cos() - 1.0), 0.0, 7.0 + angle.sin()));
    let path: Vec<_> = [Vec3::ZERO].into_iter().chain(bend).map(|point| foot + point).collect();
    let head = Shape::ellipsoid(foot + Vec3::new(-side * 1.85, 0.0, 7.97), [0.42, 0.17, 0.09], 12);
    [Shape::tube(&path, 0.06, 10), Shape::rod(foot, foot + Vec3::Z * 1.1, 0.11), head].into_iter().collect()
}

fn wire(from: Vec3, to: Vec3) -> Shape {
    let point = |share: f32| from.lerp(to, share) - Vec3::Z * (2.6 * share * (1.0 - share));
    Shape::tube(&(0..=24).map(|step| point(step as f32 / 24.0)).collect::<Vec<_>>(), 0.012, 4)
}

fn tree(random: &mut Random) -> Vec<Object> {
    let fork = Vec3::new(0.1, 0.0, 2.6);
    let (mut wood, mut leaves) = (Shape::rod(Vec3::ZERO, fork, 0.13), Shape::default());
    for _ in 0..16 {
        let tip =
            Vec3::Z * 4.7 + random.offset().normalize_or_zero() * Vec3::new(1.3, 1.3, 1.5) * random.between(0.5, 1.0);
        wood.add(Shape::tube(&[fork - Vec3::Z * 0.3, tip], 0.035, 5));
        for _ in 0..110 {
            let centre = tip + random.offset().normalize_or_zero() * random.between(0.2, 0.8);
            let along = random.offset().normalize_or(Vec3::X) * 0.15;
            let across = along.cross(random.offset() + Vec3::Z).normalize_or_zero() * 0.085;
            leaves.add(Shape::polygon(&[centre - along, centre - across, centre + along, centre + across]));
        }
    }
    let green = random.color(&[0x5C8838, 0x6C9440, 0x4C7C40, 0xA09838]);
    vec![
        Object::new(wood, Material::plain(rgb(0x5C4E40)).grainy(0.4, 0.015).bumpy(0.4)),
        Object::new(leaves, Material::plain(green).grainy(0.35, 0.05)),
    ]
}

/// A solid through rounded rectangles, each given by its y, its half width, its bottom and its top.
fn hull(sections: &[[f32; 4]]) -> Shape {
    let last = sections.len() - 1;
    Shape::loops(sections.len() as u32 + 2, 32, |ring, angle| {
        let [y, half, bottom, top] = sections[(ring as usize).saturating_sub(1).min(last)];
        let squared = |value: f32| {
            if ring == 0 || ring as usize > last + 1 { 0.0 } else { value.abs().powf(0.3).copysign(value) }
        };
        let angle = angle + PI / 32.0;
        Vec3::new(half * squared(angle.cos()), y, bottom.midpoint(top) + (top - bottom) / 2.0 * squared(angle.sin()))
    })
}

/// Facing +y.
fn car(random: &mut Random) -> Vec<Object> {
    let (roof, tail) = (random.between(1.4, 1.6), random.pick(&[-1.55, -2.0]));
    let mut body = hull(&[
        [-2.15, 0.74, 0.38, 0.84],
        [-2.05, 0.84, 0.26, 0.95],
        [-1.4, 0.88, 0.2, 0.98],
        [1.0, 0.88, 0.2, 0.96],
        [1.95, 0.84, 0.24, 0.82],
        [2.15, 0.7, 0.34, 0.68],
    ]);
    let (back, front) = (tail + 0.5, 0.35);
    let cabin = hull(&[
        [tail, 0.74, 0.8, 0.95],
        [back, 0.74, 0.7, roof - 0.02],
        [front, 0.74, 0.7, roof - 0.02],
        [1.15, 0.76, 0.8, 0.93],
    ]);
    body.add(hull(&[
        [back - 0.06, 0.66, roof - 0.08, roof - 0.01],
        [-0.3, 0.73, roof - 0.12, roof + 0.03],
        [front + 0.06, 0.66, roof - 0.08, roof - 0.01],
    ]));
    let (mut tyres, mut bright, mut lights) = (Shape::default(), Shape::default(), Shape::default());
    for side in [-1.0, 1.0] {
        for (foot, head) in [(tail + 0.03, back), (-0.3, -0.33), (1.1, front)] {
            body.add(Shape::rod([side * 0.75, foot, 0.9], [side * 0.69, head, roof - 0.07], 0.045));
        }
        for y in [-1.3, 1.35] {
            let axle = Affine3A::from_translation(Vec3::new(side * 0.68, y, 0.32))
                * Affine3A::from_rotation_y(side * PI / 2.0);
            tyres.add(
                Shape::lathe(&[[0.0, 0.0], [0.32, 0.0], [0.32, 0.19], [0.28, 0.22], [0.0, 0.21]], 24).transformed(axle),
            );
            bright.add(Shape::lathe(&[[0.2, 0.215], [0.17, 0.23], [0.0, 0.24]], 16).transformed(axle));
        }
        bright.add(Shape::ellipsoid([side * 0.56, 2.07, 0.64], [0.18, 0.1, 0.07], 12));
        lights.add(Shape::ellipsoid([side * 0.6, -2.1, 0.76], [0.2, 0.08, 0.07], 12));
    }
    tyres.add(Shape::cuboid([-0.72, -2.19, 0.3], [0.72, 2.19, 0.44]));
    bright.add(Shape::cuboid([-0.25, -2.17, 0.52], [0.25, 2.16, 0.63]));
    let color =
        if random.count(0, 1) == 0 { random.color(&INKS) * 0.8 } else { random.color(&[0xD8D8D8, 0x9498A0, 0x30343A]) };
    vec![
        Object::new(body, Material::plain(color).grainy(0.05, 0.03).glossy(0.4).mirroring(0.04)),
        Object::new(cabin, Material::plain(rgb(0x181C20)).glossy(0.4).mirroring(0.12)),
        Object::new(tyres, Material::plain(rgb(0x262628))),
        Object::new(bright, Material::plain(rgb(0xC8C8C4)).glossy(0.3)),
        Object::new(lights, Material::plain(rgb(0xB01C18)).glossy(0.4)),
    ]
}
