//! Fitting a similarity, for methods that estimate their own poses.

mod icp;
mod pairs;

use glam::DAffine3;

pub use self::icp::icp;
pub use self::pairs::{ScaleRule, fit_pairs};

/// A fitted transform.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Fit {
    /// A rotation, one scale and a translation.
    pub target_from_source: DAffine3,
    /// The root mean square distance of the pairs that were fitted, in the target's unit.
    pub residual: f64,
    /// Their number.
    pub pairs: usize,
}
