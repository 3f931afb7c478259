//! `render`: depth, normals and a mask of a surface, for each camera of a scene.

mod output;

use std::path::{Path, PathBuf};
use std::time::Instant;

use mvskit_geometry::{Bounds, Progress, Silent, Size, Surface, Window};
use mvskit_io::format::exr::{self, Precision};
use mvskit_io::format::{Attributes, pfm, picture, read_surface};
use mvskit_io::layout::{OpenOptions, open};
pub use mvskit_render::{Discs, Hits, Maps, Mesh, NO_FACE, Renderer};
use mvskit_scene::{Scene, View};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::output::{Record, check_apart};
use crate::files::check_outputs;
use crate::framing::reframe;
use crate::{Error, Result};

/// A surface that covers less of every image than this is probably in another frame or unit.
const SUSPICIOUS_COVERAGE: f64 = 0.002;

/// How depth maps and masks are stored. Normals always go to `normal/{view:08}.pfm`.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DepthFormat {
    /// `{view:08}.pfm` and `mask/{view:08}.png`.
    #[default]
    Pfm,
    /// `{view:08}.exr`, in single precision, and `mask/{view:08}.png`.
    Exr,
    /// `depth_map_{view:04}.pfm` and `depth_visual_{view:04}.png`, as in MVSNet's training data. As there, resizing
    /// multiplies K's first two rows, with no half-pixel shift.
    Mvsnet,
}

/// What to render. The crop comes before the resize.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RenderOptions {
    /// Which scene and views.
    pub open: OpenOptions,
    /// The part of each image to render.
    pub crop: Option<Window>,
    /// Multiplies both sides of each image.
    pub scale: Option<f64>,
    /// The size of every map, instead of `scale`.
    pub size: Option<Size>,
    /// The files' format and names.
    pub format: DepthFormat,
    /// Write normals, which take three times the space of depths.
    pub normals: bool,
}

impl Default for RenderOptions {
    fn default() -> Self {
        Self {
            open: OpenOptions::default(),
            crop: None,
            scale: None,
            size: None,
            format: DepthFormat::Pfm,
            normals: true,
        }
    }
}

/// What was rendered.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RenderReport {
    /// The folder of the maps.
    pub output: PathBuf,
    /// The surface's points.
    pub points: usize,
    /// Its triangles; 0 for a cloud.
    pub triangles: usize,
    /// One for each camera.
    pub views: Vec<RenderedView>,
    /// The time that it all took.
    pub seconds: f64,
}

/// One camera's maps.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct RenderedView {
    /// The view's number in its data set.
    pub id: u32,
    /// The size of its maps.
    pub size: Size,
    /// K for that size, row by row, with pixel centres at integers.
    pub intrinsics: [[f64; 3]; 3],
    /// The share of its pixels that see the surface.
    pub coverage: f64,
    /// Its depth map.
    pub depth: PathBuf,
    /// Its mask.
    pub mask: PathBuf,
    /// Its normals, if they were written.
    pub normals: Option<PathBuf>,
}

/// Renders the mesh or cloud in `surface` through the cameras of `scene`, into the folder `output`.
///
/// ```no_run
/// use mvskit::render::{RenderOptions, render};
///
/// let options = RenderOptions { normals: false, ..Default::default() };
/// let report = render("mesh.ply".as_ref(), "scan9".as_ref(), "maps".as_ref(), &options, &mvskit::Silent)?;
/// report.views.iter().for_each(|view| println!("{}", view.depth.display()));
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn render(
    surface: &Path,
    scene: &Path,
    output: &Path,
    options: &RenderOptions,
    progress: &dyn Progress,
) -> Result<RenderReport> {
    let start = Instant::now();
    let opened = open(scene, &options.open, progress)?;
    // The views that were not chosen may have files in other folders.
    let all_views = OpenOptions { views: None, ..options.open.clone() };
    let whole = options.open.views.as_ref().and_then(|_| open(scene, &all_views, &Silent).ok());
    let scene = framed(&opened.scene, options).map_err(|error| Error::Options(error.to_string()))?;
    let mut views: Vec<_> = scene.views().iter().map(|view| plan(view, output, options)).collect();
    let files: Vec<PathBuf> =
        views.iter().flat_map(|view| [&view.depth, &view.mask].into_iter().chain(&view.normals)).cloned().collect();
    check_apart(output, &files, whole.as_ref().unwrap_or(&opened))?;
    let inputs = opened.files.values().flat_map(|files| [&files.image, &files.mask]).flatten();
    check_outputs(files.iter().map(PathBuf::as_path), inputs.map(PathBuf::as_path).chain([surface]))?;
    let record = Record::allowing(output, &files)?;

    progress.stage("Reading the surface", 0);
    let (path, surface) = (surface, read_surface(surface, Attributes::PositionsOnly, progress)?);
    let renderer =
        Renderer::new(surface.vertices.positions.as_slice(), &surface.triangles, progress).map_err(Error::on(path))?;
    if !is_in_view(&surface, &renderer, scene.views())? {
        return Err(unseen(path, &surface, scene.views()));
    }
    progress.stage("Rendering", views.len() as u64);
    record.around(output, &files, || {
        views.par_iter_mut().zip(scene.views()).with_max_len(1).try_for_each(|(rendered, view)| {
            progress.check()?;
            write(rendered, &renderer.render(&view.camera, options.normals)?, options.format)?;
            progress.advance(1);
            Ok::<_, Error>(())
        })
    })?;
    let empty = views.iter().filter(|view| view.coverage == 0.0).count();
    if views.iter().all(|view| view.coverage < SUSPICIOUS_COVERAGE) {
        progress.warn(&format!("{} covers almost none of any image. Check its frame and unit", path.display()));
    } else if empty > 0 {
        progress.warn(&format!("{empty} of the {} cameras see nothing of {}", views.len(), path.display()));
    }
    let (points, triangles) = (surface.vertices.positions.len(), surface.triangles.len());
    Ok(RenderReport { output: output.into(), points, triangles, views, seconds: start.elapsed().as_secs_f64() })
}

/// The scene with the cameras that are to be rendered.
fn framed(scene: &Scene, options: &RenderOptions) -> Result<Scene> {
    if options.size.is_some() && options.scale.is_some() {
        return Err(Error::Options("--size and --scale are both given. Keep one".into()));
    }
    let mut framed = reframe(scene, options.crop, options.scale, options.size)?;
    if options.format == DepthFormat::Mvsnet {
        let (mut views, cropped) = (framed.views().to_vec(), reframe(scene, options.crop, None, None)?);
        for (view, original) in views.iter_mut().zip(cropped.views()) {
            let (new, old) = (&mut view.camera.intrinsics, original.camera.intrinsics);
            new.centre_px = old.centre_px * (new.focal_px / old.focal_px);
        }
        framed = framed.with_views(views);
    }
    framed.views().iter().try_for_each(|view| mvskit_render::check_size(view.camera.intrinsics.size))?;
    Ok(framed)
}

fn plan(view: &View, output: &Path, options: &RenderOptions) -> RenderedView {
    let (id, intrinsics) = (view.id, view.camera.intrinsics);
    let (depth, mask) = match options.format {
        DepthFormat::Pfm => (format!("{id:08}.pfm"), format!("mask/{id:08}.png")),
        DepthFormat::Exr => (format!("{id:08}.exr"), format!("mask/{id:08}.png")),
        DepthFormat::Mvsnet => (format!("depth_map_{id:04}.pfm"), format!("depth_visual_{id:04}.png")),
    };
    RenderedView {
        id,
        size: intrinsics.size,
        intrinsics: intrinsics.matrix().transpose().to_cols_array_2d(),
        coverage: 0.0,
        depth: output.join(depth),
        mask: output.join(mask),
        normals: options.normals.then(|| output.join(format!("normal/{id:08}.pfm"))),
    }
}

fn write(view: &mut RenderedView, maps: &Maps, format: DepthFormat) -> Result<()> {
    match format {
        DepthFormat::Exr => exr::write(&view.depth, &maps.depth, Precision::Single)?,
        DepthFormat::Pfm | DepthFormat::Mvsnet => pfm::write(&view.depth, &maps.depth)?,
    }
    let mask = maps.depth.map(|&depth| if depth > 0.0 { u8::MAX } else { 0 });
    view.coverage = mask.pixels().iter().filter(|&&level| level > 0).count() as f64 / view.size.area() as f64;
    picture::write_png(&view.mask, &mask)?;
    Ok(view.normals.iter().zip(&maps.normals).try_for_each(|(path, normals)| pfm::write_rgb(path, normals))?)
}

/// Decided before any file is replaced. A few points settle it, unless none of them is in an image.
fn is_in_view(surface: &Surface, renderer: &Renderer, views: &[View]) -> Result<bool> {
    let sample = surface.vertices.positions.as_slice().spread_sample(256);
    if sample.len() > 2 && views.iter().any(|view| sample.iter().any(|&point| view.camera.sees(point).is_some())) {
        return Ok(true);
    }
    for view in views {
        if renderer.render(&view.camera, false)?.depth.pixels().iter().any(|&depth| depth > 0.0) {
            return Ok(true);
        }
    }
    Ok(false)
}

fn unseen(path: &Path, surface: &Surface, views: &[View]) -> Error {
    let mut finite = surface.vertices.positions.iter().filter(|point| point.is_finite());
    if finite.nth(2).is_none() {
        return mvskit_io::Error::invalid(path, "it has fewer than three finite points", "Give a mesh or a cloud")
            .into();
    }
    let extent = Bounds::around(surface.vertices.positions.iter().filter(|point| point.is_finite()));
    let cameras = Bounds::around(views.iter().map(|view| view.camera.centre_in_world()));
    let cause = format!(
        "no camera sees it: it spans {:.3} to {:.3}, and the cameras stand from {:.3} to {:.3}",
        extent.min, extent.max, cameras.min, cameras.max
    );
    mvskit_io::Error::invalid(path, cause, "Give a surface in the frame and unit of the scene's cameras").into()
}
