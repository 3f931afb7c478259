//! Methods side by side: which figures belong in one table, and which may be ranked and tested together.

mod analysis;
mod rows;
mod section;
mod warnings;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub(crate) use self::analysis::UNTAGGED;
pub use self::analysis::{Analysis, Difference, GroupAnova, LevelMean};
pub use self::section::{Row, Section};
pub use self::warnings::Warning;
use crate::words::{distinct, list, quoted};
use crate::{CaseId, Error, Method, Result, ScanTags};

/// Every pair of methods is tested, so the work grows with the square of this.
const MAX_METHODS: usize = 500;

/// What to compare, and how.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct CompareSettings {
    /// The metrics to tabulate by scan and to test. Default: the main one of each kind.
    pub metrics: Vec<String>,
    /// Only these scans or scenes. Default: all.
    pub scans: Vec<String>,
    /// Only the scans that every method has.
    pub common_scans: bool,
    /// Test the other methods against this one only. Default: every pair.
    pub baseline: Option<String>,
    /// Rank and test results of unlike protocols together. The difference is still shown.
    pub mix_protocols: bool,
    /// The level of the intervals.
    pub confidence: f64,
    /// The most factors in one term of the analysis of variance; 1 for main effects only.
    pub interactions: usize,
    /// Digits after the point. Default: what suits each metric.
    pub decimals: Option<usize>,
    /// For each type of scene, its scans.
    pub scene_types: BTreeMap<String, Vec<String>>,
}

impl Default for CompareSettings {
    fn default() -> Self {
        Self {
            metrics: Vec::new(),
            scans: Vec::new(),
            common_scans: false,
            baseline: None,
            mix_protocols: false,
            confidence: 0.95,
            interactions: 2,
            decimals: None,
            scene_types: BTreeMap::new(),
        }
    }
}

/// Results side by side.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Comparison {
    /// One for each kind of result and set of scans.
    pub sections: Vec<Section>,
    /// What the comparison was asked for.
    pub settings: CompareSettings,
    /// What a reader of the tables must not miss.
    pub warnings: Vec<String>,
}

impl Comparison {
    /// Compares methods from [`Method::of`] and [`read_published`](crate::read_published), joining the parts of each.
    pub fn new(parts: Vec<Method>, mut scan_tags: ScanTags, settings: &CompareSettings) -> Result<Self> {
        settings.check()?;
        settings.add_scene_types(&mut scan_tags)?;
        let mut methods = rows::join(parts)?;
        if methods.len() > MAX_METHODS {
            let count = methods.len();
            return Err(Error::Options(format!(
                "{count} methods are over the limit of {MAX_METHODS}. Compare fewer at once"
            )));
        }
        let mut warnings = Vec::new();
        let chosen: BTreeSet<CaseId> = settings.scans.iter().map(|scan| CaseId::parse(scan)).collect();
        if !chosen.is_empty() {
            restrict(&mut methods, &chosen, &mut warnings)?;
        }
        let mut sections = Vec::new();
        for mut methods in sets_of_scans(methods, settings.common_scans) {
            if settings.common_scans {
                let is_common = |id: &&CaseId| methods.iter().all(|method| method.cases.contains_key(id));
                let common: BTreeSet<CaseId> = methods[0].cases.keys().filter(is_common).cloned().collect();
                if common.is_empty() {
                    return Err(Error::Options(
                        "no scan is in every result. Leave out --common-scans, or some files".into(),
                    ));
                }
                restrict(&mut methods, &common, &mut warnings)?;
            }
            let section = Section::new(methods, &scan_tags, settings);
            warnings.extend(section.warning_texts());
            sections.push(section);
        }
        let comparison = Self { sections, settings: settings.clone(), warnings };
        comparison.check_names(&scan_tags)?;
        Ok(comparison)
    }

    /// A name that matches nothing is a mistake, which must not pass as an empty table.
    fn check_names(&self, scan_tags: &ScanTags) -> Result<()> {
        let unknown = |flag: &str, name: &str, known: Vec<&str>| {
            Err(Error::Options(format!(
                "{flag} {} matches nothing. Choose from {}",
                quoted(name),
                list(distinct(known))
            )))
        };
        let rows = || self.sections.iter().flat_map(|section| &section.rows);
        if rows().next().is_none() {
            return Err(Error::Options("there is nothing to compare. Give result files".into()));
        }
        let metrics: Vec<&str> =
            self.sections.iter().flat_map(|section| &section.metrics).map(|metric| &*metric.key).collect();
        if let Some(metric) = self.settings.metrics.iter().find(|metric| !metrics.contains(&metric.as_str())) {
            return unknown("--metric", metric, metrics);
        }
        if let Some(baseline) = self.settings.baseline.as_ref().filter(|name| !rows().any(|row| row.answers_to(name))) {
            return unknown("--baseline", baseline, rows().map(|row| &*row.label).collect());
        }
        match scan_tags.keys().find(|key| self.sections.iter().all(|section| !section.scan_tags.contains_key(*key))) {
            Some(key) => {
                Err(Error::Options(format!("no compared scan has a {}. Check the scans that were tagged", quoted(key))))
            }
            None => Ok(()),
        }
    }
}

impl CompareSettings {
    fn check(&self) -> Result<()> {
        let faults = [
            (!(0.5..=0.9999).contains(&self.confidence), "--confidence must be from 0.5 to 0.9999, such as 0.95"),
            (!(1..=4).contains(&self.interactions), "--interactions must be from 1 to 4"),
            (self.decimals.is_some_and(|decimals| decimals > 12), "--decimals must be from 0 to 12"),
        ];
        faults.into_iter().find(|(found, _)| *found).map_or(Ok(()), |(_, fault)| Err(Error::Options(fault.into())))
    }

    fn add_scene_types(&self, scan_tags: &mut ScanTags) -> Result<()> {
        for (name, scan) in self.scene_types.iter().flat_map(|(name, scans)| scans.iter().map(move |scan| (name, scan)))
        {
            let earlier = scan_tags.entry("type".into()).or_default().insert(CaseId::parse(scan), name.clone());
            if let Some(earlier) = earlier.filter(|earlier| earlier != name) {
                let fix = "Give each scan one type, or use --scan-tags with a column for each property";
                return Err(Error::Options(format!(
                    "scan {scan} is both {} and {}. {fix}",
                    quoted(&earlier),
                    quoted(name)
                )));
            }
        }
        Ok(())
    }
}

/// Makes `chosen` what every method was asked for, so that a method that lacks one of them has no mean.
fn restrict(methods: &mut Vec<Method>, chosen: &BTreeSet<CaseId>, warnings: &mut Vec<String>) -> Result<()> {
    let mut left_out = Vec::new();
    methods.retain_mut(|method| {
        let shared = method.asked().filter(|id| chosen.contains(id)).count();
        let is_of_another_list = 2 * shared < chosen.len() && shared < method.asked().count();
        method.cases.retain(|id, _| chosen.contains(id));
        let missing = chosen.iter().filter(|id| !method.cases.contains_key(id));
        method.unscored = missing.map(|id| (id.clone(), method.unscored.get(id).cloned().flatten())).collect();
        left_out.extend(method.name.clone().filter(|_| is_of_another_list));
        !is_of_another_list
    });
    if !left_out.is_empty() {
        warnings.push(format!("Left out, being mostly of other scans: {}.", list(distinct(left_out))));
    }
    if methods.is_empty() {
        return Err(Error::Options(format!("no result has even half of the scans {}. Choose others", list(chosen))));
    }
    Ok(())
}

/// Methods share a table if they are of one kind and most of the smaller set of scans is in the larger.
/// So a run that lacks a scan stands beside the full ones, and two benchmarks' splits do not.
fn sets_of_scans(methods: Vec<Method>, by_kind_only: bool) -> Vec<Vec<Method>> {
    let mut methods: Vec<(usize, Method)> = methods.into_iter().enumerate().collect();
    methods.sort_by_key(|(_, method)| std::cmp::Reverse(method.asked().count()));
    let mut sets: Vec<Vec<(usize, Method)>> = Vec::new();
    for (place, method) in methods {
        let shared = |largest: &Method| {
            method.asked().filter(|id| largest.cases.contains_key(id) || largest.unscored.contains_key(id)).count()
        };
        let fitting = sets.iter_mut().filter(|set| set[0].1.kind == method.kind);
        let fitting = fitting.filter(|set| by_kind_only || 2 * shared(&set[0].1) > method.asked().count());
        match fitting.max_by_key(|set| shared(&set[0].1)) {
            Some(set) => set.push((place, method)),
            None => sets.push(vec![(place, method)]),
        }
    }
    sets.iter_mut().for_each(|set| set.sort_by_key(|(place, _)| *place));
    sets.sort_by_key(|set| set[0].0);
    sets.into_iter().map(|set| set.into_iter().map(|(_, method)| method).collect()).collect()
}
