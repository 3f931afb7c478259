//! Carrying out a plan.

use std::fs::File;
use std::path::{Path, PathBuf};

use mvskit_geometry::Progress;
use rayon::prelude::*;
use serde::Serialize;

use super::folder::{Folder, Member, reading};
use super::http::{Client, Remote};
use super::plan::{Archive, Location, Packing, Picker, Plan};
use super::zipped::{Bytes, Zip};
use super::{Dataset, tarball};
use crate::{Error, Result, write_atomically};

/// The largest zip that is fetched whole for a few of its files: above SampleSet.zip, far below Rectified.zip.
const MAX_WHOLE_ZIP_BYTES: u64 = 10_000_000_000;

/// What a download did, or under `dry_run` would do.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct DownloadReport {
    /// The data set.
    pub dataset: Dataset,
    /// The output folder.
    pub folder: PathBuf,
    /// Whether nothing was written.
    pub dry_run: bool,
    /// What the data set's authors ask of its users.
    pub terms: &'static str,
    /// Each archive or loose file that was used.
    pub archives: Vec<ArchiveReport>,
    /// The files, with `?` for a digit, that were asked for but are not in the one archive named by `from`.
    pub missing: Vec<String>,
}

/// What came from one archive.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct ArchiveReport {
    /// Its path or address.
    pub source: String,
    /// Files put in place. Unknown in a dry run, if the archive must be read whole.
    pub fetched: Option<usize>,
    /// Files that were in place already.
    pub present: usize,
    /// The bytes of the archive that the fetched files needed, if known.
    pub bytes: Option<u64>,
}

/// An archive that has been found, and looked into as far as is cheap.
enum Opened<'a> {
    Zip {
        zip: Zip<'a>,
        present: usize,
    },
    /// It cannot be read in parts.
    Whole(Bytes<'a>),
    /// An earlier run left this many files, and all are as they were.
    Done(usize),
    /// Not looked at until the archives that may hold the same file are unpacked.
    Loose,
}

impl Plan {
    /// Fetches the files into `output`. Every archive is found and every zip's directory checked before the first.
    pub fn run(&self, output: &Path, progress: &dyn Progress) -> Result<DownloadReport> {
        let client = Client::new(self.options.retries, progress);
        let folder = Folder::new(output, self.options.replace, progress);
        let mut transfer = Transfer { plan: self, client: &client, folder, missing: Vec::new() };
        progress.stage("Looking into the archives", self.archives.len() as u64);
        let mut opened = Vec::new();
        for (location, archive) in &self.archives {
            opened.push(transfer.open(location, archive)?);
            progress.advance(1);
        }
        let dry_run = self.options.dry_run;
        if !dry_run {
            transfer.folder.claim()?;
        }
        let mut archives = Vec::new();
        for ((location, archive), opened) in self.archives.iter().zip(opened) {
            archives.extend(transfer.fetch(location, archive, opened)?);
        }
        if !dry_run {
            let wants = self.archives.iter().flat_map(|(_, archive)| &archive.wants);
            let wants = wants.map(ToString::to_string).filter(|want| !transfer.missing.contains(want));
            transfer.folder.finish(wants)?;
        }
        let (dataset, missing) = (self.dataset, transfer.missing);
        Ok(DownloadReport { dataset, folder: output.into(), dry_run, terms: dataset.terms(), archives, missing })
    }
}

struct Transfer<'a> {
    plan: &'a Plan,
    client: &'a Client<'a>,
    folder: Folder<'a>,
    missing: Vec<String>,
}

impl<'a> Transfer<'a> {
    fn find(&self, location: &'a Location) -> Result<Option<Bytes<'a>>> {
        match location {
            Location::Local(path) => Ok(path.is_file().then(|| Bytes::Local(path.clone()))),
            Location::Remote(url) => Ok(self.client.open(url)?.map(Bytes::Remote)),
        }
    }

    fn open(&mut self, location: &'a Location, archive: &Archive) -> Result<Opened<'a>> {
        if archive.packing == Packing::Loose {
            return Ok(Opened::Loose);
        }
        if let Some(count) = self.earlier_files(archive)? {
            return Ok(Opened::Done(count));
        }
        match (archive.packing, self.find(location)?.ok_or_else(|| not_found(location))?) {
            (Packing::Zip, Bytes::Remote(remote)) if !remote.serves_ranges => {
                self.allow_whole(&remote).map(|()| Opened::Whole(Bytes::Remote(remote)))
            }
            (Packing::Zip, bytes) => {
                let mut picker = Picker::new(&archive.wants);
                let mut zip = Zip::open(location.to_string(), bytes, &mut picker)?;
                self.expect_complete(location, &picker, zip.members.len())?;
                Ok(Opened::Zip { present: self.drop_present(&mut zip.members, |member| &member.file)?, zip })
            }
            (_, bytes) => Ok(Opened::Whole(bytes)),
        }
    }

    fn allow_whole(&self, remote: &Remote) -> Result<()> {
        if let Some(len) = remote.len.filter(|&len| len > MAX_WHOLE_ZIP_BYTES) {
            let cause = format!("the server does not serve parts of it, and the whole is {} GB", len / 1_000_000_000);
            return Err(remote.url.error(cause, "Use another mirror, or fetch it whole and give it to --from"));
        }
        self.folder
            .progress
            .warn(&format!("the server does not serve parts of {}, so all of it is needed", remote.url));
        Ok(())
    }

    fn fetch(&mut self, location: &'a Location, archive: &Archive, opened: Opened) -> Result<Option<ArchiveReport>> {
        let dry_run = self.plan.options.dry_run;
        let (fetched, present, bytes) = match opened {
            Opened::Loose => return self.fetch_loose(location, archive),
            Opened::Done(present) => (Some(0), present, Some(0)),
            Opened::Zip { zip, present } => {
                if !dry_run {
                    self.extract(&zip, archive)?;
                }
                let bytes = zip.members.iter().map(|member| member.packed.end - member.packed.start).sum();
                (Some(zip.members.len()), present, Some(bytes))
            }
            Opened::Whole(bytes) if dry_run => (None, 0, bytes.len()),
            Opened::Whole(bytes) => {
                let (fetched, present) = self.fetch_whole(location, archive, &bytes)?;
                (Some(fetched), present, bytes.len())
            }
        };
        Ok(Some(ArchiveReport { source: location.to_string(), fetched, present, bytes }))
    }

    fn extract(&self, zip: &Zip, archive: &Archive) -> Result<()> {
        let total = zip.members.iter().map(|member| member.file.size).sum();
        self.folder.progress.stage(&format!("Taking {} files from {}", zip.members.len(), archive.path), total);
        zip.extract(&self.folder)
    }

    /// Gives the numbers of files fetched and already present.
    fn fetch_whole(&mut self, location: &Location, archive: &Archive, bytes: &Bytes) -> Result<(usize, usize)> {
        let remote = match bytes {
            Bytes::Local(path) => return self.unpack(location, archive, path),
            Bytes::Remote(remote) => remote,
        };
        let spool = self.folder.spool(remote, &plain_name(archive))?;
        let counts = self.unpack(location, archive, &spool);
        // A sound archive is kept until it has been unpacked. A damaged one would fail for ever.
        if matches!(counts, Ok(_) | Err(Error::Fetch { .. })) {
            std::fs::remove_file(&spool).map_err(Error::writing(&spool))?;
        }
        counts
    }

    fn unpack(&mut self, location: &Location, archive: &Archive, path: &Path) -> Result<(usize, usize)> {
        let (name, mut picker) = (location.to_string(), Picker::new(&archive.wants));
        let (all, present);
        if archive.packing == Packing::Zip {
            let mut zip = Zip::open(name, Bytes::Local(path.into()), &mut picker)?;
            all = zip.members.iter().map(|member| member.file.clone()).collect::<Vec<_>>();
            self.expect_complete(location, &picker, all.len())?;
            present = self.drop_present(&mut zip.members, |member| &member.file)?;
            self.extract(&zip, archive)?;
        } else {
            all = tarball::stage(&name, path, &mut picker, &self.folder)?;
            self.expect_complete(location, &picker, all.len())?;
            let mut new = all.clone();
            present = self.drop_present(&mut new, |member| member)?;
            new.par_iter().try_for_each(|member| self.folder.publish(member))?;
        }
        if picker.missing().is_empty() {
            self.record(archive, &all)?;
        }
        Ok((all.len() - present, present))
    }

    fn fetch_loose(&self, location: &'a Location, archive: &Archive) -> Result<Option<ArchiveReport>> {
        let report =
            |fetched, present, bytes| Some(ArchiveReport { source: location.to_string(), fetched, present, bytes });
        let is_required = archive.wants.iter().any(|want| want.required);
        let is_present = self.folder.root.join(&archive.path).is_file();
        if is_present && !(is_required && self.plan.options.replace) {
            return Ok(report(Some(0), 1, Some(0)).filter(|_| is_required));
        }
        if self.plan.options.dry_run {
            return Ok(report(Some(1), 0, None).filter(|_| is_required));
        }
        self.folder.progress.stage(&format!("Fetching {}", archive.path), 0);
        let Some(bytes) = self.find(location)? else {
            if is_required {
                return Err(not_found(location));
            }
            self.folder.progress.warn(&format!("{location} is not there; going on without it"));
            return Ok(None);
        };
        let stage = |content: &mut dyn std::io::Read, path| {
            self.folder.stage(archive.path.clone(), content, reading(path), |_| {})
        };
        let member = match &bytes {
            Bytes::Local(path) => stage(&mut File::open(path).map_err(Error::reading(path))?, path)?,
            Bytes::Remote(remote) => stage(&mut remote.reader(0..u64::MAX), Path::new(&archive.path))?,
        };
        self.folder.publish(&member)?;
        Ok(report(Some(1), 0, Some(member.size)))
    }

    /// Leaves the members that have yet to be put in place, and counts the others.
    fn drop_present<T: Sync>(&self, members: &mut Vec<T>, file: impl Fn(&T) -> &Member + Sync) -> Result<usize> {
        let lacking: Vec<Result<bool>> = members.par_iter().map(|member| self.folder.lacks(file(member))).collect();
        let (count, mut lacking) = (members.len(), lacking.into_iter().collect::<Result<Vec<_>>>()?.into_iter());
        members.retain(|_| lacking.next() == Some(true));
        Ok(count - members.len())
    }

    fn expect_complete(&mut self, location: &Location, picker: &Picker, found: usize) -> Result<()> {
        const SHOWN: usize = 4;
        let mut missing = picker.missing();
        if missing.is_empty() {
            return Ok(());
        }
        let more = missing.len().checked_sub(SHOWN).filter(|&more| more > 0);
        let more = more.map_or_else(String::new, |more| format!(" or {more} more of the files asked for"));
        let cause = format!("it has no {}{more}", missing[..missing.len().min(SHOWN)].join(", "));
        if found == 0 || !self.plan.is_one_archive {
            let fix = "Check that it is the data set's own archive, or ask for less";
            return Err(Error::invalid(location.to_string().as_ref(), cause, fix));
        }
        self.folder.progress.warn(&format!("{location}: {cause}"));
        self.missing.append(&mut missing);
        Ok(())
    }

    /// An archive that was read whole leaves a list of its files, which spares the next run from fetching it again.
    fn record(&self, archive: &Archive, members: &[Member]) -> Result<()> {
        write_atomically(&self.record_path(archive), |out| Ok(serde_json::to_writer(out, members)?))
    }

    fn record_path(&self, archive: &Archive) -> PathBuf {
        let mut key = flate2::Crc::new();
        archive.wants.iter().for_each(|want| key.update(want.to_string().as_bytes()));
        self.folder.work(&format!("{}.{:08x}.json", plain_name(archive), key.sum()))
    }

    /// The number of files that an earlier run took whole for the same wants, if all are still in place.
    fn earlier_files(&self, archive: &Archive) -> Result<Option<usize>> {
        let record = std::fs::read(self.record_path(archive)).ok().filter(|_| !self.plan.options.replace);
        let Some(members) = record.and_then(|json| serde_json::from_slice::<Vec<Member>>(&json).ok()) else {
            return Ok(None);
        };
        let held: Vec<bool> = members.par_iter().map(|member| self.folder.holds(member)).collect::<Result<_>>()?;
        Ok((!held.contains(&false)).then_some(members.len()))
    }
}

fn plain_name(archive: &Archive) -> String {
    archive.path.replace(|letter: char| !letter.is_ascii_alphanumeric() && !"._".contains(letter), "-")
}

fn not_found(location: &Location) -> Error {
    let fix = "Give --from the archive itself, or the folder or mirror that holds it";
    Error::Fetch { url: location.to_string(), cause: "there is no such file".into(), fix: fix.into() }
}
