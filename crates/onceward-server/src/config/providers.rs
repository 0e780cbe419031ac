//! `[providers.NAME]`.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde::Deserialize;

use super::auth;
use super::protocol::Protocol::{self, Amqp, Http, Kafka, Mail, Nats};
use super::sources::{KafkaLogin, NatsLogin, Sasl};
use super::values::{Parsed, Secret, Span};
use crate::from_text::deserialize_from_text;
use crate::styles;
use crate::styles::Style;
pub use crate::styles::placement::{Encoding, Header, Key};
use crate::template::Template;

/// RFC 5321 asks for this wait after a message's final dot, because giving up there leaves the mail in doubt.
const SMTP_TIMEOUT: Duration = Duration::from_mins(10);
/// A repeat to JetStream must fit in the stream's duplicate window, which is two minutes by default.
const JETSTREAM_TIMEOUT: Duration = Duration::from_secs(10);

pub const PROBE_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    /// The config's variables. Those in a request are filled in only as it is sent.
    #[serde(skip)]
    pub(crate) variables: Arc<BTreeMap<String, Secret>>,
    pub url: Secret,
    pub style: Option<Parsed<&'static Style>>,
    pub key: Option<Key>,
    pub key_ttl: Option<Span>,
    pub encoding: Option<Encoding>,
    #[serde(default)]
    pub headers: Headers,
    pub auth: Option<auth::Settings>,
    /// While this stays the same, new credentials are a rotation and not another account.
    pub account: Option<String>,
    pub timeout: Option<Span>,
    pub concurrency: Option<usize>,
    pub rate: Option<Rate>,
    #[serde(default)]
    pub circuit: Circuit,
    pub ca_file: Option<PathBuf>,
    pub idle_timeout: Option<Span>,
    pub starttls: Option<bool>,
    pub tls: Option<bool>,
    pub sasl: Option<Sasl>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    /// librdkafka's own settings.
    #[serde(default)]
    pub properties: BTreeMap<String, Secret>,
    pub token: Option<Secret>,
    pub credentials_file: Option<PathBuf>,
}

pub type Headers = BTreeMap<Header, Template>;

/// Such as `100/s` or `5/10m`.
#[derive(Clone, Copy, Debug)]
pub struct Rate {
    pub calls: u32,
    pub period: Duration,
}

impl FromStr for Rate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let rate = text.split_once('/').and_then(|(calls, period)| {
            let Span(period) = period.parse().or_else(|_| format!("1{}", period.trim()).parse()).ok()?;
            Some(Self { calls: calls.trim().parse().ok()?, period })
        });
        rate.filter(|rate| rate.calls > 0 && !rate.period.is_zero())
            .ok_or_else(|| format!("{text:?} is not a rate such as \"100/s\" or \"5/10m\""))
    }
}

deserialize_from_text!(Rate);

#[derive(Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Circuit {
    pub failures: u32,
    pub cooldown: Span,
    /// A path that answers a GET with 2xx while the provider is up.
    pub probe: Option<Secret>,
}

impl Default for Circuit {
    fn default() -> Self {
        Self { failures: 5, cooldown: Span(Duration::from_secs(1)), probe: None }
    }
}

impl Provider {
    pub fn protocol(&self) -> Protocol {
        Protocol::of(self.url.expose())
    }

    pub fn style(&self) -> &'static Style {
        self.style.as_ref().map_or(&styles::PLAIN, |style| style.0)
    }

    pub fn key(&self) -> Option<Key> {
        self.key.clone().or_else(self.style().key)
    }

    /// `None` if the provider takes no keys.
    pub fn key_ttl(&self) -> Option<Duration> {
        self.key().map(|_| self.key_ttl.map_or(self.style().key_ttl, |ttl| ttl.0))
    }

    pub fn timeout(&self) -> Duration {
        let usual = match self.protocol() {
            Mail => SMTP_TIMEOUT,
            Nats => JETSTREAM_TIMEOUT,
            Http | Kafka | Amqp => self.style().timeout,
        };
        self.timeout.map_or(usual, |timeout| timeout.0)
    }

    pub fn kafka_login(&self) -> KafkaLogin<'_> {
        KafkaLogin {
            brokers: self.url.expose().replace("kafka://", "").trim_end_matches('/').to_owned(),
            sasl: self.sasl.as_ref(),
            tls: self.tls.unwrap_or_default(),
            ca_file: self.ca_file.as_deref(),
            cert_file: self.cert_file.as_deref(),
            key_file: self.key_file.as_deref(),
            properties: &self.properties,
        }
    }

    pub fn nats_login(&self) -> NatsLogin {
        NatsLogin {
            url: self.url.clone(),
            token: self.token.clone(),
            credentials_file: self.credentials_file.clone(),
            ca_file: self.ca_file.clone(),
        }
    }

    pub(super) fn check(&self) -> Result<()> {
        ensure!(!self.timeout().is_zero(), "timeout must be more than zero");
        ensure!((1..=4096).contains(&self.concurrency.unwrap_or(1)), "concurrency must be from 1 to 4096");
        ensure!(
            self.url.expose().contains("://"),
            "url must start with http://, https://, smtp://, smtps://, kafka://, nats://, tls://, amqp:// or amqps://"
        );
        self.protocol().allow(&[
            ("style", self.style.is_some(), &[Http]),
            ("key", self.key.is_some(), &[Http]),
            ("key_ttl", self.key_ttl.is_some(), &[Http]),
            ("account", self.account.is_some(), &[Http]),
            ("encoding", self.encoding.is_some(), &[Http, Kafka, Nats, Amqp]),
            ("idle_timeout", self.idle_timeout.is_some(), &[Http]),
            ("circuit.probe", self.circuit.probe.is_some(), &[Http]),
            ("auth", self.auth.is_some(), &[Http, Mail]),
            ("starttls", self.starttls.is_some(), &[Mail]),
            ("tls", self.tls.is_some(), &[Kafka]),
            ("sasl", self.sasl.is_some(), &[Kafka]),
            ("cert_file", self.cert_file.is_some(), &[Kafka]),
            ("key_file", self.key_file.is_some(), &[Kafka]),
            ("properties", !self.properties.is_empty(), &[Kafka]),
            ("token", self.token.is_some(), &[Nats]),
            ("credentials_file", self.credentials_file.is_some(), &[Nats]),
        ])?;
        if self.protocol() == Kafka {
            let brokers = self.kafka_login().brokers;
            ensure!(
                !brokers.is_empty() && !brokers.contains(['@', '/', '?']),
                "url must be like kafka://host:9092,other:9092; a login goes in sasl, and the topic in each effect"
            );
        }
        ensure!(self.key_ttl.is_none() || self.key().is_some(), "key_ttl needs a key or a style");
        ensure!(
            self.key.is_none() || self.key_ttl.is_some() || self.style.is_some(),
            "key needs a key_ttl, such as \"24h\": how long the provider's docs say that it remembers a key"
        );
        ensure!(
            self.account.as_ref().is_none_or(|name| (1..=255).contains(&name.len())),
            "account must be 1 to 255 bytes long"
        );
        match &self.key {
            Some(Key::Json(pointer)) => ensure!(
                pointer.starts_with('/') && !pointer.ends_with(['/', '*']),
                "key.json must be a pointer such as \"/idempotency_key\""
            ),
            Some(Key::Param(name)) => ensure!(!name.is_empty(), "key.param is empty"),
            _ => {}
        }
        Ok(())
    }
}
