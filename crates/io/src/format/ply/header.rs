//! The text that a PLY file begins with.

use crate::Result;
use crate::format::scalar::{ByteOrder, Scalar};
use crate::format::surface::source::Source;
use crate::format::surface::text::{lines, quoted};

const MAX_HEADER_BYTES: usize = 1 << 20;

#[derive(Debug, Clone, Copy)]
pub enum Encoding {
    Ascii,
    Binary(ByteOrder),
}

pub struct Property {
    /// In lower case.
    pub name: String,
    /// The type of the value, or of a list's items.
    pub scalar: Scalar,
    /// The type of a list's length.
    pub length: Option<Scalar>,
}

pub struct Element {
    /// In lower case.
    pub name: String,
    pub count: usize,
    pub properties: Vec<Property>,
}

pub struct Header {
    pub encoding: Encoding,
    pub elements: Vec<Element>,
    /// In lower case.
    pub comments: Vec<String>,
    /// The offset of the first record.
    pub body: u64,
    pub lines: u64,
}

impl Header {
    pub fn read(source: &Source) -> Result<Self> {
        let bytes = source.read_up_to(source.start, MAX_HEADER_BYTES)?;
        let is_whole_file = bytes.len() < MAX_HEADER_BYTES;
        let (mut encoding, mut elements, mut comments) = (None, Vec::new(), Vec::new());
        let (mut end, mut bare_returns) = (0, false);
        for (number, line) in (1..).zip(lines(&bytes)) {
            end += line.len();
            let is_cut = end == bytes.len();
            let text = line.trim_ascii().to_ascii_lowercase();
            let is_last = text == b"end_header";
            // Where lines end in CR alone, an LF after the last is the first byte of the data.
            let is_crlf = bytes[end..].starts_with(b"\r\n") && !(is_last && bare_returns);
            bare_returns = !is_crlf && bytes[end..].starts_with(b"\r");
            end = bytes.len().min(end + 1 + usize::from(is_crlf));
            if is_last {
                let encoding = encoding.ok_or_else(|| source.damaged("its header has no `format` line"))?;
                return Ok(Self { encoding, elements, comments, body: source.start + end as u64, lines: number });
            }
            comments.extend(text.strip_prefix(b"comment").map(|text| String::from_utf8_lossy(text).trim().to_owned()));
            if !is_cut {
                parse_line(&text, &mut encoding, &mut elements)
                    .map_err(|cause| source.damaged_line(number, &format!("{} {cause}", quoted(line))))?;
            }
        }
        if is_whole_file {
            Err(source.truncated("it ends inside its header"))
        } else {
            Err(source.damaged(format!("its header is longer than the limit of {} MiB", MAX_HEADER_BYTES >> 20)))
        }
    }
}

/// An error completes a sentence that begins with the line.
fn parse_line(line: &[u8], encoding: &mut Option<Encoding>, elements: &mut Vec<Element>) -> Result<(), &'static str> {
    if line.starts_with(b"comment") || line.starts_with(b"obj_info") {
        return Ok(());
    }
    let line = String::from_utf8_lossy(line);
    let mut add_property = |name: &str, scalar, length| {
        let element: &mut Element = elements.last_mut().ok_or("comes before any `element` line")?;
        element.properties.push(Property { name: name.escape_debug().collect(), scalar, length });
        Ok(())
    };
    match line.split_ascii_whitespace().collect::<Vec<_>>()[..] {
        [] | ["ply"] => {}
        ["format", "ascii", _] => *encoding = Some(Encoding::Ascii),
        ["format", "binary_little_endian", _] => *encoding = Some(Encoding::Binary(ByteOrder::Little)),
        ["format", "binary_big_endian", _] => *encoding = Some(Encoding::Binary(ByteOrder::Big)),
        ["format", ..] => return Err("is not ascii, binary_little_endian or binary_big_endian, and a version"),
        ["property", "list", length, item, name] => add_property(name, scalar(item)?, Some(scalar(length)?))?,
        ["property", value, name] => add_property(name, scalar(value)?, None)?,
        ["element", name, count] => {
            let count = count.parse().map_err(|_| "has no valid count")?;
            elements.push(Element { name: name.escape_debug().collect(), count, properties: Vec::new() });
        }
        _ => return Err("is not a header line, and no `end_header` comes before it"),
    }
    Ok(())
}

fn scalar(name: &str) -> Result<Scalar, &'static str> {
    Ok(match name {
        "char" | "int8" => Scalar::I8,
        "uchar" | "uint8" => Scalar::U8,
        "short" | "int16" => Scalar::I16,
        "ushort" | "uint16" => Scalar::U16,
        "int" | "int32" => Scalar::I32,
        "uint" | "uint32" => Scalar::U32,
        "int64" => Scalar::I64,
        "uint64" => Scalar::U64,
        "float" | "float32" => Scalar::F32,
        "double" | "float64" => Scalar::F64,
        _ => return Err("has an unknown type"),
    })
}
