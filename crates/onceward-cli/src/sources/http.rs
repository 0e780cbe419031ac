//! The intake: `POST /events/{consumer}`.

use axum::extract::{Path, Request, State};
use axum::routing::post;
use axum::{Json, Router};
use http::StatusCode;
use onceward::inbox::Handled;
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::api::problem::{Problem, read_body};
use crate::consumers::{Consumers, Message};
use crate::server::App;

const MAX_EVENT: usize = 1024 * 1024;
/// A header is neither stored nor shown to templates if its name has one of these in it.
const SECRET_HEADERS: [&str; 6] = ["auth", "cookie", "token", "secret", "api-key", "signature"];

/// With a `gateway`, every request that is not for a consumer goes to it.
pub fn app(consumers: Consumers, gateway: Option<App>) -> App {
    let intake = Router::new()
        .route("/events/{consumer}", post(receive))
        .fallback(async || Problem::not_found("Events go to POST /events/{consumer}."))
        .with_state(consumers.clone());
    let Some(gateway) = gateway else { return App::new(intake) };
    let intake = App::new(intake);
    App::new(tower::service_fn(move |request: Request| {
        let consumer = request.uri().path().strip_prefix("/events/").and_then(|name| consumers.get(name));
        if consumer.is_some() { &intake } else { &gateway }.clone().oneshot(request)
    }))
}

async fn receive(
    State(consumers): State<Consumers>,
    Path(name): Path<String>,
    request: Request,
) -> Result<Json<Value>, Problem> {
    let consumer =
        consumers.get(&name).ok_or_else(|| Problem::not_found(format!("There is no consumer {name:?}.")))?;
    let (head, body) = request.into_parts();
    let shown = head
        .headers
        .iter()
        .filter(|(name, _)| !SECRET_HEADERS.iter().any(|word| name.as_str().contains(word)));
    let headers =
        shown.filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.to_owned()))).collect();
    let handled = consumer.handle(Message { headers, body: read_body(body, MAX_EVENT).await? }).await;
    let result = match handled.map_err(Problem::unavailable)? {
        Handled::Processed => "processed",
        Handled::Duplicate => "duplicate",
        Handled::Rejected(why) => return Err(Problem::new(StatusCode::BAD_REQUEST, "event_rejected", why)),
        _ => "refused",
    };
    Ok(Json(json!({ "result": result })))
}
