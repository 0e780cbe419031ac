//! The web console: static files, built into the binary, that talk to the admin API from the browser.

use axum::Router;
use axum::extract::Path;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use axum::routing::get;

/// Only the console's own files may run or load, and no other page may frame it.
const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; \
                      img-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'";

macro_rules! assets {
    ($($name:literal,)*) => { &[$(($name, include_str!(concat!("assets/", $name)))),*] };
}

/// Each file of `assets/` that the page loads, by name.
const ASSETS: &[(&str, &str)] = assets![
    "api.js",
    "app.js",
    "attention.js",
    "audit-page.js",
    "bulk.js",
    "chart.js",
    "columns.js",
    "console.css",
    "dialog.js",
    "dom.js",
    "effect-actions.js",
    "effect-page.js",
    "effects-page.js",
    "event-actions.js",
    "events-page.js",
    "evidence.js",
    "filters.js",
    "format.js",
    "icon.svg",
    "icons.js",
    "json.js",
    "jobs-page.js",
    "ledger-actions.js",
    "ledger-columns.js",
    "ledger-page.js",
    "live.js",
    "navigation.js",
    "overview-page.js",
    "paste.js",
    "provider-actions.js",
    "request-actions.js",
    "requests-page.js",
    "search-page.js",
    "shell.js",
    "sign-in.js",
    "story.js",
    "table.js",
    "theme.js",
    "unknown-page.js",
    "widgets.js",
];

/// The page at `/` and its files. They hold no data, so they need no token.
pub fn routes<S: Clone + Send + Sync + 'static>() -> Router<S> {
    Router::new()
        .route("/", get(|| async { file("text/html; charset=utf-8", include_str!("assets/index.html")) }))
        .route("/assets/{name}", get(|Path(name): Path<String>| async move { asset(&name) }))
}

fn asset(name: &str) -> Response {
    let Some((_, text)) = ASSETS.iter().find(|(known, _)| *known == name) else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let media_type = match name.rsplit('.').next() {
        Some("css") => "text/css; charset=utf-8",
        Some("svg") => "image/svg+xml",
        _ => "text/javascript; charset=utf-8",
    };
    file(media_type, text)
}

fn file(media_type: &'static str, text: &'static str) -> Response {
    let headers = [
        (header::CONTENT_TYPE, media_type),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ];
    (headers, text).into_response()
}
