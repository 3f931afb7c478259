//! Version 5: a sequence of tagged elements, one for each variable, each of which may be compressed.

use std::fs::File;
use std::io::{self, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::Path;

use flate2::bufread::ZlibDecoder;
use mvskit_geometry::memory::zeroed_vec;

use super::{Array, HEADER_BYTES, MAX_INFLATION, Variable, checked_size, damaged, not_numeric};
use crate::format::scalar::{ByteOrder, Scalar};
use crate::{Error, Result};

const MATRIX: u32 = 14;
const COMPRESSED: u32 = 15;
/// The class of MATLAB's objects, which have no dimensions before their name.
const OPAQUE: u32 = 17;
const COMPLEX_FLAG: u32 = 0x800;

pub fn read(path: &Path, file: File, order: ByteOrder, wanted: &[&str]) -> Result<Vec<Variable>> {
    let len = file.metadata().map_err(Error::reading(path))?.len();
    let mut file = BufReader::with_capacity(1 << 16, file);
    let mut variables = Vec::new();
    let mut offset = HEADER_BYTES as u64;
    while offset < len {
        file.seek(SeekFrom::Start(offset)).map_err(Error::reading(path))?;
        let [kind, size] = Stream { path, order, bytes: &mut file }.words()?;
        let size = u64::from(size);
        offset += 8 + size;
        if offset > len {
            return Err(damaged(path, format!("it ends {} bytes before its last variable does", offset - len)));
        }
        let mut bytes = file.by_ref().take(size);
        match kind {
            MATRIX => variables.push(Stream { path, order, bytes: &mut bytes }.variable(wanted, size)?),
            COMPRESSED => {
                let mut stream = Stream { path, order, bytes: &mut ZlibDecoder::new(bytes) };
                stream.words()?;
                variables.push(stream.variable(wanted, MAX_INFLATION * size)?);
            }
            _ => return Err(damaged(path, format!("it has an element of type {kind} where a variable should be"))),
        }
    }
    Ok(variables)
}

/// The bytes of one variable.
struct Stream<'a> {
    path: &'a Path,
    order: ByteOrder,
    bytes: &'a mut dyn Read,
}

/// The start of an element.
struct Tag {
    kind: u32,
    size: usize,
    /// Up to four bytes of data are kept in the tag itself.
    inline: Option<[u8; 4]>,
}

impl Stream<'_> {
    /// `capacity` is the most bytes that the stream can hold.
    fn variable(&mut self, wanted: &[&str], capacity: u64) -> Result<Variable> {
        let flags = self.short_element()?;
        let flags = flags.get(..4).map_or(0, |flags| self.word(flags));
        let class = flags & 0xff;
        let shape = if class == OPAQUE { Vec::new() } else { self.short_element()? };
        let shape: Vec<usize> = shape.chunks_exact(4).map(|len| self.word(len) as usize).collect();
        let name = String::from_utf8_lossy(&self.short_element()?).into_owned();
        if !wanted.contains(&name.as_str()) {
            return Ok(Variable { name, array: None });
        }
        let refusal = match class {
            6..=15 => (flags & COMPLEX_FLAG != 0).then_some("complex"),
            1 => Some("a cell array"),
            2 => Some("a struct"),
            4 => Some("text"),
            5 => Some("sparse"),
            _ => Some("an object"),
        };
        if let Some(kind) = refusal {
            return Err(not_numeric(self.path, &name, kind));
        }

        // Whatever the class, MATLAB stores values in the smallest type that holds them.
        let tag = self.tag()?;
        let scalar = scalar(tag.kind).ok_or_else(|| damaged(self.path, format!("`{name}` has an unknown type")))?;
        if checked_size(self.path, &name, &shape, scalar)? != tag.size || tag.size as u64 > capacity {
            return Err(damaged(self.path, format!("the data of `{name}` does not fit its shape {shape:?}")));
        }
        let bytes = self.data(&tag)?;
        // The checksum of compressed data is only compared at its end, which is past the padding.
        let padding = io::copy(&mut (&mut self.bytes).take(8), &mut io::sink()).map_err(|cause| self.failure(cause))?;
        if padding == 8 {
            return Err(damaged(self.path, format!("`{name}` goes on after its data")));
        }
        Ok(Variable { name, array: Some(Array { shape, scalar, order: self.order, bytes }) })
    }

    /// The data of flags, dimensions or a name.
    fn short_element(&mut self) -> Result<Vec<u8>> {
        const MAX_BYTES: usize = 4096;
        let tag = self.tag()?;
        if tag.size > MAX_BYTES {
            return Err(damaged(self.path, format!("a variable's name or shape claims {} bytes", tag.size)));
        }
        let data = self.data(&tag)?;
        if tag.inline.is_none() {
            self.fill(&mut [0; 8][..tag.size.next_multiple_of(8) - tag.size])?;
        }
        Ok(data)
    }

    fn tag(&mut self) -> Result<Tag> {
        let mut bytes = [[0; 4]; 2];
        self.fill(bytes.as_flattened_mut())?;
        let kind = self.word(&bytes[0]);
        match (kind >> 16) as usize {
            0 => Ok(Tag { kind, size: self.word(&bytes[1]) as usize, inline: None }),
            size @ 1..=4 => Ok(Tag { kind: kind & 0xffff, size, inline: Some(bytes[1]) }),
            _ => Err(damaged(self.path, "a variable has a malformed tag")),
        }
    }

    fn data(&mut self, tag: &Tag) -> Result<Vec<u8>> {
        if let Some(inline) = tag.inline {
            return Ok(inline[..tag.size].to_vec());
        }
        let mut data = zeroed_vec(tag.size);
        self.fill(&mut data)?;
        Ok(data)
    }

    fn words(&mut self) -> Result<[u32; 2]> {
        let mut bytes = [[0; 4]; 2];
        self.fill(bytes.as_flattened_mut())?;
        Ok(bytes.map(|word| self.word(&word)))
    }

    fn word(&self, bytes: &[u8]) -> u32 {
        Scalar::U32.decode(bytes, self.order) as u32
    }

    fn fill(&mut self, bytes: &mut [u8]) -> Result<()> {
        self.bytes.read_exact(bytes).map_err(|cause| self.failure(cause))
    }

    fn failure(&self, cause: io::Error) -> Error {
        match cause.kind() {
            ErrorKind::UnexpectedEof => damaged(self.path, "a variable ends early"),
            ErrorKind::InvalidInput | ErrorKind::InvalidData => damaged(self.path, "its compressed data is corrupt"),
            _ => Error::reading(self.path)(cause),
        }
    }
}

fn scalar(kind: u32) -> Option<Scalar> {
    Some(match kind {
        1 => Scalar::I8,
        2 => Scalar::U8,
        3 => Scalar::I16,
        4 => Scalar::U16,
        5 => Scalar::I32,
        6 => Scalar::U32,
        7 => Scalar::F32,
        9 => Scalar::F64,
        12 => Scalar::I64,
        13 => Scalar::U64,
        _ => return None,
    })
}
