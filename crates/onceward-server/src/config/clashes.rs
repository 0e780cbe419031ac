//! Checks for consumer settings that would silently lose work: two different entries or effects would get one key, or
//! two consumers would divide one stream of events.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};

use super::consumers::{Consumer, EventId, ITEM, Scheme};
use crate::template::Template;

pub(super) fn check(consumers: &BTreeMap<String, Consumer>) -> Result<()> {
    for (name, consumer) in consumers {
        let own = between_items(consumer).and_then(|()| between_rules(consumer));
        own.and_then(|()| check_same_events_as(consumer, consumers))
            .and_then(|()| check_undone(consumer, consumers))
            .with_context(|| format!("consumers.{name}"))?;
    }
    pairs(&Vec::from_iter(consumers)).try_for_each(|(one, other)| between_consumers(*one, *other))
}

/// A reversal under the wrong id would wait for ever.
fn check_undone(consumer: &Consumer, consumers: &BTreeMap<String, Consumer>) -> Result<()> {
    for kind in consumer.ledger.iter().filter_map(|rule| rule.undone_type()) {
        let posters = consumer.posters(kind, consumers);
        ensure!(
            posters.iter().all(|poster| poster.window.is_none() && poster.prefix == posters[0].prefix),
            "a rule undoes entries of the type {kind:?}, so the consumers that post those need one prefix and no window"
        );
    }
    Ok(())
}

fn between_items(consumer: &Consumer) -> Result<()> {
    match (&consumer.items, &consumer.event_id) {
        (Some(_), None) if consumer.scheme() != Scheme::Adyen => {
            bail!("items needs an event_id, which is read from each item")
        }
        (Some(_), Some(EventId::Template(id))) => {
            let reads_place = id.members_read("headers").is_none_or(|headers| headers.contains(ITEM));
            ensure!(
                id.reads("event") || reads_place,
                "{id} gives every item the same id; read event_id from the item, as in \"{{{{ event.id }}}}\""
            );
        }
        _ => {}
    }
    Ok(())
}

/// A clash that depends on the event's content is not caught here. Such an event is rejected when it arrives.
fn between_rules(consumer: &Consumer) -> Result<()> {
    let source = |template: &Option<Template>| template.as_ref().map(|template| template.source().to_owned());
    let go_together = |one: &Option<Template>, other: &Option<Template>| {
        one.is_none() || other.is_none() || source(one) == source(other)
    };
    for (one, other) in pairs(&consumer.ledger).filter(|(one, other)| one.kind == other.kind) {
        ensure!(
            !go_together(&one.when, &other.when) || source(&one.reverse) != source(&other.reverse),
            "an event can post the type {:?} only once; give each entry a type of its own",
            one.kind
        );
    }
    for (one, other) in pairs(&consumer.effects).filter(|(one, other)| one.kind == other.kind) {
        ensure!(
            !go_together(&one.when, &other.when) || source(&one.recipient) != source(&other.recipient),
            "two effects of the type {:?} would have one key; give each a type or a recipient of its own",
            one.kind
        );
    }
    Ok(())
}

fn check_same_events_as(consumer: &Consumer, consumers: &BTreeMap<String, Consumer>) -> Result<()> {
    let Some(name) = &consumer.same_events_as else { return Ok(()) };
    let twin =
        consumers.get(name).with_context(|| format!("same_events_as: there is no [consumers.{name}]"))?;
    ensure!(
        twin.same_events_as.is_none(),
        "same_events_as must name a consumer that has no same_events_as of its own"
    );
    let prefix = |consumer: &Consumer| consumer.prefix.clone().unwrap_or_default();
    ensure!(
        prefix(consumer) == prefix(twin) && consumer.window.or(twin.window).is_none(),
        "same_events_as needs the prefix of consumers.{name}, and no window on either"
    );
    Ok(())
}

fn between_consumers(
    (name, one): (&String, &Consumer),
    (other_name, other): (&String, &Consumer),
) -> Result<()> {
    if let Some(shared) = one.source.shared_with(&other.source) {
        bail!(
            "consumers.{name} and consumers.{other_name} both name {shared}, so each would see only some of \
             its events; give each its own"
        );
    }
    let are_twins =
        one.same_events_as.as_ref().unwrap_or(name) == other.same_events_as.as_ref().unwrap_or(other_name);
    let forwards = [one, other].map(|consumer| consumer.forward.as_ref().map(|url| url.expose()));
    ensure!(
        !(are_twins && forwards[0].is_some() && forwards[0] == forwards[1]),
        "consumers.{name} and consumers.{other_name} would each forward the same event; keep one forward"
    );
    let Some((what, kind)) = one.types().find(|own| other.types().any(|theirs| theirs == *own)) else {
        return Ok(());
    };
    let are_apart = one.prefix.is_some() && other.prefix.is_some() && one.prefix != other.prefix;
    ensure!(
        are_twins || are_apart,
        "consumers.{name} shares the {what} type {kind:?} with consumers.{other_name}, and both may get events \
         with the same id; give each a prefix of its own (prefix = \"\" keeps the ids of a consumer that is in \
         use), or write same_events_as = {name:?} in consumers.{other_name} if their ids mean the same events"
    );
    Ok(())
}

fn pairs<T>(items: &[T]) -> impl Iterator<Item = (&T, &T)> {
    items
        .iter()
        .enumerate()
        .flat_map(move |(place, one)| items[place + 1..].iter().map(move |other| (one, other)))
}
