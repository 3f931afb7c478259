//! The four multi-view layouts: each writes its views' pixels, and then its own camera files.

use glam::{DAffine3, DQuat, DVec3};
use mvskit_geometry::PointCloud;
use mvskit_io::format::ply;
use mvskit_io::layout::colmap::{self, Encoding, SparsePoint};
use mvskit_io::layout::mvsnet::{self, DepthLine, Pairs};
use mvskit_io::layout::nerfstudio::{self, FramePaths};
use mvskit_io::layout::{Layout, idr};
use mvskit_scene::neighbours::Neighbourhood;
use mvskit_scene::{DepthRange, View};
use rayon::prelude::*;

use super::Job;
use super::survey::{self, Glimpse};
use crate::Result;

/// As in DTU's own `pair.txt`.
const LISTED_SOURCES: usize = 10;

impl Job<'_> {
    pub(super) fn write_mvsnet(&mut self) -> Result<()> {
        let views = self.scene.views().to_vec();
        let lacks_sources = |view: &View| view.neighbour_ids.is_empty() && views.len() > 1;
        let needs_survey = views.iter().any(|view| view.depth_range.is_none() || lacks_sources(view));
        let neighbourhoods = self.write_and_survey(needs_survey)?;
        let ranges = self.depth_ranges(&neighbourhoods);
        if ranges.is_none() {
            self.progress.warn(
                "no depth range was found, so each cam.txt has zeros for it. Add images, depths or sparse points",
            );
        }
        let mut pairs = Pairs::new();
        for (view, found) in views.iter().zip(&neighbourhoods) {
            // Loaders go by the order alone, which is all that a scene keeps of the source's scores.
            let given = view.neighbour_ids.iter().rev().zip(1..).map(|(id, rank)| (*id, f64::from(rank)));
            let found = found.sources.iter().take(LISTED_SOURCES).map(|source| (views[source.index].id, source.score));
            let mut sources: Vec<(u32, f64)> = if lacks_sources(view) { found.collect() } else { given.collect() };
            sources.sort_by(|a, b| b.1.total_cmp(&a.1));
            pairs.insert(view.id, sources);
        }
        if views.iter().any(lacks_sources) {
            self.note("Source views are chosen by their angles at the points that each view sees.");
        }
        if let Some((id, _)) = pairs.iter().find(|(_, sources)| sources.is_empty()) {
            let count = pairs.values().filter(|sources| sources.is_empty()).count();
            self.progress.warn(&format!("pair.txt lists no sources for {count} of the views, such as view {id}"));
        }
        mvsnet::write_pairs(&self.folder.join("pair.txt"), &pairs)?;
        Ok(views.par_iter().enumerate().try_for_each(|(index, view)| {
            let path = self.folder.join(format!("cams/{:08}_cam.txt", view.id));
            let depth_line = if self.opened.layout == Layout::Mvsnet && view.depth_range.is_some() {
                DepthLine::read(&self.opened.files[&view.id].camera)?.scaled(self.options.world_scale.unwrap_or(1.0))
            } else {
                DepthLine::of_range(ranges.as_ref().map(|ranges| ranges[index]))
            };
            mvsnet::write_cam(&path, &view.camera, &depth_line)
        })?)
    }

    pub(super) fn write_idr(&mut self) -> Result<()> {
        let views = self.scene.views().to_vec();
        let in_new_unit = DAffine3::from_scale(DVec3::splat(self.options.world_scale.unwrap_or(1.0)));
        let given = self.opened.world_from_normalised.map(|given| in_new_unit * given);
        let attended = survey::sphere_of_attention(&views);
        let neighbourhoods = self.write_and_survey(given.is_none() && attended.is_none())?;
        let world_from_normalised = given.unwrap_or_else(|| {
            let sphere =
                attended.or_else(|| Some(survey::sphere_of_ranges(&views, &self.depth_ranges(&neighbourhoods)?)));
            let Some((centre, radius)) = sphere else {
                self.progress.warn("nothing tells where the object is, so scale_mat is the identity");
                return DAffine3::IDENTITY;
            };
            self.note(format!("scale_mat is estimated: a sphere of radius {radius:.3} about {centre:.3}."));
            DAffine3::from_scale_rotation_translation(DVec3::splat(radius), DQuat::IDENTITY, centre)
        });
        // NeuS reads the second name.
        for name in ["cameras.npz", "cameras_sphere.npz"] {
            idr::write_cameras(&self.folder.join(name), &views, world_from_normalised)?;
        }
        Ok(())
    }

    pub(super) fn write_colmap(&mut self) -> Result<()> {
        let points = self.sparse_points()?;
        let written = self.write_views(false)?;
        let names = written.iter().map(|files| files.image.trim_start_matches("images/"));
        let views: Vec<(&View, &str)> = self.scene.views().iter().zip(names).collect();
        let encoding = if self.options.text { Encoding::Text } else { Encoding::Binary };
        colmap::write_model(&self.folder.join("sparse/0"), &views, &points, encoding)?;
        self.note(match points.iter().any(|point| !point.view_ids.is_empty()) {
            true => "The sparse points are kept. Their observations are now their exact projections.",
            false if points.is_empty() => "The model has cameras and no points.",
            false => "The sparse points are kept. The source does not say which views saw them.",
        });
        Ok(())
    }

    pub(super) fn write_nerfstudio(&mut self) -> Result<()> {
        let points = self.sparse_points()?;
        let written = self.write_views(false)?;
        let cloud_name = Some("sparse_pc.ply").filter(|_| !points.is_empty());
        if let Some(name) = cloud_name {
            let positions: Vec<[f64; 3]> = points.iter().map(|point| point.position.into()).collect();
            let colors = Some(points.iter().map(|point| point.color).collect());
            ply::write_cloud(&self.folder.join(name), &PointCloud { colors, ..PointCloud::new(positions) })?;
        }
        // nerfstudio refuses a file in which only some frames list a kind of map.
        let all_masks = written.iter().all(|files| files.mask.is_some());
        let all_depths = written.iter().all(|files| files.depth.is_some());
        if (self.report.masks > 0 && !all_masks) || (self.report.depths > 0 && !all_depths) {
            self.note("Masks or depth maps that only some views have are written, but not listed in transforms.json.");
        }
        let paths = written.into_iter().map(|files| FramePaths {
            file_path: files.image,
            mask_path: files.mask.filter(|_| all_masks),
            depth_file_path: files.depth.filter(|_| all_depths),
        });
        let frames: Vec<_> = self.scene.views().iter().zip(paths).collect();
        Ok(nerfstudio::write_transforms(&self.folder.join("transforms.json"), &frames, cloud_name)?)
    }

    fn sparse_points(&self) -> Result<Vec<SparsePoint>> {
        let mut points = self.opened.points.as_ref().map(|file| file.read()).transpose()?.unwrap_or_default();
        points.iter_mut().for_each(|point| point.position *= self.options.world_scale.unwrap_or(1.0));
        Ok(points)
    }

    /// Writes the views. Their neighbourhoods are empty unless `survey` is set.
    pub(super) fn write_and_survey(&mut self, survey: bool) -> Result<Vec<Neighbourhood>> {
        if !survey {
            return Ok(self.write_views(false)?.iter().map(|_| Neighbourhood::default()).collect());
        }
        let sparse = Glimpse::of_sparse_points(self.scene.views(), &self.sparse_points()?);
        let written = self.write_views(sparse.iter().any(|glimpse| matches!(glimpse, Glimpse::Nothing)))?;
        let best = |(sparse, own)| if matches!(sparse, Glimpse::Nothing) { own } else { sparse };
        let glimpses = sparse.into_iter().zip(written.into_iter().map(|files| files.glimpse)).map(best).collect();
        survey::neighbourhoods(self.scene.views(), glimpses, self.progress)
    }

    /// Each view's own range, or the one found, or else one that spans all of the others'.
    pub(super) fn depth_ranges(&mut self, neighbourhoods: &[Neighbourhood]) -> Option<Vec<DepthRange>> {
        let views = self.scene.views();
        let ranges: Vec<_> =
            views.iter().zip(neighbourhoods).map(|(view, found)| view.depth_range.or(found.depth_range)).collect();
        let widest = ranges
            .iter()
            .flatten()
            .copied()
            .reduce(|a, b| DepthRange { near: a.near.min(b.near), far: a.far.max(b.far) })?;
        if views.iter().any(|view| view.depth_range.is_none()) {
            self.note("Depth ranges are estimated, from sparse points, depth maps or matches between the images.");
        }
        Some(ranges.into_iter().map(|range| range.unwrap_or(widest)).collect())
    }
}
