//! A running node: the gateway, the intake, the admin API, the workers and the brokers that a config names.

mod parts;
mod ports;

use std::collections::BTreeMap;
use std::net::SocketAddr;

use anyhow::{Result, bail};
use futures_util::FutureExt;
use futures_util::future::try_join_all;
use onceward::transport::Endpoint;
use onceward::{Database, KeyStore};
use onceward_brokers::Broker;
use onceward_server::admin::api::{self, Access, Services, TokenFile};
use onceward_server::config::Config;
use onceward_server::config::shutdown::Shutdown;
use onceward_server::gateway::hold::Hold;
use onceward_server::names::{self, Stores};
use onceward_server::{gateway, intake};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

pub use self::parts::Parts;
use self::ports::Ports;

pub struct Node {
    /// Present if the admin API is on, and the config has no tokens for it.
    pub token_file: Option<TokenFile>,
    pub db: Database,
    keys: KeyStore,
    ports: Ports,
    hold: Hold,
    fixed_settings: Vec<(&'static str, String)>,
    shutdown: Shutdown,
    running: Running,
    /// The tasks of the current config, and those of earlier configs that are still finishing.
    tasks: JoinSet<Result<()>>,
}

/// What one config has started.
#[derive(Default)]
struct Running {
    /// Stops the workers and the brokers.
    work: CancellationToken,
    /// Ends the waiting polls of workers in other processes.
    polls: CancellationToken,
    brokers: TaskTracker,
}

/// How soon a stopping node closes its ports.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Stop {
    Now,
    /// After `shutdown.delay`, so that load balancers can send their requests elsewhere first.
    AfterDelay,
}

impl Node {
    pub async fn start(config: &Config) -> Result<Self> {
        // Open the ports first, so that nothing has been written if a port is in use.
        let ports = Ports::open(config)?;
        let (db, keys) = config.open_stores_to_serve().await?;
        let mut node = Self {
            token_file: None,
            db,
            keys,
            ports,
            hold: Hold::default(),
            fixed_settings: config.fixed_settings().into(),
            shutdown: config.shutdown,
            running: Running::default(),
            tasks: JoinSet::new(),
        };
        node.follow(config).await.map(|()| node)
    }

    /// Where the gateway, the intake and the admin API listen.
    pub fn addresses(&self) -> &BTreeMap<&'static str, SocketAddr> {
        &self.ports.addresses
    }

    /// Changes over to `config`. After an error, the old config is still in force.
    pub async fn reload(&mut self, config: &Config) -> Result<()> {
        if let Some((name, _)) = config.fixed_settings().iter().find(|new| !self.fixed_settings.contains(new))
        {
            bail!("changing {name} needs a restart");
        }
        Parts::check_if_possible(config).await?;
        self.follow(config).await
    }

    /// Everything that can fail comes before the first change to what is running.
    async fn follow(&mut self, config: &Config) -> Result<()> {
        let Self { db, keys, hold, .. } = &*self;
        let needs_token = config.admin.as_ref().is_some_and(|admin| admin.tokens.is_empty());
        let token_file = needs_token.then(|| TokenFile::open(config.sqlite_file().as_deref())).transpose()?;
        let upstream = config.gateway.as_ref().map(gateway::endpoint).transpose()?;
        let stored = names::remember(config, &Stores::new(db, keys.clone(), false)).await?;
        let parts = Parts::new(config, db, keys, &stored, hold)?;
        try_join_all(parts.brokers.iter().map(Broker::inspect)).await?;
        for worker in &parts.workers {
            worker.register().await?;
        }
        for hazard in config.hazards().into_iter().chain(keys.hazards().await.unwrap_or_default()) {
            tracing::warn!("{hazard}");
        }
        (self.token_file, self.shutdown) = (token_file, config.shutdown);
        self.run(config, parts, upstream);
        Ok(())
    }

    fn run(&mut self, config: &Config, parts: Parts, upstream: Option<Endpoint>) {
        let Parts { gateway, consumers, brokers, workers } = parts;
        let old = std::mem::take(&mut self.running);
        let Running { work, polls, brokers: consuming } = &self.running;
        let intake = |gateway| intake::app(consumers.clone(), gateway);
        if let Some(gateway) = gateway {
            self.ports.serve("gateway", if self.ports.is_shared { intake(Some(gateway)) } else { gateway });
        }
        self.ports.serve("intake", intake(None));
        if let Some(admin) = &config.admin {
            let (remote, polls) = (workers[0].remote_workers(&workers[1..]), polls.clone());
            let services = Services {
                db: &self.db,
                keys: &self.keys,
                consumers: &consumers,
                worker: &workers[0],
                remote: &remote,
                draining: &self.ports.draining,
                hold: &self.hold,
                upstream,
            };
            let app = api::app(Access::new(&admin.tokens, self.token_file.as_ref()), services);
            self.ports.serve("admin", app);
            self.tasks.spawn(async move { remote.run(polls.cancelled()).map(Ok).await });
        }
        old.work.cancel();
        old.polls.cancel();
        old.brokers.close();
        // The old workers finish their calls beside the new ones.
        for worker in workers {
            let work = work.clone();
            self.tasks.spawn(async move { Ok(worker.run(work.cancelled()).await?) });
        }
        // The old brokers go first, or events could be stored out of order.
        for broker in brokers {
            let (earlier, work) = (old.brokers.clone(), work.clone());
            self.tasks.spawn(
                consuming
                    .track_future(async move { earlier.wait().then(|()| broker.run(work)).map(Ok).await }),
            );
        }
    }

    /// Completes only if a part of the node fails.
    pub async fn failure(&mut self) -> anyhow::Error {
        loop {
            match self.tasks.join_next().await {
                Some(Ok(Ok(()))) => {}
                Some(Ok(Err(error))) => return error,
                Some(Err(panic)) => return panic.into(),
                None => std::future::pending().await,
            }
        }
    }

    /// Lets the work under way end, for up to `shutdown.limit`.
    pub async fn stop(mut self, stop: Stop) -> Result<()> {
        let Shutdown { delay, limit } = self.shutdown;
        self.ports.draining.begin();
        self.running.work.cancel();
        let draining = async {
            if stop == Stop::AfterDelay && !self.ports.addresses.is_empty() {
                tokio::time::sleep(delay.0).await;
            }
            let closing = self.ports.close();
            self.running.polls.cancel();
            closing.await;
            let mut result = Ok(());
            while let Some(task) = self.tasks.join_next().await {
                result = result.and(task.map_err(anyhow::Error::from).flatten());
            }
            self.keys.close().await;
            self.db.close().await;
            result
        };
        tokio::time::timeout(limit.0, draining).await.unwrap_or_else(|_| {
            tracing::warn!("stopping after shutdown.limit; a keyed request or a call that is still running will be in doubt");
            Ok(())
        })
    }
}
