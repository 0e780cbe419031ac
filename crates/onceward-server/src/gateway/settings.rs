//! Applying a route's settings from the config to the library's layer.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use onceward::IdempotencyLayer as Layer;
use onceward::requests::{Caller, InFlight, Jwt, KeySource, OnDuplicate, OnMismatch};
use onceward::transport::Endpoint;

use super::context::context;
use super::lookup;
use crate::config::gateway::{self as config, Answer, Settings};
use crate::config::values::{self, read_file};
use crate::optional::WithOptional;
use crate::template::Template;

pub fn apply(layer: Layer, settings: &Settings<'_>, upstream: &Endpoint, timeout: Duration) -> Result<Layer> {
    ensure!(
        settings.ttl.is_none_or(|ttl| !ttl.0.is_zero()) && !timeout.is_zero(),
        "ttl and timeout must be more than zero"
    );
    ensure!(settings.scope.is_none_or(|scope| scope.len() <= 100), "scope is over the limit of 100 bytes");
    ensure!(settings.methods.is_none_or(|methods| !methods.is_empty()), "methods is empty");
    ensure!(settings.max_in_flight != Some(&0), "max_in_flight must be more than zero");
    ensure!(settings.max_buffered.is_none_or(|size| size.0 > 0), "max_buffered must be more than zero");
    let nameless =
        matches!(settings.key, Some(config::Key::Json(name) | config::Key::Param(name)) if name.is_empty());
    ensure!(!nameless, "key names no member or parameter");
    let is_error = |status: http::StatusCode| status.is_client_error() || status.is_server_error();
    ensure!(
        settings.not_run.into_iter().flatten().all(|status| is_error(status.0)),
        "not_run takes only 4xx and 5xx statuses"
    );
    let is_credential = |name: &str| matches!(name, "authorization" | "cookie" | "x-api-key");
    ensure!(
        !settings.ignore_headers.into_iter().flatten().any(|name| is_credential(name.0.as_str())),
        "ignore_headers cannot take Authorization, X-API-Key or Cookie; set `caller` instead"
    );

    Ok(layer
        .with_optional(settings.style, |layer, style| layer.style(style.0))
        .timeout(timeout)
        .with_optional(settings.methods, |layer, methods| {
            layer.methods(methods.iter().map(|method| method.0.clone()))
        })
        .with_optional(settings.scope.map(String::as_str), Layer::scope)
        .with_optional(settings.key.map(key), Layer::key)
        .with_optional(settings.required.copied(), Layer::required)
        .with_optional(settings.caller.map(caller).transpose().context("caller")?, Layer::caller)
        .with_optional(settings.ignore_headers, |layer, names| {
            layer.ignore_headers(names.iter().map(|name| name.0.clone()))
        })
        .with_optional(settings.in_flight.map(in_flight), Layer::in_flight)
        .with_optional(settings.wait.map(|wait| wait.0), Layer::wait)
        .with_optional(settings.on_mismatch.map(on_mismatch), Layer::on_mismatch)
        .with_optional(settings.on_duplicate.map(on_duplicate), Layer::on_duplicate)
        .with_optional(settings.on_unknown.copied(), Layer::on_unknown)
        .with_optional(settings.not_run, |layer, statuses| {
            layer.not_run(statuses.iter().map(|status| status.0))
        })
        .with_optional(settings.trust_503.copied(), Layer::trust_503)
        .with_optional(settings.ttl.map(|ttl| ttl.0), Layer::ttl)
        .with_optional(settings.max_request.map(|size| size.0), Layer::max_request)
        .with_optional(settings.max_response.map(|size| size.0), Layer::max_response)
        .with_optional(settings.max_in_flight.copied(), Layer::max_in_flight)
        .with_optional(settings.max_buffered.map(|size| size.0), Layer::max_buffered)
        .with_optional(settings.lock, lock)
        .with_optional(settings.lookup, |layer, config| lookup::add(layer, config, upstream, timeout)))
}

pub fn lock(layer: Layer, name: &Template) -> Layer {
    let name = name.clone();
    layer.lock(move |request| name.id(&context(request)).map_err(|error| format!("{error:#}")))
}

fn key(key: &config::Key) -> KeySource {
    match key {
        config::Key::Header(name) => KeySource::header(name.0.clone()),
        config::Key::Json(pointer) => KeySource::json(pointer),
        config::Key::Param(name) => KeySource::param(name),
    }
}

fn caller(caller: &config::Caller) -> Result<Caller> {
    Ok(match caller {
        config::Caller::Credentials => Caller::default(),
        config::Caller::None => Caller::none(),
        config::Caller::Header(name) => Caller::header(name.0.clone()),
        config::Caller::Cookie(name) => Caller::cookie(name),
        config::Caller::Jwt(settings) => Caller::jwt(jwt(settings).context("jwt")?),
    })
}

/// A key set's URL, and the authorities that are trusted for it.
type KeySetSource = (String, Option<Vec<u8>>);

/// Fetched keys outlive a reload, since their URL may be down just then.
static PUBLISHED_KEYS: Mutex<BTreeMap<KeySetSource, Jwt>> = Mutex::new(BTreeMap::new());

fn jwt(settings: &config::Jwt) -> Result<Jwt> {
    let config::Jwt { jwks_ca_file, claim, issuer, audience, header, cookie, .. } = settings;
    let jwt = match (&settings.secret, &settings.public_key_file, &settings.jwks_file, &settings.jwks_url) {
        (Some(secret), None, None, None) => Jwt::secret(secret.expose().as_bytes())?,
        (None, Some(path), None, None) => Jwt::public_key(&read_file(path)?).context("public_key_file")?,
        (None, None, Some(path), None) => Jwt::key_set(&read_file(path)?).context("jwks_file")?,
        (None, None, None, Some(url)) => {
            let endpoint = values::endpoint(url, jwks_ca_file.as_deref(), None).context("jwks_url")?;
            let is_safe = url.starts_with("https:") || endpoint.url().host().is_some_and(values::is_loopback);
            ensure!(is_safe, "jwks_url must be https://, or anyone on the way could give their own keys");
            let source = (url.clone(), jwks_ca_file.as_deref().map(read_file).transpose()?);
            let mut published = PUBLISHED_KEYS.lock().unwrap_or_else(PoisonError::into_inner);
            published.entry(source).or_insert_with(|| Jwt::key_set_at(endpoint)).clone()
        }
        _ => bail!("give exactly one of secret, public_key_file, jwks_file and jwks_url"),
    };
    ensure!(jwks_ca_file.is_none() || settings.jwks_url.is_some(), "jwks_ca_file needs jwks_url");
    ensure!(header.is_none() || cookie.is_none(), "give header or cookie, not both");
    Ok(jwt
        .with_optional(claim.as_ref(), Jwt::claim)
        .with_optional(issuer.as_ref(), Jwt::issuer)
        .with_optional(audience.as_ref(), Jwt::audience)
        .with_optional(header.as_ref().map(|name| name.0.clone()), Jwt::in_header)
        .with_optional(cookie.as_ref(), Jwt::in_cookie))
}

fn in_flight(choice: &config::InFlight) -> InFlight {
    match choice {
        config::InFlight::Reject => InFlight::Reject,
        config::InFlight::Accept => InFlight::Accept,
        config::InFlight::Wait => InFlight::Wait,
    }
}

fn on_mismatch(choice: &Answer) -> OnMismatch {
    match choice {
        Answer::Reject => OnMismatch::Reject,
        Answer::Replay => OnMismatch::Replay,
    }
}

fn on_duplicate(choice: &Answer) -> OnDuplicate {
    match choice {
        Answer::Reject => OnDuplicate::Reject,
        Answer::Replay => OnDuplicate::Replay,
    }
}
