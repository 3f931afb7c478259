//! The output folder. Files are staged and checked in a hidden folder inside it, and then moved into place.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use flate2::CrcReader;
use mvskit_geometry::Progress;
use serde::{Deserialize, Serialize};

use super::http::Remote;
use crate::output::{mark, unmark};
use crate::{Error, Result};

const WORK_FOLDER: &str = ".mvskit-download";
/// The data sets' largest file is a cloud of under 1 GiB.
pub const MAX_FILE_BYTES: u64 = 4 << 30;

/// A wanted file, as its archive has it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Member {
    /// Relative to the output folder.
    pub destination: String,
    pub size: u64,
    pub crc: u32,
}

pub struct Folder<'a> {
    pub root: &'a Path,
    replace: bool,
    pub progress: &'a dyn Progress,
    /// Held while this download may write.
    lock: Option<File>,
}

impl<'a> Folder<'a> {
    /// A folder that is only looked at.
    pub fn new(root: &'a Path, replace: bool, progress: &'a dyn Progress) -> Self {
        Self { root, replace, progress, lock: None }
    }

    /// Creates the folder and keeps other downloads out of it.
    pub fn claim(&mut self) -> Result<()> {
        fs::create_dir_all(self.root).map_err(Error::writing(self.root))?;
        let path = self.prepare(&self.work("lock"))?;
        let lock = File::options().create(true).append(true).open(&path).map_err(Error::writing(&path))?;
        // Some network file systems have no locks, which is no reason to stop.
        if let Err(TryLockError::WouldBlock) = lock.try_lock() {
            return Err(Error::invalid(self.root, "another download is writing to it", "Wait for that one to end"));
        }
        self.lock = Some(lock);
        self.clear_stage();
        Ok(())
    }

    /// A file of the download's own.
    pub fn work(&self, name: &str) -> PathBuf {
        self.root.join(WORK_FOLDER).join(name)
    }

    fn staged(&self, destination: &str) -> PathBuf {
        self.work("staged").join(destination)
    }

    fn clear_stage(&self) {
        let _ = fs::remove_dir_all(self.work("staged"));
    }

    /// Whether the member is already in place, whole.
    pub fn holds(&self, member: &Member) -> Result<bool> {
        let path = self.root.join(&member.destination);
        if !path.metadata().is_ok_and(|file| file.is_file() && file.len() == member.size) {
            return Ok(false);
        }
        self.progress.check()?;
        let mut file = CrcReader::new(File::open(&path).map_err(Error::reading(&path))?);
        io::copy(&mut io::BufReader::with_capacity(1 << 18, &mut file), &mut io::sink())
            .map_err(Error::reading(&path))?;
        Ok(file.crc().sum() == member.crc)
    }

    /// Whether the member has yet to be put in place. Fails if that would destroy another file, or leave the folder.
    pub fn lacks(&self, member: &Member) -> Result<bool> {
        let path = self.root.join(&member.destination);
        if self.holds(member)? {
            return Ok(false);
        }
        if !self.replace && path.symlink_metadata().is_ok() {
            return Err(Error::invalid(&path, "it differs from the archive's copy", "Move it away, or add --replace"));
        }
        self.expect_inside(path.parent().unwrap_or(self.root)).map(|()| true)
    }

    /// Writes `content` to the stage. `failure` explains an error in reading it.
    pub fn stage(
        &self,
        destination: String,
        content: impl Read,
        failure: impl Fn(io::Error) -> Error,
        advance: impl Fn(u64),
    ) -> Result<Member> {
        let path = self.prepare(&self.staged(&destination))?;
        let mut file = File::create(&path).map_err(Error::writing(&path))?;
        let mut content = CrcReader::new(content.take(MAX_FILE_BYTES + 1));
        let size = self.copy(&mut content, &mut file, &path, &failure, advance)?;
        if size > MAX_FILE_BYTES {
            return Err(failure(io::Error::other(format!("{destination} is over the limit of 4 GiB"))));
        }
        Ok(Member { destination, size, crc: content.crc().sum() })
    }

    /// Moves a staged file into place. Its scene is unfinished from then until [`Self::finish`].
    pub fn publish(&self, member: &Member) -> Result<()> {
        let path = self.root.join(&member.destination);
        self.make_parent(&path)?;
        scene_of(&member.destination).map(|scene| mark(&self.root.join(scene))).transpose()?;
        let staged = self.staged(&member.destination);
        let synced = File::options().append(true).open(&staged).and_then(|file| file.sync_data());
        synced.and_then(|()| fs::rename(&staged, &path)).map_err(Error::writing(&path))
    }

    /// Declares whole the scenes of these destinations, whichever run began them.
    pub fn finish(&self, destinations: impl Iterator<Item = String>) -> Result<()> {
        let scenes: BTreeSet<PathBuf> =
            destinations.filter_map(|path| Some(self.root.join(scene_of(&path)?))).collect();
        scenes.iter().try_for_each(|scene| unmark(scene))
    }

    /// Fetches a whole archive to a file of our own, carrying on from any earlier attempt.
    pub fn spool(&self, remote: &Remote, name: &str) -> Result<PathBuf> {
        // With the length in its name, the part of another edition is never continued.
        let path = self.prepare(&self.work(&format!("{name}.{}.part", remote.len.unwrap_or(0))))?;
        let options = File::options().create(true).write(true).truncate(remote.len.is_none()).clone();
        let mut file = options.open(&path).map_err(Error::writing(&path))?;
        let kept = file.seek(SeekFrom::End(0)).map_err(Error::writing(&path))?;
        self.progress.stage(&format!("Fetching {name}"), remote.len.unwrap_or(0).saturating_sub(kept));
        let advance = |bytes| self.progress.advance(bytes);
        self.copy(&mut remote.reader(kept..u64::MAX), &mut file, &path, reading(&path), advance)?;
        Ok(path)
    }

    fn copy(
        &self,
        content: &mut impl Read,
        file: &mut File,
        path: &Path,
        failure: impl Fn(io::Error) -> Error,
        advance: impl Fn(u64),
    ) -> Result<u64> {
        let (mut buffer, mut size) = (vec![0; 1 << 18], 0);
        loop {
            self.progress.check()?;
            let len = content.read(&mut buffer).map_err(&failure)?;
            if len == 0 {
                return Ok(size);
            }
            file.write_all(&buffer[..len]).map_err(Error::writing(path))?;
            size += len as u64;
            advance(len as u64);
        }
    }

    /// Readies a path of our own to be opened for writing.
    fn prepare(&self, path: &Path) -> Result<PathBuf> {
        self.expect_inside(path)?;
        self.make_parent(path).map(|()| path.into())
    }

    fn make_parent(&self, path: &Path) -> Result<()> {
        let parent = path.parent().unwrap_or(self.root);
        self.expect_inside(parent)?;
        fs::create_dir_all(parent).map_err(Error::writing(parent))
    }

    fn expect_inside(&self, path: &Path) -> Result<()> {
        let stays_inside = |link: &Path| Some(link.canonicalize().ok()?.starts_with(self.root.canonicalize().ok()?));
        let mut links = path.ancestors().take_while(|&path| path != self.root).filter(|path| path.is_symlink());
        match links.find(|link| stays_inside(link) != Some(true)) {
            Some(link) => Err(Error::invalid(
                link,
                "it is a link that leads out of the output folder, and nothing is written there",
                "Remove the link, or give -o a folder that holds its target",
            )),
            None => Ok(()),
        }
    }
}

impl Drop for Folder<'_> {
    fn drop(&mut self) {
        if self.lock.is_some() {
            self.clear_stage();
            let _ = fs::remove_file(self.work("lock"));
            // It stays if it holds something to resume from.
            let _ = fs::remove_dir(self.root.join(WORK_FOLDER));
        }
    }
}

/// `Rectified/scan24`, `HalfSize/Aloe` or `GTAV_540/0007`. DTU's other files each stand alone.
fn scene_of(destination: &str) -> Option<&str> {
    let scene = &destination[..destination.match_indices('/').nth(1)?.0];
    Some(scene).filter(|scene| !["SampleSet/", "Points/", "Surfaces/"].iter().any(|other| scene.starts_with(other)))
}

/// For `map_err`: the error that a reader of ours wrapped, or else one in reading `path`.
pub fn reading(path: &Path) -> impl Fn(io::Error) -> Error + '_ {
    move |cause| cause.downcast().unwrap_or_else(Error::reading(path))
}

/// For `map_err`: the error that a reader of ours wrapped, or else damage to the archive called `name`.
pub fn unpacking(name: &str) -> impl Fn(io::Error) -> Error + '_ {
    move |cause| match cause.downcast() {
        Ok(error) => error,
        Err(cause) if cause.raw_os_error().is_some() => Error::reading(Path::new(name))(cause),
        Err(cause) => Error::Fetch {
            url: name.into(),
            cause: format!("the archive is damaged or incomplete ({})", cause.to_string().escape_debug()),
            fix: "Fetch it again, or give --from another copy".into(),
        },
    }
}
