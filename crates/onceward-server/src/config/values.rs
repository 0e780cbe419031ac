//! The kinds of value that settings have. Each is checked as it is read, so that an error can give the line number.

use std::fmt::Display;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

use anyhow::{Context, Result};
use http::Method;
use onceward::transport::Endpoint;
use secrecy::{ExposeSecret, SecretString};
use serde::de::{Deserialize, Deserializer};

use crate::from_text::{deserialize_from_text, from_text};
use crate::optional::WithOptional;

deserialize_from_text!(Span, Size, Memory, Address, Verb, Secret);

/// Another crate's type, read through its `FromStr`.
#[derive(Clone, Debug)]
pub struct Parsed<T>(pub T);

impl<'de, T: FromStr<Err: Display>> Deserialize<'de> for Parsed<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        from_text(deserializer).map(Self)
    }
}

/// A duration such as `500ms`, `24h` or `15 days`.
#[derive(Clone, Copy, Debug)]
pub struct Span(pub Duration);

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().parse::<f64>().is_ok() {
            return Err(format!("{text} needs a unit, as in \"{text}s\", \"{text}m\" or \"{text}h\""));
        }
        // humantime reads `M` as months, but most people mean minutes.
        if text.split(|c: char| !c.is_alphabetic()).any(|unit| unit == "M") {
            return Err(format!("in {text:?}, M could be minutes or months; write \"min\" or \"months\""));
        }
        // humantime panics on some sums near 2^64.
        if text.split(|c: char| !c.is_ascii_digit() && c != ' ').any(|digits| digits.len() > 12) {
            return Err(format!("{text:?} has a number of over 12 digits"));
        }
        let duration = humantime::parse_duration(&text.trim().to_lowercase());
        duration
            .map(Self)
            .map_err(|error| format!("{text:?} is not a duration such as \"30s\" or \"24h\": {error}"))
    }
}

/// A number of bytes, such as `8MiB`.
#[derive(Clone, Copy, Debug)]
pub struct Size<const MAX: u64 = { 256 << 20 }>(pub usize);

/// A memory limit that many bodies share.
pub type Memory = Size<{ 1 << 40 }>;

impl<const MAX: u64> FromStr for Size<MAX> {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text.trim().parse::<f64>().is_ok() {
            return Err(format!("{text} needs a unit, as in \"{text}B\", \"{text}KiB\" or \"{text}MiB\""));
        }
        match text.trim().parse::<bytesize::ByteSize>() {
            Ok(size) if size.0 <= MAX => Ok(Self(size.0.try_into().unwrap_or(usize::MAX))),
            Ok(_) => Err(format!("{text} is over the limit of {}MiB", MAX >> 20)),
            Err(_) => Err(format!("{text:?} is not a size such as \"64KiB\" or \"8MiB\"")),
        }
    }
}

/// An address to listen on.
#[derive(Clone, Copy, Debug)]
pub struct Address(pub SocketAddr);

impl FromStr for Address {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let address = text.to_socket_addrs().ok().and_then(|found| found.min_by_key(SocketAddr::is_ipv6));
        address.map(Self).ok_or_else(|| format!("{text:?} is not an address such as \"127.0.0.1:8080\""))
    }
}

/// An HTTP method in any letter case. Only standard methods are allowed, because a typo would protect nothing.
#[derive(Clone, Debug)]
pub struct Verb(pub Method);

impl FromStr for Verb {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let known = [Method::POST, Method::PATCH, Method::PUT, Method::DELETE, Method::GET];
        let method = known.into_iter().find(|method| method.as_str().eq_ignore_ascii_case(text));
        method.map(Self).ok_or_else(|| format!("{text:?} is not one of POST, PATCH, PUT, DELETE and GET"))
    }
}

/// Text that may hold a credential, and so never shows in `Debug`.
#[derive(Clone, Debug)]
pub struct Secret(SecretString);

impl Secret {
    pub fn expose(&self) -> &str {
        self.0.expose_secret()
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl FromStr for Secret {
    type Err = std::convert::Infallible;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(text.into())
    }
}

pub fn read_file(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// The server at `url`, with the settings `ca_file` and `idle_timeout` that go with one.
pub fn endpoint(url: &str, ca_file: Option<&Path>, idle_timeout: Option<Span>) -> Result<Endpoint> {
    let mut endpoint = Endpoint::new(url)?;
    if let Some(path) = ca_file {
        endpoint =
            endpoint.trust(&read_file(path)?).with_context(|| format!("ca_file {}", path.display()))?;
    }
    Ok(endpoint.with_optional(idle_timeout.map(|timeout| timeout.0), Endpoint::idle_timeout))
}

pub fn is_loopback(host: &str) -> bool {
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host.eq_ignore_ascii_case("localhost") || address.is_ok_and(|address| address.is_loopback())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_day_agree() {
        for text in ["24h", "24 hours", "24 Hours", " 24H ", "1d", "1 day", "23h 60m", "1440 min", "86400s"] {
            assert_eq!(text.parse::<Span>().unwrap().0, Duration::from_hours(24), "{text}");
        }
    }
}
