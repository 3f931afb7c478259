//! Depth maps by multi-scale PatchMatch with slanted planes.
//!
//! The work goes in stages from coarse to fine. In each, every view starts from its own result of the stage
//! before and is checked against its sources' results, so the order of the views does not matter. This module
//! is the host: it states each view's task as a `Problem` with a list of `Step`s, which the kernel in `cpu` runs.

mod background;
mod cpu;
mod field;
mod frame;
mod model;
mod problem;
mod pyramid;
mod settings;
mod store;

use mvskit_geometry::{Image, Progress, Size};
use mvskit_scene::neighbours::{Neighbourhood, Source, find_neighbourhoods};
use mvskit_scene::{Scene, View};
use rayon::prelude::*;

use self::field::Field;
use self::frame::Frame;
use self::pyramid::{Picture, coarsest_level};
pub use self::settings::Settings;
pub use self::store::{Draft, DraftPart, MemoryStore, Store};
use crate::cache::Cache;
use crate::{Error, Result};

/// The largest image. Past it, a view and its sources no longer fit the kernel's 32-bit addresses.
pub const MAX_PIXELS: usize = 50_000_000;
/// Decoded images are kept up to this size, or as many as the views in hand need.
const CACHE_BYTES: usize = 640 << 20;
const PYRAMID_BYTES_PER_PIXEL: usize = 6;
/// Several views are matched at once, to cover each other's serial parts: one more for each so many threads.
const THREADS_PER_VIEW: usize = 6;

/// Gives `store` the depth, confidence and normal maps of each view that it does not have yet.
///
/// Returns how each view was matched. A view without sources gets empty maps, and a warning.
pub fn estimate_depth_maps(
    scene: &Scene,
    settings: &Settings,
    store: &dyn Store,
    progress: &dyn Progress,
) -> Result<Vec<Neighbourhood>> {
    let views = scene.views();
    if views.len() < 2 {
        return Err(Error::TooFewViews(views.len()));
    }
    views.iter().try_for_each(|view| check_size(view, view.camera.intrinsics.size))?;
    let neighbourhoods = find_neighbourhoods(scene, progress)?;
    let lone: Vec<_> = views.iter().zip(&neighbourhoods).filter(|(_, found)| found.sources.is_empty()).collect();
    if lone.len() == views.len() {
        return Err(Error::NoOverlap);
    }
    for (view, _) in lone {
        progress.warn(&format!("{} gets no depths: it is blank, or no other view shows its surfaces", view.name));
    }
    let coarsest = views.iter().map(|view| coarsest_level(view.camera.intrinsics.size)).max().unwrap_or(0);
    let levels = (1..=coarsest).rev().chain(std::iter::repeat_n(0, settings.fine_stages.max(1))).collect();
    Matcher { scene, settings, neighbourhoods: &neighbourhoods, levels, store, progress }.run()?;
    Ok(neighbourhoods)
}

pub(crate) fn check_size(view: &View, size: Size) -> Result<()> {
    if size.area() > MAX_PIXELS { Err(Error::TooLarge { name: view.name.clone(), size }) } else { Ok(()) }
}

struct Matcher<'a> {
    scene: &'a Scene,
    settings: &'a Settings,
    neighbourhoods: &'a [Neighbourhood],
    /// How often the images are halved in each stage.
    levels: Vec<usize>,
    store: &'a dyn Store,
    progress: &'a dyn Progress,
}

impl Matcher<'_> {
    fn run(&self) -> Result<()> {
        let views = self.scene.views();
        let pending = self.pending();
        let pixels = |stage: usize, index: usize| self.frame(index, self.levels[stage]).camera.intrinsics.size.area();
        let work = pending.iter().enumerate().flat_map(|(stage, list)| list.iter().map(move |&i| pixels(stage, i)));
        self.progress.stage("Matching", work.sum::<usize>() as u64);

        let largest = views.iter().map(|view| view.camera.intrinsics.size.area()).max().unwrap_or(0);
        let mut cache = Cache::new(CACHE_BYTES, largest * PYRAMID_BYTES_PER_PIXEL);
        for (stage, pending) in pending.iter().enumerate() {
            // Coarse stages have few rows to share out, and need little memory.
            let at_once =
                (1 + (rayon::current_num_threads() - 1).div_ceil(THREADS_PER_VIEW)) << self.levels[stage].min(2);
            for batch in pending.chunks(at_once) {
                let in_use = self.with_sources(batch);
                let pyramids = cache.get(&in_use, |index| Ok(pyramid::build(&self.scene.image(&views[index])?)))?;
                let pyramid = |index: usize| pyramids[in_use.partition_point(|&other| other < index)].as_slice();
                batch.par_iter().try_for_each(|&index| {
                    self.match_view(stage, index, &pyramid)?;
                    self.progress.advance(pixels(stage, index) as u64);
                    Ok::<_, Error>(())
                })?;
            }
            if let Some(before) = stage.checked_sub(1) {
                self.store.discard_drafts(before);
            }
        }
        Ok(())
    }

    /// For each stage, the views that are still to be done in it.
    fn pending(&self) -> Vec<Vec<usize>> {
        let views = self.scene.views();
        let mut pending = vec![(0..views.len()).filter(|&index| !self.store.is_finished(&views[index])).collect()];
        for stage in (0..self.levels.len() - 1).rev() {
            let mut needed = self.with_sources(pending.first().map_or(&[], Vec::as_slice));
            needed.retain(|&index| {
                let is_stored = |part| self.store.has_draft(Draft { stage, view_id: views[index].id, part });
                self.takes_part(stage, index) && !(is_stored(DraftPart::Planes) && is_stored(DraftPart::Disparity))
            });
            pending.insert(0, needed);
        }
        pending
    }

    /// Small images join at a later stage.
    fn takes_part(&self, stage: usize, index: usize) -> bool {
        let coarsest = coarsest_level(self.scene.views()[index].camera.intrinsics.size);
        self.levels[stage] <= coarsest && !self.sources(index).is_empty()
    }

    fn sources(&self, index: usize) -> &[Source] {
        let sources = &self.neighbourhoods[index].sources;
        &sources[..sources.len().min(self.settings.sources.clamp(1, problem::MAX_SOURCES))]
    }

    /// `indices` and their sources, sorted.
    fn with_sources(&self, indices: &[usize]) -> Vec<usize> {
        let sources = indices.iter().flat_map(|&index| self.sources(index)).map(|source| source.index);
        let mut all: Vec<_> = sources.chain(indices.iter().copied()).collect();
        all.sort_unstable();
        all.dedup();
        all
    }

    fn frame(&self, index: usize, level: usize) -> Frame {
        Frame::new(self.scene.views(), index, self.sources(index), level)
    }

    fn match_view<'p>(&self, stage: usize, index: usize, pyramid: &dyn Fn(usize) -> &'p [Picture]) -> Result<()> {
        let (view, level) = (&self.scene.views()[index], self.levels[stage]);
        let frame = self.frame(index, level);
        let picture = &pyramid(index)[level];
        let earlier = self.earlier(stage, index, DraftPart::Planes, Field::from_values)?;
        let steps = self.settings.steps(stage, level, earlier.is_none());
        let mut field = match earlier {
            Some((earlier, field)) if earlier.level == level => field,
            Some((earlier, field)) => frame::doubled(&field, &pyramid(index)[earlier.level], picture),
            None => Field::zeroed(picture.size()),
        };

        if let (Some(range), true) = (self.neighbourhoods[index].depth_range, self.takes_part(stage, index)) {
            let source_view = |source: &Source| {
                let pictures = pyramid(source.index);
                let level =
                    self.level_like(&frame, source.index, (range.near * range.far).sqrt()).min(pictures.len() - 1);
                let earlier = self.earlier(stage, source.index, DraftPart::Disparity, Image::from_pixels)?;
                Ok(frame.source_view(&self.frame(source.index, level), &pictures[level], earlier))
            };
            let sources = self.sources(index).iter().map(source_view).collect::<Result<_>>()?;
            let problem = frame.problem(picture, sources, range, view.id.wrapping_mul(64).wrapping_add(stage as u32));
            field = cpu::solve(&problem, field, &steps, self.progress)?;
        }

        if stage + 1 == self.levels.len() {
            return Ok(self.store.finish(view, frame.depth_maps(&field))?);
        }
        let draft = |part| Draft { stage, view_id: view.id, part };
        self.store.save_draft(draft(DraftPart::Planes), field.values())?;
        Ok(self.store.save_draft(draft(DraftPart::Disparity), frame::disparities(&field).pixels())?)
    }

    /// The scale of `source` whose pixels are most nearly as large as `frame`'s, on a surface at `depth`.
    fn level_like(&self, frame: &Frame, source: usize, depth: f64) -> usize {
        let (ours, theirs) = (&frame.camera, &self.scene.views()[source].camera);
        let distance = ours.unproject(ours.intrinsics.centre_px, depth).distance(theirs.centre_in_world());
        let zoom = theirs.intrinsics.focal_px.x / distance * depth / ours.intrinsics.focal_px.x;
        zoom.log2().round() as usize
    }

    /// What the stage before `stage` left of a view, if the view took part in it.
    fn earlier<T>(
        &self,
        stage: usize,
        index: usize,
        part: DraftPart,
        from_values: fn(Size, Vec<f32>) -> Option<T>,
    ) -> Result<Option<(Frame, T)>> {
        let Some(stage) = stage.checked_sub(1).filter(|&before| self.takes_part(before, index)) else {
            return Ok(None);
        };
        let frame = self.frame(index, self.levels[stage]);
        let values = self.store.load_draft(Draft { stage, view_id: self.scene.views()[index].id, part })?;
        Ok(from_values(frame.camera.intrinsics.size, values).map(|earlier| (frame, earlier)))
    }
}
