//! Request keys, for operators.

use std::sync::Arc;

use bytes::Bytes;
use http::Response;
use serde::Serialize;

use super::{Admin, MAX_PAGE, Operator, RequestState};
use crate::error::{Error, Result};
use crate::model::answer;
use crate::model::digest::Digest;
use crate::model::request::{Change, Record, RequestId};
use crate::model::time::Time;
use crate::model::token::Token;
use crate::store::keys::Selection;
use crate::store::sql::requests;

const RESOLVE: &str = "requests.resolve";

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

/// A request's key, and where it stands.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RequestRecord {
    /// The key that the client made.
    pub key: String,
    /// Its route's scope.
    pub scope: String,
    /// A digest of the caller.
    pub caller: String,
    /// Where it stands.
    pub state: RequestState,
    /// Its method and path.
    pub request: String,
    /// The status of its saved answer.
    pub status: Option<u16>,
    /// When it was claimed.
    pub created_at: Time,
    /// When its holder stopped, or will stop, waiting for the upstream.
    pub deadline: Time,
    /// When it will be forgotten. An unknown key never is.
    pub expires_at: Option<Time>,
    #[serde(skip)]
    by_credential: bool,
    #[serde(skip)]
    id: RequestId,
    #[serde(skip)]
    token: Token,
}

/// What an operator has found out about an unknown request.
#[derive(Debug)]
#[non_exhaustive]
pub enum RequestResolution {
    /// It ran. Retries get this answer, or `already_done` if there is none.
    Applied(Option<Response<Bytes>>),
    /// It did not run. The next retry will.
    NotApplied,
}

impl RequestRecord {
    /// Whether it was stored with no scope, and with the default caller.
    #[doc(hidden)]
    pub fn has_default_identity(&self) -> bool {
        self.by_credential && self.scope.is_empty()
    }

    /// Its place in a list, as text, for [`Admin::requests`].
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
        let after = after.map_err(|_| Error::invalid("it is not a cursor of this list"))?;
        let after = after.map(|(key, scope, caller)| RequestId { key, scope, caller: Digest(caller) });
        let RequestFilter { key, state, since } = filter.clone();
        let selection = Selection { key, state, since, after, limit: limit.min(MAX_PAGE) };
        Ok(self.keys.keys.list(&selection).await?.into_iter().filter_map(shown).collect())
    }

    /// Records a fact about an unknown request. Refused if it has changed since `request` was read.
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
        let (fact, change) = match resolution {
            RequestResolution::NotApplied => ("not applied", Change::Evict { deadline: request.deadline }),
            RequestResolution::Applied(response) => {
                let answer = match response {
                    Some(response) => {
                        answer::encode(response.status(), response.headers(), Some(response.body()))
                    }
                    None => answer::encode(http::StatusCode::OK, &http::HeaderMap::new(), None),
                };
                ("applied", Change::Settle { answer, token: Token::random() })
            }
        };
        let detail = format!("{fact}: scope {scope:?}, caller {caller}");
        let overtaken = || Error::refused(format_args!("{key}: it is no longer unknown"));

        let mut session = self.write().await?;
        let beside_the_log = self.keys.sql.as_ref().is_some_and(|sql| Arc::ptr_eq(sql, &self.db.sql));
        if beside_the_log && !requests::apply(session.connection(), id, *token, &change).await? {
            return Err(overtaken());
        }
        self.commit(session, by, RESOLVE, key, &detail).await?;
        if beside_the_log || self.dry_run {
            return Ok(());
        }
        let error = match self.keys.keys.change(id.clone(), *token, change).await {
            Ok(true) => return Ok(()),
            Ok(false) => overtaken(),
            Err(error) => error,
        };
        self.commit(self.write().await?, by, RESOLVE, key, &format!("not confirmed: {error}")).await?;
        Err(error)
    }
}

fn shown(record: Record) -> Option<RequestRecord> {
    Some(RequestRecord {
        key: record.id.key.clone(),
        scope: record.id.scope.clone(),
        caller: record.id.caller.to_string(),
        state: record.state()?,
        request: record.summary,
        status: record
            .answer
            .and_then(|saved| answer::decode(saved).ok())
            .map(|answer| answer.status.as_u16()),
        created_at: record.created_at,
        deadline: record.deadline,
        expires_at: record.expires_at,
        by_credential: record.by_credential,
        id: record.id,
        token: record.token,
    })
}
