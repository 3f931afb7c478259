//! What `score dtu` can be asked for.

use std::path::{Path, PathBuf};

use mvskit_io::dtu::Split;
use mvskit_results::Label;
use mvskit_results::dtu::Protocol;
use mvskit_score::cull::CullPreset;
use mvskit_score::dtu::{DtuSettings, millimetres_in};
use serde::{Deserialize, Serialize};

use crate::shard::Shard;
use crate::{Error, Result};

/// How [`score_dtu`](super::score_dtu) finds and scores surfaces, and what it saves.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ScoreDtuOptions {
    /// The scans to score. One number also names the scan of a file whose path does not.
    pub scans: Vec<u32>,
    /// A named list of scans, all of which must be there.
    pub split: Option<Split>,
    /// In folders, only files that match this, such as `*_post.ply`.
    pub pattern: Option<String>,
    /// Only this job's share of the scans.
    pub shard: Option<Shard>,
    /// The protocol's constants.
    pub settings: DtuSettings,
    /// What is done to each surface first.
    pub preparation: Preparation,
    /// Also score under small changes of each constant.
    pub sensitivity: bool,
    /// Scans are scored side by side while their estimated memory stays under this. Default: 4 GB.
    pub memory_gb: Option<f64>,
    /// The result's name and tags.
    pub label: Label,
    /// Where to save the surface as it is scored: moved and culled, before sampling.
    pub save_prepared: Option<PathBuf>,
    /// Where to save the points that thinning kept.
    pub save_thinned: Option<PathBuf>,
    /// A folder for both clouds of each scan, coloured by distance.
    pub save_errors: Option<PathBuf>,
    /// Where to save the result. Scores already there are reused if their inputs and settings are the same.
    pub output: Option<PathBuf>,
}

/// From a method's output to a surface in DTU's frame. In each path, `{scan}` stands for the scan's number.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Preparation {
    /// The surface's unit: `m`, `dm`, `cm`, `mm`, `um`, `in`, or its length in millimetres.
    pub unit: Option<String>,
    /// A text file of a 4x4 matrix, applied after the unit.
    pub transform: Option<PathBuf>,
    /// The method's own scene, or a folder of them. Its `scale_mat` is undone, and its masks serve `cull`.
    pub cameras: Option<PathBuf>,
    /// A scene with masks whose cameras are in DTU's frame, for culling a surface that already is.
    pub masks: Option<PathBuf>,
    /// Whose culling script to follow.
    pub cull: Option<CullPreset>,
    /// The views to cull with. Default: all, and for `sparseneus` 23, 24 and 33.
    pub cull_views: Option<Vec<u32>>,
    /// How to fit a surface whose frame is not known.
    pub align: Option<Align>,
}

/// What a surface is aligned by.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Align {
    /// The similarity that takes the method's camera centres to DTU's.
    Cameras,
    /// That, if there are cameras, and then a similarity by iterative closest points.
    Icp,
    /// The same, but ICP leaves the scale alone.
    RigidIcp,
}

impl ScoreDtuOptions {
    /// Refuses values that have no meaning, and options that contradict each other.
    pub fn check(&self) -> Result<()> {
        self.settings.check().map_err(|error| Error::Options(error.to_string()))?;
        self.preparation.millimetres_per_unit()?;
        let Preparation { cameras, masks, cull, cull_views, align, .. } = &self.preparation;
        let is_not_ply = |path: &PathBuf| path.extension().is_some_and(|ending| !ending.eq_ignore_ascii_case("ply"));
        let faults = [
            (
                self.save_prepared.iter().chain(&self.save_thinned).any(is_not_ply),
                "clouds are saved as PLY. End the name in .ply",
            ),
            (self.split.is_some() && !self.scans.is_empty(), "give --scan or --split, not both"),
            (self.memory_gb.is_some_and(|gb| gb.is_nan() || gb <= 0.0), "--memory must be above 0"),
            (cull.is_some() && cameras.is_none() && masks.is_none(), "--cull needs masks. Give --cameras or --masks"),
            (cull.is_none() && (masks.is_some() || cull_views.is_some()), "--masks and --cull-views need --cull"),
            (
                *align == Some(Align::Cameras) && cameras.is_none(),
                "--align cameras needs the method's own, from --cameras",
            ),
        ];
        faults.iter().find(|(found, _)| *found).map_or(Ok(()), |(_, fault)| Err(Error::Options((*fault).into())))
    }

    /// The part of a result that says how it was scored.
    pub fn protocol(&self) -> Protocol {
        let Preparation { cull, cull_views, align, .. } = &self.preparation;
        let align = align.map(|align| match align {
            Align::Cameras => "cameras",
            Align::Icp => "icp",
            Align::RigidIcp => "rigid-icp",
        });
        let views = cull_views.as_ref().map_or_else(String::new, |views| format!(" with views {views:?}"));
        Protocol {
            settings: self.settings.clone(),
            cull: cull.map(|preset| format!("{}{views}", preset.name())),
            align: align.map(Into::into),
            changes: self.settings.changes(),
        }
    }
}

impl Preparation {
    pub(super) fn millimetres_per_unit(&self) -> Result<Option<f64>> {
        let parse = |unit: &String| {
            millimetres_in(unit)
                .or_else(|| unit.parse().ok().filter(|&mm: &f64| mm.is_normal() && mm > 0.0))
                .ok_or_else(|| {
                    Error::Options(format!(
                        "--unit is `{unit}`. Give m, dm, cm, mm, um, in, or the unit's length in millimetres"
                    ))
                })
        };
        self.unit.as_ref().map(parse).transpose()
    }
}

/// `path` with the scan's number in place of `{scan}`.
pub(super) fn for_scan(path: &Path, scan: u32) -> PathBuf {
    path.to_str().map_or_else(|| path.into(), |text| text.replace("{scan}", &scan.to_string()).into())
}
