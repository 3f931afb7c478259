//! `score disparity`, `score depth` and `score images`.

use std::path::PathBuf;

use mvskit::io::layout::Scan;
use mvskit::io::layout::middlebury::Resolution;
use mvskit::score::maps::{
    DepthResult, DepthRules, DisparityResult, ImagesResult, MapsResult, SceneViews, ScoreDepthOptions,
    ScoreDisparityOptions, ScoreImagesOptions, score_depth, score_disparity, score_images,
};
use mvskit::score::protocols::depth::{Alignment, DepthErrors, DepthScore, DepthSettings, Pooled};
use mvskit::score::protocols::disparity::{DisparityScore, RegionScore};
use mvskit::score::protocols::image::{ImageProtocol, ImageScore, Likeness};

use super::ResultArguments;
use crate::scene_args::SceneArgs;
use crate::terminal::{Terminal, table};

#[derive(clap::Args)]
pub struct DisparityArguments {
    /// A map of the left image (PFM, EXR, NPY or a grey image), or a folder of maps named after their scenes
    path: PathBuf,
    /// A Middlebury 2006 or 2014 scene, or a folder of them
    #[arg(long, value_name = "SCENE")]
    reference: PathBuf,
    /// Which scene, where the reference holds several [default: all that have a map]
    #[arg(long, value_name = "NAME")]
    scan: Option<Scan>,
    /// Which 2006 size a cropped reference was cut from
    #[arg(long, value_name = "full|half|third")]
    resolution: Option<Resolution>,
    /// The stored values are this many times the disparity; needed for grey images
    #[arg(long, value_name = "N")]
    divisor: Option<f64>,
    /// Save a picture of each scene's errors
    #[arg(long, value_name = "DIR")]
    save_errors: Option<PathBuf>,
    #[command(flatten)]
    result: ResultArguments,
}

impl DisparityArguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self { path, reference, scan, resolution, divisor, save_errors, result } = self;
        let options = ScoreDisparityOptions {
            scan,
            resolution,
            divisor,
            label: result.label()?,
            save_errors,
            output: result.output,
        };
        terminal.report(&score_disparity(&path, &reference, &options, terminal)?, disparity_text)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum AlignmentName {
    /// The scale that makes the medians equal
    Median,
    /// The scale of least squared error
    LeastSquares,
    /// A scale and a shift of inverse depth
    InverseAffine,
}

#[derive(clap::Args)]
#[command(after_help = "In a depth map, inf is the sky, and 0 or NaN is a hole. Lengths are in the reference's unit.")]
pub struct DepthArguments {
    /// A depth map (PFM, EXR or NPY) named after its view, or a folder of them, with a folder for each scene
    path: PathBuf,
    /// A scene with true depth maps, or a folder of such scenes
    #[arg(long, value_name = "SCENE")]
    reference: PathBuf,
    /// The maps hold 1 / depth, with 0 for the sky
    #[arg(long)]
    inverse: bool,
    /// Fit each map to its truth first [default: no alignment]
    #[arg(long, value_enum, value_name = "MODE")]
    align: Option<AlignmentName>,
    /// For the shares of pixels with a larger error
    #[arg(long, value_name = "LENGTH,...", value_delimiter = ',', default_values_t = DepthSettings::default().thresholds)]
    thresholds: Vec<f64>,
    /// Bring maps of another size to the reference's, by taking the nearest pixel
    #[arg(long)]
    resize: bool,
    /// Add DeepMVS's rephotography error, from N neighbouring views, or 16
    #[arg(long, value_name = "N", num_args = 0..=1, default_missing_value = "16")]
    rephoto: Option<usize>,
    #[command(flatten)]
    result: ResultArguments,
    #[command(flatten)]
    scene: SceneArgs,
}

impl DepthArguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self { path, reference, inverse, align, thresholds, resize, rephoto, result, scene } = self;
        let align = align.map_or(Alignment::None, |name| match name {
            AlignmentName::Median => Alignment::Median,
            AlignmentName::LeastSquares => Alignment::LeastSquares,
            AlignmentName::InverseAffine => Alignment::InverseAffine,
        });
        let rules = DepthRules { settings: DepthSettings { inverse, align, thresholds }, resize, rephoto };
        let options =
            ScoreDepthOptions { rules, scene: scene.options(), label: result.label()?, output: result.output };
        terminal.report(&score_depth(&path, &reference, &options, terminal)?, depth_text)
    }
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum ProtocolName {
    /// scikit-image's defaults, on the views that are there
    Plain,
    /// The same, on pixelNeRF's test views of DTU
    Pixelnerf,
    /// RegNeRF's 25 test views, its shrinking, and its SSIM for a data range of 2
    Regnerf,
}

#[derive(clap::Args)]
pub struct ImagesArguments {
    /// A render (PNG, JPEG, PNM or PFM) named after its view, or a folder of them, with a folder for each scene
    path: PathBuf,
    /// The scene with the photographs, or a folder of such scenes
    #[arg(long, value_name = "SCENE")]
    reference: PathBuf,
    /// Whose rules to follow
    #[arg(long, value_enum, default_value = "plain")]
    protocol: ProtocolName,
    /// How many input views the method had, which pixelNeRF's test views depend on
    #[arg(long, value_name = "1|3|6|9")]
    inputs: Option<usize>,
    /// Add RegNeRF's masked scores, from object masks named as the renders are
    #[arg(long, value_name = "DIR")]
    masks: Option<PathBuf>,
    /// Shrink the photographs to the renders' size, by averaging areas
    #[arg(long)]
    resize: bool,
    #[command(flatten)]
    result: ResultArguments,
    #[command(flatten)]
    scene: SceneArgs,
}

impl ImagesArguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self { path, reference, protocol, inputs, masks, resize, result, scene } = self;
        let protocol = match protocol {
            ProtocolName::Plain => ImageProtocol::Plain,
            ProtocolName::Pixelnerf => ImageProtocol::Pixelnerf,
            ProtocolName::Regnerf => ImageProtocol::Regnerf,
        };
        let (scene, label) = (scene.options(), result.label()?);
        let options = ScoreImagesOptions { protocol, inputs, masks, resize, scene, label, output: result.output };
        terminal.report(&score_images(&path, &reference, &options, terminal)?, images_text)
    }
}

/// Each figure of a score, under its heading.
type Figures = Vec<(String, String)>;

/// A row for each scene that has `figures`, and one for the mean of several.
fn scene_table<'a, P, E, S>(
    result: &'a MapsResult<P, E, S>,
    corner: &str,
    scene: impl Fn(&'a E) -> (String, &'a S),
    figures: impl Fn(&S) -> Option<Figures>,
) -> String {
    let mean = (result.scenes.len() > 1).then(|| (format!("mean of {}", result.scenes.len()), &result.mean));
    let rows: Vec<(String, Figures)> =
        result.scenes.iter().map(scene).chain(mean).filter_map(|(name, score)| Some((name, figures(score)?))).collect();
    let Some((_, first)) = rows.first() else { return String::new() };
    let header: Vec<String> =
        std::iter::once(corner.into()).chain(first.iter().map(|(heading, _)| heading.clone())).collect();
    let cells = |(name, figures): (String, Figures)| {
        std::iter::once(name).chain(figures.into_iter().map(|(_, cell)| cell)).collect()
    };
    table(header, rows.into_iter().map(cells)) + "\n"
}

fn with_view_count<V, S>(scene: &SceneViews<V, S>) -> (String, &S) {
    let plural = if scene.views.len() == 1 { "" } else { "s" };
    (format!("{} ({} view{plural})", scene.scene, scene.views.len()), &scene.mean)
}

fn in_percent(heading: String, share: f64) -> (String, String) {
    (heading, format!("{:.2}%", 100.0 * share))
}

fn disparity_text(result: &DisparityResult) -> String {
    let figures = |region: &RegionScore| -> Figures {
        let bad = region.bad.iter().map(|bad| in_percent(format!("bad {}", bad.threshold), bad.share));
        let RegionScore { mean_error, rms_error, a50, a90, a95, a99, .. } = region;
        let errors = [("mean", mean_error), ("RMS", rms_error), ("A50", a50), ("A90", a90), ("A95", a95), ("A99", a99)];
        let errors = errors.map(|(heading, error)| (heading.into(), format!("{error:.3}")));
        bad.chain([in_percent("invalid".into(), region.invalid)]).chain(errors).collect()
    };
    let part = |corner, region: fn(&DisparityScore) -> Option<&RegionScore>| {
        scene_table(result, corner, |scene| (scene.scene.clone(), &scene.score), |score| region(score).map(figures))
    };
    part("non-occluded", |score| score.nonoccluded.as_ref())
        + &part("all pixels", |score| Some(&score.all))
        + "Errors are in the reference's pixels. An invalid pixel counts as bad, and stays out of the other figures."
}

fn depth_text(result: &DepthResult) -> String {
    // The unit is unknown, so show significant digits.
    let figure = |heading: &str, value: f64| {
        (heading.to_owned(), if (0.01..1e4).contains(&value) { format!("{value:.4}") } else { format!("{value:.3e}") })
    };
    let errors = |errors: &DepthErrors| {
        let DepthErrors { abs_error, rms_error, abs_rel, l1_inv, scale_invariant, .. } = *errors;
        let named = [
            ("mean error", abs_error),
            ("RMS", rms_error),
            ("AbsRel (L1-rel)", abs_rel),
            ("L1-inv", l1_inv),
            ("scale-invariant", scale_invariant),
        ];
        let named = named.map(|(heading, value)| figure(heading, value));
        std::iter::once(in_percent("density".into(), errors.density)).chain(named).collect()
    };
    let shares = |errors: &DepthErrors| {
        let inliers =
            errors.inliers.iter().map(|part| in_percent(format!("ratio < {:.2}", part.threshold), part.share));
        inliers
            .chain(errors.above.iter().map(|part| in_percent(format!("error > {}", part.threshold), part.share)))
            .collect()
    };
    let with_sky = |score: &DepthScore| {
        let pooled = |heading: &str, error: Option<Pooled>| {
            error.map_or((heading.into(), "-".into()), |error| figure(heading, error.mean))
        };
        let mut figures =
            vec![figure("L1-inv", score.l1_inv_with_sky), pooled("disparity error", score.disparity_error)];
        figures.extend(result.protocol.rules.rephoto.map(|_| pooled("rephotography error", score.rephotography_error)));
        Some(figures)
    };
    let aligned = match result.protocol.rules.settings.align {
        Alignment::None => "Nothing was aligned.",
        Alignment::Median => "Each map was scaled to the truth's median.",
        Alignment::LeastSquares => "Each map was scaled to the truth by least squares.",
        Alignment::InverseAffine => "Each map's inverse depth was scaled and shifted to the truth's.",
    };
    scene_table(result, "without the sky", with_view_count, |score| score.finite.as_ref().map(errors))
        + &scene_table(result, "without the sky", with_view_count, |score| score.finite.as_ref().map(shares))
        + &scene_table(result, "with the sky", with_view_count, with_sky)
        + "Lengths are in the reference's unit. "
        + aligned
}

fn images_text(result: &ImagesResult) -> String {
    let pair = |prefix: &str, likeness: Likeness| {
        [
            (format!("{prefix}PSNR"), format!("{:.3}", likeness.psnr.unwrap_or(f64::INFINITY))),
            (format!("{prefix}SSIM"), format!("{:.4}", likeness.ssim)),
        ]
    };
    let figures = |score: &ImageScore| {
        Some(
            pair("", score.whole)
                .into_iter()
                .chain(score.masked.into_iter().flat_map(|masked| pair("masked ", masked)))
                .collect(),
        )
    };
    let table = scene_table(result, "scene", with_view_count, figures);
    format!("{table}SSIM has 7x7 uniform windows and a data range of {}.", result.protocol.data_range)
}
