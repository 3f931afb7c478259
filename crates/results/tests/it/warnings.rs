//! What looked wrong in scoring reaches every table.

use mvskit_results::table::{Format, render};

use super::maps::result;
use super::*;

#[test]
fn a_saved_warning_is_in_every_table_of_every_format_without_its_folder() {
    let warning = "/home/private/a.ply seems to be scan 9. Give --scan 9";
    let mut warned = with(document("a", &[(1, 0.2), (4, 0.4), (9, 0.5)]), "/scans/1/warnings", json!([warning]));
    warned["scans"][1]["inputs"]["surface"] = json!({"path": "/home/private/a.ply", "bytes": 1, "xxh128": "0"});
    let comparison = compare(methods(&[warned, document("b", &[(1, 0.3), (4, 0.6), (9, 0.6)])])).unwrap();
    assert_eq!(by_scan(&comparison), ["a 0.200* 0.400*? 0.500* 0.367*?", "b 0.300 0.600 0.600 0.500"]);
    assert_eq!(comparison.tables().len(), 4);
    for table in comparison.tables() {
        for format in [Format::Markdown, Format::Latex, Format::Csv] {
            let text = render(std::slice::from_ref(&table), format);
            assert!(text.contains(" a was scored with a warning: a.ply seems to be scan 9 (scan 4)."), "{text}");
        }
    }
    assert!(!comparison.page().contains("private"));

    let csv = render(&[table(&comparison, TableKind::Scans)], Format::Csv);
    assert_eq!(mvskit_results::read_published("table.csv", csv.as_bytes()).unwrap()[0].cases.len(), 3);
}

#[test]
fn a_scan_without_completeness_leaves_no_mean_of_it_and_still_merges() {
    let none = json!({"count": 0, "discarded": 100, "mean": null, "median": null, "variance": null});
    let bare = with(document("a", &[(1, 0.2), (4, 0.4)]), "/scans/1/completeness", none);
    let bare = with(bare, "/scans/1/overall", Value::Null);
    let comparison = compare(methods(std::slice::from_ref(&bare))).unwrap();
    assert_eq!(by_scan(&comparison), ["a 0.200 – –"]);
    assert!((comparison.sections[0].rows[0].mean["accuracy"] - 0.3).abs() < 1e-12);
    let merged = mvskit_results::merge(&saved(&[bare.clone(), bare])).unwrap();
    assert_eq!((merged.scans.len(), merged.mean), (2, None));
}

#[test]
fn a_sparse_depth_map_is_flagged_where_its_holes_cost_nothing() {
    let errors = json!({"abs_rel": 0.01, "density": 0.3, "above": [{"threshold": 2.0, "share": 0.7}]});
    let scenes = json!([{"scene": "street", "mean": {"finite": errors}}]);
    let summary = table(&compare(methods(&[result("depth", "a", scenes, &[])])).unwrap(), TableKind::Summary);
    assert_eq!(summary.headings[1..], ["Relative error (%)", "Density (%)", "Above 2 (%)"]);
    assert!(summary.lines[0].cells[1..].iter().map(|cell| cell.flagged).eq([true, false, false]));
}

#[test]
fn a_warning_marks_its_own_scene_or_all_if_the_file_does_not_say_which() {
    let scene = |name| json!({"scene": name, "mean": {"psnr": 20.0}});
    let mut document = result("images", "a", json!([scene("x"), scene("y")]), &[]);
    document["warnings"] = json!(["y is odd"]);
    assert_eq!(by_scan(&compare(methods(std::slice::from_ref(&document))).unwrap()), ["a 20.00? 20.00? 20.00?"]);
    document["scenes"][0]["warnings"] = json!([]);
    document["scenes"][1]["warnings"] = json!(["y is odd"]);
    assert_eq!(by_scan(&compare(methods(&[document])).unwrap()), ["a 20.00 20.00? 20.00?"]);
}

#[test]
fn renders_of_two_sizes_are_ranked_apart() {
    let method = |name, width: u32| {
        let views = json!([{"view": 1, "size": {"width": width, "height": 3 * width / 4}}]);
        result("images", name, json!([{"scene": "scan8", "views": views, "mean": {"psnr": 20.0}}]), &[])
    };
    let comparison = compare(methods(&[method("a", 400), method("b", 800)])).unwrap();
    let apart =
        "The protocols differ: [a] image size 400x300; [b] image size 800x600. They are ranked and tested apart.";
    assert_eq!(comparison.warnings[0].to_lowercase(), apart.to_lowercase());
}
