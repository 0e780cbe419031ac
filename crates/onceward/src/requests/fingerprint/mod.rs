//! What makes two requests the same: method, path, query, media type and body.
//!
//! A client may serialize a retry differently, so a body is compared by meaning where its media type allows. A body
//! that does not parse, or is past a limit, is compared as bytes. Such a retry may then count as changed, but two
//! different requests never count as the same.

#[cfg(test)]
mod tests;

use std::convert::Infallible;

use bytes::Bytes;
use futures_util::{FutureExt, stream};
use http::header::CONTENT_TYPE;
use http::{HeaderMap, Request};
use onceward_util::json;

use super::form;
use crate::model::digest::{Digest, Fields};

const MAX_FORM_FIELDS: usize = 10_000;
const MAX_PARTS: usize = 1_000;

#[cfg(test)]
pub(super) fn of(request: &Request<Bytes>) -> Digest {
    with_content(request).0
}

/// The fingerprint, and a second digest that leaves out the path and the query.
pub(super) fn with_content(request: &Request<Bytes>) -> (Digest, Digest) {
    let (essence, parameters) = media_type(request.headers());
    let body = request.body();
    let mut fields = Fields::default();
    fields.push("request");
    fields.push(request.method().as_str());
    fields.push(request.uri().path());
    let query = request.uri().query().unwrap_or_default().as_bytes();
    fields.push(form_digest(query).unwrap_or_else(|| Digest::of("bytes", &[query])).0);
    fields.push(&essence);

    let by_meaning = match essence.as_str() {
        json if json == "application/json" || json.ends_with("+json") => {
            json::canonical(body).map(|canonical| Digest::of("json", &[&canonical]))
        }
        form::MEDIA_TYPE => form_digest(body),
        multipart if multipart.starts_with("multipart/") => multipart_digest(parameters, body),
        _ => None,
    };
    // Parameters such as the charset say what opaque bytes mean.
    let as_bytes =
        || Digest::of("bytes", &[parameters.replace(' ', "").to_ascii_lowercase().as_bytes(), body]);
    let body = by_meaning.unwrap_or_else(as_bytes).0;
    fields.push(body);
    (
        fields.finish(),
        Digest::of("content", &[request.method().as_str().as_bytes(), essence.as_bytes(), &body]),
    )
}

/// The type in lower case, and its parameters.
pub(super) fn media_type(headers: &HeaderMap) -> (String, &str) {
    let value = headers.get(CONTENT_TYPE).and_then(|value| str::from_utf8(value.as_bytes()).ok());
    let value = value.unwrap_or_default();
    let (essence, parameters) = value.split_once(';').unwrap_or((value, ""));
    (essence.trim().to_ascii_lowercase(), parameters)
}

fn form_digest(form: &[u8]) -> Option<Digest> {
    let mut pairs: Vec<_> = form::pairs(form).take(MAX_FORM_FIELDS + 1).collect();
    if pairs.len() > MAX_FORM_FIELDS {
        return None;
    }
    // The sort is stable, because the values of one name are a list whose order matters.
    pairs.sort_by(|a, b| a.0.cmp(&b.0));
    let mut fields = Fields::default();
    fields.push("form");
    for (name, value) in pairs {
        fields.push(name);
        fields.push([u8::from(value.is_some())]);
        fields.push(value.unwrap_or_default());
    }
    Some(fields.finish())
}

fn multipart_digest(parameters: &str, body: &Bytes) -> Option<Digest> {
    // multer only reads the boundary of form-data, though it can split any multipart body.
    let boundary = multer::parse_boundary(format!("multipart/form-data;{parameters}")).ok()?;
    let mut parts = multer::Multipart::new(stream::iter([Ok::<_, Infallible>(body.clone())]), boundary);
    let mut fields = Fields::default();
    fields.push("multipart");
    for _ in 0..=MAX_PARTS {
        // The whole body is in memory, so nothing waits.
        let Some(part) = parts.next_field().now_or_never()?.ok()? else { return Some(fields.finish()) };
        let mut headers: Vec<_> = part.headers().iter().collect();
        headers.sort_by_key(|(name, _)| name.as_str());
        let headers: Vec<&[u8]> =
            headers.iter().flat_map(|(name, value)| [name.as_ref(), value.as_bytes()]).collect();
        fields.push(Digest::of("headers", &headers).0);
        fields.push(part.bytes().now_or_never()?.ok()?);
    }
    None
}
