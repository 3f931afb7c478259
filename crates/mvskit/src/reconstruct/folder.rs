//! The output folder, which also remembers enough to resume.
//!
//! A key digests the images, the masks, the cameras and the settings. A finished view has a receipt that digests the key
//! with its three maps, and a draft begins with a digest of the key and its values. Nothing else is reused.

use std::collections::HashSet;
use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use mvskit_geometry::PointCloud;
use mvskit_io::format::{pfm, ply};
use mvskit_io::{Error as IoError, Unfinished, write_atomically};
use mvskit_reconstruct::DepthMaps;
use mvskit_reconstruct::patchmatch::{Draft, Settings, Store};
use mvskit_scene::{Scene, View};
use rayon::prelude::*;
use serde::Serialize;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::{CLOUD, MANIFEST, MESH};
use crate::Result;
use crate::files::receipt;
use crate::fuse::maps::MapFiles;

/// Holds the lock, the receipts and the drafts.
const STATE: &str = ".resume";
const MESH_RECEIPT: &str = "mesh";
/// The release that last changed what the matcher makes of its inputs, or the form of its drafts. Raise it only then:
/// it discards every user's finished maps. The device is no part of the key, as the kernels share one model.
const MAPS_VERSION: &str = "0.3.0";

/// What the maps were made from. Its presence marks the folder as ours.
#[derive(Serialize)]
struct Manifest {
    version: &'static str,
    matching: Settings,
    views: Vec<ViewDigest>,
}

#[derive(Serialize)]
struct ViewDigest {
    id: u32,
    digest: String,
    masked: bool,
    left_out: bool,
}

pub(super) struct Folder {
    pub files: MapFiles,
    manifest: Vec<u8>,
    key: u64,
    /// The views that an earlier run finished.
    pub reused: HashSet<u32>,
    /// The views that have a mask.
    pub masked: HashSet<u32>,
    /// Earlier results stay until the first new one is ready, so that bad input costs nothing.
    claimed: Mutex<Option<Unfinished>>,
    _lock: File,
}

impl Folder {
    pub fn open(root: &Path, scene: &Scene, matching: Settings, left_out: &[u32]) -> Result<Self> {
        let files = MapFiles::ours(root);
        refuse_others_work(&files)?;
        let digests: Vec<Result<_>> = (scene.views().par_iter())
            .map(|view| {
                let range = format!("{:?}", view.depth_range);
                let digest = xxh3_64_with_seed(range.as_bytes(), scene.fingerprint(view)?);
                let mask = scene.mask(view)?;
                let digest =
                    mask.iter().fold(digest, |seed, mask| xxh3_64_with_seed(bytemuck::cast_slice(mask.pixels()), seed));
                let (masked, left_out) = (mask.is_some(), left_out.contains(&view.id));
                Ok(ViewDigest { id: view.id, digest: format!("{digest:016x}"), masked, left_out })
            })
            .collect();
        let manifest = Manifest { version: MAPS_VERSION, matching, views: digests.into_iter().collect::<Result<_>>()? };
        let masked = manifest.views.iter().filter(|view| view.masked).map(|view| view.id).collect();
        let manifest = serde_json::to_vec_pretty(&manifest).expect("the manifest is plain data");
        let (key, _lock) = (xxh3_64(&manifest), lock(root)?);
        let mut folder =
            Self { files, manifest, key, reused: HashSet::new(), masked, claimed: Mutex::default(), _lock };
        let is_intact = |&id: &u32| {
            fs::read_to_string(folder.receipt_path(id))
                .is_ok_and(|kept| folder.receipt(id).is_ok_and(|now| now == kept))
        };
        folder.reused = scene.views().par_iter().map(|view| view.id).filter(is_intact).collect();
        Ok(folder)
    }

    fn state(&self) -> PathBuf {
        self.files.root.join(STATE)
    }

    fn receipt_path(&self, id: u32) -> PathBuf {
        self.state().join(format!("receipts/{id:08}"))
    }

    fn receipt(&self, id: u32) -> Result<String> {
        let digests: Result<Vec<_>> = self.files.paths(id).iter().map(|path| Ok(receipt(path)?.xxh128)).collect();
        Ok(format!("{:016x} {}\n", self.key, digests?.join(" ")))
    }

    fn drafts(&self) -> PathBuf {
        self.state().join("drafts")
    }

    fn draft_path(&self, Draft { stage, view_id, part }: Draft) -> PathBuf {
        self.drafts().join(format!("{stage}/{view_id:08}-{part:?}"))
    }

    /// Removes what other inputs or settings left, so that the folder never holds a mixture.
    fn claim(&self) -> mvskit_io::Result<()> {
        let mut claimed = self.claimed.lock().unwrap_or_else(PoisonError::into_inner);
        if claimed.is_some() {
            return Ok(());
        }
        let unfinished = Unfinished::begin(&self.files.folders()[..1])?;
        let path = self.files.root.join(MANIFEST);
        if !fs::read(&path).is_ok_and(|earlier| earlier == self.manifest) {
            let (mesh, is_our_mesh) = (self.files.root.join(MESH), self.has_our_mesh());
            for stale in results_in(&self.files).into_iter().filter(|path| *path != mesh || is_our_mesh) {
                fs::remove_file(&stale).map_err(IoError::writing(&stale))?;
            }
            write_atomically(&path, |out| std::io::Write::write_all(out, &self.manifest))?;
        }
        *claimed = Some(unfinished);
        Ok(())
    }

    /// A mesh that the user made here by other means is not ours to remove.
    fn has_our_mesh(&self) -> bool {
        let made_mesh = fs::read_to_string(self.state().join(MESH_RECEIPT));
        made_mesh.is_ok_and(|kept| receipt(&self.files.root.join(MESH)).is_ok_and(|now| now.xxh128 == kept))
    }

    /// The same maps give another cloud under other bounds or fusion. The mesh of the earlier one then goes.
    pub fn write_cloud(&self, cloud: &PointCloud) -> mvskit_io::Result<()> {
        let (path, mesh) = (self.files.root.join(CLOUD), self.files.root.join(MESH));
        let digest = || receipt(&path).ok().map(|receipt| receipt.xxh128);
        let meshed = self.has_our_mesh().then(digest);
        ply::write_cloud(&path, cloud)?;
        if meshed.is_some_and(|before| before != digest()) {
            fs::remove_file(&mesh).map_err(IoError::writing(&mesh))?;
        }
        Ok(())
    }

    /// Notes that the folder's mesh is this run's, and so goes when the maps do.
    pub fn claim_mesh(&self) -> Result<()> {
        let hash = receipt(&self.files.root.join(MESH))?.xxh128;
        Ok(write_atomically(&self.state().join(MESH_RECEIPT), |out| std::io::Write::write_all(out, hash.as_bytes()))?)
    }

    /// To be called once every view is finished.
    pub fn declare_whole(&self) -> mvskit_io::Result<()> {
        // A run that was killed after its last view leaves this one nothing to write, and a mark to remove.
        self.claim()?;
        let _ = fs::remove_dir_all(self.drafts());
        self.claimed.lock().unwrap_or_else(PoisonError::into_inner).take().map_or(Ok(()), Unfinished::finish)
    }
}

/// The files in the folder that have the names of our results.
fn results_in(files: &MapFiles) -> Vec<PathBuf> {
    let entries = files.folders().into_iter().filter_map(|folder| folder.read_dir().ok()).flatten().flatten();
    let is_map = |path: &PathBuf| {
        let id = path.file_stem().and_then(|stem| stem.to_str()?.parse().ok());
        id.is_some_and(|id| files.paths(id).contains(path))
    };
    let surfaces = [CLOUD, MESH].map(|name| files.root.join(name)).into_iter().filter(|path| path.exists());
    entries.map(|entry| entry.path()).filter(is_map).chain(surfaces).collect()
}

fn refuse_others_work(files: &MapFiles) -> mvskit_io::Result<()> {
    match results_in(files).into_iter().min() {
        Some(theirs) if !files.root.join(MANIFEST).exists() => Err(IoError::invalid(
            &theirs,
            "it was not made by `reconstruct`, and would be overwritten",
            "Name another output folder",
        )),
        _ => Ok(()),
    }
}

fn lock(root: &Path) -> mvskit_io::Result<File> {
    let state = root.join(STATE);
    let file =
        fs::create_dir_all(&state).and_then(|()| File::create(state.join("lock"))).map_err(IoError::writing(root))?;
    match file.try_lock() {
        Err(TryLockError::WouldBlock) => {
            Err(IoError::invalid(root, "another run is writing there", "Wait for it, or name another output folder"))
        }
        // Some network file systems have no locks.
        _ => Ok(file),
    }
}

impl Store for Folder {
    fn is_finished(&self, view: &View) -> bool {
        self.reused.contains(&view.id)
    }

    fn finish(&self, view: &View, maps: DepthMaps) -> mvskit_scene::Result<()> {
        self.claim()?;
        let [depth, confidence, normal] = self.files.paths(view.id);
        pfm::write_rgb(&normal, &maps.normal_in_cam)?;
        pfm::write(&confidence, &maps.confidence)?;
        pfm::write(&depth, &maps.depth)?;
        let receipt = self.receipt(view.id).map_err(|error| mvskit_scene::Error::Source(error.into()))?;
        Ok(write_checkable(&self.receipt_path(view.id), &[receipt.as_bytes()])?)
    }

    fn has_draft(&self, draft: Draft) -> bool {
        self.load_draft(draft).is_ok()
    }

    fn save_draft(&self, draft: Draft, values: &[f32]) -> mvskit_scene::Result<()> {
        let bytes = bytemuck::cast_slice(values);
        Ok(write_checkable(&self.draft_path(draft), &[&xxh3_64_with_seed(bytes, self.key).to_le_bytes(), bytes])?)
    }

    fn load_draft(&self, draft: Draft) -> mvskit_scene::Result<Vec<f32>> {
        let path = self.draft_path(draft);
        match fs::read(&path).map_err(IoError::reading(&path))?.split_first_chunk() {
            Some((digest, bytes)) if u64::from_le_bytes(*digest) == xxh3_64_with_seed(bytes, self.key) => {
                Ok(bytemuck::pod_collect_to_vec(bytes))
            }
            _ => Err(IoError::invalid(&path, "it changed while the run was using it", "Run the command again").into()),
        }
    }

    fn discard_drafts(&self, stage: usize) {
        let _ = fs::remove_dir_all(self.drafts().join(stage.to_string()));
    }
}

/// Writes a file that is checked against a digest before use, and so need not wait for the disk.
fn write_checkable(path: &Path, parts: &[&[u8]]) -> mvskit_io::Result<()> {
    let write = || {
        path.parent().map(fs::create_dir_all).transpose()?;
        let mut file = File::create(path)?;
        parts.iter().try_for_each(|part| std::io::Write::write_all(&mut file, part))
    };
    write().map_err(IoError::writing(path))
}
