//! Claiming a key, and dealing with whoever had it first.

use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use http::{Request, Response};
use tokio::time::Instant;

use super::hold::{Hold, Patience};
use super::problem::{Code, Problem};
use super::replay::replay;
use super::{IdempotencyLayer, redirect};
use crate::model::answer;
use crate::model::request::{Change, Claim, Verdict, judge};
use crate::model::token::Token;
use crate::transport::Body;

/// How often one request may remove or settle another's record before it gives up as in flight.
const MAX_TAKEOVERS: usize = 8;
/// When to suggest another retry after a lookup that proved nothing.
const LOOKUP_AGAIN: Duration = Duration::from_secs(4);

/// What a retry gets while the first request is still running.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
#[non_exhaustive]
pub enum InFlight {
    /// 409 with `Retry-After`.
    #[default]
    Reject,
    /// 202 with `Retry-After`.
    Accept,
    /// The first request's answer, if it comes within the route's `wait`, on whichever node; else 409.
    Wait,
}

/// What a route's lookup learnt about an unknown request.
#[derive(Debug)]
#[non_exhaustive]
pub enum Lookup {
    /// It ran, and this becomes its saved answer.
    Found(Response<Bytes>),
    /// It certainly did not run, so the retry does.
    Absent,
    /// Nothing is proved, and the request stays unknown.
    Inconclusive,
}

pub(super) enum Admission {
    /// With when the winning claim was made.
    Run(Instant),
    Replay(Response<Body>),
}

/// The answer to a retry of a key that this process knows to be completed.
pub(super) fn recall(
    route: &IdempotencyLayer,
    claim: &Claim,
    request: &Request<Bytes>,
) -> Option<Result<Response<Body>, Problem>> {
    let completed =
        route.store.recall(&claim.id).filter(|completed| !redirect::may_follow(claim, completed))?;
    match judge(claim, &completed, route.policy_for(request.method())) {
        Verdict::Replay(saved) => Some(replay(route, saved, request.headers())),
        Verdict::Evict => None,
        refusal => Some(Err(refuse(route, &refusal))),
    }
}

pub(super) async fn admit(
    route: &IdempotencyLayer,
    hold: &mut Hold,
    request: &Request<Bytes>,
) -> Result<Admission, Problem> {
    let Some(mut claim) = hold.claim().cloned() else { return Ok(Admission::Run(Instant::now())) };
    let mut patience =
        Patience::new(if route.in_flight == InFlight::Wait { route.wait } else { Duration::ZERO });
    let mut takeovers = 0;
    while takeovers < MAX_TAKEOVERS {
        let claimed_at = Instant::now();
        let record = match route.store.claim(&claim).await {
            Ok(None) => return Ok(Admission::Run(claimed_at)),
            Ok(Some(record)) => record,
            Err(error) => {
                if error.may_have_written() {
                    hold.withdraw();
                }
                return Err(Problem::store_unavailable(error));
            }
        };
        if redirect::may_follow(&claim, &record) {
            let following = Box::pin(redirect::follow(route, &claim, request, &record));
            if let Some(onward) = following.await.map_err(Problem::store_unavailable)? {
                claim = Arc::new(onward);
                hold.bid_instead(Arc::clone(&claim));
                continue;
            }
        }
        let eviction = Change::Evict { deadline: record.deadline };
        let change = match judge(&claim, &record, route.policy_for(request.method())) {
            Verdict::Replay(saved) => return replay(route, saved, request.headers()).map(Admission::Replay),
            Verdict::InFlight if patience.pause().await => continue,
            Verdict::Evict => eviction,
            Verdict::LookUp => Box::pin(look_up(route, request)).await?.unwrap_or(eviction),
            refusal => return Err(refuse(route, &refusal)),
        };
        // Whether or not this wins, the next claim finds out how things stand.
        route
            .store
            .keys
            .change(record.id.clone(), record.token, change)
            .await
            .map_err(Problem::store_unavailable)?;
        takeovers += 1;
    }
    Err(refuse(route, &Verdict::InFlight))
}

/// The change that saves what was found. `None` if the request is absent.
async fn look_up(route: &IdempotencyLayer, request: &Request<Bytes>) -> Result<Option<Change>, Problem> {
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
        _ => Err(refuse(route, &Verdict::Unknown(Some(LOOKUP_AGAIN)))),
    }
}

fn refuse(route: &IdempotencyLayer, verdict: &Verdict) -> Problem {
    match verdict {
        Verdict::KeyReused => Problem::new(
            Code::KeyReused,
            "This key was first used with another method, path, query or body. Use a new key for a new \
             request. If two users may choose one key, set `caller` on the route.",
        ),
        Verdict::CredentialChanged => Problem::new(
            Code::CredentialChanged,
            "This key came before with other credentials, for another account, or with other headers that may \
             be credentials, so this request was neither run nor replayed. To tell users apart, and to let a \
             retry survive a refreshed token, set `caller` on the route. List a header that changes between \
             tries and names no user in `ignore_headers`.",
        ),
        Verdict::DestinationChanged => Problem::new(
            Code::CredentialChanged,
            "This key came before for another host or API, so this request was neither run nor replayed. Give \
             separate APIs each their own `scope`. If it is one API, give its nodes the same `api`, and list \
             Host in `ignore_headers` if it has several names.",
        ),
        Verdict::AlreadyDone => {
            Problem::new(Code::AlreadyDone, "A request with this key has been processed.")
        }
        Verdict::Unknown(lookup_in) => Problem::outcome_unknown(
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
