//! What a provider reports.

use std::fmt::Display;
use std::time::Duration;

use serde::Serialize;

use crate::model::text::{self, MAX_MESSAGE};

/// The most of a provider's response that is stored.
const MAX_RESPONSE: usize = 256 * 1024;
/// PostgreSQL cannot store a number with more than 16,383 digits after the point.
const MAX_DIGITS: usize = 16_000;

#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema), schema(rename_all = "snake_case"))]
pub(crate) enum OutcomeKind {
    Applied,
    Partial,
    NotApplied,
    Refused,
    Unknown,
}

impl OutcomeKind {
    pub fn named(name: &str) -> Option<Self> {
        [Self::Applied, Self::Partial, Self::NotApplied, Self::Refused, Self::Unknown]
            .into_iter()
            .find(|kind| kind.as_str() == name)
    }

    /// Whether a second report of one call counts. It does only if it says that more may have happened.
    pub fn overrules(self, first: Self) -> bool {
        let how_much_happened = |kind| match kind {
            Self::NotApplied | Self::Refused => 0,
            Self::Unknown => 1,
            Self::Applied | Self::Partial => 2,
        };
        how_much_happened(self) > how_much_happened(first)
    }

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Applied => "applied",
            Self::Partial => "partial",
            Self::NotApplied => "not_applied",
            Self::Refused => "refused",
            Self::Unknown => "unknown",
        }
    }
}

/// How one attempt ended.
///
/// This is not a `Result`, so that `?` cannot turn an unknown outcome into a failure. If you are not sure, return
/// [`unknown`](Self::unknown).
#[derive(Clone, Debug)]
#[must_use]
pub struct Outcome {
    pub(crate) kind: OutcomeKind,
    pub(crate) error: Option<String>,
    pub(crate) response: Option<String>,
    pub(crate) retry_after: Option<Duration>,
    pub(crate) key_seen: bool,
    pub(crate) key_spent: bool,
    pub(crate) is_replay: bool,
    /// A lookup would mistake the provider's record under this key for proof that the effect was applied.
    pub(crate) is_beyond_lookups: bool,
    pub(crate) provider_is_healthy: bool,
}

impl Outcome {
    /// `applied`, `partial`, `not_applied`, `refused` or `unknown`.
    pub fn name(&self) -> &'static str {
        self.kind.as_str()
    }

    pub(crate) fn new(kind: OutcomeKind, error: Option<String>) -> Self {
        let error = error.map(|error| text::storable(&error, MAX_MESSAGE));
        Self {
            kind,
            error,
            response: None,
            retry_after: None,
            key_seen: false,
            key_spent: false,
            is_replay: false,
            is_beyond_lookups: false,
            provider_is_healthy: matches!(
                kind,
                OutcomeKind::Applied | OutcomeKind::Partial | OutcomeKind::Refused
            ),
        }
    }

    /// The provider applied the effect, now or under the same key before.
    pub fn applied() -> Self {
        Self::new(OutcomeKind::Applied, None)
    }

    /// The provider applied part of the effect, and declined the rest. The effect is not sent again, and waits for an
    /// operator.
    pub fn partial(why: impl Display) -> Self {
        Self::new(OutcomeKind::Partial, Some(why.to_string()))
    }

    /// The provider certainly did nothing, and a later attempt may work.
    pub fn not_applied(why: impl Display) -> Self {
        Self::new(OutcomeKind::NotApplied, Some(why.to_string()))
    }

    /// The provider declined the effect: it certainly did nothing, and would decline again.
    pub fn refused(why: impl Display) -> Self {
        Self::new(OutcomeKind::Refused, Some(why.to_string()))
    }

    /// The provider may have applied the effect.
    pub fn unknown(why: impl Display) -> Self {
        Self::new(OutcomeKind::Unknown, Some(why.to_string()))
    }

    /// The provider has the request but has not decided, as with a payment that waits for its payer. The effect is
    /// neither sent again nor looked up, and waits as unknown for an operator.
    pub fn undecided(why: impl Display) -> Self {
        Self { is_beyond_lookups: true, ..Self::unknown(why) }.key_spent()
    }

    /// The failure is this effect's alone, so it does not count towards opening a circuit.
    pub fn no_outage(self) -> Self {
        Self { provider_is_healthy: true, ..self }
    }

    /// Keeps the provider's response with the attempt, as JSON. Past 256 KiB, only the start of that
    /// text is kept. Leave credentials out of it.
    pub fn response<T: Serialize + ?Sized>(self, response: &T) -> Self {
        Self { response: Some(storable_response(response)), ..self }
    }

    /// Notes something that went wrong, even though the effect may count as applied.
    pub fn error(self, error: impl Display) -> Self {
        Self { error: Some(text::storable(&error.to_string(), MAX_MESSAGE)), ..self }
    }

    /// The next attempt waits at least this long.
    pub fn retry_after(self, wait: Duration) -> Self {
        Self { retry_after: Some(wait), ..self }
    }

    /// The provider said that it had seen the key. This is counted, and changes no decision.
    pub fn key_seen(self) -> Self {
        Self { key_seen: true, ..self }
    }

    /// The provider will only ever replay this error for the key, so sending the effect again is no use.
    pub fn key_spent(self) -> Self {
        Self { key_spent: true, ..self.no_outage() }
    }

    /// The provider is reporting on an earlier request under this key. Unless a send of this effect is in
    /// doubt, that request was someone else's, and the effect becomes unknown.
    pub fn replayed(self) -> Self {
        Self { is_replay: true, ..self.key_seen().no_outage() }
    }

    /// What this outcome proves, given whether an earlier send under the key may have reached the provider.
    pub(crate) fn weighed(self, was_in_doubt: bool) -> Self {
        if !self.is_replay || was_in_doubt || self.proves_nothing_done() {
            return self;
        }
        let why = "the provider already had this key. It may be from another environment (a `namespace` \
                   keeps those apart), from before a restore, or from an attempt that was recorded as not applied";
        Self { response: self.response, ..Self::undecided(why).key_seen() }
    }

    pub(crate) fn proves_nothing_done(&self) -> bool {
        matches!(self.kind, OutcomeKind::NotApplied | OutcomeKind::Refused)
    }
}

/// What a lookup learnt about an effect that may have been applied.
#[derive(Clone, Debug)]
#[must_use]
pub struct Finding(pub(crate) Outcome);

impl Finding {
    /// `found`, `absent` or `inconclusive`.
    pub fn name(&self) -> &'static str {
        match self.0.kind {
            OutcomeKind::Applied => "found",
            OutcomeKind::NotApplied => "absent",
            _ => "inconclusive",
        }
    }

    /// The provider has the effect.
    pub fn found() -> Self {
        Self(Outcome::applied())
    }

    /// The provider says that it does not have the effect. An error or an unclear answer is
    /// [`inconclusive`](Self::inconclusive), never this.
    pub fn absent() -> Self {
        Self(Outcome::not_applied("the lookup showed that it was not applied"))
    }

    /// The lookup proved nothing. It is tried again later.
    pub fn inconclusive(why: impl Display) -> Self {
        Self(Outcome::unknown(format_args!("the lookup proved nothing: {why}")))
    }

    /// What was found, kept as the effect's response. See [`Outcome::response`].
    pub fn response<T: Serialize + ?Sized>(self, response: &T) -> Self {
        Self(self.0.response(response))
    }
}

/// JSON that every store accepts, and that can be the payload of an `on_finish` effect.
fn storable_response<T: Serialize + ?Sized>(response: &T) -> String {
    let json = serde_json::to_string(response).unwrap_or_else(|_| "null".to_owned());
    if is_plain(&json) {
        return json;
    }
    let json = match json.contains(r"\u0000") {
        true => {
            Vec::from_iter(json.split(r"\\").map(|piece| piece.replace(r"\u0000", r"\ufffd"))).join(r"\\")
        }
        false => json,
    };
    let nested_once_more = format!("[{json}]");
    if fits_written_out(&json) && onceward_util::json::canonical(nested_once_more.as_bytes()).is_some() {
        return json;
    }
    serde_json::json!({ "truncated": text::storable(&json, MAX_RESPONSE) }).to_string()
}

/// Whether `json` is short and shallow, with no `\u` and no exponent. Most responses are, and skip the slower checks.
fn is_plain(json: &str) -> bool {
    let is_odd = |pair: &[u8]| matches!(pair, br"\u" | [b'0'..=b'9', b'e' | b'E']);
    json.len() <= MAX_DIGITS
        && json.bytes().filter(|byte| matches!(byte, b'[' | b'{')).count() < onceward_util::json::MAX_DEPTH
        && !json.as_bytes().windows(2).any(is_odd)
}

/// PostgreSQL writes out each number of a payload in full, so `1e999999` becomes a million digits.
fn fits_written_out(json: &str) -> bool {
    let unescaped = json.replace(r"\\", "").replace(r#"\""#, "");
    let outside_strings = unescaped.split('"').step_by(2);
    let words = outside_strings.flat_map(|text| text.split([',', ':', '[', ']', '{', '}']).map(str::trim));
    let mut size = json.len();
    for number in words.filter(|word| word.ends_with(|last: char| last.is_ascii_digit())) {
        let exponent = number.split_once(['e', 'E']).map_or("0", |(_, exponent)| exponent);
        let zeros = exponent.parse().map_or(u16::MAX, i16::unsigned_abs);
        if number.len() + usize::from(zeros) > MAX_DIGITS {
            return false;
        }
        size += usize::from(zeros);
    }
    size <= MAX_RESPONSE
}
