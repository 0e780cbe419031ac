//! `[effects.TYPE]`.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use http::Method;
use onceward::OnUnknown;
use serde::Deserialize;
use toml::de::{DeTable, DeValue};

use super::consumers::ID_HEADERS;
use super::protocol::Protocol::{Amqp, Http, Kafka, Mail, Nats};
use super::providers::{Encoding, Headers, Key, Provider};
use super::values::{Span, Verb};
use super::{credentials, mail};
use crate::template::{Shape, Template, variables};

/// What an effect's templates can read. Conditions also have `response`.
const NAMES: [&str; 6] = ["type", "event_id", "recipient", "ordering_key", "key", "payload"];

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Effect {
    pub provider: String,
    pub method: Option<Verb>,
    pub path: Option<Template>,
    pub topic: Option<Template>,
    pub subject: Option<Template>,
    pub exchange: Option<Template>,
    pub routing_key: Option<Template>,
    #[serde(default)]
    pub headers: Headers,
    /// The payload if absent.
    pub body: Option<Shape>,
    pub encoding: Option<Encoding>,
    #[serde(default)]
    pub money: bool,
    #[serde(default)]
    pub retry: Retry,
    pub lookup: Option<Lookup>,
    pub on_unknown: Option<OnUnknown>,
    pub on_finish: Option<String>,
    pub expires_after: Option<Span>,
    pub applied_when: Option<Template>,
    pub refused_when: Option<Template>,
    pub retry_when: Option<Template>,
    pub other_2xx: Option<Other2xx>,
}

/// What a 2xx means if `applied_when` is given, and no condition holds.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Other2xx {
    Applied,
    Refused,
    Retry,
    Unknown,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    pub method: Option<Verb>,
    pub path: Template,
    #[serde(default)]
    pub headers: Headers,
    pub body: Option<Shape>,
    pub after: Option<Span>,
    pub found: Template,
    pub absent: Option<Template>,
}

#[derive(Clone, Copy, Debug, Deserialize, utoipa::ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Retry {
    attempts: u32,
    #[schema(value_type = String, default = "1s")]
    base: Span,
    #[schema(value_type = String, default = "10m")]
    cap: Span,
}

impl Default for Retry {
    fn default() -> Self {
        Self { attempts: 12, base: Span(Duration::from_secs(1)), cap: Span(Duration::from_secs(10 * 60)) }
    }
}

impl Retry {
    pub(crate) fn check(self) -> Result<()> {
        let Retry { attempts, base, cap } = self;
        ensure!(attempts > 0, "retry.attempts must be at least 1");
        ensure!(!base.0.is_zero() && !cap.0.is_zero(), "retry.base and retry.cap must be more than zero");
        Ok(())
    }
}

impl From<Retry> for onceward::Retry {
    fn from(retry: Retry) -> Self {
        Self::new(retry.attempts, retry.base.0, retry.cap.0)
    }
}

impl Effect {
    pub fn method(&self) -> Method {
        self.method.clone().map_or(Method::POST, |verb| verb.0)
    }

    pub fn repeats(&self) -> bool {
        self.on_unknown == Some(OnUnknown::Repeat)
    }

    pub fn encoding(&self, provider: &Provider) -> Encoding {
        self.encoding.or(provider.encoding).unwrap_or(provider.style().encoding)
    }

    /// The templates that make its requests, the lookup's included.
    pub fn templates<'a>(&'a self, provider: &'a Provider) -> impl Iterator<Item = &'a Template> {
        let lookup = self.lookup.iter();
        let bodies = self.body.iter().chain(lookup.clone().flat_map(|lookup| &lookup.body));
        let places = [&self.path, &self.topic, &self.subject, &self.exchange, &self.routing_key];
        let paths = places.into_iter().flatten().chain(lookup.clone().map(|lookup| &lookup.path));
        let headers =
            [&provider.headers, &self.headers].into_iter().chain(lookup.map(|lookup| &lookup.headers));
        paths.chain(headers.flat_map(Headers::values)).chain(bodies.flat_map(Shape::templates))
    }

    /// `applied_when`, `refused_when` and `retry_when`.
    pub fn conditions(&self) -> [Option<&Template>; 3] {
        [&self.applied_when, &self.refused_when, &self.retry_when].map(Option::as_ref)
    }

    pub(super) fn check(&self, provider: &Provider) -> Result<()> {
        self.retry.check()?;
        ensure!(
            self.expires_after.is_none_or(|life| !life.0.is_zero()),
            "expires_after must be more than zero"
        );
        self.templates(provider).try_for_each(|template| template.check_names(&NAMES))?;
        credentials::forbid_in(self.path.as_ref(), self.body.as_ref())?;
        let findings = self.lookup.iter().flat_map(|lookup| [Some(&lookup.found), lookup.absent.as_ref()]);
        for condition in self.conditions().into_iter().chain(findings).flatten() {
            condition.check_names(&[&NAMES[..], &["response"]].concat())?;
            ensure!(condition.is_expression(), "{condition} is not a condition; write it as one {{{{ … }}}}");
        }
        ensure!(self.other_2xx.is_none() || self.applied_when.is_some(), "other_2xx needs applied_when");
        provider.protocol().allow(&[
            ("method", self.method.is_some(), &[Http]),
            ("path", self.path.is_some(), &[Http]),
            ("encoding", self.encoding.is_some(), &[Http, Kafka, Nats, Amqp]),
            ("lookup", self.lookup.is_some(), &[Http]),
            ("applied_when", self.applied_when.is_some(), &[Http]),
            ("refused_when", self.refused_when.is_some(), &[Http]),
            ("retry_when", self.retry_when.is_some(), &[Http]),
            ("topic", self.topic.is_some(), &[Kafka]),
            ("subject", self.subject.is_some(), &[Nats]),
            ("exchange", self.exchange.is_some(), &[Amqp]),
            ("routing_key", self.routing_key.is_some(), &[Amqp]),
        ])?;
        match provider.protocol() {
            Http => self.check_http(provider),
            Mail => self.check_mail(),
            Kafka | Nats | Amqp => self.check_message(provider),
        }
    }

    fn check_message(&self, provider: &Provider) -> Result<()> {
        let protocol = provider.protocol();
        ensure!(protocol != Kafka || self.topic.is_some(), "topic is missing");
        ensure!(protocol != Nats || self.subject.is_some(), "subject is missing");
        ensure!(
            protocol != Amqp || self.exchange.is_some() || self.routing_key.is_some(),
            "give an exchange and a routing_key, or a queue's name as the routing_key"
        );
        ensure!(
            protocol == Nats || self.on_unknown.is_some(),
            "{} cannot drop a repeat, so choose what happens to a message that may have been published: on_unknown = \
             \"repeat\" sends it again under the same id, for an inbox to drop; \"hold\" leaves it to an operator",
            protocol.name()
        );
        let mut headers = provider.headers.keys().chain(self.headers.keys());
        if let Some(name) = headers.find(|name| ID_HEADERS.contains(&&*name.0)) {
            bail!("headers: {} would hide the effect's key, which is the message's id", name.as_written());
        }
        self.check_body(self.encoding(provider))
    }

    fn check_mail(&self) -> Result<()> {
        let Some(Shape::Table(members)) = &self.body else { return Ok(()) };
        mail::check_fields(&Vec::from_iter(members.iter().map(|(name, _)| name.as_str()))).context("body")
    }

    fn check_http(&self, provider: &Provider) -> Result<()> {
        let (encoding, has_body) = (self.encoding(provider), self.method() != Method::GET);
        ensure!(has_body || self.body.is_none(), "a GET has no body");
        ensure!(
            self.applied_when.is_none() || self.other_2xx.is_some(),
            "say what a 2xx means when applied_when does not hold: other_2xx = \"refused\", \"retry\" or \
             \"unknown\"; or \"applied\", if applied_when only adds a case such as \"already issued\""
        );
        if let Some(Key::Json(_)) = provider.key() {
            ensure!(has_body && encoding == Encoding::Json, "its provider takes the key in a JSON body");
        }
        if has_body { self.check_body(encoding) } else { Ok(()) }
    }

    fn check_body(&self, encoding: Encoding) -> Result<()> {
        match (&self.body, encoding) {
            (Some(Shape::Template(_)), Encoding::Text | Encoding::Xml) => Ok(()),
            (_, Encoding::Text | Encoding::Xml) => {
                bail!("with this encoding, body must be a string")
            }
            (Some(Shape::Template(text)), _) if !text.is_expression() => {
                bail!("write body as a table, so that its values are escaped; or set encoding = \"text\"")
            }
            _ => Ok(()),
        }
    }
}

/// Leaves `${NAME}` unexpanded wherever its value would become part of a stored request.
pub(super) fn defer_variables(config: &mut DeTable<'_>, is_set: &dyn Fn(&str) -> bool) {
    for (_, section) in
        config.iter_mut().filter(|(name, _)| matches!(&**name.get_ref(), "providers" | "effects"))
    {
        let DeValue::Table(entries) = section.get_mut() else { continue };
        entries.iter_mut().for_each(|(_, entry)| defer(entry.get_mut(), false, is_set));
    }
}

fn defer(value: &mut DeValue<'_>, in_request: bool, is_set: &dyn Fn(&str) -> bool) {
    match value {
        DeValue::String(text) if in_request => {
            *text = variables::defer(text, is_set).into();
        }
        DeValue::Array(items) => items.iter_mut().for_each(|item| defer(item.get_mut(), in_request, is_set)),
        DeValue::Table(table) => table.iter_mut().for_each(|(name, member)| {
            let in_request = in_request || matches!(&**name.get_ref(), "path" | "headers" | "body");
            defer(member.get_mut(), in_request, is_set);
        }),
        _ => {}
    }
}
