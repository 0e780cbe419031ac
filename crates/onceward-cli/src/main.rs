//! The `onceward` binary.

mod api;
mod commands;
mod config;
mod console;
mod consumers;
#[cfg(debug_assertions)]
mod failpoint;
mod gateway;
mod if_some;
mod names;
mod operations;
mod progress;
mod providers;
mod sandbox;
#[cfg(test)]
mod seeded;
mod server;
mod service;
mod sources;
mod standard_webhooks;
mod template;
mod terminal;
mod text;

use std::process::ExitCode;

use clap::Parser;

use crate::commands::Cli;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// The command line or the config is wrong, which is exit status 2.
#[derive(Debug)]
struct Usage(String);

impl std::fmt::Display for Usage {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Usage {}

/// Marks an error as the fault of the command line or the config.
fn usage(error: impl Into<anyhow::Error>) -> anyhow::Error {
    Usage(format!("{:#}", error.into())).into()
}

#[tokio::main]
async fn main() -> ExitCode {
    let _ = rustls::crypto::aws_lc_rs::default_provider().install_default();
    let Err(error) = Cli::parse().run().await else { return ExitCode::SUCCESS };
    if error.is::<terminal::Closed>() {
        return ExitCode::SUCCESS;
    }
    terminal::complain("error", &format!("{error:#}"));
    let invalid = error
        .downcast_ref::<onceward::Error>()
        .is_some_and(|error| error.kind() == onceward::ErrorKind::Invalid);
    ExitCode::from(if invalid || error.is::<Usage>() { 2 } else { 1 })
}
