//! What needs a person now, with the state of every type and provider.

use std::time::Duration;

use onceward::admin::{Admin, Overview, UnknownRequests};
use serde::Serialize;
use utoipa::ToSchema;

use super::attention::{self, Attention};
pub use super::attention::{Level, age};

/// The readiness check's timeout, which is shorter than the store's own.
const READY_WITHIN: Duration = Duration::from_secs(2);

#[derive(Debug, Serialize, ToSchema)]
pub struct Status {
    pub attention: Vec<Attention>,
    #[serde(flatten)]
    pub overview: Overview,
    requests_unknown: usize,
    oldest_unknown_request_age_seconds: f64,
}

impl Status {
    pub async fn read(admin: &Admin) -> onceward::Result<Self> {
        let (overview, requests, readiness) =
            tokio::join!(admin.overview(), admin.unknown_requests(), readiness(admin));
        let overview = overview?;
        let mut attention = attention::in_stores(readiness, &requests);
        attention.extend(attention::in_overview(&overview));
        attention.sort_by_key(Attention::rank);
        let UnknownRequests { count, oldest_age, .. } = requests.unwrap_or_default();
        Ok(Self {
            attention,
            overview,
            requests_unknown: count,
            oldest_unknown_request_age_seconds: oldest_age.as_secs_f64(),
        })
    }
}

/// Checks that the stores would accept a write now. The error says why not.
pub async fn readiness(admin: &Admin) -> Result<(), String> {
    match tokio::time::timeout(READY_WITHIN, admin.ping()).await {
        Ok(answer) => answer.map_err(|error| error.to_string()),
        Err(_) => Err(format!("a store did not answer in {READY_WITHIN:?}")),
    }
}
