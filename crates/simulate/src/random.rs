//! The seeded choices that make scenes differ.

use glam::Vec3;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::rgb;

pub struct Random(ChaCha8Rng);

impl Random {
    /// Streams of one seed are independent.
    pub fn new(seed: u64, stream: u64) -> Self {
        let mut generator = ChaCha8Rng::seed_from_u64(seed);
        generator.set_stream(stream);
        Self(generator)
    }

    pub fn bits(&mut self) -> u32 {
        self.0.random()
    }

    pub fn between(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * self.0.random::<f32>()
    }

    /// From `low` to `high`, both included.
    pub fn count(&mut self, low: u32, high: u32) -> u32 {
        self.0.random_range(low..=high)
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.count(0, choices.len() as u32 - 1) as usize]
    }

    pub fn shuffled<T, const N: usize>(&mut self, mut items: [T; N]) -> [T; N] {
        items.shuffle(&mut self.0);
        items
    }

    /// A point in the cube from -1 to 1.
    pub fn offset(&mut self) -> Vec3 {
        Vec3::from_array([(); 3].map(|()| self.between(-1.0, 1.0)))
    }

    /// One of the colours `0xRRGGBB`, a little lighter or darker.
    pub fn color(&mut self, choices: &[u32]) -> Vec3 {
        rgb(self.pick(choices)) * self.between(0.85, 1.1)
    }
}
