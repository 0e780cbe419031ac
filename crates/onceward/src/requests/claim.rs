//! A request's claim: what identifies its record, and what decides who may get its replay.
//!
//! The identity is the key, the scope and the caller. A request with another identity has a record of its own, and may
//! run. So anything that might differ between two tries of one request goes in the particulars instead. A difference
//! there gets an error, and never a second run.

use bytes::Bytes;
use http::header::{COOKIE, HOST};
use http::{HeaderName, Request};

use super::caller::{Basis, Identity, ON_BEHALF_OF};
use super::code::Code;
use super::problem::Problem;
use super::route::Route;
use super::{cookies, destination, fingerprint, incidental, redirect};
use crate::model::digest::{Digest, Fields};
use crate::model::request::{Aliases, Claim, Particulars, RequestId};
use crate::model::text;
use crate::model::token::Token;

pub(super) fn of(route: &Route, request: &Request<Bytes>, key: String) -> Result<Claim, Problem> {
    let contract = route.style.contract();
    if let Some((_, rule)) = contract.key_rule.filter(|(allows, _)| !allows(&key)) {
        return Err(Problem::new(Code::KeyInvalid, format_args!("The key in {} {rule}.", route.key)));
    }
    let caller = route.caller.identify(request)?;
    let (method, uri) = (request.method().as_str(), request.uri());
    let mut scope = route.scope.clone();
    if contract.scope_by_url {
        let url = [method, uri.path(), uri.query().unwrap_or_default()].map(str::as_bytes);
        scope = format!("{scope}@{}", Digest::of("url", &url));
    }
    let (fingerprint, content) = fingerprint::with_content(request);
    let mount = Digest::of("mount", &[destination::mount(request).as_bytes()]);
    let parts = [headers(route, request, &caller), site(route, request), mount, content];
    Ok(Claim {
        id: RequestId { key, scope, caller: caller.digest },
        token: Token::random(),
        fingerprint,
        by_credential: caller.basis != Basis::Name,
        aliases: Aliases {
            redirected: Some(redirect::alias(caller.digest, request)),
            v1_caller: caller.v1_caller,
            v1_by_fingerprint: caller.basis == Basis::ApiKey,
        },
        particulars: Particulars::new(destination::is_secure(request), parts),
        harmless: route.transactions.is_some() || route.lock.is_some(),
        // Without the query, which may hold secrets.
        summary: text::storable(&[method, uri.path()].join(" "), text::MAX_ID),
        lease: route.lease,
        timeout: route.timeout,
        ttl: route.ttl,
    })
}

/// A digest of every header that may be a credential. If the route names its callers, only the headers that choose an
/// account count.
fn headers(route: &Route, request: &Request<Bytes>, caller: &Identity) -> Digest {
    let counts = |name: &&HeaderName| match caller.basis {
        Basis::Name => ON_BEHALF_OF.contains(name),
        Basis::Credentials | Basis::ApiKey => {
            **name != HOST && !route.key.is_header(name) && !incidental::is_header(name.as_str())
        }
    };
    let headers = request.headers();
    let names = headers.keys().filter(counts).filter(|name| !route.ignored_headers.contains(name));
    let mut names = Vec::from_iter(names);
    names.sort_unstable_by_key(|name| name.as_str());
    let mut fields = Fields::default();
    fields.push("headers");
    caller.audience.iter().for_each(|audience| fields.push(audience));
    for name in names {
        let values = match *name {
            COOKIE => cookies::identifying(headers),
            _ => headers.get_all(name).iter().map(|value| value.as_bytes()).collect(),
        };
        for value in values {
            fields.push(name);
            fields.push(value);
        }
    }
    fields.finish()
}

fn site(route: &Route, request: &Request<Bytes>) -> Digest {
    let authorities = destination::authorities(request, &route.ignored_headers);
    let mut names = Vec::from_iter(authorities.filter_map(destination::host_name));
    names.sort_unstable();
    names.dedup();
    let mut fields = Fields::default();
    fields.push("site");
    fields.push(&route.api);
    names.iter().for_each(|name| fields.push(name));
    fields.finish()
}
