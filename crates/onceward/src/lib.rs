//! Make a retried request, a redelivered event and a repeated job take effect once.
//!
//! ```text
//! client ──► requests ──► your service        a request runs once; retries get its answer
//! broker ──► inbox ─┬► your tables            one transaction, then the ack
//!                   ├► ledger
//!                   └► outbox ──► worker ──► provider
//! ```
//!
//! Every attempt ends as *applied*, *not applied* or *unknown*. Unknown is never rounded to either
//! of the others: it is settled by the same key, by asking, or by a person.
//!
//! ```
//! use axum::{Router, body::Body, http::Request, routing::post};
//! use onceward::IdempotencyLayer;
//! use tower::ServiceExt;
//!
//! # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! # let folder = tempfile::tempdir()?;
//! # let db = onceward::Database::connect(&format!("sqlite://{}/db", folder.path().display())).await?;
//! let app = Router::new().route("/orders", post(async || "charged").layer(IdempotencyLayer::new(&db)));
//!
//! let order = || Request::post("/orders").header("Idempotency-Key", "order-1").body(Body::empty());
//! app.clone().oneshot(order()?).await?;
//! let retry = app.oneshot(order()?).await?;
//! assert_eq!(retry.headers()["Idempotent-Replayed"], "true");
//! # Ok(()) }
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | run an HTTP request once | [`IdempotencyLayer`] |
//! | handle an event once | [`Consumer`] |
//! | call an outside service once | [`outbox`] and [`Worker`] |
//! | keep balances | [`ledger`] |
//! | inspect and settle | [`admin`] |
//! | test your own code | [`testing`] |
//!
//! # Features
//!
//! None is on by default.
//!
//! | Feature | Adds |
//! |---|---|
//! | `sqlite`, `postgres`, `mysql` | that [`Database`] |
//! | `redis` | Redis and Valkey as a [`KeyStore`] |
//! | `sqlx09` | your own sqlx 0.9 pools and transactions, and your own SQL in a [`Tx`] |
//! | `axum08` | transactional mode for axum 0.8 handlers |
//! | `utoipa6` | OpenAPI schemas (utoipa 6's `ToSchema`) for the records and results that the admin API returns |
//! | `http-client` | the retrying client, the HTTP provider and their transport |
//! | `jwt` | callers named by a verified token |
//!
//! Without `sqlx09`, `axum08` and `utoipa6`, the only other crates in the API are `http`, `http-body`, `bytes`,
//! `tower`, `serde` and `serde_json`. Everything runs on Tokio.

#![warn(missing_docs)]
// Code that only some features call is checked in the build that has them all.
#![cfg_attr(
    not(all(
        feature = "sqlite",
        feature = "postgres",
        feature = "mysql",
        feature = "sqlx09",
        feature = "axum08",
        feature = "http-client"
    )),
    allow(dead_code, unused_imports, unused_macros)
)]

pub mod admin;
mod boundary;
#[cfg(feature = "http-client")]
pub mod client;
mod error;
#[cfg(any(test, fuzzing))]
pub mod fuzzing;
pub mod inbox;
pub mod jobs;
pub mod ledger;
mod model;
pub mod outbox;
pub mod requests;
mod store;
pub mod testing;
pub mod transport;

pub use error::{Error, ErrorKind, Result};
pub use inbox::{Consumer, Event};
pub use ledger::Entry;
pub use model::request::OnUnknown;
pub use model::retry::Retry;
pub use model::time::Time;
pub use outbox::{Attempt, Effect, Outcome, Provider, Worker};
pub use requests::IdempotencyLayer;
pub use store::database::Database;
pub use store::keys::KeyStore;
pub use store::tx::{AnyDatabase, DatabaseKind, Transaction, Tx};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/start-rust.md")]
struct TheManualsStart;
