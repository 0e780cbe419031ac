//! Whose key it is. Two callers may use one key, and neither sees the other's answer.

use std::fmt;
use std::sync::{Arc, Once};

use bytes::Bytes;
use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderMap, HeaderName, Request};

use super::problem::{Code, Problem};
use crate::model::digest::{Digest, Fields};

const API_KEY: HeaderName = HeaderName::from_static("x-api-key");
/// Stripe Connect acts for many accounts under one API key.
const ON_BEHALF_OF: HeaderName = HeaderName::from_static("stripe-account");

type Identify = dyn Fn(&Request<Bytes>) -> Result<Vec<u8>, Problem> + Send + Sync;

/// How to tell who made a request. Only a digest of the identity is stored.
///
/// The default is the credentials: `Authorization`, `X-API-Key` and the cookies together. Those get
/// refreshed between retries, so the same key and request under other credentials is neither run
/// nor replayed: it gets `credential_changed`. Name a stable identity to avoid that. If your service
/// knows its users by anything else, you must name it: they would all count as one caller.
#[derive(Clone, Default)]
pub struct Caller(Kind);

#[derive(Clone, Default)]
enum Kind {
    #[default]
    Credentials,
    ApiKey,
    Named(Arc<Identify>),
}

impl Caller {
    /// All requests come from one caller. Anyone who knows a key and its request gets its answer.
    pub fn none() -> Self {
        Self::named(|_| Ok(Vec::new()))
    }

    /// The value of a header. It must be a secret, or be set by a proxy that clients cannot bypass.
    pub fn header(name: HeaderName) -> Self {
        Self::named(move |request| match Vec::from_iter(request.headers().get_all(&name))[..] {
            [value] if !value.is_empty() => Ok(value.as_bytes().to_vec()),
            _ => Err(missing(format_args!("exactly one {name} header"))),
        })
    }

    /// The value of a cookie.
    pub fn cookie(name: impl Into<String>) -> Self {
        let name = name.into();
        Self::named(move |request| {
            cookie(request.headers(), &name)
                .map(<[u8]>::to_vec)
                .ok_or_else(|| missing(format_args!("the cookie {name}")))
        })
    }

    /// A claim of a verified JSON Web Token, which stays the same when the token is refreshed.
    #[cfg(feature = "jwt")]
    pub fn jwt(jwt: super::Jwt) -> Self {
        Self::named(move |request| jwt.identify(request.headers()))
    }

    /// Whatever `identify` returns, such as a user that an outer layer put in the extensions.
    pub fn from_fn(identify: impl Fn(&Request<Bytes>) -> Option<String> + Send + Sync + 'static) -> Self {
        Self::named(move |request| identify(request).map(Vec::from).ok_or_else(|| missing("a known caller")))
    }

    /// For styles whose clients keep one API key.
    pub(super) fn api_key() -> Self {
        Self(Kind::ApiKey)
    }

    fn named(identify: impl Fn(&Request<Bytes>) -> Result<Vec<u8>, Problem> + Send + Sync + 'static) -> Self {
        Self(Kind::Named(Arc::new(identify)))
    }

    /// The caller's digest, and whether it is of credentials that may be refreshed.
    pub(super) fn identify(&self, request: &Request<Bytes>) -> Result<(Digest, bool), Problem> {
        let headers = request.headers();
        let has_api_key = headers.contains_key(AUTHORIZATION) || headers.contains_key(API_KEY);
        match &self.0 {
            Kind::Named(identify) => Ok((Digest::of("caller", &[&identify(request)?]), false)),
            Kind::ApiKey if has_api_key => {
                Ok((digest("api key", headers, &[AUTHORIZATION, API_KEY, ON_BEHALF_OF], Vec::new()), false))
            }
            Kind::ApiKey | Kind::Credentials => {
                if !has_api_key && !headers.contains_key(COOKIE) {
                    static WARNING: Once = Once::new();
                    WARNING.call_once(|| {
                        tracing::warn!("keyed requests with no credentials count as one caller; set `caller` to say who they are");
                    });
                }
                Ok((
                    digest("credentials", headers, &[AUTHORIZATION, API_KEY], cookies(headers).collect()),
                    true,
                ))
            }
        }
    }
}

pub(super) fn missing(what: impl fmt::Display) -> Problem {
    Problem::new(Code::CallerMissing, format_args!("A request with a key needs {what}."))
}

fn digest(purpose: &str, headers: &HeaderMap, names: &[HeaderName], mut cookies: Vec<&[u8]>) -> Digest {
    let mut fields = Fields::default();
    fields.push(purpose);
    for name in names {
        for value in headers.get_all(name) {
            fields.push(name);
            fields.push(value);
        }
    }
    cookies.sort_unstable();
    for cookie in cookies {
        fields.push(COOKIE);
        fields.push(cookie);
    }
    fields.finish()
}

/// Each `name=value`.
fn cookies(headers: &HeaderMap) -> impl Iterator<Item = &[u8]> {
    let lists = headers.get_all(COOKIE).into_iter();
    lists.flat_map(|list| list.as_bytes().split(|byte| *byte == b';')).map(<[u8]>::trim_ascii)
}

pub(super) fn cookie<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a [u8]> {
    let value = cookies(headers).find_map(|cookie| cookie.strip_prefix(name.as_bytes())?.strip_prefix(b"="));
    value.filter(|value| !value.is_empty())
}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Caller").finish_non_exhaustive()
    }
}
