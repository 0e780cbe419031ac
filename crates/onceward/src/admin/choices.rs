//! What an operator can do to an effect now. The model decides, as it does when the action is taken.

use serde::Serialize;

use super::{Admin, EffectRecord};
use crate::error::Result;
use crate::model::effect::{Action, EffectState, Moment, Outcome};
use crate::model::time::Time;

/// An action on one effect.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Choice {
    /// [`Worker::look_up`](crate::Worker::look_up).
    Lookup,
    /// [`Admin::resolve_attempt`], as applied.
    ResolveApplied,
    /// [`Admin::resolve_attempt`], as not applied.
    ResolveNotApplied,
    /// [`Admin::retry_effect`].
    Retry,
    /// [`Admin::resend_effect`].
    Resend,
    /// [`Admin::cancel_effect`].
    Cancel,
}

/// The actions that an effect allows.
#[derive(Clone, Debug, Default, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema))]
#[non_exhaustive]
pub struct Choices {
    /// Those that would change something now.
    pub actions: Vec<Choice>,
    /// Set while an unknown effect's last call may still be at work. It cannot be resolved as not applied until then.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub call_ends_at: Option<Time>,
}

impl Admin {
    /// The actions that this effect's state and its type's rules allow.
    pub async fn choices(&self, effect: &EffectRecord) -> Result<Choices> {
        let mut session = self.read().await?;
        let Some(progress) = session.progress(effect.id).await? else { return Ok(Choices::default()) };
        let policy = session.policy(&effect.kind).await?.unwrap_or_default();
        let at = Moment { policy: &policy, now: session.now().await?, jitter: 0.0 };
        let would_change = |action| {
            let mut after = progress.clone();
            after.act(&action, at).is_ok() && after != progress
        };
        let is_unknown = progress.state == EffectState::Unknown;
        let generation = progress.generation;
        let allowed = [
            (Choice::Lookup, is_unknown && progress.settled_at(&policy).is_some()),
            (Choice::ResolveApplied, would_change(Action::ResolveApplied(Outcome::applied()))),
            (Choice::ResolveNotApplied, would_change(Action::ResolveNotApplied { as_of: None })),
            (Choice::Retry, would_change(Action::Retry)),
            (Choice::Resend, effect.payload.is_some() && would_change(Action::Resend { generation })),
            (Choice::Cancel, would_change(Action::Cancel)),
        ];
        Ok(Choices {
            actions: allowed
                .into_iter()
                .filter_map(|(choice, is_allowed)| is_allowed.then_some(choice))
                .collect(),
            call_ends_at: Some(progress.last_call_ends(&policy)).filter(|end| is_unknown && at.now < *end),
        })
    }
}
