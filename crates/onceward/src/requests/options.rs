//! Types that a route's settings use.

use bytes::Bytes;
use http::Response;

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
    /// The request ran, and this becomes its saved answer.
    Found(Response<Bytes>),
    /// The request certainly did not run, so the retry runs.
    Absent,
    /// Nothing is proved, and the request stays unknown.
    Inconclusive,
}
