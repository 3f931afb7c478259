//! `capture reference` and `capture sphere`.

use std::path::PathBuf;

use mvskit::capture::arrays::fit::SHELL_MM;
use mvskit::capture::{self, ReferenceOptions, ReferenceReport, SphereOptions, SphereReport};

use crate::numbers::numbers;
use crate::terminal::{Terminal, table};

#[derive(clap::Args)]
pub struct Reference {
    /// The clouds from `capture scan`, or their folder
    #[arg(required = true)]
    clouds: Vec<PathBuf>,
    /// The data set's folder
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// The number in the files' names; several scans can share a folder
    #[arg(long, value_name = "N", default_value_t = ReferenceOptions::default().scan)]
    scan: u32,
    /// The least distance between reference points
    #[arg(long, value_name = "MM", default_value_t = ReferenceOptions::default().spacing_mm)]
    spacing: f64,
    /// The side of the mask's voxels
    #[arg(long, value_name = "MM", default_value_t = ReferenceOptions::default().voxel_mm)]
    voxel: f64,
    /// How far the observability mask reaches behind the points
    #[arg(long, value_name = "MM", default_value_t = ReferenceOptions::default().ray_extension_mm)]
    ray_extension: f64,
    /// The ground plane: the object is where Ax + By + Cz + D > 0 [default: fitted to the table]
    #[arg(long, value_name = "A,B,C,D", value_parser = numbers::<4>, allow_hyphen_values = true)]
    plane: Option<[f64; 4]>,
    /// How far above the table the fitted plane lies
    #[arg(long, value_name = "MM", default_value_t = ReferenceOptions::default().plane_height_mm)]
    #[arg(allow_negative_numbers = true, conflicts_with_all = ["plane", "no_plane"])]
    plane_height: f64,
    /// Write no ground plane
    #[arg(long, conflicts_with = "plane")]
    no_plane: bool,
    /// Keep only the points between these two corners
    #[arg(long, value_name = "X,Y,Z,X,Y,Z", value_parser = numbers::<6>, allow_hyphen_values = true)]
    crop: Option<[f64; 6]>,
    /// The rig file, for edited clouds that no longer say where they were scanned from
    #[arg(long, value_name = "FILE")]
    rig: Option<PathBuf>,
    /// Replace the scan's reference if the folder has one
    #[arg(long)]
    replace: bool,
}

impl Reference {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self { clouds, output, scan, plane, no_plane, rig, replace, .. } = self;
        let options = ReferenceOptions {
            scan,
            spacing_mm: self.spacing,
            voxel_mm: self.voxel,
            ray_extension_mm: self.ray_extension,
            plane,
            plane_height_mm: self.plane_height,
            no_plane,
            crop_mm: self.crop,
            rig,
            replace,
        };
        terminal.report(&capture::reference(&clouds, &output, &options, terminal)?, reference_text)
    }
}

fn reference_text(report: &ReferenceReport) -> String {
    let ReferenceReport { files, clouds, points, mask_shape: [x, y, z], observed_voxels, .. } = report;
    let (scanned, count) = (clouds.iter().map(|cloud| cloud.points).sum::<usize>(), clouds.len());
    let mut lines =
        vec![format!("Cloud  {} ({points} of {scanned} points, from {count} scans)", files.points.display())];
    let mask = |path: &PathBuf| format!("Mask   {} ({observed_voxels} of {x}x{y}x{z} voxels observed)", path.display());
    lines.extend(files.mask.iter().map(mask));
    if let (Some(path), Some(plane), Some(above)) = (&files.plane, report.plane, report.above_plane) {
        let [a, b, c, d] = plane.to_array();
        lines.push(format!("Plane  {} ({a:.4},{b:.4},{c:.4},{d:.3}, with {above} points above)", path.display()));
    }
    lines.join("\n")
}

#[derive(clap::Args)]
pub struct Sphere {
    /// Scans of one ball, or their folder
    #[arg(required = true)]
    clouds: Vec<PathBuf>,
    /// The points within this distance of the sphere are its inliers
    #[arg(long, value_name = "MM", default_value_t = SphereOptions::default().band_mm)]
    band: f64,
}

impl Sphere {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        terminal.report(&capture::sphere(&self.clouds, &SphereOptions { band_mm: self.band }, terminal)?, sphere_text)
    }
}

fn sphere_text(report: &SphereReport) -> String {
    let rows = report.scans.iter().map(|scan| {
        let (fit, [x, y, z]) = (scan.fit, scan.fit.centre_mm.to_array());
        let lengths = [x, y, z, fit.radius_mm, fit.deviation_mm].map(|length| format!("{length:.3}"));
        let counts = [fit.inliers, fit.outliers, fit.table].map(|count| count.to_string());
        [scan.cloud.display().to_string()].into_iter().chain(lengths).chain(counts).collect()
    });
    let SphereReport { radius_mm, deviation_mm, deviation_with_outliers_mm, band_mm, .. } = report;
    let centres = report.centre_deviation_mm.map(|deviation| format!("\nCentre     {deviation:.3} mm between scans"));
    format!(
        "{}\nRadius     {radius_mm:.3} mm\nDeviation  {deviation_mm:.3} mm within {band_mm} mm of the sphere, and \
         {deviation_with_outliers_mm:.3} mm with the outliers up to {SHELL_MM} mm{}",
        table(["Cloud", "x", "y", "z", "Radius", "Deviation", "Inliers", "Outliers", "Table"], rows),
        centres.unwrap_or_default()
    )
}
