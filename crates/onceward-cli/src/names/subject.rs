//! What has a name, and the names that a config gives.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::Result;
use onceward::admin::Names;
use sha2::{Digest, Sha256};

use super::StoredNames;
use super::route::Route;
use crate::config::Config;
use crate::config::consumers::{Consumer, EventId};
use crate::config::sources::Source;
use crate::config::values::Secret;
use crate::gateway;

pub(super) const ROUTE: &str = "the identity of ";
pub(super) const IN_DATABASE: &str = "the database";

/// Its text is stored, as are its names: never change how either is written.
#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Subject {
    /// Who consumes the events that come from here, or that lead to this.
    Events(String),
    /// How this consumer finds an event's id.
    EventIds(String),
    /// The first name of the consumer that now has this one.
    Renamed(String),
    /// The provider at this URL.
    Provider(String),
    /// The settings that these requests' records are found by.
    Route(Route),
    /// Where this API's request keys are.
    KeyStore(String),
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Events(which) => write!(f, "the consumer {which}"),
            Self::EventIds(consumer) => write!(f, "the event_id of {consumer}"),
            Self::Renamed(consumer) => write!(f, "the first name of {consumer}"),
            Self::Provider(url) => write!(f, "the provider at {url}"),
            Self::Route(route) => write!(f, "{ROUTE}{route}"),
            Self::KeyStore(api) => write!(f, "the key store of {api}"),
        }
    }
}

impl Subject {
    /// What a change of its name leads to.
    pub fn danger(&self) -> &'static str {
        match self {
            Self::Events(_) | Self::EventIds(_) | Self::Renamed(_) => {
                "an event that comes again would be taken for new"
            }
            Self::Provider(_) => "its pause would be lifted",
            Self::Route(_) | Self::KeyStore(_) => "a retry would not find its key, and would run again",
        }
    }
}

pub(super) fn all(
    config: &Config,
    stored: &StoredNames,
    known: &Names,
) -> Result<BTreeMap<Subject, BTreeSet<String>>> {
    let mut all = BTreeMap::<_, BTreeSet<_>>::new();
    let mut note = |subject, name: &str| all.entry(subject).or_default().insert(name.to_owned());
    for (name, consumer) in &config.consumers {
        let name = stored.of(name);
        note(Subject::EventIds(name.to_owned()), &event_ids(consumer));
        for which in events(consumer) {
            note(Subject::Events(which), name);
        }
    }
    for (name, provider) in &config.providers {
        note(Subject::Provider(disguised(&provider.url)), name);
    }
    if let Some(gateway) = &config.gateway {
        note(
            Subject::KeyStore(gateway::api(gateway)?),
            if gateway.store.is_some() { "Redis" } else { IN_DATABASE },
        );
        for (route, settings) in Route::all(gateway, known)? {
            note(Subject::Route(route), &settings);
        }
    }
    Ok(all)
}

/// An HTTP consumer's only source is its name, so a consumer is also known by what it does.
fn events(consumer: &Consumer) -> Vec<String> {
    let mut events = match &consumer.source {
        Source::Http => Vec::new(),
        Source::Kafka(kafka) => {
            let of = |topic| format!("of the Kafka topic {topic} in the group {}", kafka.group);
            kafka.topics.0.iter().map(of).collect()
        }
        Source::Nats(nats) => vec![format!("of the NATS stream {} as {}", nats.stream, nats.consumer)],
        Source::Amqp(amqp) => vec![format!("of the AMQP queue {}", amqp.queue)],
    };
    let prefix = consumer.prefix.as_ref().filter(|prefix| !prefix.is_empty());
    let prefix = prefix.map(|prefix| format!(" and the prefix {prefix}")).unwrap_or_default();
    events.extend(consumer.types().map(|(what, kind)| format!("with the {what} type {kind}{prefix}")));
    events.extend(consumer.forward.iter().map(|url| format!("that forwards to {}{prefix}", disguised(url))));
    events
}

fn event_ids(consumer: &Consumer) -> String {
    let id = match &consumer.event_id {
        None => "the sender's".to_owned(),
        Some(EventId::Content) => "content".to_owned(),
        Some(EventId::Template(template)) => {
            let spaced = template.source().replace("{{", "{{ ").replace("}}", " }}");
            Vec::from_iter(spaced.split_whitespace()).join(" ")
        }
    };
    consumer.items.as_ref().map_or(id.clone(), |items| format!("{id} of each item at {items:?}"))
}

/// A digest, since even a host may be a secret. A login and a query are left out, as they change with secrets.
fn disguised(url: &Secret) -> String {
    let url = url.expose().split('?').next().unwrap_or_default();
    let place = url.split_once("://").map_or(url, |(_, place)| place);
    let (authority, path) = place.split_once('/').unwrap_or((place, ""));
    let host = authority.rsplit('@').next().unwrap_or_default().to_ascii_lowercase();
    let digest = Sha256::digest(format!("{host}/{}", path.trim_end_matches('/')));
    format!("the URL #{}", hex::encode(&digest[..6]))
}
