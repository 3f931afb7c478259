//! How surfaces look. Colours are shares of the light that is sent back, and lengths are in the object's frame.

use glam::Vec3;

/// The colour that an image shows as `0xRRGGBB`. Images hold the square root of the light.
pub fn rgb(hex: u32) -> Vec3 {
    let [_, levels @ ..] = hex.to_be_bytes();
    let root = Vec3::from_array(levels.map(|level| f32::from(level) / 255.0));
    root * root
}

/// How a material's colours are laid out. Flat patterns lie in the coordinate plane that is nearest to the surface.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Pattern {
    /// The first colour alone.
    Plain,
    /// Squares from the origin along x and y, on the first colour. The square at the origin has the second.
    Checkerboard {
        /// The squares along x.
        columns: u32,
        /// The squares along y.
        rows: u32,
    },
    /// Clouds of the first two colours, with veins of the third.
    Stone,
    /// Rings of the second colour in the first, with the grain along x.
    Wood,
    /// Courses of bricks or tiles between the first two colours, with joints of the third.
    Bricks,
    /// Outlined patches of the second and third colours on the first, as on pottery.
    Glaze,
    /// Lines of lettering in the second colour and pictures in the third, on the first.
    Print,
    /// Crossing stripes of the second and third colours on the first, woven.
    Plaid,
}

/// The look of a surface.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Material {
    /// The layout of the colours.
    pub pattern: Pattern,
    /// The colours of the pattern.
    pub colors: [Vec3; 3],
    /// The size of one square, brick, ring, patch or line.
    pub size: f32,
    /// How strongly a random grain varies the brightness; 0.25 is easy to match.
    pub grain: f32,
    /// The size of the finest grain. It has features up to 16 times as large.
    pub grain_size: f32,
    /// How far the grain tilts the shading, in radians. It moves no geometry.
    pub bump: f32,
    /// Scales all texture: 0 leaves the first colour alone.
    pub contrast: f32,
    /// The brightness of highlights; 1 is glazed.
    pub gloss: f32,
    /// The share of light that is mirrored when seen head on; more is at a glance.
    pub mirror: f32,
}

impl Material {
    /// A matt surface of one colour.
    pub fn plain(color: Vec3) -> Self {
        Self::patterned(Pattern::Plain, [color; 3], 1.0)
    }

    /// A matt pattern with no grain.
    pub fn patterned(pattern: Pattern, colors: [Vec3; 3], size: f32) -> Self {
        Self { pattern, colors, size, grain: 0.0, grain_size: 1.0, bump: 0.0, contrast: 1.0, gloss: 0.0, mirror: 0.0 }
    }

    /// With this grain.
    pub fn grainy(self, grain: f32, grain_size: f32) -> Self {
        Self { grain, grain_size, ..self }
    }

    /// With this bump.
    pub fn bumpy(self, bump: f32) -> Self {
        Self { bump, ..self }
    }

    /// With this gloss.
    pub fn glossy(self, gloss: f32) -> Self {
        Self { gloss, ..self }
    }

    /// With this mirror.
    pub fn mirroring(self, mirror: f32) -> Self {
        Self { mirror, ..self }
    }
}
