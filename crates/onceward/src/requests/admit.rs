//! Claiming a key, and deciding what to do if the key already has a record.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::{Request, Response};
use tokio::time::Instant;

use super::code::Code;
use super::lease::{KeyLease, Polling};
use super::options::{InFlight, Lookup};
use super::problem::Problem;
use super::redirect;
use super::replay::replay;
use super::route::Route;
use crate::model::answer;
use crate::model::request::{Change, Claim, Decision, judge};
use crate::model::token::Token;
use crate::transport::Body;

/// How many times one request may remove or settle another's record before it gives up with `in_flight`.
const MAX_TAKEOVERS: usize = 8;
/// When to suggest another retry after a lookup that proved nothing.
const LOOKUP_AGAIN: Duration = Duration::from_secs(4);

pub(super) enum Admission {
    /// Holds the time at which the winning claim was made.
    Run(Instant),
    Replay(Response<Body>),
}

/// The answer to a retry of a key that this process knows to be completed.
pub(super) fn recall(
    route: &Route,
    claim: &Claim,
    request: &Request<Bytes>,
) -> Option<Result<Response<Body>, Problem>> {
    let completed =
        route.store.recall(&claim.id).filter(|completed| !redirect::may_follow(claim, completed))?;
    match judge(claim, &completed, route.policy_for(request.method())) {
        Decision::Replay(saved) => Some(replay(route, saved, request.headers())),
        Decision::Evict => None,
        other => Some(Err(problem_for(route, &other))),
    }
}

pub(super) async fn admit(
    route: &Route,
    lease: &mut KeyLease,
    request: &Request<Bytes>,
) -> Result<Admission, Problem> {
    let Some(mut claim) = lease.claim().cloned() else { return Ok(Admission::Run(Instant::now())) };
    let mut polling =
        Polling::new(if route.in_flight == InFlight::Wait { route.wait } else { Duration::ZERO });
    let mut takeovers = 0;
    while takeovers < MAX_TAKEOVERS {
        let claimed_at = Instant::now();
        let record = match route.store.claim(&claim).await {
            Ok(None) => return Ok(Admission::Run(claimed_at)),
            Ok(Some(record)) => record,
            Err(error) => {
                if error.may_have_written() {
                    lease.withdraw();
                }
                return Err(Problem::store_unavailable(error));
            }
        };
        if redirect::may_follow(&claim, &record) {
            let following = Box::pin(redirect::follow(route, &claim, request, &record));
            if let Some(onward) = following.await.map_err(Problem::store_unavailable)? {
                claim = Arc::new(onward);
                lease.claim_instead(Arc::clone(&claim));
                continue;
            }
        }
        let eviction = Change::Evict { deadline: record.deadline };
        let change = match judge(&claim, &record, route.policy_for(request.method())) {
            Decision::Replay(saved) => return replay(route, saved, request.headers()).map(Admission::Replay),
            Decision::InFlight if polling.pause().await => continue,
            Decision::Evict => eviction,
            Decision::LookUp => Box::pin(look_up(route, request)).await?.unwrap_or(eviction),
            other => return Err(problem_for(route, &other)),
        };
        // Whether or not this change applies, the next claim reads the current state.
        route
            .store
            .keys
            .change(record.id.clone(), record.token, change)
            .await
            .map_err(Problem::store_unavailable)?;
        takeovers += 1;
    }
    Err(problem_for(route, &Decision::InFlight))
}

/// The change that saves what was found. `None` if the request is absent.
async fn look_up(route: &Route, request: &Request<Bytes>) -> Result<Option<Change>, Problem> {
    let asking = AssertUnwindSafe(async { Some(route.lookup.as_ref()?(request.clone()).await) });
    match tokio::time::timeout(route.timeout, asking.catch_unwind()).await {
        Ok(Ok(Some(Lookup::Found(found)))) => {
            let body = Some(&found.body()[..]).filter(|body| body.len() <= route.max_response);
            Ok(Some(Change::Settle {
                answer: answer::encode(found.status(), found.headers(), body),
                token: Token::random(),
            }))
        }
        Ok(Ok(Some(Lookup::Absent))) => Ok(None),
        _ => Err(problem_for(route, &Decision::Unknown(Some(LOOKUP_AGAIN)))),
    }
}

fn problem_for(route: &Route, decision: &Decision) -> Problem {
    match decision {
        Decision::KeyReused => Problem::new(
            Code::KeyReused,
            "This key was first used with another method, path, query or body. Use a new key for a new \
             request. If two users may choose one key, set `caller` on the route.",
        ),
        Decision::CredentialChanged => Problem::new(
            Code::CredentialChanged,
            "This key was first used with other credentials, for another account, or with other headers \
             that may be credentials, so this request was neither run nor replayed. To tell users apart, \
             and to let a retry survive a refreshed token, set `caller` on the route. If a header changes \
             between tries and does not identify the user, list it in `ignore_headers`.",
        ),
        Decision::DestinationChanged => Problem::new(
            Code::CredentialChanged,
            "This key was first used for another host or API, so this request was neither run nor \
             replayed. Give each API its own `scope`. If both are the same API, give its nodes the same \
             `api`, and list Host in `ignore_headers` if the API has several host names.",
        ),
        Decision::AlreadyDone => {
            Problem::new(Code::AlreadyDone, "A request with this key has been processed.")
        }
        Decision::Unknown(lookup_in) => Problem::outcome_unknown(
            "An earlier request with this key may have been processed, so it was not run again. \
             Do not use a new key: keep this one until the outcome has been settled.",
        )
        .retry_after(*lookup_in),
        _ => Problem::new(
            if route.in_flight == InFlight::Accept { Code::Accepted } else { Code::InFlight },
            "A request with this key is still running. Retry with the same key to get its answer.",
        ),
    }
}
