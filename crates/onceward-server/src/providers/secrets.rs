//! The values that go into a request at each send, and must stay out of all that is stored.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use crate::config::providers::Provider;
use crate::config::values::Secret;
use crate::template::variables::MARK;
use crate::template::{Template, variables};

/// The variables that one effect type's templates name.
pub struct Variables(BTreeMap<String, Secret>);

impl Variables {
    pub fn of<'a>(provider: &Provider, templates: impl Iterator<Item = &'a Template>) -> Self {
        let read = |name: &str| Some((name.to_owned(), provider.variables.get(name)?.clone()));
        Self(templates.flat_map(Template::variables).filter_map(read).collect())
    }

    /// Rendered text with today's values in it, each passed through `escape`.
    pub fn fill(&self, marked: &str, escape: impl Fn(&str) -> String) -> Result<String> {
        variables::fill(marked, |name| {
            let value =
                self.0.get(name).with_context(|| format!("the config no longer names ${{{name}}}"))?;
            Ok(escape(value.expose()))
        })
    }

    /// The values of the variables that any of these rendered texts name.
    pub fn used_in<'a>(&'a self, marked: &'a [&String]) -> impl Iterator<Item = &'a str> {
        let used = self.0.iter().filter(|(name, _)| {
            let mark = format!("{MARK}{name}{MARK}");
            marked.iter().any(|text| text.contains(&mark))
        });
        used.map(|(_, value)| value.expose())
    }

    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.0.values().map(Secret::expose)
    }
}
