//! Calling the service, and reading from its answer what happened.

use std::panic::AssertUnwindSafe;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use http::{Request, Response};
use tokio::time::{Instant, timeout_at};

use super::answers;
use super::code::Code;
use super::problem::Problem;
use super::route::Route;
use crate::error::Error;
use crate::model::request::{Change, Claim};
use crate::model::trace::Trace;
use crate::model::{answer, status};
use crate::store::database::Database;
use crate::store::engine::Purpose;
use crate::transport::Body;

/// The service under the layer. It returns `None` if the service returned an error.
pub(super) type Handler = Box<dyn FnOnce(Request<Body>) -> BoxFuture<'static, Option<Response<Body>>> + Send>;

pub(super) struct Ran {
    pub ending: Ending,
    pub answer: Result<Response<Body>, Problem>,
}

/// What becomes of the key.
pub(super) enum Ending {
    /// Holds the answer to save.
    Answered(Bytes),
    /// The answer was saved in the handler's transaction.
    Committed,
    NotRun,
    Unknown,
}

pub(super) async fn without_transaction(
    route: &Route,
    handler: Handler,
    request: Box<Request<Bytes>>,
    deadline: Instant,
) -> Ran {
    let problem = match call(route, handler, request, deadline).await {
        Ok((response, None)) => return Ran { ending: Ending::NotRun, answer: Ok(response) },
        Ok((response, _)) if status::says_doubt(response.status()) => {
            Problem::outcome_unknown(format_args!("The upstream answered {}.", response.status().as_u16()))
        }
        Ok((response, Some(saved))) => return Ran { ending: Ending::Answered(saved), answer: Ok(response) },
        Err(problem) => problem,
    };
    let ending = match problem.code {
        // A panic is the handler's own 500, and is saved like one.
        Code::HandlerFailed => {
            let (head, body) = problem.render(route.style).into_parts();
            Ending::Answered(answer::encode(head.status, &head.headers, Some(body.bytes())))
        }
        code if code.is_not_run() => Ending::NotRun,
        _ => {
            tracing::warn!(cause = problem.detail, "the request's outcome is unknown");
            Ending::Unknown
        }
    };
    Ran { ending, answer: Err(problem) }
}

pub(super) async fn in_transaction(
    route: &Route,
    db: &Database,
    claim: Option<&Arc<Claim>>,
    handler: Handler,
    mut request: Box<Request<Bytes>>,
    deadline: Instant,
) -> Ran {
    let undone = |problem| Ran { ending: Ending::NotRun, answer: Err(problem) };
    let lent = match db.session(Purpose::Handler).await {
        Ok(session) => db.lend(session),
        Err(error) => return undone(Problem::store_unavailable(error)),
    };
    let handle = lent.handle(Trace::of(request.headers()));
    request.extensions_mut().insert(handle);
    let (response, saved) = match call(route, handler, request, deadline).await {
        Ok((response, Some(saved))) if !response.status().is_server_error() => (response, saved),
        Ok((response, _)) => return Ran { ending: Ending::NotRun, answer: Ok(response) },
        Err(problem) if problem.code.is_not_run() => return undone(problem),
        Err(_) => {
            return undone(Problem::new(
                Code::HandlerFailed,
                "The handler panicked or timed out, and its work was undone.",
            ));
        }
    };
    if response.status().is_client_error() {
        return Ran { ending: Ending::Answered(saved), answer: Ok(response) };
    }

    // Our statement runs last: PostgreSQL answers the COMMIT of an aborted transaction as if it worked.
    let sealed = async {
        let mut session = lent.take_back()?;
        let still_ours = match claim {
            Some(claim) => {
                session.change_key(&claim.id, claim.token, &Change::Complete { answer: saved }).await?
            }
            None => session.now().await.map(|_| true)?,
        };
        Ok::<_, Error>(still_ours.then_some(session))
    };
    match sealed.await {
        Ok(Some(session)) => match db.commit_and_wake(session).await {
            Ok(()) => Ran { ending: Ending::Committed, answer: Ok(response) },
            // Releasing does nothing if the commit went through, so a retry learns the truth.
            Err(error) => {
                tracing::warn!(%error, "the handler's commit was not confirmed");
                let problem =
                    Problem::outcome_unknown("The commit was not confirmed. Retry with the same key.");
                undone(problem.retry_after(claim.map(|_| Duration::ZERO)))
            }
        },
        Ok(None) => {
            undone(Problem::new(Code::InFlight, "A retry took this key over, and this attempt was undone."))
        }
        Err(error) if error.is_unavailable() => undone(Problem::store_unavailable(error)),
        Err(error) => {
            tracing::error!(%error, "the handler answered with success, but its transaction cannot commit");
            undone(Problem::new(
                Code::HandlerFailed,
                "The handler's transaction could not commit, and its work was undone.",
            ))
        }
    }
}

/// The service's answer, with its encoding for the store unless the answer says that nothing was run.
async fn call(
    route: &Route,
    handler: Handler,
    mut request: Box<Request<Bytes>>,
    deadline: Instant,
) -> Result<(Response<Body>, Option<Bytes>), Problem> {
    super::replay::limit_encodings(request.headers_mut());
    let exchange = pin!(async {
        let answering = handler(request.map(Body::from));
        let mut response = answering.await.ok_or_else(|| Problem::outcome_unknown("The service failed."))?;
        if let Some(problem) = response.extensions_mut().remove::<Problem>() {
            return Err(problem);
        }
        let (head, mut body) = response.into_parts();
        let mut saved = None;
        if !route.not_run.includes(head.status, &head.headers) {
            let broke_off = |error| Problem::outcome_unknown(format_args!("The answer broke off: {error}"));
            // A transaction does not wait for the budget, which may be held by writes that are waiting for this
            // transaction.
            let wait_until = if route.transactions.is_some() { Instant::now() } else { deadline };
            let reading = answers::read(&route.budget, &head, &mut body, route.max_response, wait_until);
            saved = Some(reading.await.map_err(broke_off)?);
        }
        body.end_by(deadline);
        Ok((Response::from_parts(head, body), saved))
    });
    match timeout_at(deadline, AssertUnwindSafe(exchange).catch_unwind()).await {
        Ok(Ok(answered)) => answered,
        Ok(Err(_panic)) => Err(Problem::new(
            Code::HandlerFailed,
            "The handler panicked, and may have done part of its work.",
        )),
        Err(_) => {
            Err(Problem::outcome_unknown(format_args!("There was no answer within {:?}.", route.timeout)))
        }
    }
}
