//! Zip archives, whose directory lets each member be fetched alone.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use zip::read::ZipArchiveMetadata;
use zip::result::ZipError;
use zip::{ZipArchive, ZipReadOptions};

use super::folder::{Folder, MAX_FILE_BYTES, Member, unpacking};
use super::http::{Remote, seek_target};
use super::plan::Picker;
use crate::{Error, Result};

/// Enough to hide the round trip that each member costs, and few enough to be polite.
pub const CONNECTIONS: usize = 4;
/// The directory of Rectified.zip takes about 7 MB.
const MAX_DIRECTORY_BYTES: u64 = 64 << 20;
/// The most that the record which ends a zip can take, with its comment and its ZIP64 twin.
const END_RECORD_BYTES: u64 = 66 << 10;
/// The most that a member's header and trailer can take.
const MAX_WRAPPING_BYTES: u64 = 129 << 10;

pub enum Bytes<'a> {
    Local(PathBuf),
    Remote(Remote<'a>),
}

trait ReadAndSeek: Read + Seek {}
impl<T: Read + Seek> ReadAndSeek for T {}

impl Bytes<'_> {
    pub fn len(&self) -> Option<u64> {
        match self {
            Self::Local(path) => path.metadata().ok().map(|file| file.len()),
            Self::Remote(remote) => remote.len,
        }
    }

    /// A reader that need serve no more than `range`.
    fn reader(&self, range: Range<u64>) -> io::Result<Box<dyn ReadAndSeek + '_>> {
        Ok(match self {
            Self::Local(path) => Box::new(BufReader::with_capacity(1 << 16, File::open(path)?)),
            Self::Remote(remote) => Box::new(remote.reader(range)),
        })
    }
}

/// A zip whose wanted members are known.
pub struct Zip<'a> {
    name: String,
    bytes: Bytes<'a>,
    directory: Arc<ZipArchiveMetadata>,
    pub members: Vec<ZipMember>,
}

pub struct ZipMember {
    pub file: Member,
    index: usize,
    /// From its header to the next member's.
    pub packed: Range<u64>,
}

impl<'a> Zip<'a> {
    /// Reads the directory of the archive that messages call `name`.
    pub fn open(name: String, bytes: Bytes<'a>, picker: &mut Picker) -> Result<Self> {
        let failure = |cause| unpacking(&name)(io_error(cause));
        let reader: Box<dyn ReadAndSeek> = match &bytes {
            Bytes::Local(_) => bytes.reader(0..u64::MAX).map_err(unpacking(&name))?,
            Bytes::Remote(remote) => Box::new(Tail::new(remote).map_err(unpacking(&name))?),
        };
        let archive = ZipArchive::new(reader).map_err(failure)?;
        let (directory, directory_start) = (archive.metadata(), archive.central_directory_start());
        drop(archive);

        let mut starts = vec![directory_start];
        let mut members = BTreeMap::new();
        for index in 0..directory.len() {
            let entry = directory.entry(index).map_err(failure)?;
            let start = entry.header_start();
            starts.push(start);
            let Some(destination) = entry.is_file().then(|| picker.pick(entry.name_raw())).flatten() else { continue };
            if entry.size() > MAX_FILE_BYTES {
                return Err(unpacking(&name)(io::Error::other(format!("{destination} is over the limit of 4 GiB"))));
            }
            let file = Member { destination: destination.clone(), size: entry.size(), crc: entry.crc32() };
            let packed = start..start.saturating_add(entry.compressed_size()).saturating_add(MAX_WRAPPING_BYTES);
            match members.entry(destination) {
                Entry::Vacant(slot) => drop(slot.insert(ZipMember { file, index, packed })),
                Entry::Occupied(twin) if twin.get().file == file => {}
                Entry::Occupied(_) => return Err(two_copies(&name, &file)),
            }
        }
        starts.sort_unstable();
        let mut members: Vec<ZipMember> = members.into_values().collect();
        for ZipMember { packed, .. } in &mut members {
            let next = starts.get(starts.partition_point(|&start| start <= packed.start));
            packed.end = packed.end.min(*next.unwrap_or(&packed.start));
        }
        Ok(Self { name, bytes, directory, members })
    }

    /// Unpacks `self.members` into place, each as soon as its checksum has passed.
    pub fn extract(&self, folder: &Folder) -> Result<()> {
        let next = AtomicUsize::new(0);
        (0..CONNECTIONS).into_par_iter().try_for_each(|_| {
            while let Some(member) = self.members.get(next.fetch_add(1, Ordering::Relaxed)) {
                self.extract_one(member, folder).inspect_err(|_| next.store(self.members.len(), Ordering::Relaxed))?;
            }
            Ok(())
        })
    }

    fn extract_one(&self, member: &ZipMember, folder: &Folder) -> Result<()> {
        let name = format!("{} of {}", member.file.destination, self.name);
        let failure = unpacking(&name);
        let mut reader = self.bytes.reader(member.packed.clone()).map_err(&failure)?;
        let entry = self.directory.entry(member.index);
        let content = entry.and_then(|entry| entry.with_reader(&mut reader, ZipReadOptions::new()));
        let content = content.map_err(|cause| failure(io_error(cause)))?.take(member.file.size + 1);
        let advance = |bytes| folder.progress.advance(bytes);
        if folder.stage(member.file.destination.clone(), content, &failure, advance)? != member.file {
            return Err(failure(io::Error::other("wrong size or checksum")));
        }
        if let Bytes::Remote(_) = self.bytes {
            // Reading any trailer frees the connection for the next member.
            let _ = io::copy(&mut reader, &mut io::sink());
        }
        folder.publish(&member.file)
    }
}

pub fn two_copies(name: &str, member: &Member) -> Error {
    let cause = format!("it holds two different files that could be {}", member.destination);
    Error::invalid(name.as_ref(), cause, "Give --from an archive with one copy of the data set")
}

fn io_error(error: ZipError) -> io::Error {
    match error {
        ZipError::Io(cause) => cause,
        other => other.into(),
    }
}

/// The end of a remote file, fetched as far back as it is read. The directory thus takes two requests.
struct Tail<'a> {
    remote: &'a Remote<'a>,
    len: u64,
    bytes: Vec<u8>,
    position: u64,
}

impl<'a> Tail<'a> {
    fn new(remote: &'a Remote) -> io::Result<Self> {
        let mut tail = Self { remote, len: remote.len.unwrap_or(0), bytes: Vec::new(), position: 0 };
        tail.reach(tail.len.saturating_sub(END_RECORD_BYTES))?;
        Ok(tail)
    }

    /// The bytes from `offset` to the end.
    fn reach(&mut self, offset: u64) -> io::Result<&[u8]> {
        let wanted = self.len.saturating_sub(offset);
        if wanted > MAX_DIRECTORY_BYTES {
            return Err(io::Error::other(format!(
                "its directory is over the limit of {} MiB",
                MAX_DIRECTORY_BYTES >> 20
            )));
        }
        if let Some(lacking @ 1..) = wanted.checked_sub(self.bytes.len() as u64) {
            let mut bytes = vec![0; lacking as usize];
            self.remote.reader(offset..offset + lacking).read_exact(&mut bytes)?;
            bytes.append(&mut self.bytes);
            self.bytes = bytes;
        }
        Ok(&self.bytes[self.bytes.len() - wanted as usize..])
    }
}

impl Read for Tail<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let len = self.reach(self.position)?.read(buffer)?;
        self.position += len as u64;
        Ok(len)
    }
}

impl Seek for Tail<'_> {
    fn seek(&mut self, target: SeekFrom) -> io::Result<u64> {
        self.position = seek_target(target, self.position, self.len)?;
        Ok(self.position)
    }
}
