use mvskit_results::dtu::DtuResult;
use mvskit_results::merge;

use super::*;

fn parse(document: &Value) -> Result<SavedResult> {
    SavedResult::parse("r.json", document.to_string().as_bytes())
}

#[test]
fn a_result_opens_whole_even_with_keys_that_are_new() {
    let mut document = document("a", &[(1, 0.1 + 0.2)]);
    document["scans"][0]["added later"] = json!([1, 2]);
    assert_eq!(json!(parse(&document).unwrap()), document);
}

#[test]
fn other_files_are_refused_with_the_cause() {
    let good = document("a", &[(1, 0.5)]);
    let changed = |path, value| parse(&with(good.clone(), path, value));
    assert_refused(changed("/schema", json!(2)), "r.json: it has schema 2");
    assert_refused(changed("/kind", json!("poses")), "no results of kind `poses`");
    assert_refused(changed("/scans/0/overall", Value::Null), "damaged");
    assert_refused(parse(&document("a", &[(1, 0.5), (1, 0.6)])), "lists scan 1 twice");
    assert_refused(parse(&json!({"mean_d2s": 0.5})), "not an mvskit result");
    assert_refused(parse(&json!([1])), "not an mvskit result");
    let text = good.to_string();
    for length in 0..text.len() {
        assert!(SavedResult::parse("r.json", &text.as_bytes()[..length]).is_err());
    }
    assert_refused(SavedResult::parse("r.json", &text.as_bytes()[..text.len() - 1]), "cut short");
}

#[test]
fn shards_merge_into_the_result_of_one_run() {
    let scans = [(1, 0.25), (4, 0.5), (9, 0.75)];
    let shard = |at: usize| {
        let others: Vec<Value> =
            scans.iter().filter(|other| **other != scans[at]).map(|(scan, _)| json!({"scan": scan})).collect();
        with(document("a", &scans[at..=at]), "/unscored", json!(others))
    };
    let whole = merge(&saved(&[shard(2), shard(0), shard(1), shard(0)])).unwrap();
    assert_eq!(whole.scans, saved(&[document("a", &scans)])[0].read_as::<DtuResult>().unwrap().scans);
    assert_eq!((whole.mean.unwrap().overall, whole.unscored.len()), (0.5, 0));

    let failed = with(shard(0), "/unscored/1", json!({"scan": 9, "error": "cut short"}));
    let partial = merge(&saved(&[shard(1), failed])).unwrap();
    assert_eq!((partial.mean, partial.unscored[0].error.as_deref()), (None, Some("cut short")));
}

#[test]
fn only_parts_of_one_method_merge() {
    let beside = |other| merge(&saved(&[document("a", &[(1, 0.5)]), other]));
    let next = document("a", &[(4, 0.5)]);
    assert_refused(beside(document("b", &[(4, 0.5)])), "name (b against a)");
    assert_refused(beside(with(next.clone(), "/protocol/cull", json!("gof"))), "cull (gof against none)");
    assert_refused(beside(with(next, "/protocol/seed", json!(3))), "seed (3 against 0)");
    assert_refused(beside(document("a", &[(1, 0.6)])), "scan 1 differs");
}
