//! Finding the key that the client made. The server never invents one.

use std::fmt;

use bytes::Bytes;
use http::{HeaderMap, HeaderName, Request};
use onceward_util::{encoding, json};

use super::code::Code;
use super::problem::Problem;
use super::style::KeyIn;
use super::{fingerprint, form};

/// A route that expects either of these headers accepts the other too.
static SYNONYMS: [HeaderName; 2] =
    [HeaderName::from_static("idempotency-key"), HeaderName::from_static("x-idempotency-key")];

/// Where a request carries its key.
#[derive(Clone, Debug)]
pub struct KeySource(pub(super) Place);

#[derive(Clone, Debug)]
pub(super) enum Place {
    Header(HeaderName),
    Json(String),
    Param(String),
}

impl KeySource {
    /// In this header, bare or as a quoted string. `Idempotency-Key` and `X-Idempotency-Key` are interchangeable.
    pub fn header(name: HeaderName) -> Self {
        Self(Place::Header(name))
    }

    /// In a JSON body, as the string or number at this pointer, such as `/idempotency_key`.
    pub fn json(pointer: impl Into<String>) -> Self {
        let pointer: String = pointer.into();
        Self(Place::Json(if pointer.starts_with('/') { pointer } else { format!("/{pointer}") }))
    }

    /// In this parameter of the query or of a form body.
    pub fn param(name: impl Into<String>) -> Self {
        Self(Place::Param(name.into()))
    }
}

/// The key of a request, in its extensions, for handlers and lookups to read.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct RequestKey(pub(super) String);

impl RequestKey {
    /// The key, without quotes.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Place {
    pub fn of(key: KeyIn) -> Self {
        match key {
            KeyIn::Header(name) => Self::Header(HeaderName::from_static(name)),
            KeyIn::Json(pointer) => Self::Json(pointer.to_owned()),
            KeyIn::Param(name) => Self::Param(name.to_owned()),
        }
    }

    pub fn is_header(&self, name: &HeaderName) -> bool {
        matches!(self, Self::Header(own) if own == name)
    }

    /// The header that carries the key, if any.
    pub fn header_in(&self, headers: &HeaderMap) -> Option<&HeaderName> {
        let Self::Header(own) = self else { return None };
        let synonyms = SYNONYMS.iter().filter(|_| SYNONYMS.contains(own));
        std::iter::once(own).chain(synonyms).find(|name| headers.contains_key(*name))
    }

    /// Whether the request's head suggests that it has a key, so that its body should be read. A file upload has no key
    /// in its body.
    pub fn is_likely_in<B>(&self, request: &Request<B>) -> bool {
        let is_structured = || {
            let (media_type, _) = fingerprint::media_type(request.headers());
            media_type.ends_with("json") || media_type == form::MEDIA_TYPE
        };
        match self {
            Self::Header(_) => self.header_in(request.headers()).is_some(),
            Self::Json(_) => is_structured(),
            Self::Param(name) => {
                let mut query = form::pairs(request.uri().query().unwrap_or_default().as_bytes());
                is_structured() || query.any(|(found, _)| *found == *name.as_bytes())
            }
        }
    }

    /// `request` needs its body only if the key is not in a header.
    pub fn find(&self, request: &Request<Bytes>, max_len: usize) -> Result<Option<String>, Problem> {
        let invalid = |why: &str| Problem::new(Code::KeyInvalid, format_args!("The key in {self} {why}."));
        let mut found: Vec<Vec<u8>> = match self {
            Self::Header(own) => {
                let name = self.header_in(request.headers()).unwrap_or(own);
                let values = request.headers().get_all(name).iter().map(|value| unquoted(value.as_bytes()));
                values
                    .collect::<Option<_>>()
                    .ok_or_else(|| invalid("starts with a quote but is not a quoted string"))?
            }
            Self::Json(pointer) => {
                if request
                    .headers()
                    .get(http::header::CONTENT_ENCODING)
                    .is_some_and(|coding| coding != "identity")
                {
                    return Err(invalid("cannot be read from a compressed body"));
                }
                // A body that is not text is not JSON, and so has no key.
                let body = encoding::decode(request.body()).unwrap_or_default();
                match json::at_pointer(body.as_bytes(), pointer).filter(|value| value.get() != "null") {
                    Some(value) => {
                        vec![json::scalar_text(value).ok_or_else(|| invalid("is not a string"))?.into()]
                    }
                    None => Vec::new(),
                }
            }
            Self::Param(name) => {
                let is_form = fingerprint::media_type(request.headers()).0 == form::MEDIA_TYPE;
                let query = form::pairs(request.uri().query().unwrap_or_default().as_bytes());
                let pairs = query.chain(form::pairs(if is_form { request.body() } else { b"" }));
                let named = pairs.filter(|(found, _)| **found == *name.as_bytes());
                named.map(|(_, value)| value.unwrap_or_default().into_owned()).collect()
            }
        };
        found.dedup();
        match &found[..] {
            [] => Ok(None),
            [key] if key.is_empty() => Err(invalid("is empty")),
            [key] if !key.iter().all(|byte| (b' '..=b'~').contains(byte)) => {
                Err(invalid("is not all printable ASCII"))
            }
            [key] if key.len() > max_len => {
                Err(invalid(&format!("has {} characters; the limit is {max_len}", key.len())))
            }
            [key] => Ok(Some(String::from_utf8_lossy(key).into_owned())),
            _ => Err(invalid("is given more than once, with different values")),
        }
    }
}

fn unquoted(value: &[u8]) -> Option<Vec<u8>> {
    if !value.starts_with(b"\"") {
        return Some(value.to_vec());
    }
    let item: sfv::Item = sfv::Parser::new(value).parse().ok()?;
    Some(item.bare_item.as_string()?.as_str().into())
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Header(name) => write!(f, "the {name} header"),
            Self::Json(pointer) => write!(f, "the JSON member {pointer}"),
            Self::Param(name) => write!(f, "the parameter {name}"),
        }
    }
}
