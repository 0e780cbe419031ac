//! Which request keys a command is about.

use anyhow::{Result, anyhow, bail};
use clap::Args;
use onceward::admin::{Admin, RequestFilter, RequestRecord, RequestState};
use onceward_server::admin::actions::requests;
use onceward_server::admin::actions::requests::Among;
use onceward_server::config::values::Span;

#[derive(Debug, Args)]
pub struct Selection {
    /// processing, completed or unknown
    #[arg(long, value_parser = requests::state)]
    pub(super) state: Option<RequestState>,
    /// Claimed within this long, such as 2h
    #[arg(long, value_name = "DURATION")]
    since: Option<Span>,
}

impl Selection {
    pub(super) fn filter(&self) -> RequestFilter {
        let mut filter = RequestFilter::default();
        (filter.state, filter.since) = (self.state, self.since.map(|since| since.0));
        filter
    }
}

/// The one record with this key. Of several, only those in the `preferred` state count.
pub(super) async fn find(
    admin: &Admin,
    key: &str,
    among: &Among,
    preferred: Option<RequestState>,
) -> Result<RequestRecord> {
    let found = requests::find(admin, key, among, preferred).await?;
    let choice = |request: &RequestRecord| {
        format!("\n  --scope {:?} --caller {}  ({})", request.scope, short(request), request.request)
    };
    match &found[..] {
        [] => bail!("there is no request with the key {key:?}"),
        [only] => Ok(only.clone()),
        several => Err(anyhow!(
            "{} requests have this key; choose one:{}",
            several.len(),
            several.iter().take(20).map(choice).collect::<String>()
        )),
    }
}

pub(super) fn short(request: &RequestRecord) -> &str {
    &request.caller[..requests::CALLER_DIGITS]
}
