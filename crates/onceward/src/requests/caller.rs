//! Identifying a request's caller. Two callers may use the same key, and neither sees the other's answer.

use std::fmt;
use std::sync::Arc;

use bytes::Bytes;
use http::header::{AUTHORIZATION, COOKIE};
use http::{HeaderMap, HeaderName, Request};

use super::cookies;
#[cfg(feature = "jwt")]
use super::jwt::Jwt;
use super::problem::Problem;
use crate::model::digest::{Digest, Fields};

const API_KEY: HeaderName = HeaderName::from_static("x-api-key");
/// Stripe Connect acts for many accounts under one API key.
pub(super) const ON_BEHALF_OF: [HeaderName; 2] = [STRIPE_ACCOUNT, HeaderName::from_static("stripe-context")];
const STRIPE_ACCOUNT: HeaderName = HeaderName::from_static("stripe-account");

type Identify = dyn Fn(&Request<Bytes>) -> Result<Vec<u8>, Problem> + Send + Sync;

/// How to tell who made a request. Only a digest of the identity is stored.
///
/// By default any header or cookie may be a credential, unless it is known not to be, like those of tracing, proxies
/// and analytics. Credentials get refreshed between retries, so the same key and request with other credentials is
/// neither run nor replayed: it gets `credential_changed`. Name a stable identity to avoid that. You must name one if
/// no header shows the user, as with a client certificate.
#[derive(Clone, Default)]
pub struct Caller(Kind);

#[derive(Clone, Default)]
enum Kind {
    #[default]
    Credentials,
    ApiKey,
    Named(Arc<Identify>),
    #[cfg(feature = "jwt")]
    Jwt(Arc<Jwt>),
}

/// Who made a request.
pub(super) struct Identity {
    pub digest: Digest,
    pub basis: Basis,
    /// The digest that release 0.1 made, if that differs.
    pub v1_caller: Option<Digest>,
    /// The token's audience. A token that was meant for another service must not get a replay.
    pub audience: Option<Vec<u8>>,
}

#[derive(Clone, Copy, Eq, PartialEq)]
pub(super) enum Basis {
    /// The route has a `caller` setting, so the identity stays the same between retries.
    Name,
    Credentials,
    ApiKey,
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
            _ => Err(Problem::caller_missing(format_args!("exactly one {name} header"))),
        })
    }

    /// The value of a cookie.
    pub fn cookie(name: impl Into<String>) -> Self {
        let name = name.into();
        Self::named(move |request| {
            cookies::value(request.headers(), &name)
                .map(<[u8]>::to_vec)
                .ok_or_else(|| Problem::caller_missing(format_args!("the cookie {name}")))
        })
    }

    /// A claim of a verified JSON Web Token, which stays the same when the token is refreshed.
    #[cfg(feature = "jwt")]
    pub fn jwt(jwt: Jwt) -> Self {
        Self(Kind::Jwt(Arc::new(jwt)))
    }

    /// Whatever `identify` returns, such as a user that an outer layer put in the extensions.
    pub fn from_fn(identify: impl Fn(&Request<Bytes>) -> Option<String> + Send + Sync + 'static) -> Self {
        Self::named(move |request| {
            identify(request).map(Vec::from).ok_or_else(|| Problem::caller_missing("a known caller"))
        })
    }

    /// For styles whose clients have an API key.
    pub(super) fn api_key() -> Self {
        Self(Kind::ApiKey)
    }

    fn named(identify: impl Fn(&Request<Bytes>) -> Result<Vec<u8>, Problem> + Send + Sync + 'static) -> Self {
        Self(Kind::Named(Arc::new(identify)))
    }

    /// Does what [`identify`](Self::identify) would have to wait for.
    pub(super) async fn prepare(&self, headers: &HeaderMap) -> Result<(), Problem> {
        #[cfg(feature = "jwt")]
        if let Kind::Jwt(jwt) = &self.0 {
            return jwt.prepare(headers).await;
        }
        let _ = headers;
        Ok(())
    }

    pub(super) fn identify(&self, request: &Request<Bytes>) -> Result<Identity, Problem> {
        let headers = request.headers();
        let (digest, basis, v1_caller) = match &self.0 {
            Kind::Named(identify) => (Digest::of("caller", &[&identify(request)?]), Basis::Name, None),
            #[cfg(feature = "jwt")]
            Kind::Jwt(jwt) => {
                let (subject, audience) = jwt.identify(headers)?;
                let digest = Digest::of("caller", &[&subject.0]);
                return Ok(Identity { digest, basis: Basis::Name, v1_caller: None, audience });
            }
            Kind::ApiKey if headers.contains_key(AUTHORIZATION) || headers.contains_key(API_KEY) => (
                digest("api key", headers, &[AUTHORIZATION, API_KEY, STRIPE_ACCOUNT], &[]),
                Basis::ApiKey,
                None,
            ),
            Kind::ApiKey | Kind::Credentials => {
                let with =
                    |cookies: &[&[u8]]| digest("credentials", headers, &[AUTHORIZATION, API_KEY], cookies);
                let (identifying, all) = (cookies::identifying(headers), cookies::all(headers));
                (with(&identifying), Basis::Credentials, (all.len() > identifying.len()).then(|| with(&all)))
            }
        };
        Ok(Identity { digest, basis, v1_caller, audience: None })
    }
}

fn digest(purpose: &str, headers: &HeaderMap, names: &[HeaderName], cookies: &[&[u8]]) -> Digest {
    let mut fields = Fields::default();
    fields.push(purpose);
    for name in names {
        for value in headers.get_all(name) {
            fields.push(name);
            fields.push(value);
        }
    }
    for cookie in cookies {
        fields.push(COOKIE);
        fields.push(cookie);
    }
    fields.finish()
}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Caller").finish_non_exhaustive()
    }
}
