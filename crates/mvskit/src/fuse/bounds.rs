//! Keeping only the points in a box.

use glam::DVec3;
use mvskit_geometry::{Bounds, PointCloud};

use crate::{Error, Result};

/// The box from the least x, y and z, and then the greatest.
pub(crate) fn checked_bounds(corners: [f64; 6]) -> Result<Bounds> {
    let (min, max) = (DVec3::from_slice(&corners), DVec3::from_slice(&corners[3..]));
    if !min.cmplt(max).all() {
        return Err(Error::Options(format!(
            "--bounds goes from {min} to {max}, which is no box. Give the least x, y and z, and then the greatest"
        )));
    }
    Ok(Bounds { min, max })
}

/// Removes the points outside `bounds`. It is an error if none would be left.
pub(crate) fn crop(cloud: &mut PointCloud, bounds: Bounds) -> Result<()> {
    fn retain<T>(values: &mut Vec<T>, is_kept: &[bool]) {
        let mut is_kept = is_kept.iter();
        values.retain(|_| is_kept.next() == Some(&true));
    }
    let is_inside = |point: DVec3| bounds.touches(Bounds { min: point, max: point });
    let is_kept: Vec<bool> = cloud.positions.iter().map(is_inside).collect();
    if !is_kept.contains(&true) {
        let Bounds { min, max } = Bounds::of(cloud.positions.as_slice());
        return Err(Error::Options(format!(
            "no point lies within --bounds: the cloud reaches from {min:.3} to {max:.3}. Give the box in the frame \
             and the unit of the poses"
        )));
    }
    cloud.positions.retain(is_inside);
    cloud.normals.iter_mut().for_each(|normals| retain(normals, &is_kept));
    cloud.colors.iter_mut().for_each(|colours| retain(colours, &is_kept));
    Ok(())
}
