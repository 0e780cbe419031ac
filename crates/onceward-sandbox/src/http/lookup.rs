//! Lets a caller in doubt ask whether something was done.

use std::sync::Arc;

use percent_encoding::percent_decode_str;
use serde::Serialize;

use super::styles::{Endpoint, charge};
use super::{Answer, Request};
use crate::answer::off_runtime;
use crate::state::{CallResult, Entry, Reply, Service, World};

#[derive(Serialize)]
struct Found<'a> {
    items: Vec<&'a Entry>,
}

/// `path` is the request's, less the style's prefix.
pub async fn reply(world: &World, endpoint: Endpoint, path: &str, request: &Request) -> Reply<Answer> {
    let Endpoint { service, style, .. } = endpoint;
    let intent = request.intent(service, None);
    let fired = {
        let mut state = world.lock();
        let fired =
            state.faults.fire(service, |fault| fault.lookups && fault.selects(|text| intent.mentions(text)));
        let fault = fired.as_ref().map(|fired| &fired.fault);
        let is_prevented = fault.is_some_and(|fault| fault.prevents_the_act());
        let result = if is_prevented { CallResult::Fault } else { CallResult::Lookup };
        state.lookups.record(&intent, result, fault);
        fired
    };

    let answer = look_up(world, service, path, request);
    match fired {
        None => Reply::Now(answer.await),
        Some(fired) if fired.fault.delays_the_act() => {
            fired.pause().await;
            Reply::Now(answer.await)
        }
        Some(fired) if fired.fault.prevents_the_act() => fired.into_reply(None, |fault| style.failure(fault)),
        Some(fired) => fired.into_reply(Some(answer.await), |fault| style.failure(fault)),
    }
}

async fn look_up(world: &World, service: Service, path: &str, request: &Request) -> Answer {
    let in_path =
        path.strip_prefix("/lookup/").map(|text| percent_decode_str(text).decode_utf8_lossy().into_owned());
    // Empty text is in every entry, so a template that rendered nothing would always get "found".
    let given = |text: Option<String>| text.filter(|text| !text.is_empty());

    match (service, given(in_path), given(request.param("contains"))) {
        (Service::Shop, Some(key), _) => first_charge(world, &key),
        (Service::Shop, None, _) => Answer::problem(400, "ask for /lookup/KEY"),
        (_, Some(text), _) => {
            search(world, move |entries| match operations_with(entries, &text).next() {
                Some(entry) => Answer::json(200, entry),
                None => Answer::problem(404, "nothing that was done contains that text"),
            })
            .await
        }
        (_, None, Some(text)) => {
            search(world, move |entries| {
                Answer::json(200, Found { items: operations_with(entries, &text).collect() })
            })
            .await
        }
        (_, None, None) => Answer::problem(400, "ask for /lookup/TEXT or /lookup?contains=TEXT"),
    }
}

fn first_charge(world: &World, key: &str) -> Answer {
    let found = world.lock().journal.first_charge(key);
    match found {
        Some((serial, entry)) => Answer::json(200, charge(serial, &entry.body)),
        None => Answer::problem(404, "no charge was made under that key"),
    }
}

async fn search(world: &World, answer: impl FnOnce(&[Arc<Entry>]) -> Answer + Send + 'static) -> Answer {
    let entries = world.lock().journal.after(0);
    off_runtime(move || answer(&entries)).await
}

/// Searches only the provider's entries: the shop's charge for an order is no proof that its coupon was issued.
fn operations_with<'a>(entries: &'a [Arc<Entry>], text: &str) -> impl Iterator<Item = &'a Entry> {
    entries
        .iter()
        .map(Arc::as_ref)
        .filter(move |entry| entry.service == Service::Provider && entry.mentions(text))
}
