//! The names that the binary's configs have used on this database.

use super::{Admin, Names, Operator};
use crate::error::Result;
use crate::store::sql::names;

#[doc(hidden)]
impl Admin {
    /// All that are remembered.
    pub async fn names(&self) -> Result<Names> {
        names::read(self.read().await?.connection()).await
    }

    /// Remembers `new` in place of `old`. False if another node has changed them since they were read.
    pub async fn remember_names(&self, old: &Names, new: &Names) -> Result<bool> {
        let mut session = self.write().await?;
        let is_replaced = names::replace(session.connection(), old, new).await?;
        if !self.dry_run {
            session.commit().await?;
        }
        Ok(is_replaced)
    }

    /// Like [`remember_names`](Self::remember_names), for `changes` that take an operator's word.
    pub async fn accept_names(&self, old: &Names, new: &Names, changes: &str, by: &Operator) -> Result<bool> {
        let mut session = self.write().await?;
        if !names::replace(session.connection(), old, new).await? {
            return Ok(false);
        }
        self.commit(session, by, "names.accept", "names", changes).await.map(|()| true)
    }
}
