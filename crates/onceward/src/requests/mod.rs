//! Idempotency keys for HTTP: a request runs once, and its retries get its answer.
//!
//! ```
//! use axum::{Router, routing::post};
//! use onceward::IdempotencyLayer;
//! use onceward::requests::Caller;
//!
//! fn app(db: &onceward::Database) -> Router {
//!     let once = IdempotencyLayer::new(db)
//!         .required(true)
//!         .caller(Caller::header(http::HeaderName::from_static("x-user-id")));
//!     Router::new().route("/orders", post(async || "charged").layer(once))
//! }
//! ```

mod admit;
mod budget;
mod caller;
mod claim;
mod cors;
mod destination;
mod exchange;
#[cfg(feature = "axum08")]
mod extract;
mod fingerprint;
mod form;
#[cfg(test)]
mod formats;
mod hold;
mod identify;
mod incidental;
#[cfg(feature = "jwt")]
mod jwt;
mod key;
mod layer;
mod lock;
mod problem;
#[cfg(test)]
mod properties;
mod redirect;
mod replay;
mod run;
mod service;
mod style;

pub use self::admit::{InFlight, Lookup};
pub use self::caller::Caller;
#[cfg(feature = "jwt")]
pub use self::jwt::Jwt;
pub use self::key::{KeySource, RequestKey};
pub use self::layer::IdempotencyLayer;
pub use self::problem::Problem;
pub use self::service::Idempotency;
pub use self::style::Style;
pub use crate::model::request::{OnDuplicate, OnMismatch};
