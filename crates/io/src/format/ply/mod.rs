//! PLY files. Read them with [`read_surface`](super::read_surface).

mod ascii;
mod binary;
mod header;
mod layout;
mod records;
mod write;

use mvskit_geometry::Surface;

use self::header::{Encoding, Header};
use self::layout::Layout;
pub use self::write::{write, write_cloud};
use super::Attributes;
use super::surface::source::Source;
use crate::Result;

pub(super) fn read(source: &Source, attributes: Attributes) -> Result<Surface> {
    let header = Header::read(source)?;
    let layout = Layout::new(&header, attributes).map_err(|cause| source.damaged(cause))?;
    match header.encoding {
        Encoding::Ascii => ascii::read(source, &header, &layout),
        Encoding::Binary(order) => binary::read(source, &header, &layout, order),
    }
}
