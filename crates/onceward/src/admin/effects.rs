//! Effects and providers, for operators.

use bytes::Bytes;
use serde_json::value::RawValue;

use super::{Admin, AttemptRecord, EffectFilter, EffectRecord, MAX_PAGE, Operator, ProviderRecord, evidence};
use crate::error::{Error, Result};
use crate::model::effect::{Action, EffectState, Moment, Outcome};
use crate::model::records::{PAUSE, RESUME};
use crate::model::time::Time;
use crate::store::engine::Purpose;

/// What an operator has found out about an unknown effect.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum EffectResolution {
    /// The provider applied the effect. The value is the provider's response, if that is known. This also resolves a
    /// partial effect, and an effect in doubt that is still being sent or retried.
    Applied(Option<Box<RawValue>>),
    /// The provider did not apply the effect. It is sent again, unless it was cancelled or has no attempts left.
    ///
    /// Not allowed until the timeout of the effect's last call has passed. Also not allowed for an effect that was in
    /// doubt before and has been sent since, unless the [attempt is named](Admin::resolve_attempt). So repeating
    /// the same resolution sends nothing more.
    NotApplied,
    /// The provider's records at this time show that the effect was not applied. Not allowed if an attempt, or its
    /// timeout, has ended since.
    NotAppliedAsOf(Time),
}

impl From<EffectResolution> for Action {
    fn from(resolution: EffectResolution) -> Self {
        match resolution {
            EffectResolution::Applied(Some(response)) => {
                Self::ResolveApplied(Outcome::applied().response(&response))
            }
            EffectResolution::Applied(None) => Self::ResolveApplied(Outcome::applied()),
            EffectResolution::NotApplied => Self::ResolveNotApplied { as_of: None },
            EffectResolution::NotAppliedAsOf(time) => Self::ResolveNotApplied { as_of: Some(time) },
        }
    }
}

impl Admin {
    /// Effects in the order they were enqueued, from after the one with the id `after`; 0 is the start.
    /// A page ends early at 8 MiB of payloads and responses.
    pub async fn effects(
        &self,
        filter: &EffectFilter,
        after: i64,
        limit: usize,
    ) -> Result<Vec<EffectRecord>> {
        self.db.session(Purpose::List).await?.effects(filter, after, limit.min(MAX_PAGE)).await
    }

    /// The effect with this key.
    pub async fn effect(&self, key: &str) -> Result<EffectRecord> {
        self.read().await?.effect(key).await
    }

    /// Every call that has ended for this effect, oldest first.
    pub async fn attempts(&self, effect: &EffectRecord) -> Result<Vec<AttemptRecord>> {
        self.read().await?.attempts(effect.id).await
    }

    /// What [`Provider::prepare`](crate::Provider::prepare) made for the effect's current generation, until it is done.
    pub async fn prepared(&self, effect: &EffectRecord) -> Result<Option<Bytes>> {
        Ok(self.read().await?.progress(effect.id).await?.and_then(|progress| Some(progress.frozen?.request)))
    }

    /// The key of the effect that this pending effect waits for, because it came first under their ordering key.
    pub async fn blocker_of(&self, effect: &EffectRecord) -> Result<Option<String>> {
        match effect.ordering_key.as_ref().filter(|_| effect.state == EffectState::Pending) {
            Some(ordering_key) => self.read().await?.first_in_order(ordering_key, effect.id).await,
            None => Ok(None),
        }
    }

    /// Gives a failed effect a new generation, which is rendered again and sent under a new key.
    pub async fn retry_effect(&self, key: &str, by: &Operator) -> Result<EffectRecord> {
        self.act(key, Action::Retry, None, by).await
    }

    /// Stops an effect from being sent. One that may have been applied becomes or stays unknown.
    pub async fn cancel_effect(&self, key: &str, by: &Operator) -> Result<EffectRecord> {
        self.act(key, Action::Cancel, None, by).await
    }

    /// Records whether an unknown effect was applied.
    pub async fn resolve_effect(
        &self,
        key: &str,
        resolution: EffectResolution,
        by: &Operator,
    ) -> Result<EffectRecord> {
        self.act(key, resolution.into(), None, by).await
    }

    /// Like [`resolve_effect`](Self::resolve_effect), but allowed only if the effect's last attempt is still
    /// the one that the operator saw, as [`EffectRecord::attempts`] numbers it.
    pub async fn resolve_attempt(
        &self,
        key: &str,
        attempt: u32,
        resolution: EffectResolution,
        by: &Operator,
    ) -> Result<EffectRecord> {
        self.act(key, resolution.into(), Some(attempt), by).await
    }

    /// Repeats an effect that was applied, or may have been, under a new key. `generation` is the one
    /// to repeat, so that asking twice sends once. Not allowed for a type that is marked as money.
    pub async fn resend_effect(&self, key: &str, generation: u32, by: &Operator) -> Result<EffectRecord> {
        self.act(key, Action::Resend { generation }, None, by).await
    }

    /// Removes a type's [money](crate::outbox::EffectType::money) flag. A worker that declares the type as money sets
    /// the flag again when it starts.
    pub async fn clear_money(&self, kind: &str, by: &Operator) -> Result<()> {
        let mut session = self.write().await?;
        if !session.clear_money(kind).await? {
            return Err(Error::refused(format_args!("the type {kind:?} is not money")));
        }
        self.commit(session, by, "types.clear_money", kind, "").await
    }

    /// The providers that workers have registered.
    pub async fn providers(&self) -> Result<Vec<ProviderRecord>> {
        self.read().await?.providers().await
    }

    /// Stops every worker from starting calls to this provider.
    pub async fn pause_provider(&self, provider: &str, by: &Operator) -> Result<()> {
        self.set_paused(provider, true, by).await
    }

    /// Undoes [`pause_provider`](Self::pause_provider). If the provider's circuit is open, its trial call is sent
    /// now, whether or not the provider was paused.
    pub async fn resume_provider(&self, provider: &str, by: &Operator) -> Result<()> {
        self.set_paused(provider, false, by).await
    }

    async fn set_paused(&self, provider: &str, paused: bool, by: &Operator) -> Result<()> {
        let mut session = self.write().await?;
        if session.providers().await?.iter().all(|known| known.name != provider) {
            return Err(Error::not_found(format_args!("there is no provider {provider:?}")));
        }
        session.set_paused(provider, paused).await?;
        self.commit(session, by, if paused { PAUSE } else { RESUME }, provider, "").await
    }

    async fn act(
        &self,
        key: &str,
        action: Action,
        seen_attempt: Option<u32>,
        by: &Operator,
    ) -> Result<EffectRecord> {
        let mut session = self.write().await?;
        let db = session.operations_mut();
        let mut effect = db.lock_effect(key).await?;
        // A type that no worker has registered has never been sent, so the default policy will do.
        let policy = db.policy(&effect.identity.kind).await?.unwrap_or_default();
        let at = Moment { policy: &policy, now: db.now().await?, jitter: 0.0 };
        let before = (effect.progress.state, effect.progress.generation);
        let attempts = effect.progress.attempts;
        let doubted_from = effect.progress.doubt.map_or(attempts, |doubt| doubt.first_attempt);
        if let Some(seen) = seen_attempt.filter(|seen| *seen != attempts) {
            return Err(Error::refused(format_args!(
                "{key}: its last attempt is {attempts}, not {seen}; check the effect again"
            )));
        }
        effect.progress.act(&action, at).map_err(|error| error.context(key))?;
        if matches!(action, Action::Resend { .. }) && effect.identity.payload.is_none() {
            return Err(Error::refused("its payload has been cleared, so it cannot be resent").context(key));
        }
        let checked = match action {
            Action::ResolveNotApplied { as_of: Some(as_of) } => {
                evidence::check_time(db, key, as_of, at.now).await
            }
            Action::ResolveNotApplied { as_of: None } if seen_attempt.is_none() => {
                evidence::check_first(db, effect.identity.id, doubted_from).await
            }
            _ => Ok(()),
        };
        checked.map_err(|error| error.context(key))?;
        db.save_effects(&[(effect, &policy)]).await?;
        let after = db.effect(key).await?;
        let fact = match &action {
            Action::ResolveApplied(outcome) if outcome.response.is_some() => {
                "applied, with a response: ".to_owned()
            }
            Action::ResolveApplied(_) => "applied: ".to_owned(),
            Action::ResolveNotApplied { as_of: None } => "not applied: ".to_owned(),
            Action::ResolveNotApplied { as_of: Some(time) } => format!("not applied as of {time}: "),
            _ => String::new(),
        };
        let detail = format!(
            "{fact}{} (generation {}) to {} (generation {})",
            before.0, before.1, after.state, after.generation
        );
        self.commit(session, by, action.name(), key, &detail).await?;
        Ok(after)
    }
}
