//! What an operator does to the ledger.

use anyhow::{Result, bail, ensure};
use clap::Args;
use onceward::Entry;
use onceward::admin::Posting;
use onceward::ledger::{Amount, Posted, Reversed};
use onceward_server::timestamp::system_time;
use serde::Serialize;
use serde_json::json;

use super::reports::Account;
use crate::commands::context::{Context, OperatorFlags};
use crate::terminal;

#[derive(Debug, Args)]
pub struct Identity {
    #[arg(value_name = "TYPE")]
    kind: String,
    event_id: String,
}

impl Identity {
    pub fn start(self) -> Entry {
        Entry::new(self.kind, self.event_id)
    }
}

#[derive(Debug, Args)]
pub struct Details {
    /// When a credit's points expire, such as 2027-12-31T23:59:59+09:00. For a refund, the new expiry of expired points
    #[arg(long, value_name = "TIME")]
    expires_at: Option<jiff::Timestamp>,
    /// A note for the account's statement
    #[arg(long, value_name = "TEXT")]
    memo: Option<String>,
    #[command(flatten)]
    flags: OperatorFlags,
}

#[derive(Serialize)]
struct Outcome {
    result: Posted,
    #[serde(skip_serializing_if = "Option::is_none")]
    balance: Option<Amount>,
}

pub async fn post(
    context: &Context,
    entry: Entry,
    shown: Option<Account>,
    Details { expires_at, memo, flags }: Details,
) -> Result<()> {
    let by = flags.operator()?;
    let entry = expires_at
        .into_iter()
        .fold(entry.memo(memo.unwrap_or_default()), |entry, time| entry.expires_at(system_time(time)));
    let Posting { result, balance, .. } =
        context.admin().await?.dry_run(flags.dry_run).post(entry, &by).await?;
    context.print(&Outcome { result, balance }, || match shown.zip(balance) {
        Some((Account { account, unit }, balance)) => terminal::say(format_args!(
            "{result}: the balance of {account} {} {balance} {unit}",
            flags.tense()
        )),
        None => terminal::say(format_args!("{result}{}", if flags.dry_run { ", in a dry run" } else { "" })),
    })?;
    match (result, balance) {
        _ if result.is_done() => Ok(()),
        (Posted::Missing, _) => bail!("the entry to refund has not been posted"),
        (Posted::Refused, None) => bail!("the refund is for more than is left of its entry"),
        (Posted::Refused, _) => bail!("the balance is too low, or was when this entry was first tried"),
        _ => bail!("this type and event id were posted with another account, unit or amount"),
    }
}

pub async fn reverse(
    context: &Context,
    Identity { kind, event_id }: &Identity,
    flags: &OperatorFlags,
) -> Result<()> {
    let by = flags.operator()?;
    let result = context.existing_admin().await?.dry_run(flags.dry_run).reverse(kind, event_id, &by).await?;
    context.print(&json!({ "result": result }), || match result {
        Reversed::Posted => terminal::say(format_args!("posted: the entry {} reversed", flags.tense())),
        other => terminal::say(other),
    })?;
    ensure!(
        result != Reversed::Missing,
        "no entry was posted with the type {kind:?} and the event id {event_id:?}"
    );
    Ok(())
}

pub async fn withdraw(
    context: &Context,
    Identity { kind, event_id }: &Identity,
    flags: &OperatorFlags,
) -> Result<()> {
    context
        .existing_admin()
        .await?
        .dry_run(flags.dry_run)
        .withdraw_reversal(kind, event_id, &flags.operator()?)
        .await?;
    context.print(&json!({ "type": kind, "event_id": event_id }), || {
        terminal::say(format_args!("The reversal {} withdrawn.", flags.tense()))
    })
}

pub async fn declare_unit(context: &Context, unit: &str, decimals: u32, flags: &OperatorFlags) -> Result<()> {
    context.admin().await?.dry_run(flags.dry_run).declare_unit(unit, decimals, &flags.operator()?).await?;
    context.print(&json!({ "unit": unit, "decimals": decimals }), || {
        terminal::say(format_args!("The number of decimal places of {unit} {} {decimals}.", flags.tense()))
    })
}
