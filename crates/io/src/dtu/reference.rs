//! The reference cloud, observability mask and ground plane of one scan.

use std::path::{Path, PathBuf};

use glam::{DVec3, DVec4};
use mvskit_geometry::{Bounds, Positions, Progress, Reference, VoxelMask};

use super::{has_plane, is_scan, locate};
use crate::format::{Attributes, mat, read_surface};
use crate::{Error, Result};

/// Which files a job needs besides the reference cloud.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Needs {
    /// The observability mask.
    pub mask: bool,
    /// The ground plane.
    pub plane: bool,
}

/// Where the files of one scan are.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize)]
pub struct ReferenceFiles {
    /// The structured-light cloud, such as `stl001_total.ply`.
    pub points: PathBuf,
    /// The observability mask, such as `ObsMask1_10.mat`, if it was needed.
    pub mask: Option<PathBuf>,
    /// The ground plane, such as `Plane1.mat`, if it was needed.
    pub plane: Option<PathBuf>,
}

impl ReferenceFiles {
    /// Finds a scan's files from any folder near them, without reading them. An error names all that are missing.
    pub fn locate(dataset: &Path, scan: u32, needs: Needs) -> Result<Self> {
        let names = [format!("stl{scan:03}_total.ply"), format!("ObsMask{scan}_10.mat"), format!("Plane{scan}.mat")];
        let [points, mask, plane] = locate::find(dataset, &names)?;
        let missing = [points.is_none(), needs.mask && mask.is_none(), needs.plane && plane.is_none()];
        match points {
            Some(points) if !missing.contains(&true) => {
                Ok(Self { points, mask: mask.filter(|_| needs.mask), plane: plane.filter(|_| needs.plane) })
            }
            _ => Err(explain_missing(dataset, scan, &names, missing)),
        }
    }

    /// Reads the files, the cloud beside the mask.
    pub fn read(&self, progress: &dyn Progress) -> Result<Reference> {
        let plane = self.plane.as_deref().map(read_plane).transpose()?;
        let (mask, points_mm) =
            rayon::join(|| self.mask.as_deref().map(read_mask).transpose(), || read_points(&self.points, progress));
        Ok(Reference { points_mm: points_mm?, mask: mask?, plane })
    }
}

/// `names` and `missing` are for the cloud, the mask and the plane.
fn explain_missing(dataset: &Path, scan: u32, names: &[String; 3], mut missing: [bool; 3]) -> Error {
    if missing[0] && !is_scan(scan) {
        let cause = format!("it has no {}, and DTU has no scan {scan}", names[0]);
        return Error::invalid(dataset, cause, "Give --scan a number from 1 to 77 or from 82 to 128");
    }
    if is_scan(scan) && !has_plane(scan) {
        if missing == [false, false, true] {
            let cause = format!(
                "scan {scan} has no ground plane ({}): DTU published planes only for the 80 scans that it evaluated",
                names[2]
            );
            let fix = "Add --no-plane to score it anyway; its completeness will then count the table too";
            return Error::invalid(dataset, cause, fix);
        }
        missing[2] = false;
    }
    let homes = ["Points/stl/ of Points.zip", "SampleSet/MVS Data/ObsMask/ of SampleSet.zip"];
    let files: Vec<String> = (0..3)
        .filter(|&file| missing[file])
        .map(|file| format!("{} (it ships in {})", names[file], homes[file.min(1)]))
        .collect();
    let fix = format!(
        "Give --dataset the folder that the archives were unpacked in, or fetch the files with \
         `mvskit download dtu --scan {scan} --only reference -o FOLDER`"
    );
    Error::invalid(dataset, format!("neither it nor a folder near it has {}", files.join(" or ")), fix)
}

fn read_points(path: &Path, progress: &dyn Progress) -> Result<Positions> {
    let points = read_surface(path, Attributes::PositionsOnly, progress)?.vertices.positions;
    if points.is_empty() { Err(wrong(path, "the reference cloud has no points".into())) } else { Ok(points) }
}

fn read_mask(path: &Path) -> Result<VoxelMask> {
    let [corners, resolution, observed] = mat::read(path, ["BB", "Res", "ObsMask"])?;
    let [x0, x1, y0, y1, z0, z1] = finite(path, "BB", &corners, corners.shape() == [2, 3], "2x3")?;
    let bounds_mm = Bounds { min: DVec3::new(x0, y0, z0), max: DVec3::new(x1, y1, z1) };
    if bounds_mm.min.cmpgt(bounds_mm.max).any() {
        let Bounds { min, max } = bounds_mm;
        return Err(wrong(path, format!("the first row of `BB`, {min}, is not below its second, {max}")));
    }
    let [voxel_mm] = finite(path, "Res", &resolution, true, "one number")?;
    if voxel_mm <= 0.0 {
        return Err(wrong(path, format!("the voxel size `Res` is {voxel_mm}, which is not positive")));
    }
    let shape = match *observed.shape() {
        [x @ (1..), y @ (1..), z @ (1..)] => [x, y, z],
        // MATLAB drops a last dimension of 1.
        [x @ (1..), y @ (1..)] if z1 - z0 < voxel_mm => [x, y, 1],
        _ => return Err(wrong_shape(path, "ObsMask", &observed, "a three-dimensional grid")),
    };
    Ok(VoxelMask { bounds_mm, voxel_mm, shape, observed: observed.into_mask() })
}

fn read_plane(path: &Path) -> Result<DVec4> {
    let [plane] = mat::read(path, ["P"])?;
    let plane = DVec4::from_array(finite(path, "P", &plane, plane.shape().contains(&4), "4x1")?);
    if plane.truncate() == DVec3::ZERO {
        Err(wrong(path, "the normal of the plane `P` is zero".into()))
    } else {
        Ok(plane)
    }
}

/// The `N` values of a small variable, whose shape should be as `expected` words it.
fn finite<const N: usize>(path: &Path, name: &str, array: &mat::Array, fits: bool, expected: &str) -> Result<[f64; N]> {
    let values: Vec<f64> = array.values().take(N + 1).collect();
    match <[f64; N]>::try_from(values) {
        Ok(values) if fits && values.iter().all(|value| value.is_finite()) => Ok(values),
        Ok(values) if fits => Err(wrong(path, format!("`{name}` is not finite: {values:?}"))),
        _ => Err(wrong_shape(path, name, array, expected)),
    }
}

fn wrong_shape(path: &Path, name: &str, array: &mat::Array, expected: &str) -> Error {
    let shape: Vec<String> = array.shape().iter().map(usize::to_string).collect();
    wrong(path, format!("`{name}` is {}, but should be {expected}", shape.join("x")))
}

fn wrong(path: &Path, cause: String) -> Error {
    Error::invalid(path, cause, "Use the file as DTU published it, or correct yours")
}
