//! Running Rust work for Python: without the GIL, on threads of its own, and open to Ctrl-C.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, mpsc};
use std::time::Duration;

use mvskit_cli::embedded::Call;
use pyo3::prelude::*;

const SIGNAL_INTERVAL: Duration = Duration::from_millis(50);

/// One call from Python, which afterwards holds its report and warnings.
#[pyclass(frozen)]
pub struct Work {
    call: Call,
    threads: usize,
}

#[pymethods]
impl Work {
    #[new]
    fn new(threads: usize, progress: bool) -> Self {
        Self { call: Call::new(progress), threads }
    }

    /// The report as JSON if there is one, the report as text, and the warnings.
    fn transcript(&self) -> (Option<String>, String, Vec<String>) {
        let transcript = self.call.transcript();
        (transcript.json, transcript.text, transcript.warnings)
    }
}

impl Work {
    /// The pool lives for this call only. Rayon's global pool would have no threads in a forked
    /// worker, such as a DataLoader's, and work there would wait for ever.
    pub fn run<T: Send>(&self, py: Python, job: impl FnOnce(&Call) -> anyhow::Result<T> + Send) -> PyResult<T> {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(self.threads).build();
        let pool = pool.map_err(|cause| exception(py, "MvskitError", format!("cannot start threads: {cause}")))?;
        let (sender, receiver) = mpsc::channel();
        let receiver = Mutex::new(receiver);
        let mut interrupt = None;
        let outcome = pool.in_place_scope(|scope| {
            scope.spawn(move |_| drop(sender.send(catch_unwind(AssertUnwindSafe(|| job(&self.call))))));
            loop {
                let waited =
                    py.detach(|| receiver.lock().ok().and_then(|receiver| receiver.recv_timeout(SIGNAL_INTERVAL).ok()));
                if let Some(outcome) = waited {
                    return outcome;
                }
                // The work borrows the caller's arrays, so it is waited for even after Ctrl-C.
                if let Err(signal) = py.check_signals() {
                    self.call.cancel();
                    interrupt = Some(signal);
                }
            }
        });
        match (interrupt, outcome) {
            (Some(signal), _) => Err(signal),
            (None, Ok(Ok(value))) => Ok(value),
            (None, Ok(Err(error))) => Err(exception(py, class_of(&error), error.to_string())),
            (None, Err(_)) => {
                Err(exception(py, "MvskitError", "mvskit has a bug. Please report the message above".into()))
            }
        }
    }
}

fn class_of(error: &anyhow::Error) -> &'static str {
    fn of_io(error: &mvskit::io::Error) -> &'static str {
        if matches!(error, mvskit::io::Error::Invalid { .. }) { "InputError" } else { "FileError" }
    }
    fn of(error: &mvskit::Error) -> &'static str {
        match error {
            mvskit::Error::Options(_) => "OptionError",
            mvskit::Error::Input { cause, .. } => of(cause),
            mvskit::Error::Io(error) => of_io(error),
            mvskit::Error::Scene(mvskit::scene::Error::Source(cause)) => {
                cause.downcast_ref().map_or("InputError", of_io)
            }
            _ => "InputError",
        }
    }
    error.downcast_ref().map(of).or_else(|| error.downcast_ref().map(of_io)).unwrap_or("InputError")
}

/// One of the package's exceptions, which are Python classes so that they pickle.
pub fn exception(py: Python, class: &str, message: String) -> PyErr {
    let instance = py.import("mvskit._errors").and_then(|errors| errors.call_method1(class, (message,)));
    instance.map_or_else(|failure| failure, PyErr::from_value)
}

/// Settings that Python sent as JSON.
pub fn settings<T: serde::de::DeserializeOwned>(json: &str) -> mvskit::Result<T> {
    let value: serde_json::Value =
        serde_json::from_str(json).map_err(|cause| mvskit::Error::Options(cause.to_string()))?;
    serde_json::from_value(value).map_err(|cause| mvskit::Error::Options(cause.to_string()))
}
