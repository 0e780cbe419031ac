//! Accepting connections on one port, up to its limit.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result};
use axum::body::Body;
use axum::response::IntoResponse;
use futures_util::future::BoxFuture;
use http::header::CONNECTION;
use http::{Request, Response};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::client::{App, Client};
use super::connection;
use super::limits::{Limits, MAX_EXCESS_CONNECTIONS};
use super::problem::Problem;
use super::switch::{Draining, Switch};

const LISTEN_QUEUE: u32 = 4096;
/// How long a connection over the limit has to send its request and read the 503.
const EXCESS_TIME_LIMIT: Duration = Duration::from_millis(500);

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

    /// Serves until `stop`, and then until the open requests have been answered.
    ///
    /// Boxed, so that the HTTP server is compiled in this crate. The binary's own crate is optimised less.
    pub fn serve(self, app: Switch, draining: Draining, stop: CancellationToken) -> BoxFuture<'static, ()> {
        Box::pin(self.accept_until(app, draining, stop))
    }

    async fn accept_until(self, app: Switch, draining: Draining, stop: CancellationToken) {
        let connections = TaskTracker::new();
        let permits = Arc::new(Semaphore::new(Limits::get().connections));
        let excess = Arc::new(Semaphore::new(MAX_EXCESS_CONNECTIONS));
        let overloaded_app = Switch::new(App::new(tower::service_fn(answer_overloaded)));
        let accepting = async {
            loop {
                let (stream, peer) = self.accept().await;
                let serve = |permit, app: &Switch| {
                    connection::serve(
                        stream,
                        Client::new(peer, permit),
                        app.clone(),
                        draining.clone(),
                        stop.child_token(),
                    )
                };
                // Without `unconstrained`, a task that had used up its tokio budget would look as if no permit were
                // free.
                let permit = tokio::task::coop::unconstrained(Arc::clone(&permits).acquire_owned());
                tokio::select! {
                    biased;
                    Ok(permit) = permit => drop(connections.spawn(serve(permit, &app))),
                    Ok(permit) = Arc::clone(&excess).acquire_owned() => {
                        metrics::counter!("onceward_connections_refused_total").increment(1);
                        connections.spawn(tokio::time::timeout(EXCESS_TIME_LIMIT, serve(permit, &overloaded_app)));
                    }
                }
            }
        };
        stop.run_until_cancelled(accepting).await;
        drop(self.listener);
        connections.close();
        connections.wait().await;
    }

    async fn accept(&self) -> (TcpStream, SocketAddr) {
        loop {
            match self.listener.accept().await {
                Ok(accepted) => return accepted,
                // Usually the process is out of file descriptors, and recovers as connections close.
                Err(error) => {
                    tracing::warn!(%error, "cannot accept a connection");
                    tokio::time::sleep(Duration::from_millis(100)).await;
                }
            }
        }
    }
}

async fn answer_overloaded(_: Request<Body>) -> Result<Response<Body>, Infallible> {
    Ok(([(CONNECTION, "close")], Problem::overloaded("Too many connections are open.")).into_response())
}
