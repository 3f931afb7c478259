//! From what a layout's files say about each view to a checked [`Scene`]. Every reader ends here.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{DAffine3, DVec3};
use mvskit_geometry::{Lens, Progress};
use mvskit_scene::{Scene, View};
use rayon::prelude::*;

use super::folder::{Folder, file_name, id_ranges, some_of};
use super::frame::Frame;
use super::source::{DepthCoding, FileSource};
use super::{Found, OpenOptions, Opened, colmap, dtu_copies};
use crate::{Error, Result, check_finished};

/// The state of opening one scene.
pub(super) struct Reading<'a> {
    pub found: &'a Found,
    pub folder: Folder,
    pub options: &'a OpenOptions,
    pub progress: &'a dyn Progress,
    pub depth_is_estimate: bool,
    pub world_from_normalised: Option<DAffine3>,
    pub points: Option<colmap::PointsFile>,
    /// Set by the readers that have lightings or exposures, so that the others can refuse those options.
    pub has_lights: bool,
    pub has_exposures: bool,
    assumptions: Vec<String>,
}

impl<'a> Reading<'a> {
    pub fn new(found: &'a Found, options: &'a OpenOptions, progress: &'a dyn Progress) -> Result<Self> {
        check_finished(&found.folder)?;
        Ok(Self {
            found,
            folder: Folder::list(&found.folder)?,
            options,
            progress,
            depth_is_estimate: false,
            world_from_normalised: None,
            points: None,
            has_lights: false,
            has_exposures: false,
            assumptions: Vec::new(),
        })
    }

    pub fn assume(&mut self, sentence: impl Into<String>) {
        self.assumptions.push(sentence.into());
    }

    /// The camera file that was given; or else the first of `usual` in the folder, or its only one.
    pub fn camera_file(&self, is_camera_file: fn(&str) -> bool, usual: &[&str]) -> Result<PathBuf> {
        let all: Vec<&Path> =
            self.folder.files().filter(|(name, _)| is_camera_file(name)).map(|(_, path)| path).collect();
        let only = all.first().copied().filter(|_| all.len() == 1);
        let chosen =
            self.found.file.as_deref().or_else(|| usual.iter().find_map(|name| self.folder.file(name))).or(only);
        chosen.map(Path::to_owned).ok_or_else(|| {
            let cause = format!("it has several camera files ({})", some_of(all.iter().map(|path| file_name(path))));
            self.invalid(cause, "Give the path of one of them")
        })
    }

    /// Reads the chosen views in parallel. They are those with a camera and an image, less any not asked for.
    pub fn frames<C: Sync, I: AsRef<Path>>(
        &mut self,
        cameras: &BTreeMap<u32, C>,
        images: &BTreeMap<u32, I>,
        read: impl Fn(u32, &C) -> Result<Frame> + Sync,
    ) -> Result<Vec<Frame>> {
        let wanted = self.options.views.as_ref().map(|views| views.iter().copied().collect::<BTreeSet<u32>>());
        let is_wanted = |id: &u32| wanted.as_ref().is_none_or(|wanted| wanted.contains(id));
        let orphans: Vec<String> = images
            .iter()
            .filter(|(id, _)| is_wanted(id) && !cameras.contains_key(id))
            .map(|(_, path)| file_name(path.as_ref()))
            .collect();
        if !orphans.is_empty() {
            let cause = format!("there is no camera for {}", some_of(&orphans));
            return Err(self.invalid(cause, "Restore the missing cameras, or leave those images out with --views"));
        }
        let keep_all = self.options.all_cameras || images.is_empty();
        let available: BTreeSet<u32> =
            cameras.keys().copied().filter(|id| keep_all || images.contains_key(id)).collect();
        if let Some(missing) = wanted.iter().flatten().find(|id| !available.contains(id)) {
            let fix = format!("Views count from 0; give --views some of {}", id_ranges(available.iter().copied()));
            return Err(self.invalid(format!("there is no view {missing}"), fix));
        }
        if available.len() < cameras.len() && wanted.is_none() {
            let (left_out, all) = (cameras.len() - available.len(), cameras.len());
            self.assume(format!("{left_out} of the {all} cameras have no image, and are left out."));
        }
        let ids: Vec<u32> = available.into_iter().filter(is_wanted).collect();
        self.progress.check()?;
        // Collecting every outcome first makes the error that of the lowest id, on any number of threads.
        ids.par_iter().map(|id| read(*id, &cameras[id])).collect::<Vec<_>>().into_iter().collect()
    }

    pub fn invalid(&self, cause: impl Into<String>, fix: impl Into<String>) -> Error {
        Error::invalid(&self.folder.path, cause, fix)
    }

    pub fn assemble(mut self, mut frames: Vec<Frame>) -> Result<Opened> {
        if frames.is_empty() {
            return Err(self.invalid("there are no views", "Check that the cameras are there, and --views if given"));
        }
        for (flag, given, known) in [
            ("--light", self.options.light.is_some(), self.has_lights),
            ("--exposure", self.options.exposure.is_some(), self.has_exposures),
        ] {
            if given && !known {
                return Err(self.invalid("it has one image for each view", format!("Leave out {flag}")));
            }
        }
        self.make_poses_proper(&mut frames);
        if self.options.k_size.is_none() {
            self.assumptions.extend(dtu_copies::undo(&mut frames).map(String::from));
        }
        let depth_scale = self.options.depth_scale.unwrap_or(1.0);
        if !(depth_scale as f32).is_normal() || depth_scale < 0.0 {
            return Err(self.invalid(
                format!("its depths cannot be scaled by {depth_scale}"),
                "Give --depth-scale a factor above 0",
            ));
        } else if depth_scale != 1.0 {
            self.assume(format!("The depth maps are multiplied by {depth_scale}."));
        }
        frames.iter_mut().for_each(|frame| frame.recipe.lens = frame.recipe.lens.filter(|lens| *lens != Lens::Pinhole));
        let undistorted = frames.iter().any(|frame| frame.recipe.lens.is_some());
        if undistorted {
            self.assume("Lens distortion is removed: each camera is the pinhole with the same K, and images are redrawn for it.");
        }
        if let Some(size) = self.options.k_size {
            self.assume(format!("K is for {size}, and the images are that whole frame resized."));
        } else if frames.iter().any(|frame| frame.image_size.or(frame.stated_size).is_none()) {
            self.assume("Where there is no image, its size is guessed from K.");
        }
        let ids: BTreeSet<u32> = frames.iter().map(|frame| frame.id).collect();
        let (mut views, mut recipes) = (Vec::new(), BTreeMap::new());
        for frame in frames {
            let camera = frame.camera(self.options.k_size)?;
            let Frame { id, name, depth_range, mut neighbour_ids, mut recipe, k, .. } = frame;
            if let DepthCoding::Disparity { focal_times_baseline, offset_px, .. } = &mut recipe.depth_coding {
                // Disparities are in the image's pixels, so they follow K through --k-size.
                let zoom = camera.intrinsics.focal_px.x / k.x_axis.x;
                (*focal_times_baseline, *offset_px) = (*focal_times_baseline * zoom, *offset_px * zoom);
            }
            neighbour_ids.retain(|other| *other != id && ids.contains(other));
            views.push(View { id, name, camera, depth_range, neighbour_ids });
            recipes.insert(id, recipe);
        }
        Ok(Opened {
            files: recipes.iter().map(|(id, recipe)| (*id, recipe.files.clone())).collect(),
            scene: Scene::new(views, Arc::new(FileSource::new(recipes, depth_scale as f32, self.options.for_matching))),
            layout: self.found.layout,
            folder: self.folder.path,
            scan: self.found.scan,
            assumptions: self.assumptions,
            depth_is_estimate: self.depth_is_estimate,
            undistorted,
            world_from_normalised: self.world_from_normalised,
            points: self.points,
        })
    }

    /// A left-handed world, as in MVS-Synth and copies of it, gives every pose the determinant -1.
    fn make_poses_proper(&mut self, frames: &mut [Frame]) {
        if frames.iter().all(|frame| frame.cam_from_world.matrix3.determinant() < 0.0) {
            let mirror = DAffine3::from_scale(DVec3::new(-1.0, 1.0, 1.0));
            frames.iter_mut().for_each(|frame| frame.cam_from_world *= mirror);
            self.assume(
                "The rotations have determinant -1, so the world's x axis is mirrored. No pixel or depth changes.",
            );
        }
    }
}
