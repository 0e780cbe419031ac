//! How one effect type is sent over HTTP.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use minijinja::Value;
use onceward::Attempt;
use onceward::transport::Failure;

use super::client::{Answer, Client};
use super::rendered::Rendered;
use crate::config::effects::Effect;
use crate::config::providers::{Encoding, Headers, Key};
use crate::config::values::Secret;
use crate::config::{credentials, providers};
use crate::providers::context::context;
use crate::providers::secrets::Variables;
use crate::providers::withheld::Withheld;
use crate::styles::Style;

pub struct Http {
    pub(super) client: Arc<Client>,
    pub(super) effect: Effect,
    pub(super) style: &'static Style,
    pub(super) key: Option<Key>,
    /// The config says where the key goes, so the style's list of endpoints does not apply.
    pub(super) has_own_key: bool,
    pub(super) key_ttl: Option<Duration>,
    pub(super) account: Option<String>,
    pub(super) encoding: Encoding,
    pub(super) provider_headers: Headers,
    pub(super) withheld: Withheld,
    pub(super) variables: Variables,
    /// Credentials written directly in the config's headers, which an answer may echo.
    pub(super) credentials: Vec<Secret>,
    /// Whether rendering a request needs the payload parsed.
    pub(super) reads_payload: bool,
}

impl Http {
    pub fn new(client: &Arc<Client>, provider: &providers::Provider, effect: &Effect) -> Self {
        let lookup_headers = effect.lookup.iter().flat_map(|lookup| &lookup.headers);
        let headers = provider.headers.iter().chain(&effect.headers).chain(lookup_headers);
        let credentials = headers.flat_map(|(name, template)| credentials::in_header(name, template));
        Self {
            client: Arc::clone(client),
            effect: effect.clone(),
            style: provider.style(),
            key: provider.key(),
            has_own_key: provider.key.is_some(),
            key_ttl: provider.key_ttl(),
            account: provider.account.clone(),
            encoding: effect.encoding(provider),
            provider_headers: provider.headers.clone(),
            withheld: Withheld::of(provider, effect),
            variables: Variables::of(provider, effect.templates(provider)),
            credentials: credentials.map(Secret::from).collect(),
            reads_payload: effect.encoding(provider) != Encoding::Json
                || effect.templates(provider).any(|template| template.reads("payload")),
        }
    }

    pub(super) async fn call(
        &self,
        request: &Rendered,
        attempt: &Attempt,
        may_send: impl Fn() -> bool + Sync,
    ) -> Result<Answer, Failure> {
        self.client.call(request, &self.variables, &self.credentials, attempt, may_send).await
    }

    pub(super) fn context(&self, attempt: &Attempt) -> Result<Value> {
        context(attempt, &self.style.fit(attempt.key()))
    }
}
