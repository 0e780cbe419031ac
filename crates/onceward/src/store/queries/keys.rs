//! Reading request keys.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use bytes::Bytes;

use crate::error::{Error, Result};
use crate::model::digest::Digest;
use crate::model::request::{Claim, Particulars, Record, RequestId, RequestState};
use crate::model::token::Token;
use crate::store::keys::contract::Selection;
use crate::store::operations::Operations;
use crate::store::sql::keys::rival_columns;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, column, params};

statements!("keys.sql": READ, RIVALS, LIST, LIST_OPEN, LIST_KEY, SCAN, HAZARDS);

const SCANNED_AT_A_TIME: usize = 256;
const MAX_SCANNED_ANSWER: usize = 64 * 1024;
/// Sorts before every request's id.
static START: RequestId = RequestId { key: String::new(), scope: String::new(), caller: Digest([0; 21]) };

impl dyn Operations {
    pub async fn key(&mut self, id: &RequestId) -> Result<Option<Record>> {
        self.sql()
            .first(&READ, &params![&id.key, &id.scope, &id.caller])
            .await?
            .as_ref()
            .map(record)
            .transpose()
    }

    pub async fn keys(&mut self, selection: &Selection) -> Result<Vec<Record>> {
        let statement = match (&selection.key, selection.state) {
            (Some(_), _) => &LIST_KEY,
            (None, Some(RequestState::Processing | RequestState::Unknown)) => &LIST_OPEN,
            (None, _) => &LIST,
        };
        let after = selection.after.as_ref().unwrap_or(&START);
        let state = selection.state.map_or("", RequestState::as_str);
        let key = selection.key.as_ref().unwrap_or(&after.key);
        let params =
            params![&after.key, &after.scope, &after.caller, state, selection.limit, key, selection.since];
        self.sql().all(statement, &params).await?.iter().map(record).collect()
    }

    /// The next records, expired ones too. A large answer is left out.
    pub async fn scan_keys(&mut self, after: Option<&RequestId>) -> Result<Vec<Record>> {
        let RequestId { key, scope, caller } = after.unwrap_or(&START);
        let params = params![key, scope, caller, SCANNED_AT_A_TIME, MAX_SCANNED_ANSWER];
        self.sql().all(&SCAN, &params).await?.iter().map(record).collect()
    }

    /// The record that each claim lost to, by the claim's token.
    pub async fn rivals(&mut self, losers: &[&Claim]) -> Result<HashMap<Token, Record>> {
        let mut ranked = Vec::new();
        for row in self.sql().batch(&RIVALS, losers.iter().map(|claim| rival_columns(claim))).await? {
            ranked.push((row.get::<i64>("rank")?, row));
        }
        ranked.sort_by_key(|(rank, _)| *rank);
        let mut rivals = HashMap::new();
        for (_, row) in ranked {
            if let Entry::Vacant(place) = rivals.entry(row.get("loser")?) {
                place.insert(record(&row)?);
            }
        }
        Ok(rivals)
    }

    /// The server's settings under which it could forget a commit.
    pub async fn hazards(&mut self) -> Result<Vec<String>> {
        column(&self.sql().all(&HAZARDS, &[]).await?, "hazard")
    }
}

fn record(row: &Row) -> Result<Record> {
    let particulars = |stored: Bytes| {
        Particulars::decode(&stored)
            .ok_or_else(|| Error::store("a key's record is damaged or from a newer version"))
    };
    Ok(Record {
        id: RequestId { key: row.get("key")?, scope: row.get("scope")?, caller: row.get("caller")? },
        token: row.get("token")?,
        fingerprint: row.get("fingerprint")?,
        by_credential: row.get("by_credential")?,
        particulars: row.maybe("particulars")?.map(particulars).transpose()?,
        harmless: row.get("harmless")?,
        summary: row.get("summary")?,
        created_at: row.get("created_at")?,
        lease_until: row.get("lease_until")?,
        deadline: row.get("deadline")?,
        answer: row.maybe("answer")?,
        expires_at: row.maybe("expires_at")?,
        now: row.get("now")?,
    })
}
