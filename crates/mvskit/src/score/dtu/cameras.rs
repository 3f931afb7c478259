//! What a method's own scene folder gives the scorer: its normalisation, its camera centres and its masks.

use std::path::{Path, PathBuf};

use glam::{DAffine3, DVec3};
use mvskit_geometry::{Camera, Progress, Silent, Size, Surface};
use mvskit_io::format::picture;
use mvskit_io::layout::{self, Layout, OpenOptions, Opened, idr};
use mvskit_results::InputFile;
use mvskit_scene::View;
use mvskit_score::align::{Fit, ScaleRule, fit_pairs};
use mvskit_score::cull::{CullPreset, Culled};
use rayon::prelude::*;

use super::options::for_scan;
use crate::files::{hash_of, receipt};
use crate::{Error, Result};

const DTU_SIZE: Size = Size::new(1600, 1200);
const DTU_FOCAL_PX: f64 = 2892.3;
/// Every scan has at least this many positions, and the scripts cull with all.
const DTU_VIEWS: usize = 49;
/// VolRecon's default input views.
const SPARSE_VIEWS: [u32; 3] = [23, 24, 33];
/// DTU's cameras are some 100 mm apart, and structure from motion finds them to about 1 mm.
const MAX_CAMERA_RESIDUAL_MM: f64 = 10.0;

pub struct OwnScene {
    opened: Opened,
    /// Whether the user named the camera file itself.
    is_named: bool,
}

impl OwnScene {
    /// `is_estimate` says that the poses are the method's own, to be aligned.
    pub fn open(
        pattern: &Path,
        scan: u32,
        several: bool,
        preset: Option<CullPreset>,
        is_estimate: bool,
    ) -> Result<Self> {
        let path = for_scan(pattern, scan);
        let options =
            |layout| OpenOptions { scan: Some(scan.into()), layout, all_cameras: true, ..OpenOptions::default() };
        let [has_npz, has_colmap] =
            [Layout::Idr, Layout::Colmap].map(|layout| layout::find_scenes(&path, &options(Some(layout))).is_ok());
        // A copy may hold both. GOF trains on the COLMAP model, and the other scripts read cameras.npz.
        let layout = match (has_npz, has_colmap) {
            (true, true) if preset == Some(CullPreset::Gof) => Some(Layout::Colmap),
            (true, true) if is_estimate => {
                let fix = "Name the method's own, such as --cameras 'DIR/scan{scan}/sparse/0'";
                return Err(
                    mvskit_io::Error::invalid(&path, "it holds both a cameras.npz and a COLMAP model", fix).into()
                );
            }
            (true, _) => Some(Layout::Idr),
            (false, _) => None,
        };
        let scene = Self { opened: layout::open(&path, &options(layout), &Silent)?, is_named: path.is_file() };
        if several && path == pattern && scene.opened.scan != Some(scan) {
            let fix = "Give the folder that holds scan24, scan37 and so on, or a path with {scan} in it";
            return Err(scene.invalid("one scene cannot serve several scans", fix));
        }
        Ok(scene)
    }

    pub fn camera_file(&self) -> Option<PathBuf> {
        self.opened.files.values().next().map(|files| files.camera.clone())
    }

    pub fn folder(&self) -> &Path {
        &self.opened.folder
    }

    fn invalid(&self, cause: impl Into<String>, fix: impl Into<String>) -> Error {
        mvskit_io::Error::invalid(self.folder(), cause, fix).into()
    }

    /// `scale_mat_0`, unless the folder holds camera files that disagree on it.
    pub fn scale_mat(&self) -> Result<Option<DAffine3>> {
        let used = self.opened.world_from_normalised;
        for name in ["cameras.npz", "cameras_sphere.npz", "cameras_large.npz"].iter().filter(|_| !self.is_named) {
            let path = self.folder().join(name);
            if used.is_some() && path.is_file() && idr::read_cameras(&path)?.scale_mats.into_values().next() != used {
                let fix =
                    format!("Name the one that the method trained with, such as --cameras 'DIR/scan{{scan}}/{name}'");
                return Err(self.invalid(format!("{name} and its other camera file hold different scale_mats"), fix));
            }
        }
        Ok(used)
    }

    /// Pairs each camera with DTU's of the same view.
    pub fn fit_to_dtu(&self, dataset: &Path, preset: Option<CullPreset>) -> Result<Fit> {
        let views = self.opened.scene.views();
        let number = |view: &View| {
            let name = view.name.rsplit(['/', '\\']).next()?;
            name.split(|letter: char| !letter.is_ascii_digit()).find_map(|digits| digits.parse::<u32>().ok())
        };
        let is_numbered_from = |first: u32| views.iter().all(|view| number(view) == view.id.checked_add(first));
        if !(is_numbered_from(0) || is_numbered_from(1) || matches!(views.len(), 49 | 64)) {
            let fix = "Name the images by their view from 0, as 000023.png, or as DTU does, as rect_024_3_r5000.png";
            return Err(self.invalid("the images' names do not say which of DTU's views they are", fix));
        }
        let dtu = layout::open_dtu_calibration(dataset)?;
        let pair = |view: &View| {
            let same = dtu.views().iter().find(|other| other.id == view.id).ok_or_else(|| {
                self.invalid(
                    format!("DTU's calibration has no view {} for {}", view.id, view.name),
                    "Number the images from 0",
                )
            })?;
            Ok((view.camera.centre_in_world(), same.camera.centre_in_world()))
        };
        let pairs: Vec<(DVec3, DVec3)> = views.iter().map(pair).collect::<Result<_>>()?;
        let rule = if preset == Some(CullPreset::Gof) { ScaleRule::MeanDistance } else { ScaleRule::LeastSquares };
        fit_pairs(&pairs, rule).map_err(Error::on(self.folder()))
    }

    pub fn masks(&self, preset: CullPreset, chosen: Option<&[u32]>) -> Result<Masks> {
        if self.opened.undistorted {
            return Err(
                self.invalid("its cameras have lens distortion", "Cull with an undistorted copy, from mvskit convert")
            );
        }
        let chosen = chosen.or((preset == CullPreset::Sparseneus).then_some(&SPARSE_VIEWS));
        let all = self.opened.scene.views();
        let mask_of = |view: &View| {
            let files = self.opened.files.get(&view.id)?;
            if preset == CullPreset::Gof { files.image.clone() } else { files.mask.clone() }
        };
        // The scripts use as many views as there are images.
        let is_used = |view: &&View| {
            self.opened.files.get(&view.id).is_some_and(|files| files.image.is_some() || files.mask.is_some())
        };
        let ids: Vec<u32> = chosen.map_or_else(|| all.iter().filter(is_used).map(|view| view.id).collect(), Vec::from);
        let camera_file = self.opened.files.values().next().filter(|_| self.opened.layout == Layout::Idr);
        let stored = camera_file.map(|files| idr::read_cameras(&files.camera)).transpose()?;
        let view_mask = |&id: &u32| {
            let found = all.iter().find(|view| view.id == id).and_then(|view| Some((view, mask_of(view)?)));
            let (view, path) = found
                .ok_or_else(|| self.invalid(format!("view {id} has no mask"), "Add it, or choose with --cull-views"))?;
            // Copies with cropped images keep the full frame's masks and matrices, and the scripts use those.
            let full_frame =
                stored.as_ref().and_then(|stored| Camera::from_projection(*stored.world_mats.get(&id)?, DTU_SIZE));
            let full_frame =
                full_frame.filter(|camera| (camera.intrinsics.focal_px.x / DTU_FOCAL_PX - 1.0).abs() < 0.01);
            let is_full_size = picture::read_size(&path)? == DTU_SIZE;
            Ok((full_frame.filter(|_| is_full_size).unwrap_or(view.camera), path))
        };
        let views = ids.iter().map(view_mask).collect::<Result<Vec<_>>>()?;
        if views.is_empty() {
            return Err(self.invalid("it has no masks", "Give the scene that has a mask folder, as IDR's copy does"));
        }
        Ok(Masks { preset, folder: self.folder().into(), views, is_chosen: chosen.is_some() })
    }
}

/// What is wrong with a fit of camera centres, if anything.
pub fn misfit(fit: &Fit) -> Option<String> {
    (fit.residual > MAX_CAMERA_RESIDUAL_MM).then(|| {
        format!(
            "the cameras are still {:.0} mm from DTU's after alignment. Check that the images are numbered from 0, \
             and that the poses are not inverted",
            fit.residual
        )
    })
}

/// The cameras and mask files that one scan is culled with.
pub struct Masks {
    preset: CullPreset,
    folder: PathBuf,
    views: Vec<(Camera, PathBuf)>,
    is_chosen: bool,
}

impl Masks {
    pub fn cull(&self, surface: &mut Surface, progress: &dyn Progress) -> Result<Culled> {
        let count = self.views.len();
        if count < DTU_VIEWS && !self.is_chosen {
            progress.warn(&format!("culled with only {count} masks, where papers use {DTU_VIEWS} or 64"));
        }
        let silhouette = |(camera, path): &(Camera, PathBuf)| {
            progress.check()?;
            let mask = picture::read_rgba(path)?;
            self.preset.silhouette(*camera, &mask).map_err(Error::on(path))
        };
        let silhouettes: Vec<Result<_>> = self.views.par_iter().map(silhouette).collect();
        Ok(self.preset.cull(surface, &silhouettes.into_iter().collect::<Result<Vec<_>>>()?, progress)?)
    }

    pub fn paths(&self) -> impl Iterator<Item = &Path> {
        self.views.iter().map(|(_, path)| path.as_path())
    }

    /// All masks and their cameras, as one input.
    pub fn receipt(&self) -> Result<InputFile> {
        let files = self.views.iter().map(|(_, path)| receipt(path)).collect::<Result<Vec<_>>>()?;
        let contents: Vec<_> =
            self.views.iter().zip(&files).map(|((camera, _), file)| (camera, &file.xxh128)).collect();
        let bytes = files.iter().map(|file| file.bytes).sum();
        Ok(InputFile { path: self.folder.display().to_string(), bytes, xxh128: hash_of(&format!("{contents:?}")) })
    }
}
