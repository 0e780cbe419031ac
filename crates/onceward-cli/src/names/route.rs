//! The requests that share one set of settings, as a subject.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use anyhow::Result;
use http::Method;
use onceward::admin::{Admin, MAX_PAGE, Names, RequestFilter, RequestRecord, RequestState};

use crate::config::gateway::Gateway;
use crate::gateway::{self, covers, identity};

#[derive(Clone, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Route {
    api: String,
    method: String,
    /// `None` for the requests that have no route.
    path: Option<String>,
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} at {}", self.method, self.path.as_deref().unwrap_or("*"), self.api)
    }
}

impl Route {
    /// The config's routes with their settings, and the remembered ones with those that they would now get.
    pub fn all(config: &Gateway, known: &Names) -> Result<BTreeMap<Self, String>> {
        let api = gateway::api(config)?;
        let own = identity::places(config).into_iter().map(|(method, path)| Self {
            api: api.clone(),
            method: method.to_string(),
            path: path.map(str::to_owned),
        });
        let with_settings = |route: Self| {
            let settings = identity::at(config, &route.method.parse::<Method>()?, route.path.as_deref());
            Ok((route, settings))
        };
        own.chain(Self::remembered(&api, known).map(|(route, _)| route)).map(with_settings).collect()
    }

    fn remembered<'a>(api: &'a str, known: &'a Names) -> impl Iterator<Item = (Self, &'a BTreeSet<String>)> {
        let end = format!(" at {api}");
        known.iter().filter_map(move |(subject, names)| {
            let (method, path) =
                subject.strip_prefix(super::subject::ROUTE)?.strip_suffix(&end)?.split_once(' ')?;
            let path = (path != "*").then(|| path.to_owned());
            Some((Self { api: api.to_owned(), method: method.to_owned(), path }, names))
        })
    }

    /// The settings that a new route's requests have had: those of the closest remembered one.
    pub fn inherited(&self, known: &Names) -> BTreeSet<String> {
        let wider = Self::remembered(&self.api, known)
            .filter(|(route, _)| route.takes(&self.method, self.path.as_deref().unwrap_or_default()));
        let closest = wider.max_by_key(|(route, _)| route.path.as_ref().map(String::len));
        closest.map(|(_, names)| names.clone()).unwrap_or_default()
    }

    fn takes(&self, method: &str, path: &str) -> bool {
        self.method == method && self.path.as_ref().is_none_or(|own| !path.is_empty() && covers(own, path))
    }

    /// Whether one of `keys` may be this route's, and not that of another of the `known`.
    pub fn has_any(&self, keys: &Keys, known: &Names) -> bool {
        let others = Self::remembered(&self.api, known).map(|(route, _)| route);
        let narrower = Vec::from_iter(others.filter(|route| self.path.is_none() && route.path.is_some()));
        let is_own = |(method, path)| {
            self.takes(method, path) && !narrower.iter().any(|route| route.takes(method, path))
        };
        keys.has_more || keys.requests.iter().filter_map(|request| request.split_once(' ')).any(is_own)
    }
}

/// One page of the stored keys, which is all that a start waits for.
pub(super) struct Keys {
    /// Each a method and a path.
    requests: BTreeSet<String>,
    has_more: bool,
}

impl Keys {
    pub async fn read(admin: &Admin, state: Option<RequestState>) -> Result<Self> {
        let mut filter = RequestFilter::default();
        filter.state = state;
        let page = admin.requests(&filter, None, MAX_PAGE).await?;
        let has_more = page.len() == MAX_PAGE;
        Ok(Self {
            requests: page.into_iter().map(|RequestRecord { request, .. }| request).collect(),
            has_more,
        })
    }

    pub fn is_empty(&self) -> bool {
        self.requests.is_empty()
    }
}
