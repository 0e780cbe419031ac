//! Reads across tables, for operators. None of them scans the history of effects, events or entries.

use std::collections::BTreeMap;
use std::time::Duration;

use crate::error::Result;
use crate::model::records::counters::Amounts;
use crate::model::records::{Arrival, Blocked, ErrorGroup, FailedCalls, Names, OpenEffects, StoredErrors};
use crate::model::time::Time;
use crate::store::operations::Operations;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, column, params};

statements!("core.sql": CLOCK, IS_READ_ONLY);
statements!("counters.sql": TOTALS, MINUTES);
statements!("names.sql": READ);
statements!("overview.sql": OPEN_EFFECTS, ERRORS, FAILED_CALLS, BLOCKED, SET_ASIDE, ARRIVALS, EVENT_IDS_BETWEEN);

/// How many different errors are read for each provider and state.
const MAX_ERRORS: usize = 1000;

impl dyn Operations {
    /// The database's time, which decides leases, schedules and expiry.
    pub async fn now(&mut self) -> Result<Time> {
        self.sql().one(&CLOCK, &[]).await?.get("now")
    }

    pub async fn is_read_only(&mut self) -> Result<bool> {
        self.sql().one(&IS_READ_ONLY, &[]).await?.get("read_only")
    }

    pub async fn names(&mut self) -> Result<Names> {
        self.sql().one(&READ, &[]).await?.json("names")
    }

    pub async fn open_effects(&mut self) -> Result<Vec<OpenEffects>> {
        let group = |row: &Row| {
            Ok(OpenEffects {
                kind: row.get("type")?,
                state: row.get("state")?,
                count: row.get("count")?,
                waiting_since: row.get("waiting_since")?,
                with_errors: row.get("with_errors")?,
                resends: row.get("resends")?,
            })
        };
        self.sql().all(&OPEN_EFFECTS, &[]).await?.iter().map(group).collect()
    }

    /// By provider and state.
    pub async fn errors(&mut self) -> Result<BTreeMap<(String, String), StoredErrors>> {
        let mut all = BTreeMap::<_, StoredErrors>::new();
        for row in self.sql().all(&ERRORS, &params![MAX_ERRORS]).await? {
            let errors = all.entry((row.get("provider")?, row.get("state")?)).or_default();
            errors.total = row.get("total")?;
            errors.most_common.push(ErrorGroup {
                state: row.get("state")?,
                error: row.get("error")?,
                count: row.get("count")?,
                since: row.get("since")?,
            });
        }
        Ok(all)
    }

    /// The calls of this type that have failed since one last succeeded.
    pub async fn failed_calls(&mut self, kind: &str) -> Result<Option<FailedCalls>> {
        let Some(row) = self.sql().first(&FAILED_CALLS, &params![kind]).await? else { return Ok(None) };
        Ok(Some(FailedCalls {
            calls: row.get("calls")?,
            since: row.get("since")?,
            last_at: row.get("finished_at")?,
            last_error: row.maybe("error")?.unwrap_or_default(),
        }))
    }

    /// By type.
    pub async fn blocked_effects(&mut self) -> Result<Vec<(String, Blocked)>> {
        let blocked =
            |row: &Row| Ok((row.get("type")?, Blocked { count: row.get("count")?, by: row.get("blocker")? }));
        self.sql().all(&BLOCKED, &[]).await?.iter().map(blocked).collect()
    }

    /// The event ids of entries and effects between two texts, the last first.
    pub async fn event_ids_between(&mut self, low: &str, high: &str, limit: usize) -> Result<Vec<String>> {
        column(&self.sql().all(&EVENT_IDS_BETWEEN, &params![low, high, limit]).await?, "event_id")
    }

    /// How many events wait for an operator, by state.
    pub async fn set_aside_counts(&mut self) -> Result<Vec<(String, i64)>> {
        self.sql()
            .all(&SET_ASIDE, &[])
            .await?
            .iter()
            .map(|row| Ok((row.get("state")?, row.get("count")?)))
            .collect()
    }

    pub async fn arrivals(&mut self, event_id: &str, limit: usize) -> Result<Vec<Arrival>> {
        let arrival = |row: &Row| {
            Ok(Arrival {
                consumer: row.get("consumer")?,
                event_id: row.get("event_id")?,
                accepted_at: row.get("accepted_at")?,
                refused: row.get("refused")?,
            })
        };
        self.sql().all(&ARRIVALS, &params![event_id, limit]).await?.iter().map(arrival).collect()
    }

    pub async fn counter_totals(&mut self) -> Result<Amounts<String>> {
        let rows = self.sql().all(&TOTALS, &[]).await?;
        rows.iter().map(|row| Ok(((row.get("name")?, row.get("label")?), row.get("total")?))).collect()
    }

    /// Each minute's total for each name, oldest first.
    pub async fn counter_minutes(&mut self, since: Duration) -> Result<Vec<(Time, String, i64)>> {
        let rows = self.sql().all(&MINUTES, &params![since]).await?;
        rows.iter().map(|row| Ok((row.get("minute")?, row.get("name")?, row.get("total")?))).collect()
    }
}
