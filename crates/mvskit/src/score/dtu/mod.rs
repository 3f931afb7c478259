//! `score dtu`: from paths to a result, one scan or a whole split.

mod cameras;
mod find;
mod options;
mod other_scan;
mod prepare;
mod scan;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use mvskit_geometry::Progress;
use mvskit_io::dtu::{Needs, ReferenceFiles};
use mvskit_io::format::read_surface;
use mvskit_results::dtu::{DtuResult, ScanResult};
use mvskit_results::{Header, InputFile};
use rayon::prelude::*;

use self::find::surfaces_by_scan;
pub use self::options::{Align, Preparation, ScoreDtuOptions};
use self::prepare::Plan;
pub use self::scan::DtuScan;
use super::SurfaceInput;
use crate::files::{check_outputs, hash_of, write_json};
use crate::{Error, Result};

const DEFAULT_MEMORY_GB: f64 = 4.0;

/// Scores clouds or meshes, given as files or folders, against the references in or near `dataset`.
///
/// Every file is looked for before any work. If one of several scans then fails, the others are still
/// scored: the result lists it under `unscored`, and has no mean.
pub fn score_dtu(
    paths: &[PathBuf],
    dataset: &Path,
    options: &ScoreDtuOptions,
    progress: &dyn Progress,
) -> Result<DtuResult> {
    options.check()?;
    let surfaces = surfaces_by_scan(paths, options, progress)?;
    let header = Header::new("dtu", options.label.clone());
    let mut result =
        DtuResult::awaiting(header, options.protocol(), options.split.map(Into::into), surfaces.keys().copied());
    let is_batch = surfaces.len() > 1;
    let ours = surfaces
        .into_iter()
        .enumerate()
        .filter(|(position, _)| options.shard.is_none_or(|shard| shard.holds(*position)));
    let mut jobs = ours
        .map(|(_, (scan, surface))| Job::new(scan, surface, dataset, options, is_batch))
        .collect::<Result<Vec<_>>>()?;
    let outputs: Vec<PathBuf> = jobs.iter().flat_map(|job| scan::outputs(job.scan, options)).flatten().collect();
    let inputs = jobs.iter().flat_map(|job| job.input_paths().map(|(_, path)| path).chain(job.plan.mask_paths()));
    check_outputs(outputs.iter().chain(&options.output).map(PathBuf::as_path), inputs)?;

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
        let run = |job: &Job| {
            let own = ScanProgress { all: progress, scan: job.scan, is_batch, warnings: Mutex::default() };
            let scored = job.run(dataset, options, &own)?;
            Ok::<_, Error>(ScanResult { warnings: own.warnings.into_inner().unwrap_or_default(), ..scored })
        };
        for (job, outcome) in wave.iter().zip(wave.par_iter().map(run).collect::<Vec<_>>()) {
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
    options.check()?;
    let surfaces = surfaces_by_scan(paths, options, progress)?;
    let is_batch = surfaces.len() > 1;
    let jobs = surfaces.into_iter().map(|(scan, surface)| Job::new(scan, surface, dataset, options, is_batch));
    jobs.map(|job| Ok(job?.scan)).collect()
}

/// One scan's files, all known to exist.
struct Job {
    scan: u32,
    surface: PathBuf,
    reference: ReferenceFiles,
    plan: Plan,
}

impl Job {
    fn new(scan: u32, surface: PathBuf, dataset: &Path, options: &ScoreDtuOptions, is_batch: bool) -> Result<Self> {
        let reference = ReferenceFiles::locate(dataset, scan, Needs { mask: true, plane: options.settings.plane })?;
        Ok(Self { scan, surface, reference, plan: Plan::new(&options.preparation, dataset, scan, is_batch)? })
    }

    fn input_paths(&self) -> impl Iterator<Item = (&str, &Path)> {
        [("surface", &*self.surface)]
            .into_iter()
            .chain(scan::reference_paths(&self.reference))
            .chain(self.plan.input_paths())
    }

    fn receipts(&self) -> Result<BTreeMap<String, InputFile>> {
        self.plan.receipts_with(self.input_paths())
    }

    fn run(&self, dataset: &Path, options: &ScoreDtuOptions, progress: &dyn Progress) -> Result<ScanResult> {
        // Hashing and inflating the mask are serial, so they run beside the reading.
        let (inputs, (surface, scan)) = rayon::join(
            || self.receipts(),
            || {
                rayon::join(
                    || read_surface(&self.surface, self.plan.attributes(), progress),
                    || DtuScan::read(dataset, self.scan, &self.reference),
                )
            },
        );
        let surface = SurfaceInput::Owned(surface?);
        let (mut scored, _) =
            scan?.score_planned(surface, &self.plan, options, progress).map_err(Error::on(&self.surface))?;
        scored.inputs = inputs?;
        scored.key = self.key(&scored.inputs, options);
        Ok(scored)
    }

    /// Equal for two runs exactly when they must give the same score, wherever the files have moved.
    fn key(&self, inputs: &BTreeMap<String, InputFile>, options: &ScoreDtuOptions) -> String {
        let contents: Vec<_> = inputs.iter().map(|(role, file)| (role, &file.xxh128)).collect();
        let choices = (options.protocol(), self.plan.fingerprint(), options.sensitivity);
        hash_of(&serde_json::json!([env!("CARGO_PKG_VERSION"), contents, choices]).to_string())
    }
}

/// The result that is at the output path already. Replacing it must not lose the rest of a batch.
fn earlier_result(jobs: &[Job], options: &ScoreDtuOptions) -> Result<Option<DtuResult>> {
    let Some(output) = &options.output else { return Ok(None) };
    let earlier = std::fs::read(output).ok().and_then(|bytes| serde_json::from_slice::<DtuResult>(&bytes).ok());
    let batch = earlier.iter().filter(|earlier| earlier.scans.len() + earlier.unscored.len() > 1);
    match batch.flat_map(|batch| &batch.scans).find(|scored| jobs.iter().all(|job| job.scan != scored.scan)) {
        Some(lost) => {
            let cause = format!("it holds a score for scan {}, which this run would drop", lost.scan);
            Err(mvskit_io::Error::invalid(output, cause, "Name another file; `compare --merge` joins results").into())
        }
        None => Ok(earlier),
    }
}

/// The scores of `earlier` that this run would only repeat.
fn reusable_scores(
    earlier: DtuResult,
    jobs: &[Job],
    options: &ScoreDtuOptions,
    progress: &dyn Progress,
) -> Result<Vec<ScanResult>> {
    progress.stage("Checking earlier scores", earlier.scans.len() as u64);
    let still_holds = |mut scored: ScanResult| {
        progress.advance(1);
        progress.check().ok()?;
        let job = jobs.iter().find(|job| job.scan == scored.scan)?;
        scored.inputs = job.receipts().ok()?;
        (job.key(&scored.inputs, options) == scored.key).then_some(scored)
    };
    let reusable: Vec<ScanResult> = earlier.scans.into_par_iter().filter_map(still_holds).collect();
    progress.check()?;
    for scored in &reusable {
        scored.warnings.iter().for_each(|warning| progress.warn(&format!("scan {}: {warning}", scored.scan)));
    }
    Ok(reusable)
}

/// How many of the next jobs run side by side: at least one, and otherwise as many as threads and memory allow.
fn wave_size(jobs: &[Job], options: &ScoreDtuOptions) -> usize {
    let mut left_gb = options.memory_gb.unwrap_or(DEFAULT_MEMORY_GB);
    let fits = |job: &&Job| {
        // Measured peaks: a reference and its share of a mesh's samples, and twice the file or, once moved to f64, four times.
        let copies = if job.plan.is_empty() { 2.0 } else { 4.0 };
        left_gb -= 0.6 + copies * job.surface.metadata().map_or(0.0, |file| file.len() as f64 / 1e9);
        left_gb >= 0.0
    };
    jobs.iter().take(rayon::current_num_threads()).take_while(fits).count().max(1).min(jobs.len())
}

/// Keeps warnings, and names the scan in them. In a batch, progress is counted in scans, so one scan's stages are not shown.
struct ScanProgress<'a> {
    all: &'a dyn Progress,
    scan: u32,
    is_batch: bool,
    warnings: Mutex<Vec<String>>,
}

impl Progress for ScanProgress<'_> {
    fn stage(&self, name: &str, total: u64) {
        if !self.is_batch {
            self.all.stage(name, total);
        }
    }

    fn advance(&self, steps: u64) {
        self.all.advance(if self.is_batch { 0 } else { steps });
    }

    fn warn(&self, message: &str) {
        if let Ok(mut warnings) = self.warnings.lock() {
            warnings.push(message.into());
        }
        self.all.warn(&format!("scan {}: {message}", self.scan));
    }

    fn check(&self) -> Result<(), mvskit_geometry::Cancelled> {
        self.all.check()
    }
}
