//! One test's folder, stores and sandbox.

use std::time::Duration;

use serde_json::Value;
use sqlx::{AssertSqlSafe, Connection, Executor, MySqlConnection, PgConnection, Row};
use tempfile::TempDir;
use tokio::process::Command;

use super::process::{Finished, Node, in_folder, onceward};
use super::sandbox::Sandbox;
use super::service;

/// Where request keys are. With Redis, the database is SQLite.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Store {
    Sqlite,
    Postgres,
    MySql,
    Redis,
    Cluster,
}

pub struct World {
    pub store: Store,
    /// Different in every test, for whatever shares a server with other tests.
    pub unique: String,
    pub database: String,
    pub redis: Option<String>,
    pub sandbox: Sandbox,
    pub folder: TempDir,
}

impl World {
    pub async fn new(store: Store) -> Self {
        let unique = format!("t{:016x}", rand::random::<u64>());
        let folder = tempfile::tempdir().unwrap();
        let mut database = format!("sqlite://{}", folder.path().join("onceward.db").display());
        if store == Store::Postgres {
            let server = service("ONCEWARD_TEST_POSTGRES");
            let mut connection = PgConnection::connect(&server).await.unwrap();
            connection.execute(AssertSqlSafe(format!("CREATE DATABASE {unique}"))).await.unwrap();
            database = format!("{}/{unique}?sslmode=disable", server.rsplit_once('/').unwrap().0);
        } else if store == Store::MySql {
            let server = service("ONCEWARD_TEST_MYSQL");
            let mut connection = MySqlConnection::connect(&server).await.unwrap();
            connection.execute(AssertSqlSafe(format!("CREATE DATABASE onceward_{unique}"))).await.unwrap();
            database = format!("{}/onceward_{unique}?ssl-mode=disabled", server.rsplit_once('/').unwrap().0);
        }
        let redis = match store {
            Store::Redis => Some(service("ONCEWARD_TEST_REDIS")),
            Store::Cluster => Some(service("ONCEWARD_TEST_REDIS_CLUSTER")),
            Store::Sqlite | Store::Postgres | Store::MySql => None,
        };
        Self { store, unique, database, redis, sandbox: Sandbox::start(folder.path(), &[]).await, folder }
    }

    /// Writes `onceward.toml`: the database, a lease of two seconds, then `rest`. In that, `$SHOP`,
    /// `$PROVIDER` and `$SMTP` are the sandbox's URLs, and `$ANY` is a free port.
    pub fn configure(&self, rest: &str) {
        let mut config =
            format!("database = {:?}\nlease = \"2s\"\n{rest}", self.database).replace("$ANY", "127.0.0.1:0");
        for service in ["shop", "provider", "smtp"] {
            config = config.replace(&format!("${}", service.to_uppercase()), &self.sandbox.url(service));
        }
        self.write("onceward.toml", config);
    }

    /// The rows of the MySQL tables whose names are like `tables`.
    pub async fn mysql_rows(&self, tables: &str) -> Vec<Vec<u8>> {
        let mut db = MySqlConnection::connect(&self.database).await.unwrap();
        let mut rows = Vec::new();
        for table in db.fetch_all(AssertSqlSafe(format!("SHOW TABLES LIKE '{tables}'"))).await.unwrap() {
            let all = AssertSqlSafe(format!("SELECT * FROM {}", table.get_unchecked::<&str, _>(0)));
            for row in db.fetch_all(all).await.unwrap() {
                let cells = (0..row.len()).filter_map(|place| row.get_unchecked::<Option<&[u8]>, _>(place));
                rows.push(Vec::from_iter(cells).join(&b' '));
            }
        }
        rows
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.folder.path().join(name), contents).unwrap();
    }

    /// The binary, in this test's folder.
    pub fn command(&self, arguments: &[&str]) -> Command {
        let mut command = onceward(self.folder.path());
        command.args(arguments);
        command
    }

    pub async fn serve(&self) -> Node {
        Node::start(&mut self.command(&["serve"])).await
    }

    /// A node of the last release, which `scripts/test` builds.
    pub async fn serve_released(&self) -> Node {
        let released = Command::new(service("ONCEWARD_TEST_RELEASED"));
        Node::start(in_folder(released, self.folder.path()).arg("serve")).await
    }

    pub async fn run(&self, arguments: &[&str]) -> Finished {
        Finished::of(&mut self.command(arguments)).await
    }

    /// What a command says as it refuses its config. A server that starts instead fails the test soon.
    pub async fn refusal(&self, arguments: &[&str]) -> String {
        let refused = Finished::within(Duration::from_secs(20), &mut self.command(arguments)).await;
        assert_eq!(refused.code, 2, "{refused:?}");
        refused.stderr
    }

    /// The `--json` output of a command that must work.
    pub async fn json(&self, arguments: &[&str]) -> Value {
        Finished::of(self.command(arguments).arg("--json")).await.json()
    }

    /// Runs an operator action, with a name and a reason.
    pub async fn order(&self, arguments: &[&str]) -> Finished {
        Finished::of(self.command(arguments).args(["--json", "--operator", "mina", "--reason", "a test"]))
            .await
    }
}
