//! The rule of Gipuma's fusibile.
//!
//! It waits mostly for memory. So the pixels of a band that can start a point are packed into full vectors, and meet
//! one source at a time, whose texels are fetched ahead.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use fearless_simd::dispatch;
use fearless_simd::prelude::*;
use fearless_simd_macros::simd;
use mvskit_geometry::{Camera, Image, PointCloud, Progress};
use rayon::prelude::*;

use super::rows::{Harvest, Point, count, dot, in_lane};
use super::rule::Fusibile;
use super::tally::{Tally, require};
use super::texels::{Spots, Texels};
use super::view::Transfer;
use super::{BAND_HEIGHT, Fusion, append, empty_cloud, is_depth, same_size};
use crate::Result;
use crate::lanes::{Floats, LANES, Mask, Words, counting_from, only, set_lanes, splat, to_floats};

/// How many groups before their turn a source's texels are fetched.
const AHEAD: usize = 6;

/// What the rule holds of one view.
struct Maps {
    camera: Camera,
    texels: Texels,
    /// For each texel, whether it has a depth that is not used up. A view is never marked while it is the reference,
    /// so threads do not change the result.
    can_start: Vec<AtomicBool>,
    /// The pixels that were rejected on loading.
    tally: Tally,
}

/// Another view, as seen from the reference.
struct Source<'a> {
    maps: &'a Maps,
    there: Transfer,
    to_points_in_reference: Transfer,
    disparity_times_depth: f32,
    /// Whether its pixels are used up by confirming a point.
    is_marked: bool,
}

/// Sixteen pixels of the reference, and their sums over the sources so far.
struct Group<S: Simd> {
    alive: Mask<S>,
    pixel: [Floats<S>; 2],
    depth: Floats<S>,
    own_normal: [Floats<S>; 3],
    position: [Floats<S>; 3],
    normal: [Floats<S>; 3],
    colour: [Floats<S>; 3],
    seeing: Floats<S>,
    agreeing: Floats<S>,
    consistent: Floats<S>,
}

/// Where a group lands in a source.
struct Landing<S: Simd> {
    group: usize,
    inside: Mask<S>,
    spots: Spots<S>,
    pixel: [Floats<S>; 2],
    depth: Floats<S>,
}

pub(super) fn fuse(fusion: &Fusion, rule: &Fusibile, progress: &dyn Progress) -> Result<(PointCloud, Vec<Tally>)> {
    let load = |index| -> Result<Maps> {
        progress.check()?;
        Maps::load(fusion, rule, index)
    };
    let views: Vec<_> = (0..fusion.scene.views().len()).into_par_iter().with_max_len(1).map(load).collect();
    let views = views.into_iter().collect::<Result<Vec<_>>>()?;
    let (mut cloud, mut tallies) = (empty_cloud(fusion.scene.views()), Vec::new());
    cloud.normals.take_if(|_| !views.iter().all(|view| view.texels.has_normals()));
    let mut bands = fuse_view(rule, &views, 0);
    for (index, view) in views.iter().enumerate() {
        let collect = || {
            let mut tally = append(&mut cloud, &view.camera, bands);
            tally.add(&view.tally);
            // The pixels that were never judged had been used up.
            tally.duplicate = view.depths() - (tally.unseen + tally.depth + tally.normal + tally.kept);
            tallies.push(tally);
        };
        let next = || if index + 1 < views.len() { fuse_view(rule, &views, index + 1) } else { Vec::new() };
        bands = rayon::join(collect, next).1;
        progress.check()?;
        progress.advance(1);
    }
    Ok((cloud, tallies))
}

impl Maps {
    fn load(fusion: &Fusion, rule: &Fusibile, index: usize) -> Result<Self> {
        let view = &fusion.scene.views()[index];
        let (camera, mut depth, confidence) = fusion.read(view)?;
        let size = depth.size();
        let confidence = confidence.unwrap_or_else(|| Image::filled(size, f32::INFINITY));
        let (mut no_depth, mut unsure) = (0u32, 0u32);
        for (depth, &confidence) in depth.pixels_mut().iter_mut().zip(confidence.pixels()) {
            let (has_depth, is_unsure) = (is_depth(*depth), confidence < rule.min_confidence);
            no_depth += u32::from(!has_depth);
            unsure += u32::from(has_depth & is_unsure);
            *depth = if has_depth & !is_unsure { *depth } else { 0.0 };
        }
        drop(confidence);
        let tally = Tally { no_depth: no_depth.into(), confidence: unsure.into(), ..Tally::default() };

        let normals = if rule.compares_normals() { fusion.maps.normal_in_cam(view)? } else { None };
        let normals = same_size(view, size, normals)?;
        let world_from_cam = camera.cam_from_world.inverse().rotation.as_mat3();
        let texels = Texels::new(&depth, &fusion.colours(view, &camera)?, normals.as_ref(), world_from_cam);
        let mut can_start = Vec::with_capacity(texels.stride() * size.height);
        for y in 0..size.height {
            can_start.extend(depth.row(y).iter().map(|&depth| AtomicBool::new(depth > 0.0)));
            can_start.push(AtomicBool::new(false));
        }
        Ok(Self { camera, texels, can_start, tally })
    }

    fn depths(&self) -> u64 {
        self.camera.intrinsics.size.area() as u64 - self.tally.no_depth - self.tally.confidence
    }

    /// The pixels in `rows` that can start a point, in order.
    #[inline(always)]
    fn groups<S: Simd>(&self, simd: S, rows: Range<usize>) -> Vec<Group<S>> {
        let (stride, zero) = (self.texels.stride(), splat(simd, 0.0));
        let (mut columns, mut pixels) = (vec![0; stride], Vec::new());
        for y in rows {
            let mut found = 0;
            for (x, can_start) in self.can_start[y * stride..][..stride].iter().enumerate() {
                columns[found] = x as u32;
                found += usize::from(can_start.load(Ordering::Relaxed));
            }
            pixels.extend(columns[..found].iter().map(|&x| [x, y as u32]));
        }
        let to_points = Transfer::to_points(&self.camera, &self.camera);
        let (total, mut groups) = (pixels.len(), Vec::with_capacity(pixels.len().div_ceil(LANES)));
        pixels.resize(total.next_multiple_of(LANES), [0; 2]);
        for (number, pixels) in pixels.chunks_exact(LANES).enumerate() {
            let (low, high) = pixels.as_flattened().split_at(LANES);
            let (x, y) = Words::from_slice(simd, low).deinterleave(Words::from_slice(simd, high));
            let (own, pixel) = (self.texels.at(&(y * stride as u32 + x)), [to_floats(x), to_floats(y)]);
            groups.push(Group {
                alive: counting_from(simd, 0).simd_lt((total - number * LANES) as f32),
                pixel,
                depth: own.depth,
                own_normal: own.normal_in_world,
                position: to_points.apply(pixel, own.depth),
                normal: own.normal_in_world,
                colour: own.colour,
                seeing: zero,
                agreeing: zero,
                consistent: zero,
            });
        }
        groups
    }
}

fn fuse_view(rule: &Fusibile, views: &[Maps], index: usize) -> Vec<Harvest> {
    let camera = &views[index].camera;
    // The rule uses the first camera's for all.
    let focal_px = views[0].camera.intrinsics.focal_px.x as f32;
    let sources: Vec<_> = (views.iter().enumerate().filter(|&(other, _)| other != index))
        .map(|(other, maps)| {
            let to_points_in_reference = Transfer::to_points(&maps.camera, camera);
            Source {
                maps,
                there: Transfer::between(camera, &maps.camera),
                to_points_in_reference,
                disparity_times_depth: focal_px * to_points_in_reference.offset.length(),
                is_marked: rule.uses_pixels_once && other > index,
            }
        })
        .collect();
    let (level, height) = (mvskit_geometry::simd::level(), camera.intrinsics.size.height);
    let band = |top: usize| {
        let rows = top..height.min(top + BAND_HEIGHT);
        dispatch!(level, simd => fuse_band(simd, rule, &views[index], &sources, rows))
    };
    (0..height).into_par_iter().step_by(BAND_HEIGHT).with_max_len(1).map(band).collect()
}

#[simd]
fn fuse_band<S: Simd>(simd: S, rule: &Fusibile, reference: &Maps, sources: &[Source], rows: Range<usize>) -> Harvest {
    let min_cosine = rule.max_normal_angle_deg.to_radians().cos();
    let mut groups = reference.groups(simd, rows);
    let (mut landings, mut confirming) = (Vec::with_capacity(groups.len()), Vec::new());
    let slab = Slab::around(simd, &groups);
    for source in sources {
        if slab.misses(source) {
            continue;
        }
        let texels = &source.maps.texels;
        let compares_normals = texels.has_normals() && reference.texels.has_normals();
        landings.clear();
        for (number, group) in groups.iter().enumerate() {
            let ([x, y], depth) = source.there.project(group.pixel, group.depth);
            let (spots, inside) = texels.spots([x, y], group.alive);
            if inside.any_true() {
                if landings.len() < AHEAD {
                    texels.prefetch(&spots);
                }
                landings.push(Landing { group: number, inside, spots, pixel: [x.floor(), y.floor()], depth });
            }
        }
        for (number, landing) in landings.iter().enumerate() {
            if let Some(later) = landings.get(number + AHEAD) {
                texels.prefetch(&later.spots);
            }
            let (group, seen) = (&mut groups[landing.group], texels.sample(&landing.spots));
            let difference = source.disparity_times_depth / landing.depth - source.disparity_times_depth / seen.depth;
            let mut passes = landing.inside & difference.abs().simd_lt(rule.max_disparity_px);
            group.seeing += count(landing.inside & seen.depth.simd_gt(0.0));
            group.agreeing += count(passes);
            if compares_normals {
                passes &= dot(group.own_normal, seen.normal_in_world).simd_gt(min_cosine);
                for axis in 0..3 {
                    group.normal[axis] += only(passes, seen.normal_in_world[axis]);
                }
            }
            let position = source.to_points_in_reference.apply(landing.pixel, seen.depth);
            for (axis, &position) in position.iter().enumerate() {
                group.position[axis] += only(passes, position);
                group.colour[axis] += only(passes, seen.colour[axis]);
            }
            group.consistent += count(passes);
            if source.is_marked {
                confirming.push((&source.maps.can_start[..], landing.group, passes, landing.spots.index));
            }
        }
    }

    let mut harvest = Harvest { points: Vec::with_capacity(groups.len() * LANES), tally: Tally::default() };
    for group in &mut groups {
        group.judge(rule, reference, &mut harvest);
    }
    for (can_start, group, passes, index) in &confirming {
        for lane in set_lanes(*passes & groups[*group].alive) {
            can_start[index[lane] as usize].store(false, Ordering::Relaxed);
        }
    }
    harvest
}

/// The corners of a box of pixels and depths. The rule compares every view with all others, and this spares a long
/// scene those that look elsewhere.
struct Slab<S: Simd> {
    pixel: [Floats<S>; 2],
    depth: Floats<S>,
}

impl<S: Simd> Slab<S> {
    #[inline(always)]
    fn around(simd: S, groups: &[Group<S>]) -> Self {
        let (mut low, mut high) = ([splat(simd, f32::MAX); 3], [splat(simd, 0.0); 3]);
        for group in groups {
            for (axis, values) in [group.pixel[0], group.pixel[1], group.depth].into_iter().enumerate() {
                low[axis] = group.alive.select(low[axis].min(values), low[axis]);
                high[axis] = group.alive.select(high[axis].max(values), high[axis]);
            }
        }
        for (axis, bits) in [0xAAAA, 0xCCCC, 0xF0F0].into_iter().enumerate() {
            let ends = [splat(simd, high[axis].reduce_max()), splat(simd, low[axis].reduce_min())];
            low[axis] = Mask::from_bitmask(simd, bits).select(ends[0], ends[1]);
        }
        Self { pixel: [low[0], low[1]], depth: low[2] }
    }

    /// Whether none of it lands within a pixel of the source's image. As in fusibile, points behind a camera land too.
    #[inline(always)]
    fn misses(&self, source: &Source) -> bool {
        let ([x, y, z], size) = (source.there.apply(self.pixel, self.depth), source.maps.camera.intrinsics.size);
        let (mut misses_in_front, mut misses_behind) = (false, false);
        for side in [x + z, y + z, z * (size.width + 1) as f32 - x, z * (size.height + 1) as f32 - y] {
            misses_in_front |= side.simd_lt(0.0).all_true();
            misses_behind |= side.simd_gt(0.0).all_true();
        }
        misses_in_front & misses_behind
    }
}

impl<S: Simd> Group<S> {
    /// Leaves alive the pixels that enough sources confirm, and gives their points.
    #[inline(always)]
    fn judge(&mut self, rule: &Fusibile, reference: &Maps, harvest: &mut Harvest) {
        let (needed, tally) = (rule.min_views as f32, &mut harvest.tally);
        require(&mut self.alive, self.seeing.simd_ge(needed), &mut tally.unseen);
        require(&mut self.alive, self.agreeing.simd_ge(needed), &mut tally.depth);
        require(&mut self.alive, self.consistent.simd_ge(needed), &mut tally.normal);
        for axis in 0..3 {
            self.position[axis] /= self.consistent + 1.0;
            self.colour[axis] /= self.consistent + 1.0;
        }
        let cam_from_world = reference.camera.cam_from_world.rotation.as_mat3();
        for lane in set_lanes(self.alive) {
            let (mut normal_in_cam, colour) = (in_lane(&self.normal, lane), in_lane(&self.colour, lane));
            if reference.texels.has_normals() {
                normal_in_cam = (cam_from_world * normal_in_cam).normalize_or_zero();
            }
            harvest.points.push(Point {
                position_in_cam: in_lane(&self.position, lane),
                normal_in_cam,
                colour: [colour.x as u8, colour.y as u8, colour.z as u8],
            });
        }
    }
}
