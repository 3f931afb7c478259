//! Writing files so that none is ever seen half written.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use crate::{Error, Result};

/// Creates `path` and its folders from what `content` writes. On failure, an earlier file there is untouched.
pub fn write_atomically(path: &Path, content: impl FnOnce(&mut BufWriter<&File>) -> std::io::Result<()>) -> Result<()> {
    let write = || {
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        std::fs::create_dir_all(folder)?;
        // Opening the file ourselves gives it the usual permissions; tempfile's own are owner-only.
        let temporary = tempfile::Builder::new().prefix(".mvskit-").make_in(folder, |path| File::create_new(path))?;
        let mut writer = BufWriter::with_capacity(1 << 18, temporary.as_file());
        content(&mut writer)?;
        writer.flush()?;
        drop(writer);
        temporary.as_file().sync_data()?;
        temporary.persist(path)?;
        Ok(())
    };
    write().map_err(Error::writing(path))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failed_write_keeps_the_earlier_file_and_leaves_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/file.txt");
        write_atomically(&path, |out| out.write_all(b"first")).unwrap();
        let failed = write_atomically(&path, |out| out.write_all(b"sec").and(Err(std::io::Error::other("disk full"))));
        assert!(failed.unwrap_err().to_string().contains("file.txt: disk full"));
        assert_eq!(std::fs::read(&path).unwrap(), b"first");
        assert_eq!(std::fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    }
}
