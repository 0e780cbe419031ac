//! Reading a config file: all of it, or only the part that a command needs, so that it needs no other secrets.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};
use onceward_util::encoding;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::admin::Admin;
use super::variables::Variables;
use super::{Config, parse, values};
use crate::usage::usage;

/// The sections that only a node needs.
const TO_SERVE: [&str; 7] =
    ["admin", "connections", "consumers", "effects", "intake", "providers", "shutdown"];

pub struct ConfigFile {
    /// Identifies the text in errors, as a file's path does.
    name: String,
    text: String,
}

/// The text may hold secrets.
impl fmt::Debug for ConfigFile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ConfigFile").field("name", &self.name).finish_non_exhaustive()
    }
}

/// The consumers' prefixes and the types' providers.
#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Outline {
    pub consumers: BTreeMap<String, ConsumerOutline>,
    pub effects: BTreeMap<String, EffectOutline>,
}

#[derive(Debug, Deserialize)]
pub struct ConsumerOutline {
    #[serde(default)]
    pub prefix: String,
}

#[derive(Debug, Deserialize)]
pub struct EffectOutline {
    pub provider: String,
}

impl ConfigFile {
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = values::read_file(path).map_err(usage)?;
        let text = encoding::decode(&bytes)
            .with_context(|| format!("cannot read {}", path.display()))
            .map_err(usage)?;
        Ok(Self::new(&path.display().to_string(), &text))
    }

    pub fn new(name: &str, text: &str) -> Self {
        Self { name: name.to_owned(), text: text.to_owned() }
    }

    pub fn whole(&self) -> Result<Config> {
        let (mut config, variables) = self.parse::<Config>(|_| ())?;
        config.check().context(self.name.clone()).map_err(usage)?;
        let values = Arc::new(variables.into_values());
        config.providers.values_mut().for_each(|provider| provider.variables = Arc::clone(&values));
        Ok(config)
    }

    /// A config that can only open the stores. A misspelt setting beside `database` is still an error.
    pub fn stores(&self) -> Result<Config> {
        let select = |table: &mut DeTable<'_>| {
            keep(table, &[], &|path| {
                !TO_SERVE.contains(&path[0]) && !matches!(path, ["gateway", name, ..] if *name != "store")
            });
            if let Some(DeValue::Table(gateway)) = table.get_mut("gateway").map(Spanned::get_mut) {
                gateway.insert(
                    Spanned::new(0..0, "upstream".into()),
                    Spanned::new(0..0, DeValue::String("".into())),
                );
            }
        };
        Ok(self.parse(select)?.0)
    }

    pub fn outline(&self) -> Result<Outline> {
        self.part(|path| {
            matches!(
                path,
                ["consumers" | "effects"] | [_, _] | ["consumers", _, "prefix"] | ["effects", _, "provider"]
            )
        })
    }

    /// `[admin]`, perhaps without its tokens.
    pub fn admin(&self, with_tokens: bool) -> Result<Option<Admin>> {
        let mut sections: BTreeMap<String, Admin> =
            self.part(|path| path[0] == "admin" && (with_tokens || path.get(1) != Some(&"tokens")))?;
        Ok(sections.remove("admin"))
    }

    fn part<T: DeserializeOwned>(&self, is_wanted: impl Fn(&[&str]) -> bool) -> Result<T> {
        Ok(self.parse(|table| keep(table, &[], &is_wanted))?.0)
    }

    fn parse<T: DeserializeOwned>(&self, select: impl Fn(&mut DeTable<'_>)) -> Result<(T, Variables)> {
        let only_the_folder = |table: &mut DeTable<'_>| keep(table, &[], &|path| path == ["secrets_dir"]);
        let mut folder: BTreeMap<String, PathBuf> =
            self.parse_with(only_the_folder, &Variables::default())?;
        let variables = Variables::new(folder.remove("secrets_dir"));
        Ok((self.parse_with(select, &variables)?, variables))
    }

    fn parse_with<T: DeserializeOwned>(
        &self,
        select: impl Fn(&mut DeTable<'_>),
        variables: &Variables,
    ) -> Result<T> {
        parse::toml(&self.name, &self.text, select, |name| variables.get(name)).map_err(usage)
    }
}

/// Removes each setting or table whose path is not wanted.
fn keep(table: &mut DeTable<'_>, path: &[&str], is_wanted: &dyn Fn(&[&str]) -> bool) {
    for (name, mut value) in std::mem::take(table) {
        let path = [path, &[name.get_ref()]].concat();
        if let DeValue::Table(inner) = value.get_mut() {
            keep(inner, &path, is_wanted);
        }
        if is_wanted(&path) {
            table.insert(name, value);
        }
    }
}
