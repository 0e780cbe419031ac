//! HTTP plumbing that the layer, the client and providers share.
//!
//! With the `http-client` feature, `Endpoint` is the one HTTP client. It never retries what it may
//! have sent and never follows a redirect, and it knows whether a failed request left this process.

pub(crate) mod body;
#[cfg(feature = "http-client")]
mod endpoint;
#[cfg(feature = "http-client")]
mod pool;
#[cfg(feature = "http-client")]
mod tls;

pub use body::Body;
#[cfg(feature = "http-client")]
pub use endpoint::{Endpoint, Failure, Incomplete};

pub(crate) type BoxError = Box<dyn std::error::Error + Send + Sync>;
