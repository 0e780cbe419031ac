//! The command line. Each command has its own module.

mod audit;
mod check;
mod context;
mod demo;
mod effects;
mod erase;
mod events;
mod folder;
mod hold;
mod init;
mod jobs;
mod key_list;
mod ledger;
mod migrate;
mod names;
mod providers;
mod recompute;
mod rehearsal;
mod requests;
mod run;
mod send;
mod serve;
mod status;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use onceward_sandbox as sandbox;

use self::context::Context;
use crate::logging::{self, LogFormat};
use crate::terminal;

/// Make a retried request, a redelivered event and a repeated job take effect once.
#[derive(Debug, Parser)]
#[command(
    name = "onceward",
    version,
    after_help = "Examples:
  onceward demo                                      see what it does
  onceward serve --upstream http://127.0.0.1:3000    give an API idempotency keys
  onceward init && onceward serve                    start from a commented config
  onceward status                                    see what needs a person"
)]
pub struct Cli {
    #[command(flatten)]
    context: Context,
    /// How logs are written to standard error
    #[arg(long, global = true, env = "ONCEWARD_LOG_FORMAT", default_value = "text", value_name = "FORMAT")]
    log_format: LogFormat,
    #[command(subcommand)]
    command: Command,
}

#[derive(Debug, Subcommand)]
enum Command {
    /// Show duplicates and faults, without Onceward and with it
    Demo(demo::Options),
    /// Run what the config describes, or a gateway in front of --upstream
    Serve(serve::Options),
    /// Show what needs attention now, and the command that deals with it
    Status,
    /// Write a commented config to start from
    Init,
    /// Validate the config, and warn about risky settings
    Check,
    /// Bring the database's schema up to date, or print it
    Migrate(migrate::Options),
    /// List request keys, and resolve unknown ones
    #[command(subcommand)]
    Requests(requests::Command),
    /// List the events that were set aside, and retry them
    #[command(subcommand)]
    Events(events::Command),
    /// List effects, and act on them
    #[command(subcommand)]
    Effects(Box<effects::Command>),
    /// List, pause and resume providers
    #[command(subcommand)]
    Providers(providers::Command),
    /// Read, correct and verify the ledger
    #[command(subcommand)]
    Ledger(Box<ledger::Command>),
    /// Run a command once for a key, whichever machines start it and however often
    Run(run::Options),
    /// List the jobs that `run` has started, and resolve them
    #[command(subcommand)]
    Jobs(jobs::Command),
    /// List the settings by which retries are recognised, such as consumer names, and accept changes to them
    #[command(subcommand)]
    Names(names::Command),
    /// List who did what, when and why
    Audit(audit::Options),
    /// Clear a person's data from closed work, in every store
    Erase(erase::Options),
    /// Hold the gateway's requests while a command restarts its upstream
    Hold(hold::Options),
    /// Make one HTTP call, retrying under one key
    Send(Box<send::Options>),
    /// Run a fake shop, provider and mail server that journal what they do
    Sandbox(sandbox::Options),
    /// Print completions for a shell
    #[command(after_help = "Example:\n  source <(onceward completions bash)")]
    Completions { shell: clap_complete::Shell },
}

impl Cli {
    pub async fn run(self) -> Result<()> {
        let Self { context, log_format, command } = self;
        logging::start(
            log_format,
            if matches!(command, Command::Serve(_)) { "onceward=info" } else { "onceward=error" },
        );
        match command {
            Command::Demo(options) => demo::run(&context, options).await,
            Command::Serve(options) => serve::run(&context, options).await,
            Command::Status => status::run(&context).await,
            Command::Init => init::run(&context),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Self::command(), "onceward", &mut script);
                terminal::write(&script)
            }
            Command::Check => check::run(&context).await,
            Command::Migrate(options) => migrate::run(&context, options).await,
            Command::Events(command) => events::run(&context, command).await,
            Command::Requests(command) => requests::run(&context, command).await,
            Command::Effects(command) => effects::run(&context, *command).await,
            Command::Providers(command) => providers::run(&context, command).await,
            Command::Ledger(command) => ledger::run(&context, *command).await,
            Command::Run(options) => run::run(&context, options).await,
            Command::Jobs(command) => jobs::run(&context, command).await,
            Command::Names(command) => names::run(&context, command).await,
            Command::Audit(options) => audit::run(&context, &options).await,
            Command::Erase(options) => erase::run(&context, options).await,
            Command::Hold(options) => hold::run(&context, options).await,
            Command::Send(options) => send::run(&context, *options).await,
            Command::Sandbox(options) => sandbox::run(options, context.json).await,
        }
    }
}
