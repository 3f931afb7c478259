//! Small patches that join no surface. Two of them may confirm each other by chance, and then float in the cloud.

use mvskit_geometry::sets::Sets;

use super::field::{DISPARITY, Field, SLOPE_X, SLOPE_Y};

/// A patch of fewer pixels is removed.
const MIN_PATCH_PIXELS: usize = 12;
/// Two neighbours are of one patch if their planes meet within this, halfway between them.
const MAX_GAP_PX: f32 = 2.0;

pub(super) fn remove_specks(field: &mut Field) {
    let size = field.size();
    let mut patches = Sets::new(size.area());
    for y in 0..size.height {
        let [own, slope_x, slope_y] = [DISPARITY, SLOPE_X, SLOPE_Y].map(|channel| field.channel(y, channel));
        let [above, slope_above] = [DISPARITY, SLOPE_Y].map(|channel| field.channel(y.saturating_sub(1), channel));
        for x in (0..size.width).filter(|&x| own[x] > 0.0) {
            let meets = |other: f32, slopes: f32| other > 0.0 && (own[x] - other - 0.5 * slopes).abs() < MAX_GAP_PX;
            let pixel = y * size.width + x;
            if x > 0 && meets(own[x - 1], slope_x[x] + slope_x[x - 1]) {
                patches.join(pixel, pixel - 1);
            }
            if y > 0 && meets(above[x], slope_y[x] + slope_above[x]) {
                patches.join(pixel, pixel - size.width);
            }
        }
    }
    field.remove_planes(|x, y, _| patches.len_of(y * size.width + x) < MIN_PATCH_PIXELS);
}

#[cfg(test)]
mod tests {
    use glam::Vec3;
    use mvskit_geometry::Size;

    use super::*;

    #[test]
    fn a_speck_goes_while_a_steep_wall_and_a_wire_stay() {
        let mut field = Field::zeroed(Size::new(20, 60));
        let is_speck = |x: usize, y: usize| (3..6).contains(&x) && (10..13).contains(&y);
        let pixels = || (0..60).flat_map(|y| (0..20).map(move |x| (x, y)));
        for (x, y) in pixels() {
            let plane = if is_speck(x, y) || x == 12 { Vec3::Z * 200.0 } else { Vec3::new(3.0, -1.0, 70.0) };
            field.assume_plane((x, y), plane, 0.1);
        }
        remove_specks(&mut field);
        assert!(pixels().all(|(x, y)| (field.channel(y, DISPARITY)[x] == 0.0) == is_speck(x, y)));
    }
}
