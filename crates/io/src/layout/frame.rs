//! What a layout's files say about one view, and the camera that follows from it.

use glam::{DAffine3, DMat3};
use mvskit_geometry::{Camera, Intrinsics, Rigid, Size};
use mvskit_scene::DepthRange;

use super::folder::file_name;
use super::source::Recipe;
use super::{ViewFiles, dtu_copies};
use crate::format::picture;
use crate::{Error, Result, check_size};

/// One view as its files give it, not yet checked.
#[derive(Debug, Clone)]
pub(super) struct Frame {
    pub id: u32,
    pub name: String,
    /// With pixel centres at integers.
    pub k: DMat3,
    /// The image size that the camera file says K is for.
    pub stated_size: Option<Size>,
    /// The size of the image file.
    pub image_size: Option<Size>,
    /// May be rounded or mirrored.
    pub cam_from_world: DAffine3,
    pub depth_range: Option<DepthRange>,
    pub neighbour_ids: Vec<u32>,
    pub recipe: Recipe,
}

impl Frame {
    /// Reads the image's header.
    pub fn new(id: u32, files: ViewFiles, k: DMat3, cam_from_world: DAffine3) -> Result<Self> {
        Ok(Self {
            id,
            name: files.image.as_deref().map_or_else(|| format!("view {id}"), file_name),
            k,
            stated_size: None,
            image_size: files.image.as_deref().map(picture::read_size).transpose()?,
            cam_from_world,
            depth_range: None,
            neighbour_ids: Vec::new(),
            recipe: Recipe { files, ..Recipe::default() },
        })
    }

    /// From P = K [R | t], at any scale.
    pub fn from_projection(id: u32, files: ViewFiles, projection: DAffine3) -> Result<Self> {
        let camera = Camera::from_projection(projection, dtu_copies::FULL_SIZE).ok_or_else(|| {
            let cause = format!("the projection matrix of view {id} is singular");
            Error::invalid(&files.camera, cause, "Restore the file from its source")
        })?;
        Self::new(id, files, camera.intrinsics.matrix(), camera.cam_from_world.affine())
    }

    /// Without an image, the size that is stated or that K suggests.
    fn size(&self) -> Size {
        let around_centre = |centre: f64| (2.0 * centre + 1.0).round().clamp(1.0, 65535.0) as usize;
        let guess = Size::new(around_centre(self.k.z_axis.x), around_centre(self.k.z_axis.y));
        self.image_size.or(self.stated_size).unwrap_or(if dtu_copies::is_full_size_k(self.k) {
            dtu_copies::FULL_SIZE
        } else {
            guess
        })
    }

    fn invalid(&self, cause: &str, fix: impl Into<String>) -> Error {
        Error::invalid(&self.recipe.files.camera, format!("for {}, {cause}", self.name), fix)
    }

    pub fn camera(&self, k_size: Option<Size>) -> Result<Camera> {
        let size = check_size(&self.recipe.files.camera, self.size())?;
        if let Some(stated) = self.stated_size.filter(|&stated| stated != size && k_size.is_none()) {
            let fix = format!("If the images are the whole frame resized, pass --k-size {stated}");
            return Err(self.invalid(&format!("K is for {stated} but the image is {size}"), fix));
        }
        let intrinsics = Intrinsics::from_matrix(self.k, k_size.unwrap_or(size)).ok_or_else(|| {
            let cause = "K is not upper triangular with positive focal lengths";
            self.invalid(cause, "Write it row by row, with the principal point in the last column")
        })?;
        let cam_from_world = Rigid::nearest(self.cam_from_world).ok_or_else(|| {
            let determinant = self.cam_from_world.matrix3.determinant();
            let cause = format!("the pose's 3x3 part is not a rotation (its determinant is {determinant:.4})");
            self.invalid(&cause, "Give a rotation and a translation, without scale or K")
        })?;
        let resize = self.image_size.is_some() && intrinsics.size != size;
        let camera = Camera { intrinsics: if resize { intrinsics.resized(size) } else { intrinsics }, cam_from_world };
        Some(camera).filter(|camera| camera.projection().is_finite()).ok_or_else(|| {
            self.invalid("K or the translation is too large to compute with", "Restore the file from its source")
        })
    }
}
