//! `onceward ledger`.

mod actions;
mod reports;

use anyhow::Result;
use clap::Subcommand;
use onceward::ledger::{Amount, DEFAULT_UNIT};
use onceward_server::sheets::export::Period;

use self::actions::{Details, Identity};
use self::reports::{Account, Expiring};
use super::context::{Context, OperatorFlags};
use super::recompute;

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show an account's balance
    Balance(Account),
    /// List the entries that make up a balance, oldest first
    Entries(Account),
    /// List an account's entries, newest first, with memos and the balance after each
    Statement(Account),
    /// List what expires when
    Expiring(Expiring),
    /// Show what all accounts hold, in each unit
    Owed {
        /// As of this time, such as 2026-12-31T23:59:59+09:00 [default: now]
        #[arg(long, value_name = "TIME")]
        at: Option<jiff::Timestamp>,
    },
    /// Print entries as CSV that is safe to open in a spreadsheet
    Export(Period),
    /// Append an entry, once for its type and event id
    Post {
        #[command(flatten)]
        entry: Identity,
        #[command(flatten)]
        to: Account,
        /// Negative for a debit
        #[arg(allow_negative_numbers = true)]
        amount: Amount,
        #[command(flatten)]
        details: Details,
    },
    /// Undo part of an entry, once for the refund's own type and event id
    Refund {
        #[command(flatten)]
        entry: Identity,
        of_type: String,
        of_event_id: String,
        amount: Amount,
        #[command(flatten)]
        details: Details,
    },
    /// Move points between two accounts, with their expiry
    Transfer {
        #[command(flatten)]
        entry: Identity,
        from_account: String,
        to_account: String,
        amount: Amount,
        #[arg(long, default_value = DEFAULT_UNIT)]
        unit: String,
        #[command(flatten)]
        details: Details,
    },
    /// Undo what is left of an entry, once
    Reverse {
        #[command(flatten)]
        entry: Identity,
        #[command(flatten)]
        flags: OperatorFlags,
    },
    /// List the reversals that wait for their posts
    EarlyReversals,
    /// Forget a reversal that waits for its post
    Withdraw {
        #[command(flatten)]
        entry: Identity,
        #[command(flatten)]
        flags: OperatorFlags,
    },
    /// Give a unit decimal places, before it is used
    DeclareUnit {
        unit: String,
        /// From 1 to 9; half days need 1
        #[arg(long, value_name = "N")]
        decimals: u32,
        #[command(flatten)]
        flags: OperatorFlags,
    },
    /// Set totals from a workbook, CSV or JSON Lines, appending only the differences
    Recompute(recompute::Options),
    /// Check that every balance agrees with its entries and its lots
    Verify,
}

pub async fn run(context: &Context, command: Command) -> Result<()> {
    match command {
        Command::Balance(of) => reports::balance(context, of).await,
        Command::Entries(of) => reports::entries(context, &of).await,
        Command::Statement(of) => reports::statement(context, &of).await,
        Command::Expiring(which) => reports::expiring(context, which).await,
        Command::Owed { at } => reports::owed(context, at).await,
        Command::Export(period) => reports::export(context, period).await,
        Command::EarlyReversals => reports::early_reversals(context).await,
        Command::Verify => reports::verify(context).await,
        Command::Post { entry, to, amount, details } => {
            actions::post(
                context,
                entry.start().amount(&to.account, amount).unit(&to.unit),
                Some(to),
                details,
            )
            .await
        }
        Command::Refund { entry, of_type, of_event_id, amount, details } => {
            actions::post(context, entry.start().refund(of_type, of_event_id, amount), None, details).await
        }
        Command::Transfer { entry, from_account, to_account, amount, unit, details } => {
            let entry = entry.start().transfer(&from_account, to_account, amount).unit(&unit);
            actions::post(context, entry, Some(Account { account: from_account, unit }), details).await
        }
        Command::Reverse { entry, flags } => actions::reverse(context, &entry, &flags).await,
        Command::Withdraw { entry, flags } => actions::withdraw(context, &entry, &flags).await,
        Command::DeclareUnit { unit, decimals, flags } => {
            actions::declare_unit(context, &unit, decimals, &flags).await
        }
        Command::Recompute(options) => recompute::run(context, &options).await,
    }
}
