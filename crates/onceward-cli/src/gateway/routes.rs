//! The service of each route, and what its templates see.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use bytes::Bytes;
use http::Request;
use minijinja::Value;
use onceward::IdempotencyLayer;
use onceward::requests::{Idempotency, RequestKey};
use onceward::transport::Endpoint;
use tower::Layer;

use super::proxy::Proxy;
use super::table::{Choice, Table};
use super::{lookup, settings};
use crate::config::gateway::{Gateway, Settings};
use crate::if_some::IfSome;
use crate::template::json;

/// What a route's templates can read besides its path parameters.
const REQUEST_NAMES: [&str; 5] = ["key", "path", "query", "headers", "body"];

pub struct Routes {
    table: Table,
    /// In the table's order.
    routes: Vec<Route>,
    fallback: Idempotency<Proxy>,
}

struct Route {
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

        let (table, mut routes) = (Table::new(config)?, Vec::new());
        for route in &config.routes {
            let build = || -> Result<Route> {
                let mut own = route.settings();
                // A style presets the caller, but who the callers are is the deployment's to say.
                own.caller = own.caller.or(defaults.caller);
                check_names(&own, &route.path)?;
                let layer = settings::apply(shared.clone(), &own, upstream, timeout(&own))?;
                Ok(Route {
                    service: service(&layer, timeout(&own)),
                    fallback_with_lock: own.lock.filter(|_| defaults.lock.is_none()).map(|name| {
                        let layer = settings::lock(unrouted.clone(), name).locks_without_key(false);
                        service(&layer, timeout(&defaults))
                    }),
                })
            };
            routes.push(build().with_context(|| format!("route {}", route.path))?);
        }
        Ok(Self { table, routes, fallback: service(&unrouted, timeout(&defaults)) })
    }

    pub fn choose<B>(&self, request: &mut Request<B>) -> Idempotency<Proxy> {
        let choice = self.table.choose(request.method(), request.uri().path());
        let Some(Choice { route, parameters, is_for_lock }) = choice else { return self.fallback.clone() };
        request.extensions_mut().insert(Parameters(parameters));
        let Route { service, fallback_with_lock } = &self.routes[route];
        if is_for_lock { fallback_with_lock.as_ref().unwrap_or(&self.fallback) } else { service }.clone()
    }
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
