//! A DTU result as text.

use mvskit::results::dtu::{DtuResult, Placement, Representation, ScanResult};
use mvskit::score::protocols::dtu::DtuProtocol;

use super::super::percent;
use super::super::summary::{self, grouped};
use crate::terminal::table;

fn mm(value: f64) -> String {
    if value.is_nan() { "none".into() } else { format!("{value:.4}") }
}

pub fn describe(result: &DtuResult) -> String {
    let mut parts = vec![protocol(result)];
    match result.scans.as_slice() {
        [scan] if result.unscored.is_empty() => parts.extend([details(scan), one_scan(result, scan)]),
        scans => {
            parts.extend(scans.iter().filter(|scan| scan.placement.as_ref().is_some_and(was_fitted)).map(details));
            parts.push(many_scans(result));
        }
    }
    parts.extend(result.scans.iter().filter(|scan| !scan.sensitivity.is_empty()).map(sensitivity));
    parts.iter().map(|part| part.trim_end()).collect::<Vec<_>>().join("\n\n")
}

fn protocol(result: &DtuResult) -> String {
    let protocol = &result.protocol;
    let rules = match protocol.settings.protocol {
        DtuProtocol::Official => "official protocol",
        DtuProtocol::DtuevalPython => "DTUeval-python's protocol",
    };
    let mut words = vec![format!("DTU, {rules}, seed {}", protocol.settings.seed)];
    words.extend(protocol.cull.iter().map(|preset| format!("culled as {preset}")));
    words.extend(protocol.align.iter().map(|mode| format!("aligned by {mode}")));
    if !protocol.changes.is_empty() {
        words.push(format!("CHANGED by {}", protocol.changes.join(" ")));
    }
    words.join(", ") + ". Distances in mm."
}

fn was_fitted(placement: &Placement) -> bool {
    placement.cameras.is_some() || placement.icp.is_some()
}

fn details(scan: &ScanResult) -> String {
    let kind = if scan.representation == Representation::Mesh { "mesh" } else { "cloud" };
    let mut lines = vec![format!("scan {}, {kind}: {}", scan.scan, summary::points(&scan.score.points))];
    if let Some(culled) = &scan.culling {
        let [before, after] = culled.vertices.map(|count| grouped(count as u64));
        lines.push(format!("culling with {} masks kept {after} of {before} vertices", culled.views));
    }
    if let Some(placement) = &scan.placement {
        lines.push(format!("moved by {}:", placement.steps.join(", then ")));
        lines.extend(
            placement.dtu_from_surface[..3].iter().map(|row| row.map(|entry| format!("{entry:14.6}")).concat()),
        );
        for (what, residual) in [("camera centres", placement.cameras), ("ICP pairs", placement.icp)] {
            lines.extend(
                residual
                    .map(|left| format!("residual of {} {what}: {} RMS", grouped(left.pairs as u64), mm(left.rms_mm))),
            );
        }
        lines.extend(placement.unrefined.map(|mean| {
            format!(
                "without ICP: accuracy {}, completeness {}, overall {}",
                mm(mean.accuracy),
                mm(mean.completeness),
                mm(mean.overall)
            )
        }));
    }
    lines.join("\n")
}

fn one_scan(result: &DtuResult, scan: &ScanResult) -> String {
    let (score, settings) = (&scan.score, &result.protocol.settings);
    format!(
        "{}Precision is out of the {} thinned points{}, recall out of the {} reference points{}.",
        summary::tables([&score.accuracy, &score.completeness], ("overall", score.overall), &score.fscores, mm),
        grouped(score.accuracy.judged()),
        if settings.mask { " in the mask" } else { "" },
        grouped(score.completeness.judged()),
        if settings.plane { " above the plane" } else { "" },
    )
}

fn many_scans(result: &DtuResult) -> String {
    let mut header =
        ["scan", "accuracy", "completeness", "overall", "discarded: acc.", "comp."].map(String::from).to_vec();
    header.extend(result.protocol.settings.thresholds_mm.iter().map(|threshold| format!("F < {threshold}")));
    let scored = result.scans.iter().map(|scan| {
        let score = &scan.score;
        let mut row =
            vec![scan.scan.to_string(), mm(score.accuracy.mean), mm(score.completeness.mean), mm(score.overall)];
        row.extend([score.accuracy, score.completeness].map(|side| percent(side.discarded_share())));
        row.extend(score.fscores.iter().map(|at| percent(at.fscore)));
        row.extend((!scan.warnings.is_empty()).then(|| "(warning)".into()));
        (scan.scan, row)
    });
    let unscored = result.unscored.iter().map(|scan| {
        (scan.scan, vec![scan.scan.to_string(), if scan.error.is_some() { "failed" } else { "not run" }.into()])
    });
    let mut rows: Vec<Vec<String>> =
        scored.chain(unscored).collect::<std::collections::BTreeMap<_, _>>().into_values().collect();
    let count = rows.len();
    let Some(mean) = result.mean else {
        let whole = result.scans.iter().filter(|scan| scan.score.has_completeness()).count();
        return format!("{}There is no mean: {whole} of {count} scans have an overall score.", table(header, rows));
    };
    let name =
        result.split.as_ref().map_or_else(|| format!("mean of these {count}"), |split| format!("mean of {split}"));
    rows.push(vec![name, mm(mean.accuracy), mm(mean.completeness), mm(mean.overall)]);
    table(header, rows) + "F-scores are out of all judged points, discarded ones included."
}

fn sensitivity(scan: &ScanResult) -> String {
    let rows = scan.sensitivity.iter().map(|variation| match variation.means_mm {
        Some([accuracy, completeness]) => {
            let overall = accuracy.midpoint(completeness);
            let moved = overall - scan.score.overall;
            let moved = if moved.is_nan() { String::new() } else { format!("{moved:+.4}") };
            vec![variation.change.clone(), mm(accuracy), mm(completeness), mm(overall), moved]
        }
        None => vec![variation.change.clone(), "no score".into()],
    });
    table([&format!("scan {} with", scan.scan), "accuracy", "completeness", "overall", "change"], rows)
}
