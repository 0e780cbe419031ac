//! A message as it is rendered once for each generation, stored, and published unchanged.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use minijinja::Value;
use onceward::Attempt;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::publisher::Publication;
use crate::config::effects::Effect;
use crate::config::protocol::Protocol;
use crate::config::providers::{Encoding, Header, Headers, Provider};
use crate::config::{credentials, sources};
use crate::providers::context::{context, context_with};
use crate::providers::secrets::Variables;
use crate::providers::withheld::{self, Withheld};
use crate::providers::{body, stored};
use crate::styles;
use crate::template::{Template, html_escaped, json_escaped, url_escaped, variables};

const MAX_TOPIC: usize = 249;
/// AMQP's limit on a name, which is also ample for a NATS subject.
const MAX_NAME: usize = 255;
const MAX_HEADER: usize = 8 * 1024;

/// A message with no secret in it: variables are still names, and other credentials are withheld. This is stored.
#[derive(Deserialize, Serialize)]
pub struct Draft {
    destination: String,
    routing_key: String,
    headers: BTreeMap<String, String>,
    encoding: Encoding,
    body: String,
    /// A digest of the addresses of the broker that the message is meant for.
    holder: String,
}

/// Renders the messages of one effect type.
pub struct Drafts {
    pub protocol: Protocol,
    pub effect: Effect,
    encoding: Encoding,
    headers: Headers,
    withheld: Withheld,
    variables: Variables,
    holder: String,
    /// Most messages are just their payload, which then need not be parsed.
    reads_payload: bool,
}

impl Drafts {
    pub fn new(provider: &Provider, effect: &Effect) -> Self {
        let (encoding, servers) =
            (effect.encoding(provider), sources::servers(provider.url.expose(), ":4222"));
        Self {
            protocol: provider.protocol(),
            effect: effect.clone(),
            encoding,
            headers: provider.headers.clone().into_iter().chain(effect.headers.clone()).collect(),
            withheld: Withheld::of(provider, effect),
            variables: Variables::of(provider, effect.templates(provider)),
            holder: hex::encode(&Sha256::digest(Vec::from_iter(servers).join(","))[..8]),
            reads_payload: encoding != Encoding::Json
                || effect.templates(provider).any(|template| template.reads("payload")),
        }
    }

    fn context(&self, attempt: &Attempt) -> Result<Value> {
        let id = styles::PLAIN.fit(attempt.key());
        if self.reads_payload {
            context(attempt, &id)
        } else {
            Ok(context_with(Value::UNDEFINED, attempt, &id))
        }
    }

    pub fn render(&self, attempt: &Attempt) -> Result<Draft> {
        let (Effect { topic, subject, exchange, routing_key, .. }, context) =
            (&self.effect, self.context(attempt)?);
        let (setting, destination) = match self.protocol {
            Protocol::Kafka => ("topic", topic),
            Protocol::Nats => ("subject", subject),
            _ => ("exchange", exchange),
        };
        let mut body = body::of_effect(self.effect.body.as_ref(), self.encoding, attempt, &context)?;
        if self.encoding == Encoding::Json {
            body = variables::marked_json(&body);
        }
        let header = |(name, template)| Ok((Header::clone(name).0, self.header(name, template, &context)?));
        let mut headers = self.headers.iter().map(header).collect::<Result<_>>()?;
        self.withheld.take_out(&mut headers);
        Ok(Draft {
            destination: self.name(destination.as_ref(), &context).context(setting)?,
            routing_key: self.name(routing_key.as_ref(), &context).context("routing_key")?,
            headers,
            encoding: self.encoding,
            body,
            holder: self.holder.clone(),
        })
    }

    /// A topic, a subject, an exchange or a routing key. An empty name is valid only on RabbitMQ.
    fn name(&self, template: Option<&Template>, context: &Value) -> Result<String> {
        let Some(template) = template else { return Ok(String::new()) };
        let name = template.id(context)?;
        let is_in_topic = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
        let is_token = |token: &str| !matches!(token, "" | "*" | ">") && !token.contains(char::is_whitespace);
        let (is_valid, rule) = match self.protocol {
            Protocol::Kafka => (
                (1..=MAX_TOPIC).contains(&name.len()) && name.chars().all(is_in_topic),
                "a topic has 1 to 249 letters, digits, `.`, `_` and `-`",
            ),
            // A subject that starts with `$` is a command to the server.
            Protocol::Nats => (
                name.len() <= MAX_NAME && name.split('.').all(is_token) && !name.starts_with('$'),
                "a subject has up to 255 bytes, with no space, wildcard, empty part or leading `$`",
            ),
            _ => (name.len() <= MAX_NAME, "the limit is 255 bytes"),
        };
        ensure!(is_valid, "{template} gives {:?}, but {rule}", &name[..name.floor_char_boundary(80)]);
        Ok(name)
    }

    /// NATS has HTTP's headers, in which a line break must be escaped. The other brokers carry any text.
    fn header(&self, name: &Header, template: &Template, context: &Value) -> Result<String> {
        let value =
            match self.protocol == Protocol::Nats || !credentials::in_header(name, template).is_empty() {
                true => withheld::render(name, template, context)?,
                false => template.text(context).with_context(|| format!("headers.{}", name.as_written()))?,
            };
        ensure!(value.len() <= MAX_HEADER, "headers.{}: it is over the limit of 8 KiB", name.as_written());
        Ok(value)
    }

    /// The stored message with today's variables in it, and whether it was rendered for another broker.
    pub fn restore(&self, attempt: &Attempt) -> Result<(Publication, bool)> {
        let Draft { destination, routing_key, mut headers, encoding, body, holder } =
            stored::load(attempt.prepared())?;
        self.withheld.put_back(&mut headers, || self.context(attempt))?;
        if !headers.contains_key("traceparent") {
            headers.extend(crate::traces::headers(attempt).map(|(name, value)| (name.to_owned(), value)));
        }
        let plain = |marked: &str| self.variables.fill(marked, str::to_owned);
        let content_type =
            plain(headers.remove("content-type").as_deref().unwrap_or(body::media_type(encoding)))?;
        let header = |(name, value): (String, String)| {
            let name = Header::named(name);
            let written = self.headers.get_key_value(&name).map_or(&name, |(written, _)| written);
            Ok((written.as_written().to_owned(), plain(&value)?))
        };
        let escape = match encoding {
            Encoding::Json => json_escaped,
            Encoding::Form | Encoding::AwsQuery => url_escaped,
            Encoding::Xml => html_escaped,
            Encoding::Text => str::to_owned,
        };
        let message = Publication {
            id: styles::PLAIN.fit(attempt.key()),
            destination,
            routing_key,
            content_type,
            headers: headers.into_iter().map(header).collect::<Result<_>>()?,
            body: self.variables.fill(&body, escape)?,
            relies_on_its_id: attempt.in_doubt() && !self.effect.repeats(),
        };
        Ok((message, holder != self.holder))
    }
}
