//! `onceward sandbox`: start, show what happens, and stop on a signal.

use std::io::{self, Write};
use std::sync::Arc;

use anyhow::Context;
use serde::Serialize;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use super::{Entry, Options, Sandbox, http};

/// Characters shown of any one value that a caller chose. The journal has the rest.
const SHOWN_CHARS: usize = 120;

#[derive(Serialize)]
struct Urls {
    provider: String,
    shop: String,
    smtp: String,
}

/// Runs a sandbox until SIGINT or SIGTERM.
///
/// With `json`, the only output is one line with the URLs, so a parent process need not keep reading.
pub async fn run(options: Options, json: bool) -> anyhow::Result<()> {
    // Listen for signals first: a parent process may send one as soon as it reads the first line.
    let stopped = stop_signal().context("cannot listen for signals")?;
    let sandbox = Sandbox::start(&options).await?;
    let urls = Urls { provider: sandbox.provider_url(), shop: sandbox.shop_url(), smtp: sandbox.smtp_url() };

    if json {
        writeln!(io::stdout(), "{}", serde_json::to_string(&urls)?)?;
    } else {
        let entries = sandbox.world.follow();
        writeln!(io::stdout(), "{}", banner(&urls))?;
        // A thread of its own, so that a stalled terminal holds up neither calls nor the exit.
        std::thread::spawn(move || print_entries(entries));
    }
    stopped.await;
    Ok(())
}

#[cfg(unix)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    use tokio::signal::unix::{SignalKind, signal};

    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
        }
    })
}

#[cfg(windows)]
fn stop_signal() -> io::Result<impl Future<Output = ()>> {
    let mut interrupt = tokio::signal::windows::ctrl_c()?;
    Ok(async move {
        interrupt.recv().await;
    })
}

fn banner(Urls { provider, shop, smtp }: &Urls) -> String {
    let styles = http::style_prefixes().collect::<Vec<_>>().join(" ");
    format!(
        r#"The sandbox is running. Ctrl-C stops it.

  shop      {shop}  charges for every write, repeated or not
  provider  {provider}  honours Idempotency-Key
  styles    {styles}
  mail      {smtp}

  See what was done:     curl {provider}/_sandbox/journal
  Lose the next answer:  curl {provider}/_sandbox/faults -d '{{"service":"provider","when":"after","action":"drop"}}'
"#
    )
}

fn print_entries(mut entries: Receiver<Arc<Entry>>) -> io::Result<()> {
    loop {
        let line = match entries.blocking_recv() {
            Ok(entry) => describe(&entry),
            Err(RecvError::Lagged(count)) => format!("… {count} more, shown in /_sandbox/journal"),
            Err(RecvError::Closed) => return Ok(()),
        };
        writeln!(io::stdout(), "{line}")?;
    }
}

fn describe(entry: &Entry) -> String {
    let key = entry.key.as_deref().map(|key| format!("  key {}", printable(key)));
    // A message starts with its headers, of which the subject says the most.
    let subject = entry.recipient.as_ref().and(entry.headers.get("subject"));
    format!(
        "{:>5}  {}  {:<8}  {} {}{}  {}",
        entry.number,
        entry.at.strftime("%H:%M:%SZ"),
        entry.service.name(),
        entry.method,
        printable(&entry.path),
        key.unwrap_or_default(),
        printable(subject.unwrap_or(&entry.body)),
    )
}

/// Shortens a caller's text, and escapes whatever could move the cursor or forge a line.
fn printable(text: &str) -> String {
    let mut characters = text.chars();
    let mut shown = String::new();
    for character in characters.by_ref().take(SHOWN_CHARS) {
        match character {
            '"' | '\'' | '\\' => shown.push(character),
            _ => shown.extend(character.escape_debug()),
        }
    }
    if characters.next().is_some() {
        shown.push('…');
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn callers_cannot_write_to_the_terminal() {
        for (text, shown) in [
            (r#"{"name":"김민수"}"#, r#"{"name":"김민수"}"#),
            ("one\r\ntwo", r"one\r\ntwo"),
            ("\u{1b}[2J\u{9b}", r"\u{1b}[2J\u{9b}"),
            ("\u{202e}reversed", r"\u{202e}reversed"),
        ] {
            assert_eq!(printable(text), shown);
        }
    }

    #[test]
    fn long_text_is_cut_between_characters() {
        let longest = "é".repeat(SHOWN_CHARS);
        assert_eq!(printable(&longest), longest);
        assert_eq!(printable(&format!("{longest}é")), format!("{longest}…"));
    }
}
