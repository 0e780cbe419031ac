//! `onceward ledger`.

use anyhow::Result;
use clap::Subcommand;
use onceward::ledger::DEFAULT_UNIT;
use serde_json::json;

use super::context::Context;
use crate::terminal;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show an account's balance
    Balance {
        account: String,
        #[arg(long, default_value = DEFAULT_UNIT)]
        unit: String,
    },
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    let Command::Balance { account, unit } = command;
    let balance = context.admin().await?.balance(&account, &unit).await?;
    context.print(&json!({ "account": account, "unit": unit, "balance": balance }), || {
        terminal::say(format_args!("{account} has {balance} {unit}"))
    })
}
