//! An HTTP provider whose requests are rendered from templates.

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
use onceward::{Attempt, Outcome, Provider};

pub use self::link::Link;
use self::request::Rendered;
use super::secrets::Variables;
use super::stored;
use super::styles::Style;
use crate::config::effects::Effect;
use crate::config::providers::{self, Encoding, Headers, Key};

pub struct Http {
    link: Arc<Link>,
    effect: Effect,
    style: &'static Style,
    key: Option<Key>,
    key_ttl: Option<Duration>,
    encoding: Encoding,
    provider_headers: Headers,
    variables: Variables,
    /// Whether rendering a request needs the payload parsed.
    reads_payload: bool,
}

impl Http {
    pub fn new(link: &Arc<Link>, provider: &providers::Provider, effect: &Effect) -> Self {
        Self {
            link: Arc::clone(link),
            effect: effect.clone(),
            style: provider.style(),
            key: provider.key(),
            key_ttl: provider.key_ttl(),
            encoding: effect.encoding(provider),
            provider_headers: provider.headers.clone(),
            variables: Variables::of(effect.templates(provider)),
            reads_payload: effect.encoding(provider) != Encoding::Json
                || effect.templates(provider).any(|template| template.reads("payload")),
        }
    }

    /// Whether the first send went to another address or account than today's.
    fn has_moved(&self, first: &Rendered) -> bool {
        first.holder != self.link.key_holder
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
        let rendered: Rendered = match stored::load(attempt.prepared()) {
            Ok(rendered) => rendered,
            Err(error) => return Outcome::not_applied(error),
        };
        if self.has_moved(&rendered) && attempt.in_doubt() {
            return Outcome::refused(
                "not sent again: the provider's address or account has changed, so it may not know the key",
            );
        }
        match self.link.call(&rendered, &self.variables, attempt, || attempt.holds_lease()).await {
            Ok(answer) => self.read(&answer, &rendered, attempt),
            Err(failure) => Outcome::from_http(&Err(failure), rendered.keyed),
        }
    }

    fn key_ttl(&self) -> Option<Duration> {
        self.key_ttl
    }

    async fn look_up(&self, attempt: &Attempt) -> Finding {
        self.ask(attempt).await.unwrap_or_else(|error| Finding::inconclusive(format_args!("{error:#}")))
    }

    async fn probe(&self) -> bool {
        self.link.probe().await
    }
}
