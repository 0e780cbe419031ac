//! A guarded request from start to end: claim the key, take the lock, run, record.

use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use http::{HeaderValue, Response};
use tracing::Instrument;

use super::admit::{self, Admission};
use super::cors::AllowedOrigin;
use super::identify::{FENCE, Guarded};
use super::lease::KeyLease;
use super::problem::Problem;
use super::replay::REPLAYED;
use super::route::Route;
use super::run::{self, Ending, Handler, Ran};
use crate::boundary;
use crate::model::trace;
use crate::transport::Body;

/// Answers from this process's cache of completed keys, if possible. That needs no call to the store, and no cleanup.
pub(super) fn recall(route: &Route, guarded: &Guarded) -> Option<Response<Body>> {
    let (claim, started) = (guarded.claim.as_ref()?, Instant::now());
    let answer = admit::recall(route, claim, &guarded.request)?;
    Some(respond(
        route,
        Some(&claim.id.key),
        answer,
        AllowedOrigin::of(&route.key, guarded.request.headers()),
        started,
    ))
}

pub(super) async fn run(route: Arc<Route>, guarded: Guarded, handler: Handler) -> Response<Body> {
    let (claim, started) = (guarded.claim.clone(), Instant::now());
    let key = claim.as_ref().map(|claim| claim.id.key.as_str());
    let origin = AllowedOrigin::of(&route.key, guarded.request.headers());
    let span = tracing::info_span!("request", key, trace_id = trace::id_in(guarded.request.headers()));
    async { respond(&route, key, answer(&route, guarded, handler).await, origin, started) }
        .instrument(span)
        .await
}

fn respond(
    route: &Route,
    key: Option<&str>,
    answer: Result<Response<Body>, Problem>,
    origin: AllowedOrigin,
    started: Instant,
) -> Response<Body> {
    // With a literal label, a counter is found without allocating or hashing.
    macro_rules! count {
        ($outcome:expr) => {{
            tracing::debug!(key, outcome = $outcome, "answered a request");
            metrics::counter!("onceward_requests_total", "outcome" => $outcome).increment(1)
        }};
    }
    match &answer {
        Ok(response) if response.headers().contains_key(REPLAYED) => count!("replayed"),
        Ok(_) => count!("ran"),
        Err(problem) => count!(problem.code.name()),
    }
    metrics::histogram!("onceward_request_duration_seconds").record(started.elapsed());
    let mut response = answer.unwrap_or_else(|problem| problem_response(route, &problem, origin));
    if let Some((name, Ok(key))) = route.style.contract().echo_header.zip(key.map(HeaderValue::from_str)) {
        response.headers_mut().insert(name, key);
    }
    response
}

pub(super) fn problem_response(route: &Route, problem: &Problem, origin: AllowedOrigin) -> Response<Body> {
    let mut response = problem.render(route.style);
    origin.add_headers(response.headers_mut());
    response
}

async fn answer(route: &Arc<Route>, guarded: Guarded, handler: Handler) -> Result<Response<Body>, Problem> {
    let Guarded { mut request, claim, lock, permit } = guarded;
    let mut lease = KeyLease::new(Arc::clone(route), claim, permit);
    boundary::pass("request.read");
    let claimed_at = match admit::admit(route, &mut lease, &request).await? {
        Admission::Run(claimed_at) => claimed_at,
        Admission::Replay(response) => return Ok(response),
    };
    boundary::pass("request.claimed");
    let ran = {
        // Pinned here, so that `renewing` does not hold a second copy of it.
        let running = pin!(async {
            let (fence, deadline) = match lease.start(lock, claimed_at).await {
                Ok(started) => started,
                Err(problem) => return Ran { ending: Ending::NotRun, answer: Err(problem) },
            };
            if let Some(fence) = fence {
                request.headers_mut().insert(FENCE, fence.into());
            }
            match &route.transactions {
                // Boxed, or every other request would carry its large future around too.
                Some(db) => {
                    Box::pin(run::in_transaction(route, db, lease.claim(), handler, request, deadline)).await
                }
                None => run::without_transaction(route, handler, request, deadline).await,
            }
        });
        lease.renewing(running).await
    };
    boundary::pass("request.answered");
    lease.finish(ran.ending, lock).await;
    boundary::pass("request.saved");
    ran.answer
}
