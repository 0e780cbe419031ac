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
use onceward::transport::Failure;
use onceward::{Attempt, Outcome, Provider};

use self::link::Answer;
pub use self::link::Link;
use self::request::Rendered;
use super::in_place::{self, Change, Withheld};
use super::secrets::Variables;
use super::stored;
use super::styles::{Quirk, Style};
use crate::config::effects::Effect;
use crate::config::providers::{self, Encoding, Headers, Key};
use crate::config::values::Secret;

pub struct Http {
    link: Arc<Link>,
    effect: Effect,
    style: &'static Style,
    key: Option<Key>,
    key_ttl: Option<Duration>,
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
            key_ttl: provider.key_ttl(),
            encoding: effect.encoding(provider),
            provider_headers: provider.headers.clone(),
            withheld: Withheld::of(provider, effect),
            variables: Variables::of(effect.templates(provider)),
            credentials: credentials.map(Secret::from).collect(),
            reads_payload: effect.encoding(provider) != Encoding::Json
                || effect.templates(provider).any(|template| template.reads("payload")),
        }
    }

    /// Whether the first send went to another address or account than today's.
    fn has_moved(&self, first: &Rendered) -> bool {
        first.holder != self.link.key_holder
    }

    /// The stored request with its withheld headers, and whether the provider may take it for another one.
    fn restore(&self, attempt: &Attempt) -> Result<(Rendered, bool)> {
        let mut request: Rendered = stored::load(attempt.prepared())?;
        let changes = self.withheld.put_back(&mut request.headers, || self.request_context(attempt))?;
        let may_rotate = self.style.quirk != Some(Quirk::KeyPerCredential);
        let is_same = changes.iter().all(|change| *change == Change::Rotated && may_rotate);
        let differs = !is_same || self.has_moved(&request);
        Ok((request, differs))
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
        let (rendered, differs) = match self.restore(attempt) {
            Ok(restored) => restored,
            Err(error) => return Outcome::not_applied(format_args!("{error:#}")),
        };
        if differs && attempt.in_doubt() {
            return Outcome::refused(
                "not sent again: the provider's address or account has changed, or a header that may name it, so it may not know the key",
            );
        }
        match self.call(&rendered, attempt, || attempt.holds_lease()).await {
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
