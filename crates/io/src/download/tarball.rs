//! Gzipped tar archives, which can only be read from start to end, where their one checksum is.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;
use mvskit_geometry::Progress;

use super::folder::{Folder, Member, unpacking};
use super::plan::Picker;
use super::zipped::two_copies;
use crate::{Error, Result};

/// Stages the wanted members of the archive that messages call `name`, and checks all of it.
pub fn stage(name: &str, path: &Path, picker: &mut Picker, folder: &Folder) -> Result<Vec<Member>> {
    let failure = unpacking(name);
    let file = File::open(path).map_err(Error::reading(path))?;
    folder.progress.stage(&format!("Unpacking {name}"), file.metadata().map_err(Error::reading(path))?.len());
    let watched = BufReader::with_capacity(1 << 18, Watched { file, progress: folder.progress });
    let mut archive = tar::Archive::new(MultiGzDecoder::new(watched));
    let mut members = BTreeMap::new();
    for entry in archive.entries().map_err(&failure)? {
        let entry = entry.map_err(&failure)?;
        let is_file = entry.header().entry_type().is_file();
        let Some(destination) = is_file.then(|| picker.pick(&entry.path_bytes())).flatten() else { continue };
        let size = entry.size();
        let member = folder.stage(destination.clone(), entry, &failure, |_| {})?;
        if member.size != size {
            return Err(failure(io::ErrorKind::UnexpectedEof.into()));
        }
        if members.insert(destination, member.clone()).is_some_and(|twin| twin != member) {
            return Err(two_copies(name, &member));
        }
    }
    io::copy(&mut archive.into_inner(), &mut io::sink()).map_err(&failure)?;
    Ok(members.into_values().collect())
}

/// Reports progress, and can be cancelled, also while unwanted members go by.
struct Watched<'a> {
    file: File,
    progress: &'a dyn Progress,
}

impl Read for Watched<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.progress.check().map_err(|cancelled| io::Error::other(Error::from(cancelled)))?;
        self.file.read(buffer).inspect(|&len| self.progress.advance(len as u64))
    }
}
