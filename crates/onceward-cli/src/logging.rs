//! Logs, which go to standard error. `ONCEWARD_LOG` sets the levels.

use std::io::IsTerminal;

use clap::ValueEnum;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use crate::terminal;

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

pub fn start(format: LogFormat, default: &str) {
    let chosen = std::env::var("ONCEWARD_LOG").unwrap_or_default();
    let filter = levels(&chosen, default).unwrap_or_else(|mistake| {
        let message =
            format!("ONCEWARD_LOG is ignored: {mistake:?} is not a level, such as debug, or TARGET=LEVEL");
        terminal::eprint("warning", &message);
        levels(default, default).unwrap_or_default()
    });
    let logs = tracing_subscriber::fmt::layer().with_target(false).with_writer(std::io::stderr);
    let logs = match format {
        LogFormat::Text => logs.with_ansi(std::io::stderr().is_terminal()).boxed(),
        LogFormat::Json => logs.json().flatten_event(true).with_span_list(false).boxed(),
    };
    #[cfg(debug_assertions)]
    let (filter, logs) = {
        let failpoint = crate::failpoint::Failpoint::from_env();
        (failpoint.admit(filter), logs.and_then(failpoint))
    };
    tracing_subscriber::registry().with(logs).with(filter).init();
}

/// Fails with the part that it cannot read. tracing's own parser takes a misspelt level for a target, and then logs
/// nothing.
fn levels<'a>(chosen: &'a str, default: &'a str) -> Result<Targets, &'a str> {
    let list = if chosen.trim().is_empty() { default } else { chosen };
    list.split(',').map(str::trim).filter(|part| !part.is_empty()).try_fold(
        Targets::new(),
        |targets, part| {
            let with_part = match part.split_once('=') {
                Some((target, level)) => {
                    level.parse::<LevelFilter>().map(|level| targets.with_target(target, level))
                }
                None => part.parse::<LevelFilter>().map(|level| targets.with_default(level)),
            };
            with_part.map_err(|_| part)
        },
    )
}

#[cfg(test)]
mod tests {
    use tracing::Level;

    use super::levels;

    #[test]
    fn a_slip_in_the_levels_does_not_silence_the_log() {
        for (chosen, level) in
            [("", Level::INFO), ("info,", Level::INFO), ("warn, onceward=debug", Level::DEBUG)]
        {
            assert!(
                levels(chosen, "onceward=info").unwrap().would_enable("onceward::inbox", &level),
                "{chosen}"
            );
        }
        for mistake in ["warning", "onceward=loud"] {
            assert_eq!(levels(mistake, "onceward=info"), Err(mistake));
        }
    }
}
