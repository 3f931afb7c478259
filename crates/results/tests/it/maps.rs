use super::*;

pub fn result(kind: &str, name: &str, scenes: Value, missing: &[&str]) -> Value {
    json!({"schema": 1, "kind": kind, "program": "mvskit", "name": name, "protocol": {}, "scenes": scenes, "missing": missing})
}

#[test]
fn disparity_is_ranked_by_bad_pixels_and_a_missing_scene_leaves_no_mean() {
    let region = |share: f64| json!({"bad": [{"threshold": 1.0, "share": share}], "mean_error": 0.5});
    let scene = |name, share| json!({"scene": name, "nonoccluded": region(share), "all": region(0.5)});
    let full = result("disparity", "a", json!([scene("Aloe", 0.04), scene("Baby1", 0.08)]), &[]);
    let part = result("disparity", "b", json!([scene("Aloe", 0.02)]), &["Baby1"]);
    assert_eq!(by_scan(&compare(methods(&[full, part])).unwrap()), ["a 4.00 8.00 6.00", "b 2.00* – –"]);
    assert_refused(SavedResult::of("r.json", &result("disparity", "c", json!([{"scene": "Aloe"}]), &[])), "damaged");
}

#[test]
fn the_highest_psnr_is_best_and_other_views_are_pointed_out() {
    let scene = |view: u32, psnr: f64| json!([{"scene": "scan8", "views": [{"view": view}], "mean": {"psnr": psnr, "ssim": 0.9}}]);
    let comparison =
        compare(methods(&[result("images", "a", scene(1, 20.0), &[]), result("images", "b", scene(2, 25.0), &[])]))
            .unwrap();
    assert_eq!(by_scan(&comparison), ["a 20.00", "b 25.00*"]);
    assert_eq!(comparison.warnings, ["a and b were scored on different views (scene 8)."]);
}
