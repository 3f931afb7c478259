//! One method's figures, in the same shape for every kind of result and for published tables.

mod kinds;
mod maps;
mod metric;

use std::collections::BTreeMap;
use std::fmt;

use mvskit_geometry::Size;
use serde::Serialize;
use serde_json::Value;

pub(crate) use self::kinds::{case_noun, distance_metrics};
pub use self::metric::{Better, Metric, Prominence};
use crate::dtu::BothWays;
use crate::words::file_name;
use crate::{ErrorImage, ErrorSample, InputFile};

/// What a figure was measured on. Numbers sort before names.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(untagged)]
pub enum CaseId {
    /// A DTU scan.
    Scan(u32),
    /// Any other scene.
    Scene(String),
}

impl CaseId {
    /// `24`, `scan24`, `Scan 024` and a spreadsheet's `24.0` are one scan. Any other text is a scene's name.
    pub fn parse(text: &str) -> Self {
        let lower = text.trim().to_lowercase();
        let number = lower.trim_start_matches("dtu").trim_start_matches(['_', ' ']);
        let number = number.trim_start_matches("scan").trim_start_matches(['_', '-', ' ', '#']);
        let (whole, fraction) = number.split_once(['.', ',']).unwrap_or((number, ""));
        let scan =
            whole.parse().ok().filter(|_| fraction.bytes().all(|digit| digit == b'0') && !lower.starts_with('-'));
        scan.map_or_else(|| Self::Scene(text.trim().into()), Self::Scan)
    }
}

impl fmt::Display for CaseId {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Scan(number) => number.fmt(out),
            Self::Scene(name) => name.fmt(out),
        }
    }
}

/// The figures of one method on one scan or scene.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Case {
    /// By the metric's key.
    pub values: BTreeMap<String, f64>,
    /// `points` or `mesh`, where it is known.
    pub representation: Option<String>,
    /// The views that the figures are means over, for depth maps and images.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub views: Vec<u32>,
    /// The sizes that those views were scored at.
    #[serde(skip)]
    pub(crate) sizes: Vec<Size>,
    /// Whether so much of the reference was left out that the score may hide a hole.
    pub flagged: bool,
    /// What looked wrong in scoring.
    pub warnings: Vec<String>,
    /// Those of `warnings` that `flagged` does not stand for, without any folder's name.
    #[serde(skip)]
    pub(crate) doubts: Vec<String>,
    /// What was assumed, what was done to the surface, and how the score moves with each constant, in words.
    #[serde(skip)]
    pub remarks: Vec<String>,
    /// The files that were scored, by their role.
    #[serde(skip)]
    pub inputs: BTreeMap<String, InputFile>,
    #[serde(skip)]
    pub(crate) spread: Option<Spread>,
    #[serde(skip)]
    pub(crate) samples: Option<BothWays<ErrorSample>>,
    #[serde(skip)]
    pub(crate) pictures: Vec<Picture>,
}

/// How a case's distances are distributed.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Spread {
    pub cutoff_mm: f64,
    pub histograms: BothWays<Vec<u64>>,
    pub judged: BothWays<u64>,
}

/// One view's error image.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub(crate) struct Picture {
    pub view: String,
    #[serde(flatten)]
    pub image: ErrorImage,
}

/// What must agree for two figures to be comparable.
#[derive(Debug, Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Rules {
    /// Each setting that bears on the figures, but for the seed.
    pub settings: BTreeMap<String, String>,
    /// The same in a few words.
    pub summary: String,
    /// Whether a published figure could have been computed this way.
    pub customary: bool,
}

/// One method's figures.
#[derive(Debug, Clone, Default, PartialEq, Serialize)]
pub struct Method {
    /// The word after `mvskit score`.
    #[serde(skip)]
    pub kind: String,
    /// Absent if the result was saved without one.
    pub name: Option<String>,
    /// Factors for the analysis of variance.
    pub tags: BTreeMap<String, String>,
    /// Whether the figures come from a table, and were not computed by mvskit.
    pub imported: bool,
    /// The programs that computed the figures, or where imported ones were published.
    pub sources: Vec<String>,
    /// The files that the figures were read from.
    pub files: Vec<String>,
    /// Unknown for imported figures.
    pub protocol: Option<Rules>,
    /// The seed of thinning.
    pub seed: Option<u64>,
    /// The scans or scenes that have figures.
    pub cases: BTreeMap<CaseId, Case>,
    /// Those that were asked for and have none, with the reason if they failed.
    pub unscored: BTreeMap<CaseId, Option<String>>,
    /// What the keys of each case's values mean.
    #[serde(skip)]
    pub metrics: Vec<Metric>,
}

impl Method {
    /// The scored and the unscored cases.
    pub(crate) fn asked(&self) -> impl Iterator<Item = &CaseId> {
        self.cases.keys().chain(self.unscored.keys())
    }

    pub(crate) fn value(&self, case: &CaseId, metric: &str) -> Option<f64> {
        self.cases.get(case)?.values.get(metric).copied()
    }

    /// The mean over `cases`, unless one of them lacks the figure.
    pub(crate) fn mean<'a>(&self, cases: impl IntoIterator<Item = &'a CaseId>, metric: &str) -> Option<f64> {
        let values: Vec<f64> = cases.into_iter().map(|case| self.value(case, metric)).collect::<Option<_>>()?;
        (!values.is_empty()).then(|| values.iter().sum::<f64>() / values.len() as f64)
    }
}

/// `warnings` with only the names of the files: tables and pages are passed around, and folders are private.
fn without_folders<'a>(warnings: &[String], files: impl Iterator<Item = &'a InputFile> + Clone) -> Vec<String> {
    let shortened = |warning: &String| {
        files.clone().fold(warning.clone(), |warning, file| warning.replace(&file.path, file_name(&file.path)))
    };
    warnings.iter().map(shortened).collect()
}

/// A protocol's settings as text. Going by the JSON means that a new setting counts without being listed here.
pub(crate) fn settings_of(protocol: &Value, ignored: &[&str]) -> BTreeMap<String, String> {
    let settings = protocol.as_object().into_iter().flatten();
    let settings = settings.filter(|(key, value)| !value.is_null() && !ignored.contains(&key.as_str()));
    let text = |value: &Value| match value {
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => number.as_f64().unwrap_or_default().to_string(),
        other => other.to_string(),
    };
    settings.map(|(key, value)| (if key == "name" { "rules".into() } else { key.clone() }, text(value))).collect()
}
