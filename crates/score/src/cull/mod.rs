//! Cleaning a mesh with object masks before scoring, as neural-surface papers do.
//!
//! None of this is DTU's protocol, and the presets do not give comparable scores.

mod silhouette;
mod topology;

use glam::{DAffine3, DVec2, DVec3};
use mvskit_geometry::{Camera, Image, Progress, Size, Surface};
use mvskit_render::Mesh;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use self::silhouette::{Bits, Dilation, shrink_bicubic};
use crate::rounding::round_half_even;
use crate::{Error, Result};

/// Smaller components are dropped by [`CullPreset::Sparseneus`].
const MIN_COMPONENT_TRIANGLES: f64 = 500.0;

/// Whose culling script to follow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum CullPreset {
    /// 2D Gaussian Splatting.
    #[serde(rename = "2dgs")]
    TwoDgs,
    /// MonoSDF.
    Monosdf,
    /// Gaussian Opacity Fields.
    Gof,
    /// NeuralWarp.
    Neuralwarp,
    /// NeuS, for models trained without masks.
    Neus,
    /// SparseNeuS and VolRecon.
    Sparseneus,
}

/// One view's camera and dilated mask.
pub struct Silhouette {
    camera: Camera,
    projection: DAffine3,
    foreground: Bits,
}

/// What culling removed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Culled {
    /// The number of masks.
    pub views: usize,
    /// Vertices before and after.
    pub vertices: [usize; 2],
    /// Triangles before and after.
    pub triangles: [usize; 2],
}

impl CullPreset {
    /// Every preset.
    pub const ALL: [Self; 6] = [Self::TwoDgs, Self::Monosdf, Self::Gof, Self::Neuralwarp, Self::Neus, Self::Sparseneus];

    /// The name in flags and results.
    pub fn name(self) -> &'static str {
        ["2dgs", "monosdf", "gof", "neuralwarp", "neus", "sparseneus"][self as usize]
    }

    /// Prepares one view. `mask` is the whole frame of `camera`; for `Gof` it is the photograph, with alpha.
    pub fn silhouette(self, mut camera: Camera, mask: &Image<[u8; 4]>) -> Result<Silhouette> {
        camera.intrinsics = camera.intrinsics.resized(mask.size());
        let (foreground, dilation) = match self {
            Self::TwoDgs => (mask.map(|pixel| pixel[2] != 0), Dilation::Disk(24)),
            Self::Monosdf => (mask.map(|pixel| pixel[2] != 0), Dilation::Disk(12)),
            Self::Neus => (mask.map(|pixel| pixel[2] > 128), Dilation::Ellipse(50)),
            Self::Sparseneus => (mask.map(|pixel| pixel[2] > 128), Dilation::Ellipse(5)),
            Self::Neuralwarp => {
                let is_bright =
                    |&[r, g, b, _]: &[u8; 4]| 299 * u32::from(r) + 587 * u32::from(g) + 114 * u32::from(b) > 127_500;
                (mask.map(is_bright), Dilation::Disk(12))
            }
            Self::Gof if mask.pixels().iter().all(|pixel| pixel[3] == u8::MAX) => {
                return Err(Error::Mask("--cull gof takes the mask from the image's alpha, and this image is opaque"));
            }
            Self::Gof => {
                let half = |pixels: usize| (round_half_even(pixels as f64 / 2.0) as usize).max(1);
                let size = Size::new(half(mask.width()), half(mask.height()));
                camera.intrinsics = camera.intrinsics.resized(size);
                camera.intrinsics.centre_px = DVec2::new(size.width as f64, size.height as f64) / 2.0;
                camera.intrinsics.skew_px = 0.0;
                (shrink_bicubic(&mask.map(|pixel| pixel[3]), size).map(|&alpha| alpha != 0), Dilation::Disk(6))
            }
        };
        // One blank mask would cull all that its view frames.
        if !foreground.pixels().contains(&true) {
            return Err(Error::Mask("this preset finds no foreground in the mask"));
        }
        Ok(Silhouette { camera, projection: camera.projection(), foreground: Bits::dilated(&foreground, dilation) })
    }

    /// Culls `surface`, which is in the cameras' frame. Normals and colours are dropped.
    pub fn cull(self, surface: &mut Surface, views: &[Silhouette], progress: &dyn Progress) -> Result<Culled> {
        let sizes = |surface: &Surface| (surface.vertices.positions.len(), surface.triangles.len());
        let before = sizes(surface);
        mvskit_spatial::check_triangles(&surface.triangles, before.0)?;
        if surface.is_mesh() {
            topology::weld(surface);
        } else if matches!(self, Self::Neuralwarp | Self::Neus | Self::Sparseneus) {
            return Err(Error::CullNeedsMesh(self.name()));
        }

        let vertices = surface.vertices.positions.as_slice();
        progress.stage("Culling", vertices.len() as u64);
        let mut keep = vec![false; vertices.len()];
        keep.par_chunks_mut(1 << 12).enumerate().try_for_each(|(chunk, keep)| {
            for (offset, keep) in keep.iter_mut().enumerate() {
                let vertex = vertices.get((chunk << 12) + offset);
                *keep = vertex.is_finite() && self.keeps(vertex, views);
            }
            progress.advance(keep.len() as u64);
            progress.check()
        })?;
        topology::keep_vertices(surface, &keep);

        match self {
            Self::TwoDgs | Self::Monosdf | Self::Gof => {}
            Self::Neuralwarp => keep_components(surface, |[a, b, c]| (b - a).cross(c - a).length(), None),
            Self::Neus => keep_components(surface, |_| 1.0, None),
            Self::Sparseneus => {
                keep_first_hits(surface, views, progress)?;
                keep_components(surface, |_| 1.0, Some(MIN_COMPONENT_TRIANGLES));
            }
        }
        let after = sizes(surface);
        Ok(Culled { views: views.len(), vertices: [before.0, after.0], triangles: [before.1, after.1] })
    }

    #[inline]
    fn keeps(self, vertex: DVec3, views: &[Silhouette]) -> bool {
        let mut projected = views.iter().map(|view| (view.projection.transform_point3(vertex), &view.foreground));
        let nearest = |pixel: DVec2| (round_half_even(pixel.x), round_half_even(pixel.y));
        let last_pixel = |bits: &Bits| DVec2::new(bits.size.width as f64, bits.size.height as f64) - 1.0;
        match self {
            Self::TwoDgs | Self::Monosdf | Self::Gof => projected.all(|(point, foreground)| {
                let pixel = point.truncate() / (point.z + 1e-6);
                let (x, y) = nearest(pixel);
                !(pixel.cmpgt(DVec2::ZERO) & pixel.cmplt(last_pixel(foreground))).all()
                    || foreground.get(x, y) == Some(true)
            }),
            Self::Neus => projected.all(|(point, foreground)| {
                let (x, y) = nearest(point.truncate() / point.z);
                foreground.get(x, y) != Some(false)
            }),
            Self::Sparseneus => {
                let accepting = projected.filter(|(point, foreground)| {
                    let (x, y) = nearest(point.truncate() / point.z);
                    // The script pads the mask with foreground, and reaches that padding at the top and left only.
                    let in_padding = x.min(y) == -1 && foreground.get(x.max(0), y.max(0)).is_some();
                    in_padding || foreground.get(x, y) == Some(true)
                });
                accepting.take(2).count() == 2
            }
            Self::Neuralwarp => {
                let mut framing = 0;
                let accepted = projected.all(|(point, foreground)| {
                    let pixel = point.truncate() / point.z;
                    if !(point.z > 1e-8 && (pixel.cmpge(DVec2::ZERO) & pixel.cmple(last_pixel(foreground))).all()) {
                        return true;
                    }
                    framing += 1;
                    // A bilinear sample is above zero if any tap that has weight is.
                    let [xs, ys] = pixel.to_array().map(|at| at as i64..=at as i64 + i64::from(at > at as i64 as f64));
                    ys.into_iter().any(|y| xs.clone().any(|x| foreground.get(x, y) == Some(true)))
                });
                accepted && framing >= 2
            }
        }
    }
}

/// Keeps the components whose triangles weigh `minimum` or more, or without one, the heaviest.
fn keep_components(surface: &mut Surface, weight: fn([DVec3; 3]) -> f64, minimum: Option<f64>) {
    let components = topology::components(&surface.triangles);
    let mut weights = vec![0.0; components.len()];
    for (triangle, &component) in surface.triangles.iter().zip(&components) {
        weights[component as usize] += weight(triangle.map(|vertex| surface.vertices.positions.get(vertex as usize)));
    }
    let heaviest = (0..weights.len()).rev().max_by(|&a, &b| weights[a].total_cmp(&weights[b]));
    let is_kept =
        |component: usize| minimum.map_or(Some(component) == heaviest, |minimum| weights[component] >= minimum);
    topology::keep_triangles(surface, components.iter().map(|&component| is_kept(component as usize)));
}

/// Keeps the triangles that the ray of some foreground pixel hits first.
fn keep_first_hits(surface: &mut Surface, views: &[Silhouette], progress: &dyn Progress) -> Result<()> {
    let mesh = Mesh::new(surface.vertices.positions.as_slice(), &surface.triangles)?;
    // The last entry stands for a miss.
    let mut is_hit = vec![false; surface.triangles.len() + 1];
    for views in views.chunks(rayon::current_num_threads()) {
        progress.check()?;
        let hits: Vec<_> = views.par_iter().map(|view| mesh.first_hits(&view.camera)).collect::<Result<_, _>>()?;
        for (view, hits) in views.iter().zip(hits) {
            for y in 0..hits.face.height() {
                let masked =
                    (0..).zip(hits.face.row(y)).filter(|&(x, _)| view.foreground.get(x, y as i64) == Some(true));
                masked.for_each(|(_, &face)| is_hit[(face as usize).min(surface.triangles.len())] = true);
            }
        }
    }
    // The script throws away the lowest id as meaning a miss, even if no ray missed.
    if is_hit.pop() == Some(false)
        && let Some(first) = is_hit.iter_mut().find(|is_hit| **is_hit)
    {
        *first = false;
    }
    topology::keep_triangles(surface, is_hit);
    Ok(())
}
