//! Posts, transfers and totals, on any account.

use std::collections::BTreeMap;

use super::account::Account;
use super::entries::{Draft, POSTS, REVERSALS};
use super::undoing;
use crate::error::{Error, Result};
use crate::model::ledger::{
    Amount, Call, NewEntry, Posted, Recomputed, Step, Total, check_room, judge_run, too_large,
};
use crate::store::sql::connection::Connection;
use crate::store::sql::ledger::{advance_runs, latest_runs};
use crate::store::sql::statement::statements;
use crate::store::sql::value::params;

statements!("operations.sql": ACCOUNTS_TO_EXPIRE, DECLARE_UNIT);

pub(in crate::store::sqlite) async fn post(db: &mut dyn Connection, entry: &NewEntry) -> Result<Posted> {
    let NewEntry { kind, event_id, call, unit, may_overdraw, expires_at, memo } = entry;
    let draft = Draft { kind, event_id, expires_at: *expires_at, memo: memo.as_deref(), ..Draft::default() };
    match call {
        Call::Post { account, amount } => {
            let mut account = Account::open(db, account, unit).await?;
            let result = credit_or_debit(db, &mut account, *amount, draft, *may_overdraw).await?;
            account.save(db).await.map(|()| result)
        }
        Call::Transfer { from, to, amount } => {
            let mut sides = [Account::open(db, from, unit).await?, Account::open(db, to, unit).await?];
            let result = transfer(
                db,
                &mut sides,
                *amount,
                [to, from].map(|other| Draft { counterpart: Some(other), ..draft }),
            )
            .await?;
            for side in sides {
                side.save(db).await?;
            }
            Ok(result)
        }
        Call::Refund { of_kind, of_event_id, amount } => {
            undoing::refund(db, [of_kind, of_event_id], *amount, draft).await
        }
        Call::Reverse => Err(Error::store("a reversal is not posted")),
    }
}

async fn credit_or_debit(
    db: &mut dyn Connection,
    account: &mut Account,
    amount: Amount,
    draft: Draft<'_>,
    may_overdraw: bool,
) -> Result<Posted> {
    let change = account.steps(amount)?;
    let refused = !may_overdraw && change < 0 && account.balance.saturating_add(change) < 0;
    let opposite = || change.checked_neg().ok_or_else(|| too_large("amount"));
    match account.begin_call(db, change, Draft { refused, ..draft }).await? {
        Ok(entry) if change < 0 => account.spend(db, entry, opposite()?).await.map(|_| Posted::Posted),
        Ok(entry) => account.earn(db, entry, change, draft.expires_at).await.map(|()| Posted::Posted),
        Err(Posted::Reversed) => {
            let reversal = Draft { expires_at: None, memo: None, ..draft };
            account.append(db, REVERSALS[0], opposite()?, reversal).await.map(|_| Posted::Reversed)
        }
        Err(result) => Ok(result),
    }
}

async fn transfer(
    db: &mut dyn Connection,
    [giver, taker]: &mut [Account; 2],
    amount: Amount,
    [given, taken]: [Draft<'_>; 2],
) -> Result<Posted> {
    if giver.decimals != taker.decimals {
        return Err(Error::invalid("one of the accounts was opened before its unit had decimal places"));
    }
    let moved = giver.steps(amount)?;
    match giver.begin_call(db, -moved, Draft { refused: giver.balance < moved, ..given }).await? {
        Ok(entry) => {
            let mut by_expiry = BTreeMap::<_, i64>::new();
            for (lot, part) in giver.spend(db, entry, moved).await? {
                *by_expiry.entry(lot.expires_at).or_default() += part;
            }
            let entry = taker.append(db, POSTS[1], moved, taken).await?;
            for (expires_at, part) in &by_expiry {
                taker.earn(db, entry, *part, Some(*expires_at)).await?;
            }
            taker
                .earn(db, entry, moved - by_expiry.values().sum::<i64>(), None)
                .await
                .map(|()| Posted::Posted)
        }
        Err(Posted::Reversed) => {
            taker.append(db, POSTS[1], moved, taken).await?;
            taker.append(db, REVERSALS[1], -moved, Draft { memo: None, ..taken }).await?;
            giver
                .append(db, REVERSALS[0], moved, Draft { memo: None, ..given })
                .await
                .map(|_| Posted::Reversed)
        }
        Err(result) => Ok(result),
    }
}

pub(in crate::store::sqlite) async fn recompute(
    db: &mut dyn Connection,
    total: &Total,
) -> Result<Recomputed> {
    let mut account = Account::open(db, &total.account, &total.unit).await?;
    let run = total.run_in(account.decimals)?;
    let result = match judge_run(run, latest_runs(db, &[total]).await?[0])? {
        Step::Stop(result) => result,
        Step::Advance { difference } => {
            check_room(difference, account.balance)?;
            match advance_runs(db, &[(total, run, difference)]).await?[..] {
                [entry] if difference < 0 => account
                    .take_back_lasting(db, entry, difference.saturating_neg())
                    .await
                    .map(|()| Recomputed::Posted)?,
                [_] => Recomputed::Posted,
                _ => Recomputed::Unchanged,
            }
        }
    };
    account.save(db).await.map(|()| result)
}

pub(in crate::store::sqlite) async fn declare_unit(
    db: &mut dyn Connection,
    unit: &str,
    decimals: u32,
) -> Result<()> {
    match db
        .first(&DECLARE_UNIT, &params![unit, decimals])
        .await?
        .map_or(Ok(0_u32), |row| row.get("decimals"))?
    {
        declared if declared == decimals => Ok(()),
        declared => Err(Error::invalid(format_args!(
            "the unit {unit} is in use, and its decimal places are {declared}; choose another name"
        ))),
    }
}

pub(in crate::store::sqlite) async fn expire_accounts(
    db: &mut dyn Connection,
    limit: usize,
) -> Result<usize> {
    let due = db.all(&ACCOUNTS_TO_EXPIRE, &params![limit]).await?;
    for row in &due {
        Account::open(db, &row.get::<String>("account")?, &row.get::<String>("unit")?)
            .await?
            .save(db)
            .await?;
    }
    Ok(due.len())
}
