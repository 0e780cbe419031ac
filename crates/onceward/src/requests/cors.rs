//! Letting a page of another origin read the problems (error answers) that Onceward gives.
//!
//! A browser sends the key's header to another origin only once the API has allowed that origin in a
//! preflight. So a request that has the header comes from an origin that the API allows, and we need no list of origins.

use http::header::{self, HeaderMap, HeaderValue};

use super::key::Place;

/// The headers that a page may read. `*` does not work for requests with credentials.
const EXPOSED: HeaderValue = HeaderValue::from_static(
    "retry-after, www-authenticate, onceward-release, stripe-should-retry, transient-error",
);

/// The origin that the API has allowed, if the request proves that a preflight passed.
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
        // A page that sends its cookies passed the preflight only if the API allows credentials too.
        problem.insert(header::ACCESS_CONTROL_ALLOW_CREDENTIALS, HeaderValue::from_static("true"));
        problem.insert(header::ACCESS_CONTROL_EXPOSE_HEADERS, EXPOSED);
        problem.append(header::VARY, HeaderValue::from_static("origin"));
    }
}

/// Whether a header causes a preflight. Those on the Fetch standard's safelist, and those that a browser adds by
/// itself, do not.
fn needs_preflight(name: &str) -> bool {
    let is_set_by_browser =
        matches!(name, "authorization" | "cookie" | "host" | "origin" | "range" | "referer" | "user-agent");
    !is_set_by_browser && !["accept", "content-", "sec-"].iter().any(|start| name.starts_with(start))
}
