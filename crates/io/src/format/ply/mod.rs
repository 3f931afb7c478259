//! PLY files. Read them with [`read_surface`](super::read_surface).

mod ascii;
mod binary;
mod header;
mod layout;
mod records;
mod write;

use std::path::Path;

use mvskit_geometry::{Bounds, Silent, Surface};

use self::header::{Encoding, Header};
use self::layout::Layout;
pub use self::write::{write, write_cloud, write_commented};
use super::Attributes;
use super::surface::source::Source;
use crate::Result;

/// The comments in a file's header, in lower case.
pub fn read_comments(path: &Path) -> Result<Vec<String>> {
    Ok(Header::read(&Source::open(path, &Silent)?)?.comments)
}

pub(super) fn read(source: &Source, attributes: Attributes) -> Result<Surface> {
    let header = Header::read(source)?;
    let mut layout = Layout::new(&header, attributes).map_err(|cause| source.damaged(cause))?;
    match header.encoding {
        Encoding::Ascii => {
            let surface = ascii::read(source, &header, &layout)?;
            if layout.storage.double || !is_far_out(&surface) {
                return Ok(surface);
            }
            // Scripts declare map coordinates as `float`, and then print more digits than one holds.
            layout.storage.double = true;
            ascii::read(source, &header, &layout)
        }
        Encoding::Binary(order) => binary::read(source, &header, &layout, order),
    }
}

/// Whether most of the surface is a hundred times farther from the origin than it is large.
fn is_far_out(surface: &Surface) -> bool {
    let mut sample = surface.vertices.positions.as_slice().spread_sample(64);
    sample.sort_by(|a, b| b.length().total_cmp(&a.length()));
    let middle = &sample[sample.len() / 4..sample.len() - sample.len() / 4];
    middle.last().is_some_and(|nearest| nearest.length() > 100.0 * Bounds::around(middle.iter().copied()).diagonal())
}
