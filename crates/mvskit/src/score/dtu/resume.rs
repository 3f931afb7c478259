//! Going on from the result that an earlier run saved.

use mvskit_geometry::Progress;
use mvskit_results::dtu::{DtuResult, ScanResult};
use rayon::prelude::*;

use super::ScoreDtuOptions;
use super::job::Job;
use crate::Result;
use crate::compare::earlier_dtu_result;

/// The result that is at the output path already. Replacing it must not lose the rest of a batch.
pub fn earlier_result(jobs: &[Job], options: &ScoreDtuOptions) -> Result<Option<DtuResult>> {
    let Some(output) = &options.output else { return Ok(None) };
    let earlier = earlier_dtu_result(output);
    let batch = earlier.iter().filter(|earlier| earlier.scans.len() + earlier.unscored.len() > 1);
    match batch.flat_map(|batch| &batch.scans).find(|scored| jobs.iter().all(|job| job.scan != scored.scan)) {
        Some(lost) => {
            let cause = format!("it holds a score for scan {}, which this run would drop", lost.scan);
            Err(mvskit_io::Error::invalid(output, cause, "Name another file; `compare --merge` joins results").into())
        }
        None => Ok(earlier),
    }
}

/// The scores of `earlier` that this run would only repeat. Their warnings are given again.
pub fn reusable_scores(
    earlier: DtuResult,
    jobs: &[Job],
    options: &ScoreDtuOptions,
    progress: &dyn Progress,
) -> Result<Vec<ScanResult>> {
    progress.stage("Checking earlier scores", earlier.scans.len() as u64);
    let still_holds = |scored: ScanResult| {
        progress.advance(1);
        progress.check().ok()?;
        let job = jobs.iter().find(|job| job.scan == scored.scan && may_hold(&scored, job, options))?;
        let inputs = job.receipts().ok().filter(|inputs| job.key(inputs, options) == scored.key)?;
        Some((job, ScanResult { inputs, ..scored }))
    };
    let reusable: Vec<_> = earlier.scans.into_par_iter().filter_map(still_holds).collect();
    progress.check()?;
    for (job, scored) in &reusable {
        scored.warnings.iter().for_each(|warning| job.progress_within(progress).warn(warning));
    }
    Ok(reusable.into_iter().map(|(_, scored)| scored).collect())
}

/// Whether the options and the files' sizes are as they were. If not, the files need not be hashed to tell.
fn may_hold(scored: &ScanResult, job: &Job, options: &ScoreDtuOptions) -> bool {
    job.key(&scored.inputs, options) == scored.key
        && job.input_paths().all(|(role, path)| {
            path.metadata().ok().map(|file| file.len()) == scored.inputs.get(role).map(|file| file.bytes)
        })
}
