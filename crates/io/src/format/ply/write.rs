//! Writing binary little-endian PLY.

use std::io::Write;
use std::path::Path;

use bytemuck::Pod;
use mvskit_geometry::{PointCloud, Positions, Surface, with_positions};

use crate::{Error, Result, write_atomically};

/// Small enough to stay in the cache between the passes that fill it, large enough to skip the writer's buffer.
const RECORDS_PER_WRITE: usize = 1 << 15;

/// Writes a mesh, or a cloud if there are no triangles, at the precision of its positions.
pub fn write(path: &Path, surface: &Surface) -> Result<()> {
    write_parts(path, &surface.vertices, &surface.triangles, "")
}

/// Writes a cloud at the precision of its positions, with its normals and colours.
pub fn write_cloud(path: &Path, cloud: &PointCloud) -> Result<()> {
    write_parts(path, cloud, &[], "")
}

/// [`write_cloud`], with each line of `comments` as a comment in the header.
pub fn write_commented(path: &Path, cloud: &PointCloud, comments: &str) -> Result<()> {
    write_parts(path, cloud, &[], comments)
}

fn write_parts(path: &Path, cloud: &PointCloud, triangles: &[[u32; 3]], comments: &str) -> Result<()> {
    let count = cloud.positions.len();
    let lengths = [cloud.normals.as_ref().map(Vec::len), cloud.colors.as_ref().map(Vec::len)];
    if let Some(len) = lengths.into_iter().flatten().find(|&len| len != count) {
        let cause = format!("cannot write {count} points with {len} normals or colours");
        return Err(Error::invalid(path, cause, "Give one for each point"));
    }
    if let Some(index) = triangles.as_flattened().iter().find(|&&index| index as usize >= count) {
        let cause = format!("cannot write a triangle with vertex index {index} among {count} vertices");
        return Err(Error::invalid(path, cause, "Count vertices from 0"));
    }
    write_atomically(path, |out| {
        out.write_all(header(cloud, triangles.len(), comments).as_bytes())?;
        with_positions!(&cloud.positions, points => write_vertices(out, points, cloud))?;
        let mut records = Vec::new();
        for triangles in triangles.chunks(RECORDS_PER_WRITE) {
            // The byte that `scatter` leaves alone is the list's length.
            records.resize(13 * triangles.len(), 3);
            scatter(triangles, &mut records, 13, 1);
            out.write_all(&records)?;
        }
        Ok(())
    })
}

fn header(cloud: &PointCloud, triangles: usize, comments: &str) -> String {
    let count = cloud.positions.len();
    let coordinate = if matches!(cloud.positions, Positions::F32(_)) { "float" } else { "double" };
    let comments: String = comments.split_terminator(['\r', '\n']).map(|line| format!("comment {line}\n")).collect();
    let mut header = format!("ply\nformat binary_little_endian 1.0\n{comments}element vertex {count}\n");
    let vectors = [
        Some((coordinate, ["x", "y", "z"])),
        cloud.normals.as_ref().map(|_| ("float", ["nx", "ny", "nz"])),
        cloud.colors.as_ref().map(|_| ("uchar", ["red", "green", "blue"])),
    ];
    for (scalar, names) in vectors.into_iter().flatten() {
        header.extend(names.map(|name| format!("property {scalar} {name}\n")));
    }
    if triangles > 0 {
        // More readers know `int`.
        let index = if i32::try_from(count).is_ok() { "int" } else { "uint" };
        header += &format!("element face {triangles}\nproperty list uchar {index} vertex_indices\n");
    }
    header + "end_header\n"
}

fn write_vertices<T: Pod>(out: &mut impl Write, points: &[[T; 3]], cloud: &PointCloud) -> std::io::Result<()> {
    let normal_offset = size_of::<[T; 3]>();
    let color_offset = normal_offset + cloud.normals.as_ref().map_or(0, |_| 12);
    let stride = color_offset + cloud.colors.as_ref().map_or(0, |_| 3);
    let mut records = Vec::new();
    for (first, points) in (0..).step_by(RECORDS_PER_WRITE).zip(points.chunks(RECORDS_PER_WRITE)) {
        records.resize(stride * points.len(), 0);
        scatter(points, &mut records, stride, 0);
        if let Some(normals) = &cloud.normals {
            scatter(&normals[first..], &mut records, stride, normal_offset);
        }
        if let Some(colors) = &cloud.colors {
            scatter(&colors[first..], &mut records, stride, color_offset);
        }
        out.write_all(&records)?;
    }
    Ok(())
}

/// Puts one vector into each record, `offset` bytes in.
fn scatter<T: Pod>(vectors: &[[T; 3]], records: &mut [u8], stride: usize, offset: usize) {
    for (vector, record) in vectors.iter().zip(records.chunks_exact_mut(stride)) {
        let field = &mut record[offset..offset + size_of::<[T; 3]>()];
        field.copy_from_slice(bytemuck::bytes_of(vector));
        if cfg!(target_endian = "big") {
            field.chunks_exact_mut(size_of::<T>()).for_each(<[u8]>::reverse);
        }
    }
}
