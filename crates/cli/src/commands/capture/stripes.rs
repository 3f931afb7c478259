//! `capture patterns`, `capture decode` and `capture scan`.

use std::path::PathBuf;

use mvskit::capture::{self, DecodeOptions, DecodeReport, MatchOptions, ScanOptions, ScanReport};
use mvskit::geometry::Size;

use crate::terminal::{Terminal, table};

#[derive(clap::Args)]
pub struct Patterns {
    /// The projector's own pixels
    #[arg(long, value_name = "WxH")]
    size: Size,
    /// The folder for the images
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
}

impl Patterns {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        terminal.report(&capture::patterns(&self.output, self.size, terminal)?, |report| {
            let (count, size, output) = (report.files.len(), report.size, report.output.display());
            format!("Wrote {count} images of {size} in {output}.\nShow each unscaled, and photograph it with a fixed exposure.")
        })
    }
}

#[derive(clap::Args)]
struct Decoding {
    /// The size that the patterns were made for
    #[arg(long, value_name = "WxH")]
    projector: Size,
    /// The least difference between a pixel under white and under black, of 255
    #[arg(long, value_name = "LEVELS", default_value_t = DecodeOptions::default().min_contrast)]
    min_contrast: f32,
}

#[derive(clap::Args)]
pub struct Decode {
    /// One camera's photographs of the patterns, named in their order
    folder: PathBuf,
    /// The folder for column.pfm and row.pfm
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    decoding: Decoding,
}

impl Decode {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Decoding { projector, min_contrast } = self.decoding;
        let report = capture::decode(&self.folder, projector, &self.output, &DecodeOptions { min_contrast }, terminal)?;
        terminal.report(&report, |DecodeReport { columns, rows, size, summary, .. }| {
            let share = |pixels: usize| format!("{:.1}%", 100.0 * pixels as f64 / size.area() as f64);
            let [decoded, unlit, ambiguous] = [summary.decoded, summary.unlit, summary.ambiguous].map(share);
            let [across, down] = summary.resolution_px;
            format!(
                "Wrote {} and {}\nOf {size} pixels, {decoded} are decoded, {unlit} unlit and {ambiguous} ambiguous\n\
                 The camera typically resolves cells of {across}x{down} of the projector's pixels",
                columns.display(),
                rows.display()
            )
        })
    }
}

#[derive(clap::Args)]
pub struct Scan {
    /// The folder with 001/left, 001/right and so on, or one position's folder
    scans: PathBuf,
    /// What `capture calibrate` wrote
    #[arg(long, value_name = "FILE")]
    rig: PathBuf,
    /// The folder for the clouds, or a PLY file for a single one
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Only these positions; or the position of a single scan, if its folder's name does not give it
    #[arg(long, value_name = "N,N", value_delimiter = ',')]
    positions: Vec<u32>,
    #[command(flatten)]
    decoding: Decoding,
    /// How far the two rays of a point may miss each other
    #[arg(long, value_name = "PX", default_value_t = MatchOptions::default().max_gap_px)]
    max_gap: f32,
}

impl Scan {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self { scans, rig, output, positions, decoding: Decoding { projector, min_contrast }, max_gap } = self;
        let (decoding, matching) = (DecodeOptions { min_contrast }, MatchOptions { max_gap_px: max_gap });
        let options = ScanOptions { positions, decoding, matching };
        terminal.report(&capture::scan(&scans, &rig, projector, &output, &options, terminal)?, scan_text)
    }
}

fn scan_text(report: &ScanReport) -> String {
    let rows = report.scans.iter().map(|scan| {
        let made = scan.summary;
        let counts = [scan.right.decoded, made.unmatched, made.missed, made.grazing, made.points];
        let cells = counts.into_iter().map(|count| count.to_string()).chain([format!("{:.3}", made.median_gap_px)]);
        [scan.cloud.display().to_string()].into_iter().chain(cells).collect()
    });
    table(["Cloud", "Decoded", "Unmatched", "Missed", "Grazing", "Points", "Gap (px)"], rows)
}
