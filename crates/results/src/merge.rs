//! Joining the result files of one method, such as those of a sharded run.

use std::collections::BTreeMap;

use serde_json::json;

use crate::dtu::{DtuResult, ScanResult, Unscored};
use crate::method::settings_of;
use crate::words::{distinct, list};
use crate::{Error, Result, SavedResult};

/// One result with the scans of all `parts`, which must agree in name, tags, protocol and seed.
///
/// A scan that a part awaits and none has scored stays unscored, and leaves the result without a mean.
pub fn merge(parts: &[SavedResult]) -> Result<DtuResult> {
    let first = parts.first().ok_or_else(|| Error::Options("there is nothing to merge. Give result files".into()))?;
    let mut results = Vec::new();
    for part in parts {
        if part.header.kind != "dtu" {
            let cause = format!("it is a result of `score {}`", part.header.kind);
            return Err(Error::invalid(&part.file, cause, "Merge only results of `score dtu`"));
        }
        check_same_method(first, part)?;
        results.push(part.read_as::<DtuResult>()?);
    }
    let mut merged = DtuResult { scans: Vec::new(), unscored: Vec::new(), mean: None, ..results[0].clone() };
    let asked = |result: &DtuResult| {
        let scored = result.scans.iter().map(|scan| scan.scan);
        scored.chain(result.unscored.iter().map(|scan| scan.scan)).collect::<std::collections::BTreeSet<u32>>()
    };
    let all = distinct(results.iter().flat_map(asked)).len();
    merged.split = results.iter().filter(|result| asked(result).len() == all).find_map(|result| result.split.clone());

    let mut scored: BTreeMap<u32, (&str, ScanResult)> = BTreeMap::new();
    let mut failures: BTreeMap<u32, Option<String>> = BTreeMap::new();
    for (part, result) in parts.iter().zip(results) {
        for Unscored { scan, error } in result.unscored {
            let known = failures.entry(scan).or_default();
            *known = known.take().or(error);
        }
        for scan in result.scans {
            match scored.get(&scan.scan) {
                // As JSON, an absent completeness equals itself.
                Some((file, earlier)) if json!(earlier.score) != json!(scan.score) => {
                    let cause = format!("its score for scan {} differs from the one in {file}", scan.scan);
                    return Err(Error::invalid(&part.file, cause, "Leave out the file that is out of date"));
                }
                Some((_, earlier)) if earlier.error_samples.is_some() => {}
                _ => drop(scored.insert(scan.scan, (&part.file, scan))),
            }
        }
    }
    merged.unscored = failures.into_iter().map(|(scan, error)| Unscored { scan, error }).collect();
    scored.into_values().for_each(|(_, scan)| merged.record(scan));
    Ok(merged)
}

fn check_same_method(first: &SavedResult, other: &SavedResult) -> Result<()> {
    let describe = |result: &SavedResult| {
        let mut settings = settings_of(&result.document()["protocol"], &["changes"]);
        let label = &result.header.label;
        settings.extend(label.name.clone().map(|name| ("name".into(), name)));
        settings.extend(label.tags.iter().map(|(key, value)| (format!("tag {key}"), value.clone())));
        settings
    };
    let (ours, theirs) = (describe(other), describe(first));
    let keys = distinct(ours.keys().chain(theirs.keys()));
    let differences: Vec<String> = keys
        .into_iter()
        .filter(|&key| ours.get(key) != theirs.get(key))
        .map(|key| {
            let [ours, theirs] = [&ours, &theirs].map(|settings| settings.get(key).map_or("none", String::as_str));
            format!("{key} ({ours} against {theirs})")
        })
        .collect();
    if differences.is_empty() {
        return Ok(());
    }
    let cause = format!("it differs from {} in {}", first.file, list(differences));
    Err(Error::invalid(&other.file, cause, "Merge only results of one method, scored with the same flags"))
}
