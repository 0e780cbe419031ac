//! Headers and cookies that are known not to identify the caller. Any other header or cookie may be a credential.
//!
//! A name that is missing here only makes a retry get an error, but a credential that is listed here leaks an answer to
//! another caller. So where a family of headers includes a credential, such as `x-forwarded-user` or
//! `cf-access-jwt-assertion`, its other members are listed one by one. The list of cookies is part of the stored
//! format, because it decides a record's identity.

/// `name` is in lower case.
pub(super) fn is_header(name: &str) -> bool {
    is_about_the_message(name)
        || is_about_the_client(name)
        || is_from_a_proxy(name)
        || is_tracing(name)
        || is_about_the_try(name)
}

fn is_about_the_message(name: &str) -> bool {
    matches!(
        name,
        "accept"
            | "accept-charset"
            | "accept-encoding"
            | "accept-language"
            | "cache-control"
            | "connection"
            | "content-digest"
            | "content-encoding"
            | "content-language"
            | "content-length"
            | "content-md5"
            | "content-type"
            | "digest"
            | "early-data"
            | "expect"
            | "http2-settings"
            | "idempotency-key"
            | "keep-alive"
            | "pragma"
            | "priority"
            | "te"
            | "trailer"
            | "transfer-encoding"
            | "upgrade"
            | "x-amz-content-sha256"
            | "x-idempotency-key"
    )
}

fn is_about_the_client(name: &str) -> bool {
    matches!(
        name,
        "dnt"
            | "origin"
            | "postman-token"
            | "referer"
            | "sec-gpc"
            | "upgrade-insecure-requests"
            | "user-agent"
            | "x-goog-api-client"
            | "x-requested-with"
            | "x-stripe-client-telemetry"
    ) || starts_with_any(name, &["sec-ch-", "sec-fetch-", "x-stainless-"])
        || name.ends_with("-user-agent")
}

/// Proxy headers that name a host are compared as part of the destination instead.
fn is_from_a_proxy(name: &str) -> bool {
    matches!(
        name,
        "akamai-grn"
            | "akamai-origin-hop"
            | "cdn-loop"
            | "cf-connecting-ip"
            | "cf-connecting-ipv6"
            | "cf-ew-via"
            | "cf-ipcountry"
            | "cf-ray"
            | "cf-visitor"
            | "cloudfront-forwarded-proto"
            | "connect-time"
            | "fastly-ff"
            | "fly-forwarded-port"
            | "fly-forwarded-proto"
            | "fly-region"
            | "forwarded"
            | "max-forwards"
            | "proxy-connection"
            | "total-route-time"
            | "via"
            | "x-amz-cf-id"
            | "x-arr-log-id"
            | "x-azure-clientip"
            | "x-azure-ref"
            | "x-azure-requestchain"
            | "x-azure-socketip"
            | "x-client-port"
            | "x-envoy-decorator-operation"
            | "x-envoy-external-address"
            | "x-envoy-internal"
            | "x-envoy-is-timeout-retry"
            | "x-envoy-peer-metadata"
            | "x-envoy-peer-metadata-id"
            | "x-forwarded-for"
            | "x-forwarded-host"
            | "x-forwarded-port"
            | "x-forwarded-proto"
            | "x-forwarded-scheme"
            | "x-forwarded-server"
            | "x-forwarded-ssl"
            | "x-original-forwarded-for"
            | "x-queue-start"
            | "x-real-ip"
            | "x-request-start"
            | "x-scheme"
            | "x-timer"
            | "x-varnish"
            | "x-vercel-forwarded-for"
            | "x-vercel-id"
    ) || starts_with_any(name, &["cloudfront-is-", "cloudfront-viewer-", "x-vercel-ip-"])
        || name.ends_with("-client-ip")
}

fn is_tracing(name: &str) -> bool {
    matches!(
        name,
        "b3" | "baggage"
            | "correlation-context"
            | "grpc-trace-bin"
            | "newrelic"
            | "request-context"
            | "sw8"
            | "sw8-correlation"
            | "x-cloud-trace-context"
            | "x-dynatrace"
            | "x-newrelic-id"
            | "x-newrelic-transaction"
            | "x-ot-span-context"
    ) || starts_with_any(name, &["ot-tracer-", "uberctx-", "x-b3-", "x-datadog-", "x-instana-"])
        || ends_with_any_words(
            name,
            &["trace", "traceparent", "tracestate", "trace-id", "traceid", "span-id"],
        )
        || ends_with_any_words(name, &["correlation-id", "correlationid", "request-id", "requestid"])
}

fn is_about_the_try(name: &str) -> bool {
    matches!(
        name,
        "amz-sdk-invocation-id" | "amz-sdk-request" | "amz-sdk-retry" | "grpc-previous-rpc-attempts"
    ) || ends_with_any_words(name, &["retry", "retries", "retry-count", "retry-num", "retry-number"])
        || ends_with_any_words(
            name,
            &["retried", "retrycount", "retry-reason", "taskretrycount", "taskretryreason"],
        )
        || ends_with_any_words(name, &["taskexecutioncount", "taskpreviousresponse", "tasketa"])
        || ends_with_any_words(name, &["attempt", "attempts", "attempt-count", "attempt-number"])
        || ends_with_any_words(
            name,
            &["date", "timestamp", "request-time", "timeout", "timeout-ms", "deadline"],
        )
}

/// Whether a cookie is from analytics or a load balancer. `cookie` is `name=value`.
pub(super) fn is_cookie(cookie: &[u8]) -> bool {
    let name = cookie.split(|byte| *byte == b'=').next().and_then(|name| str::from_utf8(name).ok());
    name.is_some_and(|name| is_analytics(name) || is_from_a_load_balancer(name))
}

fn is_analytics(name: &str) -> bool {
    // Google's cookie names end in an upper-case property id. `_ga_session` could be a Rails session.
    let is_from_google =
        |start: &&str| name.strip_prefix(start).is_some_and(|id| !id.contains(char::is_lowercase));
    matches!(
        name,
        "__hssc"
            | "__hssrc"
            | "__hstc"
            | "_clck"
            | "_clsk"
            | "_dd_s"
            | "_fbc"
            | "_fbp"
            | "_ga"
            | "_gat"
            | "_gid"
            | "_ttp"
            | "_uetsid"
            | "_uetvid"
            | "ai_session"
            | "ai_user"
            | "ajs_anonymous_id"
            | "dtCookie"
            | "dtPC"
            | "hubspotutk"
            | "rxvt"
            | "s_cc"
            | "s_sq"
    ) || ["_dc_gtm_", "_ga_", "_gac_", "_gat_", "_gat_gtag_"].iter().any(is_from_google)
        || starts_with_any(name, &["__utm", "AMP_", "_gcl_", "_hjSession", "_pk_id.", "_pk_ref.", "_pk_ses."])
        || name.ends_with("_mixpanel")
        || name.ends_with("_posthog")
}

/// Not `AWSELBAuthSessionCookie`, which is a login.
fn is_from_a_load_balancer(name: &str) -> bool {
    matches!(
        name,
        "__cf_bm"
            | "__cflb"
            | "_cfuvid"
            | "ApplicationGatewayAffinity"
            | "ApplicationGatewayAffinityCORS"
            | "ARRAffinity"
            | "ARRAffinitySameSite"
            | "AWSALB"
            | "AWSALBCORS"
            | "AWSALBTG"
            | "AWSALBTGCORS"
            | "AWSELB"
            | "AWSELBCORS"
            | "bm_sv"
            | "GCILB"
            | "GCLB"
            | "INGRESSCOOKIE"
            | "ROUTEID"
            | "SERVERID"
    ) || starts_with_any(name, &["AWSALBAPP-", "BIGipServer"])
}

fn starts_with_any(name: &str, starts: &[&str]) -> bool {
    starts.iter().any(|start| name.starts_with(start))
}

/// The ending `date` matches `date` and `x-amz-date`, but not `x-mandate`.
fn ends_with_any_words(name: &str, endings: &[&str]) -> bool {
    let mut starts = endings.iter().filter_map(|ending| name.strip_suffix(ending));
    starts.any(|start| start.is_empty() || start.ends_with('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_that_look_like_their_neighbours_count() {
        for name in [
            "cf-access-jwt-assertion",
            "proxy-authorization",
            "sec-websocket-protocol",
            "x-amz-security-token",
            "x-amzn-oidc-identity",
            "x-client-id",
            "x-forwarded-client-cert",
            "x-forwarded-user",
            "x-mandate",
            "x-session-id",
        ] {
            assert!(!is_header(name), "{name}");
        }
        for cookie in ["_ga_session=1", "_gateway_session=1", "AWSELBAuthSessionCookie-0=1", "sid=_ga"] {
            assert!(!is_cookie(cookie.as_bytes()), "{cookie}");
        }
    }
}
