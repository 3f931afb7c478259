//! Copies of DTU whose images were cut while K, masks or depths were not.

use glam::{DMat3, DVec2, DVec3};
use mvskit_geometry::{Intrinsics, Size, Window};

use super::assemble::Frame;

/// The size of DTU's images.
pub(super) const FULL_SIZE: Size = Size::new(1600, 1200);

/// The size of 2DGS's images, whose middle is the principal point.
pub(super) const CENTRED_SIZE: Size = Size::new(1554, 1162);

struct KnownCopy {
    image_size: Size,
    /// The part of the full frame that the images show.
    window: Window,
    sentence: &'static str,
}

const COPIES: [KnownCopy; 3] = [
    KnownCopy {
        image_size: Size::new(640, 512),
        window: Window { x: 160, y: 88, size: Size::new(1280, 1024) },
        sentence: "This is MVSNet's training copy of DTU: K is moved to the 640x512 images, which are halved and cropped.",
    },
    KnownCopy {
        image_size: Size::new(384, 384),
        window: Window { x: 200, y: 0, size: Size::new(1200, 1200) },
        sentence: "This is MonoSDF's copy of DTU: K is moved to the 384x384 images, which show x = 200 to 1400.",
    },
    KnownCopy {
        image_size: CENTRED_SIZE,
        window: Window { x: 46, y: 38, size: CENTRED_SIZE },
        sentence: "This is 2DGS's copy of DTU: the images lack 46 columns and 38 rows, and K and the masks are cut to match.",
    },
];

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
    let fitted = |frame: &Frame| {
        if frame.image_size.is_some_and(|size| size != image_size) {
            None
        } else if is_full_size_k(frame.k) {
            Some(Intrinsics::from_matrix(frame.k, FULL_SIZE)?.cropped(copy.window).resized(image_size).matrix())
        } else if image_size.width == 640 && is_near(frame.k, DVec2::new(361.5, 360.4), DVec2::new(82.9, 66.4)) {
            // K is for 160x128. It was made by dividing, with no half-pixel shift, and its users multiply it back.
            Some(DMat3::from_diagonal(DVec3::new(4.0, 4.0, 1.0)) * frame.k)
        } else {
            // 2DGS's COLMAP model fits its images already; only the masks are whole.
            (frame.stated_size == Some(CENTRED_SIZE)).then_some(frame.k)
        }
    };
    let matrices = frames.iter().map(fitted).collect::<Option<Vec<DMat3>>>()?;
    for (frame, k) in frames.iter_mut().zip(matrices) {
        (frame.k, frame.stated_size, frame.recipe.dtu_window) = (k, Some(image_size), Some(copy.window));
    }
    Some(copy.sentence)
}
