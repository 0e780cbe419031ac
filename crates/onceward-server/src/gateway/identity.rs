//! A route's identity: a description of the settings that decide which stored key a request matches.
//!
//! The description is stored. It omits settings at their defaults, so that adding a setting changes no stored text.

use onceward::requests::Style;

use crate::config::gateway::{Caller, Key, Settings};

pub const DEFAULTS: &str = "the defaults";

/// The identity of a route with its `own` settings, in a gateway with the `shared` settings.
pub fn of(own: &Settings<'_>, shared: &Settings<'_>) -> String {
    let style = own.style.or(shared.style).map(|style| style.0).filter(|style| *style != Style::default());
    // A route's style presets its key.
    let key = own.key.or(shared.key.filter(|_| own.style.is_none()));
    let is_usual =
        |key: &&Key| style.is_none() && matches!(key, Key::Header(name) if name.0 == "idempotency-key");
    let scope = own.scope.or(shared.scope).filter(|scope| !scope.is_empty());
    let words = [
        scope.map(|scope| format!("scope {scope:?}")),
        own.caller.or(shared.caller).and_then(caller),
        key.filter(|key| !is_usual(key)).map(key_place),
        style.map(|style| format!("style {style}")),
    ];
    let words = Vec::from_iter(words.into_iter().flatten());
    if words.is_empty() { DEFAULTS.to_owned() } else { words.join(", ") }
}

fn caller(caller: &Caller) -> Option<String> {
    Some(match caller {
        Caller::Credentials => return None,
        Caller::None => "caller none".to_owned(),
        Caller::Header(name) => format!("caller header {}", name.0),
        Caller::Cookie(name) => format!("caller cookie {name}"),
        Caller::Jwt(jwt) => format!("caller claim {}", jwt.claim.as_deref().unwrap_or("sub")),
    })
}

fn key_place(key: &Key) -> String {
    match key {
        Key::Header(name) => format!("key header {}", name.0),
        Key::Json(pointer) => format!("key json {pointer}"),
        Key::Param(name) => format!("key param {name}"),
    }
}
