//! The constants of the matching model, which every kernel shares.
//!
//! Brightness is in grey levels of 255, disparity in pixels, and cost is 1 less the correlation.

/// The number of pixels that a match compares.
pub(super) const SAMPLES: usize = 32;

/// The window: a disc 7 pixels across. Its three spare samples repeat the centre.
pub(super) fn window_offsets() -> [[i16; 2]; SAMPLES] {
    let mut disc = (-3..=3).flat_map(|y| (-3..=3).map(move |x| [x, y])).filter(|[x, y]| x * x + y * y <= 9);
    std::array::from_fn(|_| disc.next().unwrap_or_default())
}

/// A sample's weight falls to nothing at this difference in colour from the window's centre,
pub(super) const COLOUR_REACH: f32 = 8.0;
/// plus this many times the window's mean difference, so that bold texture and noise keep their samples.
pub(super) const REACH_PER_CONTRAST: f32 = 3.0;
/// Differences count towards that mean only up to this, so that an object's edge does not widen the reach.
pub(super) const MAX_CONTRAST: f32 = 16.0;
/// The share of the reach that each squared pixel of distance from the centre uses up.
pub(super) const REACH_PER_SQUARED_PX: f32 = 0.03;
/// Added to variances and covariance, so that rounding on a blank surface does not decide.
pub(super) const NOISE_VARIANCE: f32 = 0.2;

/// The tangent of the steepest slant to the line of sight, which is 86 degrees.
pub(super) const MAX_SLANT: f32 = 14.0;
/// The least and the most that a warp may multiply a window's area by. Past them, one view sees it edge-on.
pub(super) const AREA_CHANGE: [f32; 2] = [1.0 / 16.0, 8.0];

/// A plane's cost is the mean over this many of its best views, so that occlusions do not count.
pub(super) const BEST_VIEWS: usize = 3;
/// A search takes any higher cost for no match. This lets a surface that only one source sees still win.
pub(super) const MAX_COST: f32 = 0.5;
/// The most that disagreeing with a source's earlier depth costs, and the distance at which it does.
pub(super) const INCONSISTENCY_COST: f32 = 0.15;
pub(super) const INCONSISTENCY_REACH_PX: f32 = 3.0;
/// The most that not meeting the neighbouring planes costs, and the distance at which it does.
pub(super) const ROUGHNESS_COST: f32 = 0.07;
pub(super) const ROUGHNESS_REACH_PX: f32 = 1.5;
/// Neighbours that differ this much in colour are probably another surface, and count for a tenth.
pub(super) const ROUGHNESS_COLOUR_REACH: f32 = 60.0;

/// A neighbour's plane is only tried if it differs by this much; a measurement closes smaller gaps.
pub(super) const MIN_CHANGE_PX: f32 = 0.6;
/// Pixels that cost more than this also try random planes.
pub(super) const POOR_COST: f32 = 0.25;
/// Pixels that cost less than this try no random changes at all.
pub(super) const CONVERGED_COST: f32 = 0.03;
/// A plane is given up once its views so far have cost this much more than the best plane's share.
pub(super) const GIVE_UP_MARGIN: f32 = 0.2;

/// The most views that a measurement probes.
pub(super) const PROBED_VIEWS: usize = 5;
/// A view is probed if it costs less than twice the best one, plus this.
pub(super) const PROBED_COST_MARGIN: f32 = 0.2;
/// How far the probes lie from the match, in the source's pixels.
pub(super) const PROBE_PX: f32 = 0.5;
/// No view is trusted more than one of this cost.
pub(super) const MIN_PROBED_COST: f32 = 0.007;
/// A disparity's variance is this times the cost, over the cost's curvature.
pub(super) const VARIANCE_SCALE: f32 = 0.2;
/// The variance of a disparity that the images say nothing about.
pub(super) const MAX_VARIANCE: f32 = 4.0;

/// How far a surface is expected to bend away from its plane, for each squared pixel of distance.
pub(super) const BENDING_PX: f32 = 0.03;
/// How wrong a plane's slope is expected to be before it is fitted.
pub(super) const SLOPE_ERROR: f32 = 0.05;
/// A neighbour this many standard deviations off the plane is another surface.
pub(super) const OUTLIER_SIGMAS: f32 = 3.0;
