//! The OpenAPI document: what each handler's `#[utoipa::path]` says, plus what all routes share.

use axum::extract::State;
use axum::response::IntoResponse;
use bytes::Bytes;
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};
use utoipa::openapi::OpenApi;
use utoipa_axum::router::OpenApiRouter;
use utoipa_axum::routes;

use super::guard;
use super::state::Api;

const DESCRIPTION: &str = "`x-role` is the least role that an operation needs: viewer, then app, then operator. \
    A worker may use only the operations marked worker, which an operator may use too. \
    A list's `next` is the `after` of its next page. Durations are text such as `2h`.";

pub(super) fn routes() -> OpenApiRouter<Api> {
    OpenApiRouter::default().routes(routes!(show))
}

/// This document
#[utoipa::path(get, path = "/openapi.json", responses((status = 200, body = Value)))]
async fn show(State(api): State<Api>) -> impl IntoResponse {
    ([(CONTENT_TYPE, "application/json")], Bytes::clone(api.document))
}

/// Completes the description that the router collected, and returns it as JSON.
pub(super) fn document(collected: &OpenApi) -> Bytes {
    let text = collected.to_json().expect("the document can be serialized");
    let mut document: Value = serde_json::from_str(&text).expect("the document is JSON");
    document["info"] = json!({ "title": "Onceward admin API", "version": "1", "description": DESCRIPTION });
    document["security"] = json!([{ "token": [] }]);

    let components = &mut document["components"];
    components["securitySchemes"]["token"] = json!({ "type": "http", "scheme": "bearer" });
    components["responses"]["Problem"] = json!({
        "description": "An RFC 9457 problem",
        "content": { "application/problem+json": { "schema": { "$ref": "#/components/schemas/Problem" } } },
    });
    components["schemas"]["Problem"] = json!({
        "type": "object",
        "required": ["title", "status", "code", "detail"],
        "properties": {
            "title": { "type": "string" },
            "status": { "type": "integer" },
            "code": { "type": "string" },
            "detail": { "type": "string" },
        },
    });

    for (path, operations) in members(&mut document["paths"]) {
        for (method, operation) in members(operations) {
            complete(operation, &method.to_ascii_uppercase(), path);
        }
    }
    format!("{document:#}\n").into()
}

fn complete(operation: &mut Value, method: &str, path: &str) {
    match guard::least_role(method, path) {
        Some((_, name)) => operation["x-role"] = name.into(),
        None => operation["security"] = json!([]),
    }
    // OpenAPI requires a description of each response.
    for (_, response) in members(&mut operation["responses"]) {
        if response["description"].is_null() {
            response["description"] = "Done".into();
        }
    }
    operation["responses"]["default"] = json!({ "$ref": "#/components/responses/Problem" });
    // utoipa uses the handler's name, which is private and not unique.
    if let Some(fields) = operation.as_object_mut() {
        fields.remove("operationId");
    }
}

fn members(object: &mut Value) -> impl Iterator<Item = (&String, &mut Value)> {
    object.as_object_mut().into_iter().flatten()
}
