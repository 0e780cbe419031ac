//! The `onceward` binary.

mod child;
mod commands;
#[cfg(debug_assertions)]
mod failpoint;
mod logging;
mod node;
mod progress;
mod signals;
mod terminal;

use std::process::ExitCode;

use clap::Parser;
use onceward_server::usage::Usage;

use crate::commands::Cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[tokio::main]
async fn main() -> ExitCode {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let Err(error) = Cli::parse().run().await else { return ExitCode::SUCCESS };
    if error.is::<terminal::Closed>() {
        return ExitCode::SUCCESS;
    }
    if let Some(terminal::Exit(status)) = error.downcast_ref() {
        return ExitCode::from(*status);
    }
    terminal::eprint("error", &format!("{error:#}"));
    let invalid = error
        .downcast_ref::<onceward::Error>()
        .is_some_and(|error| error.kind() == onceward::ErrorKind::Invalid);
    ExitCode::from(if invalid || error.is::<Usage>() { 2 } else { 1 })
}
