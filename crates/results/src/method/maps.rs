//! From the results of `score disparity`, `score depth` and `score images` to a [`Method`].

use std::collections::BTreeMap;

use mvskit_geometry::Size;
use mvskit_score::dtu::HOLE_SHARE;
use serde::Deserialize;
use serde_json::Value;

use super::Prominence::{Detail, Headline, Main, Summary};
use super::{Case, CaseId, Method, Metric, Picture, without_folders};
use crate::words::quoted;
use crate::{Error, ErrorImage, InputFile, Result, SavedResult};

/// Each metric with its place in a scene's score, which is null where the scene lacks it.
type Figures<'a> = Vec<(Metric, &'a Value)>;

#[derive(Deserialize)]
struct MapsFile {
    scenes: Vec<Scene>,
    missing: Vec<String>,
    #[serde(default)]
    warnings: Vec<String>,
}

/// A stereo pair is one map with a score. Any other scene has views and their mean.
#[derive(Deserialize)]
struct Scene {
    scene: String,
    #[serde(default)]
    assumptions: Vec<String>,
    /// Absent in the files of version 0.1.0.
    warnings: Option<Vec<String>>,
    views: Option<Vec<Map>>,
    #[serde(flatten)]
    pair: Map,
}

#[derive(Deserialize)]
struct Map {
    view: Option<u32>,
    size: Option<Size>,
    #[serde(default)]
    inputs: BTreeMap<String, InputFile>,
    error_image: Option<ErrorImage>,
}

impl MapsFile {
    /// For the scenes that have no warnings of their own listed: any of the file's may be about them.
    fn unassigned_warnings(&self) -> Vec<String> {
        let maps = self.scenes.iter().flat_map(|scene| scene.views.iter().flatten().chain([&scene.pair]));
        let estimates = maps.filter_map(|map| map.inputs.get("estimate"));
        // The first names the missing scenes, which a table shows by itself.
        without_folders(self.warnings.get(usize::from(!self.missing.is_empty())..).unwrap_or_default(), estimates)
    }
}

impl Method {
    pub(super) fn add_maps(&mut self, result: &SavedResult, figures_of: fn(&Value) -> Figures) -> Result<()> {
        let file: MapsFile = result.read_as()?;
        self.unscored = file.missing.iter().map(|scene| (CaseId::parse(scene), None)).collect();
        let unassigned = file.unassigned_warnings();
        for (at, Scene { scene, assumptions, warnings, views, pair }) in file.scenes.into_iter().enumerate() {
            let mut case = Case { remarks: assumptions, ..Case::default() };
            for (metric, value) in figures_of(&result.document()["scenes"][at]) {
                let scale = if metric.unit == "%" { 100.0 } else { 1.0 };
                case.values.extend(value.as_f64().map(|value| (metric.key.clone(), scale * value)));
                if self.metrics.iter().all(|known| known.key != metric.key) {
                    self.metrics.push(metric);
                }
            }
            for Map { view, size, inputs, error_image } in views.unwrap_or_else(|| vec![pair]) {
                case.views.extend(view);
                case.sizes.extend(size.filter(|size| !case.sizes.contains(size)));
                let suffix = view.map_or_else(String::new, |view| format!(" {view}"));
                case.inputs.extend(inputs.into_iter().map(|(role, file)| (role + &suffix, file)));
                let view = view.map_or_else(|| scene.clone(), |view| format!("View {view}"));
                case.pictures.extend(error_image.map(|image| Picture { view, image }));
            }
            case.warnings = warnings.unwrap_or_else(|| unassigned.clone());
            case.doubts = without_folders(&case.warnings, case.inputs.values());
            case.flagged = percent_without_estimate(&case) >= 100.0 * HOLE_SHARE;
            if case.values.is_empty() || self.cases.insert(CaseId::parse(&scene), case).is_some() {
                let cause =
                    format!("the result is damaged: scene {} has no figures, or is listed twice", quoted(&scene));
                return Err(Error::invalid(&result.file, cause, "Score it again"));
            }
        }
        Ok(())
    }
}

fn percent_without_estimate(case: &Case) -> f64 {
    let sparseness = case.values.get("density").map(|density| 100.0 - density);
    let invalid = ["invalid", "all-invalid"].into_iter().filter_map(|key| case.values.get(key).copied());
    invalid.chain(sparseness).fold(0.0, f64::max)
}

/// Each threshold of a list of shares, with its share.
fn shares(list: &Value) -> impl Iterator<Item = (f64, &Value)> {
    list.as_array().into_iter().flatten().filter_map(|entry| Some((entry["threshold"].as_f64()?, &entry["share"])))
}

pub(super) fn disparity_figures(scene: &Value) -> Figures<'_> {
    let mut figures = Figures::new();
    for (prefix, suffix, region) in [("", "", &scene["nonoccluded"]), ("all-", ", all pixels", &scene["all"])] {
        let mut add = |key: &str, label: &str, unit, prominence, value| {
            let prominence = match (prefix, prominence) {
                ("all-", Main) if !scene["nonoccluded"].is_null() => Headline,
                ("all-", _) if !scene["nonoccluded"].is_null() => Detail,
                _ => prominence,
            };
            let metric = Metric::error(&format!("{prefix}{key}"), &format!("{label}{suffix}"), unit, prominence);
            // The shares count a hole as bad.
            figures.push((if unit == "px" { metric.omitting_holes() } else { metric }, value));
        };
        for (threshold, share) in shares(&region["bad"]) {
            add(
                &format!("bad@{threshold}"),
                &format!("Bad {threshold}"),
                "%",
                if threshold == 1.0 { Main } else { Summary },
                share,
            );
        }
        add("mean-error", "Mean error", "px", Headline, &region["mean_error"]);
        add("rms-error", "RMS error", "px", Summary, &region["rms_error"]);
        add("invalid", "Invalid", "%", Summary, &region["invalid"]);
    }
    figures
}

pub(super) fn depth_figures(scene: &Value) -> Figures<'_> {
    let (score, errors) = (&scene["mean"], &scene["mean"]["finite"]);
    let mut figures = vec![
        (Metric::error("abs-rel", "Relative error", "%", Main), &errors["abs_rel"]),
        (Metric::error("abs-error", "Mean error", "", Headline), &errors["abs_error"]),
        (Metric::error("rms-error", "RMS error", "", Summary), &errors["rms_error"]),
        (Metric::error("l1-inv", "L1-inv", "", Detail), &errors["l1_inv"]),
        (Metric::error("l1-inv-with-sky", "L1-inv with sky", "", Detail), &score["l1_inv_with_sky"]),
        (Metric::error("scale-invariant", "Scale-invariant error", "", Detail), &errors["scale_invariant"]),
        (Metric::score("density", "Density", "%", Summary), &errors["density"]),
        (Metric::error("disparity-error", "Disparity error", "", Detail), &score["disparity_error"]["mean"]),
        (
            Metric::error("rephotography-error", "Rephotography error", "", Summary),
            &score["rephotography_error"]["mean"],
        ),
    ];
    figures.extend(shares(&errors["inliers"]).map(|(ratio, share)| {
        let prominence = if ratio <= 1.25 { Summary } else { Detail };
        (Metric::score(&format!("inliers@{ratio}"), &format!("Within ×{ratio}"), "%", prominence), share)
    }));
    // The shares above a threshold count a hole as an error.
    figures.iter_mut().for_each(|(metric, _)| metric.omits_holes = metric.key != "density");
    figures.extend(shares(&errors["above"]).map(|(threshold, share)| {
        (Metric::error(&format!("above@{threshold}"), &format!("Above {threshold}"), "%", Summary), share)
    }));
    figures
}

pub(super) fn image_figures(scene: &Value) -> Figures<'_> {
    let score = &scene["mean"];
    vec![
        (Metric::score("psnr", "PSNR", "dB", Main), &score["psnr"]),
        (Metric::score("ssim", "SSIM", "", Headline), &score["ssim"]),
        (Metric::score("masked-psnr", "Masked PSNR", "dB", Headline), &score["masked"]["psnr"]),
        (Metric::score("masked-ssim", "Masked SSIM", "", Headline), &score["masked"]["ssim"]),
    ]
}
