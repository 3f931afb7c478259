//! Taking a method's output to DTU's frame, and culling it. Only what was asked for is done.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use glam::{DAffine3, DMat4, DVec3};
use mvskit_geometry::{Progress, Silent, Surface};
use mvskit_io::format::Attributes;
use mvskit_results::InputFile;
use mvskit_results::dtu::{Mean, Placement, Residual};
use mvskit_score::align::Fit;
use mvskit_score::cull::{CullPreset, Culled};
use mvskit_score::dtu::{Diagnosis, DtuScorer, DtuSettings};
use rayon::prelude::*;

use super::cameras::{Masks, OwnScene, misfit};
use super::options::for_scan;
use super::{Align, Preparation};
use crate::Result;
use crate::files::receipts;
use crate::score::SurfaceInput;

/// What will be done to one scan's surface. Making it reads the small files, so their faults show before any work.
#[derive(Default)]
pub struct Plan {
    /// Up to the frame that culling works in.
    before_culling: Vec<Step>,
    masks: Option<Masks>,
    after_culling: Vec<Step>,
    camera_fit: Option<Fit>,
    /// Whether ICP follows, and may scale.
    icp_scales: Option<bool>,
    inputs: Vec<(&'static str, PathBuf)>,
}

type Step = (&'static str, DAffine3);

pub struct Prepared<'a> {
    pub surface: SurfaceInput<'a>,
    pub placement: Option<Placement>,
    pub culling: Option<Culled>,
    pub diagnosis: Option<Diagnosis>,
}

impl Plan {
    /// Among `several` scans, each must have a scene of its own.
    pub fn new(asked: &Preparation, dataset: &Path, scan: u32, several: bool) -> Result<Self> {
        let mut plan = Self::default();
        plan.before_culling
            .extend(asked.millimetres_per_unit()?.map(|mm| ("unit", DAffine3::from_scale(DVec3::splat(mm)))));
        if let Some(path) = &asked.transform {
            let path = for_scan(path, scan);
            plan.before_culling.push(("transform", mvskit_io::layout::read_transform(&path)?));
            plan.inputs.push(("transform", path));
        }
        if let Some(path) = &asked.cameras {
            let scene = OwnScene::open(path, scan, several, asked.cull, asked.align.is_some())?;
            plan.inputs.extend(scene.camera_file().map(|file| ("cameras", file)));
            plan.use_own_scene(scene, asked, dataset)?;
        }
        if let Some((path, preset)) = asked.masks.as_ref().zip(asked.cull) {
            // These cameras are DTU's, so the surface goes all the way to DTU's frame first.
            plan.before_culling.append(&mut plan.after_culling);
            let scene = OwnScene::open(path, scan, several, asked.cull, false)?;
            plan.inputs.extend(scene.camera_file().map(|file| ("mask_cameras", file)));
            plan.masks = Some(scene.masks(preset, asked.cull_views.as_deref())?);
        }
        plan.icp_scales = asked.align.filter(|&align| align != Align::Cameras).map(|align| align == Align::Icp);
        Ok(plan)
    }

    fn use_own_scene(&mut self, scene: OwnScene, asked: &Preparation, dataset: &Path) -> Result<()> {
        let preset = asked.cull.filter(|_| asked.masks.is_none());
        // These scripts take a mesh that is in the cameras' own world already.
        let is_normalised = !matches!(preset, Some(CullPreset::Gof | CullPreset::Neus | CullPreset::Sparseneus));
        let scale_mat = if is_normalised { scene.scale_mat()? } else { None };
        self.before_culling.extend(scale_mat.map(|matrix| ("scale_mat", matrix)));
        if asked.align.is_some() || preset == Some(CullPreset::Gof) {
            let fit = scene.fit_to_dtu(dataset, preset)?;
            self.after_culling.push(("cameras", fit.target_from_source));
            self.camera_fit = Some(fit);
        } else if scale_mat.is_none() && preset.is_none() {
            let fix = "If the method estimated these cameras, add --align cameras; otherwise leave out --cameras";
            return Err(mvskit_io::Error::invalid(scene.folder(), "its cameras have no scale_mat to undo", fix).into());
        }
        self.masks = preset.map(|preset| scene.masks(preset, asked.cull_views.as_deref())).transpose()?;
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.before_culling.is_empty()
            && self.after_culling.is_empty()
            && self.masks.is_none()
            && self.icp_scales.is_none()
    }

    pub fn input_paths(&self) -> impl Iterator<Item = (&str, &Path)> {
        self.inputs.iter().map(|(role, path)| (*role, path.as_path()))
    }

    pub fn mask_paths(&self) -> impl Iterator<Item = &Path> {
        self.masks.iter().flat_map(Masks::paths)
    }

    /// Culling needs a mesh's normals.
    pub fn attributes(&self) -> Attributes {
        if self.masks.is_some() { Attributes::All } else { Attributes::PositionsOnly }
    }

    /// The receipts of `files`, and one for all of the masks.
    pub fn receipts_with<'a>(
        &self,
        files: impl IntoIterator<Item = (&'a str, &'a Path)>,
    ) -> Result<BTreeMap<String, InputFile>> {
        let mut inputs = receipts(files)?;
        if let Some(masks) = &self.masks {
            inputs.insert("object_masks".into(), masks.receipt()?);
        }
        Ok(inputs)
    }

    /// The transforms themselves, which many small files may have gone into.
    pub fn fingerprint(&self) -> String {
        format!("{:?} {:?}", self.before_culling, self.after_culling)
    }

    pub fn apply<'a>(
        &self,
        surface: SurfaceInput<'a>,
        scorer: &DtuScorer,
        settings: &DtuSettings,
        progress: &dyn Progress,
    ) -> Result<Prepared<'a>> {
        let as_given = scorer.diagnose(surface.parts().0);
        if self.is_empty() {
            return Ok(Prepared { surface, placement: None, culling: None, diagnosis: as_given });
        }
        // Advice must be about the surface as the user has it, whatever the flags have done to it since.
        let diagnose = |surface: &Surface| {
            let now = scorer.diagnose(surface.vertices.positions.as_slice())?;
            let was_unnormalised = self.before_culling.iter().any(|(name, _)| *name == "scale_mat");
            Some(match &as_given {
                None if self.before_culling.is_empty() && self.after_culling.is_empty() => now,
                None => Diagnosis::MovedAway,
                Some(Diagnosis::Normalised) if was_unnormalised => now,
                Some(given) => given.clone(),
            })
        };
        let mut surface = surface.into_owned();
        self.camera_fit.iter().filter_map(misfit).for_each(|warning| progress.warn(&warning));
        transform(&mut surface, combined(&self.before_culling));
        let mut culling = None;
        if let Some(masks) = &self.masks {
            let diagnosis = diagnose(&surface).filter(|_| self.after_culling.is_empty());
            let culled = masks.cull(&mut surface, progress)?;
            if culled.vertices[1] == 0 {
                return Err(mvskit_score::Error::NothingAfterCulling.explained_by(diagnosis.as_ref()).into());
            }
            culling = Some(culled);
        }
        transform(&mut surface, combined(&self.after_culling));

        let mut steps = [self.before_culling.as_slice(), &self.after_culling].concat();
        let (mut icp, mut unrefined) = (None, None);
        if let Some(with_scale) = self.icp_scales {
            let vertices = surface.vertices.positions.as_slice();
            let fit = scorer
                .align(vertices, with_scale, settings, progress)
                .map_err(|error| error.explained_by(diagnose(&surface).as_ref()))?;
            unrefined = scorer
                .score(vertices, &surface.triangles, settings, &Silent)
                .ok()
                .and_then(|before| Mean::over([&before.score]));
            transform(&mut surface, fit.target_from_source);
            steps.push(("icp", fit.target_from_source));
            icp = Some(fit);
        }
        let residual = |fit: Fit| Residual { rms_mm: fit.residual, pairs: fit.pairs };
        let placement = (!steps.is_empty()).then(|| Placement {
            steps: steps.iter().map(|(name, _)| (*name).into()).collect(),
            dtu_from_surface: DMat4::from(combined(&steps)).transpose().to_cols_array_2d(),
            cameras: self.camera_fit.map(residual),
            icp: icp.map(residual),
            unrefined,
        });
        Ok(Prepared { diagnosis: diagnose(&surface), surface: SurfaceInput::Owned(surface), placement, culling })
    }
}

fn combined(steps: &[Step]) -> DAffine3 {
    steps.iter().fold(DAffine3::IDENTITY, |so_far, (_, step)| *step * so_far)
}

/// Moves the vertices, into f64 so that they are not rounded again. Normals only tell vertices apart in culling.
fn transform(surface: &mut Surface, by: DAffine3) {
    if by != DAffine3::IDENTITY {
        let vertices = surface.vertices.positions.as_slice();
        let moved =
            (0..vertices.len()).into_par_iter().map(|index| by.transform_point3(vertices.get(index)).to_array());
        surface.vertices.positions = moved.collect::<Vec<_>>().into();
    }
}
