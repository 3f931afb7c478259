//! Running commands inside another program. The Python package does, so that flags, defaults and the wording
//! of reports exist once.

use std::collections::BTreeMap;
use std::ffi::OsString;

use clap::{CommandFactory, Parser};
use mvskit::Progress;
use mvskit::results::dtu::DtuResult;
use mvskit::score::{DtuScan, Source, SurfaceInput};

use crate::Arguments;
use crate::commands::Command;
use crate::commands::score::{Score, dtu};
use crate::terminal::Terminal;
pub use crate::terminal::Transcript;

/// One command's run. It works on the caller's thread pool, and prints nothing but, if asked, progress.
pub struct Call {
    terminal: Terminal,
}

/// Reads a command line without the program's name.
fn parse(words: Vec<OsString>) -> mvskit::Result<Command> {
    let parsed = Arguments::try_parse_from(std::iter::once("mvskit".into()).chain(words));
    parsed.map(|arguments| arguments.command).map_err(|usage| {
        // The paragraphs after the first are about typing a command.
        let message = usage.to_string();
        mvskit::Error::Options(message.split("\n\n").next().unwrap_or_default().trim_start_matches("error: ").into())
    })
}

fn parse_score(words: Vec<OsString>) -> anyhow::Result<Score> {
    let Command::Score(score) = parse(words)? else { anyhow::bail!("not a score command") };
    Ok(*score)
}

impl Call {
    /// A call that has not begun.
    pub fn new(show_progress: bool) -> Self {
        Self { terminal: Terminal::recording(!show_progress) }
    }

    /// Makes the work end soon, with an error. For use from another thread.
    pub fn cancel(&self) {
        self.terminal.cancel();
    }

    /// For work that is no command.
    pub fn progress(&self) -> &dyn Progress {
        &self.terminal
    }

    /// Takes the report and the warnings.
    pub fn transcript(&self) -> Transcript {
        self.terminal.transcript()
    }

    /// Runs a command line, given without the program's name.
    pub fn run(&self, words: Vec<OsString>) -> anyhow::Result<()> {
        parse(words)?.run(&self.terminal)
    }

    /// Runs a `score dtu` line, with `scan` and `surface` in place of those that it names.
    pub fn score_dtu(&self, words: Vec<OsString>, scan: &DtuScan, surface: Source) -> anyhow::Result<()> {
        let Score::Dtu(arguments) = parse_score(words)? else { anyhow::bail!("not score dtu") };
        self.report_dtu(scan.score(surface, &arguments.options()?, &self.terminal)?.0)
    }

    /// Runs a `score cloud` line, with those of the surface and the reference that are given in place of its files.
    pub fn score_cloud(&self, words: Vec<OsString>, sides: [Option<SurfaceInput>; 2]) -> anyhow::Result<()> {
        let Score::Cloud(arguments) = parse_score(words)? else { anyhow::bail!("not score cloud") };
        arguments.run_on(sides, &self.terminal)
    }

    /// Reports a result as `score dtu` does.
    pub fn report_dtu(&self, result: DtuResult) -> anyhow::Result<()> {
        dtu::report(result, &self.terminal)
    }
}

/// The scans that a `score dtu` line would score. Fails as the command would before any work.
pub fn dtu_scans(words: Vec<OsString>, progress: &dyn Progress) -> anyhow::Result<Vec<u32>> {
    let Score::Dtu(arguments) = parse_score(words)? else { anyhow::bail!("not score dtu") };
    Ok(arguments.scans(progress)?)
}

/// Each command, such as `score dtu`, with its long flags and their help.
pub fn flags() -> BTreeMap<String, BTreeMap<String, String>> {
    let mut commands = BTreeMap::new();
    let mut waiting: Vec<_> =
        Arguments::command().get_subcommands().map(|command| (String::new(), command.clone())).collect();
    while let Some((parents, command)) = waiting.pop() {
        let name = format!("{parents}{}", command.get_name());
        waiting.extend(command.get_subcommands().map(|child| (format!("{name} "), child.clone())));
        if !command.has_subcommands() {
            let flag = |argument: &clap::Arg| {
                Some((argument.get_long()?.into(), argument.get_help().map(ToString::to_string).unwrap_or_default()))
            };
            commands.insert(name, command.get_arguments().filter_map(flag).collect());
        }
    }
    commands
}
