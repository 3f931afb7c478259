//! Telling from a few pixels of each photograph whether they are the patterns, and in order.

use mvskit_geometry::Image;

use super::{Frame, LEVEL, Patterns};

/// Enough for the one edge of the coarsest stripes to cross some dozens.
const SAMPLES: usize = 1 << 16;
/// With fewer lit samples, nothing is concluded.
const FEWEST: usize = 100;

/// How photographs depart from the sequence. The numbers are places in it, from 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// The second, which is at fault, shows the same as the first.
    Repeated(usize, usize),
    /// This one and the next are not each other's inverse.
    NotInverse(usize),
    /// This one and the next are a pair, but their stripes do not halve those before them.
    OutOfOrder(usize),
    /// This one follows a whole sequence.
    Surplus(usize),
    /// The last but one is not white, or the last not black.
    NotPlain {
        /// The one at fault.
        index: usize,
        /// Whether it should be white.
        is_white: bool,
        /// The brightest or the darkest instead.
        likely: usize,
    },
}

impl Fault {
    /// Where it shows first.
    pub fn place(&self) -> usize {
        let (Self::Repeated(_, index)
        | Self::NotInverse(index)
        | Self::OutOfOrder(index)
        | Self::Surplus(index)
        | Self::NotPlain { index, .. }) = *self;
        index
    }

    /// A clause, in which `name` words each photograph.
    pub fn describe(&self, name: &dyn Fn(usize) -> String) -> String {
        match *self {
            Self::Repeated(first, second) => format!("{} shows the same as {}", name(second), name(first)),
            Self::NotInverse(index) => format!("{} is not the inverse of {}", name(index + 1), name(index)),
            Self::OutOfOrder(index) => format!(
                "the stripes of {} and {} do not halve those before them, as if the two were swapped or misplaced",
                name(index),
                name(index + 1)
            ),
            Self::Surplus(index) => format!("{} follows the black image", name(index)),
            Self::NotPlain { index, is_white, likely } => {
                let (colour, most) = if is_white { ("white", "brightest") } else { ("black", "darkest") };
                format!("{} is not the {colour} image; the {most} is {}", name(index), name(likely))
            }
        }
    }
}

/// The same few pixels of any photograph.
pub fn sample(image: &Image<u16>) -> Vec<u16> {
    let pixels = image.pixels();
    let step = pixels.len().div_ceil(SAMPLES).max(1);
    // Scattered within each step, or the samples would line up with stripes.
    let scattered =
        |(index, run): (usize, &[u16])| run[((index as u32).wrapping_mul(0x9E37_79B1) >> 12) as usize % run.len()];
    pixels.chunks(step).enumerate().map(scattered).collect()
}

/// For each photograph, the best lit samples, from 0 at a sample's darkest to 1 at its brightest.
struct Shares(Vec<Vec<f32>>);

/// The first fault in photographs of which `samples` are the [`sample`]s. There may be too many or too few.
pub fn first_fault(patterns: &Patterns, samples: &[Vec<u16>], min_contrast: u16) -> Option<Fault> {
    let shares = Shares::new(samples, min_contrast)?;
    let in_stripes = || shares.fault_in_stripes(patterns);
    let in_plain = || shares.fault_in_plain(samples.len().min(patterns.count()).checked_sub(2)?);
    if samples.len() == patterns.count() {
        // White and black in the wrong place upset all the stripes, and are the better clue.
        in_plain().or_else(in_stripes)
    } else {
        in_stripes().or_else(in_plain).or((samples.len() > patterns.count()).then(|| Fault::Surplus(patterns.count())))
    }
}

impl Shares {
    fn new(samples: &[Vec<u16>], min_contrast: u16) -> Option<Self> {
        let (mut low, mut high) = (samples.first()?.clone(), samples.first()?.clone());
        for levels in samples {
            for ((low, high), &level) in low.iter_mut().zip(&mut high).zip(levels) {
                (*low, *high) = (level.min(*low), level.max(*high));
            }
        }
        let range = |at: usize| high[at] - low[at];
        let mut lit: Vec<_> = (0..low.len()).filter(|&at| range(at) >= min_contrast.max(1)).collect();
        // Saturated pixels can be bright under both a pattern and its inverse, so they come last.
        let half = lit.len().checked_sub(2 * FEWEST).map(|_| lit.len() / 2)?;
        lit.select_nth_unstable_by_key(half, |&at| (high[at] >= 254 * LEVEL, u16::MAX - range(at), at));
        lit.truncate(half);
        let share = |levels: &[u16], at: usize| f32::from(levels[at] - low[at]) / f32::from(range(at));
        Some(Self(samples.iter().map(|levels| lit.iter().map(|&at| share(levels, at)).collect()).collect()))
    }

    /// The part of the samples for which `test` holds of two photographs.
    fn part(&self, first: usize, second: usize, test: impl Fn(f32, f32) -> bool) -> f32 {
        let passed = self.0[first].iter().zip(&self.0[second]).filter(|&(&one, &other)| test(one, other)).count();
        passed as f32 / self.0[first].len() as f32
    }

    fn fault_in_plain(&self, white: usize) -> Option<Fault> {
        [(white, true), (white + 1, false)].into_iter().find_map(|(index, is_white)| {
            let error = |share: f32| if is_white { 1.0 - share } else { share };
            if self.part(index, index, |share, _| error(share) > 0.45) < 0.2 {
                return None;
            }
            let total = |index: usize| self.0[index].iter().map(|&share| error(share)).sum::<f32>() as u32;
            Some(Fault::NotPlain { index, is_white, likely: (0..self.0.len()).min_by_key(|&index| total(index))? })
        })
    }

    fn fault_in_stripes(&self, patterns: &Patterns) -> Option<Fault> {
        let mut cells = Vec::new();
        for (index, frame) in patterns.frames().enumerate().take(self.0.len() - 1).step_by(2) {
            let Frame::Stripes { axis, bit, .. } = frame else { break };
            // Fine stripes may blur to an even grey, which a camera's tone curve can make look bright.
            let is_coarse = bit >= 3;
            let alike = |one: f32, other: f32| one.max(other) < 0.2 || (is_coarse && one.min(other) > 0.85);
            if self.part(index, index + 1, alike) > 0.1 || self.is_uneven(index) {
                return Some(self.repeated(index).unwrap_or(Fault::NotInverse(index)));
            }
            if bit + 1 == patterns.bits()[axis] {
                cells = vec![Cell { is_odd: false, edges: [1.0; 2] }; self.0[index].len()];
            }
            if !self.halves(index, &mut cells) {
                return Some(self.repeated(index).unwrap_or(Fault::OutOfOrder(index)));
            }
        }
        None
    }

    /// Blurred stripes and their inverse add up to nearly even light, which varies far less than their difference.
    fn is_uneven(&self, index: usize) -> bool {
        let deviation = |sign: f32| {
            let values = self.0[index].iter().zip(&self.0[index + 1]).map(|(one, other)| one + sign * other);
            let mean = values.clone().sum::<f32>() / values.len() as f32;
            (values.clone().map(|value| (value - mean).powi(2)).sum::<f32>() / values.len() as f32).sqrt()
        };
        deviation(1.0) > (0.7 * deviation(-1.0)).max(0.22)
    }

    /// A pixel on an edge of its cell must land in the half at that edge.
    fn halves(&self, index: usize, cells: &mut [Cell]) -> bool {
        let (mut on_edge, mut astray) = (0, 0);
        for ((cell, pattern), inverse) in cells.iter_mut().zip(&self.0[index]).zip(&self.0[index + 1]) {
            let (half, strength) = (usize::from((pattern > inverse) != cell.is_odd), (pattern - inverse).abs());
            let (kept, left_behind) = (cell.edges[half], cell.edges[1 - half]);
            if strength > 0.35 && kept.min(left_behind) < 0.25 && kept.max(left_behind) > 0.5 {
                on_edge += 1;
                astray += usize::from(left_behind < kept);
            }
            (cell.edges[1 - half], cell.is_odd) = (strength, half == 1);
        }
        astray < 6 || 3 * astray < on_edge
    }

    /// A photograph that one of the pair at `index` is a copy of.
    fn repeated(&self, index: usize) -> Option<Fault> {
        let is_striped = |at: usize| (0.1..0.9).contains(&self.part(at, at, |share, _| share < 0.3));
        let is_same = |one: usize, other: usize| self.part(one, other, |one, other| (one - other).abs() > 0.25) < 0.01;
        [index + 1, index].into_iter().filter(|&at| is_striped(at)).find_map(|at| {
            (0..self.0.len()).find(|&other| other != at && is_same(at, other)).map(|other| Fault::Repeated(other, at))
        })
    }
}

/// Where a sample lies so far.
#[derive(Clone, Copy)]
struct Cell {
    is_odd: bool,
    /// How clearly it read the bits of the lower and the upper edge.
    edges: [f32; 2],
}
