//! `onceward ledger`.

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};
use onceward::Entry;
use onceward::admin::{EntryRecord, MAX_PAGE, Posting};
use onceward::ledger::{DEFAULT_UNIT, Posted, Reversed};
use serde_json::json;

use super::context::{Context, OperatorFlags};
use super::recompute;
use crate::terminal::{self, cell};

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show an account's balance
    Balance(Account),
    /// List the entries that make up a balance, oldest first
    Entries(Account),
    /// Append an entry, once for its type and event id
    Post {
        #[command(flatten)]
        entry: Identity,
        #[command(flatten)]
        to: Account,
        /// A whole number; negative for a debit
        #[arg(allow_negative_numbers = true)]
        amount: i64,
        #[command(flatten)]
        flags: OperatorFlags,
    },
    /// Undo an entry, once
    Reverse {
        #[command(flatten)]
        entry: Identity,
        #[command(flatten)]
        flags: OperatorFlags,
    },
    /// Set totals from a CSV or JSON Lines file, appending only the differences
    Recompute(recompute::Options),
    /// Check that every balance is the sum of its entries
    Verify,
}

#[derive(Debug, Args)]
pub struct Account {
    account: String,
    /// The unit that the balance is counted in
    #[arg(long, default_value = DEFAULT_UNIT)]
    unit: String,
}

#[derive(Debug, Args)]
pub struct Identity {
    #[arg(value_name = "TYPE")]
    kind: String,
    event_id: String,
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Balance(Account { account, unit }) => {
            let balance = context.existing_admin().await?.balance(&account, &unit).await?;
            context.print(&json!({ "account": account, "unit": unit, "balance": balance }), || {
                terminal::say(format_args!("{account} has {balance} {unit}"))
            })
        }
        Command::Entries(of) => entries(context, &of).await,
        Command::Post { entry, to, amount, flags } => post(context, entry, to, amount, &flags).await,
        Command::Reverse { entry, flags } => reverse(context, &entry, &flags).await,
        Command::Recompute(options) => recompute::run(context, &options).await,
        Command::Verify => verify(context).await,
    }
}

async fn entries(context: &Context, of: &Account) -> Result<()> {
    let admin = context.existing_admin().await?;
    let page = async |last: Option<&EntryRecord>| {
        admin.entries(&of.account, &of.unit, last.map_or(0, |entry| entry.id), MAX_PAGE).await
    };
    let row = |entry: &EntryRecord| {
        let EntryRecord { id, created_at, amount, origin, kind, event_id, subject, run, .. } = entry.clone();
        let cause = event_id.or(run.map(|run| format!("run {run}")));
        [
            id.to_string(),
            created_at.to_string(),
            amount.to_string(),
            origin,
            cell(kind.or(subject)),
            cell(cause),
        ]
    };
    context.print_list(page, ["ID", "AT", "AMOUNT", "ORIGIN", "TYPE OR SUBJECT", "EVENT OR RUN"], row).await
}

async fn post(
    context: &Context,
    entry: Identity,
    to: Account,
    amount: i64,
    flags: &OperatorFlags,
) -> Result<()> {
    let (by, Account { account, unit }) = (flags.operator()?, to);
    let entry = Entry::new(entry.kind, entry.event_id).amount(&account, amount).unit(&unit);
    let Posting { result, balance, .. } =
        context.admin().await?.dry_run(flags.dry_run).post(entry, &by).await?;
    context.print(&json!({ "result": result, "balance": balance }), || {
        terminal::say(format_args!("{result}: the balance of {account} {} {balance} {unit}", flags.tense()))
    })?;
    match result {
        Posted::Posted | Posted::Duplicate => Ok(()),
        Posted::Refused => bail!("the balance is too low, or was when this entry was first tried"),
        _ => bail!("this type and event id were posted with another account, unit or amount"),
    }
}

async fn reverse(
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

async fn verify(context: &Context) -> Result<()> {
    let admin = context.existing_admin().await?;
    let (mut checked, mut mismatches, mut last) = (0, Vec::new(), None);
    loop {
        let page = admin.check_balances(last.as_ref(), MAX_PAGE).await?;
        let Some(end) = page.last() else { break };
        (checked, last) = (checked + page.len(), Some(end.clone()));
        mismatches.extend(page.into_iter().filter(|check| check.balance != check.sum));
    }
    context.print(
        &json!({ "ok": mismatches.is_empty(), "balances": checked, "mismatches": mismatches }),
        || {
            if mismatches.is_empty() {
                return terminal::say(format_args!(
                    "All {checked} balances equal the sums of their entries."
                ));
            }
            let rows = mismatches.iter().map(|check| {
                [check.account.clone(), check.unit.clone(), check.balance.to_string(), check.sum.to_string()]
            });
            terminal::table(["ACCOUNT", "UNIT", "BALANCE", "SUM OF ENTRIES"], rows)
        },
    )?;
    ensure!(mismatches.is_empty(), "{} of {checked} balances differ from their entries", mismatches.len());
    Ok(())
}
