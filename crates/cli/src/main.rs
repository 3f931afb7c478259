//! The `mvskit` program.

fn main() -> std::process::ExitCode {
    mvskit_cli::run(std::env::args_os()).into()
}
