//! An HTTP provider whose requests are rendered from templates.

mod account;
mod body;
#[cfg(test)]
mod formats;
mod link;
mod lookup;
mod reading;
mod request;

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use minijinja::Value;
use onceward::outbox::Finding;
use onceward::transport::Failure;
use onceward::{Attempt, OnUnknown, Outcome, Provider};

use self::account::Restored;
use self::link::Answer;
pub use self::link::Link;
use self::request::Rendered;
use super::in_place::{self, Withheld};
use super::secrets::Variables;
use super::stored;
use super::styles::Style;
use crate::config::effects::Effect;
use crate::config::providers::{self, Encoding, Headers, Key};
use crate::config::values::Secret;

pub struct Http {
    link: Arc<Link>,
    effect: Effect,
    style: &'static Style,
    key: Option<Key>,
    /// The config says where the key goes, so the style's list of endpoints does not apply.
    has_own_key: bool,
    key_ttl: Option<Duration>,
    account: Option<String>,
    encoding: Encoding,
    provider_headers: Headers,
    withheld: Withheld,
    variables: Variables,
    /// What the config has in place in its headers, and an answer may echo.
    credentials: Vec<Secret>,
    /// Whether rendering a request needs the payload parsed.
    reads_payload: bool,
}

impl Http {
    pub fn new(link: &Arc<Link>, provider: &providers::Provider, effect: &Effect) -> Self {
        let lookup_headers = effect.lookup.iter().flat_map(|lookup| &lookup.headers);
        let headers = provider.headers.iter().chain(&effect.headers).chain(lookup_headers);
        let credentials = headers.flat_map(|(name, template)| in_place::credentials(name, template));
        Self {
            link: Arc::clone(link),
            effect: effect.clone(),
            style: provider.style(),
            key: provider.key(),
            has_own_key: provider.key.is_some(),
            key_ttl: provider.key_ttl(),
            account: provider.account.clone(),
            encoding: effect.encoding(provider),
            provider_headers: provider.headers.clone(),
            withheld: Withheld::of(provider, effect),
            variables: Variables::of(effect.templates(provider)),
            credentials: credentials.map(Secret::from).collect(),
            reads_payload: effect.encoding(provider) != Encoding::Json
                || effect.templates(provider).any(|template| template.reads("payload")),
        }
    }

    async fn call(
        &self,
        request: &Rendered,
        attempt: &Attempt,
        may_send: impl Fn() -> bool + Sync,
    ) -> Result<Answer, Failure> {
        self.link.call(request, &self.variables, &self.credentials, attempt, may_send).await
    }

    fn context(&self, attempt: &Attempt) -> Result<Value> {
        super::context(attempt, &self.style.fit(attempt.key()))
    }
}

impl Provider for Http {
    fn prepare(&self, attempt: &Attempt) -> Result<Vec<u8>, String> {
        stored::store(self.render(attempt))
    }

    async fn send(&self, attempt: &Attempt) -> Outcome {
        let Restored { request: rendered, has_moved, .. } = match self.restore(attempt) {
            Ok(restored) => restored,
            Err(error) => return Outcome::not_applied(format_args!("{error:#}")),
        };
        if has_moved && attempt.in_doubt() {
            return Outcome::refused(
                "not sent again: the provider's address or account has changed, or a credential that may name it, so it may not know the key",
            );
        }
        // Version 1 took every endpoint for one with keys.
        if attempt.in_doubt()
            && self.effect.on_unknown != OnUnknown::Repeat
            && !self.has_keyed_endpoint(&rendered)
        {
            return Outcome::refused("not sent again: this endpoint takes no key");
        }
        match self.call(&rendered, attempt, || attempt.holds_lease()).await {
            Ok(answer) => self.read(&answer, &rendered, attempt),
            Err(failure) => Outcome::from_http(&Err(failure), rendered.keyed),
        }
    }

    fn key_ttl(&self) -> Option<Duration> {
        self.key_ttl
    }

    fn takes_key(&self, attempt: &Attempt) -> bool {
        self.has_own_key || stored::load(attempt.prepared()).is_ok_and(|request: Rendered| request.keyed)
    }

    fn readdress(&self, attempt: &Attempt) -> Option<Vec<u8>> {
        self.readdressed(attempt)
    }

    async fn look_up(&self, attempt: &Attempt) -> Finding {
        self.ask(attempt).await.unwrap_or_else(|error| Finding::inconclusive(format_args!("{error:#}")))
    }

    async fn probe(&self) -> bool {
        self.link.probe().await
    }
}
