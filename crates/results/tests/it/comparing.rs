use mvskit_results::read_published;

use super::*;

fn published(text: &str) -> Vec<Method> {
    read_published("published.csv", text.as_bytes()).unwrap()
}

#[test]
fn the_best_of_each_column_is_marked_and_printed_ties_share_it() {
    let results = [document("a", &[(1, 0.3001), (4, 0.5)]), document("b", &[(1, 0.3004), (4, 0.4)])];
    assert_eq!(by_scan(&compare(methods(&results)).unwrap()), ["a 0.300* 0.500 0.400", "b 0.300* 0.400* 0.350*"]);
}

#[test]
fn a_method_that_lacks_a_scan_has_no_mean_until_the_scans_are_narrowed() {
    let results = [document("full", &[(1, 0.2), (4, 0.4), (9, 0.9)]), document("part", &[(1, 0.3), (4, 0.5)])];
    let comparison = compare(methods(&results)).unwrap();
    assert_eq!(by_scan(&comparison), ["full 0.200* 0.400* 0.900 0.500", "part 0.300 0.500 – –"]);
    assert!(comparison.sections[0].rows[1].mean.is_empty());
    assert_eq!(comparison.warnings, ["No mean for part, for lack of 1 of the 3 scans: 9."]);

    let settings = CompareSettings { common_scans: true, ..Default::default() };
    let common = Comparison::new(methods(&results), ScanTags::new(), &settings).unwrap();
    assert_eq!(by_scan(&common), ["full 0.200* 0.400* 0.300*", "part 0.300 0.500 0.400"]);
}

#[test]
fn one_shard_has_no_mean_and_both_have_it() {
    let shard = |scan, value, other: u32| with(document("a", &[(scan, value)]), "/unscored", json!([{"scan": other}]));
    let shards = [shard(1, 0.25, 4), shard(4, 0.75, 1)];
    assert_eq!(by_scan(&compare(methods(&shards[..1])).unwrap()), ["a 0.250 – –"]);
    assert_eq!(by_scan(&compare(methods(&shards)).unwrap()), ["a 0.250 0.750 0.500"]);
}

#[test]
fn unlike_protocols_are_shown_and_ranked_apart_but_seeds_are_not() {
    let scores = |name, value| document(name, &[(1, value), (4, 2.0 * value)]);
    let results = [
        scores("a", 0.4),
        with(scores("culled", 0.1), "/protocol/cull", json!("2dgs")),
        with(scores("b", 0.2), "/protocol/seed", json!(7)),
    ];
    let comparison = compare(methods(&results)).unwrap();
    assert_eq!(
        by_scan(&comparison),
        ["a [A] 0.400 0.800 0.600", "b [A] 0.200* 0.400* 0.300*", "culled [B] 0.100 0.200 0.150"]
    );
    assert!(table(&comparison, TableKind::Scans).notes[0].contains("[A] cull none; [B] cull 2dgs"));
    assert_eq!(comparison.sections[0].analyses[0].differences.len(), 1);

    let settings = CompareSettings { mix_protocols: true, ..Default::default() };
    let mixed = Comparison::new(methods(&results), ScanTags::new(), &settings).unwrap();
    assert_eq!(by_scan(&mixed)[1], "culled [B] 0.100* 0.200* 0.150*");
    assert!(mixed.warnings[0].contains("cull 2dgs"));
}

#[test]
fn published_figures_are_labelled_and_never_ranked_with_a_changed_protocol() {
    let ours = document("ours", &[(24, 0.3), (37, 0.5)]);
    let beside =
        |ours| by_scan(&compare([methods(&[ours]), published("method,24,37\nNeuS,0.84,0.46")].concat()).unwrap());
    assert_eq!(beside(ours.clone()), ["ours 0.30* 0.50 0.40*", "NeuS † 0.84 0.46* 0.65"]);
    assert_eq!(beside(with(ours, "/protocol/cutoff_mm", json!(5.0))), ["ours 0.30 0.50 0.40", "NeuS † 0.84 0.46 0.65"]);
}

#[test]
fn two_splits_get_a_table_each() {
    let comparison = compare(published("method,1,4,9,24,37,40\na,1,1,1,1,,\nb,,,,2,2,2")).unwrap();
    let means: Vec<f64> = comparison.sections.iter().map(|section| section.rows[0].mean["overall"]).collect();
    assert_eq!(means, [1.0, 2.0]);
}

#[test]
fn choosing_scans_leaves_out_the_methods_of_another_split() {
    let methods = published("method,1,4,24,37,40\na,1,1,1,,\nb,,,2,2,2\nc,,,3,,");
    let settings = CompareSettings { scans: ["24", "37", "40"].map(String::from).into(), ..Default::default() };
    let comparison = Comparison::new(methods, ScanTags::new(), &settings).unwrap();
    assert_eq!(by_scan(&comparison), ["b † 2.00* 2.00 2.00 2.00", "c † 3.00 – – –"]);
    assert_eq!(comparison.warnings[0], "Left out, being mostly of other scans: a.");
}

#[test]
fn namesakes_are_told_apart_or_refused() {
    let (first, second) = (document("a", &[(1, 0.25)]), document("a", &[(1, 0.5)]));
    let beside = |other: Value| compare(methods(&[first.clone(), other]));
    let changed = |path, value| by_scan(&beside(with(second.clone(), path, value)).unwrap());
    assert_eq!(changed("/scans/0/representation", json!("mesh")), ["a (points) 0.250*", "a (mesh) 0.500"]);
    assert_eq!(changed("/tags", json!({"light": "3"})), ["a 0.250*", "a (light=3) 0.500"]);
    assert_eq!(changed("/protocol/seed", json!(1)), ["a (seed 0) 0.250*", "a (seed 1) 0.500"]);
    assert_eq!(by_scan(&beside(first.clone()).unwrap()), ["a 0.250"]);
    assert_refused(beside(second), "1.json: `a` has other figures for scan 1 in 0.json");
}

#[test]
fn results_without_names_are_named_after_their_files_and_never_joined() {
    let unnamed = |file, scan| {
        let document = with(document("", &[(scan, 0.5)]), "/name", Value::Null);
        Method::of(&SavedResult::of(file, &document).unwrap()).unwrap()
    };
    let comparison = compare(vec![unnamed("/runs/x/result.json", 1), unnamed("/runs/y/result.json", 4)]).unwrap();
    let labels: Vec<&str> =
        comparison.sections.iter().flat_map(|section| &section.rows).map(|row| &*row.label).collect();
    assert_eq!(labels, ["x/result", "y/result"]);
}

#[test]
fn a_hole_and_another_reference_are_flagged() {
    let holed = with(document("a", &[(1, 0.2), (4, 0.4)]), "/scans/0/completeness/discarded", json!(100));
    let other = with(document("b", &[(1, 0.3), (4, 0.5)]), "/scans/1/inputs/reference/xxh128", json!("2"));
    let comparison = compare(methods(&[holed, other])).unwrap();
    assert_eq!(by_scan(&comparison)[0], "a 0.200*! 0.400* 0.300*!");
    assert_eq!(comparison.sections[0].rows[0].mean["completeness-discarded"], 25.0);
    assert_eq!(comparison.warnings, ["a and b were scored against different reference files (scan 4)."]);
}

#[test]
fn scene_types_have_their_own_means_and_a_baseline_comes_second() {
    let methods = published("method,1,4,9\na,1,2,6\nb,2,2,2\nc,3,3,4");
    let scene_types = [("shiny".into(), vec!["1".into(), "scan4".into()])].into();
    let settings = CompareSettings { scene_types, baseline: Some("a".into()), ..Default::default() };
    let comparison = Comparison::new(methods.clone(), ScanTags::new(), &settings).unwrap();
    let types = table(&comparison, TableKind::Types);
    assert_eq!(types.headings, ["Method", "(none) (1 scan)", "shiny (2 scans)"]);
    assert_eq!(types.lines[0].cells.iter().filter_map(|cell| cell.value).collect::<Vec<_>>(), [6.0, 1.5]);
    let pairs = comparison.sections[0].analyses[0].differences.iter().map(|pair| (&*pair.first, &*pair.second));
    assert_eq!(pairs.collect::<Vec<_>>(), [("b †", "a †"), ("c †", "a †")]);

    let misspelt = CompareSettings { metrics: vec!["overal".into()], ..Default::default() };
    assert_refused(Comparison::new(methods, ScanTags::new(), &misspelt), "Choose from overall");
}
