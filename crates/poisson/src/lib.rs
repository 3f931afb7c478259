//! Screened Poisson surface reconstruction (Kazhdan and Hoppe, 2013).
//!
//! The points become a function that rises by 1 across the surface, along the normals, and is pulled to 0 at each
//! point. It is trilinear on a hierarchy of sparse bricks, which is fine only where the points are dense. The levels
//! are solved from coarse to fine, and one level set is extracted across all of them.
//!
//! Every sum has a fixed order and no multiplication is fused, so a mesh is the same on any number of threads and
//! with any instruction set.

mod colour;
mod density;
mod domain;
mod error;
mod extract;
mod field;
mod grid;
mod normals;
mod relax;
mod samples;
mod settings;
mod solve;
mod splat;
mod trim;

pub use error::{Error, Result};
pub use normals::estimate_normals;
pub use settings::Settings;

use glam::Vec3;
use mvskit_geometry::{Camera, PointCloud, PositionSlice, Positions, Progress, Rgb, Surface};
use rayon::prelude::*;
use serde::Serialize;

use crate::colour::Palette;
use crate::density::Density;
use crate::domain::{Domain, level_of_depth};
use crate::samples::Pyramid;

/// The most points that one cloud may hold.
pub const MAX_POINTS: usize = 250_000_000;
/// Fewer points, or fewer occupied cells, describe no surface.
pub const MIN_POINTS: usize = 10;

/// Points, with one normal and one colour each where present.
#[derive(Debug, Clone, Copy)]
pub struct Cloud<'a> {
    /// The points. Those that are not finite are left out.
    pub positions: PositionSlice<'a>,
    /// Normals of any length, pointing out of the object.
    pub normals: Option<&'a [[f32; 3]]>,
    /// sRGB colours.
    pub colors: Option<&'a [Rgb]>,
}

impl<'a> From<&'a PointCloud> for Cloud<'a> {
    fn from(cloud: &'a PointCloud) -> Self {
        Self {
            positions: cloud.positions.as_slice(),
            normals: cloud.normals.as_deref(),
            colors: cloud.colors.as_deref(),
        }
    }
}

/// A mesh, and how it came about.
#[derive(Debug, Clone, PartialEq)]
pub struct Reconstruction {
    /// The mesh, at the precision of the cloud. Triangles run anticlockwise seen from outside.
    pub surface: Surface,
    /// For each vertex, the depth at which the cloud around it has [`Settings::samples_per_node`] points in a cell.
    pub densities: Vec<f32>,
    /// The figures that the command reports.
    pub summary: Summary,
}

/// What became of the cloud.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Summary {
    /// Which points were used.
    pub points: PointCounts,
    /// Where the normals came from.
    pub normals: NormalSource,
    /// The side of a cell at [`Settings::depth`], in the cloud's unit.
    pub cell_size: f64,
    /// The median density of the cloud, as a depth. Greater depths add little, and greater trims leave little.
    pub median_density: f32,
    /// The density at which the mesh was trimmed.
    pub trim: Option<f32>,
}

/// The points of the input: each is used, or left out for one reason.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct PointCounts {
    /// All of them.
    pub input: usize,
    /// Those that shaped the mesh.
    pub used: usize,
    /// Those with a coordinate that is NaN or infinite.
    pub not_finite: usize,
    /// Those so far from the rest that a grid around both would resolve nothing.
    pub far: usize,
    /// Those whose normal is zero or not finite, in a cloud whose other normals were used.
    pub without_normal: usize,
}

/// Where normals came from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum NormalSource {
    /// The cloud had them.
    Cloud,
    /// They were estimated, and turned towards the cameras that see them.
    Cameras,
    /// They were estimated, and turned to agree with their neighbours.
    Propagation,
}

/// A mesh in the domain's coordinates.
#[derive(Default)]
struct Mesh {
    positions: Vec<Vec3>,
    /// Empty for a cloud without colours.
    colours: Vec<Rgb>,
    densities: Vec<f32>,
    triangles: Vec<[u32; 3]>,
}

/// Meshes a cloud. `cameras` may be empty, and serve only to orient normals that have to be estimated.
pub fn reconstruct(
    cloud: Cloud,
    cameras: &[Camera],
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<Reconstruction> {
    settings.check()?;
    progress.stage("Sorting points", 0);
    let cloud = Cloud { normals: samples::usable_normals(cloud, settings, progress)?, ..cloud };
    let (domain, used, points) = Domain::around(cloud, progress)?;
    let (pyramid, given_normals) = Pyramid::new(cloud, used, &domain, level_of_depth(settings.depth), progress)?;
    let (normals, source) = if cloud.normals.is_some() {
        if !settings.trust_normals {
            samples::check_oriented(&given_normals)?;
        }
        (given_normals, NormalSource::Cloud)
    } else {
        drop(given_normals);
        let centres: Vec<_> =
            pyramid.finest().par_iter().map(|sample| domain.to_world(sample.position).to_array()).collect();
        let normals = estimate_normals(PositionSlice::F64(&centres), cameras, settings.normal_neighbours, progress)?;
        let source = if cameras.is_empty() { NormalSource::Propagation } else { NormalSource::Cameras };
        (normals.into_iter().map(Vec3::from_array).collect(), source)
    };

    progress.check()?;
    progress.stage("Measuring density", 0);
    let density = Density::new(&pyramid, settings.samples_per_node);
    progress.check()?;
    let sources = splat::Sources::new(&pyramid, normals, &density);
    let median_density = sources.median_depth;
    let solution = solve::solve(&pyramid, sources, settings.point_weight, progress)?;

    progress.stage("Extracting the surface", 0);
    let palette = cloud.colors.map(|_| Palette::new(&solution.grid, &pyramid));
    let patches = extract::patches(&solution, palette.as_ref(), progress)?;
    drop((solution, palette));
    drop(pyramid);
    let mut mesh = extract::weld(patches)?;
    mesh.densities = mesh.positions.par_iter().map(|&position| density.at(position).depth()).collect();
    if mesh.triangles.is_empty() {
        return Err(Error::NoSurface);
    }
    progress.check()?;

    let trim = settings.trim_for(median_density);
    if let Some(trim) = trim {
        mesh = trim::trim(mesh, trim, settings.island_ratio);
        if mesh.triangles.is_empty() {
            return Err(Error::TrimmedAway { trim, median_density });
        }
        if trim > median_density {
            progress.warn(&format!(
                "trimming at {trim} cuts away most of the cloud, whose median density is {median_density:.1}. \
                 Give a lower --trim, or --auto-trim"
            ));
        }
    }

    let in_world = mesh.positions.par_iter().map(|&position| domain.to_world(position));
    let positions = match cloud.positions {
        PositionSlice::F32(_) => Positions::F32(in_world.map(|point| point.as_vec3().to_array()).collect()),
        PositionSlice::F64(_) => Positions::F64(in_world.map(|point| point.to_array()).collect()),
    };
    let vertices = PointCloud { positions, normals: None, colors: cloud.colors.map(|_| mesh.colours) };
    Ok(Reconstruction {
        surface: Surface { vertices, triangles: mesh.triangles },
        densities: mesh.densities,
        summary: Summary { points, normals: source, cell_size: domain.cell_size(settings.depth), median_density, trim },
    })
}
