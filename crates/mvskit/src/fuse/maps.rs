//! Finding the maps that a method wrote.

use std::path::{Path, PathBuf};

use mvskit_geometry::Image;
use mvskit_io::check_finished;
use mvskit_io::format::pfm;
use mvskit_reconstruct::fusion::MapSource;
use mvskit_scene::{Result, View};

/// A folder, and what follows the view's eight digits in the file's name.
type Place = (&'static str, &'static str);

/// Where depth, confidence and normal maps lie below one root. The first form is the one that we write.
const FORMS: [[Place; 3]; 4] = [
    [("depth_est", ""), ("confidence", ""), ("normal", "")],
    [("depth_est_0", ""), ("confidence_0", ""), ("normal_0", "")],
    [("", "_init"), ("", "_prob"), ("", "_normal")],
    [("", ""), ("confidence", ""), ("normal", "")],
];

/// One method's maps for a scene.
pub(crate) struct MapFiles {
    pub root: PathBuf,
    form: [Place; 3],
}

impl MapFiles {
    /// The maps that `reconstruct` writes below `root`.
    pub fn ours(root: &Path) -> Self {
        Self { root: root.into(), form: FORMS[0] }
    }

    /// The maps of `views` in or below `folder`.
    pub fn find(folder: &Path, views: &[View]) -> mvskit_io::Result<Self> {
        let whole_path =
            folder.read_dir().and_then(|_| folder.canonicalize()).map_err(mvskit_io::Error::reading(folder))?;
        // Given the depth folder itself, the other maps lie beside it.
        let is_depth_folder = FORMS[..2].iter().any(|form| whole_path.ends_with(form[0].0));
        let root = whole_path.parent().filter(|_| is_depth_folder).unwrap_or(folder);
        let forms = FORMS.into_iter().filter(|form| !is_depth_folder || whole_path.ends_with(form[0].0));
        let mut candidates = forms.map(|form| Self { root: root.into(), form });
        let found = candidates.find(|files| views.iter().any(|view| files.has_depth(view)));
        check_finished(&found.as_ref().unwrap_or(&Self::ours(root)).folders()[0])?;
        found.ok_or_else(|| {
            let id = views.first().map_or(0, |view| view.id);
            let fix = format!("Give the folder that holds depth_est/{id:08}.pfm, {id:08}_init.pfm or {id:08}.pfm");
            mvskit_io::Error::invalid(folder, "it has no PFM depth map of this scene's views", fix)
        })
    }

    /// The depth, confidence and normal map of the view with `id`, whether they exist or not.
    pub fn paths(&self, id: u32) -> [PathBuf; 3] {
        self.form.map(|(folder, suffix)| self.root.join(folder).join(format!("{id:08}{suffix}.pfm")))
    }

    pub fn folders(&self) -> [PathBuf; 3] {
        self.form.map(|(folder, _)| self.root.join(folder))
    }

    pub fn has_depth(&self, view: &View) -> bool {
        self.paths(view.id)[0].exists()
    }
}

impl MapSource for MapFiles {
    fn depth(&self, view: &View) -> Result<Image<f32>> {
        Ok(pfm::read(&self.paths(view.id)[0])?)
    }

    fn confidence(&self, view: &View) -> Result<Option<Image<f32>>> {
        let [_, path, _] = self.paths(view.id);
        Ok(path.exists().then(|| pfm::read(&path)).transpose()?)
    }

    fn normal_in_cam(&self, view: &View) -> Result<Option<Image<[f32; 3]>>> {
        let [_, _, path] = self.paths(view.id);
        Ok(path.exists().then(|| pfm::read_rgb(&path)).transpose()?)
    }
}
