//! A span for each HTTP request.

use axum::body::Body;
use http::{HeaderMap, Request};
use tower::ServiceExt;

use super::span::{Kind, Span, TRACER};
use crate::listener::App;

/// A server's span, under the one that the request's headers name.
pub fn span_of(name: impl ToString, headers: &HeaderMap) -> Span {
    Span::start(Kind::Server, name, |name| {
        let values =
            Vec::from_iter(headers.get_all(name).into_iter().filter_map(|value| value.to_str().ok()));
        (!values.is_empty()).then(|| values.join(","))
    })
}

/// `app` with a span around each request. The request's headers then name that span.
pub fn served(app: App) -> App {
    if TRACER.get().is_none() {
        return app;
    }
    App::new(tower::service_fn(move |mut request: Request<Body>| {
        let span = span_of(request.method(), request.headers());
        span.set("http.request.method", || request.method().to_string());
        span.set("url.path", || request.uri().path().to_owned());
        if let Some((parent, state)) = span.context() {
            for (name, value) in [("traceparent", Some(parent)), ("tracestate", state)] {
                match value.and_then(|value| value.try_into().ok()) {
                    Some(value) => request.headers_mut().insert(name, value),
                    None => request.headers_mut().remove(name),
                };
            }
        }
        let answering = app.clone().oneshot(request);
        async move {
            let Ok(response) = answering.await;
            span.set("http.response.status_code", || i64::from(response.status().as_u16()));
            let is_replay = response.headers().contains_key("idempotent-replayed");
            span.end(if is_replay { "replayed" } else { "answered" }, response.status().is_server_error());
            Ok(response)
        }
    }))
}
