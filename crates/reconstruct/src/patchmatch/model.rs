//! The constants of the matching model, which every kernel shares.
//!
//! Brightness is in grey levels of 255, disparity in pixels, and cost is 1 less the correlation.

/// The number of pixels that a match compares.
pub(super) const SAMPLES: usize = 32;

/// Those that are not repeats.
pub(super) const DISTINCT_SAMPLES: usize = 29;

/// The window: a disc 7 pixels across. Its three spare samples repeat the centre.
pub(super) fn window_offsets() -> [[i16; 2]; SAMPLES] {
    let radius = WINDOW_RADIUS_PX as i16;
    let square = (-radius..=radius).flat_map(|y| (-radius..=radius).map(move |x| [x, y]));
    let mut disc = square.filter(|[x, y]| x * x + y * y <= radius * radius);
    std::array::from_fn(|_| disc.next().unwrap_or_default())
}

/// How far the window reaches from its centre.
pub(super) const WINDOW_RADIUS_PX: usize = 3;

/// A sample's weight falls to nothing at this difference in colour from the window's centre,
pub(super) const COLOUR_REACH: f32 = 8.0;
/// plus this many times the window's mean difference, so that bold texture and noise keep their samples.
pub(super) const REACH_PER_CONTRAST: f32 = 3.0;
/// Differences count towards that mean only up to this, so that an object's edge does not widen the reach.
pub(super) const MAX_CONTRAST: f32 = 16.0;
/// The share of the reach that each squared pixel of distance from the centre uses up.
pub(super) const REACH_PER_SQUARED_PX: f32 = 0.03;
/// The least likeness of a sample. Its weight is the fourth power.
pub(super) const MIN_LIKENESS: f32 = 0.05;
/// Added to variances and covariance, so that rounding on a blank surface does not decide.
pub(super) const NOISE_VARIANCE: f32 = 0.2;

/// The tangent of the steepest slant to the line of sight, which is 86 degrees.
pub(super) const MAX_SLANT: f32 = 14.0;
/// The least and the most that a warp may multiply a window's area by. Past them, one view sees it edge-on.
pub(super) const AREA_CHANGE: [f32; 2] = [1.0 / 16.0, 8.0];
/// A window may hang over its source's edge by less than this. The edge's pixels are repeated there.
pub(super) const BORDER_PX: usize = 12;
/// However far the edge is, it counts as no further than this, which bounds the size of a warped window.
pub(super) const MAX_ROOM_PX: f32 = 64.0;
/// Added to a warped window's radius, for rounding.
pub(super) const RADIUS_SLACK_PX: f32 = 0.05;
/// The cost in a source that does not show the window.
pub(super) const UNSEEN_COST: f32 = 2.0;

/// A plane's cost is the mean over this many of its best views, so that occlusions do not count.
pub(super) const BEST_VIEWS: usize = 2;
/// A search takes any higher cost for no match. This lets a surface that only one source sees still win.
pub(super) const MAX_COST: f32 = 0.5;
/// The most that disagreeing with a source's earlier depth costs, and the distance at which it does.
pub(super) const INCONSISTENCY_COST: f32 = 0.1;
pub(super) const INCONSISTENCY_REACH_PX: f32 = 3.0;
/// What a plane pays for lying outside the depths that the user asked for. A true surface there still beats a chance
/// match inside them, but a repeat of a pattern does not beat the right one.
pub(super) const UNWANTED_COST: f32 = 0.08;
/// The most that not meeting the neighbouring planes costs, and the distance at which it does.
pub(super) const ROUGHNESS_COST: f32 = 0.07;
pub(super) const ROUGHNESS_REACH_PX: f32 = 1.5;
/// Neighbours that differ this much in colour are probably another surface, and keep only the least weight.
pub(super) const ROUGHNESS_COLOUR_REACH: f32 = 60.0;
pub(super) const MIN_ROUGHNESS_WEIGHT: f32 = 0.1;

/// Each region offers the plane of its cheapest pixel. Offsets are (right, ahead); rows behind are already new.
pub(super) const REGIONS: [&[(isize, isize)]; 7] = [
    &[(0, -1), (-1, -1), (1, -1)],
    &[(-2, 0), (-3, -1), (-4, 1)],
    &[(2, 0), (3, -1), (4, 1)],
    &[(0, 2), (-1, 3), (1, 4), (0, 7), (0, 12)],
    &[(0, -4), (-4, -5), (4, -5), (0, -10)],
    &[(-7, -1), (-12, -1), (-20, -1)],
    &[(7, -1), (12, -1), (20, -1)],
];
/// The neighbours that a plane should meet.
pub(super) const SMOOTHNESS_TAPS: [(isize, isize); 8] =
    [(-2, 0), (2, 0), (0, -2), (0, 2), (-4, -4), (4, -4), (-4, 4), (4, 4)];
/// Random changes to a plane: the most that it is shifted, and the scale of the change in its slant's tangent.
pub(super) const PERTURBATIONS: [(f32, f32); 3] = [(4.0, 0.0), (0.0, 1.0), (0.5, 0.25)];

/// A random slope is u / (this - u²), which is roughly the tangent of a uniform angle: mostly under 1, but steep
/// often enough to find walls seen edge-on.
pub(super) const TANGENT_POLE: f32 = 1.15;

/// Two planes differ by the gap between them at the pixel, plus what their slopes add over this distance.
pub(super) const TILT_LEVER_PX: f32 = 2.0;
/// A neighbour's plane is only tried if it differs by this much; a measurement closes smaller gaps.
pub(super) const MIN_CHANGE_PX: f32 = 0.6;
/// Pixels that cost more than this also try random planes.
pub(super) const POOR_COST: f32 = 0.25;
/// How many they try.
pub(super) const fn random_planes(exhaustive: bool) -> usize {
    if exhaustive { 4 } else { 2 }
}
/// Pixels that cost less than this try no random changes at all.
pub(super) const fn converged_cost(exhaustive: bool) -> f32 {
    if exhaustive { 0.03 } else { 0.15 }
}
/// After the first stage, a window of less variance tries nothing random: its best match would be its noise's.
pub(super) const MIN_TEXTURE_VARIANCE: f32 = 4.0;
/// A plane is given up once its views so far have cost this much more than the best plane's share.
pub(super) const GIVE_UP_MARGIN: f32 = 0.1;

/// A measurement's sample counts for nothing once its own disparity is this far off the centre's plane.
pub(super) const SURFACE_REACH_PX: f32 = 2.0;
/// If less than this share of a window's weight is on the centre's surface, its correlation shrinks in proportion.
pub(super) const MIN_SURFACE_SHARE: f32 = 0.4;
/// A view moves the plane if it costs less than this many times the best one, plus the margin.
pub(super) const PROBED_COST_RATIO: f32 = 2.0;
pub(super) const PROBED_COST_MARGIN: f32 = 0.2;
/// How far the probes lie from the match, in the source's pixels. Further apart they see more of a faint texture, and
/// closer they are more exact.
pub(super) const COARSE_PROBE_PX: f32 = 1.0;
pub(super) const FINE_PROBE_PX: f32 = 0.6;
/// A view gives half of the most evidence when its cost's curvature is this many times its cost.
pub(super) const HALF_EVIDENCE_RATIO: f32 = 4.0;
/// The least curvature for a difference between the probes. On a slope with no bottom in reach, it limits the step
/// to twice the probes' distance.
pub(super) const MIN_CURVATURE_SHARE: f32 = 0.25;
/// The most that a measurement moves a plane.
pub(super) const MAX_MOVE_PX: f32 = 1.0;
/// No view is trusted more than one of this cost, plus what rounding of this variance would cost.
pub(super) const MIN_PROBED_COST: f32 = 0.007;
pub(super) const ROUNDING_VARIANCE: f32 = 0.1;
/// A disparity's variance is this times the cost, over the cost's curvature.
pub(super) const VARIANCE_SCALE: f32 = 0.2;
/// The variance of a disparity that the images say nothing about.
pub(super) const MAX_VARIANCE: f32 = 4.0;
/// No disparity counts as more exact than this.
pub(super) const MIN_VARIANCE: f32 = 1e-6;

/// A plane is fitted to this many pixels on each side.
pub(super) const FIT_RADIUS: usize = 2;
/// This share of a fit's weight holds the slopes, so that a lone row of pixels keeps its own.
pub(super) const FIT_RIDGE: f32 = 0.1;
/// How far a surface is expected to bend away from its plane, for each squared pixel of distance.
pub(super) const BENDING_PX: f32 = 0.03;
/// How wrong a plane's slope is expected to be before it is fitted.
pub(super) const SLOPE_ERROR: f32 = 0.05;
/// A neighbour this many standard deviations off the plane is another surface.
pub(super) const OUTLIER_SIGMAS: f32 = 3.0;
