//! `score cloud`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use mvskit_geometry::Progress;
use mvskit_io::format::{Attributes, ply};
use mvskit_results::{Header, InputFile, Label};
use mvskit_score::ErrorColors;
use mvskit_score::cloud::{CloudScore, CloudSettings};
use serde::{Deserialize, Serialize};

use super::input::{Source, SurfaceInput, naming};
use super::warnings::Heard;
use crate::files::{check_outputs, receipts, write_json};
use crate::{Error, Result};

/// How [`score_cloud`] scores, and what it saves.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScoreCloudOptions {
    /// The protocol's constants.
    #[serde(flatten)]
    pub settings: CloudSettings,
    /// The result's name and tags.
    #[serde(flatten)]
    pub label: Label,
    /// A folder for `accuracy.ply` and `completeness.ply`, coloured by distance.
    pub save_errors: Option<PathBuf>,
    /// Where to save the result.
    pub output: Option<PathBuf>,
}

/// The result of [`score_cloud`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct CloudResult {
    /// The schema, the program, the name and the tags.
    #[serde(flatten)]
    pub header: Header,
    /// The settings, with those that follow from the reference's size filled in.
    pub protocol: CloudSettings,
    /// The figures.
    #[serde(flatten)]
    pub score: CloudScore,
    /// What looked wrong.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// The files that were read, by their role.
    pub inputs: BTreeMap<String, InputFile>,
}

/// Chamfer distance, precision, recall and F-score of one cloud or mesh against another.
///
/// ```
/// use mvskit::geometry::{PointCloud, Surface};
/// use mvskit::score::{ScoreCloudOptions, score_cloud};
///
/// // Either side may be a `&Path` instead.
/// let corners = |z: f32| Surface::from(PointCloud::new(vec![[0.0, 0.0, z], [9.0, 0.0, z], [0.0, 9.0, z]]));
/// let result = score_cloud(corners(0.5), corners(0.0), &ScoreCloudOptions::default(), &mvskit::Silent)?;
/// assert_eq!(result.score.chamfer, 0.5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn score_cloud<'a>(
    surface: impl Into<Source<'a>>,
    reference: impl Into<Source<'a>>,
    options: &ScoreCloudOptions,
    progress: &dyn Progress,
) -> Result<CloudResult> {
    let (surface, reference) = (surface.into(), reference.into());
    let (surface_path, reference_path) = (surface.path(), reference.path());
    let files = || {
        [("surface", surface_path), ("reference", reference_path)]
            .into_iter()
            .filter_map(|(role, path)| Some((role, path?)))
    };
    let error_files = options
        .save_errors
        .iter()
        .flat_map(|folder| ["accuracy.ply", "completeness.ply"].map(|name| folder.join(name)));
    let error_files: Vec<PathBuf> = error_files.collect();
    check_outputs(error_files.iter().chain(&options.output).map(PathBuf::as_path), files().map(|(_, path)| path))?;

    let heard = Heard::new(progress);
    let progress = &heard;
    let (surface, reference) =
        (surface.load(Attributes::PositionsOnly, progress)?, reference.load(Attributes::PositionsOnly, progress)?);
    let settings = options.settings.resolved(reference.parts().0).map_err(|error| Error::Options(error.to_string()))?;
    let points = |input: SurfaceInput, path| {
        let (vertices, triangles) = input.parts();
        settings.points_of(vertices, triangles, progress).map_err(naming(path))
    };
    let (scored, inputs) = rayon::join(
        || {
            settings
                .score(points(surface, surface_path)?, points(reference, reference_path)?, progress)
                .map_err(naming(surface_path))
        },
        || receipts(files()),
    );
    let (score, distances) = scored?;

    let colors = ErrorColors {
        ramp_top: settings.thresholds.iter().copied().fold(0.0, f64::max),
        cutoff: settings.cutoff.unwrap_or(f64::INFINITY),
    };
    for (path, distances) in error_files.iter().zip(distances) {
        ply::write_cloud(path, &distances.to_cloud(Some(colors)))?;
    }
    let result = CloudResult {
        header: Header::new("cloud", options.label.clone()),
        protocol: settings,
        score,
        warnings: heard.into_warnings(),
        inputs: inputs?,
    };
    if let Some(output) = &options.output {
        write_json(output, &result)?;
    }
    Ok(result)
}
