//! Reads a cloud or mesh, and prints its numbers of vertices and triangles and the seconds that reading took.

use std::path::PathBuf;
use std::time::Instant;

use mvskit_geometry::Silent;
use mvskit_io::format::{Attributes, read_surface};

fn main() -> Result<(), String> {
    let path = PathBuf::from(std::env::args_os().nth(1).ok_or("give a PLY or OBJ file")?);
    let start = Instant::now();
    let surface = read_surface(&path, Attributes::PositionsOnly, &Silent).map_err(|error| error.to_string())?;
    println!("{} {} {:.4}", surface.vertices.positions.len(), surface.triangles.len(), start.elapsed().as_secs_f64());
    Ok(())
}
