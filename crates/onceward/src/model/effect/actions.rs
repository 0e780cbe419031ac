//! What operators may do to an effect.

use super::{EffectState, Moment, Outcome, Policy, Progress};
use crate::error::{Error, Result};
use crate::model::time::Time;

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Retry,
    Cancel,
    ResolveApplied(Outcome),
    /// `as_of` is when the provider's records were read. `None` means now.
    ResolveNotApplied {
        as_of: Option<Time>,
    },
    /// Names the generation that it repeats, so that giving the same order twice sends only once.
    Resend {
        generation: u32,
    },
}

impl Action {
    /// The action's name in the audit log.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Retry => "effects.retry",
            Self::Cancel => "effects.cancel",
            Self::ResolveApplied(_) | Self::ResolveNotApplied { .. } => "effects.resolve",
            Self::Resend { .. } => "effects.resend",
        }
    }
}

impl Progress {
    /// Applies an operator's action, or says why the effect's state rules it out.
    pub fn act(&mut self, action: &Action, at: Moment<'_>) -> Result<()> {
        use EffectState::{Cancelled, Failed, Partial, Pending, Sending, Succeeded, Unknown};

        let state = self.state;
        let refuse = |rule: &str| Err(Error::refused(format_args!("its state is {state}, and {rule}")));
        match (action, state) {
            (Action::Retry, Failed) => self.next_generation(at),
            (Action::Retry, _) => return refuse("only a failed effect can be retried"),

            (Action::Cancel, Succeeded | Partial | Cancelled) => return refuse("it is too late to cancel"),
            (Action::Cancel, Sending | Unknown) => self.cancel_asked = true,
            (Action::Cancel, Pending | Failed) => {
                self.cancel_asked = true;
                self.give_up(at);
            }

            (Action::ResolveApplied(outcome), Unknown) => self.succeed(outcome),
            (Action::ResolveApplied(outcome), Partial) => {
                self.state = Succeeded;
                self.response = outcome.response.clone().or(self.response.take());
            }
            // The provider's records may show a call before its answer arrives. If that were ignored, the call could
            // later be resolved as absent. A forced resend is excluded, because the records may show its earlier
            // generation.
            (Action::ResolveApplied(outcome), Sending | Pending)
                if !self.forced && (state == Sending || self.doubt.is_some()) =>
            {
                self.succeed(outcome)
            }
            (Action::ResolveNotApplied { as_of }, Unknown) => {
                let read_at = as_of.map_or(at.now, |as_of| as_of.min(at.now));
                let until = self.last_call_ends(at.policy);
                if read_at < until {
                    return Err(Error::refused(format_args!(
                        "its last call may be at work until {until}, so records as of {read_at} cannot show \
                         that it was not applied; read them after that"
                    )));
                }
                self.earlier_doubt = false;
                self.prove_not_applied(at);
            }
            (Action::ResolveNotApplied { .. }, Partial) => {
                return refuse(
                    "it was applied in part, and sending it again would repeat that part; \
                     deal with the rest, then resolve it as applied",
                );
            }
            (Action::ResolveApplied(_) | Action::ResolveNotApplied { .. }, _) => {
                return refuse("only an unknown effect can be resolved");
            }

            (Action::Resend { .. }, _) if at.policy.money => {
                return Err(Error::refused("its type moves money, so it cannot be force-resent"));
            }
            (Action::Resend { generation }, _) if *generation != self.generation => {
                return Err(Error::refused(format_args!(
                    "it is at generation {}, not {generation}; name the generation to repeat",
                    self.generation
                )));
            }
            (Action::Resend { .. }, Succeeded | Partial | Unknown) => {
                self.next_generation(at);
                self.forced = true;
                self.earlier_doubt = state == Unknown;
            }
            (Action::Resend { .. }, _) => {
                return refuse("only a succeeded, partial or unknown effect can be force-resent");
            }
        }
        Ok(())
    }

    /// Records that are older than this cannot show that an unknown effect was not applied.
    pub fn last_call_ends(&self, policy: &Policy) -> Time {
        self.in_flight_until(policy).unwrap_or(self.sent_at.unwrap_or(self.waiting_since) + policy.timeout)
    }

    fn next_generation(&mut self, at: Moment<'_>) {
        *self = Self {
            generation: self.generation + 1,
            attempts: self.attempts,
            forced: self.forced,
            ..Self::new(at.now)
        };
    }
}
