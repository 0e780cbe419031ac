//! `/v1/audit`.

use axum::Json;
use axum::extract::{Path, State};
use onceward::admin::{AuditFilter, AuditRecord};
use serde::Deserialize;
use utoipa::IntoParams;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::input::Query;
use super::page::{self, Page, Paging, given};
use super::state::Api;
use crate::admin::choices::ListOrder;
use crate::listener::problem::Problem;

pub(super) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default().routes(routes!(list)).routes(routes!(show))
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
struct Listing {
    since: Option<String>,
    operator: Option<String>,
    /// An action such as `effects.resend`, or a group such as `effects`.
    action: Option<String>,
    target: Option<String>,
    /// Text in the target, the reason or the detail.
    text: Option<String>,
    #[param(inline, value_type = Option<ListOrder>)]
    order: Option<String>,
    #[param(value_type = Option<u64>)]
    limit: Option<String>,
    after: Option<String>,
}

/// The audit log
#[utoipa::path(get, path = "/v1/audit", params(Listing), responses(Page<AuditRecord>))]
async fn list(
    State(api): State<Api>,
    Query(listing): Query<Listing>,
) -> Result<Json<Page<AuditRecord>>, Problem> {
    let paging = Paging::new(listing.after, listing.limit)?;
    let mut filter = AuditFilter::default();
    (filter.since, filter.newest_first) =
        (page::since(listing.since)?, page::is_newest_first(listing.order)?);
    (filter.operator, filter.action) = (given(listing.operator), given(listing.action));
    (filter.target, filter.text) = (given(listing.target), given(listing.text));
    let items = api.admin.audit(&filter, paging.after, paging.limit).await?;
    Ok(Json(paging.page(items, |entry| entry.id)))
}

/// One entry of the audit log
#[utoipa::path(
    get,
    path = "/v1/audit/{id}",
    params(("id" = String, Path, example = "1")),
    responses((status = 200, body = AuditRecord)),
)]
async fn show(State(api): State<Api>, Path(id): Path<String>) -> Result<Json<AuditRecord>, Problem> {
    let missing = || Problem::not_found(format!("The audit log has no entry {id:?}."));
    let number: i64 = id.parse().map_err(|_| missing())?;
    let next = api.admin.audit(&AuditFilter::default(), number.saturating_sub(1), 1).await?.pop();
    next.filter(|entry| entry.id == number).map(Json).ok_or_else(missing)
}
