//! Photographs of synthetic scenes, with exact geometry.
//!
//! A [`Stage`] holds [`Object`]s and [`Lamp`]s. One [`Shot`] of it gives a depth map, and an image for each
//! [`Lighting`]. The modules build the stages and cameras of the three benchmarks. The world's z points up.
//!
//! ```
//! use mvskit_geometry::glam::{DVec3, Vec3};
//! use mvskit_geometry::{Silent, Size};
//! use mvskit_simulate::*;
//!
//! let ball = Object::new(Shape::sphere(50.0, 256), Material::plain(rgb(0xC04030)));
//! let lamp = Lamp::white(Source::Bulb { position: Vec3::new(300.0, -400.0, 500.0), radius: 20.0, throw: 700.0 });
//! let stage = Stage::new(&[ball], vec![lamp], Backdrop::Plain(Vec3::ZERO))?;
//! let camera = camera_towards(DVec3::new(0.0, -500.0, 0.0), DVec3::ZERO, centred(Size::new(65, 49), 200.0));
//! let photographs = stage.photograph(&Shot::new(camera), &[Lighting::new(0.1, vec![1.0])], &Silent)?;
//! assert!((photographs.depth[(32, 24)] - 450.0).abs() < 0.01);
//! # Ok::<(), Error>(())
//! ```

mod light;
mod material;
mod noise;
mod photograph;
mod props;
mod random;
pub mod scanner;
mod sensor;
mod shade;
mod shape;
mod slide;
mod stage;
pub mod stereo;
pub mod street;
pub mod tabletop;
mod texture;
mod viewpoint;

pub use light::{Backdrop, Lamp, Lighting, MAX_LAMPS, Source};
pub use material::{Material, Pattern, rgb};
pub use photograph::{Photographs, Shot};
pub use sensor::Sensor;
pub use shape::Shape;
pub use stage::{Object, Stage};
pub use viewpoint::{camera_towards, centred};

use mvskit_geometry::Cancelled;

/// A result with this crate's error.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// A scene could not be built or photographed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// There are more than [`MAX_LAMPS`].
    #[error("{0} lamps are more than the limit of {MAX_LAMPS}. Merge some")]
    TooManyLamps(usize),
    /// A lighting does not fit the stage.
    #[error("a lighting sets {given} lamps, but the stage has {lamps}. Give one level for each lamp")]
    LampLevels {
        /// The levels in the lighting.
        given: usize,
        /// The lamps of the stage.
        lamps: usize,
    },
    /// The user's mesh has nothing to photograph.
    #[error("it has no triangle with an area. Give a mesh; `mvskit mesh` makes one from a cloud")]
    NoTriangles,
    /// A mesh or an image size is unusable.
    #[error(transparent)]
    Render(#[from] mvskit_render::Error),
    /// The reference could not be made.
    #[error(transparent)]
    Reference(#[from] mvskit_spatial::Error),
    /// The caller stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}
