//! `[[consumers.NAME.ledger]]`: a rule that posts, transfers, refunds or reverses.

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::values::Span;
use crate::template::Template;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Entry {
    #[serde(rename = "type")]
    pub kind: String,
    pub when: Option<Template>,
    pub account: Option<Template>,
    pub from_account: Option<Template>,
    pub to_account: Option<Template>,
    pub of_type: Option<String>,
    pub of_event_id: Option<Template>,
    /// The event id of the entry, of this type, to reverse.
    pub reverse: Option<Template>,
    pub amount: Option<Template>,
    pub unit: Option<Template>,
    pub expires_at: Option<Template>,
    pub expires_after: Option<Span>,
    pub memo: Option<Template>,
    pub overdraft: Option<Overdraft>,
    /// Set by `events try`, whose database has no earlier entries: the rule is read, and posts nothing.
    #[serde(skip)]
    pub is_only_shown: bool,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Overdraft {
    Refuse,
    Allow,
}

impl Entry {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        self.deciding_templates().into_iter().chain([&self.expires_at, &self.memo]).flatten()
    }

    /// Those that decide whether two deliveries do the same.
    pub fn deciding_templates(&self) -> [&Option<Template>; 8] {
        let Self { when, account, from_account, to_account, of_event_id, reverse, amount, unit, .. } = self;
        [when, account, from_account, to_account, of_event_id, reverse, amount, unit]
    }

    /// The type of the earlier entry that it undoes.
    pub fn undone_type(&self) -> Option<&String> {
        self.reverse.as_ref().map(|_| &self.kind).or(self.of_type.as_ref())
    }

    pub(super) fn check(&self) -> Result<()> {
        let (call, needed, allowed): (_, &[&str], &[&str]) = match self {
            Self { reverse: Some(_), .. } => ("a reversal", &["reverse"], &[]),
            Self { of_type: Some(_), .. } | Self { of_event_id: Some(_), .. } => {
                ("a refund", &["of_type", "of_event_id", "amount"], &["expires_at", "expires_after", "memo"])
            }
            Self { from_account: Some(_), .. } | Self { to_account: Some(_), .. } => {
                ("a transfer", &["from_account", "to_account", "amount"], &["unit", "memo"])
            }
            _ => (
                "a post",
                &["account", "amount"],
                &["unit", "expires_at", "expires_after", "memo", "overdraft"],
            ),
        };
        macro_rules! given {
            ($($name:ident),+) => { [$((stringify!($name), self.$name.is_some())),+] };
        }
        let settings = given!(
            account,
            from_account,
            to_account,
            of_type,
            of_event_id,
            reverse,
            amount,
            unit,
            expires_at,
            expires_after,
            memo,
            overdraft
        );
        for (name, is_given) in settings {
            ensure!(is_given || !needed.contains(&name), "{call} needs `{name}`");
            ensure!(
                !is_given || needed.contains(&name) || allowed.contains(&name),
                "{call} takes no `{name}`"
            );
        }
        ensure!(
            self.expires_at.is_none() || self.expires_after.is_none(),
            "give expires_at or expires_after, not both"
        );
        ensure!(
            self.expires_after.is_none_or(|after| !after.0.is_zero()),
            "expires_after must be longer than zero"
        );
        Ok(())
    }
}
