//! Which of an event's headers are stored. Any header may be a credential, so only the needed ones are kept.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use bytes::Bytes;
use http::HeaderMap;

use super::message::{ATTRIBUTE_PREFIXES, LEFT_OUT, Message, TWILIO_ID};
use crate::config::consumers::{Consumer, ID_HEADERS, ITEM, QUERY, Scheme};

/// Headers that say how to read the body, where the event came from, or what it is part of.
const PLAIN: [&str; 11] = [
    "content-type",
    "content-encoding",
    "traceparent",
    "tracestate",
    "correlation-id",
    "kafka-topic",
    "kafka-key",
    "nats-subject",
    "amqp-routing-key",
    ITEM,
    LEFT_OUT,
];
const PLAIN_PREFIXES: [&str; 2] = ["ce-", "x-github-"];
const WHAT_HAS_IDS: [&str; 8] =
    ["event", "message", "msg", "delivery", "webhook", "notification", "request", "transmission"];
/// Words found in the names of both credentials and harmless headers. `Message::received` has already dropped the
/// headers that are surely credentials.
const MAYBE_SECRET_WORDS: [&str; 8] =
    ["key", "sess", "jwt", "credential", "assertion", "pass", "sig", "code"];

const SECRET_PARAMETERS: [&str; 12] = [
    "key",
    "accesskey",
    "privatekey",
    "code",
    "sig",
    "pass",
    "passwd",
    "pwd",
    "jwt",
    "sid",
    "session",
    "credential",
];
/// The headers of the senders that the docs name.
const SENDERS_PREFIXES: [&str; 12] = [
    "ce-",
    "x-github-",
    "x-gitlab-",
    "x-shopify-",
    "shopify-",
    "x-slack-",
    "svix-",
    "square-",
    "tosspayments-",
    "x-amz-sns-",
    "content-type",
    "user-agent",
];
/// How the names of the headers that other senders route by end.
const ROUTING_ENDINGS: [&str; 6] = ["-event", "-event-type", "-event-name", "-topic", "-action", "-delivery"];

/// The headers that a consumer needs.
#[derive(Debug)]
pub struct Needed {
    /// Those that its templates read. `None` if they may read any.
    read: Option<BTreeSet<String>>,
    /// If it forwards its events, its `forward_keep` in lower case.
    relayed: Option<Vec<String>>,
    /// The names that it has said are no secrets, by reading or keeping them.
    plain_parameters: BTreeSet<String>,
    /// The header or parameter that holds its sender's proof.
    proof: Option<String>,
    scheme: Scheme,
}

impl Needed {
    pub fn by(config: &Consumer) -> Self {
        let reads_query = config.templates().any(|template| template.reads("query"));
        let read =
            config.templates().map(|template| template.members_read("headers")).collect::<Option<Vec<_>>>();
        let parameters = config.templates().filter_map(|template| template.members_read("query")).flatten();
        let verify = config.verify.as_ref();
        Self {
            read: read.map(|names| {
                names.into_iter().flatten().chain(reads_query.then(|| QUERY.to_owned())).collect()
            }),
            relayed: config
                .forward
                .as_ref()
                .map(|_| config.kept_for_forward().map(str::to_ascii_lowercase).collect()),
            plain_parameters: parameters.chain(config.forward_keep.iter().cloned()).collect(),
            proof: verify.and_then(|verify| {
                verify.header.as_ref().map(|name| name.0.clone()).or(verify.param.clone())
            }),
            scheme: config.scheme(),
        }
    }

    /// A message from an HTTP sender, without its proof and without the parameters that may be secrets.
    pub fn received(&self, headers: &HeaderMap, query: Option<&str>, body: Bytes) -> Message {
        let is_proof = |name: &str| self.proof.as_deref() == Some(name);
        let headers = headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes()));
        let mut message = Message::received(headers.filter(|(name, _)| !is_proof(name)), body);
        if self.scheme == Scheme::Adyen {
            // Most of Adyen's body is not signed. Under another type or charset, that part could be read as the event.
            message.headers.retain(|(name, _)| name != "content-type");
            message.headers.push(("content-type".to_owned(), "application/json".to_owned()));
        }
        let is_kept = |pair: &&str| {
            form_urlencoded::parse(pair.as_bytes()).any(|(name, _)| {
                !is_proof(&name) && (self.plain_parameters.contains(&*name) || !is_secret_parameter(&name))
            })
        };
        let query = Vec::from_iter(query.unwrap_or_default().split('&').filter(is_kept)).join("&");
        message.headers.extend((!query.is_empty()).then(|| (QUERY.to_owned(), query)));
        message
    }

    /// Whether `forward` passes this header on.
    pub fn relays(&self, name: &str) -> bool {
        let Some(kept) = &self.relayed else { return false };
        let is_the_senders = SENDERS_PREFIXES.iter().any(|start| name.starts_with(start))
            || ROUTING_ENDINGS.iter().any(|ending| name.ends_with(ending))
            || (name.starts_with("x-") && names_an_id(name));
        name == QUERY || kept.iter().any(|kept| kept == name) || (is_the_senders && !may_be_secret(name))
    }

    /// `event` with only the needed headers, and a list of the names of the rest. If the event's id was not found,
    /// headers that look like an id are kept too, for a retry after the config is fixed.
    pub fn of(&self, event: &Message, has_id: bool) -> Message {
        let may_be_id = |name: &str| !has_id && names_an_id(name) && !may_be_secret(name);
        let (kept, others): (Vec<_>, Vec<_>) = event.headers.iter().partition(|(name, _)| {
            is_plain(name) || self.has(name) || self.relays(name) || self.holds_id(name) || may_be_id(name)
        });
        let mut narrowed = Message::new(kept.into_iter().cloned(), event.body.clone());
        if !others.is_empty() {
            let names = Vec::from_iter(others.iter().map(|(name, _)| name.as_str()));
            narrowed.headers.push((LEFT_OUT.to_owned(), names.join(" ")));
        }
        narrowed
    }

    /// Fails if the event was stored without a header that a template now reads. A `default` would otherwise hide that.
    pub fn check(&self, event: &Message) -> Result<()> {
        let lists = event.headers.iter().filter(|(name, _)| name == LEFT_OUT);
        for name in lists.flat_map(|(_, names)| names.split(' ')) {
            ensure!(
                !self.has(name),
                "its {name} header was not kept, because no template read it when the event arrived; \
                 have the event sent again"
            );
        }
        Ok(())
    }

    /// Whether the sender's own id is made from this header.
    fn holds_id(&self, name: &str) -> bool {
        match self.scheme {
            Scheme::Shopify => name.trim_start_matches("x-").starts_with("shopify-") && !may_be_secret(name),
            Scheme::Twilio => name == TWILIO_ID,
            _ => false,
        }
    }

    fn has(&self, name: &str) -> bool {
        self.read.as_ref().map_or_else(|| !may_be_secret(name), |names| names.contains(name))
    }
}

/// Whether the header may hold an event's id. Ending in "id" is not enough: `X-Sid` and `X-Access-Id` are credentials.
pub(super) fn names_an_id(name: &str) -> bool {
    let start = name.strip_suffix("id").unwrap_or_default().trim_end_matches(['-', '_']);
    WHAT_HAS_IDS.iter().any(|thing| start.ends_with(thing))
}

fn is_plain(name: &str) -> bool {
    PLAIN.contains(&name)
        || ID_HEADERS.contains(&name)
        || PLAIN_PREFIXES.iter().chain(&ATTRIBUTE_PREFIXES).any(|prefix| name.starts_with(prefix))
}

/// A parameter such as `paymentKey` or `resultCode` is data, though a bare `key` or `code` is often a credential.
fn is_secret_parameter(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let without_authors = if name.contains("authori") { name.clone() } else { name.replace("author", "") };
    onceward_util::headers::is_secret(&without_authors)
        || SECRET_PARAMETERS.contains(&&*name.replace(['-', '_'], ""))
}

/// Whether the header's value must be hidden from view, even if it was stored.
pub fn may_be_secret(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    onceward_util::headers::is_secret(&name)
        || (!is_plain(&name) && MAYBE_SECRET_WORDS.iter().any(|word| name.contains(word)))
}
