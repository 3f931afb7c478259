//! `score disparity`, `score depth` and `score images`: scores of pixels rather than of surfaces.

mod depth;
mod disparity;
mod estimates;
mod images;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mvskit_geometry::Progress;
use mvskit_io::format::read_map;
use mvskit_results::{Header, InputFile, Label};
use mvskit_score::Mean;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

pub use self::depth::{
    AlignedDepthScore, DepthProtocol, DepthResult, DepthRules, DepthView, ScoreDepthOptions, score_depth,
    score_depth_arrays,
};
pub(crate) use self::disparity::Truth;
pub use self::disparity::{
    DisparityProtocol, DisparityResult, DisparityScene, ScoreDisparityOptions, score_disparity, score_disparity_arrays,
};
pub use self::images::{
    ImagesProtocol, ImagesResult, ImagesView, ScoreImagesOptions, score_image_arrays, score_images,
};
use crate::Result;
use crate::files::write_json;

/// The extensions of the files that hold one float for each pixel.
const MAP_EXTENSIONS: &[&str] = &["pfm", "exr", "npy"];

/// One method's scores on one or more scenes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct MapsResult<Protocol, Scene, Score> {
    /// The schema, the program, the name and the tags.
    #[serde(flatten)]
    pub header: Header,
    /// How all of the scenes were scored.
    pub protocol: Protocol,
    /// The scored scenes, in order.
    pub scenes: Vec<Scene>,
    /// The reference's scenes that the folder has nothing for.
    pub missing: Vec<String>,
    /// What looked wrong, in any scene or in the whole.
    pub warnings: Vec<String>,
    /// The unweighted mean over `scenes`.
    pub mean: Score,
}

/// The scores of one scene's views.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct SceneViews<View, Score> {
    /// The scene's path below the reference, or its folder's name.
    pub scene: String,
    /// What the files do not say and was taken for granted.
    pub assumptions: Vec<String>,
    /// What looked wrong in this scene.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// The scored views, in order of id.
    pub views: Vec<View>,
    /// The unweighted mean over `views`.
    pub mean: Score,
}

/// What a run has noticed so far.
struct Notes<'a> {
    progress: &'a dyn Progress,
    missing: Vec<String>,
    warnings: Vec<String>,
}

impl<'a> Notes<'a> {
    fn new(progress: &'a dyn Progress) -> Self {
        Self { progress, missing: Vec::new(), warnings: Vec::new() }
    }

    fn warn(&mut self, warning: String) {
        self.progress.warn(&warning);
        self.warnings.push(warning);
    }

    /// Gives the warnings about one scene.
    fn warn_of_each(&mut self, warnings: &[String]) {
        warnings.iter().for_each(|warning| self.warn(warning.clone()));
    }

    /// The result of `score KIND`, saved to `output` if there is one.
    fn conclude<P: Serialize, E: Serialize, S: Mean + Serialize>(
        self,
        (kind, label, output): (&str, &Label, &Option<PathBuf>),
        protocol: P,
        scenes: Vec<E>,
        score: impl Fn(&E) -> &S,
    ) -> Result<MapsResult<P, E, S>> {
        let (header, mean) = (Header::new(kind, label.clone()), mean_of(&scenes, score));
        let result = MapsResult { header, protocol, scenes, missing: self.missing, warnings: self.warnings, mean };
        output.iter().try_for_each(|output| write_json(output, &result))?;
        Ok(result)
    }
}

fn mean_of<T, S: Mean>(items: &[T], score: impl Fn(&T) -> &S) -> S {
    S::mean(&items.iter().map(score).collect::<Vec<_>>())
}

/// Does `work` on all threads, a step of progress each. The error is the first item's that has one.
pub(crate) fn for_each<T: Sync, R: Send>(
    items: &[T],
    progress: &dyn Progress,
    work: impl Fn(&T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let outcomes = items.par_iter().with_max_len(1).map(|item| {
        progress.check()?;
        work(item).inspect(|_| progress.advance(1))
    });
    outcomes.collect::<Vec<_>>().into_iter().collect()
}

/// The receipts of the files that exist, by their role.
fn receipts<const N: usize>(files: [(&str, Option<&Path>); N]) -> Result<BTreeMap<String, InputFile>> {
    crate::files::receipts(files.into_iter().filter_map(|(role, path)| Some((role, path?))))
}
