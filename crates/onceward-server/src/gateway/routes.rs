//! Building the service for each route, and checking the names that its templates read.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use http::Request;
use onceward::IdempotencyLayer;
use onceward::requests::Idempotency;
use onceward::transport::Endpoint;
use tower::Layer;

use super::context::{Parameters, REQUEST_NAMES};
use super::hold::Hold;
use super::proxy::Proxy;
use super::table::{Choice, Table};
use super::{lookup, settings};
use crate::config::gateway::{Gateway, Settings};
use crate::optional::WithOptional;

pub struct Routes {
    table: Table,
    /// In the table's order.
    routes: Vec<Route>,
    fallback: Idempotency<Proxy>,
}

struct Route {
    service: Idempotency<Proxy>,
    /// For a method that the gateway lists and this route does not: the gateway's settings, with this route's lock.
    /// Keys keep the gateway's scope and caller.
    fallback_with_lock: Option<Idempotency<Proxy>>,
}

impl Routes {
    pub fn new(config: &Gateway, base: &IdempotencyLayer, upstream: &Endpoint, hold: &Hold) -> Result<Self> {
        let mut defaults = config.settings();
        check_names(&defaults, "").context("gateway")?;
        // Routes do not inherit the gateway's lookup. Asked about another kind of request, it would say "absent".
        let unrouted_lookup = defaults.lookup.take();
        let service = |layer: &IdempotencyLayer, timeout| layer.layer(Proxy::new(upstream, hold, timeout));
        let timeout = |own: &Settings<'_>| {
            own.timeout.or(defaults.timeout).map_or(Duration::from_secs(60), |span| span.0)
        };
        let shared =
            settings::apply(base.clone(), &defaults, upstream, timeout(&defaults)).context("gateway")?;
        let unrouted = shared.clone().with_optional(unrouted_lookup, |layer, config| {
            lookup::add(layer, config, upstream, timeout(&defaults))
        });

        let (table, mut routes) = (Table::new(config)?, Vec::new());
        for route in &config.routes {
            let build = || -> Result<Route> {
                let mut own = route.settings();
                // A style presets the caller, but the gateway's `caller` overrides that: it depends on the deployment.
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

/// A name that can never be defined would make every request fail, so it is caught at startup.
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
                "in {template}, {root} could mean the path's parameter; give the parameter another name"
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
