//! The intake: `POST /events/{consumer}`.

use axum::extract::{Path, Request, State};
use axum::routing::post;
use axum::{Json, Router};
use http::{HeaderMap, StatusCode, header};
use onceward::inbox::Handled;
use serde_json::{Value, json};
use tower::ServiceExt;

use crate::consumers::{ConfiguredConsumer, Consumers, Message, Receipt, reason};
use crate::listener::body::Reader;
use crate::listener::problem::Problem;
use crate::listener::{App, Limits};

/// With a `gateway`, every request that is not for a consumer goes to it.
pub fn app(consumers: Consumers, max_request: usize, gateway: Option<App>) -> App {
    let intake = Router::new()
        .route("/events/{consumer}", post(receive))
        .fallback(async || Problem::not_found("Events go to POST /events/{consumer}."))
        .with_state((consumers.clone(), max_request));
    let Some(gateway) = gateway else { return App::new(intake) };
    let intake = App::new(intake);
    App::new(tower::service_fn(move |request: Request| {
        let consumer = request.uri().path().strip_prefix("/events/").and_then(|name| consumers.on_http(name));
        if consumer.is_some() { &intake } else { &gateway }.clone().oneshot(request)
    }))
}

async fn receive(
    State((consumers, max_request)): State<(Consumers, usize)>,
    Path(name): Path<String>,
    request: Request,
) -> Result<Json<Value>, Problem> {
    let consumer = consumers
        .on_http(&name)
        .ok_or_else(|| Problem::not_found(format!("There is no consumer {name:?}.")))?;
    let (mut head, body) = request.into_parts();
    let mut reader = Reader::new(max_request, &Limits::get().intake);
    let body = reader.read(body).await?;
    admit(consumer, &head.headers, &body)?;
    let body = reader.decompress(&mut head.headers, body)?;
    let message =
        Message::received(head.headers.iter().map(|(name, value)| (name.as_str(), value.as_bytes())), body);
    match consumer.handle(&message).await.map_err(Problem::unavailable)? {
        Receipt::One(Handled::Rejected(why)) => {
            Err(Problem::new(StatusCode::BAD_REQUEST, "event_rejected", why))
        }
        Receipt::One(handled) => Ok(Json(json!({ "result": handled.as_str() }))),
        Receipt::Batch(handled) => {
            let (results, reasons): (Vec<_>, Vec<_>) =
                handled.iter().map(|one| (one.as_str(), reason(one))).unzip();
            let errors = reasons
                .iter()
                .enumerate()
                .filter_map(|(index, why)| Some(json!({ "index": index, "detail": (*why)? })));
            let mut answer = json!({ "results": results });
            if reasons.iter().any(Option::is_some) {
                answer["errors"] = errors.collect();
            }
            Ok(Json(answer))
        }
    }
}

/// Nothing from a sender that fails here is stored.
fn admit(consumer: &ConfiguredConsumer, headers: &HeaderMap, body: &[u8]) -> Result<(), Problem> {
    match &consumer.signer {
        Some(signer) => signer.verify(headers, body, jiff::Timestamp::now().as_second()).map_err(|why| {
            Problem::new(
                StatusCode::UNAUTHORIZED,
                "signature_invalid",
                format!("The request is not verified: {why}."),
            )
        }),
        // Any web page can make a browser post to loopback.
        None if headers.contains_key(header::ORIGIN) => Err(Problem::new(
            StatusCode::FORBIDDEN,
            "origin_forbidden",
            "This consumer takes no events from web pages.",
        )),
        None => Ok(()),
    }
}
