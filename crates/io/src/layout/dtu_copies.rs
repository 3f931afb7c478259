//! Copies of DTU whose images were cut while K, masks or depths were not.

use std::path::Path;

use glam::{DMat3, DVec2, DVec3};
use mvskit_geometry::{Intrinsics, Size, Window};

use super::folder::file_name;
use super::frame::Frame;

/// The size of DTU's images.
pub(super) const FULL_SIZE: Size = Size::new(1600, 1200);

/// The size of 2DGS's images, whose middle is the principal point.
pub(super) const CENTRED_SIZE: Size = Size::new(1554, 1162);

struct KnownCopy {
    image_size: Size,
    /// The part of the full frame that the images show.
    window: Window,
    /// K for the images, if the frame bears this copy's marks. Any crop can have its size, and DTU's K.
    fit: fn(&Self, &Frame) -> Option<DMat3>,
    /// Its maps were resized by multiplying K, with no half-pixel shift.
    depth_is_strided: bool,
    sentence: &'static str,
}

const COPIES: [KnownCopy; 3] = [
    KnownCopy {
        image_size: Size::new(640, 512),
        window: Window { x: 160, y: 88, size: Size::new(1280, 1024) },
        fit: KnownCopy::fit_mvsnet,
        depth_is_strided: true,
        sentence: "This is MVSNet's training copy of DTU: K is moved to the 640x512 images, which are halved and cropped.",
    },
    KnownCopy {
        image_size: Size::new(384, 384),
        window: Window { x: 200, y: 0, size: Size::new(1200, 1200) },
        fit: KnownCopy::fit_monosdf,
        depth_is_strided: false,
        sentence: "This is MonoSDF's copy of DTU: K is moved to the 384x384 images, which show x = 200 to 1400.",
    },
    KnownCopy {
        image_size: CENTRED_SIZE,
        window: Window { x: 46, y: 38, size: CENTRED_SIZE },
        fit: KnownCopy::fit_2dgs,
        depth_is_strided: false,
        sentence: "This is 2DGS's copy of DTU: the images lack 46 columns and 38 rows, and K and the masks are cut to match.",
    },
];

impl KnownCopy {
    /// The full frame's K, cut to the window. `None` for another K, or one that is stated to fit the images.
    fn cut_k(&self, frame: &Frame) -> Option<Intrinsics> {
        let is_whole = is_full_size_k(frame.k) && frame.stated_size != Some(self.image_size);
        Some(Intrinsics::from_matrix(frame.k, FULL_SIZE).filter(|_| is_whole)?.cropped(self.window))
    }

    /// Its owners resize by multiplying K. No crop of DTU has so short a focal length as their K for 160x128.
    fn fit_mvsnet(&self, frame: &Frame) -> Option<DMat3> {
        let times = |factor: f64, k: DMat3| DMat3::from_diagonal(DVec3::new(factor, factor, 1.0)) * k;
        if is_near(frame.k, DVec2::new(361.5, 360.4), DVec2::new(82.9, 66.4)) {
            return (frame.stated_size != Some(self.image_size)).then(|| times(4.0, frame.k));
        }
        let is_marked = image_is(frame, |image| lower_name(image).starts_with("rect_"));
        Some(times(0.5, self.cut_k(frame).filter(|_| is_marked)?.matrix()))
    }

    fn fit_monosdf(&self, frame: &Frame) -> Option<DMat3> {
        let is_marked = image_is(frame, |image| lower_name(image).contains("_rgb."));
        Some(self.cut_k(frame).filter(|_| is_marked)?.resized(self.image_size).matrix())
    }

    /// It has IDR's `cameras.npz` beside COLMAP's `images`. Its COLMAP model fits already; only the masks are whole.
    fn fit_2dgs(&self, frame: &Frame) -> Option<DMat3> {
        if frame.stated_size == Some(self.image_size) {
            return (frame.k.z_axis.truncate().distance(DVec2::new(777.0, 581.0)) < 3.0).then_some(frame.k);
        }
        let is_marked = lower_name(&frame.recipe.files.camera).ends_with(".npz")
            && image_is(frame, |image| image.parent().is_some_and(|folder| lower_name(folder) == "images"));
        Some(self.cut_k(frame).filter(|_| is_marked)?.matrix())
    }
}

fn lower_name(path: &Path) -> String {
    file_name(path).to_lowercase()
}

/// A camera without an image goes with the others.
fn image_is(frame: &Frame, test: fn(&Path) -> bool) -> bool {
    frame.recipe.files.image.as_deref().is_none_or(test)
}

/// Whether K is that of DTU's camera at 1600x1200, of which each position has its own rounding.
pub(super) fn is_full_size_k(k: DMat3) -> bool {
    is_near(k, DVec2::new(2892.3, 2883.2), DVec2::new(823.2, 619.1))
}

fn is_near(k: DMat3, focal_px: DVec2, centre_px: DVec2) -> bool {
    DVec2::new(k.x_axis.x, k.y_axis.y).distance(focal_px) < 1.0 && k.z_axis.truncate().distance(centre_px) < 1.5
}

/// If the frames are those of a known copy, fits K and the maps to the images, and says so.
pub(super) fn undo(frames: &mut [Frame]) -> Option<&'static str> {
    let image_size = frames.iter().find_map(|frame| frame.image_size)?;
    let copy = COPIES.iter().find(|copy| copy.image_size == image_size)?;
    let fitted =
        |frame: &Frame| (copy.fit)(copy, frame).filter(|_| frame.image_size.is_none_or(|size| size == image_size));
    let matrices = frames.iter().map(fitted).collect::<Option<Vec<DMat3>>>()?;
    for (frame, k) in frames.iter_mut().zip(matrices) {
        (frame.k, frame.stated_size, frame.recipe.dtu_window) = (k, Some(image_size), Some(copy.window));
        frame.recipe.depth_is_strided |= copy.depth_is_strided;
    }
    Some(copy.sentence)
}
