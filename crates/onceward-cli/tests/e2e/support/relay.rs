//! A TCP relay that can fail like a network.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::{oneshot, watch};

pub struct Relay {
    /// The URL that it was given, leading through the relay.
    pub url: String,
    up: watch::Sender<bool>,
    silence: watch::Sender<()>,
    trap: Arc<Mutex<Trap>>,
}

#[derive(Default)]
struct Trap {
    texts: Vec<String>,
    /// The reply waits for this, instead of being lost.
    release: Option<oneshot::Receiver<()>>,
    /// A text, when to deliver the message that has it, and whom to tell of the server's reply.
    delay: Option<(String, oneshot::Receiver<()>, oneshot::Sender<()>)>,
    latency: Duration,
}

impl Relay {
    pub async fn to(url: &str) -> Self {
        let authority = url.split('/').nth(2).unwrap();
        let target = authority.rsplit('@').next().unwrap().to_owned();
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let is_kafka = url.starts_with("kafka://");
        let url = url.replace(&target, &listener.local_addr().unwrap().to_string());
        let relay =
            Self { url, up: watch::Sender::new(true), silence: watch::Sender::new(()), trap: Arc::default() };
        let (up, silence, trap) = (relay.up.subscribe(), relay.silence.clone(), Arc::clone(&relay.trap));
        tokio::spawn(async move {
            while let Ok((client, _)) = listener.accept().await {
                let (mut up, trap, target) = (up.clone(), Arc::clone(&trap), target.clone());
                let mut silence = silence.subscribe();
                tokio::spawn(async move {
                    let mut carrying = std::pin::pin!(carry(client, &target, is_kafka, &trap));
                    tokio::select! {
                        biased;
                        () = async { drop(up.wait_for(|up| !up).await) } => {}
                        Ok(()) = silence.changed() => std::future::pending().await,
                        _ = &mut carrying => {}
                    }
                });
            }
        });
        relay
    }

    /// Breaks every connection, and each new one until [`restore`](Self::restore).
    pub fn cut(&self) {
        self.up.send_replace(false);
    }

    pub fn restore(&self) {
        self.up.send_replace(true);
    }

    /// The connections that are open stay so, and carry nothing more. New ones work.
    pub fn fall_silent(&self) {
        self.silence.send_replace(());
    }

    /// Adds this much to every round trip.
    pub fn slow_down(&self, latency: Duration) {
        self.trap.lock().unwrap().latency = latency;
    }

    /// Once a client has sent each of these texts in turn, the server's reply is lost with its connection.
    pub fn lose_reply_to(&self, texts: &[&str]) {
        self.trap.lock().unwrap().texts = texts.iter().map(|text| text.to_string()).collect();
    }

    /// Like [`lose_reply_to`](Self::lose_reply_to), but the reply comes once the result is dropped.
    pub fn hold_reply_to(&self, texts: &[&str]) -> oneshot::Sender<()> {
        let (holding, release) = oneshot::channel();
        self.trap.lock().unwrap().release = Some(release);
        self.lose_reply_to(texts);
        holding
    }

    /// The client that sends this text is cut off, and its message reaches the server only once the first
    /// result is dropped. The second tells when the server has replied.
    pub fn delay(&self, text: &str) -> (oneshot::Sender<()>, oneshot::Receiver<()>) {
        let ((deliver, delivering), (tell, answered)) = (oneshot::channel(), oneshot::channel());
        self.trap.lock().unwrap().delay = Some((text.to_owned(), delivering, tell));
        (deliver, answered)
    }

    /// Whether the server has made the reply that [`hold_reply_to`](Self::hold_reply_to) waits for.
    pub fn is_holding_it(&self) -> bool {
        self.trap.lock().unwrap().release.is_none()
    }

    pub fn has_lost_it(&self) -> bool {
        self.trap.lock().unwrap().texts.is_empty()
    }
}

async fn carry(
    mut client: TcpStream,
    target: &str,
    is_kafka: bool,
    trap: &Mutex<Trap>,
) -> std::io::Result<()> {
    let mut server = TcpStream::connect(target).await?;
    client.set_nodelay(true)?;
    server.set_nodelay(true)?;
    let (mut up, mut down) = (vec![0; 64 * 1024], vec![0; 64 * 1024]);
    let (mut seen, mut doomed) = (0, false);
    loop {
        tokio::select! {
            read = client.read(&mut up) => {
                let bytes = &up[..read?];
                if bytes.is_empty() {
                    return Ok(());
                }
                let delay = trap.lock().unwrap().delay.take_if(|(text, ..)| String::from_utf8_lossy(bytes).contains(&**text));
                if let Some((_, delivering, tell)) = delay {
                    drop(client);
                    let _ = delivering.await;
                    server.write_all(bytes).await?;
                    let _ = (server.read(&mut down).await?, tell.send(()));
                    return Ok(());
                }
                {
                    let mut trap = trap.lock().unwrap();
                    if trap.texts.get(seen).is_some_and(|text| String::from_utf8_lossy(bytes).contains(text)) {
                        seen += 1;
                        if seen == trap.texts.len() {
                            doomed = true;
                            trap.texts.clear();
                        }
                    }
                }
                let latency = trap.lock().unwrap().latency;
                if !latency.is_zero() {
                    tokio::time::sleep(latency).await;
                }
                server.write_all(bytes).await?;
            }
            read = server.read(&mut down) => {
                let bytes = &mut down[..read?];
                if is_kafka {
                    advertise(bytes, server.peer_addr()?, client.local_addr()?);
                }
                let release = trap.lock().unwrap().release.take_if(|_| doomed);
                if let Some(release) = release {
                    doomed = release.await.is_ok();
                }
                if bytes.is_empty() || doomed {
                    return Ok(());
                }
                client.write_all(bytes).await?;
            }
        }
    }
}

/// Kafka's answers tell a client where to connect. This makes them name the relay, which has the same host.
fn advertise(answer: &mut [u8], broker: SocketAddr, relay: SocketAddr) {
    let encoded = |address: SocketAddr| {
        [address.ip().to_string().as_bytes(), &i32::from(address.port()).to_be_bytes()].concat()
    };
    let (broker, relay) = (encoded(broker), encoded(relay));
    while let Some(at) = answer.windows(broker.len()).position(|bytes| bytes == broker) {
        answer[at..][..relay.len()].copy_from_slice(&relay);
    }
}
