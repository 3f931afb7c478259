//! What became of each pixel.

use fearless_simd::prelude::*;
use serde::Serialize;

use crate::lanes::Mask;

/// Each pixel is counted once, under the first test that it failed.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize)]
pub struct Tally {
    /// It had no depth.
    pub no_depth: u64,
    /// No source saw it from a wide enough angle to tell its depth.
    pub parallax: u64,
    /// Its confidence was too low.
    pub confidence: u64,
    /// Too few sources had any depth where it landed.
    pub unseen: u64,
    /// Too few sources agreed with it in depth or disparity.
    pub depth: u64,
    /// Too few of those carried it back to where it began.
    pub reprojection: u64,
    /// Too few of those agreed with its normal.
    pub normal: u64,
    /// Too many sources saw through it, to something behind.
    pub contradicted: u64,
    /// Other views had already given its point.
    pub duplicate: u64,
    /// It gave a point.
    pub kept: u64,
}

impl Tally {
    /// The reasons for rejection in words, with their counts.
    pub fn rejections(&self) -> [(&'static str, u64); 9] {
        [
            ("no depth", self.no_depth),
            ("too far for the baselines", self.parallax),
            ("low confidence", self.confidence),
            ("seen by too few views", self.unseen),
            ("depths disagree", self.depth),
            ("reprojection too far", self.reprojection),
            ("normals disagree", self.normal),
            ("seen through", self.contradicted),
            ("duplicate", self.duplicate),
        ]
    }

    /// The share of the pixels whose surface is in the cloud, by their own point or by another view's.
    pub fn reconstructed_share(&self) -> f64 {
        let all = self.kept + self.rejections().iter().map(|(_, count)| count).sum::<u64>();
        (self.kept + self.duplicate) as f64 / all.max(1) as f64
    }

    /// The same share of the confident depths that other views had an opinion on, if there are any.
    pub fn confirmed_share(&self) -> Option<f64> {
        let confirmed = self.kept + self.duplicate;
        let judged = confirmed + self.depth + self.reprojection + self.normal + self.contradicted;
        (judged > 0).then(|| confirmed as f64 / judged as f64)
    }

    /// The likely fix if nothing was kept.
    pub(crate) fn advice(&self) -> &'static str {
        let geometric = self.parallax + self.unseen + self.depth + self.reprojection + self.normal + self.contradicted;
        match (self.confidence, geometric) {
            (0, 0) => "The depth maps are empty: check that the images show a textured surface",
            _ if 2 * self.parallax > geometric => {
                "The cameras stand too close together for these depths: check their unit, or lower --min-parallax"
            }
            (_, 0) => "Lower --min-confidence",
            _ => {
                "Check that depths and poses are in one unit and that the cameras are these images', or lower --min-views"
            }
        }
    }

    pub(super) fn add(&mut self, other: &Self) {
        self.no_depth += other.no_depth;
        self.parallax += other.parallax;
        self.confidence += other.confidence;
        self.unseen += other.unseen;
        self.depth += other.depth;
        self.reprojection += other.reprojection;
        self.normal += other.normal;
        self.contradicted += other.contradicted;
        self.duplicate += other.duplicate;
        self.kept += other.kept;
    }
}

impl std::fmt::Display for Tally {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let counts = self.rejections().into_iter().filter(|(_, count)| *count > 0);
        let counts: Vec<_> = counts.map(|(reason, count)| format!("{reason}: {count}")).collect();
        write!(formatter, "pixels rejected for {}", counts.join("; "))
    }
}

/// Narrows `alive` to the pixels that pass a test, and counts the others.
#[inline(always)]
pub(super) fn require<S: Simd>(alive: &mut Mask<S>, passes: Mask<S>, rejected: &mut u64) {
    *rejected += u64::from((*alive & !passes).to_bitmask().count_ones());
    *alive &= passes;
}
