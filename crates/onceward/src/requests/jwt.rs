//! Callers named by a verified JSON Web Token.

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use http::header::AUTHORIZATION;
use http::{HeaderMap, HeaderName};
use jsonwebtoken::{DecodingKey, Validation};
use onceward_util::json;
use serde_json::value::RawValue;

use super::code::Code;
use super::cookies;
use super::key_set::KeySet;
use super::problem::Problem;
#[cfg(feature = "http-client")]
use super::published::Published;
use crate::error::{Error, Result};
use crate::model::digest::Digest;
#[cfg(feature = "http-client")]
use crate::transport::Endpoint;

/// How to verify a token, and which claim names the caller.
///
/// The token is read from `Authorization: Bearer …`. It must have an `exp`, which like `nbf` is
/// allowed a minute's leeway. Only algorithms of the key's own family are accepted.
#[derive(Clone)]
pub struct Jwt {
    keys: Source,
    claim: String,
    issuer: Option<String>,
    audience: Option<String>,
    carrier: Carrier,
}

#[derive(Clone)]
enum Source {
    Fixed(KeySet),
    #[cfg(feature = "http-client")]
    Published(Arc<Published>),
}

#[derive(Clone)]
enum Carrier {
    Header(HeaderName),
    Cookie(String),
}

impl Jwt {
    /// For tokens signed with a shared secret (HS256, HS384, HS512).
    pub fn secret(secret: &[u8]) -> Result<Self> {
        let key = DecodingKey::from_secret(secret).ok().filter(|_| !secret.is_empty());
        Ok(Self::with(Source::Fixed(KeySet::one(key.ok_or_else(|| Error::invalid("the secret is empty"))?))))
    }

    /// For tokens signed with the RSA, ECDSA or Ed25519 key whose public half is in `pem`.
    pub fn public_key(pem: &[u8]) -> Result<Self> {
        let key = DecodingKey::from_rsa_pem(pem)
            .or_else(|_| DecodingKey::from_ec_pem(pem))
            .or_else(|_| DecodingKey::from_ed_pem(pem))
            .map_err(|_| Error::invalid("it is not an RSA, ECDSA or Ed25519 public key in PEM form"))?;
        Ok(Self::with(Source::Fixed(KeySet::one(key))))
    }

    /// For tokens signed with any key of a JSON Web Key Set.
    pub fn key_set(json: &[u8]) -> Result<Self> {
        Ok(Self::with(Source::Fixed(KeySet::read(json)?)))
    }

    /// For tokens signed with any public key of the JSON Web Key Set at this endpoint's URL.
    ///
    /// The set is fetched for the first token, when it is 5 minutes old, and for a token whose key id it lacks. If a
    /// fetch fails, the last set stays in use, and a token that it cannot judge gets a 503.
    #[cfg(feature = "http-client")]
    pub fn key_set_at(endpoint: Endpoint) -> Self {
        Self::with(Source::Published(Arc::new(Published::new(endpoint))))
    }

    fn with(keys: Source) -> Self {
        let carrier = Carrier::Header(AUTHORIZATION);
        Self { keys, claim: "sub".to_owned(), issuer: None, audience: None, carrier }
    }

    /// The claim that names the caller, within its issuer. The default is `sub`.
    #[must_use]
    pub fn claim(self, claim: impl Into<String>) -> Self {
        Self { claim: claim.into(), ..self }
    }

    /// Requires this `iss`.
    #[must_use]
    pub fn issuer(self, issuer: impl Into<String>) -> Self {
        Self { issuer: Some(issuer.into()), ..self }
    }

    /// Requires this `aud`. Without it, a replay needs the `aud` of the first request's token.
    #[must_use]
    pub fn audience(self, audience: impl Into<String>) -> Self {
        Self { audience: Some(audience.into()), ..self }
    }

    /// Reads the token from this header.
    #[must_use]
    pub fn in_header(self, name: HeaderName) -> Self {
        Self { carrier: Carrier::Header(name), ..self }
    }

    /// Reads the token from this cookie.
    #[must_use]
    pub fn in_cookie(self, name: impl Into<String>) -> Self {
        Self { carrier: Carrier::Cookie(name.into()), ..self }
    }

    /// Fetches the keys, if the request's token needs that.
    pub(super) async fn prepare(&self, headers: &HeaderMap) -> Result<(), Problem> {
        #[cfg(feature = "http-client")]
        if let Source::Published(published) = &self.keys
            && let Some(Ok(header)) = self.token(headers).map(jsonwebtoken::decode_header)
        {
            return Box::pin(published.prepare(header.kid.as_deref())).await;
        }
        let _ = headers;
        Ok(())
    }

    fn token<'a>(&self, headers: &'a HeaderMap) -> Option<&'a [u8]> {
        match &self.carrier {
            Carrier::Header(name) => headers.get(name)?.as_bytes().rsplit(|byte| *byte == b' ').next(),
            Carrier::Cookie(name) => cookies::value(headers, name),
        }
    }

    /// The caller, and the token's audience unless one is required.
    pub(super) fn identify(&self, headers: &HeaderMap) -> Result<(Digest, Option<Vec<u8>>), Problem> {
        let token = self.token(headers);
        let claims =
            self.verify(token.ok_or_else(|| Problem::caller_missing("a token"))?).map_err(|why| {
                Problem::new(Code::TokenInvalid, format_args!("The token is not valid: {why}."))
            })?;
        let text = |name: &str| claims.get(name).and_then(|value| json::scalar_text(value));
        let subject = text(&self.claim).filter(|subject| !subject.is_empty());
        let subject = subject
            .ok_or_else(|| Problem::caller_missing(format_args!("a token with the claim {}", self.claim)))?;
        let caller = Digest::of("token", &[text("iss").unwrap_or_default().as_bytes(), subject.as_bytes()]);
        let audience = claims.get("aud").filter(|_| self.audience.is_none());
        Ok((caller, audience.and_then(|audience| json::canonical(audience.get().as_bytes()))))
    }

    fn verify(&self, token: &[u8]) -> Result<HashMap<String, Box<RawValue>>, String> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| "it is not a JWT")?;
        let mut validation = Validation::new(header.alg);
        validation.validate_nbf = true;
        validation.validate_aud = self.audience.is_some();
        if let Some(audience) = &self.audience {
            validation.set_audience(&[audience]);
            validation.required_spec_claims.insert("aud".to_owned());
        }
        if let Some(issuer) = &self.issuer {
            validation.set_issuer(&[issuer]);
            validation.required_spec_claims.insert("iss".to_owned());
        }
        let mut verified = Err("no configured key matches its key id and algorithm".to_owned());
        let keys = match &self.keys {
            Source::Fixed(keys) => keys.clone(),
            #[cfg(feature = "http-client")]
            Source::Published(published) => published.keys(),
        };
        for key in keys.named(header.kid.as_deref()) {
            if verified.is_err() && key.family().algorithms().contains(&header.alg) {
                let decoded = jsonwebtoken::decode(token, key, &validation);
                verified = decoded.map(|data| data.claims).map_err(|error| error.to_string());
            }
        }
        verified
    }
}

impl fmt::Debug for Jwt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Jwt").field("claim", &self.claim).finish_non_exhaustive()
    }
}
