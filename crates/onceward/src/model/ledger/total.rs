//! The total of a subject, and what recomputing it appends.

use super::amount::{Amount, too_large};
use super::entry::{DEFAULT_UNIT, check_account};
use super::results::Recomputed;
use crate::error::Result;
use crate::model::text::{self, MAX_ID};

/// What one subject on one account adds up to, as of one run of a job.
#[derive(Clone, Debug)]
#[must_use]
pub struct Total {
    pub(crate) account: String,
    pub(crate) unit: String,
    pub(crate) subject: String,
    pub(crate) run: i64,
    pub(crate) total: Amount,
}

/// A run, with its total in the steps of its balance.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Run {
    pub number: i64,
    pub total: i64,
}

impl Total {
    /// `subject` is what is being counted, such as `leave:2026`. A later `run` has a higher number.
    pub fn new(
        account: impl Into<String>,
        subject: impl Into<String>,
        run: i64,
        total: impl Into<Amount>,
    ) -> Self {
        Self {
            account: account.into(),
            unit: DEFAULT_UNIT.to_owned(),
            subject: subject.into(),
            run,
            total: total.into(),
        }
    }

    /// What is counted. The default is `points`.
    pub fn unit(self, unit: impl Into<String>) -> Self {
        Self { unit: unit.into(), ..self }
    }

    pub(crate) fn run_in(&self, decimals: u32) -> Result<Run> {
        Ok(Run { number: self.run, total: self.total.in_steps(decimals, "total", &self.unit)? })
    }

    /// Fails if a name is empty or too long, as recomputing would. With this, a job can check all its totals before it
    /// writes any.
    pub fn check(&self) -> Result<()> {
        text::check("subject", &self.subject, MAX_ID)?;
        check_account(&self.account, &self.unit)
    }
}

#[derive(Debug)]
pub(crate) enum Step {
    Stop(Recomputed),
    /// Record the run, even with no difference, so that an earlier run cannot undo it.
    Advance {
        difference: i64,
    },
}

pub(crate) fn judge_run(new: Run, latest: Option<Run>) -> Result<Step> {
    Ok(match latest {
        Some(latest) if new.number < latest.number => Step::Stop(Recomputed::Stale),
        Some(latest) if new.number == latest.number => {
            Step::Stop(if new.total == latest.total { Recomputed::Unchanged } else { Recomputed::Conflict })
        }
        _ => {
            let difference = new.total.checked_sub(latest.map_or(0, |latest| latest.total));
            Step::Advance { difference: difference.ok_or_else(|| too_large("difference"))? }
        }
    })
}
