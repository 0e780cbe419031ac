//! Writes to the settings that workers share: each type's provider and policy, and pauses.

use super::connection::Connection;
use super::statement::statements;
use super::value::params;
use crate::error::{Error, Result};
use crate::model::effect::Policy;

statements!("effects.sql": REGISTER, UNREGISTER, SET_PAUSED);

/// Triggers keep the type's money mark and its pause.
pub(crate) async fn register(
    db: &mut dyn Connection,
    kind: &str,
    provider: &str,
    policy: &Policy,
) -> Result<()> {
    let policy = serde_json::to_string(policy).map_err(Error::store)?;
    db.run(&REGISTER, &params![kind, provider, &policy]).await
}

/// The row is deleted and inserted again, since on an update the trigger would keep the money mark.
pub(crate) async fn clear_money(db: &mut dyn Connection, kind: &str) -> Result<bool> {
    let row = db.first(&UNREGISTER, &params![kind]).await?;
    let row = row.ok_or_else(|| Error::not_found(format_args!("no worker has served the type {kind:?}")))?;
    let mut policy: Policy = row.json("policy")?;
    let was_money = std::mem::take(&mut policy.money);
    register(db, kind, &row.get::<String>("provider")?, &policy).await.map(|()| was_money)
}

pub(crate) async fn set_paused(db: &mut dyn Connection, provider: &str, paused: bool) -> Result<()> {
    db.run(&SET_PAUSED, &params![provider, paused]).await
}
