//! One client's connection, from its first byte to its last.

use std::pin::Pin;
use std::time::Duration;

use axum::body::Body;
use futures_util::TryFutureExt;
use http::Request;
use http::header::{CONNECTION, HeaderValue};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio_util::sync::CancellationToken;
use tower::ServiceExt;

use super::client::Client;
use super::limits::Limits;
use super::stall::Watched;
use super::switch::{Draining, Switch};

const MAX_HEAD_BYTES: usize = 64 * 1024;
/// How long a client may go on sending after our last answer.
const LINGER_LIMIT: Duration = Duration::from_secs(2);

pub(super) async fn serve(
    stream: TcpStream,
    client: Client,
    app: Switch,
    draining: Draining,
    stop: CancellationToken,
) {
    let &Limits { head_timeout, client_timeout, .. } = Limits::get();
    let _ = stream.set_nodelay(true);
    let _permit_while_lingering = client.clone();
    let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(client.clone());
        let is_last = draining.has_begun();
        let answering = app.app().oneshot(request.map(|body| Body::new(Watched::new(body, client_timeout))));
        answering.map_ok(move |mut response| {
            // A client that is told to go cannot be caught mid-request by the closing of its idle connection.
            if is_last {
                response.headers_mut().entry(CONNECTION).or_insert(HeaderValue::from_static("close"));
            }
            response
        })
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(head_timeout).max_buf_size(MAX_HEAD_BYTES);
    let stream = TokioIo::new(Watched::new(stream, client_timeout));
    let mut connection = builder.serve_connection(stream, service).with_upgrades();
    if stop.run_until_cancelled(&mut connection).await.is_none() {
        Pin::new(&mut connection).graceful_shutdown();
        let _ = connection.await;
    } else if let Some(stream) = connection.into_parts().map(|parts| parts.io.into_inner()) {
        stop.run_until_cancelled(tokio::time::timeout(LINGER_LIMIT, linger(stream))).await;
    }
}

/// Reads and discards what the client still sends. Closing with unread bytes resets the connection, and a client that
/// got an error partway through its body would lose that answer.
async fn linger(mut stream: Watched<TcpStream>) {
    let _ = stream.shutdown().await;
    let _ = tokio::io::copy(&mut stream, &mut tokio::io::sink()).await;
}
