//! `mvskit simulate`.

use std::path::PathBuf;

use mvskit::geometry::Size;
use mvskit::io::layout::middlebury::Resolution;
use mvskit::simulate::{
    self, RigOptions, RigReport, SimulateReport, StereoOptions, StreetOptions, Subject, TabletopOptions, Up,
};

use crate::choice::by_name;
use crate::terminal::Terminal;

#[derive(clap::Subcommand)]
pub enum Simulate {
    /// Objects on a table, as DTU: photographs, cameras, reference cloud, mask and plane
    Tabletop(Tabletop),
    /// Drives through streets, as MVS-Synth: frames, poses and complete depth
    Street(Street),
    /// A still life, as Middlebury 2006: seven rectified views under nine lightings, and disparities
    Stereo(Stereo),
    /// The raw photographs of a structured-light rig, for `capture`: a board, dark frames, photos and stripes
    Rig(Rig),
}

#[derive(clap::Args)]
pub struct Tabletop {
    /// The data set's folder
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Chooses the objects, their places, their colours and the noise
    #[arg(long, value_name = "N", default_value_t = TabletopOptions::default().seed)]
    seed: u64,
    /// The number in the files' names; several scans can share a folder
    #[arg(long, value_name = "N", default_value_t = TabletopOptions::default().scan)]
    scan: u32,
    /// 49, or 64 with the farther sphere
    #[arg(long, value_name = "49|64", default_value_t = TabletopOptions::default().positions)]
    positions: usize,
    /// Keep only this many positions, those nearest to the middle
    #[arg(long, value_name = "COUNT")]
    views: Option<usize>,
    /// The size of the images
    #[arg(long, value_name = "WxH", default_value_t = TabletopOptions::default().size)]
    size: Size,
    /// The lightings to write; 3 is the most diffuse
    #[arg(long, value_name = "N,N", value_delimiter = ',', default_values_t = TabletopOptions::default().lights)]
    lights: Vec<usize>,
    /// Scales all texture; 0 leaves plain colours
    #[arg(long, value_name = "X", default_value_t = TabletopOptions::default().texture)]
    texture: f32,
    /// Scales all highlights; 0 is matt
    #[arg(long, value_name = "X", default_value_t = TabletopOptions::default().gloss)]
    gloss: f32,
    /// The standard deviation of the sensor's noise, in 8-bit levels
    #[arg(long, value_name = "LEVELS", default_value_t = TabletopOptions::default().noise)]
    noise: f32,
    /// A PLY or OBJ mesh to show instead of the built-in objects; it is scaled to fit
    #[arg(long, value_name = "FILE")]
    mesh: Option<PathBuf>,
    /// The mesh's y points up, not its z
    #[arg(long, requires = "mesh")]
    y_up: bool,
    /// The least distance between reference points
    #[arg(long, value_name = "MM", default_value_t = TabletopOptions::default().spacing_mm)]
    spacing: f64,
    /// How far the observability mask reaches behind the reference
    #[arg(long, value_name = "MM", default_value_t = TabletopOptions::default().ray_extension_mm)]
    ray_extension: f64,
    /// Also write each view's exact depth
    #[arg(long)]
    depths: bool,
}

#[derive(clap::Args)]
pub struct Street {
    /// The data set's folder
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Chooses the streets, the weather, the drives and the noise
    #[arg(long, value_name = "N", default_value_t = StreetOptions::default().seed)]
    seed: u64,
    /// How many streets
    #[arg(long, value_name = "COUNT", default_value_t = StreetOptions::default().sequences)]
    sequences: usize,
    /// The frames of each
    #[arg(long, value_name = "COUNT", default_value_t = StreetOptions::default().frames)]
    frames: usize,
    /// The size of the frames; MVS-Synth has 960x540, 1280x720 and 1920x1080
    #[arg(long, value_name = "WxH", default_value_t = StreetOptions::default().size)]
    size: Size,
    /// The standard deviation of the sensor's noise, in 8-bit levels
    #[arg(long, value_name = "LEVELS", default_value_t = StreetOptions::default().noise)]
    noise: f32,
}

#[derive(clap::Args)]
pub struct Stereo {
    /// The data set's folder
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// Chooses the objects and the noise, and numbers the scene; several can share a folder
    #[arg(long, value_name = "N", default_value_t = StereoOptions::default().seed)]
    seed: u64,
    /// Which of full, half and third to write [default: all]
    #[arg(long, value_name = "NAME,NAME", value_delimiter = ',')]
    sizes: Option<Vec<Resolution>>,
    /// The standard deviation of the sensor's noise, in 8-bit levels
    #[arg(long, value_name = "LEVELS", default_value_t = StereoOptions::default().noise)]
    noise: f32,
}

#[derive(clap::Args)]
pub struct Rig {
    /// The folder for the photographs
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// What is scanned
    #[arg(long, value_name = "NAME", default_value = "ball", value_parser = by_name::<Subject>(["ball", "tabletop"]))]
    subject: Subject,
    /// Chooses the lenses, the sensors' faults, the subject's looks and the noise
    #[arg(long, value_name = "N", default_value_t = RigOptions::default().seed)]
    seed: u64,
    /// The positions from which the board and the subject are photographed
    #[arg(long, value_name = "COUNT", default_value_t = RigOptions::default().views)]
    views: usize,
    /// How many of the positions are also scanned, at most
    #[arg(long, value_name = "COUNT", default_value_t = RigOptions::default().scans)]
    scans: usize,
    /// The size of the images
    #[arg(long, value_name = "WxH", default_value_t = RigOptions::default().size)]
    size: Size,
    /// The projector's pixels [default: as many as a camera's]
    #[arg(long, value_name = "WxH")]
    projector: Option<Size>,
    /// The lightings to photograph the subject under, from 0 to 6
    #[arg(long, value_name = "N,N", value_delimiter = ',', default_values_t = RigOptions::default().lights)]
    lights: Vec<usize>,
    /// The standard deviation of the sensor's noise, in 8-bit levels
    #[arg(long, value_name = "LEVELS", default_value_t = RigOptions::default().noise)]
    noise: f32,
}

impl Simulate {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let report = match self {
            Self::Tabletop(arguments) => arguments.run(terminal),
            Self::Rig(Rig { output, subject, seed, views, scans, size, projector, lights, noise }) => {
                let options = RigOptions { subject, seed, views, scans, size, projector, lights, noise };
                return terminal.report(&simulate::rig(&output, &options, terminal)?, rig_text);
            }
            Self::Street(Street { output, seed, sequences, frames, size, noise }) => {
                simulate::street(&output, &StreetOptions { seed, sequences, frames, size, noise }, terminal)
            }
            Self::Stereo(Stereo { output, seed, sizes, noise }) => {
                let sizes = sizes.unwrap_or(StereoOptions::default().sizes);
                simulate::stereo(&output, &StereoOptions { seed, sizes, noise }, terminal)
            }
        };
        terminal.report(&report?, text)
    }
}

impl Tabletop {
    fn run(self, terminal: &Terminal) -> mvskit::Result<SimulateReport> {
        let Self { seed, scan, positions, views, size, lights, texture, gloss, noise, mesh, depths, .. } = self;
        let options = TabletopOptions {
            seed,
            scan,
            positions,
            views,
            size,
            lights,
            texture,
            gloss,
            noise,
            mesh,
            up: if self.y_up { Up::Y } else { Up::Z },
            spacing_mm: self.spacing,
            ray_extension_mm: self.ray_extension,
            depths,
        };
        simulate::tabletop(&self.output, &options, terminal)
    }
}

fn text(report: &SimulateReport) -> String {
    let SimulateReport { images, views, seconds, .. } = report;
    let mut lines = vec![format!("Wrote {images} images, from {views} views a scene, in {seconds:.1} s")];
    let scenes = report.scenes.iter().zip(&report.sizes);
    lines.extend(scenes.map(|(scene, size)| format!("Scene      {} ({size})", scene.display())));
    lines.extend(
        report.reference_points.map(|points| format!("Reference  {} ({points} points)", report.dataset.display())),
    );
    lines.extend(report.surface.iter().map(|surface| format!("Mesh       {}", surface.display())));
    lines.join("\n")
}

fn rig_text(report: &RigReport) -> String {
    let RigReport { images, views, scans, size, projector, corners, square_mm, seconds, .. } = report;
    [
        format!("Wrote {images} images of {size}, from {views} positions, in {seconds:.1} s"),
        format!("Board      {corners} inner corners, {square_mm} mm apart"),
        format!("Scans      {} with a projector of {projector}", scans.len()),
        format!("Truth      {} and {}", report.truth.display(), report.surface.display()),
    ]
    .join("\n")
}
