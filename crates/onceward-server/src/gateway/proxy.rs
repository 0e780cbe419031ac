//! Passing one request to the upstream, and saying in which phase it failed if it did.

use std::convert::Infallible;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::header::{CONNECTION, HeaderValue, TRANSFER_ENCODING, UPGRADE};
use http::{Request, Response, StatusCode, Version};
use http_body::Body as _;
use hyper::upgrade::{self, OnUpgrade};
use hyper_util::rt::TokioIo;
use onceward::requests::{Problem, RequestKey};
use onceward::transport::{Body, Endpoint};

use super::forwarding::remove_hop_by_hop;
use super::hold::{Hold, Sent};
use crate::listener::Client;

#[derive(Clone, Debug)]
pub struct Proxy {
    upstream: Arc<Endpoint>,
    hold: Hold,
    connect_within: Duration,
}

impl Proxy {
    pub fn new(upstream: &Endpoint, hold: &Hold, timeout: Duration) -> Self {
        // Connecting must time out before the route does, or a request that was never sent would end as unknown. A slow
        // store may already have used up to half of the timeout.
        Self { upstream: Arc::new(upstream.clone()), hold: hold.clone(), connect_within: timeout / 3 }
    }

    async fn forward(self, mut request: Request<Body>) -> Response<Body> {
        let base = self.upstream.url().path().trim_end_matches('/');
        if let Some(path) = request.uri().path_and_query().filter(|_| !base.is_empty()) {
            match format!("{base}{path}").parse() {
                Ok(uri) => *request.uri_mut() = uri,
                Err(_) => return bare(StatusCode::URI_TOO_LONG),
            }
        }
        let client_side = request
            .headers()
            .contains_key(UPGRADE)
            .then(|| (upgrade::on(&mut request), request.extensions_mut().remove::<Client>()));
        if client_side.is_some() {
            request.headers_mut().insert(CONNECTION, HeaderValue::from_static("upgrade"));
        }
        // Unless told, hyper assumes that a GET of unknown length has no body.
        if request.body().size_hint().exact().is_none() {
            request.headers_mut().insert(TRANSFER_ENCODING, HeaderValue::from_static("chunked"));
        }

        let has_key = request.extensions().get::<RequestKey>().is_some();
        let Some((sent, connect_within)) = self.wait_out_hold(has_key).await else {
            return Problem::upstream_unreachable("The upstream is restarting. It is safe to retry.")
                .into_response();
        };
        let mut response = match self.upstream.stream(request, connect_within).await {
            Ok(response) => response,
            Err(failure) => {
                tracing::warn!(%failure, "the upstream gave no answer");
                let problem = if failure.may_have_been_sent() {
                    Problem::outcome_unknown(
                        "The connection to the upstream broke after the request was sent.",
                    )
                } else {
                    Problem::upstream_unreachable("The request was not sent. It is safe to retry.")
                };
                return problem.into_response();
            }
        };
        match client_side.filter(|_| response.status() == StatusCode::SWITCHING_PROTOCOLS) {
            Some(client_side) => drop(tokio::spawn(tunnel(client_side, upgrade::on(&mut response)))),
            None => remove_hop_by_hop(response.headers_mut()),
        }
        if has_key {
            // The layer keeps the answer's head until it has read the body.
            response.extensions_mut().insert(Arc::new(sent));
        }
        // An upstream's HTTP/1.0 must not cost our client its keep-alive.
        *response.version_mut() = Version::HTTP_11;
        response
    }

    /// For a request that began before a hold, and was then delayed by its body or its lock. The wait comes out of its
    /// time to connect, and the rest of that is returned.
    async fn wait_out_hold(&self, has_key: bool) -> Option<(Sent, Duration)> {
        let mut left = self.connect_within;
        loop {
            if let Some(sent) = self.hold.try_send(has_key) {
                return Some((sent, left));
            }
            let started = Instant::now();
            Box::pin(tokio::time::timeout(left, self.hold.opened())).await.ok()?;
            left = left.saturating_sub(started.elapsed());
        }
    }
}

fn bare(status: StatusCode) -> Response<Body> {
    let mut response = Response::new(Body::default());
    *response.status_mut() = status;
    response
}

async fn tunnel((client_side, _permit): (OnUpgrade, Option<Client>), upstream_side: OnUpgrade) {
    if let Ok((client, upstream)) = tokio::try_join!(client_side, upstream_side) {
        let _ = tokio::io::copy_bidirectional(&mut TokioIo::new(client), &mut TokioIo::new(upstream)).await;
    }
}

impl tower::Service<Request<Body>> for Proxy {
    type Response = Response<Body>;
    type Error = Infallible;
    type Future = BoxFuture<'static, Result<Response<Body>, Infallible>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<Body>) -> Self::Future {
        Box::pin(self.clone().forward(request).map(Ok))
    }
}
