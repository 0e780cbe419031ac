//! A connection whose incoming frames pass through the [`Sanitizer`].
//!
//! lapin takes its socket's type from its runtime, so [`Piped`] wraps Tokio with an in-memory pipe as the socket.

use std::io;
use std::net::SocketAddr;
use std::time::{Duration, Instant};

use async_rs::traits::{Executor, Reactor, RuntimeKit};
use async_rs::util::Task;
use async_rs::{Runtime, Tokio};
use futures_util::{AsyncRead, AsyncWrite, Stream};
use lapin::tcp::{AMQPUriTcpExt, AsyncTcpStream, OwnedTLSConfig};
use lapin::uri::AMQPUri;
use lapin::{Connection, ConnectionProperties};
use tokio::io::{AsyncReadExt, AsyncWriteExt, BufReader, DuplexStream};
use tokio_util::compat::{Compat, FuturesAsyncReadCompatExt, TokioAsyncReadCompatExt};

use super::sanitize::{Flaws, Sanitizer};

const BUFFER: usize = 128 * 1024;
/// RabbitMQ's frames are at most 128 KiB, unless it is set up otherwise. This limit is its largest message.
const MAX_FRAME: u32 = 512 * 1024 * 1024;

pub async fn connect(uri: AMQPUri, authorities: Option<String>, flaws: Flaws) -> lapin::Result<Connection> {
    let open = async move |uri: AMQPUri, _| {
        let (tls, tokio) =
            (OwnedTLSConfig { identity: None, cert_chain: authorities.clone() }, Runtime::tokio_current());
        let broker = uri.connect_with_config_async(tls.as_ref(), &tokio).await?;
        let (clients_end, our_end) = tokio::io::duplex(BUFFER);
        tokio::spawn(relay(broker.compat(), our_end, Sanitizer::new(flaws.clone(), uri.query.frame_max)));
        Ok(AsyncTcpStream::Plain(clients_end.compat()))
    };
    Connection::connector(uri, Runtime::new(Piped(Tokio::current())), open, ConnectionProperties::default())
        .await
}

/// Copies bytes both ways until either side closes. The other side then sees a closed connection.
async fn relay(
    broker: impl tokio::io::AsyncRead + tokio::io::AsyncWrite,
    client: DuplexStream,
    mut sanitizer: Sanitizer,
) -> io::Result<()> {
    let ((from_broker, mut to_broker), (mut from_client, mut to_client)) =
        (tokio::io::split(broker), tokio::io::split(client));
    let mut from_broker = BufReader::with_capacity(BUFFER, from_broker);
    let incoming = async {
        loop {
            // A frame is its type, its channel, its size, its payload and an end mark.
            let mut start = [0; 3];
            from_broker.read_exact(&mut start).await?;
            let size = from_broker.read_u32().await?;
            if size > MAX_FRAME {
                return Err(io::Error::other("this is not AMQP 0-9-1"));
            }
            let mut payload = vec![0; size as usize];
            from_broker.read_exact(&mut payload).await?;
            let payload = sanitizer.sanitize(start[0], &payload).unwrap_or(payload);
            let (size, end) = ((payload.len() as u32).to_be_bytes(), [from_broker.read_u8().await?]);
            to_client.write_all(&[&start[..], &size, &payload, &end].concat()).await?;
        }
    };
    tokio::select! {
        failed = incoming => failed,
        ended = tokio::io::copy(&mut from_client, &mut to_broker) => ended.map(drop),
    }
}

#[derive(Clone, Debug)]
struct Piped(Tokio);

impl RuntimeKit for Piped {}

impl Executor for Piped {
    type Task<T: Send + 'static> = <Tokio as Executor>::Task<T>;

    fn block_on<T, F: Future<Output = T>>(&self, work: F) -> T {
        self.0.block_on(work)
    }

    fn spawn<T: Send + 'static, F: Future<Output = T> + Send + 'static>(
        &self,
        work: F,
    ) -> Task<Self::Task<T>> {
        self.0.spawn(work)
    }

    fn spawn_blocking<T: Send + 'static, F: FnOnce() -> T + Send + 'static>(
        &self,
        work: F,
    ) -> Task<Self::Task<T>> {
        self.0.spawn_blocking(work)
    }
}

/// This reactor opens no sockets: [`connect`] does.
impl Reactor for Piped {
    type TcpStream = Compat<DuplexStream>;
    type Sleep = <Tokio as Reactor>::Sleep;

    fn register<H>(&self, _: H) -> io::Result<impl AsyncRead + AsyncWrite + Send + Unpin + 'static> {
        Err::<Self::TcpStream, _>(io::ErrorKind::Unsupported.into())
    }

    fn sleep(&self, duration: Duration) -> Self::Sleep {
        self.0.sleep(duration)
    }

    fn interval(&self, period: Duration) -> impl Stream<Item = Instant> + Send + 'static {
        self.0.interval(period)
    }

    fn tcp_connect_addr(
        &self,
        _: SocketAddr,
    ) -> impl Future<Output = io::Result<Self::TcpStream>> + Send + 'static {
        std::future::ready(Err(io::ErrorKind::Unsupported.into()))
    }
}
