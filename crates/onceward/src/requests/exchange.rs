//! A guarded request from start to end: claim the key, take the lock, run, record.

use std::sync::Arc;
use std::time::Instant;

use http::{HeaderValue, Response};
use tracing::Instrument;

use super::IdempotencyLayer;
use super::admit::{self, Admission};
use super::cors::Leave;
use super::hold::Hold;
use super::identify::{FENCE, Guarded};
use super::problem::Problem;
use super::run::{self, Ending, Handler, Ran};
use crate::boundary;
use crate::transport::Body;

/// Answers from memory, if it can. That takes no store, and leaves nothing to finish.
pub(super) fn recall(route: &IdempotencyLayer, guarded: &Guarded) -> Option<Response<Body>> {
    let (claim, started) = (guarded.claim.as_ref()?, Instant::now());
    let answer = admit::recall(route, claim, &guarded.request)?;
    Some(respond(
        route,
        Some(&claim.id.key),
        answer,
        Leave::of(&route.key, guarded.request.headers()),
        started,
    ))
}

pub(super) async fn run(
    route: Arc<IdempotencyLayer>,
    guarded: Box<Guarded>,
    handler: Handler,
) -> Response<Body> {
    let (claim, started) = (guarded.claim.clone(), Instant::now());
    let key = claim.as_ref().map(|claim| claim.id.key.as_str());
    let leave = Leave::of(&route.key, guarded.request.headers());
    let answer = answer(&route, guarded, handler).instrument(tracing::info_span!("request", key)).await;
    respond(&route, key, answer, leave, started)
}

fn respond(
    route: &IdempotencyLayer,
    key: Option<&str>,
    answer: Result<Response<Body>, Problem>,
    leave: Leave,
    started: Instant,
) -> Response<Body> {
    let outcome = match &answer {
        Ok(response) if response.headers().contains_key("idempotent-replayed") => "replayed",
        Ok(_) => "ran",
        Err(problem) => problem.code.name(),
    };
    tracing::debug!(key, outcome, "answered a request");
    metrics::counter!("onceward_requests_total", "outcome" => outcome).increment(1);
    metrics::histogram!("onceward_request_duration_seconds").record(started.elapsed());
    let mut response = answer.unwrap_or_else(|problem| refusal(route, &problem, leave));
    if let Some((name, Ok(key))) = route.style.contract().echo_header.zip(key.map(HeaderValue::from_str)) {
        response.headers_mut().insert(name, key);
    }
    response
}

pub(super) fn refusal(route: &IdempotencyLayer, problem: &Problem, leave: Leave) -> Response<Body> {
    let mut response = problem.render(route.style);
    leave.grant(response.headers_mut());
    response
}

async fn answer(
    route: &Arc<IdempotencyLayer>,
    guarded: Box<Guarded>,
    handler: Handler,
) -> Result<Response<Body>, Problem> {
    let Guarded { mut request, claim, lock, seat } = *guarded;
    let mut hold = Hold::new(Arc::clone(route), claim, seat);
    boundary::pass("request.read");
    let claimed_at = match admit::admit(route, &mut hold, &request).await? {
        Admission::Run(claimed_at) => claimed_at,
        Admission::Replay(response) => return Ok(response),
    };
    boundary::pass("request.claimed");
    let ran = hold
        .renewing(async {
            let (fence, deadline) = match hold.start(lock, claimed_at).await {
                Ok(started) => started,
                Err(problem) => return Ran { ending: Ending::NotRun, answer: Err(problem) },
            };
            if let Some(fence) = fence {
                request.headers_mut().insert(FENCE, fence.into());
            }
            match &route.transactions {
                // Boxed, or every other request would carry its large future around too.
                Some(db) => {
                    Box::pin(run::in_transaction(route, db, hold.claim(), handler, request, deadline)).await
                }
                None => run::plainly(route, handler, request, deadline).await,
            }
        })
        .await;
    boundary::pass("request.answered");
    hold.finish(ran.ending, lock).await;
    boundary::pass("request.saved");
    ran.answer
}
