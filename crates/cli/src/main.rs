//! The `mvskit` program.

fn main() -> std::process::ExitCode {
    // Mesa's layer for choosing a display's card prints errors where there is no display. We choose for ourselves.
    // SAFETY: no other thread has started.
    unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    mvskit_cli::run(std::env::args_os()).into()
}
