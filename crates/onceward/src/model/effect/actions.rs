//! What operators may do to an effect.

use super::{EffectState, Moment, Outcome, Progress};
use crate::error::{Error, Result};

#[derive(Clone, Debug)]
pub(crate) enum Action {
    Retry,
    Cancel,
    ResolveApplied(Outcome),
    ResolveNotApplied,
    /// Names the generation that it repeats, so that ordering it twice sends once.
    Resend {
        generation: u32,
    },
}

impl Action {
    /// Its name in the audit log.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Retry => "effects.retry",
            Self::Cancel => "effects.cancel",
            Self::ResolveApplied(_) | Self::ResolveNotApplied => "effects.resolve",
            Self::Resend { .. } => "effects.resend",
        }
    }
}

impl Progress {
    /// Applies an operator's action, or says why the effect's state rules it out.
    pub fn act(&mut self, action: &Action, at: Moment<'_>) -> Result<()> {
        use EffectState::{Cancelled, Failed, Pending, Sending, Succeeded, Unknown};

        let state = self.state;
        let refuse = |rule: &str| Err(Error::refused(format_args!("its state is {state}, and {rule}")));
        match (action, state) {
            (Action::Retry, Failed) => self.next_generation(at),
            (Action::Retry, _) => return refuse("only a failed effect can be retried"),

            (Action::Cancel, Succeeded | Cancelled) => return refuse("it is too late to cancel"),
            (Action::Cancel, Sending | Unknown) => self.cancel_asked = true,
            (Action::Cancel, Pending | Failed) => {
                self.cancel_asked = true;
                self.give_up(at);
            }

            (Action::ResolveApplied(outcome), Unknown) => self.succeed(outcome),
            (Action::ResolveNotApplied, Unknown) => {
                self.earlier_doubt = false;
                self.prove_not_applied(at);
            }
            (Action::ResolveApplied(_) | Action::ResolveNotApplied, _) => {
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
            (Action::Resend { .. }, Succeeded | Unknown) => {
                self.next_generation(at);
                self.forced = true;
                self.earlier_doubt = state == Unknown;
            }
            (Action::Resend { .. }, _) => {
                return refuse("only a succeeded or unknown effect can be force-resent");
            }
        }
        Ok(())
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
