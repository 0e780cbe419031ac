//! Verifying webhooks, and signing those that are forwarded.

use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use secrecy::{ExposeSecret, SecretSlice};
use sha2::Sha256;
use subtle::ConstantTimeEq;

use crate::config::consumers::{Consumer, Scheme};
use crate::standard_webhooks;

const DEFAULT_TOLERANCE: Duration = Duration::from_secs(5 * 60);

#[derive(Debug)]
pub struct Signer {
    scheme: Scheme,
    /// Never empty.
    keys: Vec<SecretSlice<u8>>,
    tolerance: Duration,
}

/// The id, timestamp and signatures that a request's headers carry, not yet verified.
#[derive(Default)]
struct Signed<'a> {
    id: &'a str,
    timestamp: Option<&'a str>,
    proofs: Vec<&'a str>,
}

impl Signer {
    /// `None` if the consumer verifies nothing.
    pub fn of(consumer: &Consumer) -> Result<Option<Self>> {
        let Some(verify) = &consumer.verify else { return Ok(None) };
        let secrets = match (verify.scheme, &verify.secret) {
            (Scheme::None, None) => return Ok(None),
            (Scheme::None, Some(_)) => bail!("verify: the scheme \"none\" takes no secret"),
            (_, secrets) => secrets.as_ref().context("verify needs a secret")?,
        };
        let key = |secret: &str| {
            let key = match verify.scheme {
                Scheme::StandardWebhooks => standard_webhooks::key(secret).context("verify")?,
                _ => secret.into(),
            };
            ensure!(!key.is_empty(), "verify: a secret is empty");
            Ok(key.into())
        };
        let keys = secrets.0.iter().map(|secret| key(secret.expose())).collect::<Result<_>>()?;
        Ok(Some(Self {
            scheme: verify.scheme,
            keys,
            tolerance: verify.tolerance.map_or(DEFAULT_TOLERANCE, |span| span.0),
        }))
    }

    /// `now` is in seconds since 1970.
    pub fn verify(&self, headers: &HeaderMap, body: &[u8], now: i64) -> Result<()> {
        let Signed { id, timestamp, proofs } = self.claim(headers)?;
        let is_proven = self.keys.iter().any(|key| {
            let expected = self.proof(key, id, timestamp.unwrap_or_default(), body);
            proofs.iter().any(|proof| proof.as_bytes().ct_eq(expected.as_bytes()).into())
        });
        ensure!(is_proven, "it matches none of the consumer's secrets");
        if let Some(timestamp) = timestamp {
            let off =
                timestamp.parse::<i64>().ok().context("its timestamp is not in whole seconds")?.abs_diff(now);
            ensure!(
                off <= self.tolerance.as_secs(),
                "its timestamp is {off}s from our clock; the limit is {:?}",
                self.tolerance
            );
        }
        Ok(())
    }

    /// The headers that sign `body` with the first secret.
    pub fn sign(&self, id: &str, body: &[u8], now: i64) -> Vec<(&'static str, String)> {
        let now = now.to_string();
        let proof = self.proof(&self.keys[0], id, &now, body);
        match self.scheme {
            Scheme::StandardWebhooks => {
                vec![("webhook-timestamp", now), ("webhook-signature", format!("v1,{proof}"))]
            }
            Scheme::Stripe => vec![("stripe-signature", format!("t={now},v1={proof}"))],
            Scheme::Github => vec![("x-hub-signature-256", format!("sha256={proof}"))],
            Scheme::Bearer | Scheme::None => vec![("authorization", format!("Bearer {proof}"))],
        }
    }

    fn claim<'a>(&self, headers: &'a HeaderMap) -> Result<Signed<'a>> {
        // If a header came twice, the value that was verified might not be the value that is used.
        let header = |name: &str| match Vec::from_iter(headers.get_all(name))[..] {
            [value] => value.to_str().with_context(|| format!("its {name} header is not ASCII")),
            _ => bail!("it needs one {name} header"),
        };
        let tagged = |list: &'a str, separator: char, tag: &str| {
            Vec::from_iter(list.split(separator).filter_map(|part| part.trim().strip_prefix(tag)))
        };
        Ok(match self.scheme {
            Scheme::StandardWebhooks => Signed {
                id: header("webhook-id")?,
                timestamp: Some(header("webhook-timestamp")?),
                proofs: tagged(header("webhook-signature")?, ' ', "v1,"),
            },
            Scheme::Stripe => {
                let list = header("stripe-signature")?;
                let timestamp = tagged(list, ',', "t=").pop().context("its stripe-signature has no t=")?;
                Signed { id: "", timestamp: Some(timestamp), proofs: tagged(list, ',', "v1=") }
            }
            Scheme::Github => {
                Signed { proofs: tagged(header("x-hub-signature-256")?, ',', "sha256="), ..Signed::default() }
            }
            Scheme::Bearer | Scheme::None => {
                let token = header("authorization")?
                    .split_once(' ')
                    .filter(|(word, _)| word.eq_ignore_ascii_case("bearer"));
                Signed { proofs: Vec::from_iter(token.map(|(_, token)| token.trim())), ..Signed::default() }
            }
        })
    }

    fn proof(&self, key: &SecretSlice<u8>, id: &str, timestamp: &str, body: &[u8]) -> String {
        let mac = |before: String| {
            let mac =
                Hmac::<Sha256>::new_from_slice(key.expose_secret()).expect("HMAC takes a key of any length");
            mac.chain_update(before).chain_update(body).finalize().into_bytes()
        };
        match self.scheme {
            Scheme::StandardWebhooks => standard_webhooks::proof(key.expose_secret(), id, timestamp, body),
            Scheme::Stripe => hex::encode(mac(format!("{timestamp}."))),
            Scheme::Github => hex::encode(mac(String::new())),
            Scheme::Bearer | Scheme::None => String::from_utf8_lossy(key.expose_secret()).into_owned(),
        }
    }
}
