//! The colours of materials at sixteen points.

use fearless_simd::{Select, Simd, f32x16, prelude::*};
use fearless_simd_macros::simd;
use glam::Vec3;
use mvskit_render::lanes::Vec3x16;

use crate::noise::{FILTER_PX, fade, fractal, per_cell, saturate, smooth, step, stripes};
use crate::{Material, Pattern};

/// Pixels on a surface, in the frame of its object.
#[derive(Clone, Copy)]
pub struct Patch<S: Simd> {
    pub point: Vec3x16<S>,
    pub normal: Vec3x16<S>,
    /// The length that a pixel covers.
    pub width: f32x16<S>,
    /// Makes the random fields of objects differ.
    pub shift: Vec3,
}

impl<S: Simd> Patch<S> {
    #[inline(always)]
    fn in_units_of(&self, size: f32) -> Self {
        Self { point: self.point * size.recip(), width: self.width * size.recip(), ..*self }
    }

    /// Coordinates in the nearest coordinate plane; the second runs up a wall or a roof.
    #[inline(always)]
    fn flattened(&self) -> (f32x16<S>, f32x16<S>) {
        let (Vec3x16 { x, y, z }, normal) = (self.point, self.normal);
        let is_level = normal.z.abs().simd_gt(0.95);
        ((!is_level & normal.x.abs().simd_gt(normal.y.abs())).select(y, x), is_level.select(y, z))
    }

    #[inline(always)]
    fn fractal(&self, simd: S, scale: f32, octaves: u32, gain: f32) -> f32x16<S> {
        fractal(simd, self.point * scale + self.shift, self.width * scale, octaves, gain)
    }
}

/// The colour, and the tilt to add to the normal.
#[simd]
pub fn evaluate<S: Simd>(simd: S, material: &Material, patch: &Patch<S>) -> (Vec3x16<S>, Vec3x16<S>) {
    let [first, second, third] = material.colors;
    let colors = [Vec3x16::splat(simd, first), Vec3x16::splat(simd, second), Vec3x16::splat(simd, third)];
    let unit = patch.in_units_of(material.size);
    let mut color = match material.pattern {
        Pattern::Plain => colors[0],
        Pattern::Checkerboard { columns, rows } => colors[0].mix(colors[1], checkerboard(&unit, columns, rows)),
        Pattern::Stone => stone(simd, &unit, &colors),
        Pattern::Wood => wood(simd, &unit, &colors),
        Pattern::Bricks => bricks(simd, &unit, &colors),
        Pattern::Glaze => glaze(simd, &unit, &colors),
        Pattern::Print => print(simd, &unit, &colors),
        Pattern::Plaid => plaid(simd, &unit, &colors),
    };
    if material.grain != 0.0 {
        let grain = patch.fractal(simd, 1.0 / (16.0 * material.grain_size), 5, 1.12);
        color = color * (1.0 + grain * (0.8 * material.grain)).max(0.05);
    }
    let mut tilt = Vec3x16::splat(simd, Vec3::ZERO);
    if material.bump != 0.0 {
        let Patch { point, width, .. } = patch.in_units_of(3.0 * material.grain_size);
        let (y, z) = (smooth(simd, point + Vec3::splat(31.4)), smooth(simd, point + Vec3::splat(57.7)));
        tilt = Vec3x16 { x: smooth(simd, point), y, z } * (fade(width) * (material.bump * material.contrast));
    }
    let Vec3x16 { x, y, z } = colors[0] + (color - colors[0]) * material.contrast;
    (Vec3x16 { x: saturate(x), y: saturate(y), z: saturate(z) }, tilt)
}

#[inline(always)]
fn checkerboard<S: Simd>(patch: &Patch<S>, columns: u32, rows: u32) -> f32x16<S> {
    let (Vec3x16 { x, y, .. }, width) = (patch.point, patch.width);
    let inside = step(x.min(columns as f32 - x), width) * step(y.min(rows as f32 - y), width);
    // Held away from the rim, where `inside` alone draws the edge.
    let x = x.max(0.5).min(columns as f32 - 0.5);
    let y = y.max(0.5).min(rows as f32 - 0.5);
    let (across, up) = (squares(x, width), squares(y, width));
    inside * (across * up + (1.0 - across) * (1.0 - up))
}

/// Alternate unit stripes. One wide box would pull their edges towards the pixel grid, and spoil a calibration.
/// Three boxes a third of a pixel apart do not.
#[inline(always)]
fn squares<S: Simd>(x: f32x16<S>, width: f32x16<S>) -> f32x16<S> {
    let (x, pixel) = (x * 0.5, width * (0.5 / FILTER_PX));
    let third = pixel * (1.0 / 3.0);
    (stripes(x - third, 0.5, pixel) + stripes(x, 0.5, pixel) + stripes(x + third, 0.5, pixel)) * (1.0 / 3.0)
}

#[simd]
fn stone<S: Simd>(simd: S, patch: &Patch<S>, colors: &[Vec3x16<S>; 3]) -> Vec3x16<S> {
    let clouds = patch.fractal(simd, 1.0, 6, 0.7);
    let vein = (patch.fractal(simd, 0.6, 5, 0.5) + clouds * 0.1).abs();
    let blur = patch.width * 1.5 + 0.05;
    let veined = saturate(1.0 - vein / blur) * (0.04 / blur);
    colors[0].mix(colors[1], saturate(clouds * 0.9 + 0.45)).mix(colors[2], veined)
}

#[simd]
fn wood<S: Simd>(simd: S, patch: &Patch<S>, colors: &[Vec3x16<S>; 3]) -> Vec3x16<S> {
    let along = Patch { point: patch.point * Vec3::new(0.09, 1.0, 1.0), ..*patch };
    let ring = patch.point.y * 0.8 + patch.point.z * 0.6 + along.fractal(simd, 0.17, 4, 0.42) * 4.5;
    let late_wood = stripes(ring, 0.35, patch.width * 1.5 + 0.3);
    let fibres = along.fractal(simd, 2.0, 4, 0.9);
    colors[0].mix(colors[1], saturate(late_wood * 0.55 + fibres * 0.35 + 0.15))
}

#[simd]
fn bricks<S: Simd>(simd: S, patch: &Patch<S>, colors: &[Vec3x16<S>; 3]) -> Vec3x16<S> {
    const COURSES: f32 = 2.6;
    let (x, y) = patch.flattened();
    let (y, course_width) = (y * COURSES, patch.width * COURSES);
    let x = x + y.floor() * 0.5;
    let brick = stripes(x - 0.03, 0.94, patch.width) * stripes(y - 0.08, 0.84, course_width);
    let own = fade(course_width * 1.5);
    let shade = 1.0 + (per_cell(x, y, 1) - 0.5) * own * 0.6 + patch.fractal(simd, 0.15, 3, 0.7) * 0.2;
    colors[2].mix(colors[0].mix(colors[1], (per_cell(x, y, 0) - 0.5) * own + 0.5) * shade, brick)
}

#[simd]
fn glaze<S: Simd>(simd: S, patch: &Patch<S>, colors: &[Vec3x16<S>; 3]) -> Vec3x16<S> {
    let (level, blur) = (patch.fractal(simd, 1.0, 3, 0.5), patch.width * 1.8 + 0.01);
    let outline = step(0.025 - (level - 0.04).abs(), blur) * (0.05 / blur).min(1.0);
    let dots = step(patch.fractal(simd, 4.5, 1, 1.0) - 0.35, blur * 4.5);
    let patches = colors[1].mix(colors[0], dots * 0.8);
    colors[0].mix(patches, step(level - 0.16, blur)).mix(colors[2], step(-0.3 - level, blur)).mix(colors[1], outline)
}

#[simd]
fn print<S: Simd>(simd: S, patch: &Patch<S>, colors: &[Vec3x16<S>; 3]) -> Vec3x16<S> {
    let ((x, y), width) = (patch.flattened(), patch.width);
    let salt = patch.shift.x.to_bits();
    // Each letter is a random choice among the strokes of a seven-segment digit.
    let (column, row) = (x * 3.2, y * 3.0);
    let (stem, bar) = (stripes(column, 0.36, width * 3.2), stripes(row + 0.12, 0.3, width * 3.0));
    let in_letter = stripes(x * 1.6, 0.68, width * 1.6) * stripes(y + 0.04, 0.77, width);
    let has_stem = per_cell(column + 0.3, row, salt).simd_lt(0.68).select(stem, stem * 0.0);
    let has_bar = per_cell(x * 1.6 + 0.1, row + 0.5, salt ^ 1).simd_lt(0.6).select(bar, bar * 0.0);
    let in_word = per_cell(x * 1.6 + 0.1, y + 0.1, salt ^ 2).simd_lt(0.85).select(in_letter, in_letter * 0.0);
    let ink = 0.25 + (has_stem.max(has_bar) * in_word - 0.25) * fade(width * 3.0);
    let picture = colors[2].mix(colors[0], saturate(patch.fractal(simd, 0.5, 5, 0.65) * 1.2 + 0.2));
    let in_picture = stripes(y * (1.0 / 9.0) + 0.013, 4.0 / 9.0, width * (1.0 / 9.0));
    colors[0].mix(colors[1], ink).mix(picture, in_picture)
}

#[simd]
fn plaid<S: Simd>(simd: S, patch: &Patch<S>, colors: &[Vec3x16<S>; 3]) -> Vec3x16<S> {
    let ((x, y), width) = (patch.flattened(), patch.width);
    let crease = patch.fractal(simd, 0.7, 2, 0.5) * 0.06;
    let (x, y) = (x + crease, y - crease);
    let broad = (stripes(x, 0.4, width) + stripes(y, 0.4, width)) * 0.5;
    let narrow = (stripes(x - 0.66, 0.08, width) + stripes(y - 0.66, 0.08, width)) * 0.5;
    let twill = stripes((x + y) * 18.0, 0.5, width * 30.0 + 0.2);
    colors[0].mix(colors[1], broad).mix(colors[2], narrow) * (0.85 + twill * 0.3)
}
