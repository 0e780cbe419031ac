//! One balance while it is being changed: its entries, and the points in its lots.

use super::entries::{self, Draft, POST, REVERSALS};
use crate::error::Result;
use crate::model::ledger::{Amount, Posted, check_room};
use crate::model::time::Time;
use crate::store::sql::connection::Connection;
use crate::store::sql::ledger::withdraw_reversal;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, params};

statements!("ledger.sql": OPEN_BALANCES);
statements!("operations.sql": SAVE_ACCOUNT, APPEND_ONE, ADD_DETAILS, OPEN_LOTS, IN_LOTS, ADD_LOT, MOVE_LOTS, NOTE_ON_LOT);

/// Most debits need one lot, so a debit reads this many at first, and then twice as many each time.
const FIRST_PAGE: usize = 2;
const LARGEST_PAGE: usize = 1024;

pub(in crate::store::sqlite) struct Account {
    pub(super) name: String,
    pub(super) unit: String,
    pub(super) decimals: u32,
    pub(super) now: Time,
    /// A trigger moves the stored balance by a whole entry. This follows the entry's parts, one at a time.
    pub(super) balance: i64,
    /// No lot with points left comes before this expiry and id.
    next_lot: Option<(Time, i64)>,
    /// Whether this change has used what release 0.1 does not know.
    has_more: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Lot {
    pub id: i64,
    pub expires_at: Time,
    pub remaining: i64,
    pub expired: i64,
    pub owed: i64,
    pub owed_until: Time,
}

impl Lot {
    pub fn of(row: &Row) -> Result<Self> {
        let [id, remaining, expired, owed] =
            ["id", "remaining", "expired", "owed"].map(|column| row.get(column));
        Ok(Self {
            id: id?,
            expires_at: row.get("expires_at")?,
            remaining: remaining?,
            expired: expired?,
            owed: owed?,
            owed_until: row.get("owed_until")?,
        })
    }

    /// Adds to its counts of expired and owed points. `until` is the expiry of what was taken for the owed ones.
    pub async fn note(self, db: &mut dyn Connection, expired: i64, owed: i64, until: Time) -> Result<()> {
        db.run(&NOTE_ON_LOT, &params![self.id, expired, owed, until]).await
    }
}

impl Account {
    /// Writes the expiries that are due. The transaction cannot commit until the account is saved.
    pub async fn open(db: &mut dyn Connection, name: &str, unit: &str) -> Result<Self> {
        let row = db.batch(&OPEN_BALANCES, [params![name, unit]]).await?.remove(0);
        let mut account = Self {
            name: name.to_owned(),
            unit: unit.to_owned(),
            decimals: row.get("decimals")?,
            now: row.get("now")?,
            balance: row.get("balance")?,
            next_lot: row.maybe("next_expiry")?.zip(row.maybe("next_lot")?),
            has_more: false,
        };
        account.expire(db, Time(0)).await.map(|()| account)
    }

    pub async fn save(self, db: &mut dyn Connection) -> Result<()> {
        let (expiry, lot) = self.next_lot.unzip();
        db.run(&SAVE_ACCOUNT, &params![&self.name, &self.unit, expiry, lot, self.has_more]).await
    }

    pub(super) fn steps(&self, amount: Amount) -> Result<i64> {
        amount.in_steps(self.decimals, "amount", &self.unit)
    }

    /// Returns the entry's id. Its caller moves the points.
    pub(super) async fn append(
        &mut self,
        db: &mut dyn Connection,
        origin: &str,
        amount: i64,
        draft: Draft<'_>,
    ) -> Result<i64> {
        let Draft { kind, event_id, refused, expires_at, memo, undoes, counterpart } = draft;
        check_room(if refused { 0 } else { amount }, self.balance)?;
        let entry = params![origin, kind, event_id, &self.name, &self.unit, amount, refused, self.now];
        let id = db.one(&APPEND_ONE, &entry).await?.get("id")?;
        let of_transfer = if REVERSALS.contains(&origin) { "reversal" } else { "transfer" };
        let shown_as = undoes.map(|_| "refund").or(counterpart.map(|_| of_transfer));
        self.has_more |= shown_as.is_some() || expires_at.is_some();
        if shown_as.or(memo).is_some() || expires_at.is_some() {
            let (undoes, undone) = undoes.unzip();
            db.run(&ADD_DETAILS, &params![id, expires_at, undoes, undone, shown_as, counterpart, memo])
                .await?;
        }
        Ok(id)
    }

    /// Appends a call's first entry. Returns its id if the call goes on to move the points, and otherwise its result.
    pub(super) async fn begin_call(
        &mut self,
        db: &mut dyn Connection,
        amount: i64,
        mut draft: Draft<'_>,
    ) -> Result<Result<i64, Posted>> {
        let first = entries::find_one(db, draft.kind, draft.event_id, POST).await?;
        if let Some(first) = first.as_ref().filter(|first| !first.is_early_reversal()) {
            let is_same = (&first.account, &first.unit, first.undoes)
                == (&self.name, &self.unit, draft.undoes)
                && first.counterpart.as_deref() == draft.counterpart
                && (first.undoes.is_some() || first.amount == amount);
            let repeat = if first.refused { Posted::Refused } else { Posted::Duplicate };
            return Ok(Err(if is_same { repeat } else { Posted::Conflict }));
        }
        let is_reversed = first.is_some() && withdraw_reversal(db, draft.kind, draft.event_id).await?;
        // A refund cannot be reversed, so one that was cancelled beforehand is refused.
        draft.refused |= is_reversed && draft.undoes.is_some();
        let entry = self.append(db, POST, amount, draft).await?;
        Ok(match (draft.refused, is_reversed) {
            (true, _) => Err(Posted::Refused),
            (false, true) => Err(Posted::Reversed),
            (false, false) => Ok(entry),
        })
    }

    /// Adds new points, which with no `expires_at` never expire.
    pub(super) async fn earn(
        &mut self,
        db: &mut dyn Connection,
        entry: i64,
        amount: i64,
        expires_at: Option<Time>,
    ) -> Result<()> {
        if expires_at.is_none() || amount == 0 {
            self.balance += amount;
            return Ok(());
        }
        let lot =
            Lot::of(&db.one(&ADD_LOT, &params![entry, &self.name, &self.unit, expires_at, amount]).await?)?;
        self.fill(db, entry, lot, amount).await
    }

    /// Puts points into a lot. They repay a debt first, unless the lot has expired: then they expire at once.
    pub(super) async fn fill(
        &mut self,
        db: &mut dyn Connection,
        entry: i64,
        lot: Lot,
        amount: i64,
    ) -> Result<()> {
        let kept = if lot.expires_at > self.now { amount + self.balance.min(0) } else { amount };
        self.balance += amount;
        if kept > 0 {
            self.move_lots(db, entry, &[(lot, kept)]).await?;
            self.next_lot = self.next_lot.into_iter().chain([(lot.expires_at, lot.id)]).min();
            self.expire(db, self.now).await?;
        }
        Ok(())
    }

    /// Takes from the lots that expire soonest, then from the points that never expire, and then leaves a debt. Returns
    /// what it took from each lot.
    pub(super) async fn spend(
        &mut self,
        db: &mut dyn Connection,
        entry: i64,
        mut amount: i64,
    ) -> Result<Vec<(Lot, i64)>> {
        self.balance -= amount;
        let (mut taken, mut page) = (Vec::new(), FIRST_PAGE);
        while amount > 0 && self.next_lot.is_some() {
            let mut moves = Vec::new();
            for lot in self.open_lots(db, page).await? {
                let part = amount.min(lot.remaining);
                amount -= part;
                moves.extend((part > 0).then_some((lot, -part)));
            }
            self.move_lots(db, entry, &moves).await?;
            taken.extend(moves.into_iter().map(|(lot, change)| (lot, -change)));
            page = LARGEST_PAGE.min(page * 2);
        }
        Ok(taken)
    }

    /// Takes back points that never expire. Those that are spent are taken like a debit.
    pub(super) async fn take_back_lasting(
        &mut self,
        db: &mut dyn Connection,
        entry: i64,
        amount: i64,
    ) -> Result<()> {
        let in_lots: i64 = db.one(&IN_LOTS, &params![&self.name, &self.unit]).await?.get("amount")?;
        let unspent = amount.min((self.balance - in_lots).max(0));
        self.balance -= unspent;
        self.spend(db, entry, amount - unspent).await.map(drop)
    }

    pub(super) async fn move_lots(
        &self,
        db: &mut dyn Connection,
        entry: i64,
        moves: &[(Lot, i64)],
    ) -> Result<()> {
        db.batch(&MOVE_LOTS, moves.iter().map(|(lot, change)| params![entry, lot.id, *change]))
            .await
            .map(drop)
    }

    /// Expires each lot that is due. Its entry has the lot's time, or `not_before` if that is later.
    async fn expire(&mut self, db: &mut dyn Connection, not_before: Time) -> Result<()> {
        while self.next_lot.is_some_and(|(expiry, _)| expiry <= self.now) {
            let Some(lot) = self.open_lots(db, 1).await?.pop().filter(|lot| lot.expires_at <= self.now)
            else {
                break;
            };
            let (none, at) = (None::<&str>, lot.expires_at.max(not_before));
            let entry = params!["expiry", none, none, &self.name, &self.unit, -lot.remaining, false, at];
            let entry = db.one(&APPEND_ONE, &entry).await?.get("id")?;
            self.move_lots(db, entry, &[(lot, -lot.remaining)]).await?;
            lot.note(db, lot.remaining, 0, Time(0)).await?;
            self.balance -= lot.remaining;
        }
        Ok(())
    }

    /// The first lots that have points left.
    async fn open_lots(&mut self, db: &mut dyn Connection, limit: usize) -> Result<Vec<Lot>> {
        let (expiry, lot) = self.next_lot.unzip();
        let rows = db.all(&OPEN_LOTS, &params![&self.name, &self.unit, expiry, lot, limit]).await?;
        let lots = rows.iter().map(Lot::of).collect::<Result<Vec<_>>>()?;
        self.next_lot = lots.first().map(|lot| (lot.expires_at, lot.id));
        Ok(lots)
    }
}
