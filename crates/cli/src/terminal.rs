//! Results go to stdout; progress, warnings and errors go to stderr.

use std::io::{ErrorKind, IsTerminal, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use comfy_table::{CellAlignment, Table};
use indicatif::{ProgressBar, ProgressStyle};
use mvskit::Progress;
use mvskit::geometry::Cancelled;

/// A log file, such as a cluster job's, gets a line of progress this often instead of a bar.
const LOG_INTERVAL: Duration = Duration::from_secs(10);

/// What a command would have printed.
#[derive(Debug, Default)]
pub struct Transcript {
    /// The report as `--json` prints it, if the command got that far.
    pub json: Option<String>,
    /// The report as text.
    pub text: String,
    /// Each warning.
    pub warnings: Vec<String>,
}

enum Output {
    Text,
    Json,
    Recorded(Mutex<Transcript>),
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct Terminal {
    output: Output,
    cancelled: AtomicBool,
    bar: ProgressBar,
    last_logged: Option<Mutex<Instant>>,
}

impl Terminal {
    pub fn new(quiet: bool, json: bool) -> Self {
        let bar = if quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        let last_logged = (!quiet && !std::io::stderr().is_terminal()).then(|| Mutex::new(Instant::now()));
        Self {
            output: if json { Output::Json } else { Output::Text },
            cancelled: AtomicBool::new(false),
            bar,
            last_logged,
        }
    }

    /// Keeps the report and the warnings for [`transcript`](Self::transcript), instead of printing them.
    pub fn recording(quiet: bool) -> Self {
        Self { output: Output::Recorded(Mutex::default()), ..Self::new(quiet, false) }
    }

    pub fn transcript(&self) -> Transcript {
        self.bar.finish_and_clear();
        if let Output::Recorded(transcript) = &self.output {
            std::mem::take(&mut locked(transcript))
        } else {
            Transcript::default()
        }
    }

    pub fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
    }

    /// Prints a command's report: as JSON under `--json`, and otherwise as `text` words it.
    pub fn report<R: serde::Serialize>(&self, report: &R, text: impl FnOnce(&R) -> String) -> anyhow::Result<()> {
        self.bar.finish_and_clear();
        let output = match &self.output {
            Output::Text => text(report),
            Output::Json => serde_json::to_string_pretty(report)?,
            Output::Recorded(transcript) => {
                let (json, text) = (serde_json::to_string(report)?, text(report));
                let mut transcript = locked(transcript);
                (transcript.json, transcript.text) = (Some(json), text);
                return Ok(());
            }
        };
        match writeln!(std::io::stdout(), "{}", output.trim_end()) {
            // The reader, such as `head`, has seen enough.
            Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
            written => {
                written.map_err(|cause| anyhow::anyhow!("cannot print the report: {cause}. Check where stdout goes"))
            }
        }
    }

    /// Says what a person must see before the work begins. An embedding program has it in the report.
    pub fn notice(&self, text: &str) {
        if !matches!(self.output, Output::Recorded(_)) || !self.bar.is_hidden() {
            self.note(format_args!("{text}"));
        }
    }

    pub fn error(&self, error: &anyhow::Error) {
        self.bar.finish_and_clear();
        self.note(format_args!("error: {error}"));
    }

    /// A line of progress that stays. `--quiet` hides it.
    pub fn inform(&self, line: &str) {
        if !self.bar.is_hidden() || self.last_logged.is_some() {
            self.note(format_args!("{line}"));
        }
    }

    fn note(&self, line: std::fmt::Arguments) {
        let _ = self.bar.suspend(|| writeln!(std::io::stderr(), "{line}"));
    }

    fn log_if_due(&self) {
        let Some(last_logged) = &self.last_logged else { return };
        let mut last_logged = locked(last_logged);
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
        match &self.output {
            Output::Recorded(transcript) => locked(transcript).warnings.push(message.into()),
            _ => self.note(format_args!("warning: {message}")),
        }
    }

    fn check(&self) -> Result<(), Cancelled> {
        if self.cancelled.load(Ordering::Relaxed) { Err(Cancelled) } else { Ok(()) }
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
