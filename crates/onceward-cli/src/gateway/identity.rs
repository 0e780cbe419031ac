//! The settings that a request's record is found by, in words. [`names`](crate::names) stores them.

use http::Method;
use onceward::requests::Style;

use super::pattern::covers;
use super::routes::methods;
use crate::config::gateway::{Caller, Gateway, Key, Route};

/// Every method and path that may have settings of its own. No path stands for all others.
pub fn places(config: &Gateway) -> Vec<(Method, Option<&str>)> {
    let routes = config.routes.iter().map(|route| (Some(&*route.path), route.settings().methods));
    let mut places = Vec::new();
    for (path, listed) in routes.chain([(None, None)]) {
        let listed = methods(listed.or(config.settings().methods));
        let all = [Method::POST, Method::PATCH, Method::PUT, Method::DELETE].into_iter().chain(listed);
        places.extend(all.map(|method| (method, path)));
    }
    places
}

/// Only what is not the default is spelt out, so that a new setting changes no stored text.
pub fn at(config: &Gateway, method: &Method, path: Option<&str>) -> String {
    let shared = config.settings();
    let own = path.and_then(|path| route(config, method, path)).map_or(config.settings(), Route::settings);
    let style = own.style.or(shared.style).map(|style| style.0).filter(|style| *style != Style::default());
    // A route's style presets its key.
    let key = own.key.or(shared.key.filter(|_| own.style.is_none()));
    let scope = own.scope.or(shared.scope).filter(|scope| !scope.is_empty());
    let words = [
        scope.map(|scope| format!("scope {scope:?}")),
        own.caller.or(shared.caller).and_then(caller),
        key.map(key_place),
        style.map(|style| format!("style {style}")),
    ];
    let words = Vec::from_iter(words.into_iter().flatten());
    if words.is_empty() { "the defaults".to_owned() } else { words.join(", ") }
}

fn route<'a>(config: &'a Gateway, method: &Method, path: &str) -> Option<&'a Route> {
    let shared = config.settings().methods;
    let mut matching = config.routes.iter().filter(|route| covers(&route.path, path));
    let listing =
        matching.clone().find(|route| methods(route.settings().methods.or(shared)).contains(method));
    listing.or_else(|| matching.next().filter(|_| !method.is_safe() && !methods(shared).contains(method)))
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
