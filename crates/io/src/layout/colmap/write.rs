//! Writing a model of pinhole cameras.

use std::collections::BTreeMap;
use std::io::Write;
use std::path::Path;

use glam::{DQuat, DVec2};
use mvskit_scene::View;

use super::SparsePoint;
use super::model::PINHOLE;
use crate::{Result, write_atomically};

/// The two forms of a model, which hold the same fields in the same order.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// `.txt`.
    Text,
    /// `.bin`.
    Binary,
}

enum Field<'a> {
    U8(u8),
    U32(usize),
    U64(usize),
    F64(f64),
    Name(&'a str),
    Pinhole,
    /// The length of what follows, which text leaves out.
    Count(usize),
    /// The same, where text begins a new line instead.
    CountOrLine(usize),
}

fn write_records<'a>(
    path: &Path,
    encoding: Encoding,
    records: impl ExactSizeIterator<Item = Vec<Field<'a>>>,
) -> Result<()> {
    write_atomically(path, |out| {
        if encoding == Encoding::Binary {
            out.write_all(&(records.len() as u64).to_le_bytes())?;
            return records.flatten().try_for_each(|field| match field {
                Field::U8(value) => out.write_all(&[value]),
                Field::U32(value) => out.write_all(&(value as u32).to_le_bytes()),
                Field::U64(value) | Field::Count(value) | Field::CountOrLine(value) => {
                    out.write_all(&(value as u64).to_le_bytes())
                }
                Field::F64(value) => out.write_all(&value.to_le_bytes()),
                Field::Name(name) => write!(out, "{name}\0"),
                Field::Pinhole => out.write_all(&PINHOLE.id.to_le_bytes()),
            });
        }
        for record in records {
            for line in record.split(|field| matches!(field, Field::CountOrLine(_))) {
                let words = line.iter().filter_map(|field| match field {
                    Field::U8(value) => Some(value.to_string()),
                    Field::U32(value) | Field::U64(value) => Some(value.to_string()),
                    Field::F64(value) => Some(format!("{value:?}")),
                    Field::Name(name) => Some(name.to_string()),
                    Field::Pinhole => Some(PINHOLE.name.into()),
                    Field::Count(_) | Field::CountOrLine(_) => None,
                });
                writeln!(out, "{}", words.collect::<Vec<_>>().join(" "))?;
            }
        }
        Ok(())
    })
}

/// Writes `cameras`, `images` and `points3D` into `folder`, for views and their images' names. It cannot hold skew.
///
/// A point's observations are its projections into those of its views that still frame it. Points with none are
/// left out.
pub fn write_model(folder: &Path, views: &[(&View, &str)], points: &[SparsePoint], encoding: Encoding) -> Result<()> {
    let path = |stem| folder.join(stem).with_extension(if encoding == Encoding::Binary { "bin" } else { "txt" });
    let index_of: BTreeMap<u32, usize> = views.iter().enumerate().map(|(index, (view, _))| (view.id, index)).collect();
    let mut observations: Vec<Vec<(DVec2, usize)>> = vec![Vec::new(); views.len()];
    let mut point_records = Vec::new();
    for point in points {
        let point_id = point_records.len() + 1;
        let mut track = Vec::new();
        for &index in point.view_ids.iter().filter_map(|id| index_of.get(id)) {
            if let Some(pixel) = views[index].0.camera.sees(point.position) {
                track.extend([Field::U32(index + 1), Field::U32(observations[index].len())]);
                observations[index].push((pixel + 0.5, point_id));
            }
        }
        if !track.is_empty() || point.view_ids.is_empty() {
            let mut record = vec![Field::U64(point_id)];
            record.extend(point.position.to_array().map(Field::F64).into_iter().chain(point.color.map(Field::U8)));
            record.extend([Field::F64(0.0), Field::Count(track.len() / 2)].into_iter().chain(track));
            point_records.push(record);
        }
    }
    write_records(&path("points3D"), encoding, point_records.into_iter())?;

    // Views with equal intrinsics share a camera.
    let mut cameras = Vec::new();
    let mut camera_ids = BTreeMap::new();
    let mut image_records = Vec::new();
    for (index, ((view, name), observations)) in views.iter().zip(observations).enumerate() {
        let k = view.camera.intrinsics;
        let parameters = [k.focal_px.x, k.focal_px.y, k.centre_px.x + 0.5, k.centre_px.y + 0.5];
        let camera_id =
            *camera_ids.entry((k.size.width, k.size.height, parameters.map(f64::to_bits))).or_insert_with(|| {
                let head = [
                    Field::U32(cameras.len() + 1),
                    Field::Pinhole,
                    Field::U64(k.size.width),
                    Field::U64(k.size.height),
                ];
                cameras.push(head.into_iter().chain(parameters.map(Field::F64)).collect());
                cameras.len()
            });
        let pose = view.camera.cam_from_world;
        let [x, y, z, w] = DQuat::from_mat3(&pose.rotation).normalize().to_array();
        let mut record = vec![Field::U32(index + 1)];
        record.extend([w, x, y, z].into_iter().chain(pose.translation.to_array()).map(Field::F64));
        record.extend([Field::U32(camera_id), Field::Name(name), Field::CountOrLine(observations.len())]);
        record.extend(
            observations.into_iter().flat_map(|(pixel, id)| [Field::F64(pixel.x), Field::F64(pixel.y), Field::U64(id)]),
        );
        image_records.push(record);
    }
    write_records(&path("images"), encoding, image_records.into_iter())?;
    write_records(&path("cameras"), encoding, cameras.into_iter())
}
