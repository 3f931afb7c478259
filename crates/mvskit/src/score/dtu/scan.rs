//! Scoring one surface against one scan, and saying what looks wrong with it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mvskit_geometry::{PointCloud, PositionSlice, Progress, Silent, Surface, with_slice};
use mvskit_io::dtu::{Needs, ReferenceFiles};
use mvskit_io::format::ply;
use mvskit_results::ErrorSample;
use mvskit_results::dtu::{BothWays, HISTOGRAM_BINS, Representation, ScanResult};
use mvskit_score::ErrorColors;
use mvskit_score::dtu::{DtuOutcome, DtuScorer, NEAR_MM};

use super::ScoreDtuOptions;
use super::options::for_scan;
use super::other_scan::better_scan;
use super::prepare::{Plan, Prepared};
use crate::{Error, Result};

/// The distance that is fully red in saved error clouds, as in both published evaluators.
const RAMP_TOP_MM: f64 = 10.0;
/// With less of the reference than this near the surface, the surface may be misplaced or another scan's.
const MIN_COVERED_SHARE: f64 = 0.4;

/// A cloud or mesh to score.
pub enum SurfaceInput<'a> {
    /// Its memory is freed as soon as it is thinned.
    Owned(Surface),
    /// Vertices and triangles, which are not copied unless they have to be moved or culled.
    Borrowed(PositionSlice<'a>, &'a [[u32; 3]]),
}

impl SurfaceInput<'_> {
    pub(super) fn parts(&self) -> (PositionSlice<'_>, &[[u32; 3]]) {
        match self {
            Self::Owned(surface) => (surface.vertices.positions.as_slice(), &surface.triangles),
            Self::Borrowed(vertices, triangles) => (*vertices, triangles),
        }
    }

    pub(super) fn into_owned(self) -> Surface {
        match self {
            Self::Owned(surface) => surface,
            Self::Borrowed(vertices, triangles) => Surface {
                vertices: with_slice!(vertices, points => PointCloud::new(points.to_vec())),
                triangles: triangles.into(),
            },
        }
    }
}

/// One scan's reference, read and indexed once for any number of scores.
pub struct DtuScan {
    dataset: PathBuf,
    scan: u32,
    scorer: DtuScorer,
}

impl DtuScan {
    /// Reads the scan's files from in or near `dataset`. Without `plane`, scores must not ask for one.
    pub fn open(dataset: &Path, scan: u32, plane: bool) -> Result<Self> {
        Self::read(dataset, scan, &ReferenceFiles::locate(dataset, scan, Needs { mask: true, plane })?)
    }

    pub(super) fn read(dataset: &Path, scan: u32, files: &ReferenceFiles) -> Result<Self> {
        let scorer = DtuScorer::new(files.read(&Silent)?).map_err(Error::on(&files.points))?;
        Ok(Self { dataset: dataset.into(), scan, scorer })
    }

    /// Prepares and scores a surface in memory, and saves the clouds that `options` ask for.
    /// The options that choose files, and `output`, play no part.
    pub fn score(
        &self,
        surface: SurfaceInput,
        options: &ScoreDtuOptions,
        progress: &dyn Progress,
    ) -> Result<(ScanResult, DtuOutcome)> {
        options.check()?;
        self.score_planned(surface, &Plan::new(&options.preparation, &self.dataset, self.scan)?, options, progress)
    }

    pub(super) fn score_planned(
        &self,
        surface: SurfaceInput,
        plan: &Plan,
        options: &ScoreDtuOptions,
        progress: &dyn Progress,
    ) -> Result<(ScanResult, DtuOutcome)> {
        let settings = &options.settings;
        let representation = if surface.parts().1.is_empty() { Representation::Points } else { Representation::Mesh };
        let Prepared { surface, placement, culling, mut warnings } =
            plan.apply(surface, &self.scorer, settings, progress)?;
        let (vertices, triangles) = surface.parts();
        let diagnosis = self.scorer.diagnose(vertices);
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
        warnings.extend(self.poor_cover(&outcome, out_of_place, options));
        let score = outcome.score.clone();
        if score.may_hide_hole() {
            warnings.push(format!(
                "{:.1}% of the reference was discarded, being {} mm or more from the surface or outside the block grid. \
                 Completeness leaves that part out, so a hole there costs nothing",
                100.0 * score.completeness.discarded_share(),
                settings.cutoff_mm,
            ));
        }
        warnings.iter().for_each(|warning| progress.warn(warning));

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
            warnings,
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
