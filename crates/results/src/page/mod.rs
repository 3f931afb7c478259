//! One HTML file that needs no network: the figures as JSON, and the scripts that draw them.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::Serialize;
use serde_json::{Value, json};

use crate::words::file_name;
use crate::{Case, Comparison, ErrorSample, Prominence, Row, Section};

/// Error clouds and images are thinned to this many bytes in all, which keeps a page under 30 MB.
const ATTACHMENT_BYTES: usize = 25_000_000;

const SCRIPTS: [&str; 6] = [
    include_str!("dom.js"),
    include_str!("tables.js"),
    include_str!("charts.js"),
    include_str!("renderer.js"),
    include_str!("viewer.js"),
    include_str!("main.js"),
];

impl Comparison {
    /// The report as a self-contained page. It names input files, but not their folders.
    pub fn page(&self) -> String {
        let mut attachments = Attachments::for_cases(
            self.sections.iter().flat_map(|section| &section.rows).flat_map(|row| row.method.cases.values()),
        );
        let sections: Vec<Value> =
            self.sections.iter().map(|section| self.section(section, &mut attachments)).collect();
        let program = concat!("mvskit ", env!("CARGO_PKG_VERSION"));
        let report = json!({ "program": program, "confidence": self.settings.confidence, "sections": sections });
        format!(
            include_str!("page.html"),
            style = include_str!("style.css"),
            report = data_block("report", &report),
            attachments = attachments.blocks.concat(),
            scripts = SCRIPTS.concat(),
        )
    }

    fn section(&self, section: &Section, attachments: &mut Attachments) -> Value {
        let is_headline =
            |key: &&str| section.metric(key).is_some_and(|metric| metric.prominence <= Prominence::Headline);
        let further: Vec<&str> = section.metrics.iter().map(|metric| &*metric.key).filter(is_headline).collect();
        let analyses = section.analyses_with(&further, &self.settings);
        json!({
            "kind": section.kind,
            "noun": section.noun(),
            "scope": section.scope(),
            "cases": section.cases.iter().map(ToString::to_string).collect::<Vec<_>>(),
            "metrics": section.metrics,
            "warnings": section.warning_texts().collect::<Vec<_>>(),
            "tables": section.tables(&analyses, self.settings.confidence),
            "rows": section.rows.iter().map(|row| row_of(section, row, attachments)).collect::<Vec<_>>(),
        })
    }
}

fn row_of(section: &Section, row: &Row, attachments: &mut Attachments) -> Value {
    let method = &row.method;
    let mut case_of = |case: &Case| {
        let inputs = case.inputs.iter().map(|(role, file)| json!([role, file_name(&file.path), file.xxh128]));
        json!({
            "values": case.values,
            "flagged": case.flagged,
            "remarks": case.doubts.iter().chain(&case.remarks).map(|text| text.trim_end_matches('.')).collect::<Vec<_>>(),
            "inputs": inputs.collect::<Vec<_>>(),
            "spread": case.spread,
            "clouds": attachments.add_clouds(case),
            "pictures": attachments.add_pictures(case),
        })
    };
    json!({
        "label": row.label,
        "group": row.group,
        "mean": row.mean,
        "tags": method.tags,
        "imported": method.imported,
        "sources": method.sources,
        "protocol": method.protocol,
        "seed": method.seed.map(|seed| seed.to_string()),
        "cases": section.cases.iter().map(|id| method.cases.get(id).map(&mut case_of)).collect::<Vec<_>>(),
    })
}

/// JSON that no text within can end early, because it holds no `<`.
fn data_block(id: &str, data: &impl Serialize) -> String {
    let json = json!(data).to_string().replace('<', "\\u003c");
    format!("<script type=\"application/json\" id=\"{id}\">{json}</script>\n")
}

/// The bulky parts, each in a block of its own, which the page parses only when it shows it.
struct Attachments {
    kept_share: f64,
    blocks: Vec<String>,
}

impl Attachments {
    fn for_cases<'a>(cases: impl Iterator<Item = &'a Case>) -> Self {
        let bytes = |case: &Case| {
            let samples = case.samples.iter().flat_map(|both| [&both.accuracy, &both.completeness]);
            let pictures = case.pictures.iter().map(|picture| picture.image.png.len());
            samples.map(|sample| sample.positions.len() + sample.levels.len()).chain(pictures).sum::<usize>()
        };
        let kept_share = (ATTACHMENT_BYTES as f64 / cases.map(bytes).sum::<usize>() as f64).min(1.0);
        Self { kept_share, blocks: Vec::new() }
    }

    fn add(&mut self, data: &impl Serialize) -> String {
        let id = format!("attachment-{}", self.blocks.len());
        self.blocks.push(data_block(&id, data));
        id
    }

    fn add_clouds(&mut self, case: &Case) -> Option<String> {
        let both = case.samples.as_ref()?;
        let clouds = json!({
            "accuracy": thinned(&both.accuracy, self.kept_share)?,
            "completeness": thinned(&both.completeness, self.kept_share)?,
        });
        Some(self.add(&clouds))
    }

    fn add_pictures(&mut self, case: &Case) -> Option<String> {
        let kept: Vec<_> = evenly(case.pictures.len(), self.kept_share).map(|at| &case.pictures[at]).collect();
        (!kept.is_empty()).then(|| self.add(&kept))
    }
}

/// About `share` of the indices below `count`, at equal steps, and the first in any case.
fn evenly(count: usize, share: f64) -> impl Iterator<Item = usize> + Clone {
    let kept = ((count as f64 * share) as usize).max(1).min(count);
    (0..kept).map(move |step| step * count / kept)
}

/// Gives `None` for a damaged sample.
fn thinned(sample: &ErrorSample, share: f64) -> Option<ErrorSample> {
    let (positions, levels) =
        (BASE64_STANDARD.decode(&sample.positions).ok()?, BASE64_STANDARD.decode(&sample.levels).ok()?);
    let kept = (positions.len() == 6 * levels.len()).then(|| evenly(levels.len(), share))?;
    Some(ErrorSample {
        positions: BASE64_STANDARD
            .encode(kept.clone().flat_map(|at| &positions[6 * at..][..6]).copied().collect::<Vec<u8>>()),
        levels: BASE64_STANDARD.encode(kept.map(|at| levels[at]).collect::<Vec<u8>>()),
        ..*sample
    })
}
