//! Result files that version 0.1.0 wrote, from made-up scenes. `inputs` holds what its DTU result was scored from.

use std::path::{Path, PathBuf};

use mvskit::Silent;
use mvskit::compare::{CompareOptions, compare, read_result};
use mvskit::results::dtu::DtuResult;
use mvskit::score::maps::{DepthResult, DisparityResult, ImagesResult};
use mvskit::score::{CloudResult, ScoreDtuOptions, score_dtu};
use mvskit::stereo::LightingResult;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

fn saved(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/saved-by-0.1.0").join(name)
}

/// Whether `new` has all that `old` has. It may have more keys.
fn holds(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(key, old)| new.get(key).is_some_and(|new| holds(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| holds(new, old))
        }
        _ => new == old,
    }
}

fn open_whole<T: Serialize + DeserializeOwned>(name: &str) -> T {
    let written: Value = serde_json::from_slice(&std::fs::read(saved(name)).unwrap()).unwrap();
    let opened: T = read_result(&saved(name)).unwrap().read_as().unwrap();
    assert!(written["program"] == "mvskit 0.1.0" && holds(&json!(opened), &written), "{name}");
    opened
}

#[test]
fn each_kind_opens_whole() {
    open_whole::<DtuResult>("dtu.json");
    open_whole::<CloudResult>("cloud.json");
    open_whole::<DisparityResult>("disparity.json");
    open_whole::<DepthResult>("depth.json");
    open_whole::<ImagesResult>("images.json");
    open_whole::<LightingResult>("lighting.json");
}

#[test]
fn each_score_is_tabulated_with_its_warnings() {
    let tabulated = |kind: &str| compare(&[saved(&format!("{kind}.json"))], &CompareOptions::default(), &Silent);
    let overall = open_whole::<DtuResult>("dtu.json").scans[0].score.overall;
    for (kind, metric, expected, warnings) in [
        ("dtu", "overall", overall, 0),
        ("cloud", "chamfer", 0.125, 0),
        ("disparity", "mean-error", 0.75, 0),
        ("depth", "abs-error", 450.0, 1),
        ("images", "psnr", 20.0 * 255f64.log10(), 0),
    ] {
        let comparison = tabulated(kind).unwrap().comparison;
        assert!((comparison.sections[0].rows[0].mean[metric] - expected).abs() < 1e-9, "{kind}");
        assert_eq!(comparison.warnings.len(), warnings, "{kind}");
    }
    assert!(tabulated("lighting").unwrap_err().to_string().contains("a table of lightings"));
}

/// If a change moves these digits, raise `SCORES_SINCE`, so that no earlier score is reused.
#[test]
fn a_dtu_score_is_reused_and_would_come_out_the_same() {
    let score = |output| {
        let mut options = ScoreDtuOptions { output, ..Default::default() };
        options.preparation.unit = Some("m".into());
        score_dtu(&[saved("inputs/scan1.ply")], &saved("inputs/DTU"), &options, &Silent).unwrap().scans.remove(0)
    };
    let mut earlier = open_whole::<DtuResult>("dtu.json");
    assert_eq!(score(None).score, earlier.scans[0].score);

    let folder = tempfile::tempdir().unwrap();
    let output = folder.path().join("result.json");
    earlier.scans[0].score.overall = 7.0;
    std::fs::write(&output, json!(earlier).to_string()).unwrap();
    assert_eq!(score(Some(output)).score.overall, 7.0);
}
