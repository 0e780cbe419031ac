//! What an HTTP answer says about whether the request ran. The layer, the client and providers all use these rules.

use std::borrow::Cow;
use std::num::IntErrorKind;
use std::time::{Duration, SystemTime};

use http::header::{DATE, RETRY_AFTER};
use http::{HeaderMap, HeaderName, StatusCode};

/// With the value `true`, a service's promise that it did nothing.
pub(crate) const RELEASE: HeaderName = HeaderName::from_static("onceward-release");

/// The longest `Retry-After` that is obeyed.
const MAX_RETRY_AFTER: Duration = Duration::from_secs(60 * 60);

/// The answers that are a service's promise that it did nothing.
#[derive(Clone)]
pub(crate) struct NotRun {
    /// The statuses that the service gives only before it starts on a request. 503 counts only with `Retry-After`.
    pub statuses: Cow<'static, [StatusCode]>,
    /// Whether every 503 counts, even a bare one.
    pub trusts_503: bool,
}

impl NotRun {
    pub const USUAL: Self = Self {
        statuses: Cow::Borrowed(&[
            StatusCode::UNAUTHORIZED,
            StatusCode::FORBIDDEN,
            StatusCode::REQUEST_TIMEOUT,
            StatusCode::TOO_EARLY,
            StatusCode::TOO_MANY_REQUESTS,
            StatusCode::SERVICE_UNAVAILABLE,
        ]),
        trusts_503: false,
    };

    pub fn includes(&self, status: StatusCode, headers: &HeaderMap) -> bool {
        let is_listed = self.statuses.contains(&status);
        let by_status = match status {
            StatusCode::SERVICE_UNAVAILABLE => {
                self.trusts_503 || (is_listed && headers.contains_key(RETRY_AFTER))
            }
            _ => is_listed,
        };
        by_status || flag(headers, RELEASE.as_str()) == Some(true)
    }
}

/// Whether a status that is not in `NotRun` may come from a proxy that does not know whether the request ran.
///
/// Envoy answers a bare 503 when its upstream connection breaks in mid-request. The statuses past the last registered
/// one are proxies' own, such as Cloudflare's 520 and 524.
pub(crate) fn says_doubt(status: StatusCode) -> bool {
    matches!(status.as_u16(), 502..=504 | 512..=599)
}

/// A header whose value is `true` or `false`.
pub(crate) fn flag(headers: &HeaderMap, name: &str) -> Option<bool> {
    headers.get(name)?.to_str().ok()?.trim().to_ascii_lowercase().parse().ok()
}

/// `Retry-After` in seconds or as a date. A date is read against the answer's own `Date`, so that
/// a wrong local clock changes nothing.
pub(crate) fn retry_after(headers: &HeaderMap, now: SystemTime) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok().map(str::trim);
    let date = |name| httpdate::parse_http_date(text(name)?).ok();
    let wait = match text(RETRY_AFTER)?.parse() {
        Ok(seconds) => Duration::from_secs(seconds),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => MAX_RETRY_AFTER,
        Err(_) => date(RETRY_AFTER)?.duration_since(date(DATE).unwrap_or(now)).unwrap_or_default(),
    };
    Some(wait.min(MAX_RETRY_AFTER))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_retry_after() {
        for (value, seconds) in [
            ("7", Some(7)),
            ("999999999", Some(3600)),
            ("Sun, 06 Nov 1994 08:49:37 GMT", Some(30)),
            ("Sunday, 06-Nov-94 08:49:37 GMT", Some(30)),
            ("Sun Nov  6 08:49:37 1994", Some(30)),
            ("99999999999999999999", Some(3600)),
            ("-1", None),
            ("soon", None),
        ] {
            let headers = HeaderMap::from_iter([
                (RETRY_AFTER, value.parse().unwrap()),
                (DATE, "Sun, 06 Nov 1994 08:49:07 GMT".parse().unwrap()),
            ]);
            let wait = retry_after(&headers, SystemTime::now());
            assert_eq!(wait, seconds.map(Duration::from_secs), "{value}");
        }
    }
}
