//! `score disparity`.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use mvskit_geometry::{Image, Progress, Size};
use mvskit_io::Error as IoError;
use mvskit_io::format::picture;
use mvskit_io::layout::middlebury::{self, DisparityFile, Pair, Resolution, Side, Visibility};
use mvskit_io::layout::{OpenOptions, Scan};
use mvskit_results::{ErrorImage, InputFile, Label};
use mvskit_score::band_legend;
use mvskit_score::disparity::{Comparison, DisparityScore, StoredMap, THRESHOLDS_PX};
use serde::{Deserialize, Serialize};

use super::estimates::{self, NamedBy};
use super::{MAP_EXTENSIONS, MapsResult, Notes, for_each, read_map, receipts};
use crate::files::{check_outputs, extension};
use crate::{Error, Result};

/// A reference array with more than this share of exact zeros likely uses them for unknown pixels.
const MOST_ZEROS: f64 = 0.001;

/// How [`score_disparity`] scores, and what it saves.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ScoreDisparityOptions {
    /// Which scene, where the reference holds several. By default, all that have an estimate.
    pub scan: Option<Scan>,
    /// The size of a 2006 scene, where neither its height nor its path tells.
    pub resolution: Option<Resolution>,
    /// The estimates' values are this many times the disparity. Grey images need it, and in them 0 is a hole.
    pub divisor: Option<f64>,
    /// The result's name and tags.
    #[serde(flatten)]
    pub label: Label,
    /// A folder for one picture of the errors for each scene.
    pub save_errors: Option<PathBuf>,
    /// Where to save the result.
    pub output: Option<PathBuf>,
}

/// Everything that makes two disparity scores comparable or not.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DisparityProtocol {
    /// `middlebury`.
    pub name: String,
    /// In the reference's pixels.
    pub thresholds_px: Vec<f64>,
    /// [`ScoreDisparityOptions::divisor`].
    pub divisor: Option<f64>,
}

/// One scene's score.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DisparityScene {
    /// The scene's path below the reference, or its folder's name.
    pub scene: String,
    /// The reference's size, whose pixels the errors are in.
    pub size: Size,
    /// The estimate was enlarged, and its values multiplied, by this.
    pub enlargement: usize,
    /// The figures.
    #[serde(flatten)]
    pub score: DisparityScore,
    /// What looked wrong in this scene.
    #[serde(default)]
    pub warnings: Vec<String>,
    /// The files that were read, by their role.
    pub inputs: BTreeMap<String, InputFile>,
    /// For the report. Made only if the result is saved.
    pub error_image: Option<ErrorImage>,
}

/// The result of [`score_disparity`].
pub type DisparityResult = MapsResult<DisparityProtocol, DisparityScene, DisparityScore>;

/// Middlebury's errors of the map at `path`, or of a folder of maps named after the scenes in `reference`.
///
/// ```no_run
/// use mvskit::score::maps::{ScoreDisparityOptions, score_disparity};
///
/// let options = ScoreDisparityOptions::default();
/// let result = score_disparity("maps".as_ref(), "ThirdSize".as_ref(), &options, &mvskit::Silent)?;
/// for bad in &result.mean.all.bad {
///     println!("{:.2}% are more than {} px off", 100.0 * bad.share, bad.threshold);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn score_disparity(
    path: &Path,
    reference: &Path,
    options: &ScoreDisparityOptions,
    progress: &dyn Progress,
) -> Result<DisparityResult> {
    if let Some(divisor) = options.divisor.filter(|divisor| !(1e-6..=1e6).contains(divisor)) {
        return Err(Error::Options(format!("--divisor is {divisor}. Give a number above 0")));
    }
    let open = OpenOptions { resolution: options.resolution, ..OpenOptions::default() };
    let found = middlebury::find_pairs(reference, &OpenOptions { scan: options.scan.clone(), ..open.clone() })?;
    let files = estimates::list(path, MAP_EXTENSIONS, progress)
        .or_else(|error| estimates::list(path, &["png", "pgm"], progress).or(Err(error)))?;
    let matched = estimates::by_scene(path, files, &found, NamedBy::NameOrFolder)?;
    let mut jobs = Vec::new();
    for (scene, files) in &matched {
        if let [first, second, ..] = &files[..] {
            let cause = format!("it and {} are both for {}", second.display(), scene.name);
            return Err(IoError::invalid(first, cause, "Give a folder with one map for each scene").into());
        }
        let picture = options.save_errors.as_ref().map(|folder| folder.join(format!("{}.errors.png", scene.name)));
        jobs.push((&scene.name, &files[0], middlebury::open_pair(&scene.folder, &open)?, picture));
    }
    let outputs = jobs.iter().filter_map(|(.., picture)| picture.as_deref()).chain(options.output.as_deref());
    check_outputs(outputs, jobs.iter().flat_map(|(_, file, pair, _)| Truth::files(pair).chain([file.as_path()])))?;
    let mut notes = Notes::new(progress);
    notes.note_missing(path, &found, &matched);

    progress.stage("Scoring disparity maps", jobs.len() as u64);
    let scenes = for_each(&jobs, progress, |(name, file, pair, picture)| {
        let truth = Truth::read(pair)?;
        let comparison =
            Comparison::new(&read_estimate(file, options.divisor)?, &truth.map).map_err(Error::on(file))?;
        let score = comparison.score(truth.visible.as_ref()).map_err(Error::on(file))?;
        if let Some(picture) = picture {
            picture::write_png(picture, &comparison.picture(truth.visible.as_ref()))?;
        }
        let error_image = options.output.as_ref().and_then(|_| {
            let mut legend = band_legend(THRESHOLDS_PX, " px");
            legend.extend(truth.visible.as_ref().map(|_| ([153; 3], "dimmed where occluded".into())));
            ErrorImage::of(&comparison.picture(truth.visible.as_ref()), legend)
        });
        let [left, right] = pair.truth_files.each_ref().map(|file| file.as_ref().map(|file| file.path.as_path()));
        let occlusion = pair.mask_files[0].as_deref().or(right);
        let inputs = receipts([("estimate", Some(file.as_path())), ("reference", left), ("occlusion", occlusion)])?;
        Ok(DisparityScene {
            scene: name.to_string(),
            size: pair.size,
            enlargement: comparison.enlargement,
            score,
            warnings: suspicions(&file.display().to_string(), &comparison, "pass --divisor"),
            inputs,
            error_image,
        })
    })?;
    scenes.iter().for_each(|scene| notes.warn_of_each(&scene.warnings));
    let protocol =
        DisparityProtocol { name: "middlebury".into(), thresholds_px: THRESHOLDS_PX.into(), divisor: options.divisor };
    notes.conclude(("disparity", &options.label, &options.output), protocol, scenes, |scene| &scene.score)
}

/// One map's errors, with the warnings of [`score_disparity`]. Both maps are in pixels, and not finite where unknown.
pub fn score_disparity_arrays(
    estimate: Image<f32>,
    truth: Image<f32>,
    visible: Option<&Image<bool>>,
    progress: &dyn Progress,
) -> Result<DisparityScore> {
    let zeros = truth.pixels().iter().filter(|&&value| value == 0.0).count();
    if zeros as f64 > MOST_ZEROS * truth.size().area() as f64 {
        progress.warn(&format!(
            "the reference: {zeros} disparities are exactly 0, and count as true. If they are unknown, as in Middlebury's PNGs, write them as inf"
        ));
    }
    let [estimate, truth] = [estimate, truth].map(|values| StoredMap { values, divisor: 1.0 });
    let comparison = Comparison::new(&estimate, &truth)?;
    suspicions("the estimate", &comparison, "give both maps in pixels")
        .iter()
        .for_each(|warning| progress.warn(warning));
    Ok(comparison.score(visible)?)
}

fn suspicions(name: &str, Comparison { negative, ratio, .. }: &Comparison, scale_fix: &str) -> Vec<String> {
    let mut warnings = Vec::new();
    if *negative > 0 {
        warnings.push(format!(
            "{name}: {negative} disparities are negative, and count as 0. If they are holes, write them as inf"
        ));
    }
    if !(0.6..1.6).contains(ratio) {
        warnings.push(format!(
            "{name}: its values are {ratio:.3} times the true ones. If it is stored scaled, {scale_fix}"
        ));
    }
    warnings
}

fn read_estimate(path: &Path, divisor: Option<f64>) -> Result<StoredMap> {
    if !picture::EXTENSIONS.contains(&extension(path).as_str()) {
        return Ok(StoredMap { values: read_map(path)?, divisor: divisor.unwrap_or(1.0) });
    }
    let values = DisparityFile { path: path.into(), divisor: 1.0 }.read()?;
    let fix = "Pass --divisor: 1, 2 or 3 for Middlebury's coding at full, half or third size, or 256 for KITTI's";
    let divisor = divisor
        .ok_or_else(|| IoError::invalid(path, "a grey image does not say how its values become disparities", fix))?;
    Ok(StoredMap { values, divisor })
}

/// What a pair's left disparities are judged against.
pub(crate) struct Truth {
    pub map: StoredMap,
    /// The pixels that both views see.
    pub visible: Option<Image<bool>>,
}

impl Truth {
    pub fn read(pair: &Pair) -> Result<Self> {
        let (Some(file), Some(mut values)) = (&pair.truth_files[0], pair.truth(Side::Left)?) else {
            let fix = "Give a scene with disp1.png or disp0GT.pfm";
            return Err(IoError::invalid(&pair.folder, "it has no true disparity for the left image", fix).into());
        };
        let visibility = match (&pair.mask_files[0], &pair.truth_files[1]) {
            // The same as `Pair::visibility` makes, without decoding the left map again.
            (None, Some(_)) => {
                pair.truth(Side::Right)?.map(|right| middlebury::cross_check(&values, &right, Side::Left))
            }
            _ => pair.visibility(Side::Left)?,
        };
        if file.divisor != 1.0 {
            // Back to the whole numbers that are stored. Each is within 1e-4 of one, and below 2^16.
            let whole =
                |value: f32| if value.is_finite() { f32::from((value * file.divisor + 0.5) as u16) } else { value };
            values.pixels_mut().iter_mut().for_each(|value| *value = whole(*value));
        }
        let visible = visibility.map(|map| map.map(|pixel| *pixel == Visibility::Visible));
        Ok(Self { map: StoredMap { values, divisor: file.divisor.into() }, visible })
    }

    /// All of a scene's files that an output could be mistaken for.
    pub fn files(pair: &Pair) -> impl Iterator<Item = &Path> {
        let truths = pair.truth_files.iter().flatten().map(|file| &file.path);
        truths.chain(pair.mask_files.iter().flatten()).chain(&pair.images).map(PathBuf::as_path)
    }
}
