//! `compare`.

use std::path::PathBuf;

use mvskit::compare::{CompareOptions, compare};
use mvskit::io::dtu::Split;
use mvskit::results::CompareSettings;
use mvskit::results::table::{Format, TableKind};

use crate::choice::by_name;
use crate::terminal::Terminal;

#[derive(clap::Args)]
pub struct Arguments {
    /// Results saved by `score ... -o`, and CSV files of published figures
    #[arg(required = true, value_name = "RESULT")]
    files: Vec<PathBuf>,
    /// The metrics to list by scan and to test, such as accuracy or fscore@1 [default: the main one]
    #[arg(long = "metric", value_name = "NAME,...", value_delimiter = ',')]
    metrics: Vec<String>,
    /// Only this split's scans, all of which a method needs for a mean
    #[arg(long, value_name = "NAME")]
    split: Option<Split>,
    /// Only these scans or scenes
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    scans: Vec<String>,
    /// Only the scans that every method has
    #[arg(long)]
    common_scans: bool,
    /// Rank and test results of unlike protocols together
    #[arg(long)]
    mix_protocols: bool,

    /// How tables are written [default: latex for -o FILE.tex, csv for FILE.csv, else markdown]
    #[arg(long, value_parser = by_name::<Format>(["markdown", "latex", "csv"]), help_heading = "Output")]
    format: Option<Format>,
    /// The tables to write [default: all; scans for CSV]
    #[arg(long = "table", value_name = "NAME,...", value_delimiter = ',', help_heading = "Output")]
    #[arg(value_parser = by_name::<TableKind>(["summary", "scans", "types", "differences", "anova", "levels"]))]
    tables: Vec<TableKind>,
    /// Digits after the point [default: what suits each metric]
    #[arg(long, value_name = "N", help_heading = "Output")]
    decimals: Option<usize>,
    /// Also save the tables
    #[arg(short, long, value_name = "FILE", help_heading = "Output")]
    output: Option<PathBuf>,
    /// Save a page with charts and a 3D viewer, which works offline
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
    /// Save the parts of one method's result, such as shards, as one result
    #[arg(long, value_name = "RESULT.json", help_heading = "Output")]
    merge: Option<PathBuf>,

    /// Test the others against this method only [default: every pair]
    #[arg(long, value_name = "NAME", help_heading = "Tests")]
    baseline: Option<String>,
    /// The level of the intervals
    #[arg(long, value_name = "LEVEL", default_value_t = CompareSettings::default().confidence, help_heading = "Tests")]
    confidence: f64,
    /// The most factors in one term of the analysis of variance
    #[arg(long, value_name = "N", default_value_t = CompareSettings::default().interactions, help_heading = "Tests")]
    interactions: usize,
    /// Give scans a type of scene, such as shiny=63,69; may be repeated
    #[arg(long = "scene-type", value_name = "TYPE=N,...", value_parser = parse_scene_type, help_heading = "Tests")]
    scene_types: Vec<(String, Vec<String>)>,
    /// A CSV file with a scan column, and a column for each property of the scenes
    #[arg(long, value_name = "FILE", help_heading = "Tests")]
    scan_tags: Option<PathBuf>,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let mut settings = CompareSettings {
            metrics: self.metrics,
            scans: self.scans,
            common_scans: self.common_scans,
            baseline: self.baseline,
            mix_protocols: self.mix_protocols,
            confidence: self.confidence,
            interactions: self.interactions,
            decimals: self.decimals,
            scene_types: Default::default(),
        };
        for (name, scans) in self.scene_types {
            settings.scene_types.entry(name).or_default().extend(scans);
        }
        let Self { split, scan_tags, format, tables, output, html, merge, .. } = self;
        let format = format.unwrap_or_else(|| match output.as_deref().and_then(|path| path.extension()) {
            Some(extension) if extension.eq_ignore_ascii_case("tex") => Format::Latex,
            Some(extension) if extension.eq_ignore_ascii_case("csv") => Format::Csv,
            _ => Format::Markdown,
        });
        let options = CompareOptions { settings, split, scan_tags, format, tables, output, html, merge };
        terminal.report(&compare(&self.files, &options, terminal)?, |report| report.text.clone())
    }
}

fn parse_scene_type(text: &str) -> Result<(String, Vec<String>), &'static str> {
    let (name, scans) = text.split_once('=').unwrap_or_default();
    let scans: Vec<String> =
        scans.split(',').map(str::trim).filter(|scan| !scan.is_empty()).map(String::from).collect();
    if name.trim().is_empty() || scans.is_empty() {
        return Err("write it as TYPE=SCANS, such as shiny=63,69");
    }
    Ok((name.trim().into(), scans))
}
