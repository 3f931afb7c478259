//! The body of a binary PLY file. Records of one size are read in parallel, straight into the result.

use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};

use bytemuck::Pod;
use mvskit_geometry::Surface;
use mvskit_geometry::memory::zeroed_vec;

use super::header::{Element, Header, Property};
use super::layout::{Layout, Role, Triple};
use super::records::Records;
use crate::Result;
use crate::format::scalar::{ByteOrder, Scalar};
use crate::format::surface::source::{BLOCK_BYTES, Source};
use crate::format::surface::vertices::{PositionsMut, VerticesMut, channel, take_front};

pub fn read(source: &Source, header: &Header, layout: &Layout, order: ByteOrder) -> Result<Surface> {
    // Before any allocation, so that a count cannot ask for more memory than the file could fill.
    header.elements.iter().try_fold(header.body, |start, element| earliest_end(source, element, start))?;
    let mut surface = Surface::from(layout.storage.allocate(source, layout.vertex_count)?);
    let mut start = header.body;
    for (element, role) in header.elements.iter().zip(&layout.roles) {
        let body = Body { source, element, layout, order, start };
        let end = earliest_end(source, element, start)?;
        start = match *role {
            Role::Vertices if body.lists().count() == 0 => {
                body.read_vertices(VerticesMut::new(&mut surface.vertices)).map(|()| end)?
            }
            Role::Vertices => body.read_vertices_with_lists(VerticesMut::new(&mut surface.vertices))?,
            Role::Faces { list, strips } => body.read_faces(list, strips, &mut surface.triangles)?,
            Role::Unused if body.lists().count() == 0 => end,
            Role::Unused => body.skip()?,
        };
    }
    expect_end(source, start)?;
    Ok(surface)
}

/// Where an element ends if all its lists are empty.
fn earliest_end(source: &Source, element: &Element, start: u64) -> Result<u64> {
    let Element { name, count, properties } = element;
    let size: usize = properties.iter().map(|property| property.length.unwrap_or(property.scalar).size()).sum();
    let (needed, left) = (*count as u128 * size as u128, source.len - start);
    if needed > left.into() {
        return Err(source.truncated(format!(
            "its header declares {count} `{name}` records, which take at least {needed} bytes, but {left} are left"
        )));
    }
    Ok(start + needed as u64)
}

/// Data after the last record means that the header's counts or types are not the data's. Padding does not.
fn expect_end(source: &Source, end: u64) -> Result<()> {
    const MAX_PADDING: usize = 4096;
    let rest = source.read_up_to(end, MAX_PADDING + 1)?;
    if rest.len() <= MAX_PADDING && rest.iter().all(|&byte| byte == 0 || byte.is_ascii_whitespace()) {
        return Ok(());
    }
    let extra = source.len - end;
    Err(source.damaged(format!("{extra} bytes follow the last record, so the header's counts or types are wrong")))
}

/// The records of one element. Methods that give an offset give that of the element's end.
struct Body<'a> {
    source: &'a Source<'a>,
    element: &'a Element,
    layout: &'a Layout,
    order: ByteOrder,
    start: u64,
}

impl Body<'_> {
    fn records(&self) -> Records<'_> {
        Records::new(self.source, self.element, self.order, self.start)
    }

    /// The type of each list's length.
    fn lists(&self) -> impl Iterator<Item = Scalar> {
        self.element.properties.iter().filter_map(|property| property.length)
    }

    /// Blocks of records of `stride` bytes, each with what `take` gives for its number of records.
    fn blocks<J>(&self, stride: usize, mut take: impl FnMut(usize) -> J) -> Vec<(Range<u64>, J)> {
        let per_block = (BLOCK_BYTES / stride).max(1);
        let offset = |record: usize| self.start + record as u64 * stride as u64;
        let block = |first: usize| {
            let len = per_block.min(self.element.count - first);
            (offset(first)..offset(first + len), take(len))
        };
        (0..self.element.count).step_by(per_block).map(block).collect()
    }

    fn skip(&self) -> Result<u64> {
        let mut records = self.records();
        (0..self.element.count).try_for_each(|_| records.read().map(drop))?;
        Ok(records.position())
    }

    fn read_vertices(&self, mut vertices: VerticesMut) -> Result<()> {
        let blocks = self.blocks(plain_size(&self.element.properties), |len| vertices.take(len));
        self.source.for_each(blocks, |bytes, vertices| {
            self.decode_vertices(bytes, vertices);
            Ok(())
        })
    }

    /// OpenMVS lists the views of each point. Without their lists, the records are all of one size.
    fn read_vertices_with_lists(&self, mut vertices: VerticesMut) -> Result<u64> {
        let length_sizes: Vec<usize> = self.lists().map(Scalar::size).collect();
        let mut records = self.records();
        let mut plain = Vec::new();
        for (_, len) in self.blocks(plain_size(&self.element.properties), |len| len) {
            plain.clear();
            for _ in 0..len {
                let record = records.read()?;
                let mut from = 0;
                for (items, length_size) in record.lists.iter().zip(&length_sizes) {
                    plain.extend_from_slice(&record.bytes[from..items.start - length_size]);
                    from = items.end;
                }
                plain.extend_from_slice(&record.bytes[from..]);
            }
            self.decode_vertices(&plain, vertices.take(len));
        }
        Ok(records.position())
    }

    fn decode_vertices(&self, bytes: &[u8], vertices: VerticesMut) {
        let layout = self.layout;
        match vertices.positions {
            PositionsMut::F32(points) => self.gather(bytes, layout.position, Scalar::F32, points, |value| value as f32),
            PositionsMut::F64(points) => self.gather(bytes, layout.position, Scalar::F64, points, |value| value),
        }
        if let (Some(normals), Some(normal)) = (vertices.normals, layout.normal) {
            self.gather(bytes, normal, Scalar::F32, normals, |value| value as f32);
        }
        if let (Some(colors), Some(color)) = (vertices.colors, layout.color) {
            self.gather(bytes, color, Scalar::U8, colors, |value| channel(value, layout.white));
        }
    }

    /// Takes one vector from each record. `native` is `T`'s own type, which needs no `convert`.
    fn gather<T: Pod>(
        &self,
        bytes: &[u8],
        triple: Triple,
        native: Scalar,
        vectors: &mut [[T; 3]],
        convert: impl Fn(f64) -> T,
    ) {
        let properties = &self.element.properties;
        let records = bytes.chunks_exact(plain_size(properties));
        let fields = triple.map(|index| (plain_size(&properties[..index]), properties[index].scalar));
        let (first, _) = fields[0];
        let is_packed = fields == [0, 1, 2].map(|axis| (first + axis * native.size(), native));
        if is_packed && self.order == ByteOrder::NATIVE {
            for (vector, record) in vectors.iter_mut().zip(records) {
                *vector = bytemuck::pod_read_unaligned(&record[first..first + size_of::<[T; 3]>()]);
            }
        } else {
            for (vector, record) in vectors.iter_mut().zip(records) {
                for (value, (offset, scalar)) in vector.iter_mut().zip(fields) {
                    *value = convert(scalar.decode(&record[offset..], self.order));
                }
            }
        }
    }

    fn read_faces(&self, property: usize, strips: bool, triangles: &mut Vec<[u32; 3]>) -> Result<u64> {
        let scalar = self.element.properties[property].scalar;
        let list = self.element.properties[..property].iter().filter(|property| property.length.is_some()).count();
        if !strips
            && triangles.is_empty()
            && let Some((uniform, end)) = self.read_uniform_triangles(list, scalar)?
        {
            *triangles = uniform;
            return Ok(end);
        }
        let mut records = self.records();
        let mut corners = Vec::new();
        for index in 0..self.element.count {
            let record = records.read()?;
            let items = record.bytes[record.lists[list].clone()].chunks_exact(scalar.size());
            self.layout
                .triangulate(items.map(|item| Ok(scalar.decode(item, self.order))), strips, &mut corners, triangles)
                .map_err(|cause| records.damaged(index, &cause))?;
        }
        Ok(records.position())
    }

    /// The usual mesh: every face is a valid triangle of 32-bit indices, and each list is as long as in the first
    /// record. Gives `None` for any other, which is then read, or faulted, record by record.
    fn read_uniform_triangles(&self, list: usize, scalar: Scalar) -> Result<Option<(Vec<[u32; 3]>, u64)>> {
        let mut records = self.records();
        let first = records.read()?;
        let (stride, corners) = (first.bytes.len(), first.lists[list].clone());
        let end = (self.element.count as u64).saturating_mul(stride as u64).saturating_add(self.start);
        if !matches!(scalar, Scalar::I32 | Scalar::U32) || corners.len() != 12 || end > self.source.len {
            return Ok(None);
        }
        let length_offsets: Vec<usize> = first
            .lists
            .iter()
            .zip(self.lists())
            .flat_map(|(items, length)| items.start - length.size()..items.start)
            .collect();
        // Indices from 2^31 may be negative.
        let index_limit = self.layout.vertex_count.min(1 << 31) as u32;

        let mut triangles = zeroed_vec::<[u32; 3]>(self.element.count);
        let mut unread = triangles.as_mut_slice();
        let is_uniform = AtomicBool::new(true);
        self.source.for_each(self.blocks(stride, |len| take_front(&mut unread, len)), |bytes, triangles| {
            let records = bytes.chunks_exact(stride);
            for (triangle, record) in triangles.iter_mut().zip(records.clone()) {
                *triangle = bytemuck::pod_read_unaligned(&record[corners.start..corners.start + 12]);
            }
            let indices = triangles.as_flattened_mut();
            if self.order != ByteOrder::NATIVE {
                indices.iter_mut().for_each(|index| *index = index.swap_bytes());
            }
            let same_lengths =
                length_offsets.iter().all(|&at| records.clone().all(|record| record[at] == first.bytes[at]));
            if !same_lengths || indices.iter().fold(0, |highest, &index| index.max(highest)) >= index_limit {
                is_uniform.store(false, Ordering::Relaxed);
            }
            Ok(())
        })?;
        Ok(is_uniform.into_inner().then_some((triangles, end)))
    }
}

/// The size of the properties that are not lists.
fn plain_size(properties: &[Property]) -> usize {
    properties.iter().filter(|property| property.length.is_none()).map(|property| property.scalar.size()).sum()
}
