//! What a download is to fetch, settled before anything is contacted.

use std::path::{Path, PathBuf};

use super::http::Url;
use super::{Dataset, DownloadOptions, datasets};

/// The files that a download wants, and where they are.
#[derive(Debug, Clone)]
pub struct Plan {
    pub(super) dataset: Dataset,
    pub(super) options: DownloadOptions,
    pub(super) archives: Vec<(Location, Archive)>,
    /// The user named one archive, which cannot be expected to hold everything.
    pub(super) is_one_archive: bool,
}

#[derive(Debug, Clone)]
pub(super) enum Location {
    Local(PathBuf),
    Remote(Url),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Packing {
    Zip,
    TarGz,
    /// The one wanted file itself.
    Loose,
}

#[derive(Debug, Clone)]
pub(super) struct Archive {
    /// Relative to the data set's address.
    pub path: String,
    pub packing: Packing,
    pub wants: Vec<Want>,
}

/// The members whose paths end in `pattern`, in any case, with a digit for each `?`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Want {
    /// Put before the pattern, this gives the destination. It ends in a slash.
    pub folder: String,
    pub pattern: String,
    /// At least one member must match.
    pub required: bool,
}

impl Plan {
    /// Checks the options against the data set. An error says what is wrong with them.
    pub fn new(dataset: Dataset, options: &DownloadOptions) -> Result<Self, String> {
        let origin = Location::new(options.from.as_deref().unwrap_or(datasets::home(dataset)))?;
        let packing = origin.packing();
        let mut options = options.clone();
        let named_size = datasets::size_in_name(dataset, &origin.file_name());
        if let (Some(given), Some(named)) = (&options.size, named_size)
            && given != named
        {
            return Err(format!("--size is {given}, but --from names the archive of size {named}"));
        }
        options.size = options.size.or(named_size.map(Into::into));
        // Middlebury's zips have one name at every size, so only a mirror's folders tell them apart.
        let is_size_unknown = match dataset {
            Dataset::Dtu => false,
            Dataset::Middlebury2006 => packing.is_some() || matches!(origin, Location::Local(_)),
            Dataset::MvsSynth => packing.is_some(),
        };
        if is_size_unknown && options.size.is_none() {
            return Err("say with --size which size of images --from holds, so that they are filed under it".into());
        }
        let mut archives = datasets::archives(dataset, &options)?;
        let archives = match packing {
            Some(packing) => {
                let mut wants: Vec<Want> = archives.drain(..).flat_map(|archive| archive.wants).collect();
                wants.sort();
                wants.dedup();
                let archive = Archive { path: origin.file_name(), packing, wants };
                vec![(origin, archive)]
            }
            None => archives.into_iter().map(|archive| (origin.join(&archive), archive)).collect(),
        };
        Ok(Self { dataset, options, archives, is_one_archive: packing.is_some() })
    }
}

impl Location {
    fn new(from: &str) -> Result<Self, String> {
        if from.contains("://") { Url::new(from).map(Self::Remote) } else { Ok(Self::Local(from.into())) }
    }

    fn file_name(&self) -> String {
        match self {
            Self::Local(path) => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            Self::Remote(url) => url.to_string().rsplit('/').next().unwrap_or_default().into(),
        }
    }

    /// `None` for a folder or a mirror.
    fn packing(&self) -> Option<Packing> {
        let name = self.file_name().to_ascii_lowercase();
        match self {
            Self::Local(path) if path.is_dir() => None,
            _ if name.ends_with(".tar.gz") || name.ends_with(".tgz") => Some(Packing::TarGz),
            Self::Local(_) => Some(Packing::Zip),
            Self::Remote(_) => name.ends_with(".zip").then_some(Packing::Zip),
        }
    }

    /// A folder of archives may be laid out as the server is, or flat, as a browser saves them.
    fn join(&self, archive: &Archive) -> Self {
        match self {
            Self::Remote(url) => Self::Remote(url.join(&archive.path)),
            Self::Local(folder) => {
                let (nested, name) = (folder.join(&archive.path), Path::new(&archive.path).file_name());
                let is_flat = archive.packing != Packing::Loose && !nested.exists();
                Self::Local(name.filter(|_| is_flat).map_or(nested, |name| folder.join(name)))
            }
        }
    }
}

impl std::fmt::Display for Location {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Local(path) => path.display().fmt(formatter),
            Self::Remote(url) => url.fmt(formatter),
        }
    }
}

impl Want {
    pub fn new(folder: impl Into<String>, pattern: impl Into<String>) -> Self {
        Self { folder: folder.into(), pattern: pattern.into(), required: true }
    }

    /// Where a member goes, if it matches. Only digits are taken from its name.
    fn destination(&self, member: &[u8]) -> Option<String> {
        let (above, tail) = member.split_at(member.len().checked_sub(self.pattern.len())?);
        let pairs = || self.pattern.bytes().zip(tail.iter().copied());
        let fits = |(wanted, found): (u8, u8)| match wanted {
            b'?' => found.is_ascii_digit(),
            b'/' => is_separator(found),
            _ => wanted.eq_ignore_ascii_case(&found),
        };
        (above.last().copied().is_none_or(is_separator) && pairs().all(fits)).then(|| {
            let name = pairs().map(|(wanted, found)| char::from(if wanted == b'?' { found } else { wanted }));
            self.folder.chars().chain(name).collect()
        })
    }
}

impl std::fmt::Display for Want {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}{}", self.folder, self.pattern)
    }
}

/// Some Windows tools write backslashes.
fn is_separator(byte: u8) -> bool {
    matches!(byte, b'/' | b'\\')
}

/// Picks an archive's members, and keeps track of the wants that none has met.
pub(super) struct Picker<'a> {
    wants: &'a [Want],
    met: Vec<bool>,
}

impl<'a> Picker<'a> {
    pub fn new(wants: &'a [Want]) -> Self {
        Self { wants, met: vec![false; wants.len()] }
    }

    /// Where the member with this path goes, relative to the output folder, if it is wanted.
    pub fn pick(&mut self, member: &[u8]) -> Option<String> {
        self.wants.iter().zip(&mut self.met).find_map(|(want, met)| want.destination(member).inspect(|_| *met = true))
    }

    pub fn missing(&self) -> Vec<String> {
        let missing = self.wants.iter().zip(&self.met).filter(|(want, met)| want.required && !**met);
        missing.map(|(want, _)| want.to_string()).collect()
    }
}
