//! Writing DTU's own files.

use std::io::Write;
use std::path::Path;

use mvskit_geometry::{Bounds, Camera, PointCloud, Reference};

use super::ReferenceFiles;
use crate::format::mat::{self, Values};
use crate::format::ply;
use crate::{Error, Result, write_atomically};

/// The text of a `pos_NNN.txt`: the three rows of the projection matrix.
pub fn projection_text(camera: &Camera) -> String {
    let projection = camera.projection();
    let row = |row: usize| projection.matrix3.row(row).extend(projection.translation[row]).to_array();
    [0, 1, 2].map(|index| row(index).map(|value| format!("{value:.9}")).join(" ") + "\n").concat()
}

/// Writes a `pos_NNN.txt`.
pub fn write_projection(path: &Path, camera: &Camera) -> Result<()> {
    write_atomically(path, |out| out.write_all(projection_text(camera).as_bytes()))
}

impl ReferenceFiles {
    /// The places of a scan's files under `root`, which stands for DTU's `MVS Data` folder.
    pub fn under(root: &Path, scan: u32) -> Self {
        Self {
            points: root.join(format!("Points/stl/stl{scan:03}_total.ply")),
            mask: Some(root.join(format!("ObsMask/ObsMask{scan}_10.mat"))),
            plane: Some(root.join(format!("ObsMask/Plane{scan}.mat"))),
        }
    }

    /// Writes the cloud, and the mask and the plane where there is both one and a path for it.
    /// Earlier files go first: a missing one is an error, whereas old and new together would give a score.
    pub fn write(&self, reference: Reference) -> Result<()> {
        for path in [&self.points].into_iter().chain(&self.mask).chain(&self.plane).filter(|path| path.is_file()) {
            std::fs::remove_file(path).map_err(Error::writing(path))?;
        }
        if let Some((path, plane)) = self.plane.as_ref().zip(reference.plane) {
            mat::write(path, &[("P", &[4, 1], Values::Real(&plane.to_array()))])?;
        }
        let write_mask = || {
            let Some((path, mask)) = self.mask.as_ref().zip(reference.mask) else { return Ok(()) };
            let Bounds { min, max } = mask.bounds_mm;
            mat::write(
                path,
                &[
                    ("ObsMask", &mask.shape, Values::Logical(&mask.observed)),
                    ("BB", &[2, 3], Values::Real(&[min.x, max.x, min.y, max.y, min.z, max.z])),
                    ("Res", &[1, 1], Values::Real(&[mask.voxel_mm])),
                ],
            )
        };
        let (mask, points) =
            rayon::join(write_mask, || ply::write_cloud(&self.points, &PointCloud::new(reference.points_mm)));
        mask.and(points)
    }
}
