//! The names that configs have used on this database, so that a node can notice one that has changed.

use super::{Admin, Names, Operator};
use crate::error::Result;

impl Admin {
    /// The names that nodes have stored. Onceward's server compares them with its config as it starts, because
    /// after a consumer or route is renamed, old events and requests would count as new. The library does not
    /// interpret the names.
    pub async fn names(&self) -> Result<Names> {
        self.read().await?.names().await
    }

    /// Remembers `new` in place of `old`. False if another node has changed the names since `old` was read.
    pub async fn remember_names(&self, old: &Names, new: &Names) -> Result<bool> {
        let mut session = self.write().await?;
        let is_replaced = session.replace_names(old, new).await?;
        if !self.dry_run {
            session.commit().await?;
        }
        Ok(is_replaced)
    }

    /// Like [`remember_names`](Self::remember_names), for `changes` that an operator has to approve. The changes
    /// go in the audit log.
    pub async fn accept_names(&self, old: &Names, new: &Names, changes: &str, by: &Operator) -> Result<bool> {
        let mut session = self.write().await?;
        if !session.replace_names(old, new).await? {
            return Ok(false);
        }
        self.commit(session, by, "names.accept", "names", changes).await.map(|()| true)
    }
}
