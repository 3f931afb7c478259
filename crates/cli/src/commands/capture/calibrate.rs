//! `capture calibrate`.

use std::path::PathBuf;

use mvskit::capture::arrays::LensTerms;
use mvskit::capture::{BoardOptions, CalibrateOptions, CalibrateReport, CameraReport, calibrate};
use mvskit::geometry::Size;
use mvskit::io::layout::id_ranges;

use crate::terminal::{Terminal, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// The folder of the first camera's photographs, or a pattern in quotes such as "board/left*"
    left: PathBuf,
    /// The same for the second camera of a rigid pair
    right: Option<PathBuf>,
    /// The points where four squares meet, along the board's x and y
    #[arg(long, value_name = "NxM")]
    corners: Size,
    /// The side of a square, as measured on the print
    #[arg(long, value_name = "MM")]
    square: f64,
    /// The data set's folder, for rig.json and Calibration/cal18
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Always fit p1 and p2 [default: if the photographs call for them]
    #[arg(long)]
    tangential: bool,
    /// Always fit k3 [default: if the photographs call for it, as with a wide lens]
    #[arg(long)]
    k3: bool,
    /// Number and pair the photographs by their order, not by the numbers in their names
    #[arg(long)]
    in_order: bool,
    /// Also draw each photograph's corners, in DIR/corners
    #[arg(long)]
    overlays: bool,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self { corners, tangential, k3, in_order, overlays, .. } = self;
        let board = BoardOptions { corners, square_mm: self.square };
        let options = CalibrateOptions { board, lens: LensTerms { tangential, k3 }, in_order, overlays };
        terminal.report(&calibrate(&self.left, self.right.as_deref(), &self.output, &options, terminal)?, text)
    }
}

fn text(report: &CalibrateReport) -> String {
    let row = |name: &str, cell: &dyn Fn(&CameraReport) -> String| {
        std::iter::once(name.to_owned()).chain(report.cameras.iter().map(cell)).collect::<Vec<_>>()
    };
    let mut rows = vec![row("Boards found", &|camera| {
        format!("{} of {}", camera.photos.iter().filter(|photo| photo.corners > 0).count(), camera.photos.len())
    })];
    for (term, name) in ["fx, px", "fy, px", "cx, px", "cy, px", "k1", "k2", "p1", "p2", "k3"].into_iter().enumerate() {
        let value =
            |camera: &CameraReport| [&camera.focal_px[..], &camera.centre_px, &camera.distortion].concat()[term];
        let deviation = |camera: &CameraReport| {
            [&camera.focal_deviation_px[..], &camera.centre_deviation_px, &camera.distortion_deviation].concat()[term]
        };
        let digits = if term < 4 { 2 } else { 5 };
        if report.cameras.iter().any(|camera| value(camera) != 0.0) {
            rows.push(row(name, &|camera| format!("{:.digits$} ± {:.digits$}", value(camera), deviation(camera))));
        }
    }
    let pixels = |error: Option<f64>| error.map_or_else(String::new, |error| format!("{error:.3}"));
    rows.push(row("Reprojection, px", &|camera| pixels(camera.reprojection_px)));
    rows.push(row("Worst photograph", &|camera| {
        let photos = camera.photos.iter().filter_map(|photo| Some((photo.reprojection_px?, photo.file.file_name()?)));
        let worst = photos.max_by(|a, b| a.0.total_cmp(&b.0));
        worst.map_or_else(String::new, |(error, name)| format!("{}: {error:.3}", name.display()))
    }));
    let mut lines = vec![table(row("", &|camera| format!("{} ({})", camera.camera, camera.size)), rows)];
    lines.extend(report.pair.iter().map(|pair| {
        format!("The cameras are {:.2} mm apart, and their axes {:.2} degrees.", pair.baseline_mm, pair.angle_degrees)
    }));
    if report.dropped_corners > 0 {
        lines.push(format!("Stray corners left out: {}.", report.dropped_corners));
    }
    lines.push(match &report.positions[..] {
        [] => format!("Wrote {}", report.rig.display()),
        all => format!(
            "Wrote {}, and Calibration/cal18 with positions {}",
            report.rig.display(),
            id_ranges(all.iter().copied())
        ),
    });
    lines.join("\n")
}
