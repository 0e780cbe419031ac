//! Following a saved redirect: the same request, under the same key, to its `Location`.
//!
//! The redirect stays saved, because handlers redirect after acting too. The request that follows it gets a record of
//! its own, under an alias of the caller that is made from its path and query. So that request runs once, and a retry
//! finds its record even after the redirect's record has gone.

use bytes::Bytes;
use http::Request;
use http::header::LOCATION;
use percent_encoding::percent_decode_str;
use url::{Position, Url};

use super::destination;
use super::route::Route;
use crate::error::Result;
use crate::model::answer;
use crate::model::digest::Digest;
use crate::model::request::{Aliases, Claim, Part, Particulars, Record, RequestId, RequestState};

/// The most redirects in a row. Browsers stop here too.
const MAX_HOPS: usize = 20;
/// Stands for the host in a `Location` that names none.
const SAME_HOST: &str = "same.invalid";
/// Stands for the start of the redirect's own path, of which only a digest is kept.
const OTHER_MOUNT: &str = "/other.invalid";

/// The alias of `caller` for a request that a redirect sent here.
pub(super) fn alias(caller: Digest, request: &Request<Bytes>) -> Digest {
    alias_at(caller, destination::whole_path(request), request.uri().query())
}

fn alias_at(caller: Digest, path: &str, query: Option<&str>) -> Digest {
    // Clients differ in what they escape.
    let [path, query] =
        [path, query.unwrap_or_default()].map(|text| Vec::from_iter(percent_decode_str(text)));
    Digest::of("redirected", &[&caller.0, &path, &query])
}

/// Whether `record` has a redirect, and `claim` is the same request sent to a different place.
pub(super) fn may_follow(claim: &Claim, record: &Record) -> bool {
    let keeps_the_request = match record.answer.as_deref().and_then(answer::status) {
        Some(307 | 308) => true,
        // After a 301 or 302, browsers change a POST to a GET, and keep every other method.
        Some(301 | 302) => !record.summary.starts_with("POST "),
        _ => false,
    };
    let ours = &claim.particulars;
    let is_moved = |theirs: Particulars| {
        let is_upgrade = ours.is_secure() && !theirs.is_secure();
        theirs.agree_on(ours, Part::Headers)
            && theirs.agree_on(ours, Part::Content)
            && (record.fingerprint != claim.fingerprint || !theirs.share_destination(ours) || is_upgrade)
    };
    keeps_the_request
        && record.state() == Some(RequestState::Completed)
        && record.particulars.is_some_and(is_moved)
}

/// The claim to make in place of `claim`, if `request` follows the redirect in `first` or a later redirect in its
/// chain.
pub(super) async fn follow(
    route: &Route,
    claim: &Claim,
    request: &Request<Bytes>,
    first: &Record,
) -> Result<Option<Claim>> {
    let Some(alias) = claim.aliases.redirected.filter(|alias| *alias != first.id.caller) else {
        return Ok(None);
    };
    if !claim.owns(first) {
        return Ok(None);
    }
    let mut hop = first.clone();
    for _ in 0..MAX_HOPS {
        let Some(location) = location(&hop, claim, request) else { break };
        let id = RequestId {
            caller: alias_at(claim.id.caller, location.path(), location.query()),
            ..hop.id.clone()
        };
        if id.caller == alias && is_at_its_host(route, request, claim, &hop, &location) {
            // After a redirect to the same path on another host, the claim would otherwise lose to the first request as
            // its twin.
            let by_credential = claim.by_credential && claim.fingerprint != first.fingerprint;
            return Ok(Some(Claim { id, by_credential, aliases: Aliases::default(), ..claim.clone() }));
        }
        let Some(next) = route.store.keys.read(&id).await? else { break };
        hop = next;
    }
    Ok(None)
}

/// The target of the redirect in `hop`, if `request` has the same headers, method and body as that hop's request.
fn location(hop: &Record, claim: &Claim, request: &Request<Bytes>) -> Option<Url> {
    let (theirs, ours) = (hop.particulars.filter(|_| may_follow(claim, hop))?, &claim.particulars);
    let saved = answer::decode(hop.answer.clone()?).ok()?;
    let (_method, path) = hop.summary.split_once(' ')?;
    let mount = if theirs.agree_on(ours, Part::Mount) { destination::mount(request) } else { OTHER_MOUNT };
    let base = Url::parse(&format!("http://{SAME_HOST}{mount}{path}")).ok()?;
    let location = base.join(str::from_utf8(saved.headers.get(LOCATION)?.as_bytes()).ok()?).ok()?;
    let differs_only_in_tls = hop.fingerprint == claim.fingerprint && theirs.share_destination(ours);
    (!differs_only_in_tls || location.scheme() == "https").then_some(location)
}

fn is_at_its_host(
    route: &Route,
    request: &Request<Bytes>,
    claim: &Claim,
    hop: &Record,
    location: &Url,
) -> bool {
    let named = &location[Position::BeforeHost..Position::AfterPort];
    let authorities = || destination::authorities(request, &route.ignored_headers);
    if authorities().any(|authority| authority.eq_ignore_ascii_case(named)) {
        return true;
    }
    // A node that is reached by its address cannot tell which names are its own.
    let names = Vec::from_iter(authorities().filter_map(destination::host_name));
    let may_be_here = named == SAME_HOST
        || names.is_empty()
        || destination::host_name(named).is_none_or(|name| names.contains(&name));
    may_be_here && hop.particulars.is_some_and(|theirs| theirs.agree_on(&claim.particulars, Part::Site))
}
