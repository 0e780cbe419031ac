//! Choosing a request's route: the first whose path and method match, or else the gateway's own settings.

use anyhow::{Context, Result, ensure};
use http::Method;
use serde::{Deserialize, Serialize};

use super::identity;
use super::pattern::{Pattern, Reading};
use crate::config::gateway::{Gateway, Route, Settings};

/// The routes and their identities. [`names`](crate::names) stores this as JSON, to check later that a new config still
/// finds the stored keys, so only ever add fields.
#[derive(Debug, Deserialize, Serialize)]
pub struct Table {
    methods: Vec<String>,
    identity: String,
    routes: Vec<Row>,
}

#[derive(Debug, Deserialize, Serialize)]
struct Row {
    path: Pattern,
    methods: Vec<String>,
    identity: String,
    has_lock: bool,
    is_required: bool,
}

#[derive(Debug)]
pub struct Choice {
    /// The route's place in the config.
    pub route: usize,
    /// The values of its `{name}` segments.
    pub parameters: Vec<(String, String)>,
    /// The gateway lists the method and the route does not, so only the route's lock applies.
    pub is_for_lock: bool,
}

/// The table of a gateway with default settings.
impl Default for Table {
    fn default() -> Self {
        Self {
            methods: vec!["POST".into(), "PATCH".into()],
            identity: identity::DEFAULTS.into(),
            routes: Vec::new(),
        }
    }
}

impl Table {
    pub fn new(config: &Gateway) -> Result<Self> {
        let shared = config.settings();
        let methods = methods(&shared).unwrap_or(Self::default().methods);
        let mut table = Self { methods, identity: identity::of(&shared, &shared), routes: Vec::new() };
        for route in &config.routes {
            table.add(route, &shared).with_context(|| format!("route {}", route.path))?;
        }
        Ok(table)
    }

    fn add(&mut self, route: &Route, shared: &Settings<'_>) -> Result<()> {
        let own = route.settings();
        let row = Row {
            path: Pattern::new(&route.path)?,
            methods: methods(&own).unwrap_or_else(|| self.methods.clone()),
            identity: identity::of(&own, shared),
            has_lock: own.lock.or(shared.lock).is_some(),
            is_required: own.required.or(shared.required) == Some(&true),
        };
        let sample = &Reading::all_of(&row.path.sample())[0];
        let hides_it = |earlier: &Row| {
            earlier.methods.iter().any(|method| row.methods.contains(method))
                && earlier.path.find(sample).is_some()
        };
        ensure!(
            !self.routes.iter().any(hides_it),
            "an earlier route takes its requests; put this route first, or remove it if the two paths differ \
             only in letter case"
        );
        self.routes.push(row);
        Ok(())
    }

    /// `None` for the gateway's own settings.
    pub fn choose(&self, method: &Method, path: &str) -> Option<Choice> {
        let lists_it = |methods: &[String]| methods.iter().any(|listed| listed == method.as_str());
        if self.routes.is_empty()
            || (method.is_safe() && !self.routes.iter().any(|row| lists_it(&row.methods)))
        {
            return None;
        }
        let readings = Reading::all_of(path);
        self.find(&readings, |row| lists_it(&row.methods)).or_else(|| {
            // An unsafe method that the route does not list still needs its path's lock.
            let choice = self.find(&readings, |_| !method.is_safe())?;
            Some(Choice { is_for_lock: lists_it(&self.methods), ..choice })
        })
    }

    /// Readings may lead to different routes, as `/public/../orders` does. The upstream could take any of
    /// them, so the strictest counts.
    fn find(&self, readings: &[Reading], fits: impl Fn(&Row) -> bool) -> Option<Choice> {
        let found = readings.iter().filter_map(|reading| {
            let mut rows = self.routes.iter().enumerate().filter(|(_, row)| fits(row));
            rows.find_map(|(route, row)| Some((route, row, row.path.find(reading)?)))
        });
        let (route, _, parameters) =
            found.min_by_key(|(_, row, _)| (!row.has_lock, !row.is_required, row.path.is_catch_all()))?;
        Some(Choice { route, parameters, is_for_lock: false })
    }

    /// The identity of the route that this request takes.
    pub fn identity(&self, method: &Method, path: &str) -> &str {
        let choice = self.choose(method, path).filter(|choice| !choice.is_for_lock);
        choice.map_or(&self.identity, |choice| &self.routes[choice.route].identity)
    }

    /// Sample requests that together cover every route, each as `METHOD /path`.
    pub fn samples(&self) -> Vec<String> {
        let routes = self.routes.iter().map(|row| (row.path.sample(), &row.methods));
        let mut samples = Vec::new();
        for (path, listed) in routes.chain([("/".to_owned(), &self.methods)]) {
            let methods = listed.iter().map(String::as_str).chain(["POST", "PATCH", "PUT", "DELETE"]);
            samples.extend(methods.map(|method| format!("{method} {path}")));
        }
        samples
    }
}

fn methods(settings: &Settings<'_>) -> Option<Vec<String>> {
    Some(settings.methods?.iter().map(|method| method.0.to_string()).collect())
}
