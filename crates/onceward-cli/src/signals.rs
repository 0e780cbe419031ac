//! The signals that stop a node, or make it read its config again.

use anyhow::Result;

use self::system::Endings;
pub use self::system::Hangups;
use crate::node::Stop;

/// Completes at the first SIGINT or SIGTERM. A second signal ends the process, which is as safe as a crash.
pub fn stop() -> Result<impl Future<Output = Stop>> {
    let mut signals = Endings::listen()?;
    Ok(async move {
        let stop = signals.next().await;
        tracing::info!("draining; signal again to stop at once");
        tokio::spawn(async move {
            signals.next().await;
            std::process::exit(1);
        });
        stop
    })
}

#[cfg(unix)]
mod system {
    use tokio::signal::unix::{Signal, SignalKind, signal};

    use super::Stop;

    pub struct Endings([Signal; 2]);

    impl Endings {
        pub fn listen() -> std::io::Result<Self> {
            Ok(Self([signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?]))
        }

        pub async fn next(&mut self) -> Stop {
            let [interrupt, terminate] = &mut self.0;
            tokio::select! {
                _ = interrupt.recv() => Stop::Now,
                _ = terminate.recv() => Stop::AfterDelay,
            }
        }
    }

    pub struct Hangups(Signal);

    impl Hangups {
        pub fn listen() -> std::io::Result<Self> {
            signal(SignalKind::hangup()).map(Self)
        }

        pub async fn next(&mut self) {
            self.0.recv().await;
        }
    }
}

#[cfg(windows)]
mod system {
    use super::Stop;

    pub struct Endings(tokio::signal::windows::CtrlC);

    impl Endings {
        pub fn listen() -> std::io::Result<Self> {
            tokio::signal::windows::ctrl_c().map(Self)
        }

        pub async fn next(&mut self) -> Stop {
            self.0.recv().await;
            Stop::Now
        }
    }

    pub struct Hangups;

    impl Hangups {
        pub fn listen() -> std::io::Result<Self> {
            Ok(Self)
        }

        pub async fn next(&mut self) {
            std::future::pending().await
        }
    }
}
