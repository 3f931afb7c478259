//! `mvskit mesh`: a screened Poisson mesh of a cloud.

use std::path::{Path, PathBuf};
use std::time::Instant;

use mvskit_geometry::{Camera, PointCloud, Progress};
use mvskit_io::format::{Attributes, ply, read_surface};
use mvskit_io::layout::{self, OpenOptions};
use mvskit_poisson::{NormalSource, Settings, Summary};
use serde::{Deserialize, Serialize};

use crate::files::{check_outputs, extension};
use crate::{Error, Result};

/// How to mesh a cloud.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MeshOptions {
    /// The parameters of the reconstruction.
    pub settings: Settings,
    /// The scene whose cameras orient the normals, where those are estimated.
    pub scene: Option<PathBuf>,
    /// How to open that scene.
    pub open: OpenOptions,
}

/// What [`mesh`] made.
#[derive(Debug, Clone, Serialize)]
pub struct MeshReport {
    /// The file that was written.
    pub output: PathBuf,
    /// Its vertices.
    pub vertices: usize,
    /// Its triangles.
    pub triangles: usize,
    /// What became of the cloud.
    #[serde(flatten)]
    pub summary: Summary,
    /// The parameters that were used.
    pub settings: Settings,
    /// How long it took.
    pub seconds: MeshSeconds,
}

/// Wall times.
#[derive(Debug, Clone, Copy, Serialize)]
pub struct MeshSeconds {
    /// From the cloud in memory to the mesh in memory.
    pub meshing: f64,
}

/// Meshes the points of a PLY or OBJ file, and writes the mesh as binary PLY.
///
/// ```no_run
/// use mvskit::mesh::{MeshOptions, mesh};
/// use mvskit::poisson::Settings;
///
/// let options = MeshOptions { settings: Settings { auto_trim: true, ..Default::default() }, ..Default::default() };
/// let report = mesh("cloud.ply".as_ref(), "mesh.ply".as_ref(), &options, &mvskit::Silent)?;
/// println!("{} triangles", report.triangles);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub fn mesh(cloud: &Path, output: &Path, options: &MeshOptions, progress: &dyn Progress) -> Result<MeshReport> {
    options.settings.check().map_err(|error| Error::Options(error.to_string()))?;
    check_outputs([output], [cloud])?;
    if extension(output) != "ply" {
        return Err(Error::Options(format!(
            "cannot write {}: meshes are written as PLY. Name a .ply file",
            output.display()
        )));
    }
    let cameras: Vec<Camera> = match &options.scene {
        Some(scene) => {
            layout::open(scene, &options.open, progress)?.scene.views().iter().map(|view| view.camera).collect()
        }
        None if options.open == OpenOptions::default() => Vec::new(),
        None => {
            return Err(Error::Options(
                "flags that choose a scene, such as --scan and --views, need --scene. Add it, or drop them".into(),
            ));
        }
    };
    progress.stage("Reading the cloud", 0);
    let points = read_surface(cloud, Attributes::All, progress)?.vertices;
    let report = write_mesh(points, cloud, &cameras, output, &options.settings, progress)?;
    if options.scene.is_some() && matches!(report.summary.normals, NormalSource::Cloud) {
        progress.warn(&format!(
            "--scene had no effect, because {} has normals. Add --estimate-normals to replace them",
            cloud.display()
        ));
    }
    Ok(report)
}

/// Meshes a cloud that is in memory. Errors name it as `cloud_path`.
pub(crate) fn write_mesh(
    cloud: PointCloud,
    cloud_path: &Path,
    cameras: &[Camera],
    output: &Path,
    settings: &Settings,
    progress: &dyn Progress,
) -> Result<MeshReport> {
    let start = Instant::now();
    let made =
        mvskit_poisson::reconstruct((&cloud).into(), cameras, settings, progress).map_err(Error::on(cloud_path))?;
    let seconds = MeshSeconds { meshing: start.elapsed().as_secs_f64() };
    progress.stage("Writing the mesh", 0);
    ply::write(output, &made.surface)?;
    Ok(MeshReport {
        output: output.into(),
        vertices: made.surface.vertices.positions.len(),
        triangles: made.surface.triangles.len(),
        summary: made.summary,
        settings: *settings,
        seconds,
    })
}
