//! The scores of maps and images as text.

use mvskit::score::maps::{DepthResult, DisparityResult, ImagesResult, MapsResult, SceneViews};
use mvskit::score::protocols::depth::{Alignment, DepthErrors, DepthScore, Pooled};
use mvskit::score::protocols::disparity::{DisparityScore, RegionScore};
use mvskit::score::protocols::image::{ImageScore, Likeness};

use crate::terminal::table;

/// Each figure of a score, under its heading.
type Figures = Vec<(String, String)>;

/// A row for each scene that has `figures`, and one for the mean of several.
fn scene_table<'a, P, E, S>(
    result: &'a MapsResult<P, E, S>,
    corner: &str,
    scene: impl Fn(&'a E) -> (String, &'a S),
    figures: impl Fn(&S) -> Option<Figures>,
) -> String {
    let mean = (result.scenes.len() > 1).then(|| (format!("mean of {}", result.scenes.len()), &result.mean));
    let rows: Vec<(String, Figures)> =
        result.scenes.iter().map(scene).chain(mean).filter_map(|(name, score)| Some((name, figures(score)?))).collect();
    let Some((_, first)) = rows.first() else { return String::new() };
    let header: Vec<String> =
        std::iter::once(corner.into()).chain(first.iter().map(|(heading, _)| heading.clone())).collect();
    let cells = |(name, figures): (String, Figures)| {
        std::iter::once(name).chain(figures.into_iter().map(|(_, cell)| cell)).collect()
    };
    table(header, rows.into_iter().map(cells)) + "\n"
}

fn with_view_count<V, S>(scene: &SceneViews<V, S>) -> (String, &S) {
    let plural = if scene.views.len() == 1 { "" } else { "s" };
    (format!("{} ({} view{plural})", scene.scene, scene.views.len()), &scene.mean)
}

fn in_percent(heading: String, share: f64) -> (String, String) {
    (heading, format!("{:.2}%", 100.0 * share))
}

pub fn disparity(result: &DisparityResult) -> String {
    let figures = |region: &RegionScore| -> Figures {
        let bad = region.bad.iter().map(|bad| in_percent(format!("bad {}", bad.threshold), bad.share));
        let RegionScore { mean_error, rms_error, a50, a90, a95, a99, .. } = region;
        let errors = [("mean", mean_error), ("RMS", rms_error), ("A50", a50), ("A90", a90), ("A95", a95), ("A99", a99)];
        let errors = errors.map(|(heading, error)| (heading.into(), format!("{error:.3}")));
        bad.chain([in_percent("invalid".into(), region.invalid)]).chain(errors).collect()
    };
    let part = |corner, region: fn(&DisparityScore) -> Option<&RegionScore>| {
        scene_table(result, corner, |scene| (scene.scene.clone(), &scene.score), |score| region(score).map(figures))
    };
    part("non-occluded", |score| score.nonoccluded.as_ref())
        + &part("all pixels", |score| Some(&score.all))
        + "Errors are in the reference's pixels. An invalid pixel counts as bad, and stays out of the other figures."
}

pub fn depth(result: &DepthResult) -> String {
    // The unit is unknown, so show significant digits.
    let figure = |heading: &str, value: f64| {
        (heading.to_owned(), if (0.01..1e4).contains(&value) { format!("{value:.4}") } else { format!("{value:.3e}") })
    };
    let errors = |errors: &DepthErrors| {
        let DepthErrors { abs_error, rms_error, abs_rel, l1_inv, scale_invariant, .. } = *errors;
        let named = [
            ("mean error", abs_error),
            ("RMS", rms_error),
            ("AbsRel (L1-rel)", abs_rel),
            ("L1-inv", l1_inv),
            ("scale-invariant", scale_invariant),
        ];
        let named = named.map(|(heading, value)| figure(heading, value));
        std::iter::once(in_percent("density".into(), errors.density)).chain(named).collect()
    };
    let shares = |errors: &DepthErrors| {
        let inliers =
            errors.inliers.iter().map(|part| in_percent(format!("ratio < {:.2}", part.threshold), part.share));
        inliers
            .chain(errors.above.iter().map(|part| in_percent(format!("error > {}", part.threshold), part.share)))
            .collect()
    };
    let with_sky = |score: &DepthScore| {
        let pooled = |heading: &str, error: Option<Pooled>| {
            error.map_or((heading.into(), "-".into()), |error| figure(heading, error.mean))
        };
        let mut figures =
            vec![figure("L1-inv", score.l1_inv_with_sky), pooled("disparity error", score.disparity_error)];
        figures.extend(result.protocol.rules.rephoto.map(|_| pooled("rephotography error", score.rephotography_error)));
        Some(figures)
    };
    let aligned = match result.protocol.rules.settings.align {
        Alignment::None => "Nothing was aligned.",
        Alignment::Median => "Each map was scaled to the truth's median.",
        Alignment::LeastSquares => "Each map was scaled to the truth by least squares.",
        Alignment::InverseAffine => "Each map's inverse depth was scaled and shifted to the truth's.",
    };
    scene_table(result, "without the sky", with_view_count, |score| score.finite.as_ref().map(errors))
        + &scene_table(result, "without the sky", with_view_count, |score| score.finite.as_ref().map(shares))
        + &scene_table(result, "with the sky", with_view_count, with_sky)
        + "Lengths are in the reference's unit. "
        + aligned
}

pub fn images(result: &ImagesResult) -> String {
    let pair = |prefix: &str, likeness: Likeness| {
        [
            (format!("{prefix}PSNR"), format!("{:.3}", likeness.psnr.unwrap_or(f64::INFINITY))),
            (format!("{prefix}SSIM"), format!("{:.4}", likeness.ssim)),
        ]
    };
    let figures = |score: &ImageScore| {
        Some(
            pair("", score.whole)
                .into_iter()
                .chain(score.masked.into_iter().flat_map(|masked| pair("masked ", masked)))
                .collect(),
        )
    };
    let table = scene_table(result, "scene", with_view_count, figures);
    format!("{table}SSIM has 7x7 uniform windows and a data range of {}.", result.protocol.data_range)
}
