//! What workers read to decide what to do next.

use std::time::Duration;

use crate::error::Result;
use crate::model::effect::{EffectState, Policy};
use crate::model::records::{ProviderRecord, RESUME};
use crate::model::time::Time;
use crate::store::operations::Operations;
use crate::store::sql::statement::statements;
use crate::store::sql::value::params;

statements!("effects.sql": POLICY, PROVIDERS);
statements!("queue.sql": NEXT_DUE, ANY_WAITING, STRANDED);

impl dyn Operations {
    pub async fn policy(&mut self, kind: &str) -> Result<Option<Policy>> {
        let Some(row) = self.sql().first(&POLICY, &params![kind]).await? else { return Ok(None) };
        row.json("policy")
    }

    pub async fn providers(&mut self) -> Result<Vec<ProviderRecord>> {
        let mut providers = Vec::<ProviderRecord>::new();
        for row in self.sql().all(&PROVIDERS, &[]).await? {
            let (name, kind): (String, String) = (row.get("provider")?, row.get("type")?);
            match providers.last_mut() {
                Some(last) if last.name == name => last.types.push(kind),
                _ => providers.push(ProviderRecord { name, types: vec![kind], paused: row.get("paused")? }),
            }
        }
        Ok(providers)
    }

    /// How long ago an operator last resumed this provider.
    pub async fn since_resume(&mut self, provider: &str) -> Result<Option<Duration>> {
        let Some(resume) = self.latest_action(RESUME, provider).await? else { return Ok(None) };
        Ok(Some(self.now().await?.since(resume.at)))
    }

    /// For each type and state in the queue, how long until its next effect is due. Sends and lookups of a
    /// paused provider are left out.
    pub async fn next_due(&mut self) -> Result<Vec<(String, EffectState, Duration)>> {
        let mut next = Vec::new();
        for row in self.sql().all(&NEXT_DUE, &[]).await? {
            if let Some(due_at) = row.maybe::<Time>("due_at")? {
                next.push((row.get("type")?, row.get("state")?, due_at.since(row.get("now")?)));
            }
        }
        Ok(next)
    }

    /// Up to `limit` ordering keys whose first effect is still unscheduled, because it began to wait just as the effect
    /// before it closed.
    pub async fn stranded_ordering_keys(&mut self, limit: usize) -> Result<Vec<String>> {
        if self.sql().first(&ANY_WAITING, &[]).await?.is_none() {
            return Ok(Vec::new());
        }
        self.sql().all(&STRANDED, &params![limit]).await?.iter().map(|row| row.get("ordering_key")).collect()
    }
}
