//! A file that many threads read at once, each a piece small enough to stay in its cache.

use std::fs::File;
use std::ops::Range;
use std::path::Path;

use mvskit_geometry::Progress;
use rayon::prelude::*;

use crate::{Error, Result};

/// The size of the pieces that files are read in. A fuzzer's small inputs must span several too.
#[allow(unexpected_cfgs)]
pub const BLOCK_BYTES: usize = if cfg!(fuzzing) { 64 } else { 1 << 18 };

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub struct Source<'a> {
    pub path: &'a Path,
    pub progress: &'a dyn Progress,
    /// Where the content starts: after the mark that Windows editors put first.
    pub start: u64,
    pub len: u64,
    file: File,
}

impl<'a> Source<'a> {
    pub fn open(path: &'a Path, progress: &'a dyn Progress) -> Result<Self> {
        let metadata = path.metadata().map_err(Error::reading(path))?;
        if !metadata.is_file() {
            return Err(Error::invalid(path, "it is a folder, pipe or device", "Give a PLY or OBJ file"));
        }
        let file = File::open(path).map_err(Error::reading(path))?;
        let mut source = Self { path, progress, start: 0, len: metadata.len(), file };
        if source.read_up_to(0, BYTE_ORDER_MARK.len())? == BYTE_ORDER_MARK {
            source.start = BYTE_ORDER_MARK.len() as u64;
        }
        Ok(source)
    }

    /// `limit` bytes from `offset`, or fewer at the end of the file.
    pub fn read_up_to(&self, offset: u64, limit: usize) -> Result<Vec<u8>> {
        let mut bytes = vec![0; self.len.saturating_sub(offset).min(limit as u64) as usize];
        self.read_at(offset, &mut bytes)?;
        Ok(bytes)
    }

    pub fn read_at(&self, offset: u64, bytes: &mut [u8]) -> Result<()> {
        read_exact_at(&self.file, bytes, offset).map_err(Error::reading(self.path))
    }

    /// Hands each job its range of the file, in parallel. An error is that of the earliest job to fail.
    pub fn for_each<J: Send>(
        &self,
        jobs: Vec<(Range<u64>, J)>,
        work: impl Fn(&[u8], J) -> Result<()> + Sync,
    ) -> Result<()> {
        const JOBS_PER_POLL: usize = 32;
        let run = |buffer: &mut Vec<u8>, (index, (range, job)): (usize, (Range<u64>, J))| {
            if index % JOBS_PER_POLL == 0 {
                self.progress.check()?;
            }
            buffer.resize((range.end - range.start) as usize, 0);
            self.read_at(range.start, buffer)?;
            work(buffer, job)
        };
        jobs.into_par_iter().enumerate().map_init(Vec::new, run).find_first(Result::is_err).unwrap_or(Ok(()))
    }

    pub fn truncated(&self, cause: impl Into<String>) -> Error {
        Error::invalid(self.path, cause, "The file is truncated or unfinished: copy or export it again")
    }

    pub fn damaged(&self, cause: impl Into<String>) -> Error {
        Error::invalid(self.path, cause, "Correct the file or export it again")
    }

    pub fn damaged_line(&self, line: u64, cause: &str) -> Error {
        self.damaged(format!("line {line}: {cause}"))
    }
}

#[cfg(unix)]
fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> std::io::Result<()> {
    std::os::unix::fs::FileExt::read_exact_at(file, bytes, offset)
}

#[cfg(windows)]
fn read_exact_at(file: &File, bytes: &mut [u8], offset: u64) -> std::io::Result<()> {
    let mut done = 0;
    while done < bytes.len() {
        match std::os::windows::fs::FileExt::seek_read(file, &mut bytes[done..], offset + done as u64)? {
            0 => return Err(std::io::ErrorKind::UnexpectedEof.into()),
            read => done += read,
        }
    }
    Ok(())
}
