//! What a figure means.

use serde::Serialize;

/// Which way a figure improves.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    /// An error.
    Lower,
    /// A score.
    Higher,
}

/// Where a metric appears without being asked for.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Prominence {
    /// The figure by which methods are ranked.
    Main,
    /// In the summary, and analysed on the page.
    Headline,
    /// In the summary.
    Summary,
    /// Only on request.
    Detail,
}

/// A figure that results of one kind have.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Metric {
    /// Its name for `--metric`.
    pub key: String,
    /// Its name in tables.
    pub label: String,
    /// Empty if it has none, or the files' own.
    pub unit: &'static str,
    /// Which way it improves.
    pub better: Better,
    /// Where it appears.
    pub prominence: Prominence,
    /// The digits that tables print after the point.
    pub decimals: usize,
    /// Whether what a method did not reconstruct is left out of it, and so costs nothing.
    #[serde(skip)]
    pub(crate) omits_holes: bool,
}

impl Metric {
    /// A metric that is better when lower.
    pub(crate) fn error(key: &str, label: &str, unit: &'static str, prominence: Prominence) -> Self {
        let decimals = if matches!(unit, "%" | "dB") { 2 } else { 3 };
        Self {
            key: key.into(),
            label: label.into(),
            unit,
            better: Better::Lower,
            prominence,
            decimals,
            omits_holes: false,
        }
    }

    /// A metric that is better when higher.
    pub(crate) fn score(key: &str, label: &str, unit: &'static str, prominence: Prominence) -> Self {
        Self { better: Better::Higher, ..Self::error(key, label, unit, prominence) }
    }

    pub(crate) fn omitting_holes(self) -> Self {
        Self { omits_holes: true, ..self }
    }

    /// "Overall (mm)".
    pub(crate) fn heading(&self) -> String {
        if self.unit.is_empty() { self.label.clone() } else { format!("{} ({})", self.label, self.unit) }
    }

    /// `value`, turned so that lower is better.
    pub(crate) fn loss(&self, value: f64) -> f64 {
        if self.better == Better::Lower { value } else { -value }
    }
}
