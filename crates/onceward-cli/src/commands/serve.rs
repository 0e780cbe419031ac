//! `onceward serve`.

use std::collections::BTreeMap;
use std::path::Path;
use std::pin::pin;

use anyhow::{Result, anyhow};
use clap::Args;
use onceward_server::admin::actions::metrics;
use onceward_server::config::Config;
use onceward_server::config::gateway::Gateway;
use onceward_server::config::values::Address;
use onceward_server::listener::Limits;
use onceward_server::traces::Export;
use onceward_server::usage::usage;
use serde::Serialize;

use super::context::{Context, DEFAULT_CONFIG};
use crate::node::{Node, Parts, Stop};
use crate::signals::{self, Hangups};
use crate::terminal;

#[derive(Debug, Args)]
#[command(after_help = "Examples:
  onceward serve
  onceward serve --upstream http://127.0.0.1:3000 --caller header:X-User-Id")]
pub struct Options {
    /// Be a gateway in front of this URL, with no config file
    #[arg(long, value_name = "URL")]
    upstream: Option<String>,
    /// Where that gateway listens [default: 127.0.0.1:8080]
    #[arg(long, value_name = "ADDR", requires = "upstream")]
    listen: Option<Address>,
    /// Who a key belongs to: header:NAME, cookie:NAME or none [default: the request's credentials]
    #[arg(long, value_name = "SOURCE", requires = "upstream")]
    caller: Option<String>,
    /// Keep this gateway's keys apart from those of other gateways on the same database
    #[arg(long, value_name = "NAME", requires = "upstream")]
    scope: Option<String>,
    /// Stop when standard input closes, so that a child process does not outlive its parent
    #[arg(long)]
    until_stdin_closes: bool,
}

#[derive(Serialize)]
struct Started<'a> {
    #[serde(flatten)]
    urls: &'a BTreeMap<&'a str, String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    token_file: Option<&'a str>,
}

pub async fn run(context: &Context, options: Options) -> Result<()> {
    let config = config(context, &options).map_err(usage)?;
    Parts::check_if_possible(&config).await?;
    context.check_folder(&config)?;
    Limits::install(&config);
    let (signalled, mut hangups) = (signals::stop()?, Hangups::listen()?);
    let spans = Export::start();
    let mut node = Node::start(&config).await?;
    if let Some(file) = config.sqlite_file() {
        tracing::info!("the database is {}", std::path::absolute(file)?.display());
    }
    tracing::info!("each port takes up to {} clients at a time", Limits::get().connections);
    let urls: BTreeMap<_, _> =
        node.addresses().iter().map(|(name, address)| (*name, format!("http://{address}"))).collect();
    let token_file = node.token_file.as_ref().map(|file| file.path.display().to_string());
    // The node keeps running even if standard output is closed.
    let _ = context.print(&Started { urls: &urls, token_file: token_file.as_deref() }, || {
        urls.iter().try_for_each(|(name, url)| terminal::say(format_args!("{name} listening on {url}")))?;
        token_file.iter().try_for_each(|path| terminal::say(format_args!("the admin token is in {path}")))?;
        terminal::say("ready")
    });
    let mut stopping = pin!(async {
        tokio::select! {
            stop = signalled => stop,
            () = stdin_closed(), if options.until_stdin_closes => Stop::Now,
        }
    });
    let (stop, result) = loop {
        tokio::select! {
            stop = &mut stopping => break (stop, Ok(())),
            error = node.failure() => break (Stop::Now, Err(error)),
            () = hangups.next() => reload(context, &options, &mut node).await,
        }
    };
    let stopped = node.stop(stop).await;
    spans.flush().await;
    result.and(stopped)
}

async fn reload(context: &Context, options: &Options, node: &mut Node) {
    let reloaded = async { node.reload(&config(context, options)?).await }.await;
    metrics::note_reload(reloaded.is_err());
    match reloaded {
        Ok(()) => tracing::info!("the config has been reloaded"),
        Err(error) => {
            tracing::error!("the config was not reloaded, and the old one is still in force: {error:#}")
        }
    }
}

async fn stdin_closed() {
    let (reading, closed) = tokio::sync::oneshot::channel::<()>();
    // Not one of the runtime's threads, which a blocked read would keep from shutting down.
    std::thread::spawn(move || {
        let _ = std::io::copy(&mut std::io::stdin(), &mut std::io::sink());
        drop(reading);
    });
    let _ = closed.await;
}

pub fn config(context: &Context, options: &Options) -> Result<Config> {
    match (&options.upstream, &context.config) {
        (Some(_), Some(_)) => {
            Err(anyhow!("--upstream is for a gateway with no config file, so it cannot go with --config"))
        }
        (Some(upstream), None) => {
            if Path::new(DEFAULT_CONFIG).exists() {
                terminal::eprint("warning", &format!("with --upstream, {DEFAULT_CONFIG} is not read"));
            }
            let Options { listen, caller, scope, .. } = options;
            let gateway = Gateway::from_flags(upstream, *listen, caller.as_deref(), scope.as_deref())?;
            Ok(context.with_flags(Config { gateway: Some(gateway), ..Config::default() }))
        }
        (None, None) if !Path::new(DEFAULT_CONFIG).exists() => Err(anyhow!(
            "there is no {DEFAULT_CONFIG} here; give --config FILE, or --upstream URL for a plain gateway"
        )),
        (None, _) => context.whole_config(),
    }
}
