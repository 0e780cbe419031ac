//! A fresh database for each test, and a way into it that is not Onceward's.

use onceward::Database;
use onceward::admin::{Admin, Operator};

use crate::setup::{self, Empty};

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

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs MySQL"]
            async fn mysql() {
                super::$test($crate::support::Fresh::open($crate::setup::mysql().await).await).await;
            }
        }
    )+};
}
pub(crate) use on_databases;

pub struct Fresh {
    pub db: Database,
    pub admin: Admin,
    pub url: String,
    _empty: Empty,
}

impl Fresh {
    pub async fn sqlite() -> Self {
        Self::open(setup::sqlite().await).await
    }

    pub async fn postgres() -> Self {
        Self::open(setup::postgres().await).await
    }

    pub async fn open(empty: Empty) -> Self {
        let db = Database::connect(&empty.url).await.unwrap();
        Self { admin: Admin::new(&db), db, url: empty.url.clone(), _empty: empty }
    }

    pub fn is_sqlite(&self) -> bool {
        self.url.starts_with("sqlite")
    }

    pub fn is_mysql(&self) -> bool {
        self.url.starts_with("mysql")
    }

    pub async fn execute(&self, sql: &str) -> sqlx::Result<u64> {
        setup::execute(&self.url, sql).await
    }

    pub async fn balance(&self, account: &str) -> i64 {
        self.admin.balance(account, "points").await.unwrap()
    }
}

pub fn operator() -> Operator {
    Operator::new("mina", "a test").unwrap()
}
