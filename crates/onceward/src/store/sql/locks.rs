//! Resource locks. Each change is a transaction of one row, so none can be part of a deadlock.

use std::time::Duration;

use super::Sql;
use super::connection::Purpose;
use super::statement::statements;
use super::value::params;
use crate::error::Result;
use crate::model::digest::Digest;
use crate::model::token::Token;

statements!("locks.sql": LOCK, UNLOCK);

pub(super) async fn lock(sql: &Sql, name: Digest, token: Token, lease: Duration) -> Result<Option<i64>> {
    let mut session = sql.open(Purpose::Write).await?;
    let Some(row) = session.connection().first(&LOCK, &params![&name, token, lease]).await? else {
        return Ok(None);
    };
    session.commit().await?;
    row.get("fence").map(Some)
}

pub(super) async fn unlock(sql: &Sql, name: Digest, token: Token) -> Result<()> {
    let mut session = sql.open(Purpose::Write).await?;
    session.connection().run(&UNLOCK, &params![&name, token]).await?;
    session.commit().await
}
