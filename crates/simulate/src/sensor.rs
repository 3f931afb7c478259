//! From light to 8-bit levels.

use fearless_simd::{Select, Simd, f32x16, prelude::*, u32x16};
use mvskit_geometry::Rgb;
use mvskit_render::lanes::{LANES, Vec3x16};

use crate::noise::{saturate, scramble, signed};
use crate::random::Random;

/// A camera's faults. Levels run from 0 to 255.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Sensor {
    /// The standard deviation of the noise, which is new in every image.
    pub noise_levels: f32,
    /// The mean dark current. Each pixel and channel has its own, up to twice this, in every image.
    pub dark_levels: f32,
    /// The share of pixels that are stuck, half of them at 0 and half at 255.
    pub dead_share: f32,
    /// Levels follow the light. Otherwise they follow its square root, as in most photographs.
    pub is_linear: bool,
    /// Decides each pixel's dark current, and which pixels are stuck.
    pub seed: u64,
}

impl Default for Sensor {
    fn default() -> Self {
        Self { noise_levels: 1.0, dark_levels: 0.0, dead_share: 0.0, is_linear: false, seed: 0 }
    }
}

/// A sensor as it takes one image.
pub(crate) struct Readout {
    sensor: Sensor,
    gain: f32,
    noise_key: u32,
    fault_key: u32,
}

impl Readout {
    pub fn new(sensor: Sensor, gain: f32, noise_seed: u64, image: usize) -> Self {
        let noise_key = Random::new(noise_seed, 1 + image as u64).bits();
        Self { sensor, gain, noise_key, fault_key: Random::new(sensor.seed, 0).bits() }
    }

    /// Reads up to sixteen pixels, the first of which has the number `first` in its image.
    #[inline(always)]
    pub fn read<S: Simd>(&self, simd: S, light: Vec3x16<S>, first: usize, pixels: &mut [Rgb]) {
        let lanes: [u32; LANES] = std::array::from_fn(|lane| lane as u32);
        // Scrambled before the keys go in, or one image's noise would be another's, rearranged in blocks.
        let pixel = scramble(u32x16::from_slice(simd, &lanes) + first as u32);
        let stuck = signed(pixel ^ self.fault_key);
        let red = self.channel(light.x, pixel + 1, stuck);
        let green = self.channel(light.y, pixel + 2, stuck);
        let packed = (red | (green << 8) | (self.channel(light.z, pixel + 3, stuck) << 16)).to_array();
        for (pixel, packed) in pixels.iter_mut().zip(packed) {
            let [levels @ .., _] = packed.to_le_bytes();
            *pixel = levels;
        }
    }

    #[inline(always)]
    fn channel<S: Simd>(&self, light: f32x16<S>, key: u32x16<S>, stuck: f32x16<S>) -> u32x16<S> {
        let Sensor { noise_levels, dark_levels, dead_share, is_linear, .. } = self.sensor;
        let light = (light * self.gain).max(0.0);
        let mut level = if is_linear { light } else { light.sqrt() } * 255.0;
        // The sum of four random bytes is close to normal, with a mean of 510 and a deviation of 147.8.
        let bits = scramble(key ^ self.noise_key);
        let pairs = (bits & 0x00FF_00FF) + ((bits >> 8) & 0x00FF_00FF);
        level += (((pairs & 0xFFFF) + (pairs >> 16)).to_float::<f32x16<S>>() - 510.0) * (noise_levels / 147.8);
        if dark_levels != 0.0 {
            level += (signed(key ^ self.fault_key) + 1.0) * dark_levels;
        }
        if dead_share != 0.0 {
            level = stuck.abs().simd_lt(dead_share).select(saturate(stuck * 1e30) * 255.0, level);
        }
        (level + 0.5).max(0.0).min(255.0).to_int()
    }
}
