//! The contracts of well-known APIs, as one table, so that their clients work against your service.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use super::code::Code;
use super::options::InFlight;
use crate::error::Error;
use crate::model::request::{OnDuplicate, OnMismatch};

/// Whose contract a route offers: where the key goes, how long it is kept, and what errors look like.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum Style {
    /// The `Idempotency-Key` header of the IETF draft, with RFC 9457 problems.
    #[default]
    Ietf,
    /// Stripe.
    Stripe,
    /// PayPal.
    Paypal,
    /// Square.
    Square,
    /// Adyen.
    Adyen,
    /// Toss Payments.
    Toss,
    /// Resend.
    Resend,
    /// Amazon EC2. Its signature changes with every try, so the route needs a [`Caller`](super::Caller).
    Ec2,
    /// Google Cloud Tasks.
    CloudTasks,
}

/// Where an API's clients put the key.
#[derive(Clone, Copy)]
pub(super) enum KeyIn {
    Header(&'static str),
    Json(&'static str),
    Param(&'static str),
}

/// A further rule for the key, and its wording in an error.
type KeyRule = (fn(&str) -> bool, &'static str);

pub(super) struct Contract {
    style: Style,
    name: &'static str,
    pub key: KeyIn,
    pub max_key: usize,
    pub key_rule: Option<KeyRule>,
    pub ttl: Duration,
    pub in_flight: InFlight,
    pub on_mismatch: OnMismatch,
    pub on_duplicate: OnDuplicate,
    /// The API's clients have an API key, which identifies them in place of their cookies.
    pub has_api_key: bool,
    /// The method and URL are part of a key's identity.
    pub scope_by_url: bool,
    /// A header in which every answer repeats the key.
    pub echo_header: Option<&'static str>,
    /// A header that tells the client whether to retry.
    pub retry_header: Option<&'static str>,
    pub media_type: &'static str,
    /// Bodies may use `$status`, `$code`, `$CODE`, `$title` and `$detail`, which is quoted already.
    pub any_error: &'static str,
    pub errors: &'static [(&'static [Code], u16, &'static str)],
}

const fn hours(count: u64) -> Duration {
    Duration::from_secs(count * 60 * 60)
}

const IETF: Contract = Contract {
    style: Style::Ietf,
    name: "ietf",
    key: KeyIn::Header("idempotency-key"),
    max_key: 255,
    key_rule: None,
    ttl: hours(24),
    in_flight: InFlight::Reject,
    on_mismatch: OnMismatch::Reject,
    on_duplicate: OnDuplicate::Replay,
    has_api_key: false,
    scope_by_url: false,
    echo_header: None,
    retry_header: None,
    media_type: "application/problem+json",
    any_error: r#"{"type":"urn:onceward:problem:$code","title":"$title","status":$status,"code":"$code","detail":$detail}"#,
    errors: &[],
};

const JSON_API: Contract = Contract { media_type: "application/json", has_api_key: true, ..IETF };

static CONTRACTS: [Contract; 9] = [
    IETF,
    Contract {
        style: Style::Stripe,
        name: "stripe",
        // The SDKs' two retries are over in about 1.5 seconds, whatever Retry-After says.
        in_flight: InFlight::Wait,
        retry_header: Some("stripe-should-retry"),
        any_error: r#"{"error":{"type":"api_error","code":"$code","message":$detail}}"#,
        errors: &[
            (&[Code::KeyReused], 400, r#"{"error":{"type":"idempotency_error","message":$detail}}"#),
            (
                &[Code::InFlight],
                409,
                r#"{"error":{"type":"invalid_request_error","code":"idempotency_key_in_use","message":$detail}}"#,
            ),
            (
                &[Code::KeyMissing, Code::KeyInvalid, Code::CallerMissing],
                400,
                r#"{"error":{"type":"invalid_request_error","code":"$code","message":$detail}}"#,
            ),
        ],
        ..JSON_API
    },
    Contract {
        style: Style::Paypal,
        name: "paypal",
        key: KeyIn::Header("paypal-request-id"),
        max_key: 108,
        // The longest that any PayPal API promises.
        ttl: hours(45 * 24),
        has_api_key: false,
        any_error: r#"{"name":"$CODE","message":$detail}"#,
        errors: &[(
            &[Code::InFlight],
            409,
            r#"{"name":"RESOURCE_CONFLICT","message":$detail,"details":[{"issue":"PREVIOUS_REQUEST_IN_PROGRESS","description":$detail}]}"#,
        )],
        ..JSON_API
    },
    Contract {
        style: Style::Square,
        name: "square",
        key: KeyIn::Json("/idempotency_key"),
        max_key: 45,
        in_flight: InFlight::Wait,
        any_error: r#"{"errors":[{"category":"API_ERROR","code":"$CODE","detail":$detail}]}"#,
        errors: &[
            (
                &[Code::KeyReused],
                400,
                r#"{"errors":[{"category":"INVALID_REQUEST_ERROR","code":"IDEMPOTENCY_KEY_REUSED","detail":$detail,"field":"idempotency_key"}]}"#,
            ),
            (
                &[Code::KeyMissing],
                400,
                r#"{"errors":[{"category":"INVALID_REQUEST_ERROR","code":"MISSING_REQUIRED_PARAMETER","detail":$detail,"field":"idempotency_key"}]}"#,
            ),
            (
                &[Code::KeyInvalid],
                400,
                r#"{"errors":[{"category":"INVALID_REQUEST_ERROR","code":"INVALID_VALUE","detail":$detail,"field":"idempotency_key"}]}"#,
            ),
        ],
        ..JSON_API
    },
    Contract {
        style: Style::Adyen,
        name: "adyen",
        max_key: 64,
        ttl: hours(7 * 24),
        on_mismatch: OnMismatch::Replay,
        echo_header: Some("idempotency-key"),
        retry_header: Some("transient-error"),
        any_error: r#"{"status":$status,"errorCode":"$code","message":$detail,"errorType":"internal"}"#,
        errors: &[(
            &[Code::InFlight],
            409,
            r#"{"status":409,"errorCode":"704","message":$detail,"errorType":"validation"}"#,
        )],
        ..JSON_API
    },
    Contract {
        style: Style::Toss,
        name: "toss",
        max_key: 300,
        ttl: hours(15 * 24),
        on_mismatch: OnMismatch::Replay,
        scope_by_url: true,
        any_error: r#"{"code":"$CODE","message":$detail}"#,
        errors: &[
            (&[Code::InFlight], 409, r#"{"code":"IDEMPOTENT_REQUEST_PROCESSING","message":$detail}"#),
            (&[Code::KeyInvalid], 400, r#"{"code":"INVALID_IDEMPOTENCY_KEY","message":$detail}"#),
        ],
        ..JSON_API
    },
    Contract {
        style: Style::Resend,
        name: "resend",
        max_key: 256,
        any_error: r#"{"statusCode":$status,"name":"$code","message":$detail}"#,
        errors: &[
            (
                &[Code::InFlight],
                409,
                r#"{"statusCode":409,"name":"concurrent_idempotent_requests","message":$detail}"#,
            ),
            (
                &[Code::KeyReused],
                409,
                r#"{"statusCode":409,"name":"invalid_idempotent_request","message":$detail}"#,
            ),
            (
                &[Code::KeyInvalid],
                400,
                r#"{"statusCode":400,"name":"invalid_idempotency_key","message":$detail}"#,
            ),
        ],
        ..JSON_API
    },
    Contract {
        style: Style::Ec2,
        name: "ec2",
        key: KeyIn::Param("ClientToken"),
        max_key: 64,
        // botocore does not retry a 409, so a request that outlasts the wait gets a 503.
        in_flight: InFlight::Wait,
        media_type: "text/xml",
        any_error: "<Response><Errors><Error><Code>$code</Code><Message>$detail</Message></Error></Errors></Response>",
        errors: &[
            (
                &[Code::KeyReused],
                400,
                "<Response><Errors><Error><Code>IdempotentParameterMismatch</Code><Message>$detail</Message></Error></Errors></Response>",
            ),
            (
                &[Code::InFlight, Code::ResourceLocked],
                503,
                "<Response><Errors><Error><Code>Unavailable</Code><Message>$detail</Message></Error></Errors></Response>",
            ),
        ],
        ..IETF
    },
    Contract {
        style: Style::CloudTasks,
        name: "cloud-tasks",
        key: KeyIn::Json("/task/name"),
        max_key: 1000,
        key_rule: Some((
            is_task_name,
            "must end in an id of 1 to 500 letters, digits, hyphens and underscores",
        )),
        on_mismatch: OnMismatch::Replay,
        on_duplicate: OnDuplicate::Reject,
        has_api_key: false,
        any_error: r#"{"error":{"code":$status,"message":$detail,"status":"$CODE"}}"#,
        errors: &[
            (
                &[Code::AlreadyDone, Code::InFlight],
                409,
                r#"{"error":{"code":409,"message":$detail,"status":"ALREADY_EXISTS"}}"#,
            ),
            (
                &[Code::KeyMissing, Code::KeyInvalid],
                400,
                r#"{"error":{"code":400,"message":$detail,"status":"INVALID_ARGUMENT"}}"#,
            ),
            // Google's clients read any 409 as "already exists", which is wrong for these codes.
            (
                &[Code::ResourceLocked],
                503,
                r#"{"error":{"code":503,"message":$detail,"status":"UNAVAILABLE"}}"#,
            ),
            (
                &[Code::CredentialChanged],
                400,
                r#"{"error":{"code":400,"message":$detail,"status":"FAILED_PRECONDITION"}}"#,
            ),
        ],
        ..JSON_API
    },
];

fn is_task_name(name: &str) -> bool {
    let id = name.rsplit('/').next().unwrap_or_default();
    (1..=500).contains(&id.len())
        && id.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}

impl Style {
    pub(super) fn contract(self) -> &'static Contract {
        CONTRACTS.iter().find(|contract| contract.style == self).expect("every style has a row")
    }
}

impl fmt::Display for Style {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.contract().name)
    }
}

impl FromStr for Style {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        CONTRACTS.iter().find(|contract| contract.name == name).map(|contract| contract.style).ok_or_else(
            || {
                let names = CONTRACTS.each_ref().map(|contract| contract.name).join(", ");
                Error::invalid(format_args!("{name:?} is not a route style; use one of {names}"))
            },
        )
    }
}
