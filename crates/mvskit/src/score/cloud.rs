//! `score cloud`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mvskit_geometry::{PositionSlice, Progress};
use mvskit_io::format::{Attributes, ply, read_surface};
use mvskit_results::{Header, InputFile, Label};
use mvskit_score::ErrorColors;
use mvskit_score::cloud::{CloudScore, CloudSettings};
use serde::{Deserialize, Serialize};

use crate::files::{check_outputs, receipt, write_json};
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
    /// The files that were read, by their role.
    pub inputs: BTreeMap<String, InputFile>,
}

/// Chamfer distance, precision, recall and F-score of one cloud or mesh against another.
pub fn score_cloud(
    surface: &Path,
    reference: &Path,
    options: &ScoreCloudOptions,
    progress: &dyn Progress,
) -> Result<CloudResult> {
    let error_files = options
        .save_errors
        .iter()
        .flat_map(|folder| ["accuracy.ply", "completeness.ply"].map(|name| folder.join(name)));
    let error_files: Vec<PathBuf> = error_files.collect();
    check_outputs(error_files.iter().chain(&options.output).map(PathBuf::as_path), [surface, reference])?;

    let read = |path| read_surface(path, Attributes::PositionsOnly, progress);
    let (surface_read, reference_read) = (read(surface)?, read(reference)?);
    let reference_vertices: PositionSlice = reference_read.vertices.positions.as_slice();
    let settings = options.settings.resolved(reference_vertices).map_err(|error| Error::Options(error.to_string()))?;
    let points = |read: mvskit_geometry::Surface, path| {
        settings.points_of(read.vertices.positions.as_slice(), &read.triangles, progress).map_err(Error::on(path))
    };
    let (scored, inputs) = rayon::join(
        || {
            settings
                .score(points(surface_read, surface)?, points(reference_read, reference)?, progress)
                .map_err(Error::on(surface))
        },
        || {
            [("surface", surface), ("reference", reference)]
                .into_iter()
                .map(|(role, path)| Ok((role.into(), receipt(path)?)))
                .collect::<Result<_>>()
        },
    );
    let (score, distances) = scored?;

    let colors = ErrorColors {
        ramp_top: settings.thresholds.iter().copied().fold(0.0, f64::max),
        cutoff: settings.cutoff.unwrap_or(f64::INFINITY),
    };
    for (path, distances) in error_files.iter().zip(distances) {
        ply::write_cloud(path, &distances.to_cloud(Some(colors)))?;
    }
    let result =
        CloudResult { header: Header::new("cloud", options.label.clone()), protocol: settings, score, inputs: inputs? };
    if let Some(output) = &options.output {
        write_json(output, &result)?;
    }
    Ok(result)
}
