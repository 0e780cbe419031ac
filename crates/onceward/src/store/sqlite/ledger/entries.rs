//! Finding stored entries, and what a new one is stored with.

use crate::error::Result;
use crate::model::time::Time;
use crate::store::sql::connection::Connection;
use crate::store::sql::statement::statements;
use crate::store::sql::value::params;

statements!("operations.sql": FIND_ENTRIES);

/// The origins under which a call's entries are stored: its own, and that of a transfer's other side.
pub(super) const POSTS: [&str; 2] = [POST, "post 2"];
pub(super) const REVERSALS: [&str; 2] = ["reversal", "reversal 2"];
pub(super) const POST: &str = "post";

#[derive(Clone)]
pub(super) struct Stored {
    pub id: i64,
    pub account: String,
    pub unit: String,
    pub amount: i64,
    pub refused: bool,
    /// A refund's entry, and the amount that it asked for.
    pub undoes: Option<(i64, i64)>,
    pub counterpart: Option<String>,
}

impl Stored {
    pub fn is_early_reversal(&self) -> bool {
        self.account.is_empty()
    }
}

/// All of a new entry but its account, origin and amount.
#[derive(Clone, Copy, Default)]
pub(super) struct Draft<'a> {
    pub kind: &'a str,
    pub event_id: &'a str,
    pub refused: bool,
    pub expires_at: Option<Time>,
    pub memo: Option<&'a str>,
    pub undoes: Option<(i64, i64)>,
    pub counterpart: Option<&'a str>,
}

/// The stored entry, if any, for each type, event id and origin.
pub(super) async fn find(db: &mut dyn Connection, wanted: &[[&str; 3]]) -> Result<Vec<Option<Stored>>> {
    let rows = wanted
        .iter()
        .enumerate()
        .map(|(place, [kind, event_id, origin])| params![place, *kind, *event_id, *origin]);
    let mut found = vec![None; wanted.len()];
    for row in db.batch(&FIND_ENTRIES, rows).await? {
        found[row.get::<u32>("place")? as usize] = Some(Stored {
            id: row.get("id")?,
            account: row.get("account")?,
            unit: row.get("unit")?,
            amount: row.get("amount")?,
            refused: row.get("refused")?,
            undoes: row.maybe("undoes")?.zip(row.maybe("undone")?),
            counterpart: row.maybe("counterpart")?,
        });
    }
    Ok(found)
}

pub(super) async fn find_one(
    db: &mut dyn Connection,
    kind: &str,
    event_id: &str,
    origin: &str,
) -> Result<Option<Stored>> {
    Ok(find(db, &[[kind, event_id, origin]]).await?.remove(0))
}
