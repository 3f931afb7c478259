//! Results go to stdout; progress, warnings and errors go to stderr.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use comfy_table::{CellAlignment, Table};
use indicatif::{ProgressBar, ProgressStyle};
use mvskit::Progress;

/// A log file, such as a cluster job's, gets a line of progress this often instead of a bar.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

pub struct Terminal {
    json: bool,
    bar: ProgressBar,
    last_logged: Option<Mutex<Instant>>,
}

impl Terminal {
    pub fn new(quiet: bool, json: bool) -> Self {
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let last_logged = (!quiet && !std::io::stderr().is_terminal()).then(|| Mutex::new(Instant::now()));
        Self { json, bar, last_logged }
    }

    /// Prints a command's report: as JSON under `--json`, and otherwise as `text` words it.
    pub fn report<R: serde::Serialize>(&self, report: &R, text: impl FnOnce(&R) -> String) -> anyhow::Result<()> {
        self.bar.finish_and_clear();
        let output = if self.json { serde_json::to_string_pretty(report)? } else { text(report) };
        match writeln!(std::io::stdout(), "{}", output.trim_end()) {
            // The reader, such as `head`, has seen enough.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => Ok(written?),
        }
    }

    pub fn error(&self, error: &anyhow::Error) {
        self.bar.finish_and_clear();
        self.note(format_args!("error: {error}"));
    }

    fn note(&self, line: std::fmt::Arguments) {
        let _ = self.bar.suspend(|| writeln!(std::io::stderr(), "{line}"));
    }

    fn log_if_due(&self) {
        let Some(last_logged) = &self.last_logged else { return };
        let mut last_logged: MutexGuard<Instant> = last_logged.lock().unwrap_or_else(PoisonError::into_inner);
        if last_logged.elapsed() >= LOG_INTERVAL {
            *last_logged = Instant::now();
            let percent = (100 * self.bar.position()).checked_div(self.bar.length().unwrap_or(0));
            let percent = percent.map_or_else(String::new, |percent| format!(": {percent}%"));
            self.note(format_args!("{}{percent}", self.bar.message()));
        }
    }
}

impl Progress for Terminal {
    fn stage(&self, name: &str, total: u64) {
        let template = if total == 0 { "{spinner} {msg}" } else { "{spinner} {msg} {bar:30} {percent}% {eta} left" };
        self.bar.set_style(ProgressStyle::with_template(template).expect("both templates are valid"));
        self.bar.reset();
        self.bar.set_length(total);
        self.bar.set_message(name.to_owned());
        if !self.bar.is_hidden() {
            self.bar.enable_steady_tick(Duration::from_millis(120));
        }
        self.log_if_due();
    }

    fn advance(&self, steps: u64) {
        self.bar.inc(steps);
        self.log_if_due();
    }

    fn warn(&self, message: &str) {
        self.note(format_args!("warning: {message}"));
    }
}

/// A borderless table: the first column holds names, and the others right-aligned figures.
pub fn table(header: impl Into<comfy_table::Row>, rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header).add_rows(rows);
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((if index == 0 { 0 } else { 2 }, 0));
        column.set_cell_alignment(if index == 0 { CellAlignment::Left } else { CellAlignment::Right });
    }
    table.trim_fmt() + "\n"
}
