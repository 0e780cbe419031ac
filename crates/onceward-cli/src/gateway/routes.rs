//! Choosing a request's route: the first whose path and method match, or else the gateway's own settings.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::{Method, Request};
use minijinja::Value;
use onceward::IdempotencyLayer;
use onceward::requests::{Idempotency, RequestKey};
use onceward::transport::Endpoint;
use tower::Layer;

use super::pattern::{Pattern, Reading};
use super::proxy::Proxy;
use super::{lookup, settings};
use crate::config::gateway::{Gateway, Settings};
use crate::config::values::Verb;
use crate::if_some::IfSome;
use crate::template::json;

/// What a route's templates can read besides its path parameters.
const REQUEST_NAMES: [&str; 5] = ["key", "path", "query", "headers", "body"];

pub struct Routes {
    routes: Vec<Route>,
    fallback: Idempotency<Proxy>,
    fallback_methods: Vec<Method>,
}

struct Route {
    path: Pattern,
    methods: Vec<Method>,
    has_lock: bool,
    is_required: bool,
    is_catch_all: bool,
    service: Idempotency<Proxy>,
    /// For a method that only the gateway's own settings list. Its keys keep their scope and caller.
    fallback_with_lock: Option<Idempotency<Proxy>>,
}

/// The values of a route's `{name}` segments.
#[derive(Clone, Debug)]
struct Parameters(Vec<(String, String)>);

impl Routes {
    pub fn new(config: &Gateway, base: &IdempotencyLayer, upstream: &Endpoint) -> Result<Self> {
        let mut defaults = config.settings();
        check_names(&defaults, "").context("gateway")?;
        // A lookup is about one kind of request. Asked about another, it would say "absent".
        let unrouted_lookup = defaults.lookup.take();
        let service = |layer: &IdempotencyLayer, timeout| layer.layer(Proxy::new(upstream, timeout));
        let timeout = |own: &Settings<'_>| {
            own.timeout.or(defaults.timeout).map_or(Duration::from_secs(60), |span| span.0)
        };
        let shared =
            settings::apply(base.clone(), &defaults, upstream, timeout(&defaults)).context("gateway")?;
        let unrouted = shared.clone().if_some(unrouted_lookup, |layer, config| {
            lookup::add(layer, config, upstream, timeout(&defaults))
        });

        let mut routes = Vec::<Route>::new();
        for route in &config.routes {
            let build = || -> Result<Route> {
                let mut own = route.settings();
                // A style presets the caller, but who the callers are is the deployment's to say.
                own.caller = own.caller.or(defaults.caller);
                check_names(&own, &route.path)?;
                let layer = settings::apply(shared.clone(), &own, upstream, timeout(&own))?;
                let methods = methods(own.methods.or(defaults.methods));
                let sample = Reading::sample_of(&route.path);
                let is_taken = |method| {
                    routes.iter().any(|earlier| {
                        earlier.methods.contains(method) && earlier.path.find(&sample).is_some()
                    })
                };
                ensure!(
                    !methods.iter().any(is_taken),
                    "an earlier route takes its requests; put this one first, or drop it if only letter case tells them apart"
                );
                Ok(Route {
                    path: Pattern::new(&route.path)?,
                    methods,
                    has_lock: own.lock.or(defaults.lock).is_some(),
                    is_required: own.required.or(defaults.required) == Some(&true),
                    is_catch_all: route.path.contains("{*"),
                    service: service(&layer, timeout(&own)),
                    fallback_with_lock: own.lock.filter(|_| defaults.lock.is_none()).map(|name| {
                        let layer = settings::lock(unrouted.clone(), name).locks_without_key(false);
                        service(&layer, timeout(&defaults))
                    }),
                })
            };
            routes.push(build().with_context(|| format!("route {}", route.path))?);
        }
        Ok(Self {
            routes,
            fallback: service(&unrouted, timeout(&defaults)),
            fallback_methods: methods(defaults.methods),
        })
    }

    pub fn choose<B>(&self, request: &mut Request<B>) -> Idempotency<Proxy> {
        let method = request.method();
        let lists_it = |route: &Route| route.methods.contains(method);
        if self.routes.is_empty() || (method.is_safe() && !self.routes.iter().any(lists_it)) {
            return self.fallback.clone();
        }
        let readings = Reading::all_of(request.uri().path());
        let listing = self.find(&readings, lists_it).map(|(route, found)| (&route.service, found));
        // An unsafe method that the route does not list still needs its path's lock.
        let chosen = listing.or_else(|| match method {
            _ if method.is_safe() => None,
            _ if self.fallback_methods.contains(method) => {
                let (route, found) = self.find(&readings, |_| true)?;
                Some((route.fallback_with_lock.as_ref()?, found))
            }
            _ => self.find(&readings, |_| true).map(|(route, found)| (&route.service, found)),
        });
        let Some((service, parameters)) = chosen else { return self.fallback.clone() };
        request.extensions_mut().insert(parameters);
        service.clone()
    }

    /// Readings may lead to different routes, as `/public/../orders` does. The upstream could take any of
    /// them, so the strictest counts.
    fn find(&self, readings: &[Reading], fits: impl Fn(&Route) -> bool) -> Option<(&Route, Parameters)> {
        let found = readings.iter().filter_map(|reading| {
            let mut routes = self.routes.iter().filter(|route| fits(route));
            routes.find_map(|route| Some((route, Parameters(route.path.find(reading)?))))
        });
        found.min_by_key(|(route, _)| (!route.has_lock, !route.is_required, route.is_catch_all))
    }
}

pub(super) fn methods(listed: Option<&Vec<Verb>>) -> Vec<Method> {
    listed.map_or(vec![Method::POST, Method::PATCH], |listed| {
        listed.iter().map(|method| method.0.clone()).collect()
    })
}

/// A name that can never be defined would refuse every request, so it is caught at the start.
fn check_names(settings: &Settings<'_>, path: &str) -> Result<()> {
    let before_the_answer = settings.lock.into_iter().chain(settings.lookup.map(|lookup| &lookup.path));
    let conditions =
        settings.lookup.into_iter().flat_map(|lookup| lookup.absent.iter().chain([&lookup.found]));
    for (template, sees_response) in
        before_the_answer.map(|template| (template, false)).chain(conditions.map(|template| (template, true)))
    {
        if sees_response {
            template.check_condition()?;
        }
        for name in template.names() {
            let root = name.split('.').next().unwrap_or_default();
            let in_path = path.contains(&format!("{{{root}}}")) || path.contains(&format!("{{*{root}}}"));
            let built_in = REQUEST_NAMES.contains(&root) || (sees_response && root == "response");
            ensure!(
                !(in_path && built_in),
                "in {template}, {root} could mean the path's parameter; give that another name"
            );
            ensure!(
                in_path || built_in,
                "{template} uses {root}, which is neither in the path nor one of {}",
                REQUEST_NAMES.join(", ")
            );
        }
    }
    Ok(())
}

/// A request as its route's templates see it.
pub fn context(request: &Request<Bytes>) -> Value {
    let form = |bytes| Value::from_pairs(form_urlencoded::parse(bytes).into_owned());
    let media_type = request.headers().get(http::header::CONTENT_TYPE).map(|value| value.as_bytes());
    let is_form = media_type.is_some_and(|value| value.starts_with(b"application/x-www-form-urlencoded"));
    // curl labels JSON as a form unless told otherwise.
    let body = json::parse(request.body()).ok().or_else(|| is_form.then(|| form(request.body())));
    let key = request.extensions().get::<RequestKey>().map(|key| Value::from(key.as_str()));
    let path = Some(Value::from(request.uri().path()));
    let query = Some(form(request.uri().query().unwrap_or_default().as_bytes()));
    let values = [key, path, query, Some(json::headers(request.headers())), body];
    let named = REQUEST_NAMES.into_iter().zip(values).filter_map(|(name, value)| Some((name, value?)));
    let parameters =
        request.extensions().get::<Parameters>().into_iter().flat_map(|parameters| &parameters.0);
    Value::from_pairs(
        named.chain(parameters.map(|(name, value)| (name.as_str(), Value::from(value.as_str())))),
    )
}
