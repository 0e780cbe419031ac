//! What `check` warns about in providers and effects.

use humantime::format_duration;
use onceward::OnUnknown;

use super::is_loopback;
use crate::config::Config;
use crate::config::effects::Effect;
use crate::config::providers::Provider;

pub fn hazards(config: &Config) -> Vec<String> {
    let mut hazards = Vec::new();
    for (name, provider) in &config.providers {
        hazards.extend(of_provider(provider).into_iter().map(|hazard| format!("providers.{name} {hazard}")));
        for (kind, effect) in config.effects.iter().filter(|(_, effect)| effect.provider == *name) {
            hazards
                .extend(of_effect(config, provider, effect).map(|hazard| format!("effects.{kind} {hazard}")));
        }
    }
    hazards
}

fn of_provider(provider: &Provider) -> Vec<String> {
    let (style, mut hazards) = (provider.style(), Vec::new());
    if let Some(ttl) = provider.key_ttl() {
        let (given, usual) = (provider.key_ttl.is_some(), format_duration(style.key_ttl));
        match style.caveat {
            Some(caveat) if !given => hazards.push(format!("{caveat}, so a key_ttl of {usual} is assumed")),
            _ if ttl > style.key_ttl && style.caveat.is_none() => hazards.push(format!(
                "has a key_ttl over the {usual} that {} is sure to keep a key; a late retry may act twice",
                style.name
            )),
            _ => {}
        }
        if ttl - ttl / 10 <= provider.timeout() {
            hazards.push(
                "has a timeout that uses up its key_ttl, so an effect in doubt is never retried".into(),
            );
        }
    }
    let url = provider.url.expose().parse::<http::Uri>().unwrap_or_default();
    let in_the_clear = url.scheme_str() == Some("http") || provider.starttls == Some(false);
    if in_the_clear && !url.host().is_some_and(is_loopback) {
        hazards.push("is reached without TLS, so its requests and credentials can be read on the way".into());
    }
    hazards
}

fn of_effect(config: &Config, provider: &Provider, effect: &Effect) -> impl Iterator<Item = &'static str> {
    let (keyless, repeats) = (provider.key().is_none(), effect.on_unknown == OnUnknown::Repeat);
    let only_adds = effect.refused_when.is_none() && effect.retry_when.is_none();
    [
        (
            keyless && !repeats && effect.lookup.is_none(),
            "has no key and no lookup, so one whose answer is lost waits as unknown for an operator",
        ),
        (repeats, "is repeated when in doubt, so it may be applied twice"),
        (
            effect.lookup.as_ref().is_some_and(|lookup| lookup.absent.is_none()),
            "has a lookup with no absent, so one that was not applied stays unknown",
        ),
        (
            keyless && effect.retry_when.is_some(),
            "has no key, so it is applied twice if retry_when holds after the provider has acted",
        ),
        (
            only_adds && effect.applied_when.as_ref().is_some_and(|when| !when.reads("response.status")),
            "counts every 2xx as applied, whatever applied_when says; refused_when or retry_when can change that",
        ),
        (
            effect.on_finish.as_ref().is_some_and(|kind| !config.effects.contains_key(kind)),
            "has an on_finish type that this config does not send, so those wait for another worker",
        ),
    ]
    .into_iter()
    .filter_map(|(applies, hazard)| applies.then_some(hazard))
}
