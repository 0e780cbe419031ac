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
mod answers;
mod caller;
mod claim;
mod code;
mod cookies;
mod cors;
mod destination;
#[cfg(feature = "axum08")]
mod extract;
mod fingerprint;
mod form;
#[cfg(any(test, fuzzing))]
pub(crate) mod fuzzing;
#[cfg(test)]
mod golden;
mod identify;
mod incidental;
#[cfg(feature = "jwt")]
mod jwt;
mod key;
#[cfg(feature = "jwt")]
mod key_set;
mod layer;
mod lease;
mod lock;
mod options;
mod pipeline;
mod problem;
#[cfg(test)]
mod properties;
#[cfg(all(feature = "jwt", feature = "http-client"))]
mod published;
mod redirect;
mod replay;
mod route;
mod run;
mod service;
mod style;
#[cfg(test)]
mod vectors;

pub use self::caller::Caller;
#[cfg(feature = "jwt")]
pub use self::jwt::Jwt;
pub use self::key::{KeySource, RequestKey};
pub use self::layer::IdempotencyLayer;
pub use self::options::{InFlight, Lookup};
pub use self::problem::Problem;
pub use self::service::Idempotency;
pub use self::style::Style;
pub use crate::model::request::{OnDuplicate, OnMismatch};
