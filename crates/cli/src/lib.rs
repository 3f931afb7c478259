//! Arguments and display for the `mvskit` command. The work is in the `mvskit` crate.

mod choice;
mod commands;
pub mod embedded;
mod numbers;
mod scene_args;
mod terminal;

use std::ffi::OsString;

use clap::error::{ContextKind, ContextValue, ErrorKind};
use clap::{CommandFactory, Parser};

use crate::commands::Command;
use crate::terminal::Terminal;

/// Open, reconstruct and score multi-view stereo benchmarks.
#[derive(Parser)]
#[command(name = "mvskit", bin_name = "mvskit", version, max_term_width = 110)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
    /// Worker threads; results do not depend on it [default: all cores]
    #[arg(long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024), help_heading = "Everywhere")]
    threads: Option<u16>,
    /// Show no progress; warnings and errors still go to stderr
    #[arg(long, short, global = true, help_heading = "Everywhere")]
    quiet: bool,
    /// Print one JSON document on stdout and nothing else
    #[arg(long, global = true, help_heading = "Everywhere")]
    json: bool,
}

/// Runs a command line, program name first. Gives the exit status: 0 done, 1 failed, 2 wrong usage.
pub fn run(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let words: Vec<OsString> = arguments.into_iter().collect();
    let arguments = match Arguments::try_parse_from(&words) {
        Ok(arguments) => arguments,
        Err(mut usage) => {
            if usage.kind() == ErrorKind::InvalidSubcommand && usage.get(ContextKind::SuggestedSubcommand).is_none() {
                usage.insert(ContextKind::Suggested, ContextValue::StyledStrs(vec![subcommands_after(&words).into()]));
            }
            let _ = usage.print();
            return if usage.use_stderr() { 2 } else { 0 };
        }
    };
    mvskit::geometry::memory::keep_freed_buffers();
    let terminal = Terminal::new(arguments.quiet, arguments.json);
    let outcome = rayon::ThreadPoolBuilder::new()
        .num_threads(arguments.threads.map_or(0, usize::from))
        .build()
        .map_err(anyhow::Error::from)
        .and_then(|pool| pool.install(|| arguments.command.run(&terminal)));
    match outcome {
        Ok(()) => 0,
        Err(error) => {
            terminal.error(&error);
            if matches!(error.downcast_ref(), Some(mvskit::Error::Options(_))) { 2 } else { 1 }
        }
    }
}

fn subcommands_after(words: &[OsString]) -> String {
    let root = Arguments::command();
    let deepest = words.iter().skip(1).fold(&root, |command, word| command.find_subcommand(word).unwrap_or(command));
    format!("give one of {}", deepest.get_subcommands().map(clap::Command::get_name).collect::<Vec<_>>().join(", "))
}
