//! `onceward events try`. The event goes through the real consumer, on a throw-away database.

use std::path::PathBuf;

use anyhow::{Context as _, Result, bail, ensure};
use clap::Args;
use http::header::CONTENT_TYPE;
use http::{HeaderMap, HeaderName, HeaderValue};
use onceward::Database;
use onceward::admin::{Admin, EffectFilter, EffectRecord, MAX_PAGE};
use onceward_server::config::ledger_rules::Overdraft;
use onceward_server::config::{Config, values};
use onceward_server::consumers::{Consumers, Movement, Receipt, StoredNames, reason};
use onceward_server::providers;
use onceward_server::usage::usage;
use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value};

use super::context::Context;
use crate::terminal::{self, cell};

#[derive(Debug, Args)]
pub struct Options {
    /// The consumer's name in the config
    consumer: String,
    /// A file with the body, or - for standard input
    file: PathBuf,
    /// A header that the sender would send. On HTTP, Content-Type defaults to what the body looks like
    #[arg(long, short = 'H', value_name = "NAME: VALUE", value_parser = header)]
    header: Vec<(HeaderName, HeaderValue)>,
    /// The query of the URL that the sender would post to
    #[arg(long, value_name = "A=1&B=2")]
    query: Option<String>,
}

#[derive(Serialize)]
struct Rehearsal {
    content_type: Option<String>,
    events: Vec<TriedEvent>,
    effects: Vec<TriedEffect>,
}

#[derive(Serialize)]
struct TriedEvent {
    id: Option<String>,
    result: &'static str,
    error: Option<String>,
    entries: Vec<Movement>,
}

#[derive(Serialize)]
struct TriedEffect {
    key: String,
    ordering_key: Option<String>,
    payload: Option<Box<RawValue>>,
    /// `None` if the config has no `[effects.TYPE]` for it.
    request: Option<Map<String, Value>>,
    error: Option<String>,
}

pub async fn run(context: &Context, options: Options) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let db = Database::connect(&format!("sqlite://{}", folder.path().join("try.db").display())).await?;
    let rehearsal = rehearse(without_history(context.whole_config()?), &db, &options).await;
    db.close().await;
    let rehearsal = rehearsal?;
    context.print(&rehearsal, || print(&rehearsal))?;
    let of_events = rehearsal.events.iter().filter_map(|event| event.error.as_ref());
    match of_events.chain(rehearsal.effects.iter().filter_map(|effect| effect.error.as_ref())).next() {
        Some(error) => bail!("{error}"),
        None => Ok(()),
    }
}

/// The database is empty and lives for a moment, so no balance may refuse an entry, and no effect may wait.
fn without_history(mut config: Config) -> Config {
    for consumer in config.consumers.values_mut() {
        for rule in &mut consumer.ledger {
            (rule.overdraft, rule.is_only_shown) = (Some(Overdraft::Allow), rule.account.is_none());
        }
        consumer.effects.iter_mut().for_each(|rule| rule.delay = None);
    }
    config
}

async fn rehearse(config: Config, db: &Database, options: &Options) -> Result<Rehearsal> {
    let consumers = Consumers::new(&config, db, &StoredNames::default()).map_err(usage)?;
    let consumer = consumers.all().find(|consumer| consumer.name() == options.consumer).with_context(|| {
        let known = Vec::from_iter(config.consumers.keys().map(String::as_str)).join(", ");
        format!("the config has no consumer {:?}; it has: {known}", options.consumer)
    });
    let consumer = consumer.map_err(usage)?;
    let (body, is_on_http) = (options.body()?, consumer.config().is_on_http());
    let limit = consumer.max_request;
    ensure!(
        !is_on_http || body.len() <= limit,
        "the intake would answer 413: the body is over max_request, {limit} bytes"
    );
    let message =
        consumer.received(&options.headers(&body, is_on_http), options.query.as_deref(), body.into());
    let content_type = message.header("content-type").map(str::to_owned);
    let results = match consumer.handle(&message).await? {
        Receipt::One(handled) => vec![handled],
        Receipt::Batch(handled) => handled,
    };
    let events = consumer.entries(&message).into_iter().zip(results).map(|((id, mut entries), handled)| {
        entries.retain(|_| handled.as_str() == "processed");
        TriedEvent { id, result: handled.as_str(), error: reason(&handled).map(str::to_owned), entries }
    });
    Ok(Rehearsal { content_type, events: events.collect(), effects: effects(&config, db).await? })
}

async fn effects(config: &Config, db: &Database) -> Result<Vec<TriedEffect>> {
    let mut requests =
        std::collections::HashMap::<_, _>::from_iter(providers::preview(config, db).await.map_err(usage)?);
    let (admin, mut effects, mut after) = (Admin::new(db), Vec::new(), 0);
    while let page @ [.., last] = &admin.effects(&EffectFilter::default(), after, MAX_PAGE).await?[..] {
        after = last.id;
        effects.extend(page.iter().cloned().map(
            |EffectRecord { key, ordering_key, payload, last_error, .. }| TriedEffect {
                request: requests.remove(&key),
                key,
                ordering_key,
                payload,
                error: last_error,
            },
        ));
    }
    Ok(effects)
}

fn print(rehearsal: &Rehearsal) -> Result<()> {
    let mut fields = vec![("content type", cell(rehearsal.content_type.as_ref()))];
    for TriedEvent { id, result, error, entries } in &rehearsal.events {
        fields.push(("event", format!("{} would be {result}", id.as_deref().unwrap_or("with no id"))));
        fields.extend(error.clone().map(|error| ("  error", error)));
        fields.extend(entries.iter().map(|movement| ("  entry", movement.to_string())));
    }
    let mut details = Vec::new();
    for TriedEffect { key, ordering_key, payload, request, error } in &rehearsal.effects {
        details.push(("effect".to_owned(), key.clone()));
        details.extend(ordering_key.clone().map(|key| ("  ordering key".to_owned(), key)));
        details.extend(error.clone().map(|error| ("  error".to_owned(), error)));
        details.extend(request.is_none().then(|| ("  payload".to_owned(), cell(payload.as_ref()))));
        let text = |value: &Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        details.extend(request.iter().flatten().map(|(name, value)| (format!("  {name}"), text(value))));
    }
    terminal::fields(fields.into_iter().chain(details.iter().map(|(name, value)| (&**name, value.clone()))))?;
    terminal::say("Nothing was written or sent. No signature, balance or earlier event was checked.")
}

impl Options {
    fn body(&self) -> Result<Vec<u8>> {
        if self.file.as_os_str() != "-" {
            return values::read_file(&self.file).map_err(usage);
        }
        let mut body = Vec::new();
        std::io::Read::read_to_end(&mut std::io::stdin(), &mut body)?;
        Ok(body)
    }

    /// A broker's message has no type unless its producer gives it one.
    fn headers(&self, body: &[u8], is_on_http: bool) -> HeaderMap {
        let start = onceward_util::encoding::decode_marking(body, encoding_rs::UTF_8, "");
        let content_type = match start.trim_start().chars().next() {
            Some('<') => "application/xml",
            Some('{' | '[') => "application/json",
            _ if start.contains('=') && !start.trim().contains(char::is_whitespace) => {
                "application/x-www-form-urlencoded"
            }
            _ => "text/plain",
        };
        let mut headers = HeaderMap::from_iter(self.header.clone());
        if is_on_http {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static(content_type));
        }
        headers
    }
}

fn header(line: &str) -> Result<(HeaderName, HeaderValue)> {
    let (name, value) = line.split_once(':').context("write it as 'Name: value'")?;
    Ok((name.trim().parse()?, value.trim().parse()?))
}
