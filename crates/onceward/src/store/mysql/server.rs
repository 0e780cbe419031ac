//! What the pool needs to know about MySQL.

use sqlx::error::DatabaseError;
use sqlx::mysql::MySqlDatabaseError;
use sqlx::{AssertSqlSafe, Executor, MySql, MySqlConnection};

use super::errors::FULL;
use crate::model::time::Time;
use crate::store::pool::Server;
use crate::store::sql::value::Cells;

impl Server for MySql {
    async fn run(connection: &mut MySqlConnection, script: &str) -> sqlx::Result<Option<Time>> {
        Ok(connection
            .fetch_all(AssertSqlSafe(script))
            .await?
            .first()
            .and_then(|row| row.int("now").ok()?)
            .map(Time))
    }

    /// After a failover, a new connection may reach the new primary. The answer also shows that no earlier reply is
    /// still on its way, and a migration that failed gives up its lock here.
    async fn is_worth_keeping(connection: &mut MySqlConnection) -> bool {
        let asking = "SELECT NOT (@@read_only OR @@innodb_read_only) AS is_writable, RELEASE_ALL_LOCKS()";
        let rows = connection.fetch_all(asking).await;
        matches!(rows.as_deref(), Ok([row]) if matches!(row.bool("is_writable"), Ok(Some(true))))
    }

    fn is_busy(error: &dyn DatabaseError) -> bool {
        error.try_downcast_ref::<MySqlDatabaseError>().is_some_and(|error| FULL.contains(&error.number()))
    }
}
