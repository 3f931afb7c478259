//! Finding the records of a binary element whose lists make their sizes vary.

use std::ops::Range;

use super::header::Element;
use super::layout::list_length;
use crate::Result;
use crate::format::scalar::ByteOrder;
use crate::format::surface::source::{BLOCK_BYTES, Source};

/// Reads an element's records in order.
pub struct Records<'a> {
    source: &'a Source<'a>,
    element: &'a Element,
    order: ByteOrder,
    /// Each step is a run of plain values, by its size, and then the list at this property.
    steps: Vec<(usize, usize)>,
    /// The size of the plain values after the last list.
    tail: usize,
    buffer: Vec<u8>,
    /// Where `buffer` starts in the file, and how much of it has been used.
    offset: u64,
    used: usize,
    count: usize,
    lists: Vec<Range<usize>>,
}

/// One record, and where the items of each of its lists are.
pub struct Record<'a> {
    pub bytes: &'a [u8],
    pub lists: &'a [Range<usize>],
}

impl<'a> Records<'a> {
    pub fn new(source: &'a Source, element: &'a Element, order: ByteOrder, offset: u64) -> Self {
        let (mut steps, mut tail) = (Vec::new(), 0);
        for (index, property) in element.properties.iter().enumerate() {
            match property.length {
                Some(_) => steps.push((std::mem::take(&mut tail), index)),
                None => tail += property.scalar.size(),
            }
        }
        let lists = vec![0..0; steps.len()];
        Self { source, element, order, steps, tail, buffer: Vec::new(), offset, used: 0, count: 0, lists }
    }

    /// Where the next record starts.
    pub fn position(&self) -> u64 {
        self.offset + self.used as u64
    }

    #[inline]
    pub fn read(&mut self) -> Result<Record<'_>> {
        let mut size = 0;
        for step in 0..self.steps.len() {
            let (plain, list) = self.steps[step];
            let list = &self.element.properties[list];
            let length = list.length.expect("steps end at lists");
            let start = size + plain + length.size();
            self.require(start)?;
            let length = length.decode(&self.buffer[self.used + size + plain..], self.order);
            let length = list_length(length).map_err(|cause| self.damaged(self.count, &cause))?;
            size = start + length * list.scalar.size();
            self.lists[step] = start..size;
        }
        size += self.tail;
        self.require(size)?;
        self.used += size;
        self.count += 1;
        Ok(Record { bytes: &self.buffer[self.used - size..self.used], lists: &self.lists })
    }

    /// An error in the record at `index`.
    pub fn damaged(&self, index: usize, cause: &str) -> crate::Error {
        self.source.damaged(format!("in `{}` record {}, {cause}", self.element.name, index + 1))
    }

    #[inline]
    fn require(&mut self, size: usize) -> Result<()> {
        if self.used + size <= self.buffer.len() { Ok(()) } else { self.refill(size) }
    }

    #[cold]
    fn refill(&mut self, size: usize) -> Result<()> {
        self.source.progress.check()?;
        (self.offset, self.used) = (self.position(), 0);
        let left = self.source.len - self.offset;
        if size as u64 > left {
            let Element { name, count, .. } = self.element;
            return Err(self.source.truncated(format!("it ends inside `{name}` record {} of {count}", self.count + 1)));
        }
        self.buffer.resize(left.min(BLOCK_BYTES.max(2 * size) as u64) as usize, 0);
        self.source.read_at(self.offset, &mut self.buffer)
    }
}
