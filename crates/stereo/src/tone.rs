//! Bringing two exposures to the same tones.

use mvskit_geometry::Rgb;

/// Levels outside this range may be clipped, and say nothing about the exposure.
const TRUSTED: std::ops::RangeInclusive<u8> = 3..=250;

/// A pair whose highlights are darker than this is brightened, since edges are judged in levels.
const LEAST_HIGHLIGHT: f64 = 160.0;

/// For each channel, what each level becomes, in sixteenths of a level.
pub struct Curves([[u16; 256]; 3]);

impl Curves {
    #[inline(always)]
    pub fn sixteenths(&self, [red, green, blue]: Rgb) -> [u16; 3] {
        [self.0[0][usize::from(red)], self.0[1][usize::from(green)], self.0[2][usize::from(blue)]]
    }

    /// A gain and a gamma for each channel of each view, under which the colours of `matches` agree.
    ///
    /// The darker view takes the tones of the brighter, so that spoiling either one changes little.
    pub fn agreeing(matches: &[[Rgb; 2]]) -> [Self; 2] {
        let logs: [f64; 256] = std::array::from_fn(|level| (level as f64).max(0.01).ln());
        let total = |view: usize| matches.iter().flat_map(|pair| pair[view]).map(u64::from).sum::<u64>();
        let brighter = usize::from(total(1) > total(0));
        let mut peaks: Vec<u8> = matches.iter().map(|pair| pair[brighter].into_iter().fold(1, u8::max)).collect();
        let rank = peaks.len() * 99 / 100;
        let gain = if peaks.is_empty() {
            1.0
        } else {
            (LEAST_HIGHLIGHT / f64::from(*peaks.select_nth_unstable(rank).1)).max(1.0)
        };
        let sixteenths = |level: f64| ((gain * level).min(255.0) * 16.0 + 8.5) as u16;
        let mut curves = [(); 2].map(|()| Self([std::array::from_fn(|level| sixteenths(level as f64)); 3]));
        for channel in 0..3 {
            let (mut weights, mut sums, mut squares) = (0.0, [0.0; 2], [0.0; 2]);
            for pair in matches {
                let levels = [pair[brighter][channel], pair[1 - brighter][channel]];
                if levels.iter().all(|level| TRUSTED.contains(level)) {
                    // The logarithm of a dark level is mostly noise.
                    let weight = f64::from(levels[0]) + f64::from(levels[1]);
                    weights += weight;
                    for (view, level) in levels.into_iter().enumerate() {
                        sums[view] += weight * logs[usize::from(level)];
                        squares[view] += weight * logs[usize::from(level)].powi(2);
                    }
                }
            }
            if weights == 0.0 {
                continue;
            }
            let means = sums.map(|sum| sum / weights);
            let variance = |view: usize| squares[view] / weights - means[view].powi(2) + 1e-4;
            let gamma = (variance(0) / variance(1)).sqrt().clamp(0.33, 3.0);
            curves[1 - brighter].0[channel] = logs.map(|log| sixteenths((means[0] + gamma * (log - means[1])).exp()));
        }
        curves
    }
}
