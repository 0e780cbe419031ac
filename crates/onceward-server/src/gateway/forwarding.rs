//! The headers that a proxy removes and adds (RFC 9110, section 7.6).

use http::header::{self, HeaderMap, HeaderName, HeaderValue};
use http::{Method, Request};

use crate::listener::Client;

const FORWARDED_FOR: HeaderName = HeaderName::from_static("x-forwarded-for");
const FORWARDED_HOST: HeaderName = HeaderName::from_static("x-forwarded-host");
const FORWARDED_PROTO: HeaderName = HeaderName::from_static("x-forwarded-proto");

static HOP_BY_HOP: [HeaderName; 8] = [
    header::CONNECTION,
    header::PROXY_AUTHENTICATE,
    header::PROXY_AUTHORIZATION,
    header::TE,
    header::TRANSFER_ENCODING,
    header::UPGRADE,
    HeaderName::from_static("keep-alive"),
    HeaderName::from_static("proxy-connection"),
];

#[derive(Clone, Copy, Debug)]
pub struct Forwarding {
    pub preserve_host: bool,
    /// A trusted proxy is in front, so the host and scheme that it reports are kept.
    pub trust_forwarded: bool,
}

impl Forwarding {
    pub fn rewrite<B>(self, request: &mut Request<B>) {
        let peer = request.extensions().get::<Client>().map(|client| client.address().clone());
        let is_get = request.method() == Method::GET;
        let headers = request.headers_mut();
        // Any other protocol, such as h2c, would be a tunnel through which requests skip their keys.
        let websocket = is_get
            && headers
                .get(header::UPGRADE)
                .is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"));
        remove_hop_by_hop(headers);
        if websocket {
            headers.insert(header::UPGRADE, HeaderValue::from_static("websocket"));
        }

        if !self.trust_forwarded {
            for spoofable in [FORWARDED_HOST, FORWARDED_PROTO, header::FORWARDED] {
                headers.remove(spoofable);
            }
        }
        let host = if self.preserve_host {
            headers.get(header::HOST).cloned()
        } else {
            headers.remove(header::HOST)
        };
        if let Some(host) = host {
            headers.entry(FORWARDED_HOST).or_insert(host);
        }
        headers.entry(FORWARDED_PROTO).or_insert(HeaderValue::from_static("http"));
        if let Some(hops) = peer.and_then(|peer| with_hop(headers, peer)) {
            headers.insert(FORWARDED_FOR, hops);
        }
    }
}

fn with_hop(headers: &HeaderMap, peer: HeaderValue) -> Option<HeaderValue> {
    if !headers.contains_key(FORWARDED_FOR) {
        return Some(peer);
    }
    let hops =
        headers.get_all(FORWARDED_FOR).into_iter().chain([&peer]).filter_map(|hops| hops.to_str().ok());
    Vec::from_iter(hops).join(", ").try_into().ok()
}

pub fn remove_hop_by_hop(headers: &mut HeaderMap) {
    // Fast path: most messages have no hop-by-hop header, or only `Connection: keep-alive`.
    if headers.get_all(header::CONNECTION).iter().eq([HeaderValue::from_static("keep-alive")].iter()) {
        headers.remove(header::CONNECTION);
    }
    if !headers.keys().any(|name| HOP_BY_HOP.contains(name)) {
        return;
    }
    let lists = headers.get_all(header::CONNECTION).into_iter().filter_map(|list| list.to_str().ok());
    let listed: Vec<HeaderName> =
        lists.flat_map(|list| list.split(',')).filter_map(|name| name.trim().parse().ok()).collect();
    for name in listed.iter().chain(&HOP_BY_HOP) {
        headers.remove(name);
    }
}
