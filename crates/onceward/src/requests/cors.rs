//! Letting a page of another origin read our own problems.
//!
//! A browser sends the key's header to another origin only once the API has allowed that origin in a
//! preflight. So a request that has the header comes from an origin that the API allows, and we need no list of origins.

use http::header::{self, HeaderMap, HeaderValue};

use super::key::Place;

/// What a page may read beside the body. With credentials, `*` would not do.
const EXPOSED: HeaderValue = HeaderValue::from_static(
    "retry-after, www-authenticate, onceward-release, stripe-should-retry, transient-error",
);

/// The origin that the API has allowed, if the request shows that it has.
pub(super) struct AllowedOrigin(Option<HeaderValue>);

impl AllowedOrigin {
    pub fn of(key: &Place, request: &HeaderMap) -> Self {
        let origin = request.get(header::ORIGIN);
        Self(
            origin
                .filter(|_| key.header_in(request).is_some_and(|name| needs_preflight(name.as_str())))
                .cloned(),
        )
    }

    /// Only for a problem. A replay is the API's answer, and has the API's own headers.
    pub fn add_headers(self, problem: &mut HeaderMap) {
        let Some(origin) = self.0 else { return };
        problem.insert(header::ACCESS_CONTROL_ALLOW_ORIGIN, origin);
        // A page that sends its cookies passed the preflight only if the API allows those too.
        problem.insert(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
        problem.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, EXPOSED);
        problem.append(header::VARY, HeaderValue::from_static("origin"));
    }
}

/// Not so for the Fetch standard's safelist, or for what a browser adds by itself.
fn needs_preflight(name: &str) -> bool {
    let is_the_browsers =
        matches!(name, "authorization" | "cookie" | "host" | "origin" | "range" | "referer" | "user-agent");
    !is_the_browsers && !["accept", "content-", "sec-"].iter().any(|start| name.starts_with(start))
}
