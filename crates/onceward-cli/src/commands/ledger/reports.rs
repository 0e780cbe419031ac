//! Reading the ledger.

use std::pin::pin;

use anyhow::{Result, ensure};
use clap::Args;
use futures_util::TryStreamExt;
use onceward::admin::{
    BalanceCheck, EarlyReversal, EntryRecord, Lot, LotFilter, MAX_PAGE, Owed, StatementLine,
};
use onceward::ledger::{Amount, DEFAULT_UNIT};
use onceward_server::config::values::Span;
use onceward_server::sheets::export::{self, Period};
use onceward_server::timestamp::system_time;
use serde::Serialize;

use crate::commands::context::{Context, not_empty};
use crate::terminal::{self, cell};

#[derive(Debug, Args)]
pub struct Account {
    pub account: String,
    /// The unit that the balance is counted in
    #[arg(long, default_value = DEFAULT_UNIT)]
    pub unit: String,
}

#[derive(Debug, Args)]
pub struct Expiring {
    /// Only this account's points
    #[arg(value_parser = not_empty)]
    account: Option<String>,
    /// Only points in this unit
    #[arg(long, value_parser = not_empty)]
    unit: Option<String>,
    /// Only points that expire within this time, such as 30d
    #[arg(long, value_name = "DURATION")]
    within: Option<Span>,
}

pub async fn balance(context: &Context, Account { account, unit }: Account) -> Result<()> {
    #[derive(Serialize)]
    struct Balance<'a> {
        account: &'a str,
        balance: Amount,
        unit: &'a str,
    }
    let balance = context.existing_admin().await?.exact_balance(&account, &unit).await?;
    context.print(&Balance { account: &account, balance, unit: &unit }, || {
        terminal::say(format_args!("{account} has {balance} {unit}"))
    })
}

pub async fn entries(context: &Context, of: &Account) -> Result<()> {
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

pub async fn statement(context: &Context, of: &Account) -> Result<()> {
    let admin = context.existing_admin().await?;
    let page = async |last: Option<&StatementLine>| {
        let after = last.map(|line| (line.entry.id, line.balance - line.entry.amount));
        admin.statement(&of.account, &of.unit, after, MAX_PAGE).await
    };
    let row = |StatementLine { entry, balance, .. }: &StatementLine| {
        let EntryRecord { created_at, amount, origin, kind, event_id, subject, expires_at, memo, .. } =
            entry.clone();
        let cause = kind.zip(event_id).map(|(kind, event_id)| format!("{kind}:{event_id}")).or(subject);
        [
            created_at.to_string(),
            format!("{amount:+}"),
            balance.to_string(),
            origin,
            cell(cause),
            cell(expires_at),
            cell(memo),
        ]
    };
    context.print_list(page, ["AT", "AMOUNT", "BALANCE", "ORIGIN", "FOR", "EXPIRES", "MEMO"], row).await
}

pub async fn expiring(context: &Context, Expiring { account, unit, within }: Expiring) -> Result<()> {
    let (admin, mut filter) = (context.existing_admin().await?, LotFilter::default());
    (filter.account, filter.unit, filter.within) = (account, unit, within.map(|within| within.0));
    let page = async |last: Option<&Lot>| admin.lots(&filter, last.map_or(0, |lot| lot.id), MAX_PAGE).await;
    let row = |lot: &Lot| {
        [lot.account.clone(), lot.unit.clone(), lot.expires_at.to_string(), lot.remaining.to_string()]
    };
    context.print_list(page, ["ACCOUNT", "UNIT", "EXPIRES", "REMAINING"], row).await
}

pub async fn owed(context: &Context, at: Option<jiff::Timestamp>) -> Result<()> {
    let totals = context.existing_admin().await?.owed(at.map(system_time)).await?;
    let row = |total: &Owed| {
        [total.unit.clone(), total.owed.to_string(), total.accounts.to_string(), total.debts.to_string()]
    };
    context
        .print(&totals, || terminal::table(["UNIT", "OWED", "TO ACCOUNTS", "DEBTS"], totals.iter().map(row)))
}

pub async fn export(context: &Context, period: Period) -> Result<()> {
    let mut pieces = pin!(export::entries(context.existing_admin().await?, period));
    while let Some(piece) = pieces.try_next().await? {
        terminal::write(&piece)?;
    }
    Ok(())
}

pub async fn early_reversals(context: &Context) -> Result<()> {
    let admin = context.existing_admin().await?;
    let page = async |last: Option<&EarlyReversal>| {
        admin.early_reversals(last.map_or(0, |reversal| reversal.id), MAX_PAGE).await
    };
    let row = |reversal: &EarlyReversal| {
        [reversal.created_at.to_string(), reversal.kind.clone(), reversal.event_id.clone()]
    };
    context.print_list(page, ["AT", "TYPE", "EVENT"], row).await
}

pub async fn verify(context: &Context) -> Result<()> {
    #[derive(Serialize)]
    struct Verdict<'a> {
        ok: bool,
        balances: usize,
        mismatches: &'a [BalanceCheck],
    }
    let admin = context.existing_admin().await?;
    let (mut checked, mut mismatches, mut last) = (0, Vec::new(), None);
    loop {
        let page = admin.check_balances(last.as_ref(), MAX_PAGE).await?;
        let Some(end) = page.last() else { break };
        (checked, last) = (checked + page.len(), Some(end.clone()));
        mismatches.extend(page.into_iter().filter(|check| !check.is_sound()));
    }
    context.print(
        &Verdict { ok: mismatches.is_empty(), balances: checked, mismatches: &mismatches },
        || {
            if mismatches.is_empty() {
                return terminal::say(format_args!(
                    "All {checked} balances equal the sums of their entries, and agree with their lots."
                ));
            }
            let rows =
                mismatches.iter().map(|BalanceCheck { account, unit, balance, sum, lots_agree, .. }| {
                    let lots = if *lots_agree { "agree" } else { "differ" };
                    [account.clone(), unit.clone(), balance.to_string(), sum.to_string(), lots.to_owned()]
                });
            terminal::table(["ACCOUNT", "UNIT", "BALANCE", "SUM OF ENTRIES", "LOTS"], rows)
        },
    )?;
    ensure!(
        mismatches.is_empty(),
        "{} of {checked} balances differ from their entries or lots",
        mismatches.len()
    );
    Ok(())
}
