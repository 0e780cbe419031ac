//! The values that a route's templates can read from a request.

use bytes::Bytes;
use http::Request;
use minijinja::Value;
use onceward::requests::RequestKey;

use crate::template::json;

/// What a route's templates can read besides its path parameters.
pub(super) const REQUEST_NAMES: [&str; 5] = ["key", "path", "query", "headers", "body"];

/// The values of a route's `{name}` segments.
#[derive(Clone, Debug)]
pub(super) struct Parameters(pub Vec<(String, String)>);

/// A request as its route's templates see it.
pub fn context(request: &Request<Bytes>) -> Value {
    let form = |bytes| Value::from_pairs(form_urlencoded::parse(bytes).into_owned());
    let media_type = request.headers().get(http::header::CONTENT_TYPE).map(|value| value.as_bytes());
    let is_form = media_type.is_some_and(|value| value.starts_with(b"application/x-www-form-urlencoded"));
    // curl labels JSON as a form unless told otherwise.
    let body = json::parse(request.body()).ok().or_else(|| is_form.then(|| form(request.body())));
    let key = request.extensions().get::<RequestKey>().map(|key| Value::from(key.as_str()));
    let path = Some(Value::from(request.uri().path()));
    let query = Some(form(request.uri().query().unwrap_or_default().as_bytes()));
    let values = [key, path, query, Some(json::headers(request.headers())), body];
    let named = REQUEST_NAMES.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?)));
    let parameters =
        request.extensions().get::<Parameters>().into_iter().flat_map(|parameters| &parameters.0);
    Value::from_pairs(
        named.chain(parameters.map(|(name, value)| (name.as_str(), Value::from(value.as_str())))),
    )
}
