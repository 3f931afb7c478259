//! Scoring one surface against one scan, and saying what looks wrong with it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mvskit_geometry::{Progress, Silent};
use mvskit_io::dtu::{Needs, ReferenceFiles};
use mvskit_io::format::ply;
use mvskit_results::dtu::{BothWays, DtuResult, HISTOGRAM_BINS, Representation, ScanResult};
use mvskit_results::{ErrorSample, Header};
use mvskit_score::ErrorColors;
use mvskit_score::dtu::{DtuOutcome, DtuScorer, NEAR_MM};

use super::ScoreDtuOptions;
use super::options::for_scan;
use super::other_scan::better_scan;
use super::prepare::{Plan, Prepared};
use crate::files::{check_outputs, write_json};
use crate::score::input::{Source, SurfaceInput, naming};
use crate::score::warnings::Heard;
use crate::{Error, Result};

/// The distance that is fully red in saved error clouds, as in both published evaluators.
const RAMP_TOP_MM: f64 = 10.0;
/// With less of the reference than this near the surface, the surface may be misplaced or another scan's.
const MIN_COVERED_SHARE: f64 = 0.4;

/// One scan's reference, read and indexed once for any number of scores.
pub struct DtuScan {
    dataset: PathBuf,
    scan: u32,
    files: ReferenceFiles,
    scorer: DtuScorer,
}

impl DtuScan {
    /// Reads the scan's files from in or near `dataset`. Without `plane`, scores must not ask for one.
    pub fn open(dataset: &Path, scan: u32, plane: bool) -> Result<Self> {
        Self::read(dataset, scan, &ReferenceFiles::locate(dataset, scan, Needs { mask: true, plane })?)
    }

    pub(super) fn read(dataset: &Path, scan: u32, files: &ReferenceFiles) -> Result<Self> {
        let scorer = DtuScorer::new(files.read(&Silent)?).map_err(Error::on(&files.points))?;
        Ok(Self { dataset: dataset.into(), scan, files: files.clone(), scorer })
    }

    /// Prepares and scores one surface, and saves what `options` ask for. Those that choose scans play no part.
    ///
    /// ```no_run
    /// use mvskit::geometry::PositionSlice;
    /// use mvskit::score::{DtuScan, ScoreDtuOptions, Source, SurfaceInput};
    ///
    /// # let points_mm: Vec<[f32; 3]> = Vec::new();
    /// let scan = DtuScan::open("DTU".as_ref(), 24, true)?;
    /// let cloud = Source::Memory(SurfaceInput::Borrowed(PositionSlice::F32(&points_mm), &[]));
    /// let (_, outcome) = scan.score(cloud, &ScoreDtuOptions::default(), &mvskit::Silent)?;
    /// println!("{:.3} mm", outcome.score.overall);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn score<'a>(
        &self,
        surface: impl Into<Source<'a>>,
        options: &ScoreDtuOptions,
        progress: &dyn Progress,
    ) -> Result<(DtuResult, DtuOutcome)> {
        options.check()?;
        let surface = surface.into();
        let path = surface.path();
        let plan = Plan::new(&options.preparation, &self.dataset, self.scan, false)?;
        let inputs = || {
            path.map(|path| ("surface", path)).into_iter().chain(reference_paths(&self.files)).chain(plan.input_paths())
        };
        let saved = outputs(self.scan, options);
        check_outputs(
            saved.iter().chain([&options.output]).flatten().map(PathBuf::as_path),
            inputs().map(|(_, path)| path).chain(plan.mask_paths()),
        )?;

        let heard = Heard::new(progress);
        let surface = surface.load(plan.attributes(), &heard)?;
        let (mut scored, outcome) = self.score_planned(surface, &plan, options, heard).map_err(naming(path))?;
        // Hashing the reference on every call would cost what keeping it saves.
        if options.output.is_some() {
            scored.inputs = plan.receipts_with(inputs())?;
        }
        let mut result = DtuResult::awaiting(Header::new("dtu", options.label.clone()), options.protocol(), None, []);
        result.record(scored);
        options.output.iter().try_for_each(|output| write_json(output, &result))?;
        Ok((result, outcome))
    }

    /// `heard` has the warnings from reading the surface.
    pub(super) fn score_planned(
        &self,
        surface: SurfaceInput,
        plan: &Plan,
        options: &ScoreDtuOptions,
        heard: Heard,
    ) -> Result<(ScanResult, DtuOutcome)> {
        let (settings, progress) = (&options.settings, &heard);
        let representation = if surface.parts().1.is_empty() { Representation::Points } else { Representation::Mesh };
        let Prepared { surface, placement, culling, diagnosis } =
            plan.apply(surface, &self.scorer, settings, progress)?;
        let (vertices, triangles) = surface.parts();

        let sensitivity = if options.sensitivity {
            self.scorer.sensitivity(vertices, triangles, settings, progress)?
        } else {
            Vec::new()
        };
        let thinned = self.scorer.thin(vertices, triangles, settings, progress);
        let thinned = thinned.map_err(|error| error.explained_by(diagnosis.as_ref()))?;
        let [prepared_path, cloud_paths @ ..] = outputs(self.scan, options);
        match prepared_path {
            Some(path) => ply::write(&path, &surface.into_owned())?,
            None => drop(surface),
        }
        let outcome = self.scorer.score_thinned(thinned, settings, progress);
        let outcome = outcome.map_err(|error| error.explained_by(diagnosis.as_ref()))?;

        let out_of_place = diagnosis.map(|diagnosis| format!("the surface is out of place. {diagnosis}"));
        let is_mostly_culled = culling.as_ref().is_some_and(|culled| 2 * culled.vertices[1] < culled.vertices[0]);
        let score = outcome.score.clone();
        let doubts = [
            self.poor_cover(&outcome, out_of_place, is_mostly_culled, options),
            score.hole_warning(settings.cutoff_mm),
        ];
        doubts.iter().flatten().for_each(|warning| progress.warn(warning));

        let colors = Some(ErrorColors { ramp_top: RAMP_TOP_MM, cutoff: settings.cutoff_mm });
        let clouds = [(&outcome.accuracy, None), (&outcome.accuracy, colors), (&outcome.completeness, colors)];
        for (path, (distances, colors)) in cloud_paths.iter().zip(clouds) {
            path.iter().try_for_each(|path| ply::write_cloud(path, &distances.to_cloud(colors)))?;
        }
        let cutoff_mm = settings.cutoff_mm;
        let scored = ScanResult {
            scan: self.scan,
            representation,
            placement,
            culling,
            sensitivity,
            warnings: heard.into_warnings(),
            inputs: BTreeMap::new(),
            key: String::new(),
            histograms: BothWays {
                accuracy: outcome.accuracy.histogram(cutoff_mm, HISTOGRAM_BINS),
                completeness: outcome.completeness.histogram(cutoff_mm, HISTOGRAM_BINS),
            },
            error_samples: options.output.is_some().then(|| BothWays {
                accuracy: ErrorSample::of(&outcome.accuracy, score.accuracy.judged(), cutoff_mm),
                completeness: ErrorSample::of(&outcome.completeness, score.completeness.judged(), cutoff_mm),
            }),
            score,
        };
        Ok((scored, outcome))
    }

    /// A surface that covers the object is in place, however much background it has.
    /// All scans share one table, so only the object tells whether a surface is of this one.
    fn poor_cover(
        &self,
        outcome: &DtuOutcome,
        out_of_place: Option<String>,
        is_mostly_culled: bool,
        options: &ScoreDtuOptions,
    ) -> Option<String> {
        let covered = outcome.completeness.share_below(NEAR_MM);
        if covered >= MIN_COVERED_SHARE || options.settings.cutoff_mm < NEAR_MM {
            return None;
        }
        let cause = match better_scan(&self.dataset, self.scan, outcome.accuracy.index(), covered) {
            Some((other, share)) => {
                format!("It seems to be scan {other}, of which it covers {:.0}%: give --scan {other}", 100.0 * share)
            }
            None if out_of_place.is_some() => return out_of_place,
            None if is_mostly_culled => "Culling removed most of its vertices, which --save-prepared would show".into(),
            None => "It may be partial, another scan's, or out of place, which --align icp would show".into(),
        };
        Some(format!("only {:.0}% of the reference is within {NEAR_MM} mm of the surface. {cause}", 100.0 * covered))
    }
}

/// Where the prepared surface, the thinned points and the two error clouds go, if anywhere.
pub(super) fn outputs(scan: u32, options: &ScoreDtuOptions) -> [Option<PathBuf>; 4] {
    let errors = |side: &str| options.save_errors.as_ref().map(|folder| folder.join(format!("scan{scan}_{side}.ply")));
    let file = |path: &Option<PathBuf>| path.as_ref().map(|path| for_scan(path, scan));
    [file(&options.save_prepared), file(&options.save_thinned), errors("accuracy"), errors("completeness")]
}

pub(super) fn reference_paths(files: &ReferenceFiles) -> impl Iterator<Item = (&str, &Path)> {
    let paths = [("reference", Some(&files.points)), ("mask", files.mask.as_ref()), ("plane", files.plane.as_ref())];
    paths.into_iter().filter_map(|(role, path)| Some((role, path?.as_path())))
}
