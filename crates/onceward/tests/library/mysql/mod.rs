//! What MySQL and MariaDB do differently, as an application's own connection sees it.

mod locking;
mod procedures;
mod requests;
mod settings;

use sqlx::{AssertSqlSafe, Connection, Executor, MySqlConnection, Row};

use crate::setup;
use crate::support::Fresh;

/// Declares each of these async functions, which take a [`Fresh`], as a test on both servers.
macro_rules! on_both {
    ($($test:ident),+ $(,)?) => {$(
        mod $test {
            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs MySQL"]
            async fn mysql() {
                super::$test($crate::mysql::open("ONCEWARD_TEST_MYSQL").await).await;
            }

            #[tokio::test(flavor = "multi_thread", worker_threads = 2)]
            #[ignore = "needs MariaDB"]
            async fn mariadb() {
                super::$test($crate::mysql::open("ONCEWARD_TEST_MARIADB").await).await;
            }
        }
    )+};
}
use on_both;

async fn open(variable: &str) -> Fresh {
    Fresh::open(setup::on_server(variable).await).await
}

/// A connection with the server's defaults, such as REPEATABLE READ and autocommit.
struct App(MySqlConnection);

impl App {
    async fn connect(url: &str) -> Self {
        Self(MySqlConnection::connect(url).await.unwrap())
    }

    /// The first cell of each row, with spaces between them. An error is its number and its message.
    async fn run(&mut self, sql: &str) -> String {
        match self.0.fetch_all(AssertSqlSafe(sql)).await {
            Ok(rows) => Vec::from_iter(rows.iter().map(|row| row.get_unchecked::<&str, _>(0))).join(" "),
            Err(error) => {
                let error =
                    error.as_database_error().unwrap().downcast_ref::<sqlx::mysql::MySqlDatabaseError>();
                format!("{}: {}", error.number(), error.message())
            }
        }
    }

    /// Runs `sql` in a task, and returns once it is waiting for a lock.
    async fn run_until_blocked(
        mut self,
        fresh: &Fresh,
        sql: &str,
    ) -> tokio::task::JoinHandle<(Self, String)> {
        let (id, sql) = (self.run("SELECT CONNECTION_ID()").await, sql.to_owned());
        let running = tokio::spawn(async move {
            let result = self.run(&sql).await;
            (self, result)
        });
        let mut root = Self::connect(&as_root(&fresh.url)).await;
        let state =
            format!("SELECT trx_state FROM information_schema.innodb_trx WHERE trx_mysql_thread_id = {id}");
        while root.run(&state).await != "LOCK WAIT" {
            assert!(!running.is_finished(), "it did not wait: {}", running.await.unwrap().1);
            // InnoDB refreshes that table only after 100 ms in which nobody has read it.
            tokio::time::sleep(std::time::Duration::from_millis(rand::random_range(110..400))).await;
        }
        running
    }
}

fn as_root(url: &str) -> String {
    url.replace("//onceward:", "//root:")
}

/// Makes a user with this level of access, and returns its URL.
pub async fn user(url: &str, level: &str) -> String {
    let name = format!("u{:x}", rand::random::<u64>());
    let made = format!(
        "CREATE USER {name}@'127.0.0.1' IDENTIFIED BY 'test-password'; CALL onceward_grant_access('{name}', '127.0.0.1', '{level}')"
    );
    assert_eq!(App::connect(&as_root(url)).await.run(&made).await, "1");
    url.replace("//onceward:", &format!("//{name}:"))
}
