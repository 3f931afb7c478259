//! `simulate tabletop`: a scan in the layout of DTU's `MVS Data` folder.

use std::path::{Path, PathBuf};
use std::time::Instant;

use mvskit_geometry::{Camera, Progress, Size};
use mvskit_io::dtu::{ReferenceFiles, projection_text, write_projection};
use mvskit_io::format::{Attributes, pfm, picture, ply, read_surface};
use mvskit_simulate::tabletop::{self as rig, Design, FULL_SIZE, LIGHTINGS, NEAR_POSITIONS, POSITIONS, Up};
use mvskit_simulate::{Sensor, Stage};
use mvskit_spatial::MaskOptions;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::output::Claim;
use super::{SimulateReport, check_range, each_view, lightings, sensor, shot};
use crate::{Error, Result};

/// What to put on the table, and how to photograph and scan it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TabletopOptions {
    /// Chooses the objects, their places, their colours and the noise.
    pub seed: u64,
    /// The number in the files' names. Several scans can share a folder.
    pub scan: u32,
    /// 49, or 64 with the farther sphere.
    pub positions: usize,
    /// Keep only this many positions, those nearest to the middle.
    pub views: Option<usize>,
    /// The size of the images.
    pub size: Size,
    /// The lightings to write, from 0 to 6. 3 is the most diffuse.
    pub lights: Vec<usize>,
    /// Scales all texture: 0 leaves plain colours.
    pub texture: f32,
    /// Scales all highlights: 0 is matt.
    pub gloss: f32,
    /// The standard deviation of the sensor's noise, in 8-bit levels.
    pub noise: f32,
    /// A PLY or OBJ mesh to show instead of the built-in objects. It is scaled to fit.
    pub mesh: Option<PathBuf>,
    /// The mesh's axis that points up.
    pub up: Up,
    /// The least distance between reference points. Halving it takes four times the time and memory.
    pub spacing_mm: f64,
    /// How far the observability mask reaches behind the reference.
    pub ray_extension_mm: f64,
    /// Also write each view's exact depth, which DTU does not have.
    pub depths: bool,
}

impl Default for TabletopOptions {
    fn default() -> Self {
        Self {
            seed: 0,
            scan: 1,
            positions: NEAR_POSITIONS,
            views: None,
            size: FULL_SIZE,
            lights: (0..LIGHTINGS).collect(),
            texture: 1.0,
            gloss: 1.0,
            noise: Sensor::default().noise_levels,
            mesh: None,
            up: Up::default(),
            spacing_mm: 0.2,
            ray_extension_mm: MaskOptions::default().extension_mm,
            depths: false,
        }
    }
}

impl TabletopOptions {
    /// A scan that takes a few seconds: 12 views of 640x480 under one lighting, with a reference to match.
    pub fn small() -> Self {
        Self { views: Some(12), size: Size::new(640, 480), lights: vec![3], spacing_mm: 0.3, ..Self::default() }
    }

    fn check(&self) -> Result<()> {
        if ![NEAR_POSITIONS, POSITIONS].contains(&self.positions) {
            let (given, near) = (self.positions, NEAR_POSITIONS);
            return Err(Error::Options(format!("--positions is {given}. Give {near} or {POSITIONS}, or use --views")));
        }
        mvskit_render::check_size(self.size).map_err(|error| Error::Options(error.to_string()))?;
        check_range("scan", self.scan, 1..=999)?;
        check_range("views", self.views.unwrap_or(1), 1..=self.positions)?;
        check_range("texture", self.texture, 0.0..=4.0)?;
        check_range("gloss", self.gloss, 0.0..=20.0)?;
        sensor(self.noise)?;
        check_range("spacing", self.spacing_mm, 0.1..=5.0)?;
        check_range("ray-extension", self.ray_extension_mm, 0.0..=100.0)
    }
}

/// One position's camera and files.
struct View {
    position: usize,
    camera: Camera,
    calibration: PathBuf,
    images: Vec<PathBuf>,
    depth: Option<PathBuf>,
}

/// Writes photographs, cameras, a reference cloud, an observability mask and a ground plane under `output`.
///
/// An earlier simulation of the same scan number there is replaced. No other file is.
///
/// ```no_run
/// use mvskit::simulate::{TabletopOptions, tabletop};
///
/// let options = TabletopOptions { seed: 7, depths: true, ..TabletopOptions::small() };
/// println!("{}", tabletop("table".as_ref(), &options, &mvskit::Silent)?.scenes[0].display());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn tabletop(output: &Path, options: &TabletopOptions, progress: &dyn Progress) -> Result<SimulateReport> {
    let start = Instant::now();
    options.check()?;
    let &TabletopOptions { scan, size, .. } = options;
    let lights = lightings(&options.lights)?;
    let scene = output.join(format!("Rectified/scan{scan}"));
    let view = |position: usize| {
        let (number, radius) = (position + 1, if position < NEAR_POSITIONS { 5000 } else { 7000 });
        Some(View {
            position,
            camera: rig::camera(position, size)?,
            calibration: output.join(format!("Calibration/cal18/pos_{number:03}.txt")),
            images: lights.iter().map(|light| scene.join(format!("rect_{number:03}_{light}_r{radius}.png"))).collect(),
            depth: options.depths.then(|| output.join(format!("Depths/scan{scan}/{position:08}.pfm"))),
        })
    };
    let positions = rig::middle_positions(options.positions, options.views.unwrap_or(POSITIONS));
    let views: Vec<_> = positions.into_iter().filter_map(view).collect();
    let (reference_files, surface) =
        (ReferenceFiles::under(output, scan), output.join(format!("Surfaces/truth{scan:03}.ply")));

    let stage = stage(options, &surface, progress)?;
    let claim = Claim::new(output, &format!("scan{scan}"))?;
    for View { calibration, camera, .. } in views.iter().filter(|view| claim.is_shared(&view.calibration)) {
        if std::fs::read_to_string(calibration).is_ok_and(|text| text != projection_text(camera)) {
            let cause = "another scan in the folder has it, for images of another size";
            return Err(
                mvskit_io::Error::invalid(calibration, cause, "Give the same --size, or -o another folder").into()
            );
        }
    }
    let of_views = views.iter().flat_map(|view| view.images.iter().chain(&view.depth).chain([&view.calibration]));
    let others =
        [&reference_files.points, &surface].into_iter().chain(&reference_files.mask).chain(&reference_files.plane);
    let unfinished = claim.take(std::slice::from_ref(&scene), of_views.chain(others).cloned(), options)?;

    photograph(&stage, &views, &lights, options, progress)?;
    let cameras: Vec<_> = views.iter().map(|view| view.camera).collect();
    let mask = MaskOptions { extension_mm: options.ray_extension_mm, ..MaskOptions::default() };
    let reference = rig::scan(&stage, &cameras, options.spacing_mm, &mask, progress)?;
    let reference_points = Some(reference.points_mm.len());
    progress.stage("Writing the reference", 0);
    reference_files.write(reference)?;
    ply::write(&surface, &stage.surface())?;
    unfinished.finish()?;
    Ok(SimulateReport {
        dataset: output.into(),
        scenes: vec![scene],
        views: views.len(),
        images: views.len() * lights.len(),
        sizes: vec![size],
        reference_points,
        surface: Some(surface),
        seconds: start.elapsed().as_secs_f64(),
    })
}

fn stage(options: &TabletopOptions, truth: &Path, progress: &dyn Progress) -> Result<Stage> {
    let design = Design { seed: options.seed, texture: options.texture, gloss: options.gloss, subject: None };
    let Some(path) = &options.mesh else { return Ok(rig::stage(&design)?) };
    crate::files::check_outputs([truth], [path.as_path()])?;
    progress.stage("Reading the mesh", 0);
    let surface = read_surface(path, Attributes::All, progress)?;
    rig::stage(&Design { subject: Some((&surface, options.up)), ..design }).map_err(Error::on(path))
}

fn photograph(
    stage: &Stage,
    views: &[View],
    lights: &[usize],
    options: &TabletopOptions,
    progress: &dyn Progress,
) -> Result<()> {
    let lightings: Vec<_> = lights.iter().filter_map(|&light| rig::lighting(light)).collect();
    let sensor = sensor(options.noise)?;
    progress.stage("Photographing", views.len() as u64);
    each_view(views, options.size.area() * (lights.len() + 2), progress, |view| {
        let taken = stage.photograph(&shot(view.camera, sensor, options.seed, view.position), &lightings, progress)?;
        view.images.par_iter().zip(&taken.images).try_for_each(|(path, image)| picture::write_png(path, image))?;
        view.depth.iter().try_for_each(|path| pfm::write(path, &taken.depth))?;
        Ok(write_projection(&view.calibration, &view.camera)?)
    })
}
