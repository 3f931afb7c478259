//! `score dtu`.

use std::path::{Path, PathBuf};

use mvskit_geometry::Progress;
use mvskit_io::dtu::{Needs, ReferenceFiles, scan_from_path};
use mvskit_io::format::{Attributes, ply, read_surface};
use mvskit_results::dtu::{BothWays, DtuResult, HISTOGRAM_BINS, Protocol, Representation, ScanResult};
use mvskit_results::{ErrorSample, Header, Label};
use mvskit_score::ErrorColors;
use mvskit_score::dtu::{DtuScorer, DtuSettings};
use serde::{Deserialize, Serialize};

use crate::files::{check_outputs, receipt, write_json};
use crate::{Error, Result};

/// The distance that is fully red in saved error clouds, as in both published evaluators.
const RAMP_TOP_MM: f64 = 10.0;

/// How [`score_dtu`] scores, and what it saves.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScoreDtuOptions {
    /// The scan's number, where the surface's path does not give it.
    pub scan: Option<u32>,
    /// The protocol's constants.
    pub settings: DtuSettings,
    /// The result's name and tags.
    pub label: Label,
    /// Where to save the points that thinning kept.
    pub save_thinned: Option<PathBuf>,
    /// A folder for both clouds of each scan, coloured by distance.
    pub save_errors: Option<PathBuf>,
    /// Where to save the result.
    pub output: Option<PathBuf>,
}

/// Scores clouds or meshes against the reference scans in or near the folder `dataset`.
pub fn score_dtu(
    surfaces: &[PathBuf],
    dataset: &Path,
    options: &ScoreDtuOptions,
    progress: &dyn Progress,
) -> Result<DtuResult> {
    let settings = &options.settings;
    settings.check().map_err(|error| Error::Options(error.to_string()))?;
    let mut jobs = Vec::new();
    for path in surfaces {
        let scan = match options.scan {
            Some(scan) => scan,
            None => scan_from_path(path)?
                .ok_or_else(|| mvskit_io::Error::invalid(path, "the path names no scan", "Give --scan N"))?,
        };
        jobs.push((scan, path, ReferenceFiles::locate(dataset, scan, Needs { mask: true, plane: settings.plane })?));
    }
    check_outputs(
        options.save_thinned.iter().chain(&options.output).map(PathBuf::as_path),
        surfaces.iter().map(PathBuf::as_path),
    )?;
    let protocol = Protocol { settings: settings.clone(), cull: None, align: None, changes: settings.changes() };
    let mut result =
        DtuResult::awaiting(Header::new("dtu", options.label.clone()), protocol, None, jobs.iter().map(|job| job.0));
    for (scan, path, files) in jobs {
        result.record(score_scan(scan, path, &files, options, progress)?);
    }
    if let Some(output) = &options.output {
        write_json(output, &result)?;
    }
    result.scans.iter_mut().for_each(|scan| scan.error_samples = None);
    Ok(result)
}

fn score_scan(
    scan: u32,
    path: &Path,
    files: &ReferenceFiles,
    options: &ScoreDtuOptions,
    progress: &dyn Progress,
) -> Result<ScanResult> {
    let settings = &options.settings;
    let roles = [
        ("surface", Some(path)),
        ("reference", Some(&*files.points)),
        ("mask", files.mask.as_deref()),
        ("plane", files.plane.as_deref()),
    ];
    let (scorer, (inputs, surface)) = rayon::join(
        || DtuScorer::new(files.read(&crate::Silent)?).map_err(Error::on(&files.points)),
        || {
            let inputs =
                roles.into_iter().filter_map(|(role, path)| Some(receipt(path?).map(|file| (role.into(), file))));
            (inputs.collect::<Result<_>>(), read_surface(path, Attributes::PositionsOnly, progress))
        },
    );
    let (surface, scorer) = (surface?, scorer?);
    let representation = if surface.is_mesh() { Representation::Mesh } else { Representation::Points };
    let thinned = scorer
        .thin(surface.vertices.positions.as_slice(), &surface.triangles, settings, progress)
        .map_err(Error::on(path))?;
    drop(surface);
    let outcome = scorer.score_thinned(thinned, settings, progress).map_err(Error::on(path))?;

    if let Some(path) = &options.save_thinned {
        ply::write_cloud(path, &outcome.accuracy.to_cloud(None))?;
    }
    if let Some(folder) = &options.save_errors {
        let colors = Some(ErrorColors { ramp_top: RAMP_TOP_MM, cutoff: settings.cutoff_mm });
        ply::write_cloud(&folder.join(format!("scan{scan}_accuracy.ply")), &outcome.accuracy.to_cloud(colors))?;
        ply::write_cloud(&folder.join(format!("scan{scan}_completeness.ply")), &outcome.completeness.to_cloud(colors))?;
    }
    let score = outcome.score;
    let mut warnings = Vec::new();
    if score.may_hide_hole() {
        warnings.push(format!("{:.1}% of the reference was discarded", 100.0 * score.completeness.discarded_share()));
    }
    let cutoff_mm = settings.cutoff_mm;
    Ok(ScanResult {
        scan,
        representation,
        warnings,
        inputs: inputs?,
        histograms: BothWays {
            accuracy: outcome.accuracy.histogram(cutoff_mm, HISTOGRAM_BINS),
            completeness: outcome.completeness.histogram(cutoff_mm, HISTOGRAM_BINS),
        },
        error_samples: options.output.is_some().then(|| BothWays {
            accuracy: ErrorSample::of(&outcome.accuracy, score.accuracy.judged(), cutoff_mm),
            completeness: ErrorSample::of(&outcome.completeness, score.completeness.judged(), cutoff_mm),
        }),
        score,
    })
}
