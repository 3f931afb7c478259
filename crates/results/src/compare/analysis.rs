//! Which differences in one metric are more than chance.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{CompareSettings, Row, Section};
use crate::stats::{Anova, Factor, Paired, holm};
use crate::words::distinct;
use crate::{Case, CaseId, Metric};

/// The level of a result or scan that lacks a tag.
pub(crate) const UNTAGGED: &str = "(none)";

/// The tests of one metric.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Analysis {
    /// The metric's key.
    pub metric: String,
    /// The pairs of rows that share a group and at least two scans.
    pub differences: Vec<Difference>,
    /// One for each group that has at least two rows and two scans.
    pub anova: Vec<GroupAnova>,
}

/// `first - second`, over the scans that both have.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Difference {
    /// A row's label.
    pub first: String,
    /// Another's, or the baseline's.
    pub second: String,
    /// The scans on which `first` is better.
    pub wins: usize,
    /// The scans on which `second` is better.
    pub losses: usize,
    /// The estimate and the uncorrected tests.
    #[serde(flatten)]
    pub paired: Paired,
    /// `p_t` after Holm's correction for all of the section's pairs.
    pub p_t_holm: Option<f64>,
    /// `p_wilcoxon` after the same.
    pub p_wilcoxon_holm: Option<f64>,
}

/// The analysis of variance of one group of rows.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct GroupAnova {
    /// The rows' labels.
    pub rows: Vec<String>,
    /// The table.
    #[serde(flatten)]
    pub table: Anova,
    /// The plain means at each level of the rows' factors, over the scans that all rows have.
    pub levels: Vec<LevelMean>,
}

/// The mean of the figures at one level of a factor.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct LevelMean {
    /// The factor's name.
    pub factor: String,
    /// One of its values.
    pub level: String,
    /// The number of figures.
    pub count: usize,
    /// Their mean.
    pub mean: f64,
}

impl Analysis {
    pub(super) fn of(section: &Section, metric: &Metric, settings: &CompareSettings) -> Self {
        let mut differences = Vec::new();
        for group in section.groups() {
            let is_baseline = |row: &Row| settings.baseline.as_ref().is_none_or(|name| row.answers_to(name));
            for (a, b) in (0..group.len()).flat_map(|a| group[a + 1..].iter().map(move |b| (&group[a], b))) {
                match (is_baseline(a), is_baseline(b)) {
                    (_, true) => differences.extend(difference(a, b, metric, settings.confidence)),
                    (true, false) => differences.extend(difference(b, a, metric, settings.confidence)),
                    (false, false) => {}
                }
            }
        }
        let corrected =
            |p: fn(&Paired) -> Option<f64>| holm(&differences.iter().map(|pair| p(&pair.paired)).collect::<Vec<_>>());
        let corrected = corrected(|paired| paired.p_t).into_iter().zip(corrected(|paired| paired.p_wilcoxon));
        for (difference, p_values) in differences.iter_mut().zip(corrected) {
            (difference.p_t_holm, difference.p_wilcoxon_holm) = p_values;
        }
        let anova = section.groups().filter_map(|group| anova(section, group, metric, settings.interactions)).collect();
        Self { metric: metric.key.clone(), differences, anova }
    }
}

fn difference(first: &Row, second: &Row, metric: &Metric, confidence: f64) -> Option<Difference> {
    let pair = |id| Some([first.method.value(id, &metric.key)?, second.method.value(id, &metric.key)?]);
    let pairs: Vec<[f64; 2]> = first.method.cases.keys().filter_map(pair).collect();
    Some(Difference {
        first: first.label.clone(),
        second: second.label.clone(),
        wins: pairs.iter().filter(|[first, second]| metric.loss(*first) < metric.loss(*second)).count(),
        losses: pairs.iter().filter(|[first, second]| metric.loss(*first) > metric.loss(*second)).count(),
        paired: Paired::of(&pairs, confidence)?,
        p_t_holm: None,
        p_wilcoxon_holm: None,
    })
}

struct Observation<'a> {
    row: &'a Row,
    id: &'a CaseId,
    case: &'a Case,
    value: f64,
}

fn anova(section: &Section, group: &[Row], metric: &Metric, order: usize) -> Option<GroupAnova> {
    let cases = group.iter().flat_map(|row| row.method.cases.iter().map(move |(id, case)| (row, id, case)));
    let observations: Vec<Observation> = cases
        .filter_map(|(row, id, case)| Some(Observation { row, id, case, value: *case.values.get(&metric.key)? }))
        .collect();
    let rows = distinct(observations.iter().map(|seen| seen.row.label.clone()));
    let mut rows_on: BTreeMap<&CaseId, usize> = BTreeMap::new();
    observations.iter().for_each(|seen| *rows_on.entry(seen.id).or_default() += 1);
    if rows.len() < 2 || rows_on.len() < 2 {
        return None;
    }

    let of_rows = row_factors(&observations);
    let mut factors: Vec<Factor> = of_rows.iter().map(|(name, values)| Factor::new(name, values)).collect();
    factors.push(Factor { is_unit: true, ..Factor::new(section.noun(), observations.iter().map(|seen| seen.id)) });
    for (key, values) in &section.scan_tags {
        factors.push(Factor::new(key, observations.iter().map(|seen| values.get(seen.id))));
    }
    let response: Vec<f64> = observations.iter().map(|seen| seen.value).collect();
    let table = Anova::of(&response, &factors, order)?;

    let mut levels = Vec::new();
    for (factor, values) in
        of_rows.iter().filter(|(name, _)| table.terms.iter().any(|term| term.factors.contains(name)))
    {
        for level in distinct(values) {
            let at_level = observations
                .iter()
                .zip(values)
                .filter(|(seen, value)| *value == level && rows_on[seen.id] == rows.len());
            let (count, sum) = at_level.fold((0, 0.0), |(count, sum), (seen, _)| (count + 1, sum + seen.value));
            levels.extend((count > 0).then(|| LevelMean {
                factor: factor.clone(),
                level: level.clone(),
                count,
                mean: sum / count as f64,
            }));
        }
    }
    Some(GroupAnova { rows, table, levels })
}

/// Each factor that describes a result, with its value for each observation. One that some lack is left out.
fn row_factors(observations: &[Observation]) -> Vec<(String, Vec<String>)> {
    let mut factors = Vec::new();
    let mut add = |name: &str, value: &dyn Fn(&Observation) -> Option<String>| {
        let name = if factors.iter().any(|(taken, _)| taken == name) { format!("tag {name}") } else { name.to_owned() };
        factors.extend(observations.iter().map(value).collect::<Option<Vec<_>>>().map(|values| (name, values)));
    };
    add("method", &|seen| Some(seen.row.method.name.clone()? + if seen.row.method.imported { " †" } else { "" }));
    add("representation", &|seen| seen.case.representation.clone());
    for key in distinct(observations.iter().flat_map(|seen| seen.row.method.tags.keys())) {
        add(key, &|seen| Some(seen.row.method.tags.get(key).map_or(UNTAGGED, String::as_str).into()));
    }
    add("protocol", &|seen| Some(seen.row.method.protocol.as_ref()?.summary.clone()));
    factors
}
