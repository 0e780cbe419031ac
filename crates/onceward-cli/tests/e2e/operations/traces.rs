//! Spans, read from the wire with OpenTelemetry's own message types.

use std::sync::{Arc, Mutex};

use axum::http::HeaderMap;
use bytes::Bytes;
use opentelemetry_proto::tonic::collector::trace::v1::ExportTraceServiceRequest;
use opentelemetry_proto::tonic::trace::v1::Span;
use prost::Message;
use serde_json::{Value, json};

use super::{CONFIG, lose_answer, reaches, read};
use crate::support::{Answer, Node, World, eventually, on_stores, post, serve_app};

on_stores!([sqlite, postgres, mysql]: one_order_is_one_trace, with_no_exporter_the_context_is_passed_on_unchanged);

const TRACE_ID: &str = "4bf92f3577b34da6a3ce929d0e0e4736";
const CLIENT_SPAN: &str = "00f067aa0ba902b7";
const STATE: &str = "vendor=a1,other=b2";

/// Places an order whose upstream sends an event. The effect's first answer is lost. Returns the provider's last headers.
async fn order(world: &World, variables: &[(&str, &str)]) -> (Node, Value) {
    let intake = Arc::new(Mutex::new(String::new()));
    let address = Arc::clone(&intake);
    let upstream = serve_app(axum::Router::new().fallback(async move |headers: HeaderMap| {
        let request = post(address.lock().unwrap().clone())
            .json(&json!({ "id": "e1", "points": 1, "sms": "010-5550" }));
        let traced = ["traceparent", "tracestate"]
            .iter()
            .fold(request, |request, name| request.header(*name, &headers[*name]));
        Answer::to(traced).await.body
    }))
    .await;
    world.configure(&CONFIG.replace("$SHOP", &upstream).replace("type = \"sms\"", "type = \"coupon\""));
    let mut serve = world.command(&["serve"]);
    let node = Node::start(serve.envs(variables.iter().copied())).await;
    *intake.lock().unwrap() = node.url("intake", "/events/shop");
    lose_answer(world, "provider").await;
    let request =
        post(node.url("gateway", "/orders")).header("idempotency-key", "k").header("tracestate", STATE);
    Answer::to(request.header("traceparent", format!("00-{TRACE_ID}-{CLIENT_SPAN}-01"))).await;
    reaches(&node, "coupon:e1", "succeeded").await;
    (node, world.sandbox.list("journal").await[0]["headers"].clone())
}

async fn one_order_is_one_trace(world: World) {
    let spans = Arc::new(Mutex::new(Vec::<Span>::new()));
    let received = Arc::clone(&spans);
    let receive = async move |body: Bytes| {
        let scopes = ExportTraceServiceRequest::decode(body).unwrap().resource_spans.into_iter();
        received.lock().unwrap().extend(scopes.flat_map(|all| all.scope_spans).flat_map(|scope| scope.spans));
    };
    let collector = serve_app(axum::Router::new().route("/v1/traces", axum::routing::post(receive))).await;
    let variables = [("OTEL_EXPORTER_OTLP_ENDPOINT", &*collector), ("OTEL_BSP_SCHEDULE_DELAY", "50")];
    let (node, headers) = order(&world, &variables).await;

    let all_four = async || Some(spans.lock().unwrap().clone()).filter(|spans| spans.len() >= 4);
    let mut spans = eventually("the spans have arrived", all_four).await;
    spans.sort_by_key(|span| span.start_time_unix_nano);
    assert_eq!(
        Vec::from_iter(spans.iter().map(|span| &span.name)),
        ["POST", "process shop", "send coupon", "send coupon"]
    );
    let id = |number: usize| hex::encode(&spans[number].span_id);
    let parents = Vec::from_iter(spans.iter().map(|span| hex::encode(&span.parent_span_id)));
    assert_eq!(parents, [CLIENT_SPAN.to_owned(), id(0), id(1), id(1)]);
    assert!(spans.iter().all(|span| hex::encode(&span.trace_id) == TRACE_ID));
    assert_eq!(
        [&headers["traceparent"], &headers["tracestate"]],
        [&format!("00-{TRACE_ID}-{}-01", id(2)), STATE]
    );
    assert!(!format!("{spans:?}").contains("010-5550"));

    assert!(node.log().contains(TRACE_ID));
    assert!(world.run(&["effects", "show", "coupon:e1"]).await.stdout.contains(TRACE_ID));
    assert_eq!(
        read(&node, &format!("/v1/search?q={TRACE_ID}")).await.json()["effects"][0]["key"],
        "coupon:e1"
    );
}

async fn with_no_exporter_the_context_is_passed_on_unchanged(world: World) {
    let (_node, headers) = order(&world, &[]).await;
    assert_eq!(
        [&headers["traceparent"], &headers["tracestate"]],
        [&format!("00-{TRACE_ID}-{CLIENT_SPAN}-01"), STATE]
    );
}
