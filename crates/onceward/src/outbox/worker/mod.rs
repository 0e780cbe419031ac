//! The worker.
//!
//! `sending` is durable before a call, and no transaction is open during one. Each provider has a `dispatcher`. The
//! dispatcher records ended calls and claims those that its `gate` allows in a `batch`, and runs each as a `job`.
//! `remote` claims calls in the same way, for other processes to make.

mod batch;
mod circuit;
mod circuits;
mod dispatcher;
mod gate;
mod housekeeping;
mod job;
mod lookup;
mod rate;
mod remote;
mod schedule;
mod settings;
mod shared;

use std::collections::{BTreeMap, BTreeSet};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use futures_util::future::{BoxFuture, try_join_all};
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use self::dispatcher::Dispatcher;
use self::gate::Gate;
pub use self::remote::{CallEnd, Poll, RemoteCall, RemoteWorkers};
pub use self::settings::{EffectType, Flow};
use self::shared::Shared;
use super::provider::Provider;
use crate::error::{Error, Result};
use crate::model::effect::EffectState;
use crate::model::operator::Operator;
use crate::model::text::{self, MAX_NAME};
use crate::model::time::bounded;
use crate::store::database::Database;
use crate::store::engine::Purpose;
use crate::store::operations::{DeclarationChange, Reschedule};

/// Settings for a [`Worker`].
#[derive(Debug)]
#[must_use]
pub struct WorkerBuilder(Shared);

impl WorkerBuilder {
    /// Sends effects of the type `kind` to `provider`, under the default rules.
    pub fn provider(self, kind: impl Into<String>, provider: impl Provider) -> Self {
        self.effect(EffectType::new(kind, provider))
    }

    /// Serves a type under rules of its own. Types that a worker is not told of are left alone.
    pub fn effect(mut self, effect_type: EffectType) -> Self {
        self.0.types.push(Arc::new(effect_type));
        self
    }

    /// Limits the calls to the provider with this name. See [`EffectType::provider_name`].
    pub fn flow(mut self, provider: impl Into<String>, flow: Flow) -> Self {
        self.0.flows.insert(provider.into(), flow);
        self
    }

    /// Prefixes the keys that providers see, for services that share one account at a provider.
    pub fn namespace(mut self, namespace: impl Into<String>) -> Self {
        self.0.namespace = Some(namespace.into());
        self
    }

    /// How soon a dead worker's calls are noticed. The default is 30 seconds, the least 100 ms.
    pub fn lease(mut self, lease: Duration) -> Self {
        self.0.lease = bounded(lease).max(Duration::from_millis(100));
        self
    }

    /// How long succeeded and cancelled effects keep their payloads, responses and errors, and retried and dismissed
    /// events their contents. After that they cannot be resent or retried. Keys are kept for ever. The default is 30 days.
    ///
    /// Events, and types that this worker does not serve, get the longest retention of the database's workers.
    pub fn retention(mut self, retention: Duration) -> Self {
        self.0.retention = retention;
        self
    }

    /// Fails if the settings contradict each other.
    pub fn build(self) -> Result<Worker> {
        let Shared { types, flows, namespace, .. } = &self.0;
        if let Some(namespace) = namespace {
            text::check("namespace", namespace, MAX_NAME)?;
        }
        let mut kinds = BTreeSet::new();
        for effect_type in types {
            let about = |error: Error| error.context(format_args!("effect type {:?}", effect_type.kind));
            effect_type.check().map_err(about)?;
            if !kinds.insert(&effect_type.kind) {
                return Err(about(Error::invalid("it is given twice")));
            }
            let next =
                |kind: &&String| types.iter().find(|next| next.kind == **kind)?.policy.on_finish.as_ref();
            let mut chain = std::iter::successors(effect_type.policy.on_finish.as_ref(), next);
            if chain.nth(types.len()).is_some() {
                return Err(about(Error::invalid("its chain of on_finish types has a cycle")));
            }
        }
        if let Some(name) =
            flows.keys().find(|name| types.iter().all(|effect_type| effect_type.provider_name != **name))
        {
            return Err(Error::invalid(format_args!("no effect type has the provider name {name:?}")));
        }
        Ok(Worker(Arc::new(self.0)))
    }
}

/// Applies effects. Any number of workers, in any number of processes, may share a database.
#[derive(Clone, Debug)]
pub struct Worker(Arc<Shared>);

impl Worker {
    /// Starts building a worker for the effects in `db`.
    pub fn builder(db: &Database) -> WorkerBuilder {
        WorkerBuilder(Shared {
            db: db.clone(),
            types: Vec::new(),
            flows: BTreeMap::new(),
            namespace: None,
            lease: Duration::from_secs(30),
            retention: Duration::from_secs(30 * 24 * 60 * 60),
        })
    }

    /// Works until `shutdown` completes, then lets the calls under way end and records them.
    ///
    /// Outages are waited out. This fails only if the worker cannot register for another reason, such as a newer
    /// schema. Dropping this future instead is as safe as a crash, and puts those calls in doubt.
    pub async fn run(&self, shutdown: impl Future<Output = ()>) -> Result<()> {
        let mut shutdown = pin!(shutdown);
        while let Err(error) = self.register().await {
            if !error.is_unavailable() {
                return Err(error);
            }
            tracing::warn!(%error, "the worker cannot start yet");
            if tokio::time::timeout(Duration::from_secs(1), &mut shutdown).await.is_ok() {
                return Ok(());
            }
        }
        let stop = CancellationToken::new();
        tokio::join!(shutdown.map(|()| stop.cancel()), self.dispatch_until(&stop));
        Ok(())
    }

    /// Boxed, so that the worker is compiled once in this crate, and not again for each caller of `run`.
    fn dispatch_until<'a>(&'a self, stop: &'a CancellationToken) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let (mut dispatchers, mut mailboxes) = (JoinSet::new(), Vec::new());
            for dispatcher in self.dispatchers() {
                mailboxes.push((Arc::clone(&dispatcher.gate.mailbox), dispatcher.gate.types.clone()));
                dispatchers.spawn(dispatcher.run(stop.clone()));
            }
            let deliver = |news| {
                mailboxes.iter().for_each(|(mailbox, types)| mailbox.send(schedule::of_types(&news, types)));
            };
            let served = self.0.kinds();
            tokio::select! {
                () = stop.cancelled() => {}
                never = schedule::poll(&self.0.db, deliver), if !mailboxes.is_empty() => match never {},
                never = housekeeping::run(&self.0, &served) => match never {},
            }
            while dispatchers.join_next().await.is_some() {}
        })
    }

    /// Works until nothing is due, and returns the number of calls made. For tests and batch jobs.
    pub async fn run_due(&self) -> Result<usize> {
        self.register().await?;
        let mut total = 0;
        loop {
            // One provider's `on_finish` may have given another more to do.
            match try_join_all(self.dispatchers().map(Dispatcher::run_due)).await?.iter().sum() {
                0 => return Ok(total),
                calls => total += calls,
            }
        }
    }

    /// Gives calls to workers in other processes, under this worker's lease, namespace and retention. They cannot declare
    /// a type that this worker, or one of `others`, serves.
    pub fn remote_workers(&self, others: &[Self]) -> RemoteWorkers {
        let served = others.iter().chain([self]).flat_map(|worker| worker.0.kinds());
        RemoteWorkers::new(Arc::clone(&self.0), served.collect())
    }

    /// Stores each type's provider and rules, which operators' actions then obey, and takes the type back from any
    /// remote worker. Running the worker calls this.
    pub async fn register(&self) -> Result<()> {
        let mut types: Vec<_> = self.0.types.iter().collect();
        // Sorted, so that workers that start together cannot deadlock.
        types.sort_by_key(|effect_type| &effect_type.kind);
        let mut session = self.0.db.session(Purpose::Write).await?;
        for effect_type in types {
            let EffectType { kind, provider_name, policy, .. } = &**effect_type;
            let registered = session.register_type(kind, provider_name, policy).await;
            registered.map_err(|error| error.context(format_args!("effect type {kind:?}")))?;
            session.change_declaration(DeclarationChange::Remove(kind)).await?;
        }
        session.renew_retention(self.0.retention).await?;
        session.commit().await
    }

    /// Runs the lookup of the unknown effect with this key now, with a row in the audit log, and returns its state afterwards.
    /// "Absent" is not believed before the settling time has passed.
    ///
    /// If a [remote worker](RemoteWorkers) applies the effect's type, this waits for that worker to make the lookup.
    pub async fn look_up(&self, key: &str, by: &Operator) -> Result<EffectState> {
        lookup::run(&self.0, key, by).await
    }

    /// A dry run of [`look_up`](Self::look_up): it fails for the same effects, and does not call the provider.
    pub async fn check_look_up(&self, key: &str) -> Result<()> {
        lookup::check(&self.0, key).await
    }

    /// Makes every pending effect of this worker's types due now.
    pub(crate) async fn skip_waits(&self) -> Result<()> {
        let mut session = self.0.db.session(Purpose::Write).await?;
        for effect_type in &self.0.types {
            session.reschedule(Reschedule::Delayed { kind: &effect_type.kind }).await?;
        }
        session.commit().await
    }

    fn dispatchers(&self) -> impl Iterator<Item = Dispatcher> {
        let mut by_provider = BTreeMap::<&String, Vec<_>>::new();
        for effect_type in &self.0.types {
            by_provider.entry(&effect_type.provider_name).or_default().push(Arc::clone(effect_type));
        }
        by_provider.into_iter().map(|(name, types)| {
            let flow = self.0.flows.get(name).copied().unwrap_or_default();
            Dispatcher::new(Arc::clone(&self.0), Gate::new(name.clone(), types, flow))
        })
    }
}
