//! The experiment that Middlebury 2006 was made for: matching across illuminations and exposures.

use std::path::{Path, PathBuf};

use mvskit_geometry::Progress;
use mvskit_io::layout::middlebury::{self, Pair};
use mvskit_io::layout::{Light, OpenOptions};
use mvskit_results::{Header, LIGHTING, Label};
use mvskit_score::Mean;
use mvskit_score::disparity::{Comparison, DisparityScore, StoredMap};
use mvskit_stereo::DisparityRange;
use serde::{Deserialize, Serialize};

use super::{match_photographs, photographs};
use crate::files::{check_outputs, extension, write_json};
use crate::score::maps::{Truth, for_each};
use crate::{Error, Result};

/// How [`stereo_lighting`] matches, and what it saves.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct LightingOptions {
    /// The preset and the search range, which by default is all that the scene's format can store.
    #[serde(flatten)]
    pub matching: mvskit_stereo::Options,
    /// Which scenes. An illumination or an exposure given here is held fixed.
    #[serde(flatten)]
    pub scene: OpenOptions,
    /// Where to save the result.
    pub output: Option<PathBuf>,
}

/// How one image was taken.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Setting {
    /// 1 to 3.
    pub illumination: u8,
    /// 0 to 2.
    pub exposure: u8,
}

/// The errors under one setting for each image.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Combination {
    /// View 1's setting.
    pub left: Setting,
    /// View 5's setting.
    pub right: Setting,
    /// The figures.
    #[serde(flatten)]
    pub score: DisparityScore,
}

/// One scene's errors.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LightingScene {
    /// The scene's path below the given folder, or its folder's name.
    pub scene: String,
    /// For each left setting, each right one.
    pub combinations: Vec<Combination>,
}

/// The result of [`stereo_lighting`].
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct LightingResult {
    /// The schema and the program.
    #[serde(flatten)]
    pub header: Header,
    /// The preset, and the range if one was given.
    pub protocol: mvskit_stereo::Options,
    /// The settings that were combined.
    pub settings: Vec<Setting>,
    /// Each scene, in order.
    pub scenes: Vec<LightingScene>,
    /// Each combination's unweighted mean over the scenes.
    pub mean: Vec<Combination>,
}

/// Matches and scores every combination of illuminations and exposures of the 2006 scenes at or below `path`.
///
/// ```no_run
/// use mvskit::stereo::{LightingOptions, stereo_lighting};
///
/// for cell in stereo_lighting("ThirdSize".as_ref(), &LightingOptions::default(), &mvskit::Silent)?.mean {
///     println!("{:?} against {:?}: {:.2} px", cell.left, cell.right, cell.score.all.mean_error);
/// }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn stereo_lighting(path: &Path, options: &LightingOptions, progress: &dyn Progress) -> Result<LightingResult> {
    if let Some(output) = options.output.as_deref().filter(|output| extension(output) == "pfm") {
        return Err(Error::Options(format!(
            "the lighting table makes no map for {}. Give -o a .json file",
            output.display()
        )));
    }
    let OpenOptions { light, exposure, .. } = options.scene;
    let settings: Vec<Setting> = (1..=3)
        .flat_map(|illumination| (0..=2).map(move |exposure| Setting { illumination, exposure }))
        .filter(|setting| light.is_none_or(|light| light == Light::Index(setting.illumination)))
        .filter(|setting| exposure.is_none_or(|exposure| exposure == setting.exposure))
        .collect();
    if settings.is_empty() {
        return Err(Error::Options("there is no such setting. Give --light 1, 2 or 3, or --exposure 0, 1 or 2".into()));
    }
    let mut opened = Vec::new();
    for scene in middlebury::find_pairs(path, &options.scene)? {
        let under = |setting: &Setting| {
            let (light, exposure) = (Some(Light::Index(setting.illumination)), Some(setting.exposure));
            middlebury::open_pair(&scene.folder, &OpenOptions { light, exposure, scan: None, ..options.scene.clone() })
        };
        let pairs = settings.iter().map(under).collect::<Result<Vec<Pair>, _>>()?;
        opened.push((scene.name, pairs));
    }
    check_outputs(options.output.as_deref(), opened.iter().flat_map(|(_, pairs)| pairs).flat_map(Truth::files))?;

    progress.stage("Matching across lightings", (opened.len() * settings.len().pow(2)) as u64);
    let mut scenes = Vec::new();
    for (scene, pairs) in opened {
        scenes.push(LightingScene { scene, combinations: combine(&pairs, &settings, options.matching, progress)? });
    }
    let mean = scenes[0].combinations.iter().enumerate().map(|(at, first)| {
        let scores: Vec<_> = scenes.iter().map(|scene| &scene.combinations[at].score).collect();
        Combination { score: DisparityScore::mean(&scores), ..*first }
    });
    let (header, mean) = (Header::new(LIGHTING, Label::default()), mean.collect());
    let result = LightingResult { header, protocol: options.matching, settings, scenes, mean };
    options.output.iter().try_for_each(|output| write_json(output, &result))?;
    Ok(result)
}

/// `pairs` holds one scene under each of `settings`.
fn combine(
    pairs: &[Pair],
    settings: &[Setting],
    mut options: mvskit_stereo::Options,
    progress: &dyn Progress,
) -> Result<Vec<Combination>> {
    let truth = Truth::read(&pairs[0])?;
    // One range for all combinations: they then differ in the images alone, and none can be refused.
    let storable = pairs[0].disparity_levels.map(|levels| levels.min(pairs[0].size.width as u32));
    options.range = options.range.or(storable.map(|levels| DisparityRange { min: 0, max: levels as i32 }));
    let images = for_each(pairs, &mvskit_geometry::Silent, |pair| photographs::read_pair(&pair.images))?;
    let mut combinations = Vec::new();
    for ((&left, [left_image, _]), pair) in settings.iter().zip(&images).zip(pairs) {
        for (&right, [_, right_image]) in settings.iter().zip(&images) {
            let matched =
                match_photographs([left_image, right_image], &options, progress).map_err(Error::on(&pair.images[0]))?;
            let estimate = StoredMap { values: matched.disparity, divisor: 1.0 };
            let score = Comparison::new(&estimate, &truth.map).and_then(|errors| errors.score(truth.visible.as_ref()));
            combinations.push(Combination { left, right, score: score.map_err(Error::on(&pair.folder))? });
            progress.advance(1);
        }
    }
    Ok(combinations)
}
