//! Giving a saved answer again.

use std::io::Read;

use bytes::Bytes;
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use http::header::{ACCEPT_ENCODING, CONTENT_ENCODING};
use http::{HeaderMap, HeaderName, HeaderValue, Response, StatusCode};

use super::code::Code;
use super::problem::Problem;
use super::route::Route;
use crate::model::answer::{self, Answer};
use crate::transport::Body;

pub(super) const REPLAYED: HeaderName = HeaderName::from_static("idempotent-replayed");

pub(super) fn replay(route: &Route, saved: Bytes, request: &HeaderMap) -> Result<Response<Body>, Problem> {
    let Answer { status, mut headers, body } = answer::decode(saved).map_err(Problem::store_unavailable)?;
    let without_body = |why: &str, saved: &HeaderMap| {
        let problem = Problem::new(
            Code::AlreadyDone,
            format_args!("A request with this key has been processed, but {why}."),
        );
        // "Already done" would hide that the request failed.
        if status.as_u16() < 400 {
            Err(problem)
        } else {
            let for_browsers = saved.iter().filter(|(name, _)| name.as_str().starts_with("access-control-"));
            let headers = for_browsers.map(|(name, value)| (name.clone(), value.clone())).collect();
            Ok(replayed(status, headers, Bytes::new()))
        }
    };
    let Some(mut body) = body else {
        return without_body("its answer was too large to save, was lost or was erased", &headers);
    };

    let coding =
        headers.get(CONTENT_ENCODING).and_then(|coding| coding.to_str().ok()).map(str::to_ascii_lowercase);
    let decoder: Option<Box<dyn Read>> = match coding.as_deref().filter(|coding| !accepts(request, coding)) {
        Some("gzip" | "x-gzip") => Some(Box::new(MultiGzDecoder::new(&body[..]))),
        Some("deflate") => Some(Box::new(ZlibDecoder::new(&body[..]))),
        _ => None,
    };
    let mut plain = Vec::new();
    let limit = route.max_response as u64;
    match decoder.map(|decoder| decoder.take(limit.saturating_add(1)).read_to_end(&mut plain)) {
        Some(Ok(len)) if len as u64 > limit => {
            return without_body("the answer is too large to give uncompressed", &headers);
        }
        Some(Ok(_)) => {
            body = plain.into();
            headers.remove(CONTENT_ENCODING);
        }
        // A body that cannot be decoded is returned as the first client got it.
        Some(Err(_)) | None => {}
    }

    let no_room = || {
        Problem::new(
            Code::Overloaded,
            "There is not enough memory to replay the saved answer now. Retry with the same key.",
        )
    };
    let body = route.budget.hold(body).ok_or_else(no_room)?;
    Ok(replayed(status, headers, body))
}

fn replayed(status: StatusCode, mut headers: HeaderMap, body: Bytes) -> Response<Body> {
    headers.insert(REPLAYED, HeaderValue::from_static("true"));
    let mut response = Response::new(Body::from(body));
    (*response.status_mut(), *response.headers_mut()) = (status, headers);
    response
}

/// Lets the service use only an encoding that a replay can undo.
pub(super) fn limit_encodings(request: &mut HeaderMap) {
    if request.contains_key(ACCEPT_ENCODING) {
        let coding = if accepts(request, "gzip") { "gzip" } else { "identity" };
        request.insert(ACCEPT_ENCODING, HeaderValue::from_static(coding));
    }
}

fn accepts(request: &HeaderMap, coding: &str) -> bool {
    let weight_of = |wanted: &str| {
        let lists = request.get_all(ACCEPT_ENCODING).into_iter().filter_map(|list| list.to_str().ok());
        lists.flat_map(|list| list.split(',')).find_map(|offer| {
            let (name, weight) = offer.split_once(';').unwrap_or((offer, "q=1"));
            let weight = weight.split_once('=').and_then(|(_, weight)| weight.trim().parse::<f32>().ok());
            name.trim().eq_ignore_ascii_case(wanted).then_some(weight.unwrap_or(0.0))
        })
    };
    weight_of(coding).or_else(|| weight_of("*")).is_some_and(|weight| weight > 0.0)
}
