//! `score dtu`: from paths to a result, one scan or a whole split.

mod cameras;
mod find;
mod job;
mod options;
mod other_scan;
mod prepare;
mod resume;
mod scan;

use std::path::{Path, PathBuf};

use mvskit_geometry::Progress;
use mvskit_results::Header;
use mvskit_results::dtu::DtuResult;
use rayon::prelude::*;

use self::find::surfaces_by_scan;
use self::job::Job;
pub use self::options::{Align, Preparation, ScoreDtuOptions};
use self::resume::{earlier_result, reusable_scores};
pub use self::scan::DtuScan;
use crate::Result;
use crate::files::{check_outputs, check_replaces_only_json, write_json};
use crate::shard::Shard;

const DEFAULT_MEMORY_GB: f64 = 4.0;

/// Scores clouds or meshes, given as files or folders, against the references in or near `dataset`.
///
/// Every file is looked for before any work. If one of several scans then fails, the others are still
/// scored: the result lists it under `unscored`, and has no mean.
///
/// ```no_run
/// use mvskit::io::dtu::Split;
/// use mvskit::score::{ScoreDtuOptions, score_dtu};
///
/// let options = ScoreDtuOptions { split: Some(Split::Idr), output: Some("ours.json".into()), ..Default::default() };
/// let result = score_dtu(&["outputs".into()], "DTU".as_ref(), &options, &mvskit::Silent)?;
/// match result.mean {
///     Some(mean) => println!("{:.3} mm", mean.overall),
///     None => println!("{:?}", result.unscored),
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn score_dtu(
    paths: &[PathBuf],
    dataset: &Path,
    options: &ScoreDtuOptions,
    progress: &dyn Progress,
) -> Result<DtuResult> {
    let (scans, mut jobs) = plan_run(paths, dataset, options, options.shard, progress)?;
    let (header, is_batch) = (Header::new("dtu", options.label.clone()), scans.len() > 1);
    let mut result = DtuResult::awaiting(header, options.protocol(), options.split.map(Into::into), scans);
    let outputs: Vec<PathBuf> = jobs.iter().flat_map(|job| scan::outputs(job.scan, options)).flatten().collect();
    check_outputs(outputs.iter().chain(&options.output).map(PathBuf::as_path), jobs.iter().flat_map(Job::files))?;
    options.output.as_deref().map(check_replaces_only_json).transpose()?;

    if let Some(earlier) = earlier_result(&jobs, options)?.filter(|_| outputs.is_empty()) {
        let reusable = reusable_scores(earlier, &jobs, options, progress)?;
        jobs.retain(|job| !reusable.iter().any(|scored| scored.scan == job.scan));
        reusable.into_iter().for_each(|scored| result.record(scored));
    }
    if is_batch {
        progress.stage(&format!("Scoring {} scans", jobs.len()), jobs.len() as u64);
    }
    let mut waiting = jobs.as_slice();
    loop {
        let wave = waiting.split_off(..wave_size(waiting, options)).unwrap_or_default();
        let outcomes: Vec<_> = wave.par_iter().map(|job| job.run(dataset, options, progress)).collect();
        for (job, outcome) in wave.iter().zip(outcomes) {
            progress.check()?;
            match outcome {
                Ok(scored) => result.record(scored),
                Err(error) if is_batch => result.record_failure(job.scan, &error.to_string()),
                Err(error) => return Err(error),
            }
            progress.advance(u64::from(is_batch));
        }
        // Saving as we go lets an interrupted run resume. A run of failures must not replace an earlier result.
        if let Some(output) = options.output.as_ref().filter(|output| !result.scans.is_empty() || !output.exists()) {
            write_json(output, &result)?;
        }
        if waiting.is_empty() {
            return Ok(result);
        }
    }
}

/// The scans that [`score_dtu`] would score, all shards together, after the checks that it makes before any work.
pub fn scans_to_score(
    paths: &[PathBuf],
    dataset: &Path,
    options: &ScoreDtuOptions,
    progress: &dyn Progress,
) -> Result<Vec<u32>> {
    Ok(plan_run(paths, dataset, options, None, progress)?.0)
}

/// Every scan that is asked for, and the jobs for those of `shard`.
fn plan_run(
    paths: &[PathBuf],
    dataset: &Path,
    options: &ScoreDtuOptions,
    shard: Option<Shard>,
    progress: &dyn Progress,
) -> Result<(Vec<u32>, Vec<Job>)> {
    options.check()?;
    let surfaces = surfaces_by_scan(paths, options, progress)?;
    let scans: Vec<u32> = surfaces.keys().copied().collect();
    let ours =
        surfaces.into_iter().enumerate().filter(|(position, _)| shard.is_none_or(|shard| shard.holds(*position)));
    let jobs = ours.map(|(_, (scan, surface))| Job::new(scan, surface, dataset, options, scans.len() > 1));
    let jobs = jobs.collect::<Result<_>>()?;
    Ok((scans, jobs))
}

/// How many of the next jobs run side by side: at least one, and otherwise as many as threads and memory allow.
fn wave_size(jobs: &[Job], options: &ScoreDtuOptions) -> usize {
    let mut left_gb = options.memory_gb.unwrap_or(DEFAULT_MEMORY_GB);
    let fits = |job: &&Job| {
        left_gb -= job.peak_gb(options);
        left_gb >= 0.0
    };
    jobs.iter().take(rayon::current_num_threads()).take_while(fits).count().max(1).min(jobs.len())
}
