//! Bodies and query strings, whose mistakes are problems.

use axum::extract::{FromRequest, FromRequestParts, Request};
use http::request::Parts;
use http_body_util::BodyExt;
use serde::de::DeserializeOwned;

use super::problem::Problem;
use crate::text;

/// A JSON body, whatever its `Content-Type` says.
#[derive(Debug)]
pub struct Input<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Input<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        // It has been read already, within its limits, by `body::buffer`.
        let body = request.into_body().collect().await.map_err(Problem::invalid)?.to_bytes();
        let json = text::decode(&body)
            .map_err(|error| Problem::invalid(format!("The body cannot be read: {error}")))?;
        serde_json::from_str(&json)
            .map(Self)
            .map_err(|error| Problem::invalid(format!("The body is not as expected: {error}")))
    }
}

/// A query string.
#[derive(Debug)]
pub struct Query<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequestParts<S> for Query<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Problem> {
        let query = axum::extract::Query::try_from_uri(&parts.uri);
        query.map(|query| Self(query.0)).map_err(|error| Problem::invalid(error.body_text()))
    }
}
