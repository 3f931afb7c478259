//! DTU's accuracy and completeness (Aanæs et al., IJCV 2016). Lengths are millimetres.

mod blocks;
mod diagnose;
mod region;
mod rules;
mod sensitivity;
mod settings;

use std::sync::Arc;

use glam::DVec4;
use mvskit_geometry::{PositionSlice, Progress, Reference, VoxelMask};
use mvskit_spatial::{PointIndex, Region};
use serde::{Deserialize, Serialize};

pub use self::diagnose::{Diagnosis, NEAR_MM, millimetres_in};
use self::region::Relevant;
use self::rules::Rules;
pub use self::sensitivity::Variation;
pub use self::settings::{DtuProtocol, DtuSettings};
use crate::align::{Fit, icp};
use crate::statistics::null_as_nan;
use crate::{Distances, Error, FScore, PointCounts, Result, ScoredPoints, Summary};

/// A hole is flagged from this share of discarded reference points. Each lies over the cut-off from
/// any reconstructed point, so 1% hides at least 0.2 mm of a score that is typically 0.3 mm.
pub const HOLE_SHARE: f64 = 0.01;

/// ICP uses this many of a surface's vertices.
const ICP_POINTS: usize = 30_000;

/// One surface's score.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct DtuScore {
    /// What became of the surface's points.
    pub points: PointCounts,
    /// From the thinned points in the mask to the reference.
    pub accuracy: Summary,
    /// From the reference points above the plane to the thinned points.
    pub completeness: Summary,
    /// The mean of the two means. NaN, and `null` in JSON, if there is [no completeness](Self::has_completeness).
    #[serde(deserialize_with = "null_as_nan")]
    pub overall: f64,
    /// One for each threshold.
    pub fscores: Vec<FScore>,
}

impl DtuScore {
    /// Whether so much of the reference was discarded that the completeness understates a hole.
    pub fn may_hide_hole(&self) -> bool {
        self.completeness.discarded_share() >= HOLE_SHARE
    }

    /// Whether any judged point of the reference is within the cut-off. A surface of the table alone has none.
    pub fn has_completeness(&self) -> bool {
        self.completeness.count > 0
    }

    /// Says what the completeness leaves out, if that is much.
    pub fn hole_warning(&self, cutoff_mm: f64) -> Option<String> {
        let percent = 100.0 * self.completeness.discarded_share();
        if !self.has_completeness() {
            return Some(format!(
                "there is no completeness and no overall score, as none of the object is within {cutoff_mm} mm of \
                 the surface. Any mean over scans is withheld too"
            ));
        }
        self.may_hide_hole().then(|| {
            format!(
                "{percent:.1}% of the reference was discarded, being {cutoff_mm} mm or more from the surface or outside \
                 the block grid. Completeness leaves that part out, so a hole there costs nothing"
            )
        })
    }
}

/// A score, and the distances behind it.
#[derive(Clone)]
pub struct DtuOutcome {
    /// The figures.
    pub score: DtuScore,
    /// Every thinned point.
    pub accuracy: Distances,
    /// Every reference point.
    pub completeness: Distances,
}

/// A scan's reference, indexed once for any number of surfaces and settings.
#[derive(Clone)]
pub struct DtuScorer {
    reference: Arc<PointIndex>,
    mask: Arc<VoxelMask>,
    plane: Option<DVec4>,
}

impl DtuScorer {
    /// Indexes `reference`. Its mask is needed even where it is not applied, as its box places the blocks.
    pub fn new(mut reference: Reference) -> Result<Self> {
        let mask = reference.mask.ok_or(Error::Reference("the reference has no observability mask"))?;
        let voxels = mask.shape.iter().try_fold(1usize, |product, &extent| product.checked_mul(extent));
        if voxels != Some(mask.observed.len()) || mask.voxel_mm.is_nan() || mask.voxel_mm <= 0.0 {
            return Err(Error::Reference("the mask's shape or voxel size does not fit its voxels"));
        }
        if !reference.points_mm.as_slice().is_finite() {
            reference.points_mm.retain(|point| point.is_finite());
        }
        if reference.points_mm.is_empty() {
            return Err(Error::Reference("the reference cloud has no finite point. Download it again"));
        }
        Ok(Self {
            reference: Arc::new(PointIndex::new(reference.points_mm.as_slice())?),
            mask: Arc::new(mask),
            plane: reference.plane,
        })
    }

    /// Why the surface seems not to lie on the reference, if so. Takes milliseconds.
    pub fn diagnose(&self, vertices_mm: PositionSlice) -> Option<Diagnosis> {
        diagnose::diagnose(vertices_mm, &self.reference)
    }

    /// The similarity, or without `with_scale` the rigid motion, that brings the judged vertices nearest to
    /// the reference.
    pub fn align(
        &self,
        vertices_mm: PositionSlice,
        with_scale: bool,
        settings: &DtuSettings,
        progress: &dyn Progress,
    ) -> Result<Fit> {
        let rules = Rules::new(settings, &self.mask, self.plane);
        let sample = vertices_mm.spread_sample(ICP_POINTS);
        let judged = |point| rules.judges_accuracy(point);
        icp(&sample, &self.reference, &judged, settings.cutoff_mm, with_scale, progress)
    }

    /// Scores a cloud, or a mesh if there are `triangles`: [`thin`](Self::thin), then [`score_thinned`](Self::score_thinned).
    pub fn score(
        &self,
        vertices_mm: PositionSlice,
        triangles: &[[u32; 3]],
        settings: &DtuSettings,
        progress: &dyn Progress,
    ) -> Result<DtuOutcome> {
        self.score_thinned(self.thin(vertices_mm, triangles, settings, progress)?, settings, progress)
    }

    /// Samples and thins a surface. After this, its memory can be freed.
    pub fn thin(
        &self,
        vertices_mm: PositionSlice,
        triangles: &[[u32; 3]],
        settings: &DtuSettings,
        progress: &dyn Progress,
    ) -> Result<ScoredPoints> {
        settings.check()?;
        let region = Relevant::new(&self.reference, &self.mask, settings);
        let region = region.as_ref().map(|region| region as &dyn Region);
        ScoredPoints::evenly_spaced(vertices_mm, triangles, settings.spacing_mm, settings.seed, region, progress)
    }

    /// Scores what [`thin`](Self::thin) gave.
    pub fn score_thinned(
        &self,
        thinned: ScoredPoints,
        settings: &DtuSettings,
        progress: &dyn Progress,
    ) -> Result<DtuOutcome> {
        settings.check()?;
        if settings.plane && self.plane.is_none() {
            return Err(Error::Reference("the reference has no ground plane. Score with --no-plane"));
        }
        let rules = Rules::new(settings, &self.mask, self.plane);
        let ScoredPoints { positions: mut points_mm, counts } = thinned;
        progress.stage("Measuring distances", (points_mm.len() + self.reference.points().len()) as u64);
        let surface = Arc::new(PointIndex::cancellable(points_mm.as_slice(), progress)?);
        let limit_mm = settings.reach_mm();

        // The port's completeness sees only its box. Points outside matter only if they are within reach.
        let in_scope = |point| rules.scope_mm.contains_half_open(point);
        let holds = |bounds: mvskit_geometry::Bounds| in_scope(bounds.min) && in_scope(bounds.max);
        let cropped;
        let mut targets = &*surface;
        if settings.protocol == DtuProtocol::DtuevalPython
            && !holds(surface.bounds())
            && !holds(self.reference.bounds().grown(limit_mm))
        {
            points_mm.retain(in_scope);
            cropped = PointIndex::cancellable(points_mm.as_slice(), progress)?;
            targets = &cropped;
        }
        drop(points_mm);

        let one_way = |queries, judged: &(dyn Fn(_) -> bool + Sync), targets| {
            let mut distances = Distances::measure(queries, judged, targets, limit_mm, progress)?;
            if settings.protocol == DtuProtocol::Official {
                blocks::restrict(&mut distances, targets, rules.scope_mm, settings, progress)?;
            }
            let summary = Summary::of(&distances.values, settings.cutoff_mm);
            Ok::<_, Error>((distances, summary))
        };
        let (accuracy, completeness) = rayon::join(
            || one_way(&surface, &|point| rules.judges_accuracy(point), &self.reference),
            || one_way(&self.reference, &|point| rules.judges_completeness(point), targets),
        );
        let ((to_reference, accuracy), (to_surface, completeness)) = (accuracy?, completeness?);
        if accuracy.count == 0 {
            return Err(Error::NothingWithinCutoff {
                what: "no point in the mask",
                cutoff: settings.cutoff_mm,
                fix: "Check that the surface is of this scan, in DTU's frame and in millimetres",
            });
        } else if completeness.judged() == 0 {
            return Err(Error::Reference(
                "no reference point is above the ground plane. Check that file, or give --no-plane",
            ));
        }
        let at =
            |&threshold| FScore::at(threshold, (&to_reference.values, &accuracy), (&to_surface.values, &completeness));
        let fscores = settings.thresholds_mm.iter().map(at).collect();
        let score = DtuScore {
            points: counts,
            accuracy,
            completeness,
            overall: (accuracy.mean + completeness.mean) / 2.0,
            fscores,
        };
        Ok(DtuOutcome { score, accuracy: to_reference, completeness: to_surface })
    }
}
