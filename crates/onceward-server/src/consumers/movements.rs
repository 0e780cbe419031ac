//! The ledger calls that a consumer's rules give for an event.

use std::fmt;
use std::time::SystemTime;

use anyhow::{Context, Result};
use minijinja::Value;
use onceward::inbox::{Plan, stored_event_id};
use onceward::ledger::{Amount, DEFAULT_UNIT};
use onceward::{Entry, Time};
use serde::Serialize;

use crate::config::ledger_rules::{Entry as Rule, Overdraft};
use crate::template::Template;
use crate::timestamp::system_time;

/// One call, as a rule gives it.
#[derive(Debug, Serialize)]
pub struct Movement {
    #[serde(rename = "type")]
    kind: String,
    #[serde(flatten)]
    call: Call,
    #[serde(skip_serializing_if = "Option::is_none")]
    expires_at: Option<Time>,
    #[serde(skip_serializing_if = "Option::is_none")]
    memo: Option<String>,
    #[serde(skip)]
    overdraft: Option<Overdraft>,
    #[serde(skip)]
    is_only_shown: bool,
}

#[derive(Debug, Serialize)]
#[serde(untagged)]
enum Call {
    Post { account: String, amount: Amount, unit: String },
    Transfer { from_account: String, to_account: String, amount: Amount, unit: String },
    Refund { of_type: String, of_event_id: String, amount: Amount },
    Reverse { reverse: String },
}

impl Movement {
    /// `undone_prefix` is the prefix of the consumer that posts the entry which the rule undoes.
    pub(super) fn of(rule: &Rule, undone_prefix: &str, context: &Value) -> Result<Self> {
        let id = |name: &'static str, template: &Option<Template>| {
            template.as_ref().context("it is missing")?.id(context).context(name)
        };
        let undone = |name, template| anyhow::Ok(stored_event_id(undone_prefix, &id(name, template)?)?);
        let text = |name: &'static str, template: &Option<Template>| {
            template.as_ref().map(|template| template.text(context)).transpose().context(name)
        };
        let amount = || rule.amount.as_ref().context("it is missing")?.amount(context).context("amount");
        let unit = || anyhow::Ok(text("unit", &rule.unit)?.unwrap_or_else(|| DEFAULT_UNIT.to_owned()));
        let call = match rule {
            Rule { reverse: Some(_), .. } => Call::Reverse { reverse: undone("reverse", &rule.reverse)? },
            Rule { of_type: Some(of_type), .. } => Call::Refund {
                of_type: of_type.clone(),
                of_event_id: undone("of_event_id", &rule.of_event_id)?,
                amount: amount()?,
            },
            Rule { account: Some(_), .. } => {
                Call::Post { account: id("account", &rule.account)?, amount: amount()?, unit: unit()? }
            }
            _ => Call::Transfer {
                from_account: id("from_account", &rule.from_account)?,
                to_account: id("to_account", &rule.to_account)?,
                amount: amount()?,
                unit: unit()?,
            },
        };
        let at =
            text("expires_at", &rule.expires_at)?.map(|time| time.parse::<jiff::Timestamp>()).transpose();
        let at = at
            .context("expires_at must be a time with its zone, such as 2027-12-31T23:59:59+09:00")?
            .map(system_time);
        let after = rule
            .expires_after
            .map(|after| SystemTime::now().checked_add(after.0).context("expires_after is too long"))
            .transpose()?;
        // One rule may give credits and debits, and only credits expire.
        let is_debit = matches!(call, Call::Post { amount, .. } if amount.is_negative());
        let expires_at = at.or(after).filter(|_| !is_debit).map(Time::from);
        let Rule { kind, overdraft, is_only_shown, .. } = rule;
        Ok(Self {
            kind: kind.clone(),
            call,
            expires_at,
            memo: text("memo", &rule.memo)?,
            overdraft: *overdraft,
            is_only_shown: *is_only_shown,
        })
    }

    pub(super) fn add_to(self, plan: Plan, event_id: &str) -> Plan {
        let entry = Entry::new(&self.kind, event_id).memo(self.memo.unwrap_or_default());
        let entry = self.expires_at.into_iter().fold(entry, |entry, time| entry.expires_at(time.into()));
        let entry = if self.overdraft == Some(Overdraft::Allow) { entry.allow_overdraft() } else { entry };
        match self.call {
            _ if self.is_only_shown => plan,
            Call::Transfer { amount, .. } | Call::Refund { amount, .. } if amount == 0 => plan,
            Call::Post { account, amount, unit } => plan.post(entry.amount(account, amount).unit(unit)),
            Call::Transfer { from_account, to_account, amount, unit } => {
                plan.post(entry.transfer(from_account, to_account, amount).unit(unit))
            }
            Call::Refund { of_type, of_event_id, amount } => {
                plan.post(entry.refund(of_type, of_event_id, amount))
            }
            Call::Reverse { reverse } => plan.reverse(self.kind, reverse),
        }
    }
}

impl fmt::Display for Movement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: ", self.kind)?;
        match &self.call {
            Call::Post { account, amount, unit } => write!(f, "{amount:+} {unit} for {account}"),
            Call::Transfer { from_account, to_account, amount, unit } => {
                write!(f, "{amount} {unit} from {from_account} to {to_account}")
            }
            Call::Refund { of_type, of_event_id, amount } => {
                write!(f, "a refund of {amount} of {of_type}:{of_event_id}")
            }
            Call::Reverse { reverse } => write!(f, "the reversal of {reverse}"),
        }?;
        self.expires_at.iter().try_for_each(|time| write!(f, ", until {time}"))
    }
}
