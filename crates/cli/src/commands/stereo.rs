//! `stereo`.

use std::path::PathBuf;

use mvskit::io::layout::middlebury::Resolution;
use mvskit::io::layout::{Light, OpenOptions, Scan};
use mvskit::stereo::matching::{DisparityRange, Options, Preset};
use mvskit::stereo::{
    LightingOptions, LightingResult, Rig, Setting, StereoOptions, StereoReport, stereo, stereo_lighting,
};

use crate::terminal::{Terminal, table};

#[derive(Clone, Copy, clap::ValueEnum)]
enum PresetName {
    /// Semi-global matching
    Fast,
    /// Adds planes for blank regions, and sub-pixel refinement
    Default,
}

#[derive(clap::Args)]
pub struct Arguments {
    /// A Middlebury 2006 or 2014 scene, a folder of them, or the left image of a rectified pair
    #[arg(value_name = "SCENE|LEFT")]
    path: PathBuf,
    /// The pair's right image
    #[arg(conflicts_with = "lighting_table")]
    right: Option<PathBuf>,
    /// The map, or a folder for one map for each scene. A preview and, with calibration, a cloud go beside it
    #[arg(short, long, value_name = "FILE.pfm|DIR", required_unless_present = "lighting_table")]
    output: Option<PathBuf>,
    /// The trade between time and accuracy
    #[arg(long, value_enum, default_value = "default")]
    preset: PresetName,
    /// The disparities to try, such as 0:128 [default: found from the images]
    #[arg(long, value_name = "MIN:MAX", allow_hyphen_values = true)]
    range: Option<DisparityRange>,
    /// Write neither the preview nor the cloud
    #[arg(long)]
    map_only: bool,
    /// Write the files even if the two images do not bear the map out
    #[arg(long)]
    allow_mismatch: bool,
    /// Match 2006 scenes across their illuminations and exposures, and tabulate the errors; -o saves them as JSON
    #[arg(long, conflicts_with_all = ["map_only", "allow_mismatch", "focal", "dmin"])]
    lighting_table: bool,

    /// Which scene, where the folder holds several [default: all]
    #[arg(long, value_name = "NAME", help_heading = "For a scene")]
    scan: Option<Scan>,
    /// The illumination, 1 to 3 [default: 1]
    #[arg(long, value_name = "N", help_heading = "For a scene")]
    light: Option<u8>,
    /// The exposure, 0 to 2 [default: 2]
    #[arg(long, value_name = "N", help_heading = "For a scene")]
    exposure: Option<u8>,
    /// The value of a 2006 scene's missing dmin.txt, for the cloud
    #[arg(long, value_name = "PX", help_heading = "For a scene")]
    dmin: Option<f64>,
    /// Which 2006 size cropped images were cut from
    #[arg(long, value_name = "full|half|third", help_heading = "For a scene")]
    resolution: Option<Resolution>,

    /// The focal length
    #[arg(long, value_name = "PX", requires = "baseline", help_heading = "For the cloud of two images")]
    focal: Option<f64>,
    /// The distance between the cameras, in the cloud's unit
    #[arg(long, value_name = "LENGTH", requires = "focal", help_heading = "For the cloud of two images")]
    baseline: Option<f64>,
    /// The left principal point [default: the image's centre]
    #[arg(long, value_names = ["X", "Y"], num_args = 2, requires = "focal", help_heading = "For the cloud of two images")]
    centre: Option<Vec<f64>>,
    /// The right principal point's x minus the left's [default: 0]
    #[arg(
        long,
        value_name = "PX",
        requires = "focal",
        allow_negative_numbers = true,
        help_heading = "For the cloud of two images"
    )]
    doffs: Option<f64>,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self {
            path, right, output, range, map_only, scan, exposure, dmin, resolution, focal, baseline, doffs, ..
        } = self;
        let preset = match self.preset {
            PresetName::Fast => Preset::Fast,
            PresetName::Default => Preset::Default,
        };
        let matching = Options { preset, range };
        let scene = OpenOptions {
            scan,
            light: self.light.map(Light::Index),
            exposure,
            dmin,
            resolution,
            ..OpenOptions::default()
        };
        match output {
            Some(output) if !self.lighting_table => {
                let rig = Rig { focal, baseline, doffs, centre: self.centre.and_then(|centre| centre.try_into().ok()) };
                let options = StereoOptions { matching, scene, rig, map_only, allow_mismatch: self.allow_mismatch };
                let report = stereo(&path, right.as_deref(), &output, &options, terminal)?;
                let lacking =
                    if right.is_some() { "--focal and --baseline" } else { "the scene's dmin.txt, or --dmin" };
                terminal.report(&report, |report| text(report, lacking))
            }
            output => terminal.report(
                &stereo_lighting(&path, &LightingOptions { matching, scene, output }, terminal)?,
                lighting_text,
            ),
        }
    }
}

fn text(report: &StereoReport, lacking: &str) -> String {
    let rows = report.pairs.iter().map(|pair| {
        let (confirmed, matching) =
            (format!("{:.1}%", 100.0 * pair.confirmed), format!("{:.1} ms", 1000.0 * pair.seconds.matching));
        vec![
            pair.name.clone(),
            pair.size.to_string(),
            pair.range.to_string(),
            confirmed,
            matching,
            pair.files.disparity.display().to_string(),
        ]
    });
    let mut text = table(["pair", "size", "range", "confirmed", "matching", "map"], rows);
    if let [only] = &report.pairs[..] {
        for (what, path) in [("preview", &only.files.preview), ("cloud", &only.files.cloud)] {
            text.extend(path.iter().map(|path| format!("{what}: {}\n", path.display())));
        }
    }
    if report.pairs.iter().any(|pair| pair.files.preview.is_some() && pair.files.cloud.is_none()) {
        text += &format!("A point cloud needs {lacking}.");
    }
    text
}

fn lighting_text(result: &LightingResult) -> String {
    let name = |setting: &Setting| format!("I{}/E{}", setting.illumination, setting.exposure);
    let header: Vec<String> = std::iter::once("left \\ right".into()).chain(result.settings.iter().map(name)).collect();
    let rows = result.mean.chunks(result.settings.len()).map(|row| {
        let regions = row.iter().map(|cell| cell.score.nonoccluded.as_ref().unwrap_or(&cell.score.all));
        std::iter::once(name(&row[0].left))
            .chain(regions.map(|region| format!("{:.2}", 100.0 * region.bad[1].share)))
            .collect()
    });
    let pixels = if result.mean[0].score.nonoccluded.is_some() { "non-occluded" } else { "all" };
    format!(
        "{}Percent of {pixels} pixels more than 1 px off, by illumination and exposure. Scenes in the mean: {}.",
        table(header, rows),
        result.scenes.len()
    )
}
