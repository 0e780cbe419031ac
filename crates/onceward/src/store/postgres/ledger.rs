//! Plain entries, many at a time, as one call of `onceward.post_all`.

use std::collections::BTreeSet;

use sqlx::{PgConnection, Postgres};

use super::connection;
use crate::error::Result;
use crate::model::ledger::plain::PlainEntry;
use crate::store::sql::connection::in_time;
use crate::store::sql::statement::statements;
use crate::store::sqlx_driver::Classify;

statements!("operations.sql": POST_ALL);

pub(super) async fn post_plain(
    db: &mut PgConnection,
    groups: &[Vec<PlainEntry<'_>>],
) -> Result<Option<Vec<Option<String>>>> {
    let entries = Vec::from_iter(groups.iter().flatten());
    if entries.is_empty() {
        return Ok(Some(Vec::new()));
    }
    let balances =
        Vec::from_iter(BTreeSet::from_iter(entries.iter().map(|entry| entry.movement.account_and_unit())));
    let slot = |entry: &&PlainEntry<'_>| {
        balances.partition_point(|other| *other <= entry.movement.account_and_unit()) as i64
    };
    let mut group_starts = Vec::new();
    for group in groups {
        group_starts.resize(group_starts.len() + group.len(), group_starts.len() as i64 + 1);
    }
    let slots = Vec::from_iter(entries.iter().map(slot));
    // A wrong guess can overflow a balance and fail the batch. Its events are then posted alone, with no guess.
    let mut expected_changes = vec![0_i64; balances.len()];
    for (entry, slot) in entries.iter().zip(&slots).filter(|_| groups.len() > 1) {
        let change = &mut expected_changes[*slot as usize - 1];
        *change = change.saturating_add(entry.movement.amount);
    }
    let call = sqlx::query_scalar::<_, Option<String>>(connection::text(&POST_ALL))
        .bind(Vec::from_iter(balances.iter().map(|(account, _)| *account)))
        .bind(Vec::from_iter(balances.iter().map(|(_, unit)| *unit)))
        .bind(expected_changes)
        .bind(group_starts)
        .bind(Vec::from_iter(entries.iter().map(|entry| entry.kind)))
        .bind(Vec::from_iter(entries.iter().map(|entry| entry.event_id)))
        .bind(slots)
        .bind(Vec::from_iter(entries.iter().map(|entry| entry.movement.amount)))
        .bind(Vec::from_iter(entries.iter().map(|entry| entry.may_overdraw)));
    let results = in_time(async { call.fetch_all(db).await.map_err(Postgres::classify) }).await?;
    Ok(Some(results).filter(|results| !results.is_empty()))
}
