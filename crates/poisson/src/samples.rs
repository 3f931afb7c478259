//! The points, merged into one sample for each occupied cell of each level.

use glam::{DVec3, Vec3};
use mvskit_geometry::{Progress, Rgb};
use rayon::prelude::*;

use crate::domain::Domain;
use crate::grid::{ROOT, cell_of, morton};
use crate::{Cloud, Error, MAX_POINTS, MIN_POINTS, Result, Settings};

/// What a cell at depth 12 leaves of a 64-bit sort key.
const INDEX_BITS: u32 = 28;
const _: () = assert!(MAX_POINTS <= 1 << INDEX_BITS);

/// The mean of the points in one cell.
#[derive(Clone, Copy)]
pub struct Sample {
    pub position: Vec3,
    pub count: f32,
    pub colour: Rgb,
}

impl Sample {
    pub fn mean(parts: impl IntoIterator<Item = Sample>) -> Self {
        let (mut position, mut colour, mut count) = (DVec3::ZERO, DVec3::ZERO, 0.0);
        for part in parts {
            let weight = f64::from(part.count);
            position += weight * part.position.as_dvec3();
            colour += weight * DVec3::from_array(part.colour.map(f64::from));
            count += weight;
        }
        let colour = (colour / count + 0.5).to_array().map(|channel| channel as u8);
        Self { position: (position / count).as_vec3(), count: count as f32, colour }
    }
}

/// The samples of every level from the root down, each in Morton order.
pub struct Pyramid {
    levels: Vec<Vec<Sample>>,
}

impl Pyramid {
    /// Also gives the unit normal of each finest sample, which is zero where there is none.
    pub fn new(
        cloud: Cloud,
        used: Vec<u32>,
        domain: &Domain,
        finest_level: u32,
        progress: &dyn Progress,
    ) -> Result<(Self, Vec<Vec3>)> {
        progress.check()?;
        let position = |index: u32| domain.to_unit(cloud.positions.get(index as usize));
        // Counting cells from the corner of the middle half keeps their order, and leaves room for the index.
        let key = |index: u32| morton(cell_of(position(index), finest_level) - (1_i32 << (finest_level - 2)));
        let mut order: Vec<u64> =
            used.into_par_iter().map(|index| key(index) << INDEX_BITS | u64::from(index)).collect();
        progress.check()?;
        order.par_sort_unstable();
        progress.check()?;
        let (finest, normals): (Vec<Sample>, Vec<Vec3>) = order
            .par_chunk_by(|a, b| a >> INDEX_BITS == b >> INDEX_BITS)
            .map(|cell| {
                let indices = || cell.iter().map(|entry| (entry % (1 << INDEX_BITS)) as u32);
                let sample = Sample::mean(indices().map(|index| Sample {
                    position: position(index),
                    count: 1.0,
                    colour: cloud.colors.map_or([0; 3], |colours| colours[index as usize]),
                }));
                let normals = indices().filter_map(|index| unit_normal(cloud.normals?[index as usize]));
                (sample, normals.sum::<Vec3>().normalize_or_zero())
            })
            .unzip();
        drop(order);
        progress.check()?;
        if finest.len() < MIN_POINTS {
            return Err(Error::Clumped { cells: finest.len(), cell_size: domain.cell_size(finest_level - 1) });
        }

        let mut levels = vec![finest];
        for level in (ROOT..finest_level).rev() {
            let cells = levels[0].par_chunk_by(|a, b| cell_of(a.position, level) == cell_of(b.position, level));
            levels.insert(0, cells.map(|cell| Sample::mean(cell.iter().copied())).collect());
        }
        Ok((Self { levels }, normals))
    }

    pub fn finest_level(&self) -> u32 {
        ROOT + self.levels.len() as u32 - 1
    }

    pub fn at(&self, level: u32) -> &[Sample] {
        &self.levels[(level - ROOT) as usize]
    }

    pub fn finest(&self) -> &[Sample] {
        self.at(self.finest_level())
    }

    /// The mean over all points of a value that is known for each finest sample.
    pub fn mean_of(&self, value: impl Fn(usize, &Sample) -> f32 + Sync) -> f32 {
        const CHUNK: usize = 1 << 12;
        let sums: Vec<f64> = (self.finest().par_chunks(CHUNK).enumerate())
            .map(|(chunk, samples)| {
                let indexed = (chunk * CHUNK..).zip(samples);
                indexed.map(|(index, sample)| f64::from(sample.count * value(index, sample))).sum()
            })
            .collect();
        (sums.iter().sum::<f64>() / self.at(ROOT).iter().map(|sample| f64::from(sample.count)).sum::<f64>()) as f32
    }
}

#[inline]
pub fn unit_normal(normal: [f32; 3]) -> Option<Vec3> {
    Vec3::from_array(normal).try_normalize()
}

/// Checks the arrays' lengths, and gives the cloud's normals unless they are to be estimated.
pub fn usable_normals<'a>(
    cloud: Cloud<'a>,
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<Option<&'a [[f32; 3]]>> {
    let points = cloud.positions.len();
    if points > MAX_POINTS {
        return Err(Error::TooManyPoints(points));
    }
    let lengths = [cloud.normals.map(<[_]>::len), cloud.colors.map(<[_]>::len)];
    if let Some(values) = lengths.into_iter().flatten().find(|&values| values != points) {
        return Err(Error::Lengths { points, values });
    }
    let Some(normals) = cloud.normals.filter(|_| !settings.estimate_normals) else { return Ok(None) };
    let finite = || (0..points).into_par_iter().filter(|&index| cloud.positions.get(index).is_finite());
    let missing = finite().filter(|&index| unit_normal(normals[index]).is_none()).count();
    if missing > 0 && 2 * missing > finite().count() {
        progress.warn(&format!("{missing} of {points} normals are zero or not finite, so all are estimated afresh"));
        return Ok(None);
    }
    Ok(Some(normals))
}

/// Normals that were fitted but never oriented give foam. Samples next to each other in Morton order show it.
pub fn check_oriented(normals: &[Vec3]) -> Result<()> {
    let opposed = normals.par_windows(2).filter(|pair| pair[0].dot(pair[1]) < -0.8).count();
    if opposed > 20 && opposed > normals.len() / 8 {
        return Err(Error::Unoriented { percent: 100 * opposed / normals.len() });
    }
    Ok(())
}
