//! The light that comes back along sixteen rays, under every lighting at once.

use fearless_simd::{Select, Simd, f32x16, prelude::*, u32x16};
use fearless_simd_macros::simd;
use glam::Vec3;
use mvskit_render::Rays;
use mvskit_render::lanes::{LANES, Vec3x16};

use crate::noise::{fractal, saturate};
use crate::slide::{Footprints, Slide};
use crate::stage::{NO_OBJECT, Spots, trace};
use crate::texture::{self, Patch};
use crate::{Backdrop, Lamp, Lighting, Source, Stage};

/// A ray leaves a surface this share of its length above it, so as not to hit the surface itself.
const LIFT: f32 = 1e-4;

/// Places on a lamp of radius 1. Every 3x3 pixels try them all, so their mean is a soft shadow with no noise.
const LAMP_POINTS: [[f32; 3]; 9] = [
    [0.0, 0.0, 0.0],
    [0.9, 0.1, 0.3],
    [-0.6, 0.6, -0.4],
    [-0.3, -0.5, 0.75],
    [0.45, -0.6, -0.55],
    [0.15, 0.85, 0.45],
    [-0.85, -0.25, 0.1],
    [0.4, 0.4, -0.75],
    [-0.15, -0.6, 0.1],
];

/// What all rays of one shot share.
pub struct Setting<'a> {
    pub stage: &'a Stage,
    pub lightings: &'a [Lighting<'a>],
    /// One for each lighting.
    pub slides: Vec<Slide<'a>>,
    /// The lamps that some lighting turns on.
    pub lamps: Vec<(usize, Lamp)>,
    /// The width of a pixel's filter at distance 1.
    pub spread: f32,
    /// The lamp points of a block of 4x4 pixels, by the remainders of its first row and column.
    pub lamp_points: [[[[f32; LANES]; 3]; 3]; 3],
}

impl<'a> Setting<'a> {
    pub fn new(stage: &'a Stage, lightings: &'a [Lighting<'a>], spread: f32) -> Self {
        let is_used = |(index, _): &(usize, Lamp)| lightings.iter().any(|lighting| lighting.levels[*index] != 0.0);
        let lamps = stage.lamps.iter().copied().enumerate().filter(is_used).collect();
        let block = |x: usize, y: usize| {
            let point = |lane: usize| LAMP_POINTS[(x + lane % 4) % 3 + 3 * ((y + lane / 4) % 3)];
            [0, 1, 2].map(|axis| std::array::from_fn(|lane| point(lane)[axis]))
        };
        let slides = lightings.iter().map(|lighting| Slide::new(lighting.slide)).collect();
        Self { stage, lightings, slides, lamps, spread, lamp_points: [0, 1, 2].map(|y| [0, 1, 2].map(|x| block(x, y))) }
    }
}

/// Rays on their way from the camera.
pub struct Path<S: Simd> {
    pub rays: Rays<S>,
    /// How far they had come at their origins.
    pub travelled: f32x16<S>,
    /// The share of their light that reaches the camera.
    pub weight: f32x16<S>,
    pub is_mirrored: bool,
}

impl<S: Simd> Path<S> {
    #[inline(always)]
    pub fn from_camera(simd: S, rays: Rays<S>) -> Self {
        Self { rays, travelled: f32x16::splat(simd, 0.0), weight: f32x16::splat(simd, 1.0), is_mirrored: false }
    }

    /// Where the rays meet `spots`, and the length of the whole way there.
    #[inline(always)]
    fn end(&self, spots: &Spots<S>) -> (Vec3x16<S>, f32x16<S>) {
        let leg = self.rays.direction * spots.t;
        (self.rays.origin + leg, self.travelled + leg.dot(leg).sqrt())
    }
}

/// For each spot, one bit for each lamp that reaches it from the point `on_lamp`.
#[simd]
pub fn lit<S: Simd>(simd: S, setting: &Setting, path: &Path<S>, spots: &Spots<S>, on_lamp: Vec3x16<S>) -> u32x16<S> {
    let (point, distance) = path.end(spots);
    let (origin, is_hit) = (point + spots.normal * (distance * LIFT), spots.object.simd_ne(NO_OBJECT));
    let mut bits = u32x16::splat(simd, 0);
    if is_hit.all_false() {
        return bits;
    }
    for &(index, lamp) in &setting.lamps {
        let (direction, reach) = match lamp.source {
            Source::Bulb { position, radius, .. } => (on_lamp * radius + position - origin, 1.0),
            Source::Distant { direction, radius } => (on_lamp * radius + direction, f32::MAX),
            Source::Projector { camera, .. } => {
                (Vec3x16::splat(simd, camera.centre_in_world().as_vec3()) - origin, 1.0)
            }
        };
        let faces = is_hit & direction.dot(spots.normal).simd_gt(0.0);
        let reach = faces.select(f32x16::splat(simd, reach), f32x16::splat(simd, -1.0));
        let blocked = setting.stage.caster.blocked(simd, &Rays { origin, direction, reach });
        bits = (faces & !blocked).select(bits | (1 << index), bits);
    }
    bits
}

/// Adds the light from `spots` to `light`, with shadows from a ray for each lane.
#[simd]
pub fn shade_alone<S: Simd>(simd: S, setting: &Setting, path: &Path<S>, spots: &Spots<S>, light: &mut [Vec3x16<S>]) {
    let lit = lit(simd, setting, path, spots, Vec3x16::load(simd, &setting.lamp_points[0][0]));
    shade(simd, setting, path, spots, &[lit], light);
}

/// The materials of sixteen spots.
struct Finish<S: Simd> {
    color: Vec3x16<S>,
    normal: Vec3x16<S>,
    gloss: f32x16<S>,
    mirror: f32x16<S>,
}

#[simd]
fn finish<S: Simd>(simd: S, stage: &Stage, spots: &Spots<S>, point: Vec3x16<S>, width: f32x16<S>) -> Finish<S> {
    let zero = f32x16::splat(simd, 0.0);
    let mut all = Finish { color: Vec3x16::splat(simd, Vec3::ZERO), normal: spots.normal, gloss: zero, mirror: zero };
    let mut pending = spots.object.simd_ne(NO_OBJECT).to_bitmask();
    while pending != 0 {
        let object = spots.object[pending.trailing_zeros() as usize];
        let (lanes, look) = (spots.object.simd_eq(object), &stage.looks[object as usize]);
        pending &= !lanes.to_bitmask();
        let (linear, translation) = &look.object_from_world;
        let patch = Patch {
            point: point.transformed(linear) + *translation,
            normal: spots.normal.transformed(linear) * look.scale.recip(),
            width: (width * look.scale).max(1e-20),
            shift: look.shift,
        };
        let (color, tilt) = texture::evaluate(simd, &look.material, &patch);
        all.color = (color * spots.tint).only(lanes, all.color);
        all.normal = (spots.normal + tilt).only(lanes, all.normal);
        all.gloss = lanes.select(zero + look.material.gloss, all.gloss);
        all.mirror = lanes.select(zero + look.material.mirror, all.mirror);
    }
    Finish { normal: all.normal.normalized(), ..all }
}

/// Adds the light from `spots` to `light`, which has one entry for each lighting. Shadows are the mean of `lit`.
#[simd]
pub fn shade<S: Simd>(
    simd: S,
    setting: &Setting,
    path: &Path<S>,
    spots: &Spots<S>,
    lit: &[u32x16<S>],
    light: &mut [Vec3x16<S>],
) {
    let (zero, is_hit) = (f32x16::splat(simd, 0.0), spots.object.simd_ne(NO_OBJECT));
    let ((point, distance), heading) = (path.end(spots), path.rays.direction.normalized());
    let (behind, clarity) = backdrop(simd, setting, heading, spots, distance - path.travelled);
    for light in light.iter_mut() {
        *light = *light + behind * (path.weight * (1.0 - clarity));
    }
    if is_hit.all_false() {
        return;
    }
    let facing = -heading.dot(spots.normal);
    // A slanted pixel covers a long strip. The side of a square of that area is the compromise between its sides.
    let finish = finish(simd, setting.stage, spots, point, distance * setting.spread / facing.max(0.02).sqrt());
    let glance = (1.0 - facing) * (1.0 - facing);
    let fresnel = finish.mirror + (1.0 - finish.mirror) * glance * glance * (1.0 - facing);
    let mirrored = finish.mirror.simd_gt(0.0).select(fresnel, zero);
    let weight = path.weight * clarity * (1.0 - mirrored);

    let from_above = finish.color * (weight * (0.75 + finish.normal.z * 0.25));
    for (light, lighting) in light.iter_mut().zip(setting.lightings) {
        *light = *light + from_above * lighting.ambient;
    }
    for &(index, lamp) in &setting.lamps {
        let mut count = u32x16::splat(simd, 0);
        for &bits in lit {
            count += (bits >> index as u32) & 1;
        }
        if count.simd_eq(0).all_true() {
            continue;
        }
        let visible = count.to_float::<f32x16<S>>() * (weight * (1.0 / lit.len() as f32));
        let sent = reflect(simd, &lamp, point, heading, &finish) * visible;
        let on_slide = match &lamp.source {
            Source::Projector { camera, .. } => {
                Some(Footprints::new(camera, [point, spots.normal, heading], distance * setting.spread))
            }
            _ => None,
        };
        for ((light, lighting), slide) in light.iter_mut().zip(setting.lightings).zip(&setting.slides) {
            let level = lighting.levels[index];
            match &on_slide {
                _ if level == 0.0 => {}
                Some(at) => *light = *light + sent * (slide.light(simd, at) * level),
                None => *light = *light + sent * level,
            }
        }
    }

    if !path.is_mirrored && mirrored.simd_gt(0.0).any_true() {
        let rays = Rays {
            origin: point + spots.normal * (distance * LIFT),
            direction: heading - finish.normal * (heading.dot(finish.normal) * 2.0),
            reach: mirrored.simd_gt(0.0).select(zero + f32::MAX, zero - 1.0),
        };
        let onward = Path { rays, travelled: distance, weight: path.weight * clarity * mirrored, is_mirrored: true };
        shade_alone(simd, setting, &onward, &trace(simd, setting.stage, &rays), light);
    }
}

/// The light of an unshadowed lamp that goes back along `heading`: Lambert's law, and two Blinn-Phong lobes.
#[inline(always)]
fn reflect<S: Simd>(simd: S, lamp: &Lamp, point: Vec3x16<S>, heading: Vec3x16<S>, finish: &Finish<S>) -> Vec3x16<S> {
    let (offset, throw) = match lamp.source {
        Source::Bulb { position, throw, .. } => (Vec3x16::splat(simd, position) - point, throw),
        Source::Projector { camera, throw } => {
            (Vec3x16::splat(simd, camera.centre_in_world().as_vec3()) - point, throw)
        }
        Source::Distant { direction, .. } => (Vec3x16::splat(simd, direction), 1.0),
    };
    let nearness = offset.dot(offset).max(1e-30).sqrt().recip();
    let (towards, falloff) = (offset * nearness, (nearness * throw) * (nearness * throw));
    let mut lobe = (towards - heading).normalized().dot(finish.normal).max(0.72);
    for _ in 0..5 {
        lobe *= lobe;
    }
    let broad = lobe;
    // The floor keeps the powers out of the subnormal range, which is slow.
    lobe = lobe.max(0.05);
    for _ in 0..4 {
        lobe *= lobe;
    }
    let highlight = finish.gloss * (broad * 0.3 + lobe * 8.0);
    let color = finish.color + Vec3x16 { x: highlight, y: highlight, z: highlight };
    color * lamp.color * (towards.dot(finish.normal).max(0.0) * falloff)
}

/// The light from behind, and the share of the ray's light that is the surface's instead.
#[simd]
fn backdrop<S: Simd>(
    simd: S,
    setting: &Setting,
    heading: Vec3x16<S>,
    spots: &Spots<S>,
    distance: f32x16<S>,
) -> (Vec3x16<S>, f32x16<S>) {
    let (zero, is_hit) = (f32x16::splat(simd, 0.0), spots.object.simd_ne(NO_OBJECT));
    match setting.stage.backdrop {
        Backdrop::Plain(color) => (Vec3x16::splat(simd, color), is_hit.select(zero + 1.0, zero)),
        Backdrop::Sky { zenith, horizon, clouds, haze_distance } => {
            let (haze, clarity) = (Vec3x16::splat(simd, horizon), haze_distance / (distance + haze_distance));
            if is_hit.all_true() {
                return (haze, clarity);
            }
            let up = heading.z.max(0.0);
            let clear = haze.mix(Vec3x16::splat(simd, zenith), saturate(up * 1.3 / (up + 0.25)));
            let stretch = (up + 0.12).recip() * 1.6;
            let overhead = Vec3x16 { z: zero + clouds * 100.0, ..heading * stretch };
            let density = fractal(simd, overhead, stretch * stretch * setting.spread, 6, 0.55) + (clouds - 0.6);
            let cloud = Vec3x16::splat(simd, horizon.lerp(Vec3::ONE, 0.7)) * (1.0 - saturate(density - 0.25) * 0.5);
            let sky = clear.mix(cloud, saturate(density * 2.5) * saturate(up * 8.0));
            (haze.only(is_hit, sky), is_hit.select(clarity, zero))
        }
    }
}
