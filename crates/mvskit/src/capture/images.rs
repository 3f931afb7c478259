//! A folder of one camera's images.

use std::path::{Path, PathBuf};

use mvskit_capture::Side;
use mvskit_geometry::{Progress, Size};
use mvskit_io::format::photo::Photo;
use mvskit_io::format::picture::read_size;
use mvskit_io::layout::{image_files, some_of};
use rayon::prelude::*;

use crate::Result;

/// At least one image, and all of one size.
#[derive(Debug, Clone, PartialEq)]
pub struct ImageFolder {
    /// The folder, pattern or file that was given.
    pub path: PathBuf,
    /// In natural order: `a9` comes before `a10`.
    pub files: Vec<PathBuf>,
    /// The size of each.
    pub size: Size,
}

impl ImageFolder {
    /// Lists the folder's PNG, JPEG and PNM files, and reads their headers. The path may end in a pattern for their
    /// names, such as `left*.jpg`.
    pub fn open(path: &Path) -> Result<Self> {
        if path.is_file() {
            return Self::of_files(path, vec![path.into()]);
        }
        let name = file_name(path);
        let is_pattern = !path.exists() && name.contains(['*', '?', '[']);
        let Some(pattern) = glob::Pattern::new(&name).ok().filter(|_| is_pattern) else {
            return Self::of_files(path, image_files(path)?);
        };
        let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
        let mut files = image_files(folder)?;
        let any_case = glob::MatchOptions { case_sensitive: false, ..glob::MatchOptions::new() };
        files.retain(|file| pattern.matches_with(&file_name(file), any_case));
        Self::of_files(path, files)
    }

    /// Some of the images in the folder `path`.
    pub fn of_files(path: &Path, files: Vec<PathBuf>) -> Result<Self> {
        let folder = if path.is_dir() { Some(path) } else { path.parent().filter(|_| !path.is_file()) };
        folder.map(mvskit_io::check_finished).transpose()?;
        let sizes = files.iter().map(|file| read_size(file)).collect::<Result<Vec<_>, _>>()?;
        let mut sorted = sizes.clone();
        sorted.sort_by_key(|size| (size.width, size.height));
        let Some(&[size, ..]) = sorted.chunk_by(PartialEq::eq).max_by_key(|same| same.len()) else {
            let fix = "Give the folder of the images themselves, and convert other formats to PNG";
            return Err(mvskit_io::Error::invalid(path, "it has no PNG, JPEG or PNM image", fix).into());
        };
        let odd: Vec<_> = files.iter().zip(sizes).filter(|(_, own)| *own != size).collect();
        if odd.is_empty() {
            return Ok(Self { path: path.into(), files, size });
        }
        let names = some_of(odd.iter().map(|(file, own)| format!("{} is {own}", file_name(file))));
        let cause =
            format!("its images have mixed sizes: {names}, and the other {} are {size}", files.len() - odd.len());
        let fix = if odd.iter().all(|(_, own)| *own == Size::new(size.height, size.width)) {
            "Export them again without turning them upright"
        } else {
            "Keep one camera's images in a folder, neither resized nor cropped"
        };
        Err(mvskit_io::Error::invalid(path, cause, fix).into())
    }

    /// Decodes the images on all threads, and gives each to `take` with its index. Only those in hand are in memory.
    /// Advances `progress` by one for each. If several fail, the error is the first's.
    pub fn map<T: Send>(
        &self,
        progress: &dyn Progress,
        take: impl Fn(usize, Photo) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let one = |(index, file): (usize, &PathBuf)| {
            progress.check()?;
            let photo = Photo::read(file)?;
            if photo.size() != self.size {
                let cause = format!("it has {} pixels, but its header says {}", photo.size(), self.size);
                return Err(mvskit_io::Error::invalid(file, cause, "Copy or export it again").into());
            }
            take(index, photo).inspect(|_| progress.advance(1))
        };
        self.files.par_iter().enumerate().with_max_len(1).map(one).collect::<Vec<_>>().into_iter().collect()
    }

    /// The side in the first image's name, or else in its folder's.
    pub(super) fn named_side(&self) -> Option<Side> {
        let first = std::path::absolute(&self.files[0]).ok()?;
        first.ancestors().take(2).find_map(|part| {
            let name = file_name(part).to_lowercase();
            let has =
                |side: &Side| name.split(|letter: char| !letter.is_alphabetic()).any(|word| word == side.to_string());
            [Side::Left, Side::Right].into_iter().find(has)
        })
    }
}

pub(super) fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}
