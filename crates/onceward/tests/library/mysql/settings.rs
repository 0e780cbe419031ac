//! The server's settings, the URL, and a migration that was cut short.

use axum::Router;
use axum::body::Body;
use axum::routing::post;
use http::Request;
use onceward::inbox::{Consumer, Delivery, Event};
use onceward::outbox::{self, Effect};
use onceward::{Database, ErrorKind, IdempotencyLayer, Tx};

use super::{App, as_root, on_both};
use crate::setup::answer_to;
use crate::support::Fresh;

on_both!(
    a_broken_installation_is_not_an_events_fault,
    a_migration_that_was_cut_short_is_run_again,
    a_url_that_would_not_do_what_it_says_is_refused
);

#[tokio::test]
#[ignore = "needs MySQL"]
async fn nothing_is_written_while_mysql_could_lose_a_commit() {
    let fresh = super::open("ONCEWARD_TEST_MYSQL_SPARE").await;
    let (mut root, mut app) = (App::connect(&as_root(&fresh.url)).await, App::connect(&fresh.url).await);
    assert_eq!(app.run("SELECT @@log_bin").await, "1");
    for (setting, value) in [("innodb_flush_log_at_trx_commit", 2), ("sync_binlog", 0)] {
        root.run(&format!("SET GLOBAL {setting} = {value}")).await;
        let errors = [
            Database::connect(&fresh.url).await.err().map(|error| error.to_string()),
            fresh
                .db
                .transaction(async |_| Ok::<_, onceward::Error>(()))
                .await
                .err()
                .map(|error| error.to_string()),
            fresh
                .admin
                .remember_names(&Default::default(), &Default::default())
                .await
                .err()
                .map(|error| error.to_string()),
            Some(app.run("CALL onceward_enqueue('mail', 'e1', '{}')").await),
        ];
        root.run(&format!("SET GLOBAL {setting} = 1")).await;
        assert!(
            errors.iter().all(|error| error.as_ref().is_some_and(|error| error.contains(setting))),
            "{errors:?}"
        );
    }
    assert_eq!(app.run("CALL onceward_enqueue('mail', 'e1', '{}')").await, "created");

    // The first request is claimed while commits are safe, and answered while they are not.
    let url = as_root(&fresh.url);
    let handler = async move || App::connect(&url).await.run("SET GLOBAL sync_binlog = 0").await;
    let router = Router::new().route("/", post(handler).layer(IdempotencyLayer::new(&fresh.db)));
    let mut answers = Vec::new();
    for key in ["first", "second"] {
        let request = Request::post("/").header("idempotency-key", key).body(Body::empty());
        answers.push(answer_to(&router, request.unwrap()).await);
    }
    let stored = app.run("SELECT concat(`key`, answer IS NOT NULL) FROM onceward_request_keys").await;
    root.run("SET GLOBAL sync_binlog = 1").await;
    assert_eq!((&*stored, &*answers[1]), ("first0", "503 store_unavailable"));
}

async fn a_migration_that_was_cut_short_is_run_again(fresh: Fresh) {
    fresh
        .db
        .transaction(async |mut tx| outbox::enqueue(&mut tx, Effect::new("mail", "e1")).await)
        .await
        .unwrap();
    for undone in [
        "DELETE FROM onceward_migrations",
        "DROP PROCEDURE onceward_balance",
        "DROP TABLE onceward_migrations; DROP PROCEDURE onceward_sweep",
    ] {
        fresh.execute(undone).await.unwrap();
        Database::connect_without_migrating(&fresh.url).await.unwrap_err();
        Database::connect(&fresh.url).await.unwrap();
        let after = "CALL onceward_sweep(); SELECT count(*) FROM onceward_effects; SELECT version FROM onceward_migrations";
        assert_eq!(App::connect(&fresh.url).await.run(after).await, "0 1 1");
    }
}

async fn a_broken_installation_is_not_an_events_fault(fresh: Fresh) {
    fresh.execute("DROP PROCEDURE onceward__add_to_key").await.unwrap();
    let consumer = Consumer::builder(&fresh.db, "shop").build(async |mut tx: Tx, _: Event<i64>| {
        outbox::enqueue(&mut tx, Effect::new("mail", "e1")).await?;
        Ok(())
    });
    let error = consumer.unwrap().handle(&Delivery::new("e1", "5")).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Unavailable, "{error}");

    let mut app = App::connect(&fresh.url).await;
    let users_own = sqlx::query("SELECT * FROM no_such_table").execute(&mut app.0).await.unwrap_err();
    assert_eq!(onceward::Error::from(users_own).kind(), ErrorKind::Store);
}

async fn a_url_that_would_not_do_what_it_says_is_refused(fresh: Fresh) {
    let server = fresh.url.rsplit_once('/').unwrap().0;
    for (url, cause) in
        [(format!("{}?useSSL=true", fresh.url), "ssl-mode"), (server.to_owned(), "names no database")]
    {
        let error = Database::connect(&url).await.unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.to_string().contains(cause), "{error}");
        assert!(!error.to_string().contains("test-password"));
    }
}
