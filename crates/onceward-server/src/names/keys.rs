//! Whether changed routes would still find the stored request keys.

use std::collections::BTreeSet;

use anyhow::{Context, Result};
use http::Method;
use onceward::admin::{Admin, MAX_PAGE, RequestFilter, RequestRecord, RequestState};

use crate::admin::actions::requests::{self, Among};
use crate::gateway::Table;

/// A stored request of this length may have been truncated: a record keeps 255 bytes, cut at a character boundary.
const MAYBE_CUT: usize = 252;

/// The requests of a set of stored keys.
pub(super) struct Keys {
    /// Each as `METHOD /path`.
    requests: BTreeSet<String>,
    /// False if the list may be incomplete. The missing requests could be for any route.
    is_whole: bool,
}

impl Keys {
    /// The first page of stored keys. Reading more would delay startup.
    pub async fn some(admin: &Admin) -> Result<Self> {
        let page = admin.requests(&RequestFilter::default(), None, MAX_PAGE).await?;
        let is_whole = page.len() < MAX_PAGE;
        Ok(Self::of(page, is_whole))
    }

    /// The running and unknown keys that `counts` selects. A running request may yet become unknown.
    pub async fn open(admin: &Admin, counts: fn(&RequestRecord) -> bool) -> Result<Self> {
        let mut records = Vec::new();
        for state in [RequestState::Processing, RequestState::Unknown] {
            let mut filter = RequestFilter::default();
            filter.state = Some(state);
            records
                .extend(requests::all(admin, &filter, &Among::default()).await?.into_iter().filter(counts));
        }
        Ok(Self::of(records, true))
    }

    fn of(records: Vec<RequestRecord>, is_whole: bool) -> Self {
        let requests = BTreeSet::from_iter(records.into_iter().map(|record| record.request));
        Self { is_whole: is_whole && requests.iter().all(|request| request.len() < MAYBE_CUT), requests }
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }

    /// Describes a request whose key was stored under the route table `old`, and would not be found under `new`.
    pub fn moved(&self, old: &str, new: &str) -> Result<Option<String>> {
        let read = |table| serde_json::from_str::<Table>(table).context("cannot read the stored routes");
        let (old, new) = (read(old)?, read(new)?);
        let samples = if self.is_whole { Vec::new() } else { [old.samples(), new.samples()].concat() };
        Ok(self.requests.iter().chain(&samples).find_map(|request| {
            let (method, path) = request.split_once(' ')?;
            let method = method.parse::<Method>().ok()?;
            let (was, is) = (old.identity(&method, path), new.identity(&method, path));
            (was != is).then(|| format!("{request} had `{was}` and now has `{is}`"))
        }))
    }
}
