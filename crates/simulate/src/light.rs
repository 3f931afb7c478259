//! Lamps, and what lies behind everything.

use glam::Vec3;
use mvskit_geometry::{Camera, Image};

/// The most lamps on one stage.
pub const MAX_LAMPS: usize = 32;

/// Where light comes from.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Source {
    /// A ball that shines in all directions.
    Bulb {
        /// Its centre.
        position: Vec3,
        /// Larger gives softer shadows.
        radius: f32,
        /// The distance at which a white surface that faces it is just white in the image.
        throw: f32,
    },
    /// The sun, or a patch of sky.
    Distant {
        /// The unit vector towards it.
        direction: Vec3,
        /// Its angular radius, in radians.
        radius: f32,
    },
    /// A pinhole projector, which shows [`Lighting::slide`].
    Projector {
        /// Its pixels, as a camera's.
        camera: Camera,
        /// As for a bulb.
        throw: f32,
    },
}

/// A source of light, which casts shadows.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Lamp {
    /// Where it is.
    pub source: Source,
    /// Its light at level 1.
    pub color: Vec3,
}

impl Lamp {
    /// A white lamp.
    pub fn white(source: Source) -> Self {
        Self { source, color: Vec3::ONE }
    }
}

/// One way to light a stage.
#[derive(Debug, Clone, PartialEq)]
pub struct Lighting<'a> {
    /// Light that casts no shadows, a little stronger from above.
    pub ambient: Vec3,
    /// The level of each of the stage's lamps; 0 is off.
    pub levels: Vec<f32>,
    /// What projectors show, stretched to their frame and interpolated. 255 is their full light, as is `None`.
    /// A single row or column makes stripes, which are averaged over what each pixel of the camera covers.
    pub slide: Option<&'a Image<u8>>,
    /// Multiplies all light, as a longer exposure does.
    pub exposure: f32,
}

impl Lighting<'_> {
    /// White ambient light, and lamps at `levels`.
    pub fn new(ambient: f32, levels: Vec<f32>) -> Self {
        Self { ambient: Vec3::splat(ambient), levels, slide: None, exposure: 1.0 }
    }
}

/// What a ray that hits nothing sees.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Backdrop {
    /// One colour.
    Plain(Vec3),
    /// A sky, whose haze also veils what is far away.
    Sky {
        /// The colour overhead.
        zenith: Vec3,
        /// The colour of the horizon and the haze.
        horizon: Vec3,
        /// From 0 for clear to 1 for overcast.
        clouds: f32,
        /// The distance at which haze is half of what is seen.
        haze_distance: f32,
    },
}
