//! A command that runs in our place: it has our input and output, and gets our signals.

use std::io;

use tokio::process::Command;

pub struct Child {
    process: tokio::process::Child,
    #[cfg(unix)]
    signals: unix::Relay,
}

impl Child {
    pub fn start(command: &mut Command) -> io::Result<Self> {
        Ok(Self {
            // First, so that no signal ends us once the command is running.
            #[cfg(unix)]
            signals: unix::Relay::listen()?,
            process: command.spawn()?,
        })
    }

    /// For a command that a signal ended, 128 and the signal's number, as shells give it.
    #[cfg(unix)]
    pub async fn exit_status(mut self) -> io::Result<u8> {
        use std::os::unix::process::ExitStatusExt;
        loop {
            let id = self.process.id();
            tokio::select! {
                status = self.process.wait() => {
                    return status.map(|status| status.code().or(status.signal().map(|number| 128 + number)).unwrap_or(1) as u8);
                }
                () = self.signals.pass_next(id) => {}
            }
        }
    }

    #[cfg(not(unix))]
    pub async fn exit_status(mut self) -> io::Result<u8> {
        Ok(self.process.wait().await?.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX))
    }
}

#[cfg(unix)]
mod unix {
    use std::io;

    use futures_util::future::select_all;
    use rustix::process::{Pid, Signal, kill_process};
    use tokio::signal::unix::{self, SignalKind};

    const PASSED_ON: [Signal; 6] =
        [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::USR2];

    pub struct Relay(Vec<unix::Signal>);

    impl Relay {
        pub fn listen() -> io::Result<Self> {
            PASSED_ON
                .iter()
                .map(|signal| unix::signal(SignalKind::from_raw(signal.as_raw())))
                .collect::<Result<_, _>>()
                .map(Self)
        }

        pub async fn pass_next(&mut self, to: Option<u32>) {
            let (_, place, _) = select_all(self.0.iter_mut().map(|signals| Box::pin(signals.recv()))).await;
            if let Some(process) = to.and_then(|id| Pid::from_raw(id.try_into().ok()?)) {
                let _ = kill_process(process, PASSED_ON[place]);
            }
        }
    }
}
