//! Serving HTTP/1.1 on one port, with limits and a drain.

mod budget;
mod connection;
mod limits;
mod stall;

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::Body;
use axum::response::IntoResponse;
use http::header::CONNECTION;
use http::{HeaderValue, Request, Response};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use tower::util::BoxCloneSyncService;

pub use self::budget::{Budget, Share};
pub use self::limits::Limits;
use crate::api::problem::Problem;

const LISTEN_QUEUE: u32 = 4096;
/// Connections past the limit that are being told so. More wait their turn in the listen queue.
const MAX_REFUSALS: usize = 32;
/// How long such a connection has to ask, and to read the answer.
const REFUSAL_LIMIT: Duration = Duration::from_millis(500);
/// How long open requests have after a stop. Keyed ones carry on after that, without their clients.
const DRAIN_LIMIT: Duration = Duration::from_secs(30);

/// Whatever answers requests. They carry their [`Client`] as an extension.
pub type App = BoxCloneSyncService<Request<Body>, Response<Body>, Infallible>;

/// Who is on a connection. It holds the connection's place among those of its port, so a tunnel keeps it.
#[derive(Clone, Debug)]
pub struct Client(Arc<(HeaderValue, OwnedSemaphorePermit)>);

impl Client {
    fn new(peer: SocketAddr, seat: OwnedSemaphorePermit) -> Self {
        let address = peer.ip().to_canonical().to_string().try_into().expect("an address is ASCII");
        Self(Arc::new((address, seat)))
    }

    /// Its IP address.
    pub fn address(&self) -> &HeaderValue {
        &self.0.0
    }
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
        let seats = Arc::new(Semaphore::new(Limits::get().connections));
        let refusals = Arc::new(Semaphore::new(MAX_REFUSALS));
        let refusing = App::new(tower::service_fn(refuse));
        let accepting = async {
            loop {
                let (stream, peer) = self.accept().await;
                let serve = |permit, app: &App| {
                    connection::serve(stream, Client::new(peer, permit), app.clone(), stop.child_token())
                };
                // A spent time slice must not pass for a want of seats.
                let seat = tokio::task::coop::unconstrained(Arc::clone(&seats).acquire_owned());
                tokio::select! {
                    biased;
                    Ok(permit) = seat => drop(connections.spawn(serve(permit, &app))),
                    Ok(permit) = Arc::clone(&refusals).acquire_owned() => {
                        metrics::counter!("onceward_connections_refused_total").increment(1);
                        connections.spawn(tokio::time::timeout(REFUSAL_LIMIT, serve(permit, &refusing)));
                    }
                }
            }
        };
        stop.run_until_cancelled(accepting).await;
        drop(self.listener);
        connections.close();
        let _ = tokio::time::timeout(DRAIN_LIMIT, connections.wait()).await;
    }

    async fn accept(&self) -> (TcpStream, SocketAddr) {
        loop {
            match self.listener.accept().await {
                Ok(accepted) => return accepted,
                // Mostly a want of file descriptors, which passes as connections end.
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }
}

async fn refuse(_: Request<Body>) -> Result<Response<Body>, Infallible> {
    Ok(([(CONNECTION, "close")], Problem::overloaded("Too many connections are open.")).into_response())
}
