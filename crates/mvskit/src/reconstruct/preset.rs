//! Settings that trade accuracy, completeness and time.

use mvskit_reconstruct::fusion::Consensus;
use mvskit_reconstruct::patchmatch::Settings;
use serde::{Deserialize, Serialize};

/// Settings for matching and fusion together.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Preset {
    /// Only points that several views confirm closely.
    Accurate,
    /// The balance.
    #[default]
    Default,
    /// Also weakly supported points, and more of them. It shares its depth maps with `Accurate`.
    Complete,
    /// Fewer sources, and no search at full size.
    Fast,
}

impl Preset {
    /// How the depth maps are made.
    pub fn matching(self) -> Settings {
        match self {
            Self::Accurate | Self::Complete => Settings { sources: 10, fine_stages: 2, ..Settings::default() },
            Self::Default => Settings::default(),
            Self::Fast => Settings { sources: 5, coarse_searches: 1, fine_searches: 0, ..Settings::default() },
        }
    }

    /// How they are fused.
    pub fn fusion(self) -> Consensus {
        let usual = Consensus::default();
        match self {
            Self::Accurate => Consensus {
                min_confidence: 0.4,
                min_views: 3,
                min_lone_confidence: None,
                max_reprojection_px: 0.25,
                ..usual
            },
            Self::Default => usual,
            Self::Complete => Consensus { min_confidence: 0.0, min_views: 0, max_copies: 10.0, ..usual },
            Self::Fast => Consensus { max_copies: 3.0, sources: 10, ..usual },
        }
    }
}
