//! `[providers.NAME]`.

use std::path::PathBuf;

use http::HeaderName;
use serde::Deserialize;

use super::values::{Parsed, Secret, Span};

#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Provider {
    pub url: Secret,
    pub key: Option<Key>,
    pub key_ttl: Option<Span>,
    pub timeout: Option<Span>,
    pub concurrency: Option<usize>,
    pub ca_file: Option<PathBuf>,
    pub idle_timeout: Option<Span>,
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Key {
    Header(Parsed<HeaderName>),
}
