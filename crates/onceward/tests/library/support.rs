//! A fresh database for each test, and a way into it that is not Onceward's.

use onceward::Database;
use onceward::admin::{Admin, Operator};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, SqliteConnection};
use tempfile::TempDir;

/// Declares each of these async functions, which take a [`Fresh`], as a test on each database.
macro_rules! on_databases {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            async fn sqlite() {
                super::$test($crate::support::Fresh::sqlite().await).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs PostgreSQL"]
            async fn postgres() {
                super::$test($crate::support::Fresh::postgres().await).await;
            }
        }
    )+};
}
pub(crate) use on_databases;

pub struct Fresh {
    pub db: Database,
    pub admin: Admin,
    pub url: String,
    folder: Option<TempDir>,
}

impl Fresh {
    pub async fn sqlite() -> Self {
        let folder = tempfile::tempdir().unwrap();
        Self::open(format!("sqlite://{}", folder.path().join("test.db").display()), Some(folder)).await
    }

    pub async fn postgres() -> Self {
        let server = std::env::var("ONCEWARD_TEST_POSTGRES").expect("run the tests with scripts/test");
        let name = format!("t{:016x}", rand::random::<u64>());
        let mut connection = PgConnection::connect(&server).await.unwrap();
        connection.execute(AssertSqlSafe(format!("CREATE DATABASE {name}"))).await.unwrap();
        Self::open(format!("{}/{name}", server.rsplit_once('/').unwrap().0), None).await
    }

    async fn open(url: String, folder: Option<TempDir>) -> Self {
        let db = Database::connect(&url).await.unwrap();
        Self { admin: Admin::new(&db), db, url, folder }
    }

    pub fn is_sqlite(&self) -> bool {
        self.folder.is_some()
    }

    /// Runs SQL that names tables as PostgreSQL does, and returns the number of rows changed.
    pub async fn execute(&self, sql: &str) -> sqlx::Result<u64> {
        Ok(if self.is_sqlite() {
            let sql = AssertSqlSafe(sql.replace("onceward.", "onceward_"));
            SqliteConnection::connect(&self.url).await?.execute(sql).await?.rows_affected()
        } else {
            PgConnection::connect(&self.url).await?.execute(AssertSqlSafe(sql)).await?.rows_affected()
        })
    }

    pub async fn balance(&self, account: &str) -> i64 {
        self.admin.balance(account, "points").await.unwrap()
    }
}

pub fn operator() -> Operator {
    Operator::new("mina", "a test").unwrap()
}
