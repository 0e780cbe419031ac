//! Where a request was sent: to which host, and under which part of an application.

use std::net::IpAddr;

use http::header::{FORWARDED, HOST};
use http::{HeaderName, Request};

const FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");
const FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");

/// Each `host[:port]` that the request was addressed to, by the client or by a proxy on its way. Proxies copy `Host`
/// into the other headers, so if `Host` is ignored, they are ignored too.
pub(super) fn authorities<'a, B>(
    request: &'a Request<B>,
    ignored: &'a [HeaderName],
) -> impl Iterator<Item = &'a str> {
    let heeds = |name: &HeaderName| !ignored.contains(name) && !ignored.contains(&HOST);
    let own = request.uri().authority().map(|authority| authority.as_str()).into_iter();
    let own = own.chain(listed(request, HOST)).filter(move |_| heeds(&HOST));
    own.chain(listed(request, FORWARDED_HOST).filter(move |_| heeds(&FORWARDED_HOST)))
        .chain(forwarded(request, "host").filter(move |_| heeds(&FORWARDED)))
}

/// The host name in `authority`, without the port. `None` for an IP address or `localhost`. Like a port, those identify
/// a node and not the API that it serves.
pub(super) fn host_name(authority: &str) -> Option<String> {
    let host = authority.split(':').next().unwrap_or_default().trim_end_matches('.');
    let is_address = host.starts_with('[') || host.parse::<IpAddr>().is_ok();
    (!is_address && !host.is_empty() && !host.eq_ignore_ascii_case("localhost"))
        .then(|| host.to_ascii_lowercase())
}

/// Whether the client used TLS, as far as this can tell.
pub(super) fn is_secure<B>(request: &Request<B>) -> bool {
    let mut schemes = listed(request, FORWARDED_PROTO).chain(forwarded(request, "proto"));
    schemes.next().or(request.uri().scheme_str()).is_some_and(|scheme| scheme.eq_ignore_ascii_case("https"))
}

/// The path that the client sent. A nested axum router strips its prefix from the request's URI.
pub(super) fn whole_path<B>(request: &Request<B>) -> &str {
    #[cfg(feature = "axum08")]
    if let Some(original) = request.extensions().get::<axum::extract::OriginalUri>() {
        return original.path();
    }
    request.uri().path()
}

/// The prefix that a nested router has stripped from the path.
pub(super) fn mount<B>(request: &Request<B>) -> &str {
    let whole = whole_path(request);
    whole.strip_suffix(request.uri().path()).unwrap_or(whole)
}

fn listed<B>(request: &Request<B>, name: HeaderName) -> impl Iterator<Item = &str> {
    let lists = request.headers().get_all(name).into_iter();
    let lists = lists.filter_map(|list| str::from_utf8(list.as_bytes()).ok());
    lists.flat_map(|list| list.split(',')).map(str::trim)
}

/// The values of one parameter of `Forwarded` (RFC 7239).
fn forwarded<'a, B>(request: &'a Request<B>, parameter: &'a str) -> impl Iterator<Item = &'a str> {
    listed(request, FORWARDED).flat_map(|hop| hop.split(';')).filter_map(move |pair| {
        let (name, value) = pair.split_once('=')?;
        name.trim().eq_ignore_ascii_case(parameter).then(|| value.trim().trim_matches('"'))
    })
}
