//! A photograph at each power of two, read between its pixels.

use glam::{DVec2, Vec2, Vec4};
use mvskit_geometry::{Image, Size};

/// The coarsest level is the last whose shorter side has this many pixels.
const LEAST_SIDE: usize = 24;

pub struct Pyramid<'a> {
    full: &'a Image<u16>,
    halves: Vec<Image<u16>>,
}

impl<'a> Pyramid<'a> {
    pub fn new(full: &'a Image<u16>) -> Self {
        let halve = |image: &Image<u16>| (image.width().min(image.height()) >= 2 * LEAST_SIDE).then(|| halved(image));
        Self { full, halves: std::iter::successors(halve(full), halve).collect() }
    }

    /// Level 0 is the photograph. Past the coarsest, that is given.
    pub fn level(&self, index: usize) -> Level<'_> {
        let index = index.min(self.halves.len());
        Level { image: index.checked_sub(1).map_or(self.full, |half| &self.halves[half]), step_px: (1 << index) as f64 }
    }

    /// From fine to coarse.
    pub fn levels(&self) -> impl DoubleEndedIterator<Item = Level<'_>> {
        (0..=self.halves.len()).map(|index| self.level(index))
    }
}

fn halved(image: &Image<u16>) -> Image<u16> {
    let mut half = Image::filled(Size::new(image.width() / 2, image.height() / 2), 0);
    for (y, row) in half.pixels_mut().chunks_mut(image.width() / 2).enumerate() {
        let [upper, lower] = [2 * y, 2 * y + 1].map(|y| image.row(y).as_chunks::<2>().0);
        for ((mean, &[a, b]), &[c, d]) in row.iter_mut().zip(upper).zip(lower) {
            *mean = ((u32::from(a) + u32::from(b) + u32::from(c) + u32::from(d) + 2) / 4) as u16;
        }
    }
    half
}

#[derive(Clone, Copy)]
pub struct Level<'a> {
    pub image: &'a Image<u16>,
    /// The side of one of its pixels, in the photograph's.
    pub step_px: f64,
}

#[derive(Clone, Copy)]
pub struct Sample {
    pub value: f32,
    /// For each of the level's pixels.
    pub gradient: Vec2,
}

impl Level<'_> {
    /// A point of the photograph, in this level's pixels.
    pub fn local(&self, at_px: DVec2) -> Vec2 {
        ((at_px + 0.5) / self.step_px - 0.5).as_vec2()
    }

    /// A point of this level, in the photograph's pixels.
    pub fn global(&self, at: Vec2) -> DVec2 {
        (at.as_dvec2() + 0.5) * self.step_px - 0.5
    }

    /// The cubic B-spline over the pixels. Unlike bilinear sampling it blurs every position alike, so that corners are
    /// not drawn to the pixel grid. `None` outside the image.
    #[inline(always)]
    pub fn sample(&self, at: Vec2) -> Option<Sample> {
        let (width, height) = (self.image.width() as i32, self.image.height() as i32);
        if !(at.cmpge(Vec2::ZERO).all() && at.cmplt(Vec2::new(width as f32, height as f32) - 1.0).all()) {
            return None;
        }
        let cell = at.as_ivec2();
        let rows = if cell.min_element() >= 1 && cell.x + 2 < width && cell.y + 2 < height {
            let block = &self.image.pixels()[(cell.y - 1) as usize * width as usize + cell.x as usize - 1..];
            let row = |row: usize| Vec4::from(block[row * width as usize..][..4].as_chunks().0[0].map(f32::from));
            [row(0), row(1), row(2), row(3)]
        } else {
            self.clamped_block(cell.x, cell.y)
        };
        let fraction = at - cell.as_vec2();
        let ((across, across_slope), (down, down_slope)) = (spline(fraction.x), spline(fraction.y));
        let mix = |weights: Vec4| rows[0] * weights.x + rows[1] * weights.y + rows[2] * weights.z + rows[3] * weights.w;
        let row = mix(down);
        Some(Sample { value: row.dot(across), gradient: Vec2::new(row.dot(across_slope), mix(down_slope).dot(across)) })
    }

    #[cold]
    fn clamped_block(&self, x: i32, y: i32) -> [Vec4; 4] {
        let taps = |at: i32, side: usize| [-1, 0, 1, 2].map(|tap| (at + tap).clamp(0, side as i32 - 1) as usize);
        let columns = taps(x, self.image.width());
        taps(y, self.image.height()).map(|y| columns.map(|x| f32::from(self.image[(x, y)])).into())
    }
}

/// The weights of four taps, and their derivatives.
#[inline(always)]
fn spline(t: f32) -> (Vec4, Vec4) {
    let [constant, linear, square, cube] =
        [[1.0, 4.0, 1.0, 0.0], [-3.0, 0.0, 3.0, 0.0], [3.0, -6.0, 3.0, 0.0], [-1.0, 3.0, -3.0, 1.0]]
            .map(|terms| Vec4::from(terms) / 6.0);
    (((cube * t + square) * t + linear) * t + constant, (cube * 3.0 * t + square * 2.0) * t + linear)
}
