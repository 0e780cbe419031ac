//! The gateway: the library's layer around a small reverse proxy.

mod context;
mod forwarding;
pub mod hold;
mod identity;
mod lookup;
mod pattern;
mod proxy;
mod routes;
mod settings;
mod table;

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::Body;
use futures_util::{FutureExt, TryFutureExt};
use http::{Request, Uri};
use onceward::transport::Endpoint;
use onceward::{IdempotencyLayer, KeyStore};
use tower::ServiceExt;

use self::forwarding::Forwarding;
use self::hold::Hold;
use self::routes::Routes;
pub use self::table::Table;
use crate::config::gateway::Gateway;
use crate::config::values;
use crate::listener::App;
use crate::traces;

pub fn endpoint(config: &Gateway) -> Result<Endpoint> {
    values::endpoint(&config.upstream, config.ca_file.as_deref(), config.idle_timeout)
        .context("gateway.upstream")
}

pub fn app(config: &Gateway, keys: &KeyStore, lease: Duration, hold: &Hold) -> Result<App> {
    let upstream = endpoint(config)?;
    anyhow::ensure!(upstream.url().query().is_none(), "gateway.upstream must not have a query");
    let is_own_address =
        upstream.url().authority().is_some_and(|address| *address == *config.listen.0.to_string());
    anyhow::ensure!(
        !is_own_address,
        "the gateway would be its own upstream at {}; listen on another port",
        config.listen.0
    );
    let forwarding = Forwarding {
        // An HTTPS upstream is usually a shared server that routes by `Host`, so it needs its own name there.
        preserve_host: config.preserve_host.unwrap_or(upstream.url().scheme_str() == Some("http")),
        trust_forwarded: config.trust_forwarded,
    };
    let routes = Arc::new(Routes::new(
        config,
        &IdempotencyLayer::new(keys).lease(lease).api(api(config)?),
        &upstream,
        hold,
    )?);
    let hold = hold.clone();
    let app = App::new(tower::service_fn(move |mut request: Request<Body>| {
        // This comes before the layer, so that the layer sees the same headers as the upstream.
        forwarding.rewrite(&mut request);
        let answering =
            routes.choose(&mut request).oneshot(request).map_ok(|response| response.map(Body::new));
        if hold.is_open() {
            return answering.left_future();
        }
        let hold = hold.clone();
        Box::pin(async move { hold.opened().then(|()| answering).await }).right_future()
    }));
    Ok(traces::served(app))
}

/// The name of the API behind the gateway: `api`, or else the upstream's address. This is stored.
pub fn api(config: &Gateway) -> Result<String> {
    config.api.clone().map_or_else(|| address(config), Ok)
}

/// The upstream's host, port and path, normalised so that equivalent URLs give the same text.
pub fn address(config: &Gateway) -> Result<String> {
    let endpoint = Endpoint::new(&config.upstream)?;
    let upstream = endpoint.url();
    let host = upstream.host().unwrap_or_default().trim_end_matches('.').to_ascii_lowercase();
    let host = if matches!(&*host, "127.0.0.1" | "[::1]") { "localhost" } else { &host };
    Ok(format!("{host}:{}{}", port(upstream), upstream.path().trim_end_matches('/')))
}

fn port(url: &Uri) -> u16 {
    url.port_u16().unwrap_or(if url.scheme_str() == Some("https") { 443 } else { 80 })
}
