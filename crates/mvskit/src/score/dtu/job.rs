//! One scan of a run: its files, and its scoring from them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mvskit_geometry::{Cancelled, Progress};
use mvskit_io::dtu::{Needs, ReferenceFiles, scan_from_path};
use mvskit_io::format::read_surface;
use mvskit_results::InputFile;
use mvskit_results::dtu::ScanResult;

use super::prepare::Plan;
use super::{DtuScan, ScoreDtuOptions, scan};
use crate::files::hash_of;
use crate::score::SurfaceInput;
use crate::score::warnings::Heard;
use crate::{Error, Result};

/// The last version that changed a digit of any DTU score. Scores saved since are reused.
const SCORES_SINCE: &str = "0.1.0";

/// One scan's files, all known to exist.
pub struct Job {
    pub scan: u32,
    /// Whether the run has other scans, in this shard or another.
    pub is_batch: bool,
    surface: PathBuf,
    reference: ReferenceFiles,
    plan: Plan,
}

impl Job {
    pub fn new(scan: u32, surface: PathBuf, dataset: &Path, options: &ScoreDtuOptions, is_batch: bool) -> Result<Self> {
        let reference = ReferenceFiles::locate(dataset, scan, Needs { mask: true, plane: options.settings.plane })?;
        let plan = Plan::new(&options.preparation, dataset, scan, is_batch)?;
        Ok(Self { scan, is_batch, surface, reference, plan })
    }

    /// The files that have a receipt of their own, by their role.
    pub fn input_paths(&self) -> impl Iterator<Item = (&str, &Path)> {
        let surface = [("surface", &*self.surface)].into_iter();
        surface.chain(scan::reference_paths(&self.reference)).chain(self.plan.input_paths())
    }

    /// Every file that is read.
    pub fn files(&self) -> impl Iterator<Item = &Path> {
        self.input_paths().map(|(_, path)| path).chain(self.plan.mask_paths())
    }

    pub fn receipts(&self) -> Result<BTreeMap<String, InputFile>> {
        self.plan.receipts_with(self.input_paths())
    }

    /// Equal for two runs exactly when they must give the same score, wherever the files have moved.
    pub fn key(&self, inputs: &BTreeMap<String, InputFile>, options: &ScoreDtuOptions) -> String {
        let contents: Vec<_> = inputs.iter().map(|(role, file)| (role, &file.xxh128)).collect();
        let choices = (options.protocol(), self.plan.fingerprint(), options.sensitivity);
        hash_of(&serde_json::json!([SCORES_SINCE, contents, choices]).to_string())
    }

    /// About the most memory that [`run`](Self::run) takes.
    pub fn peak_gb(&self, options: &ScoreDtuOptions) -> f64 {
        // Without the mask, as in one row of the sensitivity study, a small file can give any number of samples.
        if options.sensitivity || !options.settings.mask {
            return f64::INFINITY;
        }
        // Measured: a reference and its share of a mesh's samples, and twice the file or, once moved to f64, four times.
        let copies = if self.plan.is_empty() { 2.0 } else { 4.0 };
        0.6 + copies * self.surface.metadata().map_or(0.0, |file| file.len() as f64 / 1e9)
    }

    pub fn run(&self, dataset: &Path, options: &ScoreDtuOptions, progress: &dyn Progress) -> Result<ScanResult> {
        let progress = self.progress_within(progress);
        let heard = Heard::new(&progress);
        if let Some(named) = scan_from_path(&self.surface).ok().flatten().filter(|&named| named != self.scan) {
            heard.warn(&format!(
                "{} seems to be scan {named}, but is scored as scan {}",
                self.surface.display(),
                self.scan
            ));
        }
        // Hashing and inflating the mask are serial, so they run beside the reading.
        let (inputs, (surface, scan)) = rayon::join(
            || self.receipts(),
            || {
                rayon::join(
                    || read_surface(&self.surface, self.plan.attributes(), &heard),
                    || DtuScan::read(dataset, self.scan, &self.reference),
                )
            },
        );
        let surface = SurfaceInput::Owned(surface?);
        let (scored, _) = scan?.score_planned(surface, &self.plan, options, heard).map_err(Error::on(&self.surface))?;
        let inputs = inputs?;
        Ok(ScanResult { key: self.key(&inputs, options), inputs, ..scored })
    }

    /// Names the scan in warnings. A batch counts its progress in scans, so there one scan's stages are not shown.
    pub fn progress_within<'a>(&'a self, whole: &'a dyn Progress) -> impl Progress + 'a {
        JobProgress { job: self, whole }
    }
}

struct JobProgress<'a> {
    job: &'a Job,
    whole: &'a dyn Progress,
}

impl Progress for JobProgress<'_> {
    fn stage(&self, name: &str, total: u64) {
        if !self.job.is_batch {
            self.whole.stage(name, total);
        }
    }

    fn advance(&self, steps: u64) {
        self.whole.advance(if self.job.is_batch { 0 } else { steps });
    }

    fn warn(&self, message: &str) {
        self.whole.warn(&format!("scan {}: {message}", self.job.scan));
    }

    fn check(&self) -> Result<(), Cancelled> {
        self.whole.check()
    }
}
