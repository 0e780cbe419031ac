//! Finding what retention or an erasure should clear.

use std::collections::BTreeSet;
use std::time::Duration;

use bytes::Bytes;

use crate::error::Result;
use crate::store::operations::Operations;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, column, params};

statements!("clearing.sql": LONGER_RETENTION, TYPES_TO_CLEAR, ANY_EXPIRED_EVENT);
statements!("clearing.sql": END_OF_EFFECTS, CONTENTS_OF_EFFECTS, CONTENTS_OF_EVENTS);

/// Few, since a payload may have 1 MiB and an event's body many more.
const EFFECTS_AT_A_TIME: usize = 100;
const EVENTS_AT_A_TIME: usize = 16;

/// One step of a search through the contents of records.
pub(crate) struct Scanned {
    pub matches: BTreeSet<i64>,
    /// The last id that was read.
    pub last: i64,
}

impl dyn Operations {
    /// Whether a worker with a longer retention has run `within` this time.
    pub async fn has_longer_retention(&mut self, retention: Duration, within: Duration) -> Result<bool> {
        Ok(self.sql().first(&LONGER_RETENTION, &params![retention, within]).await?.is_some())
    }

    /// The types that have effects to clear.
    pub async fn types_to_clear(&mut self, retention: Duration) -> Result<Vec<String>> {
        column(&self.sql().all(&TYPES_TO_CLEAR, &params![retention]).await?, "type")
    }

    pub async fn has_events_to_clear(&mut self, retention: Duration) -> Result<bool> {
        Ok(self.sql().first(&ANY_EXPIRED_EVENT, &params![retention]).await?.is_some())
    }

    /// Tests the payloads, requests, responses and errors of the next effects. `None` at the end.
    pub async fn scan_effects(
        &mut self,
        after: i64,
        test: impl Fn(&[u8]) -> bool,
    ) -> Result<Option<Scanned>> {
        let end = self.sql().one(&END_OF_EFFECTS, &params![after, EFFECTS_AT_A_TIME]).await?;
        let Some(last) = end.maybe("id")? else { return Ok(None) };
        let rows = self.sql().all(&CONTENTS_OF_EFFECTS, &params![after, last]).await?;
        Ok(Some(Scanned { matches: matching(&rows, test)?, last }))
    }

    /// Tests the bodies, headers and reasons of the next set-aside events. `None` at the end.
    pub async fn scan_events(&mut self, after: i64, test: impl Fn(&[u8]) -> bool) -> Result<Option<Scanned>> {
        let rows = self.sql().all(&CONTENTS_OF_EVENTS, &params![after, EVENTS_AT_A_TIME]).await?;
        rows.last()
            .map(|last| Ok(Scanned { matches: matching(&rows, test)?, last: last.get("id")? }))
            .transpose()
    }
}

fn matching(rows: &[Row], test: impl Fn(&[u8]) -> bool) -> Result<BTreeSet<i64>> {
    let mut ids = BTreeSet::new();
    for row in rows {
        for content in ["first", "second", "third"] {
            if row.maybe::<Bytes>(content)?.is_some_and(|bytes| test(&bytes)) {
                ids.insert(row.get("id")?);
            }
        }
    }
    Ok(ids)
}
