//! `score disparity`, `score depth` and `score images`.

mod text;

use std::path::PathBuf;

use mvskit::io::layout::Scan;
use mvskit::io::layout::middlebury::Resolution;
use mvskit::score::maps::{
    DepthRules, ScoreDepthOptions, ScoreDisparityOptions, ScoreImagesOptions, score_depth, score_disparity,
    score_images,
};
use mvskit::score::protocols::depth::{Alignment, DepthSettings};
use mvskit::score::protocols::image::ImageProtocol;

use super::ResultArguments;
use crate::scene_args::SceneArgs;
use crate::terminal::Terminal;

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
        terminal.report(&score_disparity(&path, &reference, &options, terminal)?, text::disparity)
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
        terminal.report(&score_depth(&path, &reference, &options, terminal)?, text::depth)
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
        terminal.report(&score_images(&path, &reference, &options, terminal)?, text::images)
    }
}
