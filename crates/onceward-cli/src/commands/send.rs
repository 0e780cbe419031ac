//! `onceward send`: a curl-like client that retries under one key.

use std::io::{IsTerminal, Read};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context as _, Result, bail, ensure};
use bytes::Bytes;
use clap::Args;
use http::{HeaderName, HeaderValue, Request, header};
use onceward::Retry;
use onceward::client::{Client, Conclusion, Sent};
use onceward::transport::Incomplete;
use onceward_server::config::values::{self, Span};
use onceward_server::usage::usage;
use serde::Serialize;
use serde_json::value::RawValue;

use super::context::Context;
use crate::terminal;

const MAX_BODY: u64 = 256 * 1024 * 1024;

#[derive(Debug, Args)]
#[command(
    after_help = r#"The exit status is 0 if the call was done, and 1 if it was not or may not have been.
Standard error says which, and --json gives it as "result": done, not_done or unknown.

Example:
  onceward send http://127.0.0.1:8080/orders --key order-10042 -d '{"amount":12000}'"#
)]
pub struct Options {
    url: String,
    #[arg(short = 'X', long, visible_alias = "request", default_value = "POST")]
    method: String,
    /// A header, as 'Name: value'
    #[arg(short = 'H', long = "header", value_name = "HEADER")]
    headers: Vec<String>,
    /// The body, or @FILE, or @- for standard input. JSON is labelled as JSON, anything else as a form
    #[arg(short, long, visible_alias = "data-binary")]
    data: Option<String>,
    /// The key. Give one to be able to repeat this command safely [default: a random one]
    #[arg(long)]
    key: Option<String>,
    #[arg(long, value_name = "NAME", default_value = "Idempotency-Key")]
    key_header: HeaderName,
    /// The maximum number of tries
    #[arg(long, value_name = "N", default_value_t = 10)]
    attempts: u32,
    /// The longest wait before the second try. The limit doubles after each try, up to 20s
    #[arg(long, value_name = "DURATION", default_value = "500ms")]
    backoff: Span,
    /// The time limit for one try
    #[arg(long, value_name = "DURATION", default_value = "30s")]
    timeout: Span,
    /// The time limit for all tries and waits together
    #[arg(long, value_name = "DURATION", default_value = "60s")]
    deadline: Span,
    /// Also trust the certificate authorities in this PEM file
    #[arg(long, value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

#[derive(Serialize)]
struct Report<'a> {
    result: Conclusion,
    reason: &'a str,
    key: &'a str,
    tries: u32,
    status: Option<u16>,
    replayed: bool,
    /// The answer's JSON, or else its text.
    body: Option<Box<RawValue>>,
}

pub async fn run(context: &Context, options: Options) -> Result<()> {
    let endpoint = values::endpoint(&options.url, options.ca_file.as_deref(), None).map_err(usage)?;
    let request = request(&options).map_err(usage)?;
    if !context.json {
        // Print the key first, so that it is known even if this process is killed.
        terminal::eprint("key", &String::from_utf8_lossy(request.headers()[&options.key_header].as_bytes()));
    }
    let client = Client::new(endpoint)
        .key_header(options.key_header)
        .retry(Retry::new(options.attempts, options.backoff.0, Duration::from_secs(20)))
        .timeout(options.timeout.0)
        .deadline(options.deadline.0);
    let sent = client.send(request).await;
    // The exit status must report the call's result, even if printing fails.
    let _ = context.print(&report(&sent)?, || print_body(&sent));

    let Sent { conclusion, reason, key, tries, .. } = sent;
    let tries = format!("{tries} {}", if tries == 1 { "try" } else { "tries" });
    match conclusion {
        Conclusion::Done if context.json => {}
        Conclusion::Done => terminal::eprint("done", &format!("{reason} ({tries})")),
        Conclusion::NotDone => bail!("not done: {reason} ({tries})"),
        Conclusion::Unknown => {
            bail!("unknown: {reason} ({tries}); it may have run, so repeat it only with --key {key:?}")
        }
    }
    Ok(())
}

fn request(options: &Options) -> Result<Request<Bytes>> {
    let body = options.data.as_deref().map(read_data).transpose()?.unwrap_or_default();
    let request = Request::builder().method(options.method.to_ascii_uppercase().as_str()).uri(&options.url);
    let mut request = request.body(Bytes::from(body)).context("--method")?;
    let media_type = match serde_json::from_slice::<&RawValue>(request.body()) {
        Ok(_) => "application/json",
        Err(_) => "application/x-www-form-urlencoded",
    };
    let headers = request.headers_mut();
    for line in &options.headers {
        let (name, value) = line.split_once(':').context("write a header as 'Name: value'")?;
        let name = HeaderName::try_from(name.trim()).context("a header's name is not valid")?;
        headers.append(
            &name,
            value.trim().parse().with_context(|| format!("the value of {name} is not valid"))?,
        );
    }
    if options.data.is_some() {
        headers.entry(header::CONTENT_TYPE).or_insert(HeaderValue::from_static(media_type));
    }
    ensure!(
        options.key.is_none() || !headers.contains_key(&options.key_header),
        "give the key by --key or by -H, not both"
    );
    let key = options.key.clone().unwrap_or_else(Client::new_key);
    ensure!(!key.trim().is_empty(), "--key is empty");
    headers.entry(&options.key_header).or_insert(key.parse().context("--key is not a valid header value")?);
    Ok(request)
}

fn read_data(data: &str) -> Result<Vec<u8>> {
    let source: Box<dyn Read> = match data.strip_prefix('@') {
        None => Box::new(data.as_bytes()),
        Some("-") => Box::new(std::io::stdin()),
        Some(path) => {
            Box::new(std::fs::File::open(Path::new(path)).with_context(|| format!("cannot read {path}"))?)
        }
    };
    let mut body = Vec::new();
    ensure!(
        source.take(MAX_BODY + 1).read_to_end(&mut body)? as u64 <= MAX_BODY,
        "the body is over the limit of 256 MiB"
    );
    Ok(body)
}

fn report(sent: &Sent) -> Result<Report<'_>> {
    let response = sent.response.as_ref();
    let as_json = |body: &Bytes| {
        serde_json::from_slice(body)
            .or_else(|_| serde_json::value::to_raw_value(&String::from_utf8_lossy(body)))
    };
    Ok(Report {
        result: sent.conclusion,
        reason: &sent.reason,
        key: &sent.key,
        tries: sent.tries,
        status: response.map(|response| response.status().as_u16()),
        replayed: response
            .and_then(|response| response.headers().get("idempotent-replayed"))
            .is_some_and(|flag| flag.as_bytes().eq_ignore_ascii_case(b"true")),
        body: response.map(|response| as_json(response.body())).transpose()?,
    })
}

fn print_body(sent: &Sent) -> Result<()> {
    let Some(response) = &sent.response else { return Ok(()) };
    if response.extensions().get::<Incomplete>().is_some() {
        terminal::eprint("warning", "the answer broke off, or is over 8 MiB");
    }
    if std::io::stdout().is_terminal() {
        return terminal::say(String::from_utf8_lossy(response.body()).trim_end());
    }
    terminal::write(response.body())
}
