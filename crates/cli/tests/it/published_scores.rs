//! `score dtu` against what the official code and DTUeval-python print.

use std::process::Command;

use mvskit_testdata::{data_dir, real_data_test};
use serde_json::Value;

use crate::{mvskit, report};

fn command(surface: &str, flags: &str) -> Command {
    let path = data_dir!().join("scoring").join(surface);
    let mut command = mvskit(["score", "dtu", "--scan", if surface.starts_with("scan9") { "9" } else { "1" }]);
    command.arg(&path).arg("--dataset").arg(path.parent().unwrap()).args(flags.split_whitespace());
    command
}

fn scan(surface: &str, flags: &str) -> Value {
    report(&mut command(surface, flags))["scans"][0].take()
}

fn expected(section: &str) -> serde_json::Map<String, Value> {
    let text = std::fs::read_to_string(data_dir!().join("scoring/expected.json")).unwrap();
    serde_json::from_str::<Value>(&text).unwrap()[section].as_object().unwrap().clone()
}

fn number(value: &Value) -> f64 {
    value.as_f64().unwrap()
}

#[real_data_test]
fn inputs_that_need_no_thinning_give_both_programs_figures() {
    for (surface, entry) in expected("exact") {
        let assert_same = |ours: &Value, theirs: &Value| {
            assert!((number(ours) / number(theirs) - 1.0).abs() < 1e-12, "{surface}: {ours} is not {theirs}");
        };
        let official = scan(&surface, "");
        for (group, figures) in entry["official"].as_object().unwrap() {
            figures.as_object().unwrap().iter().for_each(|(name, theirs)| assert_same(&official[group][name], theirs));
        }
        let port = scan(&surface, "--protocol dtueval-python");
        let ours = [&port["accuracy"]["mean"], &port["completeness"]["mean"], &port["overall"]];
        ours.into_iter()
            .zip(entry["dtueval_python"].as_array().unwrap())
            .for_each(|(ours, theirs)| assert_same(ours, theirs));
    }
}

#[real_data_test]
fn means_over_seeds_agree_with_the_official_codes_random_orders() {
    const SEEDS: u32 = 12;
    for (surface, entry) in expected("random_order") {
        let runs: Vec<Value> = (0..SEEDS).map(|seed| scan(&surface, &format!("--seed {seed}"))).collect();
        assert_eq!(runs[0]["points"]["input"], entry["points_input"]);
        for (key, pointer) in [
            ("points_thinned", "/points/thinned"),
            ("accuracy_mean", "/accuracy/mean"),
            ("completeness_mean", "/completeness/mean"),
        ] {
            let values: Vec<f64> = runs.iter().map(|run| number(run.pointer(pointer).unwrap())).collect();
            let mean = values.iter().sum::<f64>() / f64::from(SEEDS);
            let spread = (values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / f64::from(SEEDS - 1)).sqrt();
            // Three standard errors of the difference. The official spread is itself from only a few runs.
            let allowed = 3.0
                * spread.max(number(&entry[key]["sd"]))
                * (1.0 / number(&entry["runs"]) + 1.0 / f64::from(SEEDS)).sqrt();
            assert!(
                (mean - number(&entry[key]["mean"])).abs() <= allowed,
                "{surface} {key}: {mean} and {}",
                entry[key]
            );
        }
        if let Some(theirs) = entry.get("dtueval_python_one_run") {
            assert!(
                (number(&scan(&surface, "--protocol dtueval-python")["overall"]) - number(&theirs[2])).abs() < 2e-5
            );
        }
    }
}

#[real_data_test]
fn the_worked_example_comes_out_digit_for_digit() {
    let side = |scan: &Value, name: &str| {
        format!("{} {:.3} {:.3}", scan[name]["count"], number(&scan[name]["mean"]), number(&scan[name]["median"]))
    };
    for (flags, row) in [
        ("", "82711 0.617 0.358 47587 0.442 0.361 0.530"),
        ("--no-mask", "84932 0.844 0.364 47587 0.442 0.361 0.643"),
        ("--no-plane", "82711 0.617 0.358 102945 2.395 0.386 1.506"),
        ("--cutoff 5", "80940 0.420 0.354 47469 0.429 0.361 0.424"),
        ("--cutoff 10", "82076 0.515 0.357 47587 0.442 0.361 0.479"),
        ("--cutoff 60", "82933 0.684 0.359 47587 0.442 0.361 0.563"),
    ] {
        let result = report(&mut command("sphere/thinned.ply", flags));
        let scan = &result["scans"][0];
        assert_eq!(
            format!("{} {} {:.3}", side(scan, "accuracy"), side(scan, "completeness"), number(&scan["overall"])),
            row
        );
        assert_eq!(result["protocol"]["changes"][0].as_str().unwrap_or_default(), flags);
    }
    for (surface, row, warnings) in
        [("sphere/hole75_outliers.ply", "2.795 0.621 0.3%", 0), ("sphere/hole75.ply", "3.351 0.467 19.3%", 1)]
    {
        let scan = scan(surface, "");
        let [mean, median, count, discarded] =
            ["mean", "median", "count", "discarded"].map(|name| number(&scan["completeness"][name]));
        assert_eq!(format!("{mean:.3} {median:.3} {:.1}%", 100.0 * discarded / (count + discarded)), row);
        assert_eq!(scan["warnings"].as_array().unwrap().len(), warnings);
    }
}

#[real_data_test]
fn threads_and_instruction_sets_change_no_digit() {
    for surface in ["sphere/mesh.ply", "scan9/openmvs009_l3.ply"] {
        let first = report(&mut command(surface, "--threads 1"));
        for ((level, _), threads) in mvskit::geometry::simd::levels().into_iter().zip([2, 7].into_iter().cycle()) {
            assert_eq!(
                report(command(surface, &format!("--threads {threads}")).env("MVSKIT_SIMD", level)),
                first,
                "{level}"
            );
        }
    }
}
