//! `Tx` as an argument of an axum 0.8 handler.

use axum::extract::FromRequestParts;
use http::StatusCode;
use http::request::Parts;

use crate::store::tx::{DatabaseKind, Tx, TxHandle};

/// Works under [`IdempotencyLayer::transactional`](crate::IdempotencyLayer::transactional).
impl<S: Sync, DB: DatabaseKind> FromRequestParts<S> for Tx<DB> {
    type Rejection = (StatusCode, String);

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Result<Self, Self::Rejection> {
        let fault = |why: String| (StatusCode::INTERNAL_SERVER_ERROR, why);
        let handle = parts.extensions.get::<TxHandle>().ok_or_else(|| {
            fault(
                "a handler that takes a Tx needs IdempotencyLayer::transactional, and a method that writes"
                    .to_owned(),
            )
        })?;
        handle.tx().map_err(|error| fault(error.to_string()))
    }
}
