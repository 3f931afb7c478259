//! `score depth`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mvskit_geometry::{Image, Progress, Rgb, Size};
use mvskit_io::Error as IoError;
use mvskit_io::layout::{OpenOptions, Opened, id_ranges};
use mvskit_results::{ErrorImage, InputFile, Label};
use mvskit_scene::neighbours::{MAX_SOURCES, find_neighbourhoods};
use mvskit_score::band_legend;
use mvskit_score::depth::{DepthScore, DepthSettings, Fit, PICTURE_BANDS_PERCENT, Photograph, rephotography_error};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::estimates::{self, Kind, Paired, same_shape, some_of};
use super::{MAP_EXTENSIONS, MapsResult, Notes, SceneViews, for_each, read_map, receipts};
use crate::files::{check_outputs, extension};
use crate::{Error, Result};

/// A saved result has error images for about this many views of each scene.
const PICTURED_VIEWS: usize = 4;

const DEPTH_MAPS: Kind = Kind {
    extensions: MAP_EXTENSIONS,
    folders: &["depth_est", "depth", "depths"],
    words: &["depth", "map", "est", "init", "output", "pred", "view", "frame", "png", "jpg", "rect", "r"],
};

/// Everything that makes two depth scores comparable or not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DepthProtocol {
    /// `depth`.
    pub name: String,
    /// What was asked for.
    #[serde(flatten)]
    pub rules: DepthRules,
    /// What the true depths were multiplied by, if that was asked for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub depth_scale: Option<f64>,
}

/// What can be chosen about a depth score.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct DepthRules {
    /// How the values are read and aligned, and the thresholds.
    #[serde(flatten)]
    pub settings: DepthSettings,
    /// Whether an estimate of another size is brought to the reference's, by taking the nearest pixel.
    pub resize: bool,
    /// The number of neighbours for the rephotography error, which is left out if there is none.
    pub rephoto: Option<usize>,
}

/// How [`score_depth`] scores, and what it saves.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScoreDepthOptions {
    /// How to score.
    #[serde(flatten)]
    pub rules: DepthRules,
    /// Which scenes and views to score, and how to read them. By default, all that have an estimate.
    #[serde(flatten)]
    pub scene: OpenOptions,
    /// The result's name and tags.
    #[serde(flatten)]
    pub label: Label,
    /// Where to save the result.
    pub output: Option<PathBuf>,
}

/// One view's score.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DepthView {
    /// The view's id.
    pub view: u32,
    /// The size that it was scored at.
    pub size: Size,
    /// What the alignment found, if one was asked for.
    pub fit: Option<Fit>,
    /// The views that it was rephotographed from.
    pub neighbours: Vec<u32>,
    /// The figures.
    #[serde(flatten)]
    pub score: DepthScore,
    /// The files that were read, by their role.
    pub inputs: BTreeMap<String, InputFile>,
    /// For a few views of each scene, if the result is saved.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub error_image: Option<ErrorImage>,
}

/// The result of [`score_depth_arrays`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct AlignedDepthScore {
    /// What the alignment found, if one was asked for.
    pub fit: Option<Fit>,
    /// The figures.
    #[serde(flatten)]
    pub score: DepthScore,
}

/// The result of [`score_depth`].
pub type DepthResult = MapsResult<DepthProtocol, SceneViews<DepthView, DepthScore>, DepthScore>;

/// The errors of the depth maps at `path` against those of the scenes in `reference`.
///
/// ```
/// use mvskit::score::maps::{ScoreDepthOptions, score_depth};
///
/// # let folder = tempfile::tempdir()?;
/// # std::env::set_current_dir(&folder)?;
/// # let size = mvskit::geometry::Size::new(64, 36);
/// # let street = mvskit::simulate::StreetOptions { frames: 2, size, ..Default::default() };
/// # mvskit::simulate::street("GTAV_540".as_ref(), &street, &mvskit::Silent)?;
/// let options = ScoreDepthOptions::default();
/// let result = score_depth("GTAV_540/0000/depths".as_ref(), "GTAV_540".as_ref(), &options, &mvskit::Silent)?;
/// assert_eq!(result.mean.finite.map(|errors| errors.abs_rel), Some(0.0));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn score_depth(
    path: &Path,
    reference: &Path,
    options: &ScoreDepthOptions,
    progress: &dyn Progress,
) -> Result<DepthResult> {
    let rules = &options.rules;
    check(&rules.settings)?;
    if let Some(count) = rules.rephoto.filter(|count| !(1..=MAX_SOURCES).contains(count)) {
        return Err(Error::Options(format!("--rephoto is {count}. Give 1 to {MAX_SOURCES} neighbours")));
    }
    let takes_all = options.scene.views.is_none() && path.is_dir();
    let mut notes = Notes::new(progress);
    let paired = estimates::pair_views(path, reference, &DEPTH_MAPS, &options.scene, &mut notes, |views, opened| {
        estimates::select(views, options.scene.views.as_deref(), path, opened)?;
        match views.keys().find(|id| opened.depth_is_estimate || opened.files[id].depth.is_none()) {
            Some(id) => {
                let fix = match id_ranges(views_with_truth(opened).filter(|_| !opened.depth_is_estimate)).as_str() {
                    "" => "Give a scene with true depths. To make one, `convert --to mvsnet` and `render` a reference into its depths/".into(),
                    ids => format!("Choose those that have one, with --views {}", ids.replace(", ", ",")),
                };
                Err(IoError::invalid(&opened.folder, format!("it has no true depth for view {id}"), fix).into())
            }
            None if takes_all => check_numbering(views, path, opened),
            None => Ok(()),
        }
    })?;
    check_outputs(options.output.as_deref(), paired.iter().flat_map(Paired::files))?;

    let mut scenes = Vec::new();
    for scene in &paired {
        let scorer = Scorer::new(scene, rules, options.output.is_some())?;
        let neighbours = rules.rephoto.map(|count| neighbour_ids(scene, count, progress)).transpose()?;
        progress.stage(&format!("Scoring {}", scene.name), scene.views.len() as u64);
        let views = match neighbours {
            None => for_each(&scene.views, progress, |(id, file)| scorer.view(*id, file, &[], &BTreeMap::new()))?,
            Some(neighbours) => scorer.with_photographs(&neighbours, progress)?,
        };
        let mut scored = scene.scored(views, Vec::new(), |view| &view.score);
        scored.warnings.extend(suspicion(
            &format!("the depths for {}", scene.name),
            &scored.mean,
            "--inverse or --align",
        ));
        let is_unscored = |id: &u32| scene.views.binary_search_by_key(id, |(id, _)| *id).is_err();
        let unscored = some_of(views_with_truth(&scene.opened).filter(is_unscored));
        if !unscored.is_empty() && takes_all {
            let name = &scene.name;
            scored
                .warnings
                .push(format!("some views of {name} have no estimate ({unscored}), and are not in the mean"));
        }
        notes.warn_of_each(&scored.warnings);
        scenes.push(scored);
    }
    let protocol = DepthProtocol { name: "depth".into(), rules: rules.clone(), depth_scale: options.scene.depth_scale };
    notes.conclude(("depth", &options.label, &options.output), protocol, scenes, |scene| &scene.mean)
}

/// One map's errors, with the checks and warnings of [`score_depth`].
pub fn score_depth_arrays(
    values: &Image<f32>,
    truth: &Image<f32>,
    settings: &DepthSettings,
    progress: &dyn Progress,
) -> Result<AlignedDepthScore> {
    check(settings)?;
    let estimate = settings.estimate(values, truth)?;
    let score = settings.score(&estimate, truth)?;
    if let Some(warning) = suspicion("the depths", &score, "`inverse` or `align`") {
        progress.warn(&warning);
    }
    Ok(AlignedDepthScore { fit: estimate.fit, score })
}

fn check(settings: &DepthSettings) -> Result<()> {
    settings.check().map_err(|error| Error::Options(error.to_string()))
}

fn views_with_truth(opened: &Opened) -> impl Iterator<Item = u32> {
    opened.files.iter().filter(|(_, files)| files.depth.is_some()).map(|(id, _)| *id)
}

/// Maps that count up from 0 and stop short may be of the first views, or of any others, numbered by their place.
fn check_numbering(views: &BTreeMap<u32, PathBuf>, path: &Path, opened: &Opened) -> Result<()> {
    let (count, total) = (views.len(), views_with_truth(opened).count());
    // Most scenes name their own files by a padded number, as most methods do whatever they count.
    let is_number =
        |file: &Path| file.file_stem().unwrap_or_default().as_encoded_bytes().iter().all(u8::is_ascii_digit);
    let is_named = |(id, file): (&u32, &PathBuf)| estimates::has_own_name(file, *id, opened) && !is_number(file);
    if count == total || !views.keys().copied().eq(0..count as u32) || views.iter().all(is_named) {
        return Ok(());
    }
    let cause = format!(
        "it has maps for {count} of the {total} views of {}, and their numbers may be places among the test views",
        opened.folder.display()
    );
    let ids = id_ranges(views.keys().copied());
    let fix = format!("Name each map by its view's number or, if they are so named, give --views {ids}");
    Err(IoError::invalid(path, cause, fix).into())
}

fn suspicion(depths: &str, score: &DepthScore, options: &str) -> Option<String> {
    let ratio = score.finite.as_ref()?.log_bias.exp();
    (!(0.5..2.0).contains(&ratio))
        .then(|| format!("{depths} are {ratio:.3e} times the true ones. Check their unit, or pass {options}"))
}

/// For each view to score, the data set's own source views or, if it names none, those that see the most of it.
fn neighbour_ids(scene: &Paired, count: usize, progress: &dyn Progress) -> Result<Vec<Vec<u32>>> {
    let mut lists: Vec<Vec<u32>> = scene.views.iter().map(|(id, _)| scene.view(*id).neighbour_ids.clone()).collect();
    if lists.iter().any(Vec::is_empty) {
        let all = scene.opened.scene.views();
        let found = find_neighbourhoods(&scene.opened.scene, progress)?;
        for ((id, _), list) in scene.views.iter().zip(&mut lists).filter(|(_, list)| list.is_empty()) {
            let sources = &found[all.partition_point(|view| view.id < *id)].sources;
            list.extend(sources.iter().map(|source| all[source.index].id));
        }
    }
    lists.iter_mut().for_each(|list| list.truncate(count));
    Ok(lists)
}

struct Scorer<'a> {
    scene: &'a Paired,
    rules: &'a DepthRules,
    /// The true maps' size, where they are stored smaller than the images. Enlarging them would invent truth.
    stored_size: Option<Size>,
    /// The views that get an error image.
    pictured: Vec<u32>,
}

impl<'a> Scorer<'a> {
    fn new(scene: &'a Paired, rules: &'a DepthRules, is_saved: bool) -> Result<Self> {
        let id = scene.views[0].0;
        let file =
            scene.opened.files[&id].depth.as_deref().filter(|file| MAP_EXTENSIONS.contains(&extension(file).as_str()));
        let stored_size = file.map(read_map).transpose()?.map(|map| map.size());
        let stored_size = stored_size.filter(|size| size.area() < scene.view(id).camera.intrinsics.size.area());
        let spread = scene.views.iter().step_by(scene.views.len().div_ceil(PICTURED_VIEWS));
        Ok(Self { scene, rules, stored_size, pictured: spread.map(|(id, _)| *id).filter(|_| is_saved).collect() })
    }

    /// Goes through the views in order, keeping the photographs that one shares with the next.
    fn with_photographs(&self, neighbours: &[Vec<u32>], progress: &dyn Progress) -> Result<Vec<DepthView>> {
        let mut photographs = BTreeMap::new();
        let score = |((id, file), neighbours): (&(u32, PathBuf), &Vec<u32>)| {
            progress.check()?;
            photographs.retain(|kept, _| kept == id || neighbours.contains(kept));
            let absent: Vec<u32> =
                neighbours.iter().chain([id]).copied().filter(|id| !photographs.contains_key(id)).collect();
            let loaded: Vec<_> =
                absent.par_iter().map(|id| self.scene.opened.scene.image(self.scene.view(*id))).collect();
            for (id, image) in absent.into_iter().zip(loaded) {
                photographs.insert(id, image?);
            }
            self.view(*id, file, neighbours, &photographs).inspect(|_| progress.advance(1))
        };
        self.scene.views.iter().zip(neighbours).map(score).collect()
    }

    fn view(
        &self,
        id: u32,
        file: &Path,
        neighbours: &[u32],
        photographs: &BTreeMap<u32, Image<Rgb>>,
    ) -> Result<DepthView> {
        let (opened, mut view) = (&self.scene.opened, self.scene.view(id).clone());
        if let Some(size) = self.stored_size {
            view.camera.intrinsics = view.camera.intrinsics.resized(size);
        }
        let truth = opened.scene.depth(&view)?.expect("only views with a true depth are selected");
        let (mut values, size) = (read_map(file)?, truth.size());
        if self.rules.resize && values.size() != size {
            if !same_shape(values.size(), size) {
                let cause = format!("it is {}, which is not the shape of the reference's {size}", values.size());
                return Err(IoError::invalid(
                    file,
                    cause,
                    "Crop the reference as the estimate was, with `mvskit convert`",
                )
                .into());
            }
            let under = |at: usize, from: usize, to: usize| (2 * at + 1) * to / (2 * from);
            let columns: Vec<usize> = (0..size.width).map(|x| under(x, size.width, values.width())).collect();
            let rows: Vec<usize> = (0..size.height).map(|y| under(y, size.height, values.height())).collect();
            values = Image::from_fn(size, |x, y| values[(columns[x], rows[y])]);
        }
        let estimate = self.rules.settings.estimate(&values, &truth).map_err(Error::on(file))?;
        let mut score = self.rules.settings.score(&estimate, &truth).map_err(Error::on(file))?;
        if self.rules.rephoto.is_some() {
            let photograph = |id: &u32| Photograph { camera: &self.scene.view(*id).camera, image: &photographs[id] };
            score.rephotography_error =
                rephotography_error(&estimate, photograph(&id), &neighbours.iter().map(photograph).collect::<Vec<_>>());
        }
        let inputs = receipts([("estimate", Some(file)), ("reference", opened.files[&id].depth.as_deref())])?;
        let picture = self.pictured.contains(&id).then(|| estimate.picture(&truth)).flatten();
        let error_image = picture.and_then(|picture| ErrorImage::of(&picture, band_legend(PICTURE_BANDS_PERCENT, "%")));
        Ok(DepthView { view: id, size, fit: estimate.fit, neighbours: neighbours.into(), score, inputs, error_image })
    }
}
