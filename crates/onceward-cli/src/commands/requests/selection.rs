//! Which request keys a command is about.

use anyhow::{Result, anyhow, bail};
use clap::Args;
use onceward::admin::{Admin, RequestFilter, RequestRecord, RequestState};
use onceward_server::admin::actions::requests::{self, Among};
use onceward_server::config::values::Span;

#[derive(Debug, Args)]
pub struct Selection {
    /// processing, completed or unknown
    #[arg(long, value_parser = requests::state)]
    pub(super) state: Option<RequestState>,
    /// Only requests claimed in the last DURATION, such as 2h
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

/// The one record with this key. If some records are in the `preferred` state, the others are ignored.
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

/// The start of the caller's digest, as lists show it.
pub(super) fn short(request: &RequestRecord) -> &str {
    &request.caller[..requests::CALLER_DIGITS]
}
