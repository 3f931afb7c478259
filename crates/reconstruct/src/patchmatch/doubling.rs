//! Carrying planes from one scale to the next finer one.

use glam::Vec2;

use super::field::{COST, DISPARITY, EVIDENCE, FIELD_CHANNELS, Field, SLOPE_X, SLOPE_Y, VARIANCE, VIEWS};
use super::pyramid::Picture;

/// The field of `fine`, in which each pixel continues the plane of the most alike of its four nearest in `coarse`.
pub(super) fn doubled(field: &Field, coarse: &Picture, fine: &Picture) -> Field {
    let size = field.size();
    let columns: Vec<_> = (0..fine.size().width).map(|x| nearest_two(x, size.width)).collect();
    Field::from_rows(fine.size(), |y, [disparity, slope_x, slope_y, cost, variance, views, evidence]| {
        let rows = nearest_two(y, size.height);
        // A candidate's unlikeness, then its number, so that the least wins and the nearest wins a tie.
        let mut least = vec![u8::MAX; columns.len()];
        let mut widened = vec![0; columns.len()];
        for candidate in 0..4 {
            let (row, mut distances) = (rows[candidate / 2], vec![0u8; columns.len()]);
            for (own, theirs) in fine.channels.iter().zip(&coarse.channels) {
                widen(theirs.row(row), candidate % 2 == 1, &mut widened, |level| level);
                for ((distance, own), &theirs) in distances.iter_mut().zip(own.row(y)).zip(&widened) {
                    *distance = own.abs_diff(theirs).max(*distance);
                }
            }
            widen(coarse.foreground.row(row), candidate % 2 == 1, &mut widened, |is_set| if is_set { 0 } else { 0x80 });
            for ((least, distance), &background) in least.iter_mut().zip(distances).zip(&widened) {
                *least = (((distance / 8) << 2).max(background) | candidate as u8).min(*least);
            }
        }
        let parents = rows.map(|row| std::array::from_fn(|channel| field.channel(row, channel)));
        for x in (0..columns.len()).filter(|&x| fine.foreground.row(y)[x]) {
            let (column, row) = (columns[x][usize::from(least[x] & 1)], usize::from(least[x] >> 1 & 1));
            let parent: &[&[f32]; FIELD_CHANNELS] = &parents[row];
            let offset = Vec2::new(x as f32 - 2.0 * column as f32, y as f32 - 2.0 * rows[row] as f32) - 0.5;
            (slope_x[x], slope_y[x]) = (parent[SLOPE_X][column], parent[SLOPE_Y][column]);
            disparity[x] = 2.0 * parent[DISPARITY][column] + slope_x[x] * offset.x + slope_y[x] * offset.y;
            evidence[x] = parent[EVIDENCE][column];
            (cost[x], variance[x], views[x]) =
                (parent[COST][column], 4.0 * parent[VARIANCE][column], parent[VIEWS][column]);
        }
    })
}

/// The two of `length` coarse rows or columns that are nearest to a `fine` one, the nearer first.
fn nearest_two(fine: usize, length: usize) -> [usize; 2] {
    [fine / 2, (fine / 2 + 2 * (fine % 2)).saturating_sub(1)].map(|coarse| coarse.min(length - 1))
}

/// Gives each pixel of `fine` the value of its nearest in `coarse`, or of its second nearest, a vector at a time.
fn widen<P: Copy>(coarse: &[P], second_nearest: bool, fine: &mut [u8], value: impl Fn(P) -> u8) {
    let last = value(coarse[coarse.len() - 1]);
    let (pairs, odd_one) = fine.as_chunks_mut::<2>();
    odd_one.fill(last);
    if !second_nearest {
        return pairs.iter_mut().zip(coarse).for_each(|(pair, &pixel)| *pair = [value(pixel); 2]);
    }
    pairs[0] = [value(coarse[0]), value(coarse[1])];
    pairs[1..]
        .iter_mut()
        .zip(coarse.windows(3))
        .for_each(|(pair, around)| *pair = [value(around[0]), value(around[2])]);
    pairs[coarse.len() - 1] = [value(coarse[coarse.len() - 2]), last];
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widening_takes_the_nearest_pixels_up_to_both_edges() {
        for width in [4, 5, 12, 13] {
            let (coarse, mut fine): (Vec<u8>, _) = ((0..width as u8 / 2).collect(), vec![0; width]);
            for second in [false, true] {
                widen(&coarse, second, &mut fine, |column| column);
                assert!((0..width).all(|x| usize::from(fine[x]) == nearest_two(x, coarse.len())[usize::from(second)]));
            }
        }
    }
}
