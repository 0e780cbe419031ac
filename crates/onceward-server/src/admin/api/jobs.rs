//! `/v1/jobs`.

use axum::extract::{Path, State};
use axum::{Extension, Json};
use onceward::admin::{JobRecord, JobState};
use serde::Deserialize;
use utoipa::{IntoParams, ToSchema};
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guard::Session;
use super::input::{Input, Query};
use super::page::{Page, Paging, given};
use super::state::Api;
use crate::admin::actions::Fact;
use crate::listener::problem::Problem;

pub(super) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default().routes(routes!(list)).routes(routes!(resolve))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Listing {
    #[param(value_type = Option<JobState>)]
    state: Option<String>,
    #[param(value_type = Option<u64>)]
    limit: Option<String>,
    after: Option<String>,
}

/// Jobs, newest first
#[utoipa::path(get, path = "/v1/jobs", operation_id = "list_jobs", params(Listing), responses(Page<JobRecord>))]
async fn list(
    State(api): State<Api>,
    Query(listing): Query<Listing>,
) -> Result<Json<Page<JobRecord>>, Problem> {
    let paging = Paging::new(listing.after, listing.limit)?;
    let state = given(listing.state).map(|state| state.parse()).transpose().map_err(Problem::invalid)?;
    Ok(Json(paging.page(api.admin.jobs(state, paging.after, paging.limit).await?, |job| job.id)))
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
struct JobOrder {
    r#as: Fact,
    /// The run that was checked. Needed once the job has run more than once.
    attempt: Option<u32>,
    /// Needed with the token in onceward.token; any other token's name is used.
    operator: Option<String>,
    #[schema(value_type = String)]
    reason: Option<String>,
}

/// Record that an unknown or failed job is done, or let its next start run it
#[utoipa::path(
    post,
    path = "/v1/jobs/{key}/resolve",
    operation_id = "resolve_job",
    params(("key" = String, Path, example = "payroll:2026-12")),
    request_body(content = JobOrder, example = json!({ "as": "applied", "reason": "the bank has the file" })),
    responses((status = 200, body = JobRecord)),
)]
async fn resolve(
    State(api): State<Api>,
    Extension(session): Extension<Session>,
    Path(key): Path<String>,
    Input(order): Input<JobOrder>,
) -> Result<Json<JobRecord>, Problem> {
    let by = session.operator(order.operator.as_deref(), order.reason.as_deref())?;
    Ok(Json(api.admin.resolve_job(&key, order.r#as.into(), order.attempt, &by).await?))
}
