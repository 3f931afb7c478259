//! From files to the rows of a table: joining the parts of one method, and telling rows apart.

use std::collections::BTreeMap;

use crate::method::case_noun;
use crate::words::{distinct, list, quoted, without_extension};
use crate::{CaseId, Error, Method, Result};

/// Joins the parts of each method, in the order of their first appearance. Every method leaves with a name.
pub fn join(mut parts: Vec<Method>) -> Result<Vec<Method>> {
    name_after_files(&mut parts);
    name_references(&mut parts);
    let identity = |part: &Method| (part.kind.clone(), part.name.clone(), part.tags.clone(), part.protocol.clone());
    let mut methods = Vec::new();
    for same in group_by(parts, identity) {
        // One name may cover a cloud and its mesh, or one surface under several seeds.
        for same in
            split_if_overlapping(same, |part| representations(part).into_iter().map(String::from).collect::<Vec<_>>())
        {
            for same in split_if_overlapping(same, |part| part.seed) {
                methods.push(join_parts(same)?);
            }
        }
    }
    Ok(methods)
}

pub fn representations(method: &Method) -> Vec<&str> {
    distinct(method.cases.values().filter_map(|case| case.representation.as_deref()))
}

fn group_by<K: Ord>(parts: Vec<Method>, key: impl Fn(&Method) -> K) -> Vec<Vec<Method>> {
    let (mut places, mut groups) = (BTreeMap::new(), Vec::<Vec<Method>>::new());
    for part in parts {
        let place = *places.entry(key(&part)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(part);
    }
    groups
}

fn split_if_overlapping<K: Ord>(parts: Vec<Method>, key: impl Fn(&Method) -> K) -> Vec<Vec<Method>> {
    if conflict(&parts).is_some() { group_by(parts, key) } else { vec![parts] }
}

/// A case to which two parts give different figures.
fn conflict(parts: &[Method]) -> Option<(&CaseId, [&Method; 2])> {
    let mut seen = BTreeMap::new();
    for part in parts {
        for (id, case) in &part.cases {
            for (metric, value) in &case.values {
                let (earlier, earlier_value) = *seen.entry((id, metric)).or_insert((part, value));
                if earlier_value != value {
                    return Some((id, [earlier, part]));
                }
            }
        }
    }
    None
}

fn join_parts(mut parts: Vec<Method>) -> Result<Method> {
    if let Some((id, [earlier, later])) = conflict(&parts) {
        let (name, noun) = (quoted(later.name.as_deref().unwrap_or_default()), case_noun(&later.kind));
        let cause = format!("{name} has other figures for {noun} {id} in {}", list(&earlier.files));
        let fix = "Leave out the file that is out of date, or score each with its own --name or --tag";
        return Err(Error::invalid(&list(&later.files), cause, fix));
    }
    let mut whole = parts.remove(0);
    for part in parts {
        whole.seed = whole.seed.filter(|_| whole.seed == part.seed);
        whole.files.extend(part.files);
        whole.sources.extend(part.sources);
        whole.metrics.extend(part.metrics);
        for (id, error) in part.unscored {
            let known = whole.unscored.entry(id).or_default();
            *known = known.take().or(error);
        }
        for (id, mut case) in part.cases {
            if let Some(earlier) = whole.cases.remove(&id) {
                case.values.extend(earlier.values);
                case.samples = case.samples.or(earlier.samples);
            }
            whole.cases.insert(id, case);
        }
    }
    whole.unscored.retain(|id, _| !whole.cases.contains_key(id));
    whole.files = distinct(whole.files);
    whole.sources = distinct(whole.sources);
    Ok(whole)
}

/// Nothing says that two results without names are one method, so each gets as much of its path as tells it apart.
fn name_after_files(parts: &mut [Method]) {
    let paths: Vec<String> = parts.iter().filter(|part| part.name.is_none()).map(|part| list(&part.files)).collect();
    let tail = |path: &str, depth: usize| {
        let pieces: Vec<&str> = without_extension(path).split(['/', '\\']).collect();
        pieces[pieces.len().saturating_sub(depth)..].join("/")
    };
    let depth =
        (1..32).find(|&depth| distinct(paths.iter().map(|path| tail(path, depth))).len() == distinct(&paths).len());
    for (part, path) in parts.iter_mut().filter(|part| part.name.is_none()).zip(&paths) {
        part.name = Some(depth.map_or_else(|| path.clone(), |depth| tail(path, depth)));
    }
}

/// A scene of `score cloud` is its reference's content: copies are one scene, and two files called `gt.ply` are two.
fn name_references(parts: &mut [Method]) {
    let mut names: BTreeMap<String, CaseId> = BTreeMap::new();
    for part in parts.iter_mut().filter(|part| part.kind == "cloud") {
        for (id, case) in std::mem::take(&mut part.cases) {
            let hash = case.inputs.get("reference").map(|file| file.xxh128.clone()).unwrap_or_default();
            let taken = names.values().any(|name| *name == id);
            let unique = if taken { CaseId::Scene(format!("{id} {hash:.6}")) } else { id };
            part.cases.insert(names.entry(hash).or_insert(unique).clone(), case);
        }
    }
}

/// Each method's name, followed by whatever tells it from the others of that name.
pub fn labels(methods: &[Method]) -> Vec<String> {
    let traits = |method: &Method| {
        let mut traits: BTreeMap<String, String> =
            method.tags.iter().map(|(key, value)| (format!("tag {key}"), format!("{key}={value}"))).collect();
        traits.extend(
            Some(representations(method).join(" and "))
                .filter(|text| !text.is_empty())
                .map(|text| ("representation".into(), text)),
        );
        traits
    };
    let traits: Vec<_> = methods.iter().map(traits).collect();
    let label = |(at, method): (usize, &Method)| {
        let is_namesake =
            |other: &usize| methods[*other].name == method.name && methods[*other].imported == method.imported;
        let namesakes: Vec<usize> = (0..methods.len()).filter(is_namesake).collect();
        let differs = |key: &String| namesakes.iter().any(|&other| traits[other].get(key) != traits[at].get(key));
        let mut marks: Vec<String> =
            traits[at].iter().filter(|(key, _)| differs(key)).map(|(_, text)| text.clone()).collect();
        let is_twin =
            |&other: &usize| other != at && traits[other] == traits[at] && methods[other].protocol == method.protocol;
        marks.extend(method.seed.filter(|_| namesakes.iter().any(is_twin)).map(|seed| format!("seed {seed}")));
        let name = method.name.clone().unwrap_or_default();
        if marks.is_empty() { name } else { format!("{name} ({})", marks.join(", ")) }
    };
    methods.iter().enumerate().map(label).collect()
}
