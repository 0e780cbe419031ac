//! Request keys, for operators.

use bytes::Bytes;
use http::Response;
use serde::Serialize;

use super::{Admin, AuditRecord, MAX_PAGE, Operator, RequestState, evidence};
use crate::error::{Error, Result};
use crate::model::answer;
use crate::model::digest::Digest;
use crate::model::request::{Change, Record, RequestId};
use crate::model::time::Time;
use crate::model::token::Token;
use crate::store::keys::contract::Selection;

const RESOLVE: &str = "requests.resolve";
const UNCONFIRMED: &str = "not confirmed";

/// Which request keys to list. An absent field matches all.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RequestFilter {
    /// With this key, in any scope and of any caller.
    pub key: Option<String>,
    /// In this state.
    pub state: Option<RequestState>,
    /// Claimed within this long before now.
    pub since: Option<std::time::Duration>,
}

/// A request's key and its state.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "utoipa6", derive(utoipa::ToSchema), schema(as = Request))]
#[non_exhaustive]
pub struct RequestRecord {
    /// The key that the client made.
    pub key: String,
    /// The scope of the request's route.
    pub scope: String,
    /// A digest of the caller.
    pub caller: String,
    /// The key's state.
    pub state: RequestState,
    /// Distinguishes this run of the key from an earlier one that was released.
    pub attempt: String,
    /// The request's method and path.
    pub request: String,
    /// The status of the saved answer.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub status: Option<u16>,
    /// When the key was claimed.
    pub created_at: Time,
    /// When the node that runs the request stopped, or will stop, waiting for the upstream.
    pub deadline: Time,
    /// When the key will be forgotten. An unknown key never expires.
    #[cfg_attr(feature = "utoipa6", schema(required))]
    pub expires_at: Option<Time>,
    #[serde(skip)]
    by_credential: bool,
    #[serde(skip)]
    id: RequestId,
    #[serde(skip)]
    token: Token,
    #[serde(skip)]
    read_at: Time,
}

/// What an operator has found out about an unknown request.
#[derive(Debug)]
#[non_exhaustive]
pub enum RequestResolution {
    /// The request ran. Retries get this answer, or `already_done` if there is none.
    Applied(Option<Response<Bytes>>),
    /// The request did not run, so the next retry will run it. Allowed only if the record was read after its
    /// deadline, because until then the upstream may still be running the request.
    NotApplied,
    /// The upstream's records at this time show that the request did not run. Not allowed if its deadline is later.
    NotAppliedAsOf(Time),
}

impl RequestRecord {
    /// Whether the request's route had neither a [`scope`](crate::IdempotencyLayer::scope) nor a
    /// [`caller`](crate::IdempotencyLayer::caller).
    pub fn has_default_identity(&self) -> bool {
        self.by_credential && self.scope.is_empty()
    }

    /// Whether `resolution`, one of [`Admin::resolutions_of`], was about a request from the same caller.
    pub fn has_caller_of(&self, resolution: &AuditRecord) -> bool {
        resolution.detail.ends_with(&self.caller)
    }

    /// Whether `resolution` was about a request in the same scope.
    pub fn has_scope_of(&self, resolution: &AuditRecord) -> bool {
        resolution.detail.contains(&format!(": scope {:?}, ", self.scope))
    }

    /// Fails unless records that were read at `as_of` can show that the request did not run.
    fn check_ended_by(&self, as_of: Time) -> Result<()> {
        let Self { key, deadline, read_at, .. } = self;
        evidence::check_past(as_of, *read_at)?;
        match as_of.min(*read_at) {
            as_of if as_of < *deadline => Err(Error::refused(format_args!(
                "{key}: it may run until {deadline}, so records as of {as_of} cannot show that it did not \
                 run; read them after that deadline"
            ))),
            _ => Ok(()),
        }
    }

    /// This record's place in a list, as text, for [`Admin::requests`].
    pub fn cursor(&self) -> String {
        serde_json::json!([&self.key, &self.scope, self.id.caller.0]).to_string()
    }
}

impl Admin {
    /// Request keys in order, from after the record whose [`cursor`](RequestRecord::cursor) is `after`.
    ///
    /// On Redis, any list but that of processing or unknown keys scans the whole server.
    pub async fn requests(
        &self,
        filter: &RequestFilter,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<RequestRecord>> {
        let after = after.map(serde_json::from_str).transpose();
        let after = after.map_err(|_| Error::invalid("`after` is not a cursor of this list"))?;
        let after = after.map(|(key, scope, caller)| RequestId { key, scope, caller: Digest(caller) });
        let RequestFilter { key, state, since } = filter.clone();
        let selection = Selection { key, state, since, after, limit: limit.min(MAX_PAGE) };
        Ok(self.keys.keys.list(&selection).await?.into_iter().filter_map(request_record).collect())
    }

    /// The latest 1,000 times that an operator resolved a request with this key, of any caller, newest first.
    pub async fn resolutions_of(&self, key: &str) -> Result<Vec<AuditRecord>> {
        let mut all = self.read().await?.recent_actions(RESOLVE, key, MAX_PAGE).await?;
        all.retain(|entry| !entry.detail.starts_with(UNCONFIRMED));
        Ok(all)
    }

    /// The body that an operator gave as this request's answer. The upstream's own answers are not shown: they may hold
    /// secrets.
    pub async fn given_answer(&self, request: &RequestRecord) -> Result<Option<Bytes>> {
        let named = format!("as attempt {}:", request.attempt);
        if !self.resolutions_of(&request.key).await?.iter().any(|entry| entry.detail.contains(&named)) {
            return Ok(None);
        }
        let record = self.keys.keys.read(&request.id).await?.filter(|record| record.token == request.token);
        Ok(record
            .and_then(|record| record.answer)
            .map(answer::decode)
            .transpose()?
            .and_then(|answer| answer.body))
    }

    /// Records whether an unknown request ran. Not allowed if the key has changed since `request` was read.
    ///
    /// With keys in Redis, the audit row commits first, and a second row says if the change failed.
    pub async fn resolve_request(
        &self,
        request: &RequestRecord,
        resolution: RequestResolution,
        by: &Operator,
    ) -> Result<()> {
        let RequestRecord { key, scope, caller, state, id, token, .. } = request;
        if *state != RequestState::Unknown {
            let state = state.as_str();
            return Err(Error::refused(format_args!(
                "{key}: its state is {state}, and only an unknown request can be resolved"
            )));
        }
        let release = |as_of| {
            request
                .check_ended_by(as_of)
                .map(|()| ("not applied".to_owned(), Change::Evict { deadline: request.deadline }))
        };
        let (fact, change) = match resolution {
            RequestResolution::NotApplied => release(request.read_at)?,
            RequestResolution::NotAppliedAsOf(as_of) => release(as_of)?,
            RequestResolution::Applied(response) => {
                // The audit log can never be erased, so it names the answer and does not hold its body.
                let token = Token::random();
                let (fact, answer) = match response {
                    Some(response) => (
                        format!(
                            "applied, with the answer {} as attempt {}",
                            response.status().as_u16(),
                            attempt(token)
                        ),
                        answer::encode(response.status(), response.headers(), Some(response.body())),
                    ),
                    None => (
                        "applied".to_owned(),
                        answer::encode(http::StatusCode::OK, &http::HeaderMap::new(), None),
                    ),
                };
                (fact, Change::Settle { answer, token })
            }
        };
        let detail = format!("{fact}: scope {scope:?}, caller {caller}");
        let no_longer_unknown = || Error::refused(format_args!("{key}: it is no longer unknown"));

        let mut session = self.write().await?;
        let keys_in_database = self.has_keys_in_database();
        if keys_in_database && !session.change_key(id, *token, &change).await? {
            return Err(no_longer_unknown());
        }
        self.commit(session, by, RESOLVE, key, &detail).await?;
        if keys_in_database || self.dry_run {
            return Ok(());
        }
        let error = match self.keys.keys.change(id.clone(), *token, change).await {
            Ok(true) => return Ok(()),
            Ok(false) => no_longer_unknown(),
            Err(error) => error,
        };
        self.commit(self.write().await?, by, RESOLVE, key, &format!("{UNCONFIRMED}: {error}")).await?;
        Err(error)
    }
}

fn attempt(token: Token) -> String {
    format!("{:016x}", token.0)
}

fn request_record(record: Record) -> Option<RequestRecord> {
    Some(RequestRecord {
        key: record.id.key.clone(),
        scope: record.id.scope.clone(),
        caller: record.id.caller.to_string(),
        state: record.state()?,
        attempt: attempt(record.token),
        read_at: record.now,
        request: record.summary,
        status: record.answer.and_then(|start| answer::status(&start)),
        created_at: record.created_at,
        deadline: record.deadline,
        expires_at: record.expires_at,
        by_credential: record.by_credential,
        id: record.id,
        token: record.token,
    })
}
