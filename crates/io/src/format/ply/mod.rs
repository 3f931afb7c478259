//! PLY files. Read them with [`read_surface`](super::read_surface).

mod ascii;
mod binary;
mod header;
mod layout;
mod records;
mod write;

use std::path::Path;

use mvskit_geometry::{Silent, Surface};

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
    let layout = Layout::new(&header, attributes).map_err(|cause| source.damaged(cause))?;
    match header.encoding {
        Encoding::Ascii => ascii::read(source, &header, &layout),
        Encoding::Binary(order) => binary::read(source, &header, &layout, order),
    }
}
