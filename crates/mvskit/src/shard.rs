//! One job's share of a batch, for job arrays and executors.

use std::collections::BTreeSet;
use std::path::Path;
use std::str::FromStr;

use mvskit_geometry::Progress;
use mvskit_io::layout::find_scenes;
use serde::{Deserialize, Serialize};

use crate::Result;
use crate::reconstruct::{ReconstructOptions, ReconstructReport, reconstruct};

/// Job `index` of `count`. Indices may run from 0 or from 1, as `count` and 0 are the same job.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    index: usize,
    count: usize,
}

impl Shard {
    /// Whether the item at `position` of the whole list is this job's.
    pub fn holds(self, position: usize) -> bool {
        position % self.count == self.index % self.count
    }
}

impl FromStr for Shard {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = text
            .split_once('/')
            .and_then(|(index, count)| Some(Self { index: index.parse().ok()?, count: count.parse().ok()? }));
        parsed
            .filter(|shard| shard.count > 0 && shard.index <= shard.count)
            .ok_or("write it as I/N, such as 3/8, with I at most N")
    }
}

impl TryFrom<String> for Shard {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        format!("{}/{}", shard.index, shard.count)
    }
}

/// The scenes of one shard.
#[derive(Debug, Clone, Default, Serialize)]
pub struct ShardReport {
    /// Those that were reconstructed.
    pub scenes: Vec<ReconstructReport>,
    /// One message for each that failed.
    pub failures: Vec<String>,
}

/// Reconstructs `shard`'s share of the scenes below `root`, each into a folder of its name in `output`.
/// A scene that fails does not stop the others.
///
/// ```no_run
/// use mvskit::shard::reconstruct_shard;
///
/// let done = reconstruct_shard("DTU".as_ref(), "out".as_ref(), "3/8".parse()?, &Default::default(), &mvskit::Silent)?;
/// done.failures.iter().for_each(|failure| eprintln!("{failure}"));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn reconstruct_shard(
    root: &Path,
    output: &Path,
    shard: Shard,
    options: &ReconstructOptions,
    progress: &dyn Progress,
) -> Result<ShardReport> {
    let found = find_scenes(root, &options.open)?;
    let last_part = |name: &str| name.rsplit('/').next().unwrap_or(name).to_owned();
    let are_distinct = found.iter().map(|scene| last_part(&scene.name)).collect::<BTreeSet<_>>().len() == found.len();
    let mut report = ShardReport::default();
    for (_, scene) in found.iter().enumerate().filter(|(position, _)| shard.holds(*position)) {
        let name = if are_distinct { last_part(&scene.name) } else { scene.name.clone() };
        let outcome = reconstruct(&scene.folder, &output.join(name), options, progress);
        progress.check()?;
        match outcome {
            Ok(made) => report.scenes.push(made),
            Err(error) => report.failures.push(error.to_string()),
        }
    }
    Ok(report)
}
