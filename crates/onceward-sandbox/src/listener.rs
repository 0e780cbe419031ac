//! A loopback port and its accept loop.

use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{anyhow, ensure};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::sync::Semaphore;

use super::state::World;

/// Connections served at once on one port. As many again may wait in the kernel's backlog.
const MAX_CONNECTIONS: u16 = 4096;

/// Accepting fails when descriptors run out, and trying again at once would spin.
const ACCEPT_BACKOFF: Duration = Duration::from_millis(50);

pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
}

impl Listener {
    /// `flag` is the option that set the address, for the error message.
    pub fn bind(address: SocketAddr, flag: &str) -> anyhow::Result<Self> {
        ensure!(
            address.ip().is_loopback(),
            "{flag} {address} is not a loopback address: the sandbox shows its journal to anyone who asks"
        );
        Self::open(address).map_err(|error| {
            anyhow!("cannot listen on {address}: {error}; choose another address with {flag}")
        })
    }

    fn open(address: SocketAddr) -> io::Result<Self> {
        let socket = match address {
            SocketAddr::V4(_) => TcpSocket::new_v4()?,
            SocketAddr::V6(_) => TcpSocket::new_v6()?,
        };
        // On Windows this option would let us take a port that is in use.
        socket.set_reuseaddr(cfg!(unix))?;
        socket.bind(address)?;
        let socket = socket.listen(MAX_CONNECTIONS.into())?;
        Ok(Self { address: socket.local_addr()?, socket })
    }

    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Hands each connection to `handle`, in the background, until the sandbox stops.
    pub fn serve<F>(self, world: &Arc<World>, handle: fn(Arc<World>, TcpStream) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        world.spawn(self.accept(Arc::clone(world), handle));
    }

    async fn accept<F>(self, world: Arc<World>, handle: fn(Arc<World>, TcpStream) -> F)
    where
        F: Future<Output = ()> + Send + 'static,
    {
        let permits = Arc::new(Semaphore::new(MAX_CONNECTIONS.into()));
        while let Ok(permit) = Arc::clone(&permits).acquire_owned().await {
            let Ok((stream, _)) = self.socket.accept().await else {
                tokio::time::sleep(ACCEPT_BACKOFF).await;
                continue;
            };
            // Only latency depends on this.
            let _ = stream.set_nodelay(true);
            let connection = handle(Arc::clone(&world), stream);
            world.spawn(async move {
                connection.await;
                drop(permit);
            });
        }
    }
}
