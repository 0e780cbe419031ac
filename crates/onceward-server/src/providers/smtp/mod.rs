//! Mail over SMTP. SMTP has no keys, so a failure is "not sent" before the end of DATA, and "unknown" after it.

mod address;
mod attachment;
mod delivery;
#[cfg(test)]
mod golden;
mod letter;
mod server;

use std::sync::Arc;

use anyhow::{Result, ensure};
use onceward::{Attempt, Outcome, Provider};

use self::letter::{Letter, Message};
pub use self::server::Server;
use super::secrets::Variables;
use super::stored;
use super::withheld::Withheld;
use crate::config::effects::Effect;
use crate::config::providers::{self, Headers, PROBE_TIMEOUT};
use crate::providers::context::context;
use crate::template::Shape;

/// Headers that the body's fields make.
const OWN_HEADERS: [&str; 9] =
    ["from", "to", "cc", "bcc", "reply-to", "subject", "date", "message-id", "mime-version"];

pub struct Mail {
    server: Arc<Server>,
    body: Option<Shape>,
    headers: Headers,
    withheld: Withheld,
    variables: Variables,
}

impl Mail {
    pub fn new(server: &Arc<Server>, provider: &providers::Provider, effect: &Effect) -> Result<Self> {
        let headers: Headers = provider.headers.clone().into_iter().chain(effect.headers.clone()).collect();
        for name in headers.keys().map(|name| &name.0) {
            let is_own = OWN_HEADERS.contains(&name.as_str()) || name.starts_with("content-");
            ensure!(!is_own, "the {name} header is made from the body, and cannot be set");
        }
        let variables = Variables::of(provider, effect.templates(provider));
        let withheld = Withheld::of(provider, effect);
        Ok(Self { server: Arc::clone(server), body: effect.body.clone(), headers, withheld, variables })
    }

    fn render(&self, attempt: &Attempt) -> Result<Letter> {
        let context = context(attempt, attempt.key())?;
        let mut letter = Letter::render(self.body.as_ref(), &self.headers, &context)?;
        // A bad address fails the effect now, and not after a call.
        letter.seal(&self.variables)?;
        self.withheld.take_out(&mut letter.headers);
        Ok(letter)
    }

    fn restore(&self, attempt: &Attempt) -> Result<Message> {
        let mut letter: Letter = stored::load(attempt.prepared())?;
        self.withheld.put_back(&mut letter.headers, || context(attempt, attempt.key()))?;
        letter.seal(&self.variables)
    }
}

impl Provider for Mail {
    fn prepare(&self, attempt: &Attempt) -> Result<Vec<u8>, String> {
        let letter = self.render(attempt);
        let has_attachments = letter.as_ref().is_ok_and(|letter| !letter.attachments.is_empty());
        stored::store_as(if has_attachments { stored::WITH_ATTACHMENTS } else { stored::VERSION }, letter)
    }

    async fn send(&self, attempt: &Attempt) -> Outcome {
        match self.restore(attempt) {
            Ok(message) => delivery::deliver(&self.server, &message, attempt).await,
            Err(error) => Outcome::not_applied(format_args!("not sent: {error:#}")),
        }
    }

    async fn probe(&self) -> bool {
        let greeting = async { self.server.connect(None).await?.quit().await };
        matches!(tokio::time::timeout(PROBE_TIMEOUT, greeting).await, Ok(Ok(_)))
    }
}

/// The part of a stored mail's Message-ID before its `@`. `None` if the stored request is no mail.
pub fn message_id(prepared: &[u8]) -> Option<String> {
    stored::load::<Letter>(prepared).ok().map(|letter| letter.id)
}
