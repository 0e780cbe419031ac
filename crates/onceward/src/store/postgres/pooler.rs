//! Finding out whether a connection pooler keeps each client's prepared statements apart.
//!
//! Before version 1.21, PgBouncer in transaction mode does not. A client could then run another client's statement in
//! place of its own, since both have the same name.

use std::time::Duration;

use sqlx::postgres::PgConnectOptions;
use sqlx::{ConnectOptions, Connection, Executor, PgConnection, Postgres};

use crate::error::Result;
use crate::store::sqlx_driver::Classify;

/// A full server or pooler may have no second connection to give.
const TIME_LIMIT: Duration = Duration::from_secs(1);

/// `first` must have prepared a statement. A faulty pooler then causes one of two errors. It gives `first`'s server
/// connection to a second client, whose statement name is already taken there. Or it moves `first` to a server
/// connection that lacks the statement.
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
