//! A consumer's `verify`: a table, or the word `"none"`.

use std::fmt;

use serde::Deserialize;
use serde::de::value::MapAccessDeserializer;
use serde::de::{self, Deserializer, MapAccess, Visitor};

use super::several::Several;
use super::values::{Secret, Span};

pub(super) const HOW_TO_WRITE: &str = "write verify = { scheme = \"standard-webhooks\", secret = \
    \"${WEBHOOK_SECRET}\" } (or stripe, github or bearer), or verify = \"none\" to trust whoever reaches the \
    intake, also through a proxy";

#[derive(Clone, Debug, Deserialize)]
// Derives the table's form as an inherent function, for the visitor below.
#[serde(remote = "Self", deny_unknown_fields)]
pub struct Verify {
    pub scheme: Scheme,
    /// A webhook may be signed with any of these. Forwarded events are signed with the first.
    pub secret: Option<Several<Secret>>,
    pub tolerance: Option<Span>,
}

#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq)]
#[serde(rename_all = "kebab-case")]
pub enum Scheme {
    StandardWebhooks,
    Stripe,
    Github,
    Bearer,
    None,
}

impl<'de> Deserialize<'de> for Verify {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TableOrNone)
    }
}

struct TableOrNone;

impl<'de> Visitor<'de> for TableOrNone {
    type Value = Verify;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\"none\", or a table with a scheme and a secret")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Verify, E> {
        match text {
            "none" => Ok(Verify { scheme: Scheme::None, secret: None, tolerance: None }),
            // The text is not repeated, because it may be the secret.
            _ => Err(E::custom(HOW_TO_WRITE)),
        }
    }

    fn visit_map<A: MapAccess<'de>>(self, table: A) -> Result<Verify, A::Error> {
        Verify::deserialize(MapAccessDeserializer::new(table))
    }
}
