//! What a port hands to the code that answers its requests.

use std::convert::Infallible;
use std::net::SocketAddr;
use std::sync::Arc;

use axum::body::Body;
use http::{HeaderValue, Request, Response};
use tokio::sync::OwnedSemaphorePermit;
use tower::util::BoxCloneSyncService;

/// A service that answers requests. Each request carries its [`Client`] as an extension.
pub type App = BoxCloneSyncService<Request<Body>, Response<Body>, Infallible>;

/// The peer of a connection. It holds the connection's permit, so a WebSocket tunnel that keeps it still counts towards
/// the port's limit.
#[derive(Clone, Debug)]
pub struct Client(Arc<(HeaderValue, OwnedSemaphorePermit)>);

impl Client {
    pub(super) fn new(peer: SocketAddr, permit: OwnedSemaphorePermit) -> Self {
        let address = peer.ip().to_canonical().to_string().try_into().expect("an address is ASCII");
        Self(Arc::new((address, permit)))
    }

    /// Its IP address.
    pub fn address(&self) -> &HeaderValue {
        &self.0.0
    }
}
