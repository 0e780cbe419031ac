//! A consumer's `source`.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Deserialize;

use super::several::Several;
use super::values::Secret;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    #[default]
    Http,
    Kafka(Kafka),
    Nats(Nats),
    Amqp(Amqp),
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kafka {
    pub brokers: Several<String>,
    pub topics: Several<String>,
    pub group: String,
    #[serde(default)]
    pub start: Start,
    pub sasl: Option<Sasl>,
    #[serde(default)]
    pub tls: bool,
    pub ca_file: Option<PathBuf>,
    pub cert_file: Option<PathBuf>,
    pub key_file: Option<PathBuf>,
    /// librdkafka's own settings.
    #[serde(default)]
    pub properties: BTreeMap<String, Secret>,
}

/// Where a group with no offset begins.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "snake_case")]
pub enum Start {
    #[default]
    Earliest,
    Latest,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sasl {
    pub mechanism: String,
    pub username: String,
    pub password: Secret,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Nats {
    pub url: Secret,
    pub stream: String,
    pub consumer: String,
    /// The filter of a consumer that Onceward creates.
    pub subject: Option<String>,
    pub token: Option<Secret>,
    pub credentials_file: Option<PathBuf>,
    pub ca_file: Option<PathBuf>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Amqp {
    pub url: Secret,
    pub queue: String,
    pub ca_file: Option<PathBuf>,
}

impl Kafka {
    pub fn uses_tls(&self) -> bool {
        self.tls || self.ca_file.is_some() || self.cert_file.is_some()
    }
}
