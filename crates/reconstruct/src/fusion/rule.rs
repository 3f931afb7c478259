//! The rules that decide which depths become points.

use serde::Serialize;

/// A fusion rule with its thresholds. Pixels are those of the depth maps.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Rule {
    /// Our own.
    Consensus(Consensus),
    /// The Python filter of MVSNet_pytorch and CasMVSNet.
    Fixed(Fixed),
    /// D2HC-RMVSNet's dynamic consistency check.
    Dynamic(Dynamic),
    /// Gipuma's fusibile.
    Fusibile(Fusibile),
}

/// Averages what the sources confirm, weighs what they contradict, and leaves out surplus copies.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Consensus {
    /// Depths of lower confidence neither give points nor confirm others.
    pub min_confidence: f32,
    /// The least number of sources that confirm a point, or all of them if there are fewer.
    pub min_views: usize,
    /// A pixel of this confidence needs no confirmation if its surface is turned away from nearly all sources.
    /// This takes normal maps.
    pub min_lone_confidence: Option<f32>,
    /// A source confirms a pixel if its own depth carries the pixel back this close to where it began,
    pub max_reprojection_px: f32,
    /// and to a depth that differs by less than this share.
    pub max_relative_depth: f32,
    /// The least angle between the rays of a point, in pixels at the focal length. Those of all confirming sources add
    /// up as errors do, by their squares.
    pub min_parallax_px: f32,
    /// A pixel is left out once earlier views have sampled its surface this many times as densely as its own.
    pub max_copies: f32,
    /// How many views each is compared with.
    pub sources: usize,
}

impl Default for Consensus {
    fn default() -> Self {
        Self {
            min_confidence: 0.1,
            min_views: 1,
            min_lone_confidence: Some(0.25),
            max_reprojection_px: 0.35,
            max_relative_depth: 0.01,
            min_parallax_px: 6.0,
            max_copies: 6.0,
            sources: 14,
        }
    }
}

/// One threshold of each kind, and a point for every pixel that passes.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Fixed {
    /// A pixel's confidence must exceed this. The sources' confidences play no part.
    pub min_confidence: f32,
    /// The least number of consistent sources.
    pub min_views: usize,
    /// As [`Consensus::max_reprojection_px`].
    pub max_reprojection_px: f32,
    /// As [`Consensus::max_relative_depth`].
    pub max_relative_depth: f32,
    /// How many views each is compared with; `None` for all that the data set lists, or else ten.
    pub sources: Option<usize>,
}

impl Fixed {
    /// MVSNet_pytorch's values.
    pub const MVSNET: Self =
        Self { min_confidence: 0.8, min_views: 3, max_reprojection_px: 1.0, max_relative_depth: 0.01, sources: None };
    /// CasMVSNet's values.
    pub const CASMVSNET: Self = Self { min_confidence: 0.9, min_views: 5, ..Self::MVSNET };
}

/// Keeps a pixel if, for some i up to ten, i sources are within i times the thresholds.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Dynamic {
    /// As [`Fixed::min_confidence`].
    pub min_confidence: f32,
    /// The smallest i.
    pub min_views: usize,
    /// The limit on reprojection for each source counted.
    pub max_reprojection_px: f32,
    /// The limit on relative depth for each source counted.
    pub max_relative_depth: f32,
    /// As [`Fixed::sources`].
    pub sources: Option<usize>,
}

impl Dynamic {
    /// The largest i. The sources within its limits are averaged.
    pub const LEVELS: usize = 10;
    /// D2HC-RMVSNet's values for DTU.
    pub const DTU: Self = Self {
        min_confidence: 0.35,
        min_views: 2,
        max_reprojection_px: 0.25,
        max_relative_depth: 1.0 / 1300.0,
        sources: None,
    };
}

/// Compares every view with all others, in disparity.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Fusibile {
    /// Depths of lower confidence are erased first.
    pub min_confidence: f32,
    /// The least number of consistent sources.
    pub min_views: usize,
    /// The limit on the difference in disparity, for the first camera's focal length and the pair's baseline.
    pub max_disparity_px: f32,
    /// The limit on the angle between normals, if there are normal maps.
    pub max_normal_angle_deg: f32,
    /// Whether a pixel that has confirmed a point is barred from starting another.
    pub uses_pixels_once: bool,
}

impl Fusibile {
    pub(super) fn compares_normals(&self) -> bool {
        self.max_normal_angle_deg <= 180.0
    }

    /// The original program and its defaults.
    pub const GIPUMA: Self = Self {
        min_confidence: 0.0,
        min_views: 2,
        max_disparity_px: 0.5,
        max_normal_angle_deg: 0.52f32.to_degrees(),
        uses_pixels_once: true,
    };
    /// MVSNet's fork and settings.
    pub const MVSNET: Self = Self {
        min_confidence: 0.8,
        min_views: 3,
        max_disparity_px: 0.25,
        max_normal_angle_deg: 360.0,
        uses_pixels_once: false,
    };
}
