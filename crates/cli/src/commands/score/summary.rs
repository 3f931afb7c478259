//! The tables that `score dtu` and `score cloud` print for one surface.

use mvskit::score::protocols::{FScore, PointCounts, Summary};

use super::percent;
use crate::terminal::table;

/// 1234567 as 1,234,567.
pub fn grouped(count: u64) -> String {
    indicatif::HumanCount(count).to_string()
}

pub fn points(counts: &PointCounts) -> String {
    let mut text = format!("{} points", grouped(counts.input));
    let notes = [
        (counts.non_finite > 0, counts.non_finite, "not finite"),
        (counts.thinned + counts.non_finite < counts.input, counts.thinned, "after thinning"),
        (counts.skipped > 0, counts.skipped, "far samples skipped"),
    ];
    for (_, count, what) in notes.into_iter().filter(|(shown, ..)| *shown) {
        text += &format!(", {} {what}", grouped(count));
    }
    text
}

/// Both directions and their mean, then the F-scores. `length` words a distance.
pub fn tables(
    [accuracy, completeness]: [&Summary; 2],
    (total_name, total): (&str, f64),
    fscores: &[FScore],
    length: impl Fn(f64) -> String,
) -> String {
    let row = |name: &str, summary: &Summary| {
        let discarded = format!("{} ({})", grouped(summary.discarded), percent(summary.discarded_share()));
        vec![
            name.into(),
            length(summary.mean),
            length(summary.median),
            length(summary.variance),
            grouped(summary.count),
            discarded,
        ]
    };
    let rows = [row("accuracy", accuracy), row("completeness", completeness), vec![total_name.into(), length(total)]];
    let distances = table(["", "mean", "median", "variance", "count", "discarded"], rows);

    let row = |at: &FScore| {
        let shares = [at.precision, at.recall, at.fscore].map(|share| format!("{:.2}%", 100.0 * share));
        [format!("< {}", at.threshold)].into_iter().chain(shares).collect()
    };
    let shares = table(["distance", "precision", "recall", "F-score"], fscores.iter().map(row));
    format!("{distances}\n{shares}")
}
