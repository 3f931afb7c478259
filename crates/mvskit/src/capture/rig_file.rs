//! `rig.json`.

use std::path::Path;

use glam::{DAffine3, DMat4, DVec4};
use mvskit_capture::{Optics, Position, Rig};
use mvskit_geometry::{Intrinsics, Lens, Rigid, Size};
use mvskit_io::layout::{read_json, rows};
use serde::{Deserialize, Serialize};

use crate::files::write_json;
use crate::{Error, Result};

/// The name that `capture calibrate` gives the file.
pub const RIG_FILE: &str = "rig.json";

const SCHEMA: u32 = 1;

type Rows = [[f64; 4]; 4];

#[derive(Deserialize)]
struct Header {
    schema: u32,
}

#[derive(Serialize, Deserialize)]
struct RigRecord {
    schema: u32,
    left: OpticsRecord,
    right: Option<OpticsRecord>,
    positions: Vec<PositionRecord>,
}

#[derive(Serialize, Deserialize)]
struct OpticsRecord {
    size: Size,
    focal_px: [f64; 2],
    centre_px: [f64; 2],
    /// In OpenCV's order: k1, k2, p1, p2, k3.
    distortion: [f64; 5],
    reprojection_px: Option<f64>,
}

#[derive(Serialize, Deserialize)]
struct PositionRecord {
    number: u32,
    left_from_world: Rows,
    right_from_world: Option<Rows>,
    reprojection_px: Option<f64>,
}

impl OpticsRecord {
    fn new(optics: &Optics) -> Result<Self> {
        let Intrinsics { size, focal_px, centre_px, skew_px } = optics.intrinsics;
        let distortion = match (optics.lens, skew_px) {
            (Lens::Pinhole, 0.0) => [0.0; 5],
            (Lens::RadialTangential { radial: [k1, k2, k3, 0.0, 0.0, 0.0], tangential: [p1, p2] }, 0.0) => {
                [k1, k2, p1, p2, k3]
            }
            _ => return Err(Error::Options("a rig file holds only k1, k2, k3, p1 and p2, and no skew".into())),
        };
        let reprojection_px = optics.reprojection_px;
        Ok(Self { size, focal_px: focal_px.into(), centre_px: centre_px.into(), distortion, reprojection_px })
    }

    fn optics(&self) -> Result<Optics, String> {
        let Self { size, focal_px, centre_px, distortion: [k1, k2, p1, p2, k3], reprojection_px } = *self;
        if focal_px.iter().any(|&focal| focal <= 0.0) {
            return Err("a focal length is not positive".into());
        }
        let intrinsics = Intrinsics { size, focal_px: focal_px.into(), centre_px: centre_px.into(), skew_px: 0.0 };
        Ok(Optics { intrinsics, lens: Lens::radial_tangential(&[k1, k2, k3], [p1, p2]), reprojection_px })
    }
}

impl RigRecord {
    fn rig(&self) -> Result<Rig, String> {
        let right = self.right.as_ref().map(OpticsRecord::optics).transpose()?;
        let mut rig = Rig { left: self.left.optics()?, right, positions: Default::default() };
        for &PositionRecord { number, left_from_world, right_from_world, reprojection_px } in &self.positions {
            let pose = |rows: Rows| {
                let matrix = Some(DMat4::from_cols_array_2d(&rows).transpose()).filter(|m| m.row(3) == DVec4::W);
                matrix.and_then(|matrix| Rigid::nearest(DAffine3::from_mat4(matrix))).ok_or_else(|| {
                    format!("a pose of position {number} is not a rotation and a translation, row by row")
                })
            };
            if right_from_world.is_some() != right.is_some() {
                return Err(format!("position {number} does not have one pose for each camera"));
            }
            let right_from_world = right_from_world.map(pose).transpose()?;
            let position = Position { left_from_world: pose(left_from_world)?, right_from_world, reprojection_px };
            if rig.positions.insert(number, position).is_some() {
                return Err(format!("it lists position {number} twice"));
            }
        }
        Ok(rig)
    }
}

/// Reads a rig file, or the [`RIG_FILE`] in a folder.
pub fn read_rig(path: &Path) -> Result<Rig> {
    const WHAT: &str = "a rig from `mvskit capture calibrate`";
    let path = &if path.is_dir() { path.join(RIG_FILE) } else { path.into() };
    let Header { schema } = read_json(path, WHAT)?;
    if schema != SCHEMA {
        let cause = format!("its schema is {schema}, and this version reads {SCHEMA}");
        return Err(mvskit_io::Error::invalid(path, cause, "Update mvskit").into());
    }
    let record: RigRecord = read_json(path, WHAT)?;
    for optics in std::iter::once(&record.left).chain(&record.right) {
        mvskit_io::check_size(path, optics.size)?;
    }
    Ok(record.rig().map_err(|cause| mvskit_io::Error::invalid(path, cause, "Correct it, or calibrate again"))?)
}

/// Writes a rig file.
pub fn write_rig(path: &Path, rig: &Rig) -> Result<()> {
    let position = |(&number, position): (&u32, &Position)| PositionRecord {
        number,
        left_from_world: rows(position.left_from_world.affine()),
        right_from_world: position.right_from_world.map(|pose| rows(pose.affine())),
        reprojection_px: position.reprojection_px,
    };
    let (left, right) = (OpticsRecord::new(&rig.left)?, rig.right.as_ref().map(OpticsRecord::new).transpose()?);
    write_json(
        path,
        &RigRecord { schema: SCHEMA, left, right, positions: rig.positions.iter().map(position).collect() },
    )
}

#[cfg(test)]
mod tests {
    use glam::{DMat3, DVec2, DVec3};

    use super::*;

    #[test]
    fn a_rig_reads_back_as_it_was_written() {
        let (focal_px, centre_px) = (DVec2::new(900.1, 899.7), DVec2::new(321.0, 237.3));
        let intrinsics = Intrinsics { size: Size::new(640, 480), focal_px, centre_px, skew_px: 0.0 };
        let left = Optics { intrinsics, lens: Lens::Pinhole, reprojection_px: None };
        let right = Optics { lens: Lens::radial_tangential(&[-0.1, 0.2, 0.3], [0.01, 0.02]), ..left };
        let pose = Rigid { rotation: DMat3::from_rotation_x(2.5), translation: DVec3::new(1.0, 2.0, 500.0) };
        let position =
            Position { left_from_world: pose, right_from_world: Some(pose * pose), reprojection_px: Some(0.1) };
        let rig = Rig { left, right: Some(right), positions: [(2, position), (11, position)].into() };
        let folder = tempfile::tempdir().unwrap();
        write_rig(&folder.path().join(RIG_FILE), &rig).unwrap();
        assert_eq!(read_rig(folder.path()).unwrap(), rig);
    }
}
