//! Finding a request by its key, and checking an operator's resolution of it.

use anyhow::{Result, ensure};
use bytes::Bytes;
use http::{Response, header};
use onceward::admin::{
    Admin, AuditRecord, MAX_PAGE, RequestFilter, RequestRecord, RequestResolution, RequestState,
};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{IntoParams, ToSchema};

use super::Fact;
use crate::admin::choices::ResolvedState;

/// How many hex digits of a caller's digest are shown to people. That many are enough to name the caller.
pub const CALLER_DIGITS: usize = 12;

/// Chooses among requests that share a key.
#[derive(Debug, Default, clap::Args, Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
#[serde(deny_unknown_fields)]
pub struct Among {
    /// Needed if the key is in several scopes
    #[arg(long)]
    pub scope: Option<String>,
    /// The caller, as `requests list` shows it. Needed if several callers have used the key
    #[arg(long, value_name = "DIGEST", value_parser = caller)]
    pub caller: Option<String>,
}

/// A request key, and what operators have done to it.
#[derive(Debug, Serialize, ToSchema)]
#[schema(as = RequestDetail)]
pub struct Detail {
    #[serde(flatten)]
    pub request: RequestRecord,
    /// Its resolutions, oldest first.
    pub audit: Vec<AuditRecord>,
    /// The body that an operator gave as its answer.
    #[schema(required)]
    pub given_answer: Option<String>,
}

impl Detail {
    pub async fn of(admin: &Admin, request: RequestRecord) -> onceward::Result<Self> {
        let resolutions = admin.resolutions_of(&request.key).await?.into_iter().rev();
        let audit =
            resolutions.filter(|entry| request.has_caller_of(entry) && request.has_scope_of(entry)).collect();
        let given_answer =
            admin.given_answer(&request).await?.map(|body| String::from_utf8_lossy(&body).into_owned());
        Ok(Self { request, audit, given_answer })
    }
}

#[derive(Debug, Serialize, ToSchema)]
pub struct Resolved {
    pub key: String,
    #[schema(value_type = ResolvedState)]
    pub state: &'static str,
    dry_run: bool,
}

impl Resolved {
    pub fn new(request: RequestRecord, fact: Fact, dry_run: bool) -> Self {
        Self {
            key: request.key,
            state: if fact == Fact::Applied { "completed" } else { "released" },
            dry_run,
        }
    }
}

pub fn state(name: &str) -> Result<RequestState, &'static str> {
    let states = [RequestState::Processing, RequestState::Completed, RequestState::Unknown];
    states
        .into_iter()
        .find(|state| state.as_str() == name)
        .ok_or("a request's state is processing, completed or unknown")
}

/// Parses `--caller`. A shorter prefix, or a script's unset variable, would match other callers too.
fn caller(digest: &str) -> Result<String, String> {
    if digest.len() < CALLER_DIGITS || !digest.bytes().all(|digit| digit.is_ascii_hexdigit()) {
        return Err(format!(
            "give at least {CALLER_DIGITS} hex digits, as `onceward requests list` shows them"
        ));
    }
    Ok(digest.to_ascii_lowercase())
}

/// Every record that both `filter` and `among` match.
pub async fn all(
    admin: &Admin,
    filter: &RequestFilter,
    among: &Among,
) -> onceward::Result<Vec<RequestRecord>> {
    let (mut found, mut last) = (Vec::new(), None::<String>);
    loop {
        let page = admin.requests(filter, last.as_deref(), MAX_PAGE).await?;
        last = page.get(MAX_PAGE - 1).map(RequestRecord::cursor);
        found.extend(page.into_iter().filter(|request| {
            among.scope.as_ref().is_none_or(|scope| request.scope == *scope)
                && among.caller.as_ref().is_none_or(|caller| request.caller.starts_with(caller))
        }));
        if last.is_none() {
            return Ok(found);
        }
    }
}

/// The records with this key. If some are in the `preferred` state, only those.
pub async fn find(
    admin: &Admin,
    key: &str,
    among: &Among,
    preferred: Option<RequestState>,
) -> onceward::Result<Vec<RequestRecord>> {
    let mut filter = RequestFilter::default();
    filter.key = Some(key.to_owned());
    let mut found = all(admin, &filter, among).await?;
    if found.iter().any(|request| Some(request.state) == preferred) {
        found.retain(|request| Some(request.state) == preferred);
    }
    Ok(found)
}

/// Identifies which run of a request the operator checked.
#[derive(Debug, clap::Args)]
pub struct Evidence {
    /// The attempt that you checked, as `requests list` shows it. This or --as-of is needed to release a key
    /// again
    #[arg(long, value_name = "ID")]
    pub attempt: Option<String>,
    /// When you read the upstream's records, such as 2026-03-01T09:30+09:00. Not allowed for a request whose
    /// deadline is later. Needed to resolve many as not-applied
    #[arg(long, value_name = "TIME")]
    pub as_of: Option<jiff::Timestamp>,
}

/// Why `request`, which was found by its key just now, may not be the one that the operator means.
pub async fn objection(
    admin: &Admin,
    request: &RequestRecord,
    among: &Among,
    fact: Fact,
    evidence: &Evidence,
) -> onceward::Result<Option<String>> {
    if let Some(seen) = &evidence.attempt {
        let now = &request.attempt;
        return Ok((!seen.eq_ignore_ascii_case(now))
            .then(|| format!("its attempt is {now}, not {seen}; check the request again")));
    }
    let objection = |earlier: AuditRecord| {
        let (has_caller, has_scope) = (request.has_caller_of(&earlier), request.has_scope_of(&earlier));
        let (what, advice) = match (has_caller, has_scope) {
            (false, _) if among.caller.is_none() => {
                ("another caller's request with this key", "name the caller")
            }
            (true, false) if among.scope.is_none() => ("this key in another scope", "name the scope"),
            (true, true) if fact == Fact::NotApplied && evidence.as_of.is_none() => (
                "an earlier run of this request",
                "read the upstream's records again, and give this attempt or the time when you read them",
            ),
            _ => return None,
        };
        Some(format!("{} resolved {what} at {}; {advice}", earlier.operator, earlier.at))
    };
    let is_open = request.state == RequestState::Unknown;
    Ok(admin.resolutions_of(&request.key).await?.into_iter().filter(|_| is_open).find_map(objection))
}

pub fn resolution(
    fact: Fact,
    body: Option<Box<RawValue>>,
    status: Option<u16>,
    evidence: &Evidence,
) -> Result<RequestResolution> {
    let answered = body.is_some() || status.is_some();
    if fact == Fact::NotApplied {
        ensure!(!answered, "a response and a status go only with applied");
        let as_of = |time| RequestResolution::NotAppliedAsOf(crate::timestamp::system_time(time).into());
        return Ok(evidence.as_of.map_or(RequestResolution::NotApplied, as_of));
    }
    ensure!(evidence.as_of.is_none(), "an as-of time goes only with not-applied");
    let status = status.unwrap_or(200);
    ensure!((200..600).contains(&status), "the status must be from 200 to 599");
    let mut response = Response::builder().status(status);
    if body.is_some() {
        response = response.header(header::CONTENT_TYPE, "application/json");
    }
    let response = response.body(body.map_or_else(Bytes::new, |body| Bytes::from(body.get().to_owned())))?;
    Ok(RequestResolution::Applied(answered.then_some(response)))
}
