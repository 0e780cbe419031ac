//! Reading bodies and query strings. A malformed one gets a 400 problem.

use axum::extract::{FromRequest, FromRequestParts, Request};
use axum::middleware::Next;
use axum::response::Response;
use http::StatusCode;
use http::request::Parts;
use http_body_util::BodyExt;
use onceward_util::encoding;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use utoipa::openapi::schema::SchemaType;
use utoipa::openapi::{ObjectBuilder, RefOr, Schema, Type};
use utoipa::{PartialSchema, ToSchema};

use crate::listener::Limits;
use crate::listener::body::Reader;
use crate::listener::problem::Problem;
use crate::template::number::Id;

/// A JSON body, whatever its `Content-Type` says.
#[derive(Debug)]
pub struct Input<T>(pub T);

impl<T: DeserializeOwned, S: Sync> FromRequest<S> for Input<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, _: &S) -> Result<Self, Problem> {
        // `buffer` has already read the body, and applied the size limits.
        let body = request.into_body().collect().await.map_err(Problem::invalid)?.to_bytes();
        let json = encoding::decode(&body)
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

/// An operator's action that takes no options of its own.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub(super) struct PlainOrder {
    /// Needed with the token in onceward.token; any other token's name is used.
    pub operator: Option<String>,
    #[schema(value_type = String)]
    pub reason: Option<String>,
    #[serde(default)]
    pub dry_run: bool,
}

impl ToSchema for Id {}

impl PartialSchema for Id {
    fn schema() -> RefOr<Schema> {
        ObjectBuilder::new().schema_type(SchemaType::from_iter([Type::String, Type::Number])).into()
    }
}

const MAX_API_BODY: usize = 2 * 1024 * 1024;
const MAX_EXPORT: usize = 16 * 1024 * 1024;

/// Reads the body of an admin request, which counts against `admin.max_buffered` until the handler has answered.
pub(super) async fn buffer(request: Request, next: Next) -> Result<Response, Problem> {
    let (mut head, body) = request.into_parts();
    let limit = if head.uri.path() == "/v1/matches" { MAX_EXPORT } else { MAX_API_BODY };
    let mut reader = Reader::new(limit, &Limits::get().admin);
    let body = reader.read(body).await?;
    let body = reader.decompress(&mut head.headers, body)?;
    Ok(next.run(Request::from_parts(head, body.into())).await)
}

/// The status of an answer whose body gives a result. Many clients check only the status.
pub(super) fn ok_or_conflict(is_done: bool) -> StatusCode {
    if is_done { StatusCode::OK } else { StatusCode::CONFLICT }
}

/// An empty object.
#[derive(Serialize, ToSchema)]
pub(super) struct Done {}
