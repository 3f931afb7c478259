//! Reading files whole, within the limits.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use mvskit_geometry::Size;

use crate::{Error, Result};

/// For a camera file or a result. That of all 124 scans takes 70 MB.
pub const MAX_TEXT_BYTES: u64 = 1 << 30;
/// For an image or a map: room for three floats at each of [`MAX_PIXELS`].
pub(crate) const MAX_IMAGE_BYTES: u64 = 4 << 30;
/// 16384 squared.
pub(crate) const MAX_PIXELS: usize = 1 << 28;

/// The content of a file or a pipe, unless it has more than `max_bytes`, which is a whole number of MiB.
pub fn read_whole(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let failed = Error::reading(path);
    let file = File::open(path).map_err(failed)?;
    let stated = file.metadata().map_err(failed)?.len();
    let mut bytes = Vec::new();
    if stated <= max_bytes {
        bytes.try_reserve_exact(stated as usize).map_err(|cause| failed(cause.into()))?;
        file.take(max_bytes + 1).read_to_end(&mut bytes).map_err(failed)?;
    }
    if stated.max(bytes.len() as u64) > max_bytes {
        let (shift, unit) = if max_bytes >= 1 << 30 { (30, "GiB") } else { (20, "MiB") };
        let cause = format!("it is over the limit of {} {unit}", max_bytes >> shift);
        return Err(Error::invalid(path, cause, "Check that this is the right file"));
    }
    Ok(bytes)
}

/// Refuses an image size that the file at `path` states, if it is empty or past the limit.
pub fn check_size(path: &Path, size: Size) -> Result<Size> {
    if (1..=MAX_PIXELS).contains(&size.width.saturating_mul(size.height)) {
        return Ok(size);
    }
    let cause = format!("it gives the image size {size}, and the limit is 1 to 2^28 pixels");
    Err(Error::invalid(path, cause, "Check that the file is undamaged, or make the images smaller"))
}
