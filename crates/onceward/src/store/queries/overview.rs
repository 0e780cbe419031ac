//! Reads across tables, for operators. None of them scans the history of effects, events or entries.

use std::time::Duration;

use crate::error::Result;
use crate::model::records::counters::Amounts;
use crate::model::records::{Arrival, ErrorGroup, Names, OpenEffects};
use crate::model::time::Time;
use crate::store::operations::Operations;
use crate::store::sql::statement::statements;
use crate::store::sql::value::{Row, params};

statements!("core.sql": CLOCK, IS_READ_ONLY);
statements!("counters.sql": TOTALS, MINUTES);
statements!("names.sql": READ);
statements!("overview.sql": OPEN_EFFECTS, ERRORS, SET_ASIDE, ARRIVALS);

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
            })
        };
        self.sql().all(&OPEN_EFFECTS, &[]).await?.iter().map(group).collect()
    }

    /// The largest groups first, each with its provider.
    pub async fn error_groups(&mut self) -> Result<Vec<(String, ErrorGroup)>> {
        let group = |row: &Row| {
            let group = ErrorGroup {
                state: row.get("state")?,
                error: row.get("error")?,
                count: row.get("count")?,
                since: row.get("since")?,
            };
            Ok((row.get("provider")?, group))
        };
        self.sql().all(&ERRORS, &[]).await?.iter().map(group).collect()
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
