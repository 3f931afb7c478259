//! `score`, and the arguments that its kinds share.

mod cloud;
pub mod dtu;
mod maps;
mod summary;

use std::path::PathBuf;

use mvskit::results::Label;

use crate::terminal::Terminal;

#[derive(clap::Subcommand)]
pub enum Score {
    /// Accuracy and completeness of clouds or meshes on DTU scans
    Dtu(Box<dtu::Arguments>),
    /// Chamfer distance, precision, recall and F-score for any two surfaces
    Cloud(Box<cloud::Arguments>),
    /// Middlebury's errors of disparity maps
    Disparity(Box<maps::DisparityArguments>),
    /// Errors of depth maps
    Depth(Box<maps::DepthArguments>),
    /// PSNR and SSIM of rendered views
    Images(Box<maps::ImagesArguments>),
}

impl Score {
    pub fn run(self, terminal: &Terminal) -> anyhow::Result<()> {
        match self {
            Self::Dtu(arguments) => arguments.run(terminal),
            Self::Cloud(arguments) => arguments.run(terminal),
            Self::Disparity(arguments) => arguments.run(terminal),
            Self::Depth(arguments) => arguments.run(terminal),
            Self::Images(arguments) => arguments.run(terminal),
        }
    }
}

#[derive(clap::Args)]
#[command(next_help_heading = "Result")]
struct ResultArguments {
    /// Save the result, for `compare`
    #[arg(short, long, value_name = "RESULT.json")]
    output: Option<PathBuf>,
    /// The method's name in tables
    #[arg(long)]
    name: Option<String>,
    /// A factor for the analysis of variance; may be repeated
    #[arg(long = "tag", value_name = "KEY=VALUE", value_parser = parse_tag)]
    tags: Vec<(String, String)>,
}

impl ResultArguments {
    fn label(&self) -> mvskit::Result<Label> {
        let mut label = Label { name: self.name.clone(), ..Label::default() };
        for (key, value) in &self.tags {
            if label.tags.insert(key.clone(), value.clone()).is_some_and(|earlier| earlier != *value) {
                return Err(mvskit::Error::Options(format!("--tag {key} has two values. Give each key once")));
            }
        }
        Ok(label)
    }
}

fn parse_tag(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').map(|(key, value)| (key.trim(), value.trim())) {
        Some((key, value)) if !key.is_empty() && !value.is_empty() => Ok((key.into(), value.into())),
        _ => Err("write it as KEY=VALUE, such as light=3"),
    }
}

fn percent(share: f64) -> String {
    format!("{:.1}%", 100.0 * share)
}
