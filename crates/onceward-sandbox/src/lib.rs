//! A fake shop and fake providers that journal what they really did.
//!
//! Onceward's tests and demo check their results against this journal, so the sandbox uses no other crate of
//! Onceward's: a mistake made on both sides would otherwise cancel out.

mod answer;
mod fault;
mod http;
mod listener;
mod options;
mod run;
mod smtp;
mod state;
#[cfg(test)]
mod tests;

use std::net::SocketAddr;
use std::sync::Arc;

use tokio_util::sync::DropGuard;

pub use self::fault::{Action, Fault, When};
use self::listener::Listener;
pub use self::options::Options;
pub use self::run::run;
use self::state::World;
pub use self::state::{Entry, Service};

/// A running sandbox. Dropping it closes its ports and connections.
#[derive(Debug)]
pub struct Sandbox {
    world: Arc<World>,
    provider: SocketAddr,
    shop: SocketAddr,
    smtp: SocketAddr,
    _stop: DropGuard,
}

impl Sandbox {
    /// Opens all three ports, or none of them.
    pub async fn start(options: &Options) -> anyhow::Result<Self> {
        let provider = Listener::bind(options.listen, "--listen")?;
        let shop = Listener::bind(options.shop, "--shop")?;
        let smtp = Listener::bind(options.smtp, "--smtp")?;

        let world = Arc::new(World::new(options.key_ttl));
        let sandbox = Self {
            world: Arc::clone(&world),
            provider: provider.address(),
            shop: shop.address(),
            smtp: smtp.address(),
            _stop: world.stop_on_drop(),
        };
        provider.serve(&world, |world, stream| http::serve(world, Service::Provider, stream));
        shop.serve(&world, |world, stream| http::serve(world, Service::Shop, stream));
        smtp.serve(&world, smtp::serve);
        Ok(sandbox)
    }

    /// The provider's `http://` URL, without a trailing slash.
    pub fn provider_url(&self) -> String {
        format!("http://{}", self.provider)
    }

    /// The shop's `http://` URL, without a trailing slash.
    pub fn shop_url(&self) -> String {
        format!("http://{}", self.shop)
    }

    /// The mail server's `smtp://` URL.
    pub fn smtp_url(&self) -> String {
        format!("smtp://{}", self.smtp)
    }

    /// Everything that was really done, in order.
    pub fn journal(&self) -> Vec<Entry> {
        let entries = self.world.lock().journal.after(0);
        entries.into_iter().map(Arc::unwrap_or_clone).collect()
    }

    /// Adds a fault behind those that are already waiting.
    pub fn add_fault(&self, fault: Fault) {
        self.world.lock().faults.add(fault);
    }

    /// Forgets the journal, calls, keys and faults, and abandons the calls that a fault is holding.
    pub fn reset(&self) {
        self.world.reset();
    }
}
