//! `mvskit download`

use std::path::PathBuf;

use indicatif::DecimalBytes;
use mvskit::download::{Dataset, DownloadOptions, DownloadReport, Part, download};
use mvskit::io::dtu::Split;
use mvskit::io::layout::Light;

use crate::terminal::{Terminal, table};

#[derive(clap::Args)]
pub struct Arguments {
    /// dtu, middlebury2006 or mvs-synth
    dataset: Dataset,
    /// The folder to fill; running the command again resumes
    #[arg(short, long, value_name = "DIR", default_value = ".")]
    output: PathBuf,
    /// DTU's scans (24,37 or 1-6), Middlebury's scenes (Aloe) or MVS-Synth's sequences (0 to 119)
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    scan: Vec<String>,
    /// The scans of a DTU split; `mvskit splits` lists them
    #[arg(long, value_name = "NAME")]
    split: Option<Split>,
    /// DTU's lightings, 0 to 6 or max [default: 3], or Middlebury's illuminations, 1 to 3; or all
    #[arg(long, value_name = "LIST", value_delimiter = ',', value_parser = light)]
    light: Vec<Light>,
    /// Middlebury's exposures, 0 to 2 [default: 2]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    exposure: Vec<u8>,
    /// Middlebury's full, half or third; MVS-Synth's 1080, 720 or 540 [default: the smallest]
    #[arg(long)]
    size: Option<String>,
    /// Middlebury's seven views rather than views 1 and 5
    #[arg(long)]
    all_views: bool,
    /// DTU's images, reference, cleaned, baselines or surfaces [default: images,reference]
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    only: Vec<Part>,
    /// A mirror's address, a folder of archives, or one archive, in place of the authors' server
    #[arg(long, value_name = "PLACE")]
    from: Option<String>,
    /// Replace files that differ from the archive's, rather than stop at them
    #[arg(long)]
    replace: bool,
    /// Show what would be fetched and the terms of use, and write nothing
    #[arg(long)]
    dry_run: bool,
    /// Attempts after a connection fails, counted afresh whenever data arrives
    #[arg(long, value_name = "N", default_value_t = DownloadOptions::default().retries)]
    retries: u32,
}

impl Arguments {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        let Self {
            dataset,
            output,
            scan,
            split,
            light,
            exposure,
            size,
            all_views,
            only,
            from,
            replace,
            dry_run,
            retries,
        } = self;
        let options = DownloadOptions {
            scans: scan,
            split,
            lights: light,
            exposures: exposure,
            size,
            all_views,
            only,
            from,
            replace,
            dry_run,
            retries,
        };
        if !dry_run {
            terminal.notice(dataset.terms());
        }
        terminal.report(&download(dataset, &output, &options, terminal)?, text)
    }
}

/// Random lighting needs every light, so the two are one download.
fn light(text: &str) -> Result<Light, &'static str> {
    if text == "all" { Ok(Light::Random) } else { text.parse().map_err(|_| "give a number, max or all") }
}

fn text(report: &DownloadReport) -> String {
    let known = |value: Option<String>| value.unwrap_or("?".into());
    let rows = report.archives.iter().map(|archive| {
        let fetched = known(archive.fetched.map(|count| count.to_string()));
        let bytes = known(archive.bytes.map(|bytes| DecimalBytes(bytes).to_string()));
        vec![archive.source.clone(), fetched, bytes, archive.present.to_string()]
    });
    let (fetched, outcome, terms) = match report.dry_run {
        true => ("to fetch", "Nothing was written to", report.terms),
        false => ("fetched", "The files are in", ""),
    };
    let table = table(["from", fetched, "size", "already there"], rows);
    format!("{table}\n{outcome} {}\n{terms}", report.folder.display())
}
