//! From each kind of result file to a [`Method`].

use std::collections::BTreeMap;

use mvskit_score::cloud::CloudScore;
use mvskit_score::dtu::HOLE_SHARE;
use mvskit_score::{FScore, Summary};
use serde::Deserialize;

use super::Prominence::{Detail, Headline, Main};
use super::{Case, CaseId, Method, Metric, Prominence, Rules, Spread, maps, settings_of, without_folders};
use crate::dtu::{BothWays, DtuResult, Representation, ScanResult};
use crate::words::{file_name, list, quoted, without_extension};
use crate::{Error, InputFile, LIGHTING, Result, SavedResult};

/// The seed moves a score less than its last printed digit, thresholds are part of a metric's key, and the
/// last two say only how a method's files store their values.
const NO_BEARING: [&str; 7] = ["seed", "changes", "thresholds", "thresholds_mm", "thresholds_px", "divisor", "inverse"];

/// What results of `kind` are measured on.
pub(crate) fn case_noun(kind: &str) -> &'static str {
    if kind == "dtu" { "scan" } else { "scene" }
}

impl Method {
    /// The figures of a result.
    pub fn of(result: &SavedResult) -> Result<Self> {
        let (header, protocol) = (&result.header, &result.document()["protocol"]);
        let settings = settings_of(protocol, &NO_BEARING);
        let summary = list(
            settings.get("rules").cloned().into_iter().chain(
                settings
                    .iter()
                    .filter(|(key, value)| *key != "rules" && !matches!(value.as_str(), "false" | "none"))
                    .map(|(key, value)| format!("{key} {value}")),
            ),
        );
        let mut method = Self {
            kind: header.kind.clone(),
            name: header.label.name.clone().filter(|name| !name.trim().is_empty()),
            tags: header.label.tags.clone(),
            sources: vec![header.program.clone()],
            files: vec![result.file.clone()],
            protocol: Some(Rules { settings, summary, customary: true }),
            seed: protocol["seed"].as_u64(),
            ..Self::default()
        };
        match header.kind.as_str() {
            "dtu" => method.add_dtu(result.read_as()?, &result.file)?,
            "cloud" => method.add_cloud(result.read_as()?),
            "disparity" => method.add_maps(result, maps::disparity_figures)?,
            "depth" => method.add_maps(result, maps::depth_figures)?,
            "images" => method.add_maps(result, maps::image_figures)?,
            LIGHTING => {
                let fix = "Compare maps that were scored by `mvskit score disparity`";
                return Err(Error::invalid(&result.file, "it is a table of lightings, not one method's scores", fix));
            }
            kind => {
                let cause = format!("this version of mvskit knows no results of kind {}", quoted(kind));
                return Err(Error::invalid(&result.file, cause, "Update mvskit"));
            }
        }
        Ok(method)
    }

    fn add_dtu(&mut self, result: DtuResult, file: &str) -> Result<()> {
        let protocol = result.protocol;
        if let Some(rules) = &mut self.protocol {
            let steps = [("--cull", &protocol.cull), ("--align", &protocol.align)];
            let steps = steps.into_iter().filter_map(|(flag, value)| Some(format!("{flag} {}", value.as_ref()?)));
            let changes = protocol.settings.changes();
            rules.customary = changes.is_empty();
            rules.summary = list(rules.settings.get("rules").cloned().into_iter().chain(changes).chain(steps));
        }

        self.metrics = distance_metrics("mm", ("overall", "Overall"), &protocol.settings.thresholds_mm);
        self.unscored = result.unscored.into_iter().map(|scan| (CaseId::Scan(scan.scan), scan.error)).collect();
        for scan in result.scans {
            let score = &scan.score;
            if score.accuracy.mean.is_nan() || score.overall.is_nan() == score.has_completeness() {
                let cause = format!("the result is damaged: scan {} lacks a mean", scan.scan);
                return Err(Error::invalid(file, cause, "Score it again"));
            }
            let judged = BothWays { accuracy: score.accuracy.judged(), completeness: score.completeness.judged() };
            let mut doubts = without_folders(&scan.warnings, scan.inputs.values());
            let flag = score.hole_warning(protocol.settings.cutoff_mm).filter(|_| score.has_completeness());
            doubts.retain(|doubt| Some(doubt) != flag.as_ref());
            let values =
                distance_values([&score.accuracy, &score.completeness], ("overall", score.overall), &score.fscores);
            let case = Case {
                flagged: score.may_hide_hole(),
                values,
                representation: Some(
                    if scan.representation == Representation::Mesh { "mesh" } else { "points" }.into(),
                ),
                remarks: flag.into_iter().chain(remarks(&scan)).collect(),
                doubts,
                warnings: scan.warnings,
                inputs: scan.inputs,
                spread: Some(Spread { cutoff_mm: protocol.settings.cutoff_mm, histograms: scan.histograms, judged }),
                samples: scan.error_samples,
                ..Case::default()
            };
            let id = CaseId::Scan(scan.scan);
            if self.unscored.contains_key(&id) || self.cases.insert(id, case).is_some() {
                return Err(Error::invalid(file, format!("it lists scan {} twice", scan.scan), "Score it again"));
            }
        }
        Ok(())
    }

    fn add_cloud(&mut self, CloudFile { score, warnings, inputs }: CloudFile) {
        let thresholds: Vec<f64> = score.fscores.iter().map(|at| at.threshold).collect();
        self.metrics = distance_metrics("", ("chamfer", "Chamfer"), &thresholds);
        let values =
            distance_values([&score.accuracy, &score.completeness], ("chamfer", score.chamfer), &score.fscores);
        let scene = inputs.get("reference").map_or("reference", |file| without_extension(file_name(&file.path)));
        let (id, doubts) = (CaseId::Scene(scene.into()), without_folders(&warnings, inputs.values()));
        let flagged = score.completeness.discarded_share() >= HOLE_SHARE;
        self.cases.insert(id, Case { values, flagged, warnings, doubts, inputs, ..Case::default() });
    }
}

fn remarks(scan: &ScanResult) -> Vec<String> {
    let mut remarks = Vec::new();
    if let Some(placement) = &scan.placement {
        remarks.push(format!("moved by {}", list(&placement.steps)));
        let fits = [("cameras", placement.cameras), ("ICP", placement.icp)].into_iter();
        remarks.extend(fits.filter_map(|(fit, left)| Some(format!("{fit} left {:.3} mm RMS", left?.rms_mm))));
        remarks.extend(placement.unrefined.map(|mean| format!("{:.3} mm overall before ICP", mean.overall)));
    }
    remarks.extend(
        scan.culling.map(|culled| format!("culling kept {} of {} vertices", culled.vertices[1], culled.vertices[0])),
    );
    remarks.extend(scan.sensitivity.iter().filter_map(|variation| {
        let [accuracy, completeness] = variation.means_mm.filter(|_| scan.score.has_completeness())?;
        Some(format!("{}: {:+.3} mm overall", variation.change, accuracy.midpoint(completeness) - scan.score.overall))
    }));
    remarks
}

#[derive(Deserialize)]
struct CloudFile {
    #[serde(flatten)]
    score: CloudScore,
    #[serde(default)]
    warnings: Vec<String>,
    inputs: BTreeMap<String, InputFile>,
}

/// The metrics of a comparison of surfaces. `total` is the key and label of the mean of both directions.
pub(crate) fn distance_metrics(unit: &'static str, total: (&str, &str), thresholds: &[f64]) -> Vec<Metric> {
    let mut metrics = vec![
        Metric::error("accuracy", "Accuracy", unit, Headline),
        Metric::error("completeness", "Completeness", unit, Headline).omitting_holes(),
        Metric::error(total.0, total.1, unit, Main).omitting_holes(),
        Metric::error("accuracy-median", "Median accuracy", unit, Detail),
        Metric::error("completeness-median", "Median completeness", unit, Detail).omitting_holes(),
    ];
    for threshold in thresholds {
        let figures = [
            ("precision", "Precision", Detail),
            ("recall", "Recall", Detail),
            ("fscore", "F-score", Prominence::Summary),
        ];
        metrics.extend(figures.map(|(key, label, prominence)| {
            let label = format!("{label} at {threshold} {unit}");
            Metric::score(&format!("{key}@{threshold}"), label.trim_end(), "%", prominence)
        }));
    }
    metrics.push(Metric::error("accuracy-discarded", "Surface discarded", "%", Prominence::Summary));
    metrics.push(Metric::error("completeness-discarded", "Reference discarded", "%", Prominence::Summary));
    metrics
}

fn distance_values(summaries: [&Summary; 2], total: (&str, f64), fscores: &[FScore]) -> BTreeMap<String, f64> {
    let mut values = BTreeMap::from([(total.0.to_owned(), total.1)]);
    for (direction, summary) in ["accuracy", "completeness"].into_iter().zip(summaries) {
        values.insert(direction.into(), summary.mean);
        values.insert(format!("{direction}-median"), summary.median);
        values.insert(
            format!("{direction}-discarded"),
            100.0 * summary.discarded as f64 / summary.judged().max(1) as f64,
        );
    }
    for at in fscores {
        let shares = [("precision", at.precision), ("recall", at.recall), ("fscore", at.fscore)];
        values.extend(shares.map(|(key, share)| (format!("{key}@{}", at.threshold), 100.0 * share)));
    }
    values.retain(|_, value| !value.is_nan());
    values
}
