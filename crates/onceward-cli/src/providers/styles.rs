//! What each service does with a key, as data.

use std::str::FromStr;
use std::time::Duration;

use sha2::{Digest, Sha256};

use self::Meaning::{Exists, InFlight, Mismatch, Throttled};
use self::Sign::{Header, Json, XmlCode};
use crate::config::providers::{self, Encoding, Key};

#[derive(Debug)]
pub struct Style {
    pub name: &'static str,
    pub key: fn() -> Option<Key>,
    /// A longer key is sent as a digest.
    pub longest: usize,
    /// So is one with any other character.
    pub allows: fn(&u8) -> bool,
    pub key_ttl: Duration,
    /// Why `key_ttl` is only an assumption, if it is.
    pub caveat: Option<&'static str>,
    pub encoding: Encoding,
    pub headers: &'static [(&'static str, &'static str)],
    pub quirk: Option<Quirk>,
    /// What its errors mean where the status does not tell. The first that matches counts.
    pub errors: &'static [(Sign, Meaning)],
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Quirk {
    /// A key counts only together with the credentials that first sent it.
    KeyPerCredential,
    /// The key is the last part of a resource name, whose start is in the request's path.
    TaskName,
    /// A 200 lists the rows that failed.
    RowErrors,
    /// A batch has a key in each entry, and would ignore ours.
    NoBatches,
}

#[derive(Debug)]
pub enum Sign {
    /// The text at a pointer into the body. Of a name such as `service#Code`, the part after the `#`.
    Json(&'static str, &'static str),
    XmlCode(&'static str),
    Header(&'static str, &'static str),
}

#[derive(Clone, Copy, Debug)]
pub enum Meaning {
    /// It was applied under this key before.
    Exists,
    /// The first request with this key is still running.
    InFlight,
    /// The key was used for another request.
    Mismatch,
    /// It was turned away unread, whatever the status.
    Throttled,
}

/// A provider with no `style`, and what the styles have unless they say otherwise.
pub const PLAIN: Style = Style {
    name: "",
    key: || None,
    longest: 255,
    allows: u8::is_ascii_graphic,
    key_ttl: Duration::from_hours(24),
    caveat: Some("does not say how long it keeps a key"),
    encoding: Encoding::Json,
    headers: &[],
    quirk: None,
    errors: &[],
};

const KEYED: Style = Style { key: || header("idempotency-key"), caveat: None, ..PLAIN };
const UNDOCUMENTED: Style = Style { key_ttl: Duration::from_hours(1), caveat: PLAIN.caveat, ..KEYED };

static STYLES: [Style; 11] = [
    Style { name: "ietf", key: KEYED.key, ..PLAIN },
    Style {
        name: "stripe",
        encoding: Encoding::Form,
        errors: &[
            (Json("/error/code", "idempotency_key_in_use"), InFlight),
            (Json("/error/type", "idempotency_error"), Mismatch),
        ],
        ..KEYED
    },
    Style {
        name: "paypal",
        key: || header("paypal-request-id"),
        longest: 38,
        key_ttl: Duration::from_hours(3),
        errors: &[(Json("/details/0/issue", "PREVIOUS_REQUEST_IN_PROGRESS"), InFlight)],
        ..KEYED
    },
    Style {
        name: "square",
        key: || json("/idempotency_key"),
        longest: 45,
        errors: &[(Json("/errors/0/code", "IDEMPOTENCY_KEY_REUSED"), Mismatch)],
        ..UNDOCUMENTED
    },
    Style {
        name: "adyen",
        longest: 64,
        key_ttl: Duration::from_hours(7 * 24),
        errors: &[(Json("/errorCode", "704"), InFlight), (Header("transient-error", "true"), InFlight)],
        ..KEYED
    },
    Style {
        name: "toss",
        longest: 300,
        key_ttl: Duration::from_hours(15 * 24),
        quirk: Some(Quirk::KeyPerCredential),
        errors: &[(Json("/code", "IDEMPOTENT_REQUEST_PROCESSING"), InFlight)],
        ..KEYED
    },
    Style {
        name: "resend",
        longest: 256,
        errors: &[
            (Json("/name", "concurrent_idempotent_requests"), InFlight),
            (Json("/name", "invalid_idempotent_request"), Mismatch),
        ],
        ..KEYED
    },
    Style {
        name: "ec2",
        key: || Some(Key::Param("ClientToken".to_owned())),
        longest: 64,
        encoding: Encoding::AwsQuery,
        errors: &[
            (XmlCode("IdempotentParameterMismatch"), Mismatch),
            (XmlCode("RequestLimitExceeded"), Throttled),
        ],
        ..UNDOCUMENTED
    },
    Style {
        name: "sqs-fifo",
        key: || json("/MessageDeduplicationId"),
        longest: 128,
        key_ttl: Duration::from_mins(5),
        headers: &[("content-type", "application/x-amz-json-1.0"), ("x-amz-target", "AmazonSQS.SendMessage")],
        quirk: Some(Quirk::NoBatches),
        errors: &[
            (Json("/__type", "RequestThrottled"), Throttled),
            (Json("/__type", "ThrottlingException"), Throttled),
            (Json("/__type", "KmsThrottled"), Throttled),
        ],
        ..KEYED
    },
    Style {
        name: "bigquery",
        key: || json("/rows/*/insertId"),
        longest: 128,
        key_ttl: Duration::from_mins(1),
        caveat: Some("drops repeated rows only as best it can"),
        quirk: Some(Quirk::RowErrors),
        ..KEYED
    },
    Style {
        name: "cloud-tasks",
        key: || json("/task/name"),
        longest: 500,
        allows: |byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte),
        key_ttl: Duration::from_hours(1),
        quirk: Some(Quirk::TaskName),
        errors: &[(Json("/error/status", "ALREADY_EXISTS"), Exists)],
        ..KEYED
    },
];

fn header(name: &str) -> Option<Key> {
    Some(Key::Header(providers::Header(name.to_owned())))
}

fn json(pointer: &str) -> Option<Key> {
    Some(Key::Json(pointer.to_owned()))
}

impl Style {
    /// The key as this service takes it. Services remember these, so the spelling can never change.
    pub fn fit(&self, key: &str) -> String {
        if key.len() <= self.longest && key.as_bytes().iter().all(self.allows) {
            return key.to_owned();
        }
        let mut digest = hex::encode(Sha256::digest(key));
        digest.truncate(self.longest);
        digest
    }
}

impl FromStr for &'static Style {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        STYLES.iter().find(|style| style.name == name).ok_or_else(|| {
            let names = Vec::from_iter(STYLES.iter().map(|style| style.name)).join(", ");
            format!("{name:?} is not a style; use one of {names}")
        })
    }
}
