//! Everything public that names a type of sqlx 0.9.

use std::any::Any;
use std::ops::{Deref, DerefMut};

use super::database::Database;
use super::migrations::Migrate;
use super::tx::{DatabaseKind, Transaction, Tx, sealed};

const CHECKED: &str = "a Tx is only made for the database that it names";

macro_rules! expose {
    ($feature:literal, $database:ty, $connection:ty, $folder:ident) => {
        #[cfg(feature = $feature)]
        const _: () = {
            /// Uses your database. Onceward makes its own writes over a few separate connections, made with the pool's
            /// connect options, so that a busy pool cannot delay a lease. On MySQL, handlers get separate connections
            /// too, as many as the pool has, because theirs must have autocommit off.
            impl From<sqlx::Pool<$database>> for Database {
                fn from(pool: sqlx::Pool<$database>) -> Self {
                    Self::over(super::$folder::engine::over_users_pool(pool), Migrate::Apply)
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
                const REQUIRED: sealed::Required = sealed::Required(Some(super::$folder::engine::NAME));
            }

            impl Deref for Tx<$database> {
                type Target = $connection;

                fn deref(&self) -> &$connection {
                    (self.session.operations() as &dyn Any).downcast_ref().expect(CHECKED)
                }
            }

            impl DerefMut for Tx<$database> {
                fn deref_mut(&mut self) -> &mut $connection {
                    (self.session.operations_mut() as &mut dyn Any).downcast_mut().expect(CHECKED)
                }
            }
        };
    };
}

expose!("mysql", sqlx::MySql, sqlx::MySqlConnection, mysql);
expose!("postgres", sqlx::Postgres, sqlx::PgConnection, postgres);
expose!("sqlite", sqlx::Sqlite, sqlx::SqliteConnection, sqlite);

/// Tells an outage from a fault in the statement, so that an outage uses none of an event's attempts.
impl From<sqlx::Error> for crate::Error {
    fn from(error: sqlx::Error) -> Self {
        super::engines::classify(error)
    }
}
