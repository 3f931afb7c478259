//! Writing files so that none is ever seen half written.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use super::staging::is_staged;
use crate::{Error, Result};

const PREFIX: &str = ".mvskit-";
const SUFFIX: &str = ".part";
/// A temporary file that has not changed for this long is that of a run that was killed.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// Creates `path` and its folders from what `content` writes. On failure, an earlier file there is untouched.
///
/// A replaced file keeps its permissions, and a read-only one is not replaced. A pipe or a device is written into.
pub fn write_atomically(path: &Path, content: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>) -> Result<()> {
    let fill = |file: &File| {
        let mut writer = BufWriter::with_capacity(1 << 18, file);
        content(&mut writer).and_then(|()| writer.flush())
    };
    let write = || {
        if is_stream(path) {
            return fill(&File::options().append(true).open(path)?);
        }
        let permissions = permissions_to_keep(path)?;
        let folder = folder_of(path);
        fs::create_dir_all(folder)?;
        if is_staged(path) {
            return fill(&File::create(path)?);
        }
        let fill = |file: &File| {
            let Some(permissions) = permissions else { return fill(file) };
            // Some file systems have no permissions to set.
            let _ = file.set_permissions(permissions);
            // An earlier file must not go before its successor is on the disk. A new one need not wait.
            fill(file).and_then(|()| file.sync_data())
        };
        #[cfg(target_os = "linux")]
        if let Some(unnamed) = unnamed::create(folder) {
            fill(&unnamed)?;
            return match unnamed::link(&unnamed, path) {
                // Only a rename replaces a file.
                Err(cause) if cause.kind() == ErrorKind::AlreadyExists => {
                    Ok(temporary(folder, |name| unnamed::link(&unnamed, name))?.persist(path)?)
                }
                linked => linked,
            };
        }
        // Opening the file ourselves gives it the usual permissions; tempfile's own are owner-only.
        let named = temporary(folder, |name| File::create_new(name))?;
        fill(named.as_file())?;
        Ok(named.persist(path).map(drop)?)
    };
    write().map_err(Error::writing(path))
}

/// Fails now if [`write_atomically`] would be refused later, and leaves nothing behind.
pub fn check_writable(path: &Path) -> Result<()> {
    if is_stream(path) {
        return Ok(());
    }
    let nearest = path.ancestors().map(folder_of).find(|folder| folder.exists()).unwrap_or(Path::new("."));
    permissions_to_keep(path).and_then(|_| tempfile::tempfile_in(nearest).map(drop)).map_err(Error::writing(path))
}

fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// `/dev/stdout` is a link, which may lead to a plain file.
fn is_stream(path: &Path) -> bool {
    let is_system_link = ["/dev", "/dev/fd"].map(Path::new).contains(&folder_of(path));
    path.metadata().is_ok_and(|file| !file.is_dir() && (!file.is_file() || is_system_link))
}

fn permissions_to_keep(path: &Path) -> io::Result<Option<fs::Permissions>> {
    match path.symlink_metadata().ok().filter(fs::Metadata::is_file).map(|file| file.permissions()) {
        Some(permissions) if permissions.readonly() => {
            Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only"))
        }
        permissions => Ok(permissions),
    }
}

fn temporary<T>(folder: &Path, make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<tempfile::NamedTempFile<T>> {
    remove_abandoned(folder);
    tempfile::Builder::new().prefix(PREFIX).suffix(SUFFIX).make_in(folder, make)
}

/// Looks at each folder once, so that writing many files does not list it for each.
fn remove_abandoned(folder: &Path) {
    static SWEPT: Mutex<BTreeSet<PathBuf>> = Mutex::new(BTreeSet::new());
    if !SWEPT.lock().unwrap_or_else(PoisonError::into_inner).insert(folder.into()) {
        return;
    }
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let is_ours = entry.file_name().to_str().is_some_and(|name| name.starts_with(PREFIX) && name.ends_with(SUFFIX));
        let age = || entry.metadata().ok()?.modified().ok()?.elapsed().ok();
        if is_ours && age().is_some_and(|age| age > ABANDONED_AFTER) {
            let _ = fs::remove_file(entry.path());
        }
    }
}

/// A file that has no name until it is whole leaves nothing behind, however the process ends.
#[cfg(target_os = "linux")]
mod unnamed {
    use std::os::fd::AsRawFd;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags};

    use super::*;

    /// `None` where there are no such files, as on NFS.
    pub fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = File::from(rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?);
        handle(&file).exists().then_some(file)
    }

    pub fn link(file: &File, name: &Path) -> io::Result<()> {
        Ok(rustix::fs::linkat(CWD, handle(file), CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    fn handle(file: &File) -> PathBuf {
        format!("/proc/self/fd/{}", file.as_raw_fd()).into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_earlier_file_and_leaves_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file.txt");
        write_atomically(&path, |out| out.write_all(b"first")).unwrap();
        let failed = write_atomically(&path, |out| out.write_all(b"sec").and(Err(io::Error::other("disk full"))));
        assert!(failed.unwrap_err().to_string().contains("file.txt: disk full"));
        assert_eq!(fs::read(&path).unwrap(), b"first");
        assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }

    #[test]
    fn only_old_temporary_files_are_swept_away() {
        let folder = tempfile::tempdir().unwrap();
        let files = [(".mvskit-a.part", 2), (".mvskit-b.part", 0), ("theirs.part", 2)].map(|(name, age)| {
            let path = folder.path().join(name);
            File::create(&path).unwrap().set_modified(std::time::SystemTime::now() - age * ABANDONED_AFTER).unwrap();
            path
        });
        remove_abandoned(folder.path());
        assert_eq!(files.map(|path| path.exists()), [false, true, true]);
    }
}
