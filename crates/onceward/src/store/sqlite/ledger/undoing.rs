//! Refunds and reversals. A transfer is undone on both sides.

use super::account::{Account, Lot};
use super::entries::{self, Draft, POST, POSTS, REVERSALS, Stored};
use crate::error::{Error, Result};
use crate::model::ledger::{Amount, Posted, Reversed, too_large};
use crate::model::time::Time;
use crate::store::operations::IfMissing;
use crate::store::sql::connection::Connection;
use crate::store::sql::statement::statements;
use crate::store::sql::value::params;

statements!("operations.sql": TAKE_WRITE_LOCK, APPEND_ONE, REFUNDED, LOTS_OF_ENTRY);

const NEVER: Time = Time(i64::MAX);

/// An entry that has been posted.
struct Target {
    /// The entry, and for a transfer its other side.
    sides: Vec<Stored>,
    is_reversed: bool,
    /// How much of it has not been refunded.
    rest: i64,
}

pub(in crate::store::sqlite) async fn reverse(
    db: &mut dyn Connection,
    kind: &str,
    event_id: &str,
    if_missing: IfMissing,
) -> Result<Reversed> {
    match Target::find(db, [kind, event_id]).await? {
        Some(Target { is_reversed: true, .. }) => Ok(Reversed::Duplicate),
        Some(target) => target
            .undo(db, None, Draft { kind, event_id, ..Draft::default() })
            .await
            .map(|_| Reversed::Posted),
        None => {
            if if_missing == IfMissing::Remember
                && entries::find_one(db, kind, event_id, POST).await?.is_none()
            {
                db.run(&APPEND_ONE, &params![POST, kind, event_id, "", "", 0_i64, true, None::<Time>])
                    .await?;
            }
            Ok(Reversed::Missing)
        }
    }
}

pub(super) async fn refund(
    db: &mut dyn Connection,
    of: [&str; 2],
    amount: Amount,
    draft: Draft<'_>,
) -> Result<Posted> {
    if let Some(target) = Target::find(db, of).await? {
        return target.undo(db, Some(amount), draft).await;
    }
    let first = entries::find_one(db, draft.kind, draft.event_id, POST).await?;
    Ok(if first.is_some_and(|first| !first.is_early_reversal()) { Posted::Conflict } else { Posted::Missing })
}

impl Target {
    async fn find(db: &mut dyn Connection, [kind, event_id]: [&str; 2]) -> Result<Option<Self>> {
        db.run(&TAKE_WRITE_LOCK, &[]).await?;
        let mut found =
            entries::find(db, &[POSTS[0], POSTS[1], REVERSALS[0]].map(|origin| [kind, event_id, origin]))
                .await?;
        let is_reversed = found.pop().flatten().is_some();
        let sides = Vec::from_iter(found.into_iter().flatten().filter(|side| !side.refused));
        let Some(first) = sides.first() else { return Ok(None) };
        if first.undoes.is_some() {
            return Err(Error::invalid("a refund cannot be undone; post its amount again"));
        }
        let refunded: i64 = db.one(&REFUNDED, &params![first.id]).await?.get("undone")?;
        let rest = first.amount.checked_abs().ok_or_else(|| too_large("amount"))? - refunded;
        Ok(Some(Self { sides, is_reversed, rest }))
    }

    /// Refunds `refund`, or with `None` reverses all that is left.
    async fn undo(
        &self,
        db: &mut dyn Connection,
        refund: Option<Amount>,
        draft: Draft<'_>,
    ) -> Result<Posted> {
        for (side, origin) in self.sides.iter().zip(if refund.is_some() { POSTS } else { REVERSALS }) {
            let mut account = Account::open(db, &side.account, &side.unit).await?;
            let asked = refund.map(|amount| account.steps(amount)).transpose()?;
            let amount = asked.unwrap_or(self.rest);
            let draft = Draft {
                undoes: asked.map(|asked| (self.sides[0].id, asked)),
                counterpart: side.counterpart.as_deref(),
                // Taking points back gives them no expiry.
                expires_at: draft.expires_at.filter(|_| self.sides[0].amount < 0),
                refused: self.is_reversed || amount > self.rest,
                ..draft
            };
            let parts = self.parts(db, side, amount).await?;
            // Points of a credit that have expired are not taken back again.
            let forgiven = || parts.iter().map(|(lot, part)| Shares::of(*lot, *part).forgiven).sum::<i64>();
            let change = if side.amount < 0 { amount } else { forgiven() - amount };
            let begun = match origin {
                POST => account.begin_call(db, change, draft).await?,
                _ => Ok(account.append(db, origin, change, draft).await?),
            };
            match begun {
                Ok(entry) if side.amount < 0 => {
                    give_back(db, &mut account, entry, &parts, amount, draft.expires_at).await?
                }
                Ok(entry) => take_back(db, &mut account, entry, &parts, amount).await?,
                Err(result) => return account.save(db).await.map(|()| result),
            }
            account.save(db).await?;
        }
        Ok(Posted::Posted)
    }

    /// The part of each lot in undoing `amount`. The points that expire last are undone first, so that what stays is what a
    /// smaller entry would have done. The rest never expire.
    async fn parts(&self, db: &mut dyn Connection, side: &Stored, amount: i64) -> Result<Vec<(Lot, i64)>> {
        let (mut parts, mut start) = (Vec::new(), 0);
        for row in db.all(&LOTS_OF_ENTRY, &params![side.id, side.amount > 0]).await? {
            let end = start + row.get::<i64>("size")?;
            let part = end.min(self.rest) - start.max(self.rest - amount);
            if part > 0 {
                parts.push((Lot::of(&row)?, part));
            }
            start = end;
        }
        Ok(parts)
    }
}

/// How points are taken back from a lot: first what is left, then what has expired, and then what was spent.
struct Shares {
    unspent: i64,
    forgiven: i64,
    spent: i64,
}

impl Shares {
    fn of(lot: Lot, part: i64) -> Self {
        let unspent = part.min(lot.remaining);
        let forgiven = (part - unspent).min(lot.expired);
        Self { unspent, forgiven, spent: part - unspent - forgiven }
    }
}

async fn take_back(
    db: &mut dyn Connection,
    account: &mut Account,
    entry: i64,
    parts: &[(Lot, i64)],
    amount: i64,
) -> Result<()> {
    let (mut lasting, mut all_spent) = (amount, 0);
    for (lot, part) in parts {
        let Shares { unspent, spent, .. } = Shares::of(*lot, *part);
        account.move_lots(db, entry, (unspent > 0).then_some((*lot, -unspent)).as_slice()).await?;
        account.balance -= unspent;
        (lasting, all_spent) = (lasting - part, all_spent + spent);
    }
    if lasting > 0 {
        account.take_back_lasting(db, entry, lasting).await?;
    }
    let taken = account.spend(db, entry, all_spent).await?;
    let is_all_from_lots = taken.iter().map(|(_, part)| part).sum::<i64>() == all_spent;
    let until = taken.last().filter(|_| is_all_from_lots).map_or(NEVER, |(lot, _)| lot.expires_at);
    for (lot, part) in parts {
        let Shares { forgiven, spent, .. } = Shares::of(*lot, *part);
        lot.note(db, -forgiven, spent, if spent > 0 { until } else { Time(0) }).await?;
    }
    Ok(())
}

/// Points return to their lots. Where other points have been taken back in their place, they replace those. Points that
/// have expired meanwhile expire at once, unless they get a new `expires_at`.
async fn give_back(
    db: &mut dyn Connection,
    account: &mut Account,
    entry: i64,
    parts: &[(Lot, i64)],
    amount: i64,
    expires_at: Option<Time>,
) -> Result<()> {
    let (mut lasting, mut renewed) = (amount, 0);
    for (lot, part) in parts {
        let (repaid, now) = (lot.owed.min(*part), account.now);
        let is_renewed = |expiry| expiry <= now && expires_at.is_some();
        lot.note(db, 0, -repaid, Time(0)).await?;
        match lot.owed_until {
            NEVER => lasting += repaid,
            until if is_renewed(until) => renewed += repaid,
            until => account.earn(db, entry, repaid, Some(until)).await?,
        }
        match is_renewed(lot.expires_at) {
            true => renewed += part - repaid,
            false => account.fill(db, entry, *lot, part - repaid).await?,
        }
        lasting -= part;
    }
    account.earn(db, entry, renewed, expires_at).await?;
    account.earn(db, entry, lasting, None).await
}
