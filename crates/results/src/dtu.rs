//! The result of `score dtu`.

use std::collections::BTreeMap;

use mvskit_score::cull::Culled;
use mvskit_score::dtu::{DtuScore, DtuSettings, Variation};
use serde::{Deserialize, Serialize};

use crate::{ErrorSample, Header, InputFile};

/// The number of bins in [`ScanResult::histograms`].
pub const HISTOGRAM_BINS: usize = 100;

/// One method's scores on one or more scans.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DtuResult {
    /// The schema, the program, the name and the tags.
    #[serde(flatten)]
    pub header: Header,
    /// How all of the scans were scored.
    pub protocol: Protocol,
    /// The list of scans that was asked for, if it has a name.
    pub split: Option<String>,
    /// The scored scans, in order.
    pub scans: Vec<ScanResult>,
    /// The scans that were asked for and have no score.
    pub unscored: Vec<Unscored>,
    /// The unweighted mean over `scans`. Absent while any scan is unscored, or has no completeness.
    pub mean: Option<Mean>,
}

/// Everything that makes two scores comparable or not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Protocol {
    /// The rules and their constants.
    #[serde(flatten)]
    pub settings: DtuSettings,
    /// The culling preset, if one was applied.
    pub cull: Option<String>,
    /// The alignment to the reference, if one was fitted.
    pub align: Option<String>,
    /// The flags by which `settings` depart from the published protocol.
    pub changes: Vec<String>,
}

/// A value for each direction.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct BothWays<T> {
    /// For the reconstructed points.
    pub accuracy: T,
    /// For the reference points.
    pub completeness: T,
}

/// How a surface was read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Representation {
    /// It had no faces.
    Points,
    /// Its faces were sampled.
    Mesh,
}

/// One scan's score, and its receipt.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct ScanResult {
    /// The scan's number.
    pub scan: u32,
    /// Cloud or mesh.
    pub representation: Representation,
    /// The figures.
    #[serde(flatten)]
    pub score: DtuScore,
    /// How the surface was moved, if that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub placement: Option<Placement>,
    /// What culling removed, if it was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub culling: Option<Culled>,
    /// The sensitivity study, if it was asked for.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sensitivity: Vec<Variation>,
    /// What looked wrong.
    pub warnings: Vec<String>,
    /// The files that were read, by their role.
    pub inputs: BTreeMap<String, InputFile>,
    /// A hash of the scorer's revision, the options and the inputs. A run reuses a score with its own.
    #[serde(default)]
    pub key: String,
    /// Counts of the distances that entered each mean. Bin `k` ends at `cutoff_mm * ((k + 1) / bins)^2`.
    pub histograms: BothWays<Vec<u64>>,
    /// In saved results only.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_samples: Option<BothWays<ErrorSample>>,
}

/// The way from a surface's own coordinates to DTU's.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Placement {
    /// In order: `unit`, `transform`, `scale_mat`, `cameras` and `icp`, as far as they were applied.
    pub steps: Vec<String>,
    /// All of them together, row by row.
    pub dtu_from_surface: [[f64; 4]; 4],
    /// How well the camera centres agree, if they were fitted.
    pub cameras: Option<Residual>,
    /// How well the surface agrees with the reference after ICP.
    pub icp: Option<Residual>,
    /// The score before ICP, if there was ICP and anything to score.
    pub unrefined: Option<Mean>,
}

/// What is left after a fit.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Residual {
    /// The root mean square distance of the pairs.
    pub rms_mm: f64,
    /// Their number.
    pub pairs: usize,
}

/// A scan without a score.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Unscored {
    /// The scan's number.
    pub scan: u32,
    /// Why it failed. Absent if it was not attempted: the run was interrupted, or it is another shard's.
    pub error: Option<String>,
}

/// The three figures of a paper's table.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Mean {
    /// Mean accuracy.
    pub accuracy: f64,
    /// Mean completeness.
    pub completeness: f64,
    /// Their mean.
    pub overall: f64,
}

impl Mean {
    /// The unweighted mean over scans, if each has all three figures.
    pub fn over<'a>(scores: impl IntoIterator<Item = &'a DtuScore>) -> Option<Self> {
        let scores: Vec<&DtuScore> = scores.into_iter().collect();
        let mean =
            |figure: fn(&DtuScore) -> f64| scores.iter().map(|score| figure(score)).sum::<f64>() / scores.len() as f64;
        (!scores.is_empty() && scores.iter().all(|score| score.has_completeness())).then(|| Self {
            accuracy: mean(|score| score.accuracy.mean),
            completeness: mean(|score| score.completeness.mean),
            overall: mean(|score| score.overall),
        })
    }
}

impl DtuResult {
    /// A result that awaits `scans`.
    pub fn awaiting(
        header: Header,
        protocol: Protocol,
        split: Option<String>,
        scans: impl IntoIterator<Item = u32>,
    ) -> Self {
        let unscored = scans.into_iter().map(|scan| Unscored { scan, error: None }).collect();
        Self { header, protocol, split, scans: Vec::new(), unscored, mean: None }
    }

    /// Adds a scan's score, or replaces it.
    pub fn record(&mut self, scored: ScanResult) {
        self.unscored.retain(|unscored| unscored.scan != scored.scan);
        self.scans.retain(|earlier| earlier.scan != scored.scan);
        self.scans.insert(self.scans.partition_point(|earlier| earlier.scan < scored.scan), scored);
        self.mean = Mean::over(self.scans.iter().map(|scan| &scan.score)).filter(|_| self.unscored.is_empty());
    }

    /// Notes why an awaited scan has no score.
    pub fn record_failure(&mut self, scan: u32, error: &str) {
        for unscored in self.unscored.iter_mut().filter(|unscored| unscored.scan == scan) {
            unscored.error = Some(error.into());
        }
    }
}
