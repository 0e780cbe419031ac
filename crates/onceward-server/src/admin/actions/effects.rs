//! Showing an effect, and acting on one or many. Each effect commits alone, with its own row in the audit log.

use std::collections::HashSet;

use anyhow::{Result, bail};
use futures_util::{StreamExt, stream};
use onceward::Worker;
use onceward::admin::{
    Admin, AttemptRecord, AuditRecord, Choices, EffectFilter, EffectRecord, EffectResolution, Operator,
};
use onceward::outbox::EffectState;
use serde::Serialize;
use serde_json::value::RawValue;
use utoipa::ToSchema;

use super::Fact;
use super::results::Results;

const AT_ONCE: usize = 4;

/// An effect with its attempts, and what operators have done to it.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = EffectDetail)]
pub struct Detail {
    #[serde(flatten)]
    pub effect: EffectRecord,
    pub history: Vec<AttemptRecord>,
    pub audit: Vec<AuditRecord>,
    #[serde(flatten)]
    pub choices: Choices,
    /// The key of the effect that this one waits for, because of their ordering key.
    #[schema(required)]
    pub blocked_by: Option<String>,
    /// The last generation that was applied, in whole or in part, before a forced resend.
    #[schema(required)]
    pub applied_generation: Option<u32>,
}

impl Detail {
    pub async fn of(admin: &Admin, effect: EffectRecord) -> onceward::Result<Self> {
        let audit = admin.audit_of(&effect).await?;
        Ok(Self {
            history: admin.attempts(&effect).await?,
            choices: admin.choices(&effect).await?,
            blocked_by: admin.blocker_of(&effect).await?,
            applied_generation: audit.iter().rev().find_map(resent_after_applied),
            audit,
            effect,
        })
    }
}

/// Only the audit log shows this for a generation that a lookup or an operator settled.
fn resent_after_applied(entry: &AuditRecord) -> Option<u32> {
    let (state, rest) = entry.detail.split_once(" (generation ")?;
    let was_applied = entry.action == "effects.resend" && matches!(state, "succeeded" | "partial");
    rest.split_once(')').filter(|_| was_applied)?.0.parse().ok()
}

#[derive(Debug)]
pub enum Action {
    Retry,
    Cancel,
    Lookup(Worker),
    /// The number is the last attempt that the operator saw, if they gave it.
    Resolve(EffectResolution, Option<u32>),
    /// The number is the generation to repeat.
    Resend(u32),
}

impl Action {
    pub fn resolve(
        fact: Fact,
        response: Option<Box<RawValue>>,
        as_of: Option<jiff::Timestamp>,
        attempt: Option<u32>,
    ) -> Result<Self> {
        let resolution = match (fact, response, as_of) {
            (Fact::Applied, response, None) => EffectResolution::Applied(response),
            (Fact::NotApplied, None, None) => EffectResolution::NotApplied,
            (Fact::NotApplied, None, Some(time)) => {
                EffectResolution::NotAppliedAsOf(crate::timestamp::system_time(time).into())
            }
            (Fact::Applied, _, Some(_)) => bail!("an as-of time goes only with not-applied"),
            (Fact::NotApplied, Some(_), _) => bail!("a response goes only with applied"),
        };
        Ok(Self::Resolve(resolution, attempt))
    }
}

#[derive(Debug)]
pub struct Actor {
    admin: Admin,
    action: Action,
    by: Operator,
    dry_run: bool,
}

impl Actor {
    pub fn new(admin: &Admin, action: Action, by: Operator, dry_run: bool) -> Self {
        Self { admin: admin.clone().dry_run(dry_run), action, by, dry_run }
    }

    pub async fn on(&self, key: &str) -> onceward::Result<EffectRecord> {
        let Self { admin, by, .. } = self;
        match &self.action {
            Action::Retry => admin.retry_effect(key, by).await,
            Action::Cancel => admin.cancel_effect(key, by).await,
            Action::Resolve(resolution, None) => admin.resolve_effect(key, resolution.clone(), by).await,
            Action::Resolve(resolution, Some(attempt)) => {
                admin.resolve_attempt(key, *attempt, resolution.clone(), by).await
            }
            Action::Resend(generation) => admin.resend_effect(key, *generation, by).await,
            Action::Lookup(worker) => {
                if self.dry_run {
                    worker.check_look_up(key).await?;
                } else {
                    worker.look_up(key, by).await?;
                }
                admin.effect(key).await
            }
        }
    }

    /// Fails if the action is allowed only on a single effect.
    pub fn check_for_many(&self) -> Result<()> {
        match self.action {
            Action::Resolve(_, Some(_)) => bail!("an attempt can be named only for one effect"),
            // The operator has not seen each effect, and some may have been sent since the records were read.
            Action::Resolve(EffectResolution::NotApplied, _) => {
                bail!(
                    "to resolve many as not-applied, give an as-of time: when you read the provider's records"
                )
            }
            _ => Ok(()),
        }
    }

    /// Limits `filter` to the state that the action is for, unless it names one. Cancel and resend apply to several
    /// states, so their filter must name one.
    pub fn narrowed(&self, mut filter: EffectFilter) -> Result<EffectFilter> {
        filter.newest_first = false;
        filter.state = Some(match (filter.state, &self.action) {
            (Some(state), _) => state,
            (None, Action::Retry) => EffectState::Failed,
            (None, Action::Lookup(_) | Action::Resolve(..)) => EffectState::Unknown,
            (None, Action::Cancel | Action::Resend(_)) => {
                bail!("to cancel or resend by filter, name the state")
            }
        });
        Ok(filter)
    }

    /// The effects that a provider's records could name for this action. Any effect may be cancelled or resent, and
    /// those are too many to read.
    pub fn candidates(&self, kind: Option<String>) -> Option<EffectFilter> {
        let mut filter = EffectFilter::default();
        match self.action {
            Action::Retry => filter.state = Some(EffectState::Failed),
            Action::Lookup(_) | Action::Resolve(..) => filter.in_doubt = true,
            Action::Cancel | Action::Resend(_) => return None,
        }
        filter.kind = kind;
        Some(filter)
    }

    pub fn marks_applied(&self) -> bool {
        matches!(self.action, Action::Resolve(EffectResolution::Applied(_), _))
    }

    /// Skips an effect on which the action is not allowed, and stops at an outage. Actions taken by then stay done.
    ///
    /// A provider's records list a partial effect too, so resolving one in bulk needs `state` to say partial.
    pub async fn on_each(
        &self,
        mut keys: Vec<String>,
        state: Option<EffectState>,
        progress: impl Fn(),
    ) -> onceward::Result<Results> {
        // If a key were listed twice, its effect could be retried, fail, and be retried again.
        let mut seen = HashSet::new();
        keys.retain(|key| seen.insert(key.clone()));
        let skips_partial = matches!(self.action, Action::Resolve(..)) && state != Some(EffectState::Partial);
        let act = async |key: String| {
            let acting = async {
                if skips_partial && self.admin.effect(&key).await?.state == EffectState::Partial {
                    return Ok(None);
                }
                self.on(&key).await.map(Some)
            };
            (acting.await, key)
        };
        let mut acted = stream::iter(keys).map(act).buffered(AT_ONCE);
        let mut results = Results::default();
        while let Some((result, key)) = acted.next().await {
            match result {
                Ok(None) => results
                    .refuse(key, "it was applied only in part; deal with the declined part, then resolve this effect on its own"),
                result => {
                    // A dry run cannot know what a lookup would find.
                    let is_foreseen = !(self.dry_run && matches!(self.action, Action::Lookup(_)));
                    result.iter().flatten().filter(|_| is_foreseen).for_each(|effect| results.note_state(effect));
                    results.note(key, result)?;
                }
            }
            progress();
        }
        Ok(results)
    }
}
