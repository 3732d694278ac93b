//! The `longshore` program: its commands, and the service that runs dropped jobs.
//!
//! Both hand jobs to the engine. The layers below are the crates in `daemon/crates`.

mod cli;
mod service;

fn main() -> std::process::ExitCode {
    cli::main()
}
