//! The methods that share one table.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::{Analysis, CompareSettings, Warning, rows, warnings};
use crate::method::case_noun;
use crate::words::{counted, distinct};
use crate::{CaseId, Method, Metric, Prominence, Rules, ScanTags};

/// Results of one kind on one set of scans or scenes.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Section {
    /// The word after `mvskit score`.
    pub kind: String,
    /// The scans or scenes that any of the methods was asked for.
    pub cases: Vec<CaseId>,
    /// The name of exactly this list. The caller, who has the catalogue, fills it in.
    pub split: Option<String>,
    /// The figures that any of the methods has.
    pub metrics: Vec<Metric>,
    /// The methods, by group and then in the order given.
    pub rows: Vec<Row>,
    /// If protocols differ: for each one's letter, the settings that set it apart.
    pub protocols: BTreeMap<String, BTreeMap<String, String>>,
    /// The tags of these scans.
    pub scan_tags: ScanTags,
    /// One for each chosen metric.
    pub analyses: Vec<Analysis>,
    /// What a reader of the tables must not miss.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

/// One method in a table.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Row {
    /// The name, what tells it from its namesakes, its protocol's letter, and † if it is imported.
    pub label: String,
    /// Rows are ranked and tested only within their group.
    pub group: usize,
    /// The mean of each metric that the method has for all of the section's cases.
    pub mean: BTreeMap<String, f64>,
    /// The section's cases that it has no figures for.
    pub missing: Vec<CaseId>,
    /// The figures.
    #[serde(flatten)]
    pub method: Method,
}

impl Row {
    pub(super) fn answers_to(&self, name: &str) -> bool {
        self.label.trim_end_matches(" †") == name.trim_end_matches(" †") || self.method.name.as_deref() == Some(name)
    }
}

impl Section {
    pub(super) fn new(mut methods: Vec<Method>, scan_tags: &ScanTags, settings: &CompareSettings) -> Self {
        let cases: BTreeSet<CaseId> = methods.iter().flat_map(Method::asked).cloned().collect();
        set_sizes_apart(&mut methods, &cases);
        let metrics = metrics_of(&methods, settings.decimals);
        let protocols: Vec<Rules> = distinct(methods.iter().filter_map(|method| method.protocol.clone()));
        // Published figures can only be ranked with a protocol that they might have been computed by.
        let customary: Vec<usize> = (0..protocols.len()).filter(|&at| protocols[at].customary).collect();
        let imported_group = if let [only] = customary[..] { only } else { protocols.len() };

        let row = |(mut label, method): (String, Method)| {
            let protocol = protocols.iter().position(|rules| Some(rules) == method.protocol.as_ref());
            match protocol {
                Some(at) if protocols.len() > 1 => label += &format!(" [{}]", letter(at)),
                Some(_) => {}
                None => label += " †",
            }
            let mean = |metric: &Metric| Some((metric.key.clone(), method.mean(&cases, &metric.key)?));
            Row {
                label,
                group: if settings.mix_protocols { 0 } else { protocol.unwrap_or(imported_group) },
                mean: metrics.iter().filter_map(mean).collect(),
                missing: cases.iter().filter(|id| !method.cases.contains_key(id)).cloned().collect(),
                method,
            }
        };
        let mut rows: Vec<Row> = rows::labels(&methods).into_iter().zip(methods).map(row).collect();
        rows.sort_by_key(|row| row.group);

        let mut scan_tags = scan_tags.clone();
        scan_tags.retain(|_, values| {
            values.retain(|id, _| cases.contains(id));
            !values.is_empty()
        });
        let mut section = Self {
            kind: rows[0].method.kind.clone(),
            cases: cases.into_iter().collect(),
            split: None,
            metrics,
            rows,
            protocols: differences(&protocols),
            scan_tags,
            analyses: Vec::new(),
            warnings: Vec::new(),
        };
        let mut chosen: Vec<&Metric> =
            distinct(&settings.metrics).into_iter().filter_map(|key| section.metric(key)).collect();
        if chosen.is_empty() {
            chosen.extend(section.metrics.iter().min_by_key(|metric| metric.prominence));
        }
        section.analyses = chosen.into_iter().map(|metric| Analysis::of(&section, metric, settings)).collect();
        section.warnings = warnings::about(&section, settings.mix_protocols);
        section
    }

    /// The section's analyses, followed by those of any other `metrics`.
    pub(crate) fn analyses_with(&self, metrics: &[&str], settings: &CompareSettings) -> Vec<Analysis> {
        let is_new = |key: &&&str| self.analyses.iter().all(|analysis| analysis.metric != **key);
        let further = metrics.iter().filter(is_new).filter_map(|key| self.metric(key));
        self.analyses.iter().cloned().chain(further.map(|metric| Analysis::of(self, metric, settings))).collect()
    }

    pub(crate) fn metric(&self, key: &str) -> Option<&Metric> {
        self.metrics.iter().find(|metric| metric.key == key)
    }

    pub(crate) fn noun(&self) -> &'static str {
        case_noun(&self.kind)
    }

    /// "15 scans (the idr split)".
    pub(crate) fn scope(&self) -> String {
        match (&self.cases[..], &self.split) {
            ([only], _) => format!("{} {only}", self.noun()),
            (cases, None) => counted(cases.len(), self.noun()),
            (cases, Some(split)) => format!("{} (the {split} split)", counted(cases.len(), self.noun())),
        }
    }

    pub(crate) fn warning_texts(&self) -> impl Iterator<Item = String> {
        self.warnings.iter().map(|warning| warning.text.clone())
    }

    /// The rows that may be ranked and tested together.
    pub(crate) fn groups(&self) -> impl Iterator<Item = &[Row]> {
        self.rows.chunk_by(|a, b| a.group == b.group)
    }
}

/// A, B, ..., Z, A2, B2, ...
fn letter(index: usize) -> String {
    let letter = char::from(b'A' + (index % 26) as u8);
    if index < 26 { letter.into() } else { format!("{letter}{}", index / 26 + 1) }
}

fn differences(protocols: &[Rules]) -> BTreeMap<String, BTreeMap<String, String>> {
    let differs =
        |key: &&String| protocols.iter().any(|rules| rules.settings.get(*key) != protocols[0].settings.get(*key));
    let keys: BTreeSet<&String> = protocols.iter().flat_map(|rules| rules.settings.keys()).filter(differs).collect();
    let own = |rules: &Rules| {
        keys.iter().map(|&key| (key.clone(), rules.settings.get(key).map_or("none", String::as_str).into())).collect()
    };
    protocols.iter().enumerate().filter(|_| protocols.len() > 1).map(|(at, rules)| (letter(at), own(rules))).collect()
}

/// The metrics that have values, each with the digits that its values call for.
fn metrics_of(methods: &[Method], decimals: Option<usize>) -> Vec<Metric> {
    let mut seen = BTreeSet::new();
    let all =
        [false, true].into_iter().flat_map(|imported| methods.iter().filter(move |method| method.imported == imported));
    let all = all.flat_map(|method| &method.metrics).filter(|metric| seen.insert(&metric.key));
    let fitted = |metric: &Metric| {
        let values = |imported_only: bool| {
            let methods = methods.iter().filter(move |method| method.imported || !imported_only);
            methods.flat_map(|method| method.cases.values()).filter_map(|case| case.values.get(&metric.key).copied())
        };
        let largest = values(false).map(f64::abs).reduce(f64::max)?;
        let has_two_digits = |value: f64| (value * 100.0).round() / 100.0 == value;
        let suited = if values(true).next().is_some() && values(true).all(has_two_digits) {
            // A third digit would claim more than the papers printed.
            2
        } else if metric.unit.is_empty() && largest > 0.0 {
            metric.decimals.max((2.0 - largest.log10().floor()).min(12.0) as usize)
        } else {
            metric.decimals
        };
        Some(Metric { decimals: decimals.unwrap_or(suited), ..metric.clone() })
    };
    let mut metrics: Vec<Metric> = all.filter_map(fitted).collect();
    metrics.sort_by_key(|metric| metric.prominence > Prominence::Headline);
    metrics
}

/// Errors in pixels, and PSNR, depend on the images' size. Where that differs on a scene, it counts as part of the protocol.
fn set_sizes_apart(methods: &mut [Method], cases: &BTreeSet<CaseId>) {
    let sizes_on =
        |method: &Method, id: &CaseId| Some(method.cases.get(id)?.sizes.clone()).filter(|all| !all.is_empty());
    let mut sets =
        cases.iter().map(|id| (id, methods.iter().filter_map(|method| sizes_on(method, id)).collect::<Vec<_>>()));
    let Some((id, _)) = sets.find(|(_, sizes)| sizes.iter().any(|size| *size != sizes[0])) else { return };
    for method in methods {
        if let (Some(sizes), Some(rules)) = (sizes_on(method, id), &mut method.protocol) {
            rules.settings.insert("image size".into(), crate::words::list(sizes));
        }
    }
}
