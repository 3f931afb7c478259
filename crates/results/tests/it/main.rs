//! Reading, merging and comparing results whose figures are chosen.

mod comparing;
mod formats;
mod importing;
mod maps;
mod saved;
mod warnings;

use mvskit_results::table::{Table, TableKind};
use mvskit_results::{CompareSettings, Comparison, Method, Result, SavedResult, ScanTags};
use serde_json::{Value, json};

/// A DTU result in which all three figures of each scan are the given one.
fn document(name: &str, scans: &[(u32, f64)]) -> Value {
    let scan = |&(scan, mean): &(u32, f64)| {
        let summary = json!({"count": 100, "discarded": 0, "mean": mean, "median": mean, "variance": 0.0});
        let sample =
            json!({"min_mm": [0.0, 0.0, 0.0], "max_mm": [1.0, 1.0, 1.0], "positions": "AAAAAAAA", "levels": "AA=="});
        json!({
            "scan": scan, "representation": "points", "accuracy": summary, "completeness": summary, "overall": mean,
            "points": {"input": 100, "thinned": 100, "skipped": 0, "non_finite": 0},
            "fscores": [], "warnings": [], "inputs": {"reference": {"path": "stl.ply", "bytes": 1, "xxh128": "1"}},
            "histograms": {"accuracy": [100], "completeness": [100]},
            "error_samples": {"accuracy": sample, "completeness": sample},
        })
    };
    json!({
        "schema": 1, "kind": "dtu", "program": "mvskit", "name": name, "tags": {},
        "protocol": {"name": "official", "seed": 0, "cutoff_mm": 20.0, "cull": null, "changes": []},
        "scans": scans.iter().map(scan).collect::<Vec<_>>(), "unscored": [],
    })
}

/// `document` with the value at the JSON pointer `path` replaced.
fn with(mut document: Value, path: &str, value: Value) -> Value {
    *document.pointer_mut(path).unwrap() = value;
    document
}

fn saved(documents: &[Value]) -> Vec<SavedResult> {
    documents
        .iter()
        .enumerate()
        .map(|(at, document)| SavedResult::of(&format!("{at}.json"), document).unwrap())
        .collect()
}

fn methods(documents: &[Value]) -> Vec<Method> {
    saved(documents).iter().map(|result| Method::of(result).unwrap()).collect()
}

fn compare(methods: Vec<Method>) -> Result<Comparison> {
    Comparison::new(methods, ScanTags::new(), &CompareSettings::default())
}

fn table(comparison: &Comparison, kind: TableKind) -> Table {
    comparison.tables().into_iter().find(|table| table.kind == kind).unwrap()
}

/// The lines of the table by scan, with a star on the best `!` on a flagged figure and `?` on a warned one.
fn by_scan(comparison: &Comparison) -> Vec<String> {
    let line = |line: mvskit_results::table::Line| {
        let cells = line.cells.iter().map(|cell| {
            format!(
                "{}{}{}{}",
                cell.text,
                "*".repeat(cell.best.into()),
                "!".repeat(cell.flagged.into()),
                "?".repeat(cell.warned.into())
            )
        });
        cells.collect::<Vec<_>>().join(" ")
    };
    table(comparison, TableKind::Scans).lines.into_iter().map(line).collect()
}

#[track_caller]
fn assert_refused<T>(outcome: Result<T>, words: &str) {
    let message = outcome.err().expect("it was accepted").to_string();
    assert!(message.contains(words), "{message}");
}
