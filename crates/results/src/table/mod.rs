//! Tables as cells, before any format: the text formats and the page show the same ones.

mod figures;
mod latex;
mod render;
mod significance;

use serde::{Deserialize, Serialize};

pub use self::render::{Format, render};
use crate::compare::Analysis;
use crate::{Comparison, Metric, Section};

/// What a table shows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum TableKind {
    /// The mean of each metric.
    Summary,
    /// One metric on each scan, and its mean.
    Scans,
    /// One metric on each type of scene.
    Types,
    /// Paired differences.
    Differences,
    /// The analysis of variance.
    Anova,
    /// The mean at each level of its factors.
    Levels,
}

/// One entry of a table.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Cell {
    /// As it is printed, not escaped.
    pub text: String,
    /// A figure in full precision.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    /// The best of its column, or a significant p-value.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub best: bool,
    /// The figure may hide a hole.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub flagged: bool,
    /// The figure was scored with a warning.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub warned: bool,
}

impl Cell {
    /// The signs that follow the figure, and that the notes explain.
    fn marks(&self) -> impl Iterator<Item = char> {
        self.flagged.then_some('‡').into_iter().chain(self.warned.then_some('§'))
    }

    fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    fn number(value: Option<f64>, decimals: usize) -> Self {
        Self {
            text: value.map_or_else(|| "–".into(), |value| format!("{value:.decimals$}")), value, ..Self::default()
        }
    }

    fn count(count: usize) -> Self {
        Self::number(Some(count as f64), 0)
    }
}

/// One line of a table.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Line {
    /// One for each heading.
    pub cells: Vec<Cell>,
    /// A rule is drawn where this changes.
    pub group: usize,
    /// What CSV, which has neither captions nor notes, says in further columns.
    #[serde(skip)]
    pub context: Vec<(String, String)>,
}

/// A table in no particular format.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Table {
    /// What it shows.
    pub kind: TableKind,
    /// The key of the one metric that it is about.
    pub metric: Option<String>,
    /// One sentence.
    pub caption: String,
    /// One for each column.
    pub headings: Vec<String>,
    /// How many of the first columns hold names. The rest hold figures.
    pub name_columns: usize,
    /// The body.
    pub lines: Vec<Line>,
    /// What must be read with it.
    pub notes: Vec<String>,
}

impl Table {
    fn new(kind: TableKind, metric: Option<&Metric>, caption: String, headings: Vec<String>) -> Self {
        let metric = metric.map(|metric| metric.key.clone());
        Self { kind, metric, caption, headings, name_columns: 1, lines: Vec::new(), notes: Vec::new() }
    }
}

impl Comparison {
    /// Every table that has something to show, section by section.
    pub fn tables(&self) -> Vec<Table> {
        self.sections.iter().flat_map(|section| section.tables(&section.analyses, self.settings.confidence)).collect()
    }
}

impl Section {
    pub(crate) fn tables(&self, analyses: &[Analysis], confidence: f64) -> Vec<Table> {
        let mut tables = vec![figures::summary(self)];
        for (analysis, metric) in
            analyses.iter().filter_map(|analysis| Some((analysis, self.metric(&analysis.metric)?)))
        {
            tables.push(figures::by_case(self, metric));
            tables.extend(self.scan_tags.keys().map(|key| figures::by_tag(self, metric, key)));
            tables.push(significance::differences(self, metric, &analysis.differences, confidence));
            for anova in &analysis.anova {
                tables.push(significance::anova(self, metric, anova, confidence));
                tables.push(significance::levels(self, metric, anova));
            }
        }
        tables.retain(|table| !table.lines.is_empty());
        // Any one table may be all that a paper shows.
        tables.iter_mut().for_each(|table| table.notes.extend(self.warning_texts()));
        tables
    }

    /// The [context](Line::context) that warns of a line about `rows`.
    fn warnings_about(&self, rows: &[impl AsRef<str>]) -> Option<(String, String)> {
        let is_about_them = |label: &String| rows.iter().any(|row| row.as_ref() == label);
        let warnings = self.warnings.iter().filter(|warning| warning.rows.iter().any(is_about_them));
        let texts: Vec<&str> = warnings.map(|warning| warning.text.as_str()).collect();
        (!texts.is_empty()).then(|| ("warnings".into(), texts.join(" ")))
    }
}
