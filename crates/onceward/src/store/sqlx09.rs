//! Everything public that names a type of sqlx 0.9.

use std::ops::{Deref, DerefMut};

use super::database::Database;
use super::sql::Migrate;
use super::sql::connection::Dialect;
use super::tx::{DatabaseKind, Transaction, Tx, sealed};

const CHECKED: &str = "a Tx is only made for the database that it names";

macro_rules! expose {
    ($feature:literal, $database:ty, $connection:ty, $dialect:expr, $backend:path) => {
        #[cfg(feature = $feature)]
        const _: () = {
            /// Uses your database. Onceward's own writes go over a few connections of its own,
            /// made with the pool's connect options, so that a busy pool cannot delay a lease.
            impl From<sqlx::Pool<$database>> for Database {
                fn from(pool: sqlx::Pool<$database>) -> Self {
                    Self::over($backend(pool), Migrate::Apply)
                }
            }

            impl Transaction for sqlx::Transaction<'_, $database> {}

            impl sealed::Erase for sqlx::Transaction<'_, $database> {
                fn erase(&mut self) -> sealed::Erased<'_> {
                    sealed::Erased(&mut **self)
                }
            }

            impl DatabaseKind for $database {}

            impl sealed::Kind for $database {
                const REQUIRED: sealed::Required = sealed::Required(Some($dialect));
            }

            impl Deref for Tx<$database> {
                type Target = $connection;

                fn deref(&self) -> &$connection {
                    self.session.as_any().downcast_ref().expect(CHECKED)
                }
            }

            impl DerefMut for Tx<$database> {
                fn deref_mut(&mut self) -> &mut $connection {
                    (self.session.connection() as &mut dyn std::any::Any).downcast_mut().expect(CHECKED)
                }
            }
        };
    };
}

expose!("postgres", sqlx::Postgres, sqlx::PgConnection, Dialect::Postgres, super::sql::postgres::beside);
expose!("sqlite", sqlx::Sqlite, sqlx::SqliteConnection, Dialect::Sqlite, super::sql::sqlite::beside);

/// Tells an outage from a fault in the statement, so that an outage uses none of an event's attempts.
impl From<sqlx::Error> for crate::Error {
    fn from(error: sqlx::Error) -> Self {
        super::sql::driver::classify(error)
    }
}
