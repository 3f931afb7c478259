//! Rules by name, and the thresholds that replace their own.

use mvskit_reconstruct::fusion::{Consensus, Dynamic, Fixed, Fusibile, Rule};
use serde::{Deserialize, Serialize};

use crate::{Error, Result};

/// A fusion rule with its published thresholds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum RuleName {
    /// Our own.
    #[default]
    Consensus,
    /// MVSNet_pytorch's filter.
    Mvsnet,
    /// CasMVSNet's filter.
    Casmvsnet,
    /// D2HC-RMVSNet's dynamic consistency check.
    Dynamic,
    /// The original fusibile and its defaults.
    Gipuma,
    /// MVSNet's fork of fusibile and its settings.
    MvsnetFusibile,
}

impl RuleName {
    pub(super) fn rule(self) -> Rule {
        match self {
            Self::Consensus => Rule::Consensus(Consensus::default()),
            Self::Mvsnet => Rule::Fixed(Fixed::MVSNET),
            Self::Casmvsnet => Rule::Fixed(Fixed::CASMVSNET),
            Self::Dynamic => Rule::Dynamic(Dynamic::DTU),
            Self::Gipuma => Rule::Fusibile(Fusibile::GIPUMA),
            Self::MvsnetFusibile => Rule::Fusibile(Fusibile::MVSNET),
        }
    }
}

/// Each one that is given replaces the rule's own. One that the rule does not have is an error.
#[derive(Debug, Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Thresholds {
    /// Pixels of lower confidence are rejected.
    pub min_confidence: Option<f32>,
    /// The least number of other views that agree with a pixel.
    pub min_views: Option<usize>,
    /// How far a round trip through a source may move a pixel, in the depth map's pixels.
    pub max_reprojection: Option<f32>,
    /// The share by which it may change the depth.
    pub max_relative_depth: Option<f32>,
    /// Fusibile's limit on the difference in disparity, in pixels.
    pub max_disparity: Option<f32>,
    /// Fusibile's limit on the angle between normals, in degrees.
    pub max_normal_angle: Option<f32>,
    /// The least angle between the rays of a point, in pixels at the focal length.
    pub min_parallax: Option<f32>,
    /// How many views may give a point for the same spot.
    pub max_copies: Option<f32>,
    /// How many views each is compared with.
    pub sources: Option<usize>,
}

impl Thresholds {
    /// `rule` with these thresholds.
    pub(super) fn applied_to(mut self, mut rule: Rule) -> Result<Rule> {
        fn replace<T>(own: &mut T, given: &mut Option<T>) {
            if let Some(given) = given.take() {
                *own = given;
            }
        }
        self.check()?;
        if let (Rule::Consensus(rule), Some(_)) = (&mut rule, self.min_views) {
            // Whoever asks for a number of views means it for every point.
            rule.min_lone_confidence = None;
        }
        match &mut rule {
            Rule::Consensus(Consensus {
                min_confidence, min_views, max_reprojection_px, max_relative_depth, ..
            })
            | Rule::Fixed(Fixed { min_confidence, min_views, max_reprojection_px, max_relative_depth, .. })
            | Rule::Dynamic(Dynamic { min_confidence, min_views, max_reprojection_px, max_relative_depth, .. }) => {
                replace(min_confidence, &mut self.min_confidence);
                replace(min_views, &mut self.min_views);
                replace(max_reprojection_px, &mut self.max_reprojection);
                replace(max_relative_depth, &mut self.max_relative_depth);
            }
            Rule::Fusibile(rule) => {
                replace(&mut rule.min_confidence, &mut self.min_confidence);
                replace(&mut rule.min_views, &mut self.min_views);
                replace(&mut rule.max_disparity_px, &mut self.max_disparity);
                replace(&mut rule.max_normal_angle_deg, &mut self.max_normal_angle);
            }
        }
        match &mut rule {
            Rule::Consensus(rule) => {
                replace(&mut rule.min_parallax_px, &mut self.min_parallax);
                replace(&mut rule.max_copies, &mut self.max_copies);
                replace(&mut rule.sources, &mut self.sources);
            }
            Rule::Fixed(Fixed { sources, .. }) | Rule::Dynamic(Dynamic { sources, .. }) => {
                *sources = self.sources.take()
            }
            Rule::Fusibile(_) => {}
        }
        match self.limits().into_iter().find(|(_, value)| value.is_some()) {
            Some((flag, _)) => {
                Err(Error::Options(format!("this rule has no {flag}. Leave it out, or choose another --rule")))
            }
            None => Ok(rule),
        }
    }

    fn limits(&self) -> [(&'static str, Option<f32>); 7] {
        [
            ("--max-reprojection", self.max_reprojection),
            ("--max-relative-depth", self.max_relative_depth),
            ("--max-disparity", self.max_disparity),
            ("--max-normal-angle", self.max_normal_angle),
            ("--min-parallax", self.min_parallax),
            ("--max-copies", self.max_copies),
            ("--sources", self.sources.map(|count| count as f32)),
        ]
    }

    fn check(&self) -> Result<()> {
        for (flag, value) in self.limits() {
            if let Some(value) = value.filter(|value| !(*value > 0.0 && value.is_finite())) {
                return Err(Error::Options(format!("{flag} is {value}. Give a number above 0")));
            }
        }
        if self.min_confidence.is_some_and(|value| !value.is_finite()) {
            return Err(Error::Options("--min-confidence must be a finite number".into()));
        }
        Ok(())
    }
}
