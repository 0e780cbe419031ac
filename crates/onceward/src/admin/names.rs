//! The names that configs have used on this database, so that a node can notice one that has changed.

use super::{Admin, Names, Operator};
use crate::error::Result;

impl Admin {
    /// The names that nodes have stored. Onceward's server compares them with its config as it starts, because under a
    /// new consumer's or route's name, old events and requests would count as new. The library does not interpret them.
    pub async fn names(&self) -> Result<Names> {
        self.read().await?.names().await
    }

    /// Remembers `new` in place of `old`. False if another node has changed them since they were read.
    pub async fn remember_names(&self, old: &Names, new: &Names) -> Result<bool> {
        let mut session = self.write().await?;
        let is_replaced = session.replace_names(old, new).await?;
        if !self.dry_run {
            session.commit().await?;
        }
        Ok(is_replaced)
    }

    /// Like [`remember_names`](Self::remember_names), for `changes` that an operator has to approve. They go in the audit log.
    pub async fn accept_names(&self, old: &Names, new: &Names, changes: &str, by: &Operator) -> Result<bool> {
        let mut session = self.write().await?;
        if !session.replace_names(old, new).await? {
            return Ok(false);
        }
        self.commit(session, by, "names.accept", "names", changes).await.map(|()| true)
    }
}
