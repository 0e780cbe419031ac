//! `[gateway]` and `[[gateway.routes]]`.

use std::path::PathBuf;

use anyhow::Context;
use http::{HeaderName, StatusCode};
use onceward::requests::Style;
use serde::Deserialize;

use super::values::{Address, Memory, Parsed, Secret, Size, Span, Verb};
use crate::template::Template;

/// Declares `Settings`, and gives each listed struct the same fields beside its own.
///
/// Serde's `flatten` would do this, but it loses both unknown settings and line numbers.
macro_rules! with_settings {
    (@settings { $($field:ident: $kind:ty,)+ }) => {
        #[derive(Debug)]
        pub struct Settings<'a> { $(pub $field: Option<&'a $kind>,)+ }
    };
    (@section $name:ident { $($own:tt)* } { $($field:ident: $kind:ty,)+ }) => {
        #[derive(Debug, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct $name { $($own)* $($field: Option<$kind>,)+ }

        impl $name {
            pub fn settings(&self) -> Settings<'_> {
                Settings { $($field: self.$field.as_ref(),)+ }
            }
        }
    };
    ($shared:tt $($name:ident $own:tt)+) => {
        with_settings!(@settings $shared);
        $(with_settings!(@section $name $own $shared);)+
    };
}

with_settings! {
    {
        methods: Vec<Verb>,
        style: Parsed<Style>,
        scope: String,
        key: Key,
        required: bool,
        caller: Caller,
        ignore_headers: Vec<Parsed<HeaderName>>,
        in_flight: InFlight,
        wait: Span,
        on_mismatch: Answer,
        on_duplicate: Answer,
        on_unknown: onceward::OnUnknown,
        not_run: Vec<Parsed<StatusCode>>,
        trust_503: bool,
        lock: Template,
        lookup: Lookup,
        ttl: Span,
        timeout: Span,
        max_request: Size,
        max_response: Size,
        max_in_flight: usize,
        max_buffered: Memory,
    }
    Gateway {
        #[serde(default = "default_listen")]
        pub listen: Address,
        pub upstream: String,
        pub api: Option<String>,
        pub store: Option<Secret>,
        #[serde(default)]
        pub accept_lost_keys: bool,
        pub ca_file: Option<PathBuf>,
        pub idle_timeout: Option<Span>,
        pub preserve_host: Option<bool>,
        #[serde(default)]
        pub trust_forwarded: bool,
        #[serde(default)]
        pub routes: Vec<Route>,
    }
    Route {
        pub path: String,
    }
}

fn default_listen() -> Address {
    Address(([127, 0, 0, 1], 8080).into())
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Header(Parsed<HeaderName>),
    Json(String),
    Param(String),
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Caller {
    Credentials,
    None,
    Header(Parsed<HeaderName>),
    Cookie(String),
    Jwt(Box<Jwt>),
}

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Jwt {
    pub secret: Option<Secret>,
    pub public_key_file: Option<PathBuf>,
    pub jwks_file: Option<PathBuf>,
    pub jwks_url: Option<String>,
    pub jwks_ca_file: Option<PathBuf>,
    pub claim: Option<String>,
    pub issuer: Option<String>,
    pub audience: Option<String>,
    pub header: Option<Parsed<HeaderName>>,
    pub cookie: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InFlight {
    Reject,
    Accept,
    Wait,
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Answer {
    Reject,
    Replay,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lookup {
    pub path: Template,
    pub after: Option<Span>,
    pub found: Template,
    pub absent: Option<Template>,
}

impl Gateway {
    /// A gateway from command-line flags. `caller` is `none`, `header:NAME` or `cookie:NAME`.
    pub fn from_flags(
        upstream: &str,
        listen: Option<Address>,
        caller: Option<&str>,
        scope: Option<&str>,
    ) -> anyhow::Result<Self> {
        let mut gateway: Self =
            toml::Table::from_iter([("upstream".to_owned(), upstream.into())]).try_into()?;
        gateway.listen = listen.unwrap_or(gateway.listen);
        gateway.scope = scope.map(str::to_owned);
        gateway.caller = match caller.map(|caller| caller.split_once([':', '=']).ok_or(caller)) {
            None => None,
            Some(Err("none")) => Some(Caller::None),
            Some(Ok(("cookie", name))) => Some(Caller::Cookie(name.to_owned())),
            Some(Ok(("header", name)) | Err(name)) => {
                Some(Caller::Header(Parsed(name.trim().parse().context("--caller does not name a header")?)))
            }
            Some(_) => anyhow::bail!("--caller must be none, header:NAME or cookie:NAME"),
        };
        Ok(gateway)
    }

    pub(super) fn hazards(&self) -> Vec<String> {
        let routes = self.routes.iter().map(|route| (format!("route {}", route.path), route.settings()));
        let mut hazards = Vec::new();
        if self.lookup.is_some() {
            hazards.push(
                "gateway.lookup is asked about every request that has no route; a kind of request that it \
                 cannot find runs twice"
                    .to_owned(),
            );
        }
        for (name, settings) in std::iter::once(("gateway".to_owned(), self.settings())).chain(routes) {
            if settings.style.is_some_and(|style| style.0 == Style::Ec2)
                && settings.caller.or(self.caller.as_ref()).is_none()
            {
                hazards.push(format!(
                    "{name}: a SigV4 signature changes with each try, so retries will get \
                     an error until `caller` is set"
                ));
            }
            if settings.trust_503 == Some(&true) {
                hazards.push(format!(
                    "{name}: trust_503 runs a request again after any 503, even one from a proxy whose \
                     connection broke mid-request"
                ));
            }
            if settings.on_unknown == Some(&onceward::OnUnknown::Repeat) {
                hazards.push(format!(
                    "{name}: on_unknown = \"repeat\" runs a request again that may already have run"
                ));
            }
        }
        hazards
    }
}
