//! A command that runs in our place: it has our input and output, and gets our signals.

pub use self::system::Child;

#[cfg(unix)]
mod system {
    use std::fs::File;
    use std::io;
    use std::os::unix::process::ExitStatusExt;
    use std::time::Duration;

    use futures_util::future::select_all;
    use rustix::process::{Pid, Signal, getpgrp, kill_process, kill_process_group, test_kill_process_group};
    use tokio::process::Command;
    use tokio::signal::unix::{self, SignalKind};
    use tokio::time::{sleep, timeout};

    const PASSED_ON: [Signal; 6] =
        [Signal::HUP, Signal::INT, Signal::QUIT, Signal::TERM, Signal::USR1, Signal::USR2];
    /// How long the command's own children get to end, after a signal has ended it.
    const STRAGGLERS_LIMIT: Duration = Duration::from_secs(20);

    pub struct Child {
        process: tokio::process::Child,
        id: Pid,
        signals: Vec<(Signal, unix::Signal)>,
        /// In a terminal's foreground, the command must share our process group to use the terminal. Otherwise it has its
        /// own, so that a signal also stops what a script has started.
        shares_group: bool,
    }

    impl Child {
        pub fn start(command: &mut Command) -> io::Result<Self> {
            // First, so that no signal ends us once the command is running.
            let listen = |signal: Signal| Ok((signal, unix::signal(SignalKind::from_raw(signal.as_raw()))?));
            let signals = PASSED_ON
                .into_iter()
                .filter(|signal| !is_ignored(*signal))
                .map(listen)
                .collect::<io::Result<_>>()?;
            let shares_group = File::open("/dev/tty")
                .is_ok_and(|terminal| rustix::termios::tcgetpgrp(terminal) == Ok(getpgrp()));
            let process = if shares_group { command.spawn() } else { command.process_group(0).spawn() }?;
            let id = process
                .id()
                .and_then(|id| Pid::from_raw(id.try_into().ok()?))
                .expect("a new process has an id");
            Ok(Self { process, id, signals, shares_group })
        }

        /// For a command that a signal ended, 128 and the signal's number, as shells give it.
        pub async fn exit_status(mut self) -> io::Result<u8> {
            let status = loop {
                let arrivals = self
                    .signals
                    .iter_mut()
                    .map(|(signal, arrivals)| Box::pin(async { arrivals.recv().await.map(|()| *signal) }));
                let signal = tokio::select! {
                    status = self.process.wait() => break status?,
                    (Some(signal), ..) = select_all(arrivals) => signal,
                };
                let _ = match (self.shares_group, signal) {
                    (false, _) => kill_process_group(self.id, signal),
                    // The terminal has sent it to both of us.
                    (true, Signal::INT | Signal::QUIT) => Ok(()),
                    (true, _) => kill_process(self.id, signal),
                };
            };
            let stragglers = async {
                while status.signal().is_some() && test_kill_process_group(self.id).is_ok() {
                    sleep(Duration::from_millis(50)).await;
                }
            };
            if timeout(STRAGGLERS_LIMIT, stragglers).await.is_err() {
                let _ = kill_process_group(self.id, Signal::KILL);
            }
            Ok(status.code().or(status.signal().map(|number| 128 + number)).unwrap_or(1) as u8)
        }
    }

    /// As `nohup` leaves SIGHUP. The command inherits that unless we listen for the signal. Only Linux can be asked safely.
    fn is_ignored(signal: Signal) -> bool {
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        let mask = status
            .lines()
            .find_map(|line| u64::from_str_radix(line.strip_prefix("SigIgn:")?.trim(), 16).ok());
        signal != Signal::TERM && mask.is_some_and(|mask| mask >> (signal.as_raw() - 1) & 1 == 1)
    }
}

#[cfg(not(unix))]
mod system {
    use std::io;

    pub struct Child(tokio::process::Child);

    impl Child {
        pub fn start(command: &mut tokio::process::Command) -> io::Result<Self> {
            command.spawn().map(Self)
        }

        pub async fn exit_status(mut self) -> io::Result<u8> {
            Ok(self.0.wait().await?.code().and_then(|code| code.try_into().ok()).unwrap_or(u8::MAX))
        }
    }
}
