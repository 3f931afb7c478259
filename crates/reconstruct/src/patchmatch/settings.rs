//! How hard the matcher works, and the order of its passes.

use serde::Serialize;

use super::problem::Step;

/// Searches at the coarsest scale, which starts from random planes.
const FIRST_SEARCHES: usize = 4;

/// What decides the depth maps, apart from the scene.
#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
pub struct Settings {
    /// The most source views for each view, up to 16. More cost time, and measure more precisely.
    pub sources: usize,
    /// Searches at each scale but the coarsest and the finest.
    pub coarse_searches: usize,
    /// Searches at full size. Without any, the planes come from half size and are only measured again.
    pub fine_searches: usize,
    /// Stages at full size. Each one after the first checks against the other views' full-size maps.
    pub fine_stages: usize,
    /// The nearest and the farthest depth that the maps may hold. Without it, any depth is found.
    pub depth_limits: Option<[f64; 2]>,
}

impl Default for Settings {
    fn default() -> Self {
        Self { sources: 8, coarse_searches: 2, fine_searches: 2, fine_stages: 1, depth_limits: None }
    }
}

impl Settings {
    /// The passes over a view at `level` halvings. `from_scratch` if it has no earlier result.
    pub(super) fn steps(&self, stage: usize, level: usize, from_scratch: bool) -> Vec<Step> {
        let searches = match (from_scratch, level) {
            (true, _) => FIRST_SEARCHES,
            (false, 0) => self.fine_searches,
            (false, _) => self.coarse_searches,
        };
        let mut steps = Vec::new();
        for round in 0..searches {
            steps.push(Step::Search { downwards: (stage + round).is_multiple_of(2), exhaustive: from_scratch });
            // After one search, random planes are still too wrong to be worth refining. At full size, few planes change.
            if round + 1 < searches && if from_scratch { round > 0 } else { level > 0 } {
                steps.extend([Step::Measure, Step::Smooth { stride: 1 }]);
            }
        }
        steps.extend([Step::Measure, Step::Smooth { stride: 1 }, Step::Smooth { stride: 2 }]);
        // The evidence that counts is for the smoothed surface, which no longer follows the noise.
        if !from_scratch {
            steps.extend([Step::Measure, Step::Smooth { stride: 1 }]);
        }
        steps
    }
}
