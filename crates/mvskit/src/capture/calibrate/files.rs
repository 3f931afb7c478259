//! What a calibration leaves in a data set's folder.

use std::path::{Path, PathBuf};

use mvskit_capture::{Calibration, Rig};
use mvskit_geometry::Progress;
use mvskit_io::format::mat::{self, Values};
use mvskit_io::{Error, Unfinished, dtu};
use rayon::prelude::*;

use crate::Result;
use crate::capture::{RIG_FILE, read_rig, write_rig};

const FOLDER: &str = "Calibration/cal18";
/// The file of Bouguet's toolbox, from which the lens of DTU's `Cleaned` images is read.
const LENS_FILE: &str = "Calib_Results_stereo.mat";

/// A folder that holds no calibration, or one of ours, which is replaced whole.
pub struct CalibrationFiles<'a> {
    root: &'a Path,
    earlier: Vec<PathBuf>,
}

impl<'a> CalibrationFiles<'a> {
    pub fn claim(root: &'a Path) -> Result<Self> {
        let mut files = Self { root, earlier: Vec::new() };
        mvskit_io::check_writable(&files.rig())?;
        let is_ours = files.rig().exists();
        if is_ours {
            files.earlier =
                read_rig(&files.rig())?.positions.into_keys().map(|number| files.position(number)).collect();
            files.earlier.push(root.join(FOLDER).join(LENS_FILE));
        }
        let present = root.join(FOLDER).read_dir().into_iter().flatten().flatten();
        let is_calibration = |name: &str| name.starts_with("pos_") || name == LENS_FILE;
        let present = present.filter(|entry| is_calibration(&entry.file_name().to_string_lossy()));
        match present.map(|entry| entry.path()).filter(|path| !files.earlier.contains(path)).min() {
            Some(foreign) => {
                Err(Error::invalid(&foreign, "it is from another calibration", "Give -o another folder").into())
            }
            None => Ok(files),
        }
    }

    pub fn rig(&self) -> PathBuf {
        self.root.join(RIG_FILE)
    }

    fn position(&self, number: u32) -> PathBuf {
        self.root.join(FOLDER).join(format!("pos_{number:03}.txt"))
    }

    pub fn write(&self, rig: &Rig, calibration: &Calibration) -> Result<()> {
        let folder = Some(self.root.join(FOLDER)).filter(|folder| folder.exists() || !rig.positions.is_empty());
        let unfinished = Unfinished::begin(folder)?;
        self.replace(rig, calibration)?;
        Ok(unfinished.finish()?)
    }

    /// Rectified images and references do not follow a calibration that replaces theirs.
    pub fn warn_of_dependants(&self, progress: &dyn Progress) {
        let folders = ["Rectified", "Points"].map(|name| self.root.join(name));
        for folder in folders.iter().filter(|folder| !self.earlier.is_empty() && folder.is_dir()) {
            progress
                .warn(&format!("{} was made with the calibration that this replaces. Make it again", folder.display()));
        }
    }

    /// The order keeps every file listed in the rig that is there, wherever the writing stops.
    fn replace(&self, rig: &Rig, calibration: &Calibration) -> Result<()> {
        for path in self.earlier.iter().filter(|path| path.exists()) {
            std::fs::remove_file(path).map_err(Error::writing(path))?;
        }
        write_rig(&self.rig(), rig)?;
        let (Some(left), Some(right)) = (calibration.cameras.first(), calibration.cameras.last()) else {
            return Ok(());
        };
        let cameras =
            rig.positions.keys().filter_map(|&number| Some((number, rig.camera(rig.photographer(), number)?)));
        let cameras: Vec<_> = cameras.filter(|&(number, _)| number > 0).collect();
        if cameras.is_empty() {
            return Ok(());
        }
        cameras.par_iter().try_for_each(|(number, camera)| dtu::write_projection(&self.position(*number), camera))?;
        let [left, right] = [&left.terms, &right.terms];
        let variables: [(&str, &[usize], Values); 6] = [
            ("fc_left", &[2, 1], Values::Real(&left[..2])),
            ("cc_left", &[2, 1], Values::Real(&left[2..4])),
            ("kc_left", &[5, 1], Values::Real(&left[4..])),
            ("fc_right", &[2, 1], Values::Real(&right[..2])),
            ("cc_right", &[2, 1], Values::Real(&right[2..4])),
            ("kc_right", &[5, 1], Values::Real(&right[4..])),
        ];
        Ok(mat::write(&self.root.join(FOLDER).join(LENS_FILE), &variables)?)
    }
}
