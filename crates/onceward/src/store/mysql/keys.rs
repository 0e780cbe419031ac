//! A batch of claims and completions.
//!
//! Finding rows by their whole ids costs MySQL half as much as writing them. So each step asks only whether everything
//! went as usual, and looks at the rows one by one only if not.

use std::collections::HashSet;

use crate::error::Result;
use crate::model::digest::Digest;
use crate::model::request::{Change, Claim, RequestId};
use crate::model::token::Token;
use crate::store::keys::contract::KeyWrite;
use crate::store::sql::connection::Connection;
use crate::store::sql::keys::{claim_row, completion_rows, rival_columns, sorted_claims};
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, column, params};

statements!("keys.sql": COMPLETE);
statements!("operations.sql": RECORDS_OF_KEYS, HOLDERS, CLAIM, WINNERS, COMPLETE_AND_COUNT);

/// More than a batch has claims. If its keys have this many records, callers are sharing one.
const MAX_RECORDS: usize = 1000;

/// Returns the tokens of the claims that won.
pub(super) async fn claim(db: &mut dyn Connection, writes: &[KeyWrite]) -> Result<HashSet<Token>> {
    let claims = unopposed(db, sorted_claims(writes)).await?;
    if db.batch(&CLAIM, claims.iter().copied().map(claim_row)).await?.is_empty() {
        return Ok(claims.iter().map(|claim| claim.token).collect());
    }
    column(&db.batch(&WINNERS, claims.iter().copied().map(rival_columns)).await?, "token")
}

/// Returns the tokens of the completions whose key was still under their token.
pub(super) async fn complete(db: &mut dyn Connection, writes: &[KeyWrite]) -> Result<Vec<Token>> {
    let tokens = Vec::from_iter(writes.iter().filter_map(|write| match write {
        KeyWrite::Change(_, token, Change::Complete { .. }) => Some(*token),
        _ => None,
    }));
    let counts: Vec<i64> =
        column(&db.batch(&COMPLETE_AND_COUNT, completion_rows(writes)).await?, "completed")?;
    if counts.iter().sum::<i64>() == tokens.len() as i64 {
        return Ok(tokens);
    }
    column(&db.batch(&COMPLETE, completion_rows(writes)).await?, "token")
}

/// The claims whose key has no record, under its caller or an alias. An insert would lock the record that it met, so
/// two nodes that each retried a key of the other's would deadlock.
async fn unopposed<'a>(db: &mut dyn Connection, mut claims: Vec<&'a Claim>) -> Result<Vec<&'a Claim>> {
    let mut rows =
        db.batch(&RECORDS_OF_KEYS, claims.iter().map(|claim| params![&claim.id.key, MAX_RECORDS])).await?;
    if rows.len() >= MAX_RECORDS {
        rows = db.batch(&HOLDERS, claims.iter().copied().map(rival_columns)).await?;
    }
    let id = |row: &Row| Ok((row.get("key")?, row.get("scope")?, row.get("caller")?));
    let taken: Vec<(String, String, Digest)> = rows.iter().map(id).collect::<Result<_>>()?;
    let taken = HashSet::<_>::from_iter(taken.iter().map(|(key, scope, caller)| (key, scope, caller)));
    claims.retain(|Claim { id: RequestId { key, scope, caller }, aliases, .. }| {
        let mut callers =
            [Some(caller), aliases.redirected.as_ref(), aliases.v1_caller.as_ref()].into_iter().flatten();
        !callers.any(|caller| taken.contains(&(key, scope, caller)))
    });
    Ok(claims)
}
