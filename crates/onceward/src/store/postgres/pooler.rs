//! Finding out whether a connection pooler keeps each client's prepared statements apart.
//!
//! Before version 1.21, PgBouncer in transaction mode does not. A client could then run another's
//! statement in place of its own, since both go by one name.

use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, Postgres};

use crate::error::Result;
use crate::store::sqlx_driver::Classify;

/// A full server or pooler may have no second connection to give.
const TIME_LIMIT: Duration = Duration::from_secs(1);

/// `first` must have prepared a statement. Such a pooler lends its server connection to a second client,
/// whose first statement then has a name that is taken, or moves `first` to one that lacks the statement.
pub(super) async fn check(first: &mut PgConnection, options: &PgConnectOptions) -> Result<()> {
    let crossing = async {
        let Ok(mut second) = options.connect().await else { return Ok(()) };
        sqlx::query("SELECT 1").execute(&mut *first).await?;
        second.execute("BEGIN").await?;
        sqlx::query("SELECT 2").execute(&mut second).await?;
        sqlx::query("SELECT 1").execute(&mut *first).await?;
        second.execute("ROLLBACK").await?;
        second.close().await
    };
    tokio::time::timeout(TIME_LIMIT, crossing).await.unwrap_or(Ok(())).map_err(Postgres::classify)
}
