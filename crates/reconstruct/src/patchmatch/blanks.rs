//! What becomes of the regions that show no texture.
//!
//! One that reaches the frame may be sky or a backdrop, and gets no depth. So may any other of its colour, seen through
//! a gap, unless it stands in front of what surrounds it. The rest are parts of objects. If the outline of one lies in
//! a plane, it gets that plane. If not, it keeps what the search carried in from its edges, and fusion judges that.

use glam::{IVec2, Vec3};
use mvskit_geometry::{Image, Size};

use super::field::{DISPARITY, EVIDENCE, Field};
use super::grain::Grain;
use super::outline::{Exit, Outline};
use super::problem::Problem;
use super::pyramid::Picture;
use super::support::Support;

/// A region is open if more than this share of its outline is the picture's frame.
const MIN_OPEN_SHARE: f32 = 0.1;
/// An open region that covers this share of the picture is a backdrop,
const MIN_BACKDROP_SHARE: f32 = 0.005;
/// and so is any region within these levels of its colours.
const BACKDROP_LEVELS: f32 = 4.0;
/// A region of fewer pixels keeps its planes, as all its windows reach its edges.
const MIN_REGION_PIXELS: usize = 200;
/// Two blank pixels are of one region if their link is stronger than this.
const MIN_LINK: f32 = 0.5;
/// About so many pixels tell a region's colours.
const COLOUR_SAMPLES: usize = 499;
/// The matches on an outline that have this evidence suggest its plane.
const MIN_EDGE_EVIDENCE: f32 = 0.15;
/// A region stands out if the surface this far outside it is this much farther.
const SURROUND_PX: i32 = 8;
const MIN_STAND_OUT_PX: f32 = 2.0;
/// The variance of a plane that an outline gave.
const OUTLINE_VARIANCE: f32 = 0.1;

type Pixel = (usize, usize);

/// Connected blank pixels of about one colour.
struct Region {
    pixels: Vec<Pixel>,
    is_open: bool,
    exits: Vec<Exit>,
    /// Of each of the picture's channels.
    lowest: Vec3,
    median: Vec3,
    highest: Vec3,
}

/// Removes the planes of backdrops, and replaces those of the blank regions whose edges back one.
pub(super) fn settle(field: &mut Field, problem: &Problem, grain: &Grain, support: &Support) {
    let picture = problem.reference;
    let regions = regions(picture, support);
    let is_large = |region: &Region| region.pixels.len() as f32 > MIN_BACKDROP_SHARE * picture.size().area() as f32;
    let backdrops: Vec<_> = regions.iter().filter(|region| region.is_open && is_large(region)).collect();
    let mut is_void = picture.foreground.map(|&is_set| !is_set);
    for region in &regions {
        let is_like = |other: &&Region| {
            region.median.clamp(other.lowest, other.highest).distance(region.median) < BACKDROP_LEVELS
        };
        let may_be_backdrop = region.is_open || backdrops.iter().any(is_like);
        let is_tried = !region.is_open && region.pixels.len() >= MIN_REGION_PIXELS;
        let plane = is_tried.then(|| backed_plane(field, problem, region)).flatten();
        match plane.filter(|&plane| !may_be_backdrop || stands_out(field, region, plane)) {
            Some(plane) => region.pixels.iter().for_each(|&pixel| field.assume_plane(pixel, plane, OUTLINE_VARIANCE)),
            None if may_be_backdrop => region.pixels.iter().for_each(|&pixel| is_void[pixel] = true),
            None => {}
        }
    }
    let is_void = with_rim(&is_void, grain);
    field.remove_planes(|x, y, _| is_void.row(y)[x]);
}

/// Adds the pixels beside the void that are more like it than like the object. Blur has mixed some of the object into
/// them, but their centres are off it.
fn with_rim(is_void: &Image<bool>, grain: &Grain) -> Image<bool> {
    let (size, mut wider) = (is_void.size(), is_void.clone());
    for (steps, stride) in grain.steps.iter().zip([1, size.width]) {
        let (is_void, steps) = (is_void.pixels(), steps.pixels());
        let sides = is_void.iter().zip(is_void.iter().skip(2 * stride));
        let steps = steps.iter().zip(steps.iter().skip(stride));
        for (is_void, ((&before, &after), (&to_before, &to_after))) in
            wider.pixels_mut().iter_mut().skip(stride).zip(sides.zip(steps))
        {
            *is_void |= (before & (to_before < to_after)) | (after & (to_after < to_before));
        }
    }
    wider
}

fn regions(picture: &Picture, Support { links, is_blank, .. }: &Support) -> Vec<Region> {
    const UNLABELLED: u32 = u32::MAX;
    let (Size { width, height }, mut regions) = (is_blank.size(), Vec::new());
    let mut labels = is_blank.map(|&is_blank| if is_blank { UNLABELLED } else { 0 });
    for start in (0..height).flat_map(|y| (0..width).map(move |x| (x, y))) {
        if labels[start] != UNLABELLED {
            continue;
        }
        let label = regions.len() as u32 + 1;
        labels[start] = label;
        let (mut pixels, mut visited, mut open, mut stops) = (vec![start], 0, 0, Vec::new());
        while let Some(&(x, y)) = pixels.get(visited) {
            visited += 1;
            for (next, axis) in
                [((x.wrapping_sub(1), y), 0), ((x + 1, y), 0), ((x, y.wrapping_sub(1)), 1), ((x, y + 1), 1)]
            {
                if next.0 >= width || next.1 >= height {
                    open += 1;
                } else if labels[next] == UNLABELLED && links.0[axis][next.min((x, y))] > MIN_LINK {
                    labels[next] = label;
                    pixels.push(next);
                } else if labels[next] != label {
                    stops.push(((x, y), next));
                }
            }
        }
        // A stop with the region again just beyond it is a speck of noise, and no outline.
        let leaves = |&(at, next): &(Pixel, Pixel)| {
            let beyond = place(next) * 3 - place(at) * 2;
            labels[next] != label
                && labels[((beyond.x.max(0) as usize).min(width - 1), (beyond.y.max(0) as usize).min(height - 1))]
                    != label
        };
        let exits: Vec<_> =
            stops.into_iter().filter(leaves).map(|(at, next)| (place(at), place(next) - place(at))).collect();
        let is_open = open as f32 > MIN_OPEN_SHARE * (exits.len() + open) as f32;
        let [lowest, median, highest] = colours(picture, &pixels);
        regions.push(Region { pixels, is_open, exits, lowest, median, highest });
    }
    regions
}

/// The low, middle and high level of each channel. A twentieth at each end is left out, as the pixels on edges.
fn colours(picture: &Picture, pixels: &[Pixel]) -> [Vec3; 3] {
    let by_channel = picture.channels.each_ref().map(|channel| {
        let some = pixels.iter().step_by(pixels.len().div_ceil(COLOUR_SAMPLES));
        let mut levels: Vec<u8> = some.map(|&pixel| channel[pixel]).collect();
        levels.sort_unstable();
        [1, 10, 19].map(|twentieths| f32::from(levels[levels.len() * twentieths / 20]))
    });
    [0, 1, 2].map(|rank| by_channel.map(|levels| levels[rank]).into())
}

fn backed_plane(field: &Field, problem: &Problem, region: &Region) -> Option<Vec3> {
    let value = |at: IVec2, channel| field.channel(at.y as usize, channel)[at.x as usize];
    let beside = region.exits.iter().flat_map(|&(at, out)| [at, at + out]);
    let matched = beside.filter(|&at| value(at, EVIDENCE) > MIN_EDGE_EVIDENCE);
    let matches: Vec<Vec3> = matched.map(|at| at.as_vec2().extend(value(at, DISPARITY))).collect();
    let pixels: Vec<_> = region.pixels.iter().copied().map(place).collect();
    Outline::new(problem, &region.exits, &pixels)?.plane(&matches)
}

/// Whether `plane` is in front of most of what surrounds the region. The outline of a gap is that of its frame.
fn stands_out(field: &Field, region: &Region, plane: Vec3) -> bool {
    let is_behind = |&&(at, out): &&Exit| {
        let beyond = (at + out * SURROUND_PX).max(IVec2::ZERO);
        let (x, y) = (beyond.x as usize, (beyond.y as usize).min(field.size().height - 1));
        let there = field.channel(y, DISPARITY).get(x).copied().unwrap_or(0.0);
        there > 0.0 && there < plane.dot(beyond.as_vec2().extend(1.0)) - MIN_STAND_OUT_PX
    };
    2 * region.exits.iter().filter(is_behind).count() > region.exits.len()
}

fn place((x, y): Pixel) -> IVec2 {
    IVec2::new(x as i32, y as i32)
}
