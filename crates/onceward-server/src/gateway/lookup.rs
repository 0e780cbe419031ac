//! A route's lookup: asking the upstream, with a retry's credentials, whether the first request ran.

use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use bytes::Bytes;
use http::{Request, header};
use onceward::IdempotencyLayer;
use onceward::requests::Lookup;
use onceward::transport::{Endpoint, Incomplete};

use super::context::context;
use super::forwarding::remove_hop_by_hop;
use crate::config::gateway as config;
use crate::template::{self, json};

const DEFAULT_AFTER: Duration = Duration::from_secs(30);
const MAX_ANSWER: usize = 8 * 1024 * 1024;

pub fn add(
    layer: IdempotencyLayer,
    config: &config::Lookup,
    upstream: &Endpoint,
    timeout: Duration,
) -> IdempotencyLayer {
    let shared = Arc::new((config.clone(), upstream.clone()));
    layer.lookup(config.after.map_or(DEFAULT_AFTER, |after| after.0), move |retry| {
        let shared = Arc::clone(&shared);
        async move {
            ask(&shared.0, &shared.1, timeout, retry).await.unwrap_or_else(|error| {
                tracing::warn!("the lookup proved nothing: {error:#}");
                Lookup::Inconclusive
            })
        }
    })
}

async fn ask(
    config: &config::Lookup,
    upstream: &Endpoint,
    timeout: Duration,
    retry: Request<Bytes>,
) -> Result<Lookup> {
    let context = context(&retry);
    let mut request = Request::get(config.path.path(upstream.url().path(), &context)?).body(Bytes::new())?;
    // The retry's headers are copied for their credentials, except headers that describe its body or could change the
    // answer to a GET.
    let stays_behind =
        |name: &str| name.starts_with("content-") || name.starts_with("if-") || name == "range";
    let kept = retry
        .headers()
        .iter()
        .filter(|(name, _)| !stays_behind(name.as_str()) && *name != header::ACCEPT_ENCODING);
    request.headers_mut().extend(kept.map(|(name, value)| (name.clone(), value.clone())));
    request.headers_mut().insert(header::CACHE_CONTROL, header::HeaderValue::from_static("no-cache"));

    let mut answer = upstream.call(request, timeout, MAX_ANSWER, || true).await?;
    ensure!(answer.extensions().get::<Incomplete>().is_none(), "its answer broke off or is over 8 MiB");
    remove_hop_by_hop(answer.headers_mut());
    let context = minijinja::context! { response => json::response(&answer), ..context };
    match template::judge(&config.found, config.absent.as_ref(), &context)? {
        Some(true) => Ok(Lookup::Found(answer)),
        Some(false) => Ok(Lookup::Absent),
        None => bail!("the upstream answered {}, which is neither found nor absent", answer.status()),
    }
}
