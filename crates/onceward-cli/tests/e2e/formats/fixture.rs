//! Restoring a saved store, and standing in for the services that it was talking to.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use axum::http::{HeaderMap, StatusCode, Uri};
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, Executor, MySqlConnection, PgConnection};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio_util::task::AbortOnDropHandle;

use super::upgrade::upgraded;
use crate::support::{Answer, Node, Store, World, eventually, post};

/// No other test uses it.
const REDIS_DATABASE: u8 = 14;

pub fn versions() -> Vec<PathBuf> {
    let folders = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/formats")).unwrap();
    let folders = Vec::from_iter(folders.map(|entry| entry.unwrap().path()));
    assert!(!folders.is_empty());
    folders
}

pub fn read_json(path: &Path) -> Value {
    serde_json::from_slice(&std::fs::read(path).unwrap()).unwrap()
}

pub struct Fixture {
    pub world: World,
    /// What users and the outside services had seen when it was saved.
    pub then: Value,
    calls: Arc<Mutex<Vec<Value>>>,
    _outside: AbortOnDropHandle<()>,
}

impl Fixture {
    /// `edit` may change the saved file first.
    pub async fn restore(store: Store, folder: &Path, edit: impl FnOnce(Vec<u8>) -> Vec<u8>) -> Self {
        let file = folder.join(match store {
            Store::Sqlite => "sqlite.bin",
            Store::Postgres => "postgres.sql",
            Store::MySql => "mysql.sql",
            Store::Redis | Store::Cluster => "redis.txt",
        });
        let (saved, then) = (edit(std::fs::read(&file).unwrap()), read_json(&file.with_extension("json")));
        // A frozen request goes only to its first address. Having that port is also this test's turn at Redis.
        let address = then["outside"].as_str().unwrap();
        let is_free = format!("{address} is free");
        let listener = eventually(&is_free, async || TcpListener::bind(address).await.ok()).await;

        let world = World::new(store).await;
        let mut config = upgraded(std::fs::read_to_string(folder.join("onceward.toml")).unwrap());
        if let Some(url) = &world.redis {
            restore_redis(url, &saved).await;
            // The release had a database beside its Redis, which was not saved.
            onceward::Database::connect(&world.database).await.unwrap();
            config = config
                .replace("# store", "accept_lost_keys = true\nstore")
                .replace("${REDIS}", &format!("{url}/{REDIS_DATABASE}"));
        } else if store == Store::Postgres {
            let mut db = PgConnection::connect(&world.database).await.unwrap();
            db.execute(AssertSqlSafe(String::from_utf8(saved).unwrap())).await.unwrap();
        } else if store == Store::MySql {
            // Only the `mysql` client needs another delimiter.
            let dump =
                String::from_utf8(saved).unwrap().replace("DELIMITER ;;\n", "").replace("DELIMITER ;\n", "");
            let mut db = MySqlConnection::connect(&world.database).await.unwrap();
            db.execute(AssertSqlSafe(dump.replace("; ;;\n", ";\n").replace(";;\n", ";\n"))).await.unwrap();
        } else {
            world.write("onceward.db", saved);
        }
        let config = config.replace("${DATABASE}", &world.database).replace("${OUTSIDE}", address);
        // The new path shows which requests are rendered afresh.
        world.write("onceward.toml", config.replace("${LEASE}", "30s").replace("/coupons", "/v2/coupons"));

        let calls = Arc::default();
        let outside = tokio::spawn(serve_outside(listener, Arc::clone(&calls)));
        Self { world, then, calls, _outside: AbortOnDropHandle::new(outside) }
    }

    /// What the upstream and the providers have got since the last time of asking.
    pub fn take_calls(&self) -> Vec<Value> {
        std::mem::take(&mut self.calls.lock().unwrap())
    }

    /// The first call under this key, before the store was saved.
    pub fn first_call(&self, key: &str) -> &Value {
        self.then["calls"].as_array().unwrap().iter().find(|call| call["key"] == key).unwrap()
    }

    /// The first request under this key again, with its JSON spelt another way.
    pub async fn retry(&self, node: &Node, key: &str) -> Answer {
        let first = self.first_call(key);
        let body: Value = serde_json::from_str(first["body"].as_str().unwrap()).unwrap();
        Answer::to(request(node, first["path"].as_str().unwrap(), key, "mina").json(&body)).await
    }
}

pub fn request(node: &Node, path: &str, key: &str, caller: &str) -> reqwest::RequestBuilder {
    post(node.url("gateway", path)).header("idempotency-key", key).bearer_auth(caller)
}

async fn serve_outside(listener: TcpListener, calls: Arc<Mutex<Vec<Value>>>) {
    let record = async move |uri: Uri, headers: HeaderMap, body: String| {
        let header = |name| headers.get(name).map(|value| value.to_str().unwrap());
        let (key, fence) = (header("idempotency-key"), header("onceward-fence"));
        calls
            .lock()
            .unwrap()
            .push(json!({ "path": uri.to_string(), "key": key, "fence": fence, "body": body }));
        if body.contains("then-refused") { StatusCode::BAD_REQUEST } else { StatusCode::CREATED }
    };
    axum::serve(listener, axum::Router::new().fallback(record)).await.unwrap();
}

async fn restore_redis(url: &str, commands: &[u8]) {
    let url = reqwest::Url::parse(url).unwrap();
    let auth = url.password().map(|password| format!("AUTH {password}\n")).unwrap_or_default();
    let mut link =
        TcpStream::connect(format!("{}:{}", url.host_str().unwrap(), url.port().unwrap())).await.unwrap();
    link.write_all(format!("{auth}SELECT {REDIS_DATABASE}\n").as_bytes()).await.unwrap();
    // Whatever follows must not reach another database.
    let mut selected = "+OK\r\n".repeat(1 + usize::from(!auth.is_empty())).into_bytes();
    link.read_exact(&mut selected).await.unwrap();
    assert!(selected.chunks(5).all(|reply| reply == b"+OK\r\n"));

    link.write_all(&[b"FLUSHDB\n", commands, b"QUIT\n"].concat()).await.unwrap();
    let mut replies = String::new();
    link.read_to_string(&mut replies).await.unwrap();
    assert!(!replies.lines().any(|reply| reply.starts_with('-')), "{replies}");
}
