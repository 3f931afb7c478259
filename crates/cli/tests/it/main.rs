//! The built command, run as users run it.

mod observability;
mod published_scores;

use std::ffi::OsStr;
use std::process::Command;

/// The command with `--json` and these arguments.
fn mvskit(arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_mvskit"));
    command.arg("--json").args(arguments);
    command
}

/// Runs a command that must succeed, and parses what it prints.
#[track_caller]
fn report(command: &mut Command) -> serde_json::Value {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    serde_json::from_slice(&output.stdout).unwrap()
}
