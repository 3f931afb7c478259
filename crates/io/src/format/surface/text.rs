//! Text files of one record a line, cut into blocks that are parsed in parallel.

use std::ops::Range;

use super::source::{BLOCK_BYTES, Source};
use crate::Result;

/// A block is held in memory whole, so this bounds what a file without line breaks can cost.
const MAX_LINE_BYTES: u64 = 256 << 20;

/// Whole lines of a file, with `N` kinds of line counted.
pub struct Block<const N: usize> {
    pub bytes: Range<u64>,
    /// Counted from 1.
    pub first_line: u64,
    /// For each kind, the numbers that this block's lines have among all lines of that kind.
    pub items: [Range<usize>; N],
}

/// Cuts the file into blocks from `start`, which is on line `first_line`, and counts lines by their `kind`.
/// Gives the blocks and the totals.
pub fn index<const N: usize>(
    source: &Source,
    mut start: u64,
    mut first_line: u64,
    kind: impl Fn(&[u8]) -> Option<usize> + Sync,
) -> Result<(Vec<Block<N>>, [usize; N])> {
    let mut ranges = Vec::new();
    while start < source.len {
        let end = next_record(source, start + BLOCK_BYTES as u64)?;
        ranges.push(start..end);
        start = end;
    }
    let mut counts = vec![(0, [0; N]); ranges.len()];
    source.for_each(ranges.iter().cloned().zip(&mut counts).collect(), |bytes, counts| {
        let (mut all, mut by_kind) = (0, [0; N]);
        for line in lines(bytes) {
            all += 1;
            if let Some(kind) = kind(line) {
                by_kind[kind] += 1;
            }
        }
        *counts = (all, by_kind);
        Ok(())
    })?;
    let mut totals = [0; N];
    let mut blocks = Vec::with_capacity(ranges.len());
    for (bytes, (all, by_kind)) in ranges.into_iter().zip(counts) {
        let items = std::array::from_fn(|kind| totals[kind]..totals[kind] + by_kind[kind]);
        totals = std::array::from_fn(|kind| totals[kind] + by_kind[kind]);
        blocks.push(Block { bytes, first_line, items });
        first_line += all;
    }
    Ok((blocks, totals))
}

/// The start of a line after `from` that does not continue one ending in a backslash; or the end of the file.
fn next_record(source: &Source, from: u64) -> Result<u64> {
    let (mut may_end, mut after_break) = (false, false);
    let (mut offset, mut window) = (from, 256);
    while offset < source.len {
        for byte in source.read_up_to(offset, window)? {
            let is_break = matches!(byte, b'\n' | b'\r');
            if may_end && after_break && !is_break {
                return Ok(offset);
            }
            after_break = is_break;
            if !byte.is_ascii_whitespace() {
                may_end = byte != b'\\';
            }
            offset += 1;
        }
        if offset - from > MAX_LINE_BYTES {
            return Err(source.damaged(format!("a line is longer than the limit of {} MiB", MAX_LINE_BYTES >> 20)));
        }
        window = BLOCK_BYTES.min(4 * window);
    }
    Ok(source.len)
}

/// Lines that end in LF, CRLF or CR, without those endings.
#[inline]
pub fn lines(mut rest: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        if rest.is_empty() {
            return None;
        }
        let (line, ending) = rest.split_at(memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()));
        rest = ending.strip_prefix(b"\r\n").or(ending.get(1..)).unwrap_or_default();
        Some(line)
    })
}

/// The start of `bytes`, fit to show in a message.
pub fn quoted(bytes: &[u8]) -> String {
    const SHOWN: usize = 32;
    format!("\"{}{}\"", bytes[..bytes.len().min(SHOWN)].escape_ascii(), if bytes.len() > SHOWN { "..." } else { "" })
}

/// The unread words of a line. Errors are clauses about that line.
pub struct Words<'a>(&'a [u8]);

impl<'a> Words<'a> {
    #[inline]
    pub fn new(line: &'a [u8]) -> Self {
        Self(line.trim_ascii_start())
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.0
    }

    #[inline]
    pub fn word(&mut self) -> Result<&'a [u8], String> {
        let (word, rest) = self.0.split_at(self.0.iter().position(u8::is_ascii_whitespace).unwrap_or(self.0.len()));
        *self = Self::new(rest);
        if word.is_empty() { Err(too_few()) } else { Ok(word) }
    }

    #[inline]
    pub fn number(&mut self) -> Result<f64, String> {
        match fast_float2::parse_partial(self.0) {
            Ok((value, len)) if self.ends_word(len) => {
                *self = Self::new(&self.0[len..]);
                Ok(value)
            }
            _ => non_finite(self.word()?),
        }
    }

    /// As [`Self::number`], but quicker where it is most likely a count or an index.
    #[inline]
    pub fn likely_integer(&mut self) -> Result<f64, String> {
        match leading_digits(self.0) {
            Some((value, len)) if self.ends_word(len) => {
                *self = Self::new(&self.0[len..]);
                Ok(value as f64)
            }
            _ => self.number(),
        }
    }

    #[inline]
    fn ends_word(&self, len: usize) -> bool {
        self.0.get(len).is_none_or(u8::is_ascii_whitespace)
    }
}

/// The value and number of the digits that `bytes` begins with, taking no more than an f64 holds exactly.
#[inline]
pub fn leading_digits(bytes: &[u8]) -> Option<(i64, usize)> {
    let digits = bytes.iter().take(15).take_while(|byte| byte.is_ascii_digit());
    let (value, len) = digits.fold((0, 0), |(value, len), digit| (10 * value + i64::from(digit - b'0'), len + 1));
    (len > 0).then_some((value, len))
}

#[cold]
fn too_few() -> String {
    "there are too few values".into()
}

/// Microsoft's and glibc's spellings, such as `-1.#IND00` and `-nan(ind)`.
#[cold]
fn non_finite(word: &[u8]) -> Result<f64, String> {
    let (sign, magnitude) = word.strip_prefix(b"-").map_or((1.0, word), |magnitude| (-1.0, magnitude));
    if magnitude.starts_with(b"1.#INF") {
        Ok(sign * f64::INFINITY)
    } else if ["1.#IND", "1.#QNAN", "1.#SNAN", "nan("].iter().any(|name| magnitude.starts_with(name.as_bytes())) {
        Ok(f64::NAN)
    } else if word.contains(&b',') {
        Err(format!("{} is not a number (decimals take a point, and values are parted by spaces)", quoted(word)))
    } else {
        Err(format!("{} is not a number", quoted(word)))
    }
}
