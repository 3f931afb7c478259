//! `simulate stereo`: a scene in Middlebury 2006's layout.

use std::path::{Path, PathBuf};
use std::time::Instant;

use mvskit_geometry::Progress;
use mvskit_io::format::picture;
use mvskit_io::layout::middlebury::Resolution;
use mvskit_simulate::Sensor;
use mvskit_simulate::stereo::{DMIN_PX, EXPOSURES_MS, VIEWS, camera, lightings, stage, stored_disparity};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::output::Claim;
use super::{SimulateReport, each_view, sensor, shot, write_text};
use crate::{Error, Result};

/// Which scene to make, and at which sizes.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct StereoOptions {
    /// Chooses the objects and the noise, and numbers the scene's folder. Several scenes can share a data set.
    pub seed: u64,
    /// The sizes to write.
    pub sizes: Vec<Resolution>,
    /// The standard deviation of the sensor's noise, in 8-bit levels.
    pub noise: f32,
}

impl Default for StereoOptions {
    fn default() -> Self {
        Self { seed: 0, sizes: Resolution::ALL.into(), noise: Sensor::default().noise_levels }
    }
}

/// One view at one size, and its files.
struct View {
    number: usize,
    divisor: usize,
    /// One for each lighting.
    images: Vec<PathBuf>,
    disparity: Option<PathBuf>,
}

/// Writes `FullSize/Scene0`, and so on, under `output`.
///
/// An earlier simulation of the same seed there is replaced. No other file is.
///
/// ```no_run
/// use mvskit::io::layout::middlebury::Resolution;
/// use mvskit::simulate::{StereoOptions, stereo};
///
/// let options = StereoOptions { sizes: vec![Resolution::Third], ..Default::default() };
/// println!("{}", stereo("still-life".as_ref(), &options, &mvskit::Silent)?.scenes[0].display());
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn stereo(output: &Path, options: &StereoOptions, progress: &dyn Progress) -> Result<SimulateReport> {
    let start = Instant::now();
    if options.sizes.is_empty() {
        return Err(Error::Options("--sizes is empty. Give at least one of full, half and third".into()));
    }
    let (sensor, lightings, name) = (sensor(options.noise)?, lightings(), format!("Scene{}", options.seed));
    let (mut scenes, mut sizes, mut views, mut texts) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let folders = Resolution::ALL.into_iter().zip(["FullSize", "HalfSize", "ThirdSize"]);
    for (size, folder) in folders.filter(|(size, _)| options.sizes.contains(size)) {
        let (scene, divisor) = (output.join(folder).join(&name), size.divisor());
        let settings = (0..lightings.len()).map(|index| scene.join(format!("Illum{}/Exp{}", index / 3 + 1, index % 3)));
        let times = settings.clone().zip(EXPOSURES_MS.into_iter().cycle());
        texts.extend(times.map(|(setting, time)| (setting.join("exposure_ms.txt"), f64::from(time))));
        texts.push((scene.join("dmin.txt"), DMIN_PX));
        views.extend((0..VIEWS).map(|number| View {
            number,
            divisor,
            images: settings.clone().map(|setting| setting.join(format!("view{number}.png"))).collect(),
            disparity: [1, 5].contains(&number).then(|| scene.join(format!("disp{number}.png"))),
        }));
        sizes.push(camera(1, divisor).intrinsics.size);
        scenes.push(scene);
    }
    let files = views.iter().flat_map(|view| view.images.iter().chain(&view.disparity));
    let unfinished =
        Claim::new(output, &name)?.take(&scenes, files.chain(texts.iter().map(|(path, _)| path)).cloned(), options)?;

    let stage = stage(options.seed)?;
    progress.stage("Photographing", views.len() as u64);
    each_view(&views, sizes[0].area() * lightings.len(), progress, |view| {
        let shot = shot(camera(view.number, view.divisor), sensor, options.seed, view.divisor * VIEWS + view.number);
        let taken = stage.photograph(&shot, &lightings, progress)?;
        view.disparity.iter().try_for_each(|path| picture::write_png(path, &stored_disparity(&taken.depth)))?;
        Ok(view.images.par_iter().zip(&taken.images).try_for_each(|(path, image)| picture::write_png(path, image))?)
    })?;
    texts.iter().try_for_each(|(path, number)| write_text(path, number))?;
    unfinished.finish()?;
    Ok(SimulateReport {
        dataset: output.into(),
        scenes,
        views: VIEWS,
        images: views.len() * lightings.len(),
        sizes,
        reference_points: None,
        surface: None,
        seconds: start.elapsed().as_secs_f64(),
    })
}
