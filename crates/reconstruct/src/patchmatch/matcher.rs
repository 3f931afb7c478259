//! The schedule: which view is matched when, from what, and what becomes of the result.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Instant;

use mvskit_geometry::{Image, Progress, Size};
use mvskit_scene::Scene;
use mvskit_scene::neighbours::{Neighbourhood, Source};
use rayon::prelude::*;

use super::doubling::doubled;
use super::drafts::Drafts;
use super::field::{DISPARITY, Field};
use super::frame::Frame;
use super::kernels::Kernels;
use super::problem::MAX_SOURCES;
use super::pyramid::{self, Picture, coarsest_level};
use super::support::{Prior, Support};
use super::{Device, Draft, DraftPart, Settings, Store, blanks, rivals, specks};
use crate::Result;
use crate::cache::Cache;

/// Decoded images are kept up to this size, or as many as the views in hand need.
const CACHE_BYTES: usize = 640 << 20;
const PYRAMID_BYTES_PER_PIXEL: usize = 8;
/// Several views are matched at once, to cover each other's serial parts: one more for each so many threads.
const THREADS_PER_VIEW: usize = 6;
/// Beside a graphics card each thread has a view of its own to prepare or to write, as far as they fit in this.
const GPU_VIEWS_BYTES: usize = 1536 << 20;
const GPU_VIEW_BYTES_PER_PIXEL: usize = 100;
/// Most scenes lose a few pixels to repeats, which is not worth a warning.
const NOTED_AMBIGUOUS_SHARE: f64 = 0.1;

pub(super) struct Matcher<'a> {
    scene: &'a Scene,
    settings: &'a Settings,
    neighbourhoods: &'a [Neighbourhood],
    /// How often the images are halved in each stage.
    levels: Vec<usize>,
    most_pixels: usize,
    cache_bytes: usize,
    kernels: &'a Kernels,
    store: &'a dyn Store,
    drafts: Drafts<'a>,
    progress: &'a dyn Progress,
    /// Those that lost their depth to a repeated pattern.
    ambiguous_pixels: AtomicUsize,
}

/// What matching needs of a view, as a reference or as a source.
#[derive(Clone, Copy)]
struct Loaded<'a> {
    pyramid: &'a [Picture],
    earlier_disparity: Option<&'a (Frame, Image<f32>)>,
}

impl<'a> Matcher<'a> {
    pub fn new(
        scene: &'a Scene,
        settings: &'a Settings,
        neighbourhoods: &'a [Neighbourhood],
        kernels: &'a Kernels,
        store: &'a dyn Store,
        progress: &'a dyn Progress,
    ) -> Self {
        let sizes = || scene.views().iter().map(|view| view.camera.intrinsics.size);
        let coarsest = sizes().map(coarsest_level).max().unwrap_or(0);
        // The last stage must have one before it to check against.
        let fine_stages = settings.fine_stages.max(if coarsest == 0 { 2 } else { 1 });
        let levels = (1..=coarsest).rev().chain(std::iter::repeat_n(0, fine_stages)).collect();
        let (most_pixels, drafts) = (sizes().map(Size::area).max().unwrap_or(0).max(1), Drafts::new(store));
        Self {
            scene,
            settings,
            neighbourhoods,
            levels,
            most_pixels,
            cache_bytes: CACHE_BYTES,
            kernels,
            store,
            drafts,
            progress,
            ambiguous_pixels: AtomicUsize::new(0),
        }
    }

    /// Gives where each view's last stage ran, and each stage's wall time in seconds.
    pub fn run(&self) -> Result<(Vec<Option<Device>>, Vec<f64>)> {
        let views = self.scene.views();
        let pending = self.pending();
        let work = pending.iter().enumerate().flat_map(|(stage, list)| list.iter().map(move |&i| (stage, i)));
        let place = self.kernels.adapter().map_or("the CPU".into(), ToString::to_string);
        self.progress.stage(&format!("Matching on {place}"), work.map(|(stage, i)| self.pixels(stage, i)).sum());

        let mut pyramids = Cache::new(self.cache_bytes, self.most_pixels * PYRAMID_BYTES_PER_PIXEL);
        let (mut devices, mut stages_s) = (vec![None; views.len()], Vec::new());
        for (stage, pending) in pending.iter().enumerate() {
            let (start, mut rest) = (Instant::now(), pending.as_slice());
            let mut disparities = Cache::new(pyramids.capacity(), 1);
            while !rest.is_empty() {
                let batch = rest.split_off(..self.batch_length(stage, rest, pyramids.capacity())).unwrap_or_default();
                let in_use = self.with_sources(batch);
                let pyramids = pyramids.get(&in_use, |index| {
                    self.progress.check()?;
                    Ok(pyramid::build(&self.scene.image(&views[index])?, self.scene.mask(&views[index])?))
                })?;
                let disparities =
                    disparities.get(&in_use, |i| self.earlier(stage, i, DraftPart::Disparity, Image::from_pixels))?;
                let loaded = |index: usize| {
                    let place = in_use.partition_point(|&other| other < index);
                    Loaded { pyramid: &pyramids[place], earlier_disparity: disparities[place].as_ref().as_ref() }
                };
                for (index, device) in self.match_batch(stage, batch, &loaded)? {
                    devices[index] = device.filter(|_| self.is_last(stage));
                }
            }
            if let Some(before) = stage.checked_sub(1) {
                self.drafts.discard(before);
            }
            stages_s.push(start.elapsed().as_secs_f64());
        }
        self.warn_of_repeats(pending.last().map_or(&[], Vec::as_slice));
        Ok((devices, stages_s))
    }

    fn warn_of_repeats(&self, matched: &[usize]) {
        let pixels: u64 = matched.iter().map(|&index| self.pixels(self.levels.len() - 1, index)).sum();
        let share = self.ambiguous_pixels.load(Ordering::Relaxed) as f64 / pixels as f64;
        if share > NOTED_AMBIGUOUS_SHARE {
            self.progress.warn(&format!(
                "{:.0}% of what the views show is a repeated pattern that matches at several depths, and gets no \
                 points. Give a narrow --depth-range, or add views at uneven distances",
                100.0 * share
            ));
        }
    }

    /// How many views are in hand at a time.
    fn lanes(&self, stage: usize) -> usize {
        let (threads, level) = (rayon::current_num_threads(), self.levels[stage]);
        if self.kernels.uses_gpu() {
            let view_bytes = (self.most_pixels >> (2 * level)).max(1) * GPU_VIEW_BYTES_PER_PIXEL;
            return (GPU_VIEWS_BYTES / view_bytes).max(2).min(threads);
        }
        // Coarse stages have few rows to share out, and need little memory.
        (1 + (threads - 1).div_ceil(THREADS_PER_VIEW)) << level.min(2)
    }

    /// How many of the first of `pending` fit in a cache of `capacity` views, with their sources.
    fn batch_length(&self, stage: usize, pending: &[usize], capacity: usize) -> usize {
        let least = self.lanes(stage).min(pending.len());
        let longer: Vec<_> = (least + 1..=pending.len().min(capacity)).collect();
        least + longer.partition_point(|&length| self.with_sources(&pending[..length]).len() <= capacity)
    }

    /// Each lane takes the next view as soon as it is free, so one's preparing and writing overlap another's kernel.
    fn match_batch<'p>(
        &self,
        stage: usize,
        batch: &[usize],
        loaded: &(dyn Fn(usize) -> Loaded<'p> + Sync),
    ) -> Result<Vec<(usize, Option<Device>)>> {
        let next = AtomicUsize::new(0);
        let lane = |lane: usize| {
            let mut done = Vec::new();
            // There are fewer lanes after a fall back to the CPU, where a view needs more memory.
            while lane < self.lanes(stage)
                && let Some(&index) = batch.get(next.fetch_add(1, Ordering::Relaxed))
            {
                let device = self.match_view(stage, index, loaded);
                done.push((index, device.inspect_err(|_| next.store(batch.len(), Ordering::Relaxed))?));
                self.progress.advance(self.pixels(stage, index));
            }
            Ok(done)
        };
        let done: Result<Vec<_>> = (0..self.lanes(stage)).into_par_iter().with_max_len(1).map(lane).collect();
        Ok(done?.concat())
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

    fn is_last(&self, stage: usize) -> bool {
        stage + 1 == self.levels.len()
    }

    /// Small images join at a later stage.
    fn takes_part(&self, stage: usize, index: usize) -> bool {
        let coarsest = coarsest_level(self.scene.views()[index].camera.intrinsics.size);
        self.levels[stage] <= coarsest && !self.sources(index).is_empty()
    }

    fn sources(&self, index: usize) -> &[Source] {
        let sources = &self.neighbourhoods[index].sources;
        &sources[..sources.len().min(self.settings.sources.clamp(1, MAX_SOURCES))]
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

    fn pixels(&self, stage: usize, index: usize) -> u64 {
        self.frame(index, self.levels[stage]).camera.intrinsics.size.area() as u64
    }

    fn match_view<'p>(
        &self,
        stage: usize,
        index: usize,
        loaded: &dyn Fn(usize) -> Loaded<'p>,
    ) -> Result<Option<Device>> {
        let (view, level) = (&self.scene.views()[index], self.levels[stage]);
        let (frame, pyramid) = (self.frame(index, level), loaded(index).pyramid);
        let picture = &pyramid[level];
        let earlier = self.earlier(stage, index, DraftPart::Planes, Field::from_values)?;
        let steps = self.settings.steps(stage, level, earlier.is_none());
        let mut field = match earlier {
            Some((earlier, field)) if earlier.level == level => field,
            Some((earlier, field)) => doubled(&field, &pyramid[earlier.level], picture),
            None => Field::zeroed(picture.size()),
        };

        let mut device = None;
        if let (Some(range), true) = (self.neighbourhoods[index].depth_range, self.takes_part(stage, index)) {
            let source_view = |source: &Source| {
                let Loaded { pyramid, earlier_disparity } = loaded(source.index);
                let level =
                    self.level_like(&frame, source.index, (range.near * range.far).sqrt()).min(pyramid.len() - 1);
                frame.source_view(&self.frame(source.index, level), &pyramid[level], earlier_disparity)
            };
            let (prior, sources) =
                (Prior::take(&mut field, picture), self.sources(index).iter().map(source_view).collect());
            let ranges = (range, self.settings.depth_limits);
            let problem = frame.problem((picture, &prior.searched), sources, ranges, view.id, stage);
            let solved = self.kernels.solve(&problem, field, &steps, self.progress)?;
            (field, device) = (solved.0, Some(solved.1));
            let support = Support::weigh(&mut field, picture, &prior, self.is_last(stage));
            if self.is_last(stage) {
                blanks::settle(&mut field, &problem, &prior.grain, &support);
                self.ambiguous_pixels.fetch_add(rivals::remove_ambiguous(&mut field, &problem), Ordering::Relaxed);
                field.remove_planes(|_, _, disparity| !problem.is_wanted(disparity));
                specks::remove_specks(&mut field);
            } else {
                support.hand_on(&mut field, &prior.grain);
            }
        }

        if self.is_last(stage) {
            let maps = frame.depth_maps(&field);
            drop(field);
            self.store.finish(view, maps)?;
        } else {
            let (draft, may_hold) = (|part| Draft { stage, view_id: view.id, part }, device == Some(Device::Gpu));
            self.drafts.save(draft(DraftPart::Disparity), field.image(DISPARITY).into_pixels(), may_hold)?;
            self.drafts.save(draft(DraftPart::Planes), field.into_values(), may_hold)?;
        }
        Ok(device)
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
        let values = self.drafts.load(Draft { stage, view_id: self.scene.views()[index].id, part })?;
        Ok(from_values(frame.camera.intrinsics.size, values).map(|earlier| (frame, earlier)))
    }
}

#[cfg(test)]
mod tests {
    use mvskit_geometry::Silent;
    use mvskit_scene::neighbours::find_neighbourhoods;

    use super::*;
    use crate::patchmatch::MemoryStore;
    use crate::patchmatch::stage::{CROSS_MM, PLAIN, SIZE};

    #[test]
    fn a_scene_that_is_longer_than_the_cache_gives_the_same_bits() {
        let (scene, settings) = (PLAIN.scene(&CROSS_MM, |_| SIZE), Settings { sources: 2, ..Settings::default() });
        let (neighbourhoods, kernels) = (find_neighbourhoods(&scene, &Silent).unwrap(), Kernels::new(None, false));
        let maps = |views: usize| {
            let store = MemoryStore::default();
            let matcher = Matcher::new(&scene, &settings, &neighbourhoods, &kernels, &store, &Silent);
            let matcher = Matcher { cache_bytes: views * SIZE.area() * PYRAMID_BYTES_PER_PIXEL, ..matcher };
            rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(|| matcher.run()).unwrap();
            scene.views().iter().map(|view| store.maps(view).unwrap()).collect::<Vec<_>>()
        };
        let whole = maps(5);
        assert!(maps(4) == whole && maps(0) == whole);
    }
}
