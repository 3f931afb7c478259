//! Colours for the vertices: the mean of the samples around each, with finer levels counting for far more.

use glam::{Vec3, Vec4};
use mvskit_geometry::Rgb;

use crate::field::{self, CORNER_STEPS, Padded, Window, flat, flat_mut, padded_index};
use crate::grid::{Brick, Grid, ROOT, SIDE, corner};
use crate::samples::{Pyramid, Sample};

/// What a point counts for on the level above. That level only fills the gaps, and blurs little.
const INHERITED_WEIGHT: f32 = 1.0 / 128.0;

pub struct Palette<'a> {
    bins: Vec<Vec<&'a [Sample]>>,
    mean: Vec4,
}

/// Weighted sums of red, green, blue and 1 on one brick's nodes.
pub struct Tints(Box<Padded<Vec4>>);

fn weighted(sample: &Sample) -> Vec4 {
    Vec3::from_array(sample.colour.map(f32::from)).extend(1.0) * sample.count
}

impl<'a> Palette<'a> {
    pub fn new(grid: &Grid, pyramid: &'a Pyramid) -> Self {
        let bin = |level| grid.bin(level, pyramid.at(level), |sample| sample.position);
        let mean = Sample { count: 1.0, ..Sample::mean(pyramid.at(ROOT).iter().copied()) };
        Self { bins: (ROOT..=grid.finest_level()).map(bin).collect(), mean: weighted(&mean) }
    }

    /// The tints of a brick, from those of its parent.
    #[inline(never)]
    pub fn tints(&self, brick: &Brick, parent: Option<&Tints>) -> Tints {
        let [x, y, z] = (brick.coordinates & 1).to_array().map(|half| 4 * half as usize);
        let inherited = |k: usize, j: usize, i: usize| parent.map_or(self.mean, |parent| parent.0[z + k][y + j][x + i]);
        let window: Window<Vec4> = std::array::from_fn(|k| {
            std::array::from_fn(|j| std::array::from_fn(|i| inherited(k, j, i) * INHERITED_WEIGHT))
        });
        let mut tints = Box::<Padded<Vec4>>::default();
        field::prolong(&window, &mut tints);
        brick.for_each_near(
            &self.bins[(brick.level - ROOT) as usize],
            |sample| sample.position,
            2.0,
            |sample, local| {
                if local.min_element() > -1.0 {
                    let (cell, weights) = field::trilinear(local, SIDE);
                    for (node, weight) in (0..8).map(|octant| cell + corner(octant)).zip(weights) {
                        if node.max_element() <= SIDE {
                            flat_mut(&mut tints)[padded_index(node)] += weighted(sample) * weight;
                        }
                    }
                }
            },
        );
        Tints(tints)
    }
}

impl Tints {
    pub fn colour_at(&self, local: Vec3) -> Rgb {
        let (cell, weights) = field::trilinear(local.max(Vec3::ZERO), SIDE - 1);
        let nodes = &flat(&self.0)[padded_index(cell)..];
        let sum: Vec4 = CORNER_STEPS.iter().zip(weights).map(|(&step, weight)| nodes[step] * weight).sum();
        (sum.truncate() / sum.w + 0.5).to_array().map(|channel| channel as u8)
    }
}
