//! Finding blank backgrounds, such as a white table or a black void.
//!
//! They hold no depth of their own, so a window that touches an object would lend them the object's, as a
//! halo. Small blank patches are left alone: they are usually part of a surface, and its plane fills them.

use std::collections::VecDeque;

use mvskit_geometry::{Image, Size};

/// Blankness is judged on the first scale that is no longer than this, where noise has averaged out.
const JUDGED_SIDE_PX: usize = 480;
/// A pixel is blank if brightness and colour vary less than this, in levels squared, this far around it.
const MAX_VARIANCE: f32 = 0.4;
const RADIUS_PX: usize = 2;
/// A blank region that covers this share of the image is a background.
const MIN_SHARE: f32 = 0.01;
/// So is a smaller one within this many levels of a background's colour: it is seen through a gap.
const SAME_COLOUR: u8 = 2;
/// At full size, a background spreads over pixels within this many levels of its colour, up to the object.
const SPREAD_COLOUR: u8 = 6;
/// It spreads at most this many of the judged pixels, lest it swallow an object of its own colour.
const SPREAD_PX: usize = 16;

type Colour = [u8; 3];

/// False on the blank backgrounds of the first of `scales`, each of which is half the one before.
pub(super) fn foreground(scales: &[[Image<u8>; 3]]) -> Image<bool> {
    let is_small = |scale: &[Image<u8>; 3]| scale[0].width().max(scale[0].height()) <= JUDGED_SIDE_PX;
    let level = scales.iter().position(is_small).unwrap_or(scales.len() - 1);
    let (full, judged) = (&scales[0], &scales[level]);
    let seeds = background_regions(judged, blank_pixels(judged));
    let size = full[0].size();
    let judged_pixel = |x: usize, y: usize| ((x >> level).min(seeds.width() - 1), (y >> level).min(seeds.height() - 1));
    let mut foreground = Image::from_fn(size, |x, y| !seeds[judged_pixel(x, y)]);

    let reach = SPREAD_PX << level;
    let mut front = VecDeque::new();
    for y in 0..size.height {
        for x in (0..size.width).filter(|&x| !foreground[(x, y)]) {
            if adjacent(size, (x, y)).any(|pixel| foreground[pixel]) {
                front.push_back(((x, y), colour(judged, judged_pixel(x, y)), 0));
            }
        }
    }
    let mut rim = Vec::new();
    while let Some((pixel, blank, steps)) = front.pop_front() {
        for next in adjacent(size, pixel) {
            if !foreground[next] || steps == reach {
                continue;
            }
            let contrast = distance(colour(full, next), blank);
            if contrast <= SPREAD_COLOUR {
                foreground[next] = false;
                front.push_back((next, blank, steps + 1));
            } else if adjacent(size, next).any(|inner| distance(colour(full, inner), blank) / 2 > contrast) {
                // Blur has mixed some of the object into this pixel, but its centre is off the object.
                rim.push(next);
            }
        }
    }
    rim.into_iter().for_each(|pixel| foreground[pixel] = false);
    foreground
}

fn blank_pixels(channels: &[Image<u8>; 3]) -> Image<bool> {
    let size = channels[0].size();
    let mut blank = Image::filled(size, true);
    let around = |centre: usize, length: usize| centre.saturating_sub(RADIUS_PX)..(centre + RADIUS_PX + 1).min(length);
    for channel in channels {
        for y in 0..size.height {
            let mut columns = vec![[0.0f32; 2]; size.width];
            for row in around(y, size.height) {
                for (sums, &value) in columns.iter_mut().zip(channel.row(row)) {
                    *sums = [sums[0] + f32::from(value), sums[1] + f32::from(value).powi(2)];
                }
            }
            for x in 0..size.width {
                let window = &columns[around(x, size.width)];
                let count = (window.len() * around(y, size.height).len()) as f32;
                let [sum, squares] = window.iter().fold([0.0; 2], |a, b| [a[0] + b[0], a[1] + b[1]]);
                blank[(x, y)] &= squares - sum * sum / count < MAX_VARIANCE * count;
            }
        }
    }
    blank
}

/// Those connected regions of `blank` that are backgrounds.
fn background_regions(channels: &[Image<u8>; 3], mut blank: Image<bool>) -> Image<bool> {
    let size = blank.size();
    let mut regions: Vec<Vec<(usize, usize)>> = Vec::new();
    for start in (0..size.height).flat_map(|y| (0..size.width).map(move |x| (x, y))) {
        if std::mem::take(&mut blank[start]) {
            let (mut region, mut visited) = (vec![start], 0);
            while let Some(&pixel) = region.get(visited) {
                region.extend(adjacent(size, pixel).filter(|&next| std::mem::take(&mut blank[next])));
                visited += 1;
            }
            regions.push(region);
        }
    }
    let typical = |region: &Vec<(usize, usize)>| colour(channels, region[region.len() / 2]);
    let large = regions.iter().filter(|region| region.len() as f32 >= MIN_SHARE * size.area() as f32);
    let backgrounds: Vec<Colour> = large.map(typical).collect();
    for region in &regions {
        if backgrounds.iter().any(|&background| distance(background, typical(region)) <= SAME_COLOUR) {
            region.iter().for_each(|&pixel| blank[pixel] = true);
        }
    }
    blank
}

fn adjacent(size: Size, (x, y): (usize, usize)) -> impl Iterator<Item = (usize, usize)> {
    let around = [(x.wrapping_sub(1), y), (x + 1, y), (x, y.wrapping_sub(1)), (x, y + 1)];
    around.into_iter().filter(move |&(x, y)| x < size.width && y < size.height)
}

fn colour(channels: &[Image<u8>; 3], pixel: (usize, usize)) -> Colour {
    channels.each_ref().map(|channel| channel[pixel])
}

/// The largest difference in any channel.
fn distance(a: Colour, b: Colour) -> u8 {
    a[0].abs_diff(b[0]).max(a[1].abs_diff(b[1])).max(a[2].abs_diff(b[2]))
}
