//! Running one test on each store.

use sqlx::{Connection, Executor};

use crate::store::database::Database;
use crate::store::engine::{Purpose, Session};
use crate::store::operations::Operations;

/// Declares each test on each store. `$open` makes a test's argument from the variable that has the store's URL.
macro_rules! suite {
    ($open:path: [$($(#[$attribute:meta])* $store:ident = $variable:expr;)+] $tests:tt) => {$(
        mod $store {
            use super::*;
            $crate::store::conformance::harness::suite!(@tests $open, [$(#[$attribute])*] $variable, $tests);
        }
    )+};
    (@tests $open:path, $attributes:tt $variable:expr, [$($test:ident),+ $(,)?]) => {
        $($crate::store::conformance::harness::suite!(@test $open, $attributes $variable, $test);)+
    };
    (@test $open:path, [$(#[$attribute:meta])*] $variable:expr, $test:ident) => {
        #[tokio::test]
        $(#[$attribute])*
        async fn $test() {
            super::$test($open($variable).await).await;
        }
    };
}
pub(super) use suite;

/// Declares each of these async functions, which take a [`Nodes`], as a test on each database.
macro_rules! on_databases {
    ($($test:ident),+ $(,)?) => {
        $crate::store::conformance::harness::suite! {
            Nodes::open:
            [
                sqlite = None;
                #[ignore = "needs PostgreSQL"] postgres = Some("ONCEWARD_TEST_POSTGRES");
                #[ignore = "needs MySQL"] mysql = Some("ONCEWARD_TEST_MYSQL");
                #[ignore = "needs MariaDB"] mariadb = Some("ONCEWARD_TEST_MARIADB");
            ]
            [$($test),+]
        }
    };
}
pub(super) use on_databases;

/// A store that no other test uses, or on Redis a name that none does.
pub(super) struct Place {
    pub url: String,
    pub name: String,
    _folder: tempfile::TempDir,
}

impl Place {
    pub async fn new(variable: Option<&str>) -> Self {
        let (folder, name) = (tempfile::tempdir().unwrap(), format!("onceward_{:x}", rand::random::<u64>()));
        let mut url = match variable {
            Some(variable) => std::env::var(variable).expect("run the tests with scripts/test"),
            None => format!("sqlite://{}/test.db", folder.path().display()),
        };
        let create = sqlx::AssertSqlSafe(format!("CREATE DATABASE {name}"));
        if url.starts_with("postgres") {
            sqlx::PgConnection::connect(&url).await.unwrap().execute(create).await.unwrap();
        } else if url.starts_with("mysql") {
            sqlx::MySqlConnection::connect(&url).await.unwrap().execute(create).await.unwrap();
        }
        if url.starts_with("postgres") || url.starts_with("mysql") {
            url = format!("{}/{name}", url.rsplit_once('/').unwrap().0);
        }
        Self { url, name, _folder: folder }
    }
}

/// Two handles on one database, as two nodes would have.
pub(super) struct Nodes {
    pub dbs: [Database; 2],
    _place: Place,
}

impl Nodes {
    pub async fn open(variable: Option<&str>) -> Self {
        let place = Place::new(variable).await;
        let (first, second) = tokio::join!(Database::connect(&place.url), Database::connect(&place.url));
        Self { dbs: [first.unwrap(), second.unwrap()], _place: place }
    }

    pub async fn read(&self) -> Box<dyn Session> {
        self.dbs[0].session(Purpose::Read).await.unwrap()
    }

    /// Commits `work`, over either kind of session that writes, since a database may have a driver for each.
    pub async fn write<T>(&self, work: impl AsyncFnOnce(&mut dyn Operations) -> crate::Result<T>) -> T {
        let purpose = if rand::random() { Purpose::Write } else { Purpose::Batch };
        self.write_for(purpose, work).await
    }

    /// For a test that lasts until a sweeper runs. A batch may block the test's one thread, which the sweeper needs.
    pub async fn write_pooled<T>(
        &self,
        work: impl AsyncFnOnce(&mut dyn Operations) -> crate::Result<T>,
    ) -> T {
        self.write_for(Purpose::Write, work).await
    }

    async fn write_for<T>(
        &self,
        purpose: Purpose,
        work: impl AsyncFnOnce(&mut dyn Operations) -> crate::Result<T>,
    ) -> T {
        let mut session = self.dbs[0].session(purpose).await.unwrap();
        let done = work(session.operations_mut()).await.unwrap();
        session.commit().await.unwrap();
        done
    }

    /// Runs `first` on one node, and starts `second` on the other before `first` has committed.
    pub async fn race<A, B>(
        &self,
        first: impl AsyncFnOnce(&mut dyn Operations) -> crate::Result<A>,
        second: impl AsyncFnOnce(&mut dyn Operations) -> crate::Result<B>,
    ) -> (A, B) {
        let mut early = self.dbs[0].session(Purpose::Write).await.unwrap();
        let first = first(early.operations_mut()).await.unwrap();
        let overlapping = async {
            let mut late = self.dbs[1].session(Purpose::Write).await.unwrap();
            let second = second(late.operations_mut()).await.unwrap();
            late.commit().await.map(|()| second).unwrap()
        };
        let committing = async {
            // The second transaction gives no signal that it is waiting for a lock.
            tokio::time::sleep(std::time::Duration::from_millis(200)).await;
            early.commit().await.unwrap();
        };
        (first, tokio::join!(overlapping, committing).0)
    }

    pub async fn counter(&self, name: &str, label: &str) -> i64 {
        let totals = self.read().await.counter_totals().await.unwrap();
        totals.get(&(name.to_owned(), label.to_owned())).copied().unwrap_or(0)
    }
}
