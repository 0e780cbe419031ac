//! `onceward hold`: running a command that restarts the upstream, while gateways hold their requests.

use std::ffi::OsString;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use bytes::Bytes;
use clap::Args;
use futures_util::future::join_all;
use http::Request;
use onceward::transport::Endpoint;
use onceward_server::admin::api::TokenFile;
use onceward_server::config::admin::Role;
use onceward_server::config::values::{Secret, Span};
use onceward_server::usage::usage;
use serde_json::{Value, json};

use super::context::Context;
use crate::{signals, terminal};

const TOKEN_VARIABLE: &str = "ONCEWARD_TOKEN";
/// A node answers by the end of the hold's limit.
const ANSWER_GRACE: Duration = Duration::from_secs(5);
const MAX_ANSWER: usize = 64 * 1024;

#[derive(Debug, Args)]
#[command(
    after_help = "The command must not end before the old processes have. An operator's token is taken from \
ONCEWARD_TOKEN, the config or onceward.token.

Example:
  onceward hold -- systemctl restart shop"
)]
pub struct Options {
    /// The admin API of each gateway in front of the upstream. May be repeated [default: the config's]
    #[arg(long = "admin", value_name = "URL")]
    nodes: Vec<String>,
    /// The longest that requests are held, up to 10m
    #[arg(long, value_name = "DURATION", default_value = "60s")]
    limit: Span,
    /// The command that restarts the upstream
    #[arg(required = true, last = true)]
    command: Vec<OsString>,
}

pub async fn run(context: &Context, options: Options) -> Result<()> {
    let (token, limit) = (token(context).map_err(usage)?, options.limit.0);
    let urls = if options.nodes.is_empty() { vec![own_url(context).map_err(usage)?] } else { options.nodes };
    let node = |url: &String| {
        Ok(Node { endpoint: Endpoint::new(url).context("--admin")?, token: token.clone(), limit })
    };
    let nodes = urls.iter().map(node).collect::<Result<Vec<_>>>()?;

    // Ctrl-C also reaches the command, and the requests must then be released.
    let interrupted = tokio::spawn(signals::stop()?);
    let order = json!({ "limit": format!("{}ms", limit.as_millis()) });
    let holds = join_all(nodes.iter().map(|node| node.call("hold", &order))).await;
    let restarted = match holds.iter().find_map(|hold| hold.as_ref().err()) {
        Some(error) => Err(anyhow!("{error:#}; the command was not run")),
        None if interrupted.is_finished() => Err(anyhow!("interrupted; the command was not run")),
        None => restart(&options.command).await,
    };
    let held =
        nodes.iter().zip(&holds).filter_map(|(node, hold)| Some(node.call("release", hold.as_ref().ok()?)));
    let releases = join_all(held).await;
    restarted?;
    for release in releases {
        ensure!(
            release?["was_held"] == true,
            "the upstream was not back within --limit, so requests were sent before it was; `onceward status` shows \
             any that are unknown"
        );
    }
    context.print(&json!({ "held": urls }), || {
        terminal::say("The upstream is back, and requests are being sent.")
    })
}

async fn restart(command: &[OsString]) -> Result<()> {
    let status = tokio::process::Command::new(&command[0]).args(&command[1..]).status().await;
    let status = status.with_context(|| format!("cannot run {}", command[0].display()))?;
    ensure!(status.success(), "the command failed ({status}); requests are no longer held");
    Ok(())
}

fn own_url(context: &Context) -> Result<String> {
    let admin = context.file()?.admin(false)?;
    let mut address = admin
        .context("a hold goes through the admin API, so add [admin] to the config, or give --admin")?
        .listen
        .0;
    if address.ip().is_unspecified() {
        address.set_ip([127, 0, 0, 1].into());
    }
    Ok(format!("http://{address}"))
}

fn token(context: &Context) -> Result<Secret> {
    if let Ok(token) = std::env::var(TOKEN_VARIABLE) {
        return Ok(token.as_str().into());
    }
    let tokens = context.file()?.admin(true)?.map(|admin| admin.tokens).unwrap_or_default();
    let found = match tokens.is_empty() {
        true => TokenFile::existing(context.config()?.sqlite_file().as_deref()).map(|file| file.secret),
        false => tokens
            .into_iter()
            .find(|token| token.role == Role::Operator)
            .map(|token| token.secret)
            .context("admin.tokens has none"),
    };
    found.with_context(|| format!("a hold needs an operator's token, which {TOKEN_VARIABLE} can give"))
}

struct Node {
    endpoint: Endpoint,
    token: Secret,
    limit: Duration,
}

impl Node {
    async fn call(&self, action: &str, body: &Value) -> Result<Value> {
        let url = self.endpoint.url();
        let request = Request::post(format!("{}/v1/upstream/{action}", url.path().trim_end_matches('/')))
            .header("authorization", format!("Bearer {}", self.token.expose().trim()))
            .body(Bytes::from(body.to_string()))?;
        let answer = self.endpoint.call(request, self.limit + ANSWER_GRACE, MAX_ANSWER, || true).await?;
        let body: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let detail = body["detail"].as_str().unwrap_or_default().trim_end_matches('.');
        ensure!(answer.status().is_success(), "{url} answered {}: {detail}", answer.status());
        ensure!(
            body["hold"].is_number() || body["was_held"].is_boolean(),
            "{url} is not Onceward's admin API"
        );
        Ok(body)
    }
}
