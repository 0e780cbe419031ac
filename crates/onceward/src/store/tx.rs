//! Transactions that are lent to users' handlers, and users' own transactions.

use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Weak};

use tokio::sync::{Mutex, OwnedMutexGuard};

use super::engine::Session;
use super::operations::Operations;
use crate::error::{Error, Result};
use crate::model::trace::Trace;

/// An open transaction that Onceward can write in: a [`Tx`] or, with the `sqlx09` feature, a
/// `sqlx::Transaction`. A pool or a bare connection is not one, on purpose. Sealed.
pub trait Transaction: sealed::Erase + Send {}

/// The database that a [`Tx`] belongs to: [`AnyDatabase`] or, with the `sqlx09` feature,
/// `sqlx::Postgres`, `sqlx::MySql` or `sqlx::Sqlite`. Sealed.
pub trait DatabaseKind: sealed::Kind + 'static {}

pub(super) mod sealed {
    #[allow(missing_debug_implementations)]
    pub struct Erased<'a>(pub(crate) &'a mut dyn super::Operations);

    #[derive(Debug)]
    pub struct Inherited<'a>(pub(crate) Option<&'a super::Trace>);

    pub trait Erase {
        fn erase(&mut self) -> Erased<'_>;

        /// If so, its commit will not check that it is whole.
        fn is_users_own(&self) -> bool {
            true
        }

        /// The trace of the request or event that the transaction is for.
        fn trace(&self) -> Inherited<'_> {
            Inherited(None)
        }
    }

    #[derive(Debug)]
    pub struct Required(pub(crate) Option<&'static str>);

    pub trait Kind {
        const REQUIRED: Required;
    }
}

pub(crate) async fn operations(tx: &mut impl Transaction) -> Result<&mut dyn Operations> {
    let is_users_own = tx.is_users_own();
    let operations = tx.erase().0;
    if is_users_own {
        operations.require_open_transaction().await?;
    }
    Ok(operations)
}

pub(crate) fn trace_of(tx: &impl Transaction) -> Option<&Trace> {
    tx.trace().0
}

/// Marks a [`Tx`] that works on any database, and so cannot run SQL of your own.
#[derive(Debug)]
pub enum AnyDatabase {}

impl DatabaseKind for AnyDatabase {}

impl sealed::Kind for AnyDatabase {
    const REQUIRED: sealed::Required = sealed::Required(None);
}

/// A transaction that Onceward lends to a handler, and commits afterwards. It has no `commit`.
///
/// With the `sqlx09` feature, `Tx<Postgres>`, `Tx<MySql>` and `Tx<Sqlite>` dereference to the connection, so
/// `sqlx::query(…).execute(&mut *tx)` runs in the transaction.
pub struct Tx<DB: DatabaseKind = AnyDatabase> {
    pub(super) session: OwnedMutexGuard<Box<dyn Session>>,
    trace: Option<Trace>,
    database: PhantomData<fn() -> DB>,
}

impl<DB: DatabaseKind> Transaction for Tx<DB> {}

impl<DB: DatabaseKind> sealed::Erase for Tx<DB> {
    fn erase(&mut self) -> sealed::Erased<'_> {
        sealed::Erased(self.session.operations_mut())
    }

    fn is_users_own(&self) -> bool {
        false
    }

    fn trace(&self) -> sealed::Inherited<'_> {
        sealed::Inherited(self.trace.as_ref())
    }
}

impl<DB: DatabaseKind> fmt::Debug for Tx<DB> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tx").finish_non_exhaustive()
    }
}

pub(super) fn check_kind<DB: DatabaseKind>(actual: &str) -> Result<()> {
    match DB::REQUIRED.0 {
        Some(wanted) if wanted != actual => Err(Error::invalid(format_args!(
            "the handler takes a Tx<{wanted}>, but the database is {actual}"
        ))),
        _ => Ok(()),
    }
}

/// A transaction while a user's code may be working in it.
pub(crate) struct LentTransaction {
    session: Arc<Mutex<Box<dyn Session>>>,
    database: &'static str,
}

/// Makes a [`Tx`] on demand. It does not keep the transaction open, so it may be left in a request's extensions.
#[derive(Clone)]
pub(crate) struct TxHandle {
    session: Weak<Mutex<Box<dyn Session>>>,
    database: &'static str,
    trace: Option<Trace>,
}

impl LentTransaction {
    pub(super) fn new(session: Box<dyn Session>, database: &'static str) -> Self {
        Self { session: Arc::new(Mutex::new(session)), database }
    }

    pub fn handle(&self, trace: Option<Trace>) -> TxHandle {
        TxHandle { session: Arc::downgrade(&self.session), database: self.database, trace }
    }

    /// Fails if the handler still holds its [`Tx`]. The transaction then rolls back when the handler drops it.
    pub fn take_back(self) -> Result<Box<dyn Session>> {
        let session = Arc::into_inner(self.session).map(Mutex::into_inner);
        session.ok_or_else(|| Error::invalid("the handler kept its Tx after it returned"))
    }
}

impl TxHandle {
    pub fn tx<DB: DatabaseKind>(&self) -> Result<Tx<DB>> {
        let session = self.session.upgrade().and_then(|session| session.try_lock_owned().ok());
        let session = session.ok_or_else(|| Error::invalid("the Tx is in use, or has ended"))?;
        check_kind::<DB>(self.database)?;
        Ok(Tx { session, trace: self.trace.clone(), database: PhantomData })
    }
}
