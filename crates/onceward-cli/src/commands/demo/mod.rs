//! `onceward demo`: one bad day, first without Onceward and then with it.

mod counts;
mod day;
mod traffic;

use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use clap::Args;
use onceward::admin::{Admin, EffectFilter};
use onceward::ledger::DEFAULT_UNIT;
use onceward::outbox::EffectState;
use onceward_sandbox::{self as sandbox, Sandbox};
use onceward_server::config::file::ConfigFile;
use serde_json::json;

use self::counts::Counts;
use self::day::{Day, Settlement};
use super::context::Context;
use crate::node::{Node, Stop};
use crate::signals;
use crate::terminal;

const WORKER_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Debug, Args)]
pub struct Options {
    /// Stop after the table, with status 1 if anything was duplicated or lost with Onceward
    #[arg(long)]
    exit: bool,
}

pub async fn run(context: &Context, options: Options) -> Result<()> {
    let stop = signals::stop()?;
    let sandbox = Sandbox::start(&sandbox::Options::ephemeral()).await?;
    let folder = tempfile::tempdir()?;
    let config = include_str!("onceward.toml").replace("SHOP_URL", &sandbox.shop_url());
    let mut config =
        ConfigFile::new("the demo's config", &config.replace("PROVIDER_URL", &sandbox.provider_url()))
            .whole()?;
    config.database = format!("sqlite://{}", folder.path().join("demo.db").display()).as_str().into();
    let mut node = Node::start(&config).await?;
    let url = |part: &str| format!("http://{}", node.addresses()[part]);
    let admin = Admin::new(&node.db);

    Day::new(&sandbox.shop_url(), Settlement::naive(&sandbox.provider_url())?)?.play(&sandbox).await?;
    let without = Counts::of(&sandbox.journal());
    let day = Day::new(&url("gateway"), Settlement::intake(&url("intake"))?)?;
    day.play(&sandbox).await?;
    // If the worker never finishes, the table shows the loss.
    tokio::time::timeout(WORKER_TIMEOUT, all_succeeded(&admin)).await.unwrap_or(Ok(()))?;
    let with = Counts::of(&sandbox.journal());
    let mut ledger = 0;
    for member in day::members() {
        ledger += admin.balance(&member, DEFAULT_UNIT).await?;
    }

    let expected = Counts::expected();
    context.print(&json!({ "expected": expected, "without": without, "with": with, "ledger": ledger }), || {
        terminal::say(format_args!("{}\n", day::STORY))?;
        counts::print(&expected, &without, &with)?;
        terminal::say(format_args!("\nCounted from the shop's and the provider's own journal. Onceward's ledger holds {ledger} points."))
    })?;
    ensure!(with == expected && ledger == expected.points, "with Onceward, something was duplicated or lost");

    if options.exit {
        return node.stop(Stop::Now).await;
    }
    if !context.json {
        let database = config.database.expose();
        let token = node.token_file.as_ref().context("the demo has no token")?;
        terminal::say(next_steps(
            &url("gateway"),
            &url("intake"),
            &url("admin"),
            &sandbox.provider_url(),
            database,
            token.secret.expose(),
        ))?;
    }
    let traffic = tokio::spawn(traffic::run(day, node.db.clone()));
    let result = tokio::select! {
        _ = stop => Ok(()),
        error = node.failure() => Err(error),
    };
    traffic.abort();
    result.and(node.stop(Stop::Now).await)
}

async fn all_succeeded(admin: &Admin) -> Result<()> {
    let mut succeeded = EffectFilter::default();
    succeeded.state = Some(EffectState::Succeeded);
    while admin.effects(&succeeded, 0, day::ORDERS).await?.len() < day::ORDERS {
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    Ok(())
}

fn next_steps(
    gateway: &str,
    intake: &str,
    admin: &str,
    provider: &str,
    database: &str,
    token: &str,
) -> String {
    let read = format!("curl -H 'Authorization: Bearer {token}' {admin}");
    let order = format!(
        "curl -i {gateway}/orders -H 'Idempotency-Key: my-order' -H 'Content-Type: application/json'"
    );
    format!(
        r#"
It is all still running, and orders keep coming. This link opens the console:

  {admin}/#token={token}

In another terminal, try:

  # Run this twice: one charge, then a replay. Then change the amount.
  {order} -d '{{"amount":12000}}'

  # Run this twice: processed, then duplicate. The balance is 120.
  curl {intake}/events/settlement -d '{{"eventId":"evt-order-paid-10042","memberId":"user-100","amount":12000}}'
  {read}/v1/ledger/accounts/user-100

  # Each attempt at the flaky provider, and what the provider really did.
  {read}/v1/effects/point:evt-order-paid-10042
  curl '{provider}/lookup?contains=evt-order-paid-10042'

To use other commands on this database, add --database {database}
Ctrl-C stops the demo and removes the database."#,
    )
}
