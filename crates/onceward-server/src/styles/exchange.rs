//! A request and its answer, as the styles look at them.

use std::collections::BTreeMap;

use bytes::Bytes;
use http::Response;
use serde_json::Value as Json;

#[derive(Debug)]
pub struct Call<'a> {
    pub method: &'a str,
    /// With the path of the provider's URL.
    pub path: String,
    pub query: &'a str,
    pub headers: &'a BTreeMap<String, String>,
    pub body: &'a str,
}

#[derive(Debug)]
pub struct Reply<'a> {
    pub status: u16,
    /// Null if the body is not JSON.
    pub json: Json,
    answer: &'a Response<Bytes>,
}

/// What an answer says. The text is the service's own code or status, or a count.
#[derive(Debug)]
pub enum Meaning {
    /// The effect was already applied under this key.
    Exists,
    /// The first request with this key is still running.
    InFlight,
    /// The key was used for another request.
    Mismatch,
    /// Nothing was done, and the cause affects every request for now, as a rate limit does.
    Temporary(String),
    /// Nothing was done, for a temporary reason that affects only this request.
    NotYet(String),
    /// A later attempt may work, but the service does not say that nothing was done.
    Doubtful(String),
    /// Nothing was done, and that is this request's fault and not an outage.
    Declined(String),
    Partial(String),
    /// The effect has not happened yet, but still may. Sending it again would get the same answer.
    Undecided(String),
}

impl Call<'_> {
    /// Whether the path is one of `endpoints`, such as `payments/*/refunds`, after the API's version.
    pub fn is_to(&self, endpoints: &[&str]) -> bool {
        let is_version = |segment: &str| {
            segment
                .strip_prefix('v')
                .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()))
        };
        endpoints.iter().any(|endpoint| {
            let mut segments = self.path.trim_end_matches('/').rsplit('/');
            let fits = endpoint
                .rsplit('/')
                .all(|wanted| segments.next().is_some_and(|given| wanted == "*" || wanted == given));
            fits && segments.position(is_version).is_none_or(|distance| distance == 0)
        })
    }

    pub fn posts_to(&self, endpoints: &[&str]) -> bool {
        self.method == "POST" && self.is_to(endpoints)
    }

    pub fn ends_with(&self, segment: &str) -> bool {
        self.path.trim_end_matches('/').rsplit('/').next() == Some(segment)
    }

    /// A parameter of the query, or of a form body.
    pub fn param(&self, name: &str) -> Option<&str> {
        self.query
            .split('&')
            .chain(self.body.split('&'))
            .find_map(|pair| pair.strip_prefix(name)?.strip_prefix('='))
    }
}

impl<'a> Reply<'a> {
    pub fn new(answer: &'a Response<Bytes>) -> Self {
        let json = serde_json::from_slice(answer.body()).unwrap_or_default();
        Self { status: answer.status().as_u16(), json, answer }
    }

    /// The text at a JSON pointer, or an empty one.
    pub fn text(&self, pointer: &str) -> &str {
        self.json.pointer(pointer).and_then(Json::as_str).unwrap_or_default()
    }

    /// The values at a JSON pointer, in which `*` is every item or member.
    pub fn all(&self, pointer: &str) -> Vec<&Json> {
        pointer.split('/').skip(1).fold(vec![&self.json], |values, step| {
            let inner = values.into_iter().flat_map(|value| match (value, step) {
                (Json::Array(items), "*") => Vec::from_iter(items),
                (Json::Object(members), "*") => Vec::from_iter(members.values()),
                _ => Vec::from_iter(value.get(step)),
            });
            inner.collect()
        })
    }

    pub fn header(&self, name: &str) -> &str {
        self.answer.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
    }

    /// Whether the body is HTML, as from a proxy.
    pub fn is_a_page(&self) -> bool {
        self.answer.body().windows(5).any(|start| start.eq_ignore_ascii_case(b"<html"))
    }

    /// What the first XML element of this name holds, or an empty text.
    pub fn element(&self, name: &str) -> &str {
        let xml = str::from_utf8(self.answer.body()).unwrap_or_default();
        let content =
            xml.split_once(&format!("<{name}>")).and_then(|(_, rest)| rest.split_once(&format!("</{name}>")));
        content.map_or("", |(content, _)| content.trim())
    }
}

impl Meaning {
    pub fn declined(code: &str) -> Option<Self> {
        Some(Self::Declined(code.to_owned()))
    }

    pub fn temporary(code: &str) -> Option<Self> {
        Some(Self::Temporary(code.to_owned()))
    }

    pub fn not_yet(code: &str) -> Option<Self> {
        Some(Self::NotYet(code.to_owned()))
    }

    pub fn doubtful(code: &str) -> Option<Self> {
        Some(Self::Doubtful(code.to_owned()))
    }

    pub fn undecided(code: &str) -> Option<Self> {
        Some(Self::Undecided(code.to_owned()))
    }

    /// For a batch of `all` items, of which `declined` certainly were not applied.
    pub fn of_batch(declined: usize, all: usize, items: &str) -> Option<Self> {
        let count = format!("{declined} of {all} {items} were declined");
        (declined > 0).then_some(if declined < all { Self::Partial(count) } else { Self::Declined(count) })
    }
}
