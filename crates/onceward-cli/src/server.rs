//! Serving HTTP/1.1 on one port, with limits and a drain.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::Body;
use axum::extract::ConnectInfo;
use http::{Request, Response};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::ServiceExt;
use tower::util::BoxCloneSyncService;

/// Further connections wait in the listen queue.
const MAX_CONNECTIONS: usize = 16 * 1024;
const LISTEN_QUEUE: u32 = 4096;
const MAX_HEAD_BYTES: usize = 64 * 1024;
/// This also ends idle connections, so it is longer than load balancers keep theirs by default.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
/// How long open requests have after a stop. Keyed ones carry on after that, without their clients.
const DRAIN_LIMIT: Duration = Duration::from_secs(30);

/// Whatever answers requests. They carry the client's address as `ConnectInfo<SocketAddr>`.
pub type App = BoxCloneSyncService<Request<Body>, Response<Body>, Infallible>;

/// A connection's place among [`MAX_CONNECTIONS`], in its requests' extensions. A tunnel keeps it.
#[derive(Clone, Debug)]
pub struct Seat {
    _permit: Arc<OwnedSemaphorePermit>,
}

#[derive(Debug)]
pub struct Port {
    listener: TcpListener,
    pub address: SocketAddr,
}

impl Port {
    /// `purpose` names the port in errors.
    pub fn open(purpose: &str, address: SocketAddr) -> Result<Self> {
        let open = || -> std::io::Result<Self> {
            let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
            // On Windows this would let two processes share the port.
            socket.set_reuseaddr(cfg!(unix))?;
            socket.bind(address)?;
            let listener = socket.listen(LISTEN_QUEUE)?;
            Ok(Self { address: listener.local_addr()?, listener })
        };
        open().with_context(|| format!("the {purpose} cannot listen on {address}"))
    }

    pub async fn serve(self, app: App, stop: CancellationToken) {
        let connections = TaskTracker::new();
        let seats = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        let accepting = async {
            while let Ok(seat) = Arc::clone(&seats).acquire_owned().await {
                match self.listener.accept().await {
                    Ok((stream, peer)) => {
                        let connection = serve_connection(
                            stream,
                            peer,
                            Seat { _permit: Arc::new(seat) },
                            app.clone(),
                            stop.child_token(),
                        );
                        connections.spawn(connection);
                    }
                    // Mostly a want of file descriptors, which passes as connections end.
                    Err(error) => {
                        tracing::warn!(%error, "cannot accept a connection");
                        tokio::time::sleep(Duration::from_millis(100)).await;
                    }
                }
            }
        };
        stop.run_until_cancelled(accepting).await;
        drop(self.listener);
        connections.close();
        let _ = tokio::time::timeout(DRAIN_LIMIT, connections.wait()).await;
    }
}

async fn serve_connection(
    stream: TcpStream,
    peer: SocketAddr,
    seat: Seat,
    app: App,
    stop: CancellationToken,
) {
    let _ = stream.set_nodelay(true);
    let service = hyper::service::service_fn(move |mut request: Request<Incoming>| {
        request.extensions_mut().insert(ConnectInfo(peer));
        request.extensions_mut().insert(seat.clone());
        app.clone().oneshot(request.map(Body::new))
    });
    let mut builder = http1::Builder::new();
    builder.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD_BYTES);
    let mut connection = pin!(builder.serve_connection(TokioIo::new(stream), service).with_upgrades());
    if stop.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        let _ = connection.await;
    }
}
