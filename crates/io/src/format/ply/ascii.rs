//! The body of an ASCII PLY file: one record a line.

use std::ops::Range;

use mvskit_geometry::Surface;

use super::header::{Element, Header, Property};
use super::layout::{Layout, Role, list_length};
use crate::Result;
use crate::format::surface::join;
use crate::format::surface::source::Source;
use crate::format::surface::text::{self, Block, Words};
use crate::format::surface::vertices::{PositionsMut, VerticesMut, channel};

pub fn read(source: &Source, header: &Header, layout: &Layout) -> Result<Surface> {
    let (blocks, [found]) = text::index(source, header.body, header.lines + 1, |line| is_record(line).then_some(0))?;
    let spans = spans(source, header, found)?;
    let mut cloud = layout.storage.allocate(source, layout.vertex_count)?;
    let mut triangles = vec![Vec::new(); blocks.len()];

    let mut vertices = VerticesMut::new(&mut cloud);
    let vertex_span = spans.iter().zip(&layout.roles).find(|(_, role)| **role == Role::Vertices);
    let jobs = blocks.iter().zip(&mut triangles).map(|(block, triangles)| {
        let run = vertices.take(vertex_span.map_or(0, |(span, _)| overlap(span, block)));
        (block.bytes.clone(), (block, run, triangles))
    });
    source.for_each(jobs.collect(), |bytes, (block, mut vertices, triangles)| {
        let mut records = (block.first_line..).zip(text::lines(bytes)).filter(|(_, line)| is_record(line));
        let mut corners = Vec::new();
        for ((element, span), &role) in header.elements.iter().zip(&spans).zip(&layout.roles) {
            let mut values = VertexValues::new(element, layout);
            for (index, (number, line)) in records.by_ref().take(overlap(span, block)).enumerate() {
                let words = Words::new(line);
                match role {
                    Role::Vertices => values.parse(words).map(|()| values.store(&mut vertices, index)),
                    Role::Faces { list, strips } => parse_face(words, element, list, |list| {
                        layout.triangulate(list, strips, &mut corners, triangles)
                    }),
                    Role::Unused => Ok(()),
                }
                .map_err(|cause| source.damaged_line(number, &format!("in this `{}` record, {cause}", element.name)))?;
            }
        }
        Ok(())
    })?;
    Ok(Surface { vertices: cloud, triangles: join(triangles) })
}

#[inline]
fn is_record(line: &[u8]) -> bool {
    !line.trim_ascii_start().is_empty()
}

/// Which of the `found` records belong to each element.
fn spans(source: &Source, header: &Header, found: usize) -> Result<Vec<Range<usize>>> {
    let mut spans = Vec::new();
    let mut start = 0;
    for Element { name, count, properties } in &header.elements {
        let count = if properties.is_empty() { 0 } else { *count };
        let left = found - start;
        if count > left {
            let cause = format!("its header declares {count} `{name}` records, but only {left} lines are there");
            return Err(source.truncated(cause));
        }
        spans.push(start..start + count);
        start += count;
    }
    if start < found {
        return Err(source.damaged(format!("its header declares {start} records in all, but {found} lines follow it")));
    }
    Ok(spans)
}

fn overlap(span: &Range<usize>, block: &Block<1>) -> usize {
    let [records] = &block.items;
    span.end.min(records.end).saturating_sub(span.start.max(records.start))
}

/// The wanted values of one vertex, by property.
struct VertexValues<'a> {
    properties: &'a [Property],
    layout: &'a Layout,
    values: Vec<Option<f64>>,
}

impl<'a> VertexValues<'a> {
    fn new(element: &'a Element, layout: &'a Layout) -> Self {
        let wanted = [Some(layout.position), layout.normal, layout.color];
        let is_wanted = |index| wanted.iter().flatten().any(|triple| triple.contains(&index));
        let values = (0..element.properties.len()).map(|index| is_wanted(index).then_some(0.0)).collect();
        Self { properties: &element.properties, layout, values }
    }

    #[inline]
    fn parse(&mut self, mut words: Words) -> Result<(), String> {
        for (property, value) in self.properties.iter().zip(&mut self.values) {
            match value {
                Some(value) => *value = words.number()?,
                None => skip(&mut words, property)?,
            }
        }
        expect_end(&words)
    }

    #[inline]
    fn store(&self, vertices: &mut VerticesMut, index: usize) {
        let vector = |triple: [usize; 3]| triple.map(|property| self.values[property].unwrap_or_default());
        let position = vector(self.layout.position);
        match &mut vertices.positions {
            PositionsMut::F32(points) => points[index] = position.map(|value| value as f32),
            PositionsMut::F64(points) => points[index] = position,
        }
        if let (Some(normals), Some(normal)) = (&mut vertices.normals, self.layout.normal) {
            normals[index] = vector(normal).map(|value| value as f32);
        }
        if let (Some(colors), Some(color)) = (&mut vertices.colors, self.layout.color) {
            colors[index] = vector(color).map(|value| channel(value, self.layout.white));
        }
    }
}

/// The items of one list.
struct List<'a, 'line> {
    words: &'a mut Words<'line>,
    left: usize,
}

impl Iterator for List<'_, '_> {
    type Item = Result<f64, String>;

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        self.left = self.left.checked_sub(1)?;
        Some(self.words.likely_integer())
    }
}

#[inline]
fn parse_face(
    mut words: Words,
    element: &Element,
    list: usize,
    triangulate: impl FnOnce(List) -> Result<(), String>,
) -> Result<(), String> {
    element.properties[..list].iter().try_for_each(|property| skip(&mut words, property))?;
    let left = list_length(words.likely_integer()?)?;
    triangulate(List { words: &mut words, left })?;
    element.properties[list + 1..].iter().try_for_each(|property| skip(&mut words, property))?;
    // MeshLab writes more colour values after a textured face than it declares.
    if list + 1 == element.properties.len() { expect_end(&words) } else { Ok(()) }
}

#[inline]
fn skip(words: &mut Words, property: &Property) -> Result<(), String> {
    let count = if property.length.is_some() { list_length(words.likely_integer()?)? } else { 1 };
    (0..count).try_for_each(|_| words.word().map(drop))
}

#[inline]
fn expect_end(words: &Words) -> Result<(), String> {
    match words.rest() {
        [] => Ok(()),
        rest => Err(format!("{} follows the values that the header declares", text::quoted(rest))),
    }
}
