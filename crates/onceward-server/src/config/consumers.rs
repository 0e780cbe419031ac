//! `[intake]` and `[consumers.NAME]`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Result, ensure};
use onceward::OnUnknown;
use onceward_util::headers::is_secret;
use serde::Deserialize;

use super::ledger_rules::Entry;
use super::reply::Reply;
use super::sources::Source;
use super::values::{Address, Memory, Secret, Size, Span};
pub use super::verify::Scheme;
use super::verify::{HOW_TO_WRITE, Verify};
use crate::from_text::deserialize_from_text;
use crate::styles::placement::Header;
use crate::template::{Shape, Template};

/// The header that marks an event as one item of a batch, so that the event is not split again on a retry.
pub const ITEM: &str = "onceward-item";
/// The header that holds the query of an event's URL, less any parameter that may be a secret.
pub const QUERY: &str = "onceward-query";

/// Where senders and brokers put an id, in order of preference. A Kafka offset is not among them: a
/// producer's resend gets a new one.
pub const ID_HEADERS: [&str; 6] =
    ["webhook-id", "x-github-delivery", "idempotency-key", "nats-msg-id", "message-id", "svix-id"];

/// A process has this many database connections for handlers.
const MAX_CONCURRENCY: usize = 16;

/// What a consumer's templates can read. With `unwrap`, they have `envelope` too.
const NAMES: [&str; 4] = ["event", "headers", "query", "sha256"];
const MAX_REQUEST: usize = 1 << 20;
/// GitHub sends bodies up to this size, and never sends one again by itself.
const MAX_FROM_GITHUB: usize = 25 << 20;

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Intake {
    pub listen: Address,
    pub max_request: Option<Size>,
    pub max_buffered: Memory,
}

impl Default for Intake {
    fn default() -> Self {
        Self {
            listen: Address(([127, 0, 0, 1], 8082).into()),
            max_request: None,
            max_buffered: Size(64 << 20),
        }
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Consumer {
    #[serde(default)]
    pub source: Source,
    pub event_id: Option<EventId>,
    pub verify: Option<Verify>,
    /// How to read a body, whatever its content type says.
    pub format: Option<Format>,
    /// Gives the event that is inside an envelope.
    pub unwrap: Option<Template>,
    pub max_request: Option<Size>,
    pub reply: Option<Reply>,
    /// The query's parameter that a GET is answered with.
    pub challenge: Option<String>,
    /// A JSON pointer.
    pub items: Option<String>,
    pub window: Option<Span>,
    pub prefix: Option<String>,
    /// Another consumer whose ids mean the same events, as when one sender's events arrive by two routes.
    pub same_events_as: Option<String>,
    pub forward: Option<Secret>,
    pub forward_key_ttl: Option<Span>,
    pub forward_on_unknown: Option<OnUnknown>,
    pub forward_ca_file: Option<PathBuf>,
    /// Added at each send, and never stored.
    #[serde(default)]
    pub forward_headers: BTreeMap<Header, Secret>,
    /// Further headers and parameters of the sender's to relay.
    #[serde(default)]
    pub forward_keep: Vec<String>,
    pub concurrency: Option<usize>,
    #[serde(default)]
    pub ledger: Vec<Entry>,
    #[serde(default)]
    pub effects: Vec<Effect>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Format {
    Json,
    Form,
    Xml,
    Text,
}

#[derive(Clone, Debug)]
pub enum EventId {
    Content,
    Template(Template),
}

deserialize_from_text!(EventId);

impl FromStr for EventId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "content" {
            return Ok(Self::Content);
        }
        let template: Template = text.parse()?;
        if template.names().is_empty() {
            return Err(
                "every event would have this one id; write \"{{ event.NAME }}\" or \"content\"".to_owned()
            );
        }
        Ok(Self::Template(template))
    }
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Effect {
    #[serde(rename = "type")]
    pub kind: String,
    pub when: Option<Template>,
    /// The whole event if absent.
    pub payload: Option<Shape>,
    pub recipient: Option<Template>,
    pub ordering_key: Option<Template>,
    pub delay: Option<Span>,
}

impl Consumer {
    pub fn scheme(&self) -> Scheme {
        self.verify.as_ref().map_or(Scheme::None, |verify| verify.scheme)
    }

    /// The largest body that the intake takes for this consumer.
    pub fn max_request(&self, intake: Option<&Intake>) -> usize {
        let usual = if self.scheme() == Scheme::Github { MAX_FROM_GITHUB } else { MAX_REQUEST };
        self.max_request.or(intake.and_then(|intake| intake.max_request)).map_or(usual, |size| size.0)
    }

    pub fn is_on_http(&self) -> bool {
        matches!(self.source, Source::Http)
    }

    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let id = match &self.event_id {
            Some(EventId::Template(template)) => Some(template),
            _ => None,
        };
        let entries = self.ledger.iter().flat_map(Entry::templates);
        let effects =
            self.effects.iter().flat_map(|Effect { when, payload, recipient, ordering_key, .. }| {
                payload.iter().flat_map(Shape::templates).chain(when).chain(recipient).chain(ordering_key)
            });
        id.into_iter().chain(&self.unwrap).chain(entries).chain(effects)
    }

    /// The types whose keys include this consumer's event ids, each paired with "entry" or "effect".
    pub fn types(&self) -> impl Iterator<Item = (&'static str, &String)> {
        let entries =
            self.ledger.iter().filter(|entry| entry.reverse.is_none()).map(|entry| ("entry", &entry.kind));
        entries.chain(self.effects.iter().map(|effect| ("effect", &effect.kind)))
    }

    /// The consumers whose entries of this type one of our rules may mean: this one, or else any other.
    pub fn posters<'a>(&'a self, kind: &String, all: &'a BTreeMap<String, Self>) -> Vec<&'a Self> {
        let posts = |consumer: &&Self| consumer.types().any(|posted| posted == ("entry", kind));
        if posts(&self) { vec![self] } else { all.values().filter(posts).collect() }
    }

    pub(super) fn check(&self) -> Result<()> {
        if self.is_on_http() {
            // Loopback is no exception: behind a proxy, every sender is local.
            ensure!(self.verify.is_some(), "verify is missing; {HOW_TO_WRITE}");
            ensure!(self.concurrency.is_none(), "concurrency is only for a broker source");
        } else {
            let for_http = [
                ("verify", self.verify.is_some()),
                ("reply", self.reply.is_some()),
                ("challenge", self.challenge.is_some()),
                ("max_request", self.max_request.is_some()),
            ];
            for (name, is_given) in for_http {
                ensure!(!is_given, "{name} is for source = \"http\"");
            }
        }
        self.verify.as_ref().map_or(Ok(()), Verify::check)?;
        ensure!(
            self.concurrency.is_none_or(|limit| (1..=MAX_CONCURRENCY).contains(&limit)),
            "concurrency must be from 1 to {MAX_CONCURRENCY}"
        );
        ensure!(self.window.is_none_or(|window| !window.0.is_zero()), "window must be longer than zero");
        if let Some(pointer) = &self.items {
            ensure!(
                pointer.is_empty() || pointer.starts_with('/'),
                "items is a JSON pointer such as \"/rows\", or \"\" for a body that is a list"
            );
        }
        self.check_forward()?;
        self.ledger.iter().try_for_each(|entry| {
            entry.check().map_err(|error| error.context(format!("the entry {}", entry.kind)))
        })?;
        let of_entries = self.ledger.iter().flat_map(|entry| &entry.when);
        let of_effects = self.effects.iter().flat_map(|effect| &effect.when);
        of_entries.chain(of_effects).try_for_each(Template::check_condition)?;
        self.unwrap.iter().try_for_each(|unwrap| unwrap.check_names(&NAMES))?;
        // An item is stored and retried alone, so it cannot see what was around it.
        let envelope = (self.unwrap.is_some() && self.items.is_none()).then_some("envelope");
        let names = Vec::from_iter(NAMES.into_iter().chain(envelope));
        self.templates().try_for_each(|template| check_names(template, &names))
    }

    /// The names in `forward_keep`, and the headers that a forwarded event's signature needs.
    pub fn kept_for_forward(&self) -> impl Iterator<Item = &str> {
        let signed = self.verify.iter().flat_map(|verify| &verify.signed);
        let signed = signed.flat_map(|pattern| pattern.split("{header:").skip(1));
        signed.filter_map(|rest| rest.split('}').next()).chain(self.forward_keep.iter().map(String::as_str))
    }

    fn check_forward(&self) -> Result<()> {
        let relay_is_set = self.forward_key_ttl.is_some()
            || self.forward_on_unknown.is_some()
            || !self.forward_headers.is_empty()
            || !self.forward_keep.is_empty();
        ensure!(
            self.forward.is_some() || !relay_is_set,
            "forward_key_ttl, forward_on_unknown, forward_headers and forward_keep need forward"
        );
        for name in self.kept_for_forward().filter(|_| self.forward.is_some()) {
            ensure!(
                !is_secret(&name.to_ascii_lowercase()),
                "forward would store {name}, which looks like a secret; give its value in forward_headers, or in \
                 forward's URL"
            );
        }
        for (name, value) in &self.forward_headers {
            let is_valid = http::HeaderValue::try_from(value.expose().trim()).is_ok();
            ensure!(is_valid, "forward_headers: the value of {} has a control character", name.as_written());
        }
        Ok(())
    }
}

/// Checks that a template reads only what can exist. With a `default`, a header that is never there would go unnoticed.
fn check_names(template: &Template, names: &[&str]) -> Result<()> {
    for header in template.members_read("headers").unwrap_or_default() {
        let lower = header.to_ascii_lowercase();
        ensure!(header == lower, "{template} reads the header {header}; write it in lower case, as {lower}");
        // A structured CloudEvent's attributes come from its body.
        ensure!(
            !is_secret(&header) || header.starts_with("ce-"),
            "the header {header} is hidden from templates, because its name looks like a secret's"
        );
    }
    for name in template.members_read("query").unwrap_or_default() {
        let is_hidden = is_secret(&name.to_ascii_lowercase());
        ensure!(
            !is_hidden,
            "the parameter {name} is hidden from templates, because its name looks like a secret's"
        );
    }
    template.check_names(names)
}

/// The type of the effects that relay a consumer's events.
pub fn forward_type(consumer: &str) -> String {
    format!("forward.{consumer}")
}
