//! A request's first step: whether it needs guarding, and under what key and lock.

use std::error::Error;
use std::sync::Arc;
use std::{io, iter};

use bytes::Bytes;
use http::header::{EXPECT, UPGRADE};
use http::{HeaderName, Method, Request};
use http_body::Body as _;
use onceward_util::budget::{Share, UNCOUNTED};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::claim;
use super::code::Code;
use super::key::{Place, RequestKey};
use super::lock::Lock;
use super::problem::Problem;
use super::route::Route;
use crate::model::request::Claim;
use crate::transport::{Body, BoxError};

pub(super) const FENCE: HeaderName = HeaderName::from_static("onceward-fence");

/// Parsing a larger body on the runtime's threads could delay the renewal of other requests' leases.
const MAX_INLINE_BODY: usize = 64 * 1024;
/// How many large bodies are parsed at a time.
static LARGE_BODIES: Semaphore = Semaphore::const_new(4);

pub(super) enum Identified {
    /// The request streams through untouched.
    Unguarded(Request<Body>),
    Guarded(Guarded),
}

/// A request that has a key, a lock or a transaction, read whole.
pub(super) struct Guarded {
    pub request: Box<Request<Bytes>>,
    pub claim: Option<Arc<Claim>>,
    pub lock: Option<Lock>,
    pub permit: OwnedSemaphorePermit,
}

pub(super) async fn identify(route: &Arc<Route>, mut request: Request<Body>) -> Result<Identified, Problem> {
    // A client must not be able to set the fence header.
    request.headers_mut().remove(FENCE);
    let listed = route.methods.contains(request.method());
    let may_have_key = match route.key {
        Place::Json(_) | Place::Param(_) if listed => true,
        _ => takes_keys(route, request.method()) && route.key.is_likely_in(&request),
    };
    if listed && !may_have_key && route.required {
        return Err(key_missing(route));
    }
    if !may_have_key && !is_guarded_without_key(route, request.method()) {
        return Ok(Identified::Unguarded(request));
    }

    let (head, body) = request.into_parts();
    let permit = Arc::clone(&route.permits).try_acquire_owned().map_err(|_| Problem::overloaded())?;
    if may_have_key {
        route.caller.prepare(&head.headers).await?;
    }
    let request = Request::from_parts(head, read(route, body).await?);
    if request.body().len() <= MAX_INLINE_BODY {
        return examine(route, request, permit);
    }
    let route = Arc::clone(route);
    let parsing = LARGE_BODIES.acquire().await;
    let examining = tokio::task::spawn_blocking(move || (examine(&route, request, permit), parsing));
    examining.await.map_err(|_| Problem::overloaded())?.0
}

fn takes_keys(route: &Route, method: &Method) -> bool {
    !method.is_safe() || route.methods.contains(method)
}

fn is_guarded_without_key(route: &Route, method: &Method) -> bool {
    (route.lock.is_some() && route.locks_without_key && route.methods.contains(method))
        || (route.transactions.is_some() && takes_keys(route, method))
}

fn key_missing(route: &Route) -> Problem {
    Problem::new(Code::KeyMissing, format_args!("This request needs a key in {}.", route.key))
}

fn examine(
    route: &Route,
    mut request: Request<Bytes>,
    permit: OwnedSemaphorePermit,
) -> Result<Identified, Problem> {
    let listed = route.methods.contains(request.method());
    let claim = match route.key.find(&request, route.style.contract().max_key)? {
        Some(key) => {
            request.extensions_mut().insert(RequestKey(key.clone()));
            Some(Arc::new(claim::of(route, &request, key)?))
        }
        None if listed && route.required => return Err(key_missing(route)),
        None if is_guarded_without_key(route, request.method()) => None,
        None => return Ok(Identified::Unguarded(request.map(Body::from))),
    };
    let name_lock = route.lock.as_ref().filter(|_| claim.is_some() || (listed && route.locks_without_key));
    let lock = name_lock.map(|name| name(&request)).transpose().map_err(|why| {
        Problem::new(
            Code::RequestInvalid,
            format_args!("The request does not name a resource to lock: {why}"),
        )
    })?;
    // The body has been read, and a connection that changed protocol would have no answer to save.
    for header in [EXPECT, UPGRADE] {
        request.headers_mut().remove(header);
    }
    let lock = lock.map(|name| Lock::named(&name));
    Ok(Identified::Guarded(Guarded { request: Box::new(request), claim, lock, permit }))
}

async fn read(route: &Route, mut body: Body) -> Result<Bytes, Problem> {
    let Route { max_request: limit, budget, timeout, .. } = route;
    let too_large =
        || Problem::new(Code::RequestTooLarge, format_args!("The body is over the limit of {limit} bytes."));
    match usize::try_from(body.size_hint().lower()) {
        Ok(promised) if promised <= *limit && budget.admits(promised) => {}
        Ok(promised) if promised <= *limit => return Err(Problem::overloaded()),
        _ => return Err(too_large()),
    }
    let reading = async {
        let (mut share, mut covered) = (Share::default(), UNCOUNTED.min(*limit));
        while !body.fill(covered).await.map_err(unreadable)? {
            covered = body.bytes().len();
            if covered > *limit {
                return Err(too_large());
            }
            if !budget.cover(&mut share, covered) {
                return Err(Problem::overloaded());
            }
        }
        Ok(share.tie_to(body.bytes().clone()))
    };
    let too_slow = |_| Problem::new(Code::RequestTimeout, format_args!("The body took over {timeout:?}."));
    tokio::time::timeout(*timeout, reading).await.map_err(too_slow)?
}

/// The server may have a timeout of its own, and a client retries a 408 but not a 400.
fn unreadable(error: BoxError) -> Problem {
    let causes = iter::successors(Some::<&(dyn Error + 'static)>(&*error), |&error| error.source());
    let is_timeout = causes
        .filter_map(|cause| cause.downcast_ref::<io::Error>())
        .any(|cause| cause.kind() == io::ErrorKind::TimedOut);
    let code = if is_timeout { Code::RequestTimeout } else { Code::RequestInvalid };
    Problem::new(code, format_args!("The body could not be read: {error}"))
}
