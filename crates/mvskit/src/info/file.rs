//! Describing single files.

use std::path::Path;

use mvskit_geometry::{Bounds, Camera, Image, Size};
use mvskit_io::format::{Attributes, exr, mat, npz, pfm, picture, read_surface};
use mvskit_io::layout::{self, mvsnet};
use mvskit_scene::DepthRange;
use serde::Serialize;

use super::Info;
use crate::{Progress, Result};

/// A point cloud or a mesh.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct SurfaceInfo {
    /// The number of points.
    pub vertices: usize,
    /// 0 for a cloud. Polygons count as the triangles that they split into.
    pub triangles: usize,
    /// The points with a coordinate that is infinite or NaN.
    pub non_finite: usize,
    /// Whether the points have normals.
    pub normals: bool,
    /// Whether the points have colours.
    pub colors: bool,
    /// The lowest and highest corner around the finite points.
    pub bounds: Option<[[f64; 3]; 2]>,
}

/// A map's values as stored.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct MapInfo {
    /// Its size.
    pub size: Size,
    /// The least finite value.
    pub min: Option<f32>,
    /// The greatest finite value.
    pub max: Option<f32>,
    /// The values that are 0, which in a depth map means unknown.
    pub zero: usize,
    /// The infinite values: the sky, or an unknown disparity.
    pub infinite: usize,
    /// The values that are NaN.
    pub nan: usize,
}

/// A pinhole camera that looks along +z with y down, and has pixel centres at integers.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CameraInfo {
    /// K, row by row.
    pub k: [[f64; 3]; 3],
    /// The pose, row by row.
    pub cam_from_world: [[f64; 4]; 4],
    /// The centre of projection in the world.
    pub centre: [f64; 3],
    /// The data set's least and greatest depth.
    pub depth_range: Option<[f64; 2]>,
}

impl CameraInfo {
    pub(super) fn new(camera: &Camera, depth_range: Option<DepthRange>) -> Self {
        Self {
            k: camera.intrinsics.matrix().transpose().to_cols_array_2d().map(|row| row.map(|entry| entry + 0.0)),
            cam_from_world: layout::rows(camera.cam_from_world.affine()),
            centre: (camera.centre_in_world() + 0.0).into(),
            depth_range: depth_range.map(|range| [range.near, range.far]),
        }
    }
}

/// `None` for a file that may stand for a whole scene.
pub(super) fn describe(path: &Path, progress: &dyn Progress) -> Result<Option<Info>> {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let (stem, extension) = name.rsplit_once('.').unwrap_or((&name, ""));
    Ok(Some(match extension {
        _ if layout::is_scene_file(&name) => return Ok(None),
        "pfm" => match pfm::read(path) {
            Ok(values) => map(&values),
            Err(error) => Info::Image { size: pfm::read_rgb(path).map_err(|_| error)?.size() },
        },
        "exr" => map(&exr::read(path)?),
        "npy" => map(&npz::read_map(path)?),
        "mat" if stem.starts_with("plane") => {
            let [plane] = mat::read(path, ["P"])?;
            let mut values = plane.values();
            Info::Plane { plane: std::array::from_fn(|_| values.next().unwrap_or(f64::NAN)) }
        }
        "mat" => {
            let [mask, side] = mat::read(path, ["ObsMask", "Res"])?;
            Info::ObservabilityMask {
                shape: std::array::from_fn(|axis| mask.shape().get(axis).copied().unwrap_or(1)),
                voxel_mm: side.values().next().unwrap_or(f64::NAN),
                observed: mask.into_mask().iter().filter(|voxel| **voxel != 0).count(),
            }
        }
        "txt" if stem.starts_with("pair") => {
            let pairs = mvsnet::read_pairs(path)?;
            Info::Pairs { views: pairs.len(), sources: pairs.values().map(Vec::len).max().unwrap_or(0) }
        }
        "txt" => {
            let (camera, depth_range) = layout::read_camera(path)?;
            Info::Camera(CameraInfo::new(&camera, depth_range))
        }
        _ if picture::EXTENSIONS.contains(&extension) => Info::Image { size: picture::read_rgb(path)?.size() },
        "ply" | "obj" => surface(path, progress)?,
        _ => {
            let fix = "Give a scene's folder, or a PLY, OBJ, PFM, EXR, NPY, MAT, image or camera file";
            return Err(mvskit_io::Error::invalid(path, "its extension is not known", fix).into());
        }
    }))
}

fn surface(path: &Path, progress: &dyn Progress) -> Result<Info> {
    let surface = read_surface(path, Attributes::All, progress)?;
    let cloud = &surface.vertices;
    let mut finite = 0;
    let bounds = Bounds::around(cloud.positions.iter().filter(|point| point.is_finite()).inspect(|_| finite += 1));
    Ok(Info::Surface(SurfaceInfo {
        vertices: cloud.positions.len(),
        triangles: surface.triangles.len(),
        non_finite: cloud.positions.len() - finite,
        normals: cloud.normals.is_some(),
        colors: cloud.colors.is_some(),
        bounds: (finite > 0).then(|| [bounds.min.into(), bounds.max.into()]),
    }))
}

fn map(map: &Image<f32>) -> Info {
    let finite = || map.pixels().iter().copied().filter(|value| value.is_finite());
    let count = |test: fn(f32) -> bool| map.pixels().iter().filter(|value| test(**value)).count();
    Info::Map(MapInfo {
        size: map.size(),
        min: finite().reduce(f32::min),
        max: finite().reduce(f32::max),
        zero: count(|value| value == 0.0),
        infinite: count(f32::is_infinite),
        nan: count(f32::is_nan),
    })
}
