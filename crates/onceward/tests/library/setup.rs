//! Databases with nothing in them, and requests through a router.

use axum::Router;
use axum::body::Body;
use http::Request;
use http_body_util::BodyExt;
use sqlx::{AssertSqlSafe, Connection, Executor, MySqlConnection, PgConnection, SqliteConnection};
use tower::ServiceExt;

pub struct Empty {
    pub url: String,
    _folder: tempfile::TempDir,
}

pub async fn sqlite() -> Empty {
    let folder = tempfile::tempdir().unwrap();
    Empty { url: format!("sqlite://{}/app.db?mode=rwc", folder.path().display()), _folder: folder }
}

pub async fn postgres() -> Empty {
    on_server("ONCEWARD_TEST_POSTGRES").await
}

pub async fn mysql() -> Empty {
    on_server("ONCEWARD_TEST_MYSQL").await
}

/// A new database on the server whose URL is in `variable`.
pub async fn on_server(variable: &str) -> Empty {
    let server = std::env::var(variable).expect("run the tests with scripts/test");
    let name = format!("onceward_{:x}", rand::random::<u64>());
    execute(&server, &format!("CREATE DATABASE {name}")).await.unwrap();
    Empty {
        url: format!("{}/{name}", server.rsplit_once('/').unwrap().0),
        _folder: tempfile::tempdir().unwrap(),
    }
}

/// Runs SQL that names tables as PostgreSQL does, and returns the number of rows changed.
pub async fn execute(url: &str, sql: &str) -> sqlx::Result<u64> {
    let prefixed = AssertSqlSafe(sql.replace("onceward.", "onceward_"));
    Ok(match url.split_once(':').unwrap().0 {
        "sqlite" => SqliteConnection::connect(url).await?.execute(prefixed).await?.rows_affected(),
        "mysql" => MySqlConnection::connect(url).await?.execute(prefixed).await?.rows_affected(),
        _ => PgConnection::connect(url).await?.execute(AssertSqlSafe(sql)).await?.rows_affected(),
    })
}

/// Posts `body`, and gives the status, then `replayed` if it was, then the body or the problem's code.
pub async fn send(app: &Router, path: &str, key: Option<&str>, body: &str) -> String {
    let request =
        key.iter().fold(Request::post(path), |request, key| request.header("idempotency-key", *key));
    answer_to(app, request.body(Body::from(body.to_owned())).unwrap()).await
}

pub async fn answer_to(app: &Router, request: Request<Body>) -> String {
    let (head, body) = app.clone().oneshot(request).await.unwrap().into_parts();
    let body = String::from_utf8(body.collect().await.unwrap().to_bytes().into()).unwrap();
    let problem = serde_json::from_str::<serde_json::Value>(&body).unwrap_or_default();
    let replayed = if head.headers.contains_key("idempotent-replayed") { " replayed" } else { "" };
    format!("{}{replayed} {}", head.status.as_u16(), problem["code"].as_str().unwrap_or(&body))
}
