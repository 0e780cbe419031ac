//! The procedures' arguments and results, whatever the connection's settings.

use onceward::Database;
use onceward::admin::{Admin, EffectFilter, MAX_PAGE};
use onceward::inbox::{Consumer, Delivery, Event, Handled};
use onceward::outbox::{self, Effect, Enqueued};
use onceward::{Tx, ledger};
use sqlx::mysql::MySqlConnectOptions;
use sqlx::{Connection, MySqlConnection};

use super::{App, on_both, user};
use crate::support::Fresh;

on_both!(
    ids_that_a_collation_would_merge_stay_apart,
    a_bad_argument_is_named_and_never_cut_to_fit,
    receive_needs_a_transaction_and_the_other_calls_make_their_own,
    a_call_that_fails_keeps_none_of_its_writes,
    a_duplicate_is_known_however_the_client_counts_rows,
    a_payload_keeps_every_digit_and_is_compared_by_its_meaning,
    rusts_payloads_nest_as_deep_as_on_other_databases,
    no_time_follows_the_connections_zone,
    the_callers_last_insert_id_is_kept,
    each_level_of_access_may_do_only_its_part,
    an_answer_of_eight_mebibytes_fits_in_a_packet,
);

async fn ids_that_a_collation_would_merge_stay_apart(fresh: Fresh) {
    let mut app = App::connect(&fresh.url).await;
    for id in ["EVT_A", "evt_a", "évt_a", "evt_a ", "😀", "😁", "a'\\b"] {
        let quoted = id.replace('\\', r"\\").replace('\'', "''");
        let calls = format!(
            "START TRANSACTION; CALL onceward_receive('shop', '{quoted}'); CALL onceward_post('gift', '{quoted}', '{quoted}', 5); \
            CALL onceward_enqueue_with('mail', '{quoted}', '{{}}', JSON_OBJECT('recipient', '{quoted}')); COMMIT"
        );
        assert_eq!(app.run(&calls).await, "1 posted created", "{id}");
        assert_eq!(fresh.balance(id).await, 5);
        fresh.admin.effect(&Effect::new("mail", id).recipient(id).key()).await.unwrap();
    }
    // A connection with an old character set, and no strict mode, would turn each of these into question marks.
    let old = "SET NAMES utf8mb3, sql_mode = '', autocommit = 0; CALL onceward_receive('shop', '😀'); \
        CALL onceward_receive('shop', '🙂'); CALL onceward_receive('shop', '🙃')";
    assert_eq!(app.run(old).await, "0 1 1");
}

async fn a_bad_argument_is_named_and_never_cut_to_fit(fresh: Fresh) {
    let mut app = App::connect(&fresh.url).await;
    app.run("SET sql_mode = ''; START TRANSACTION").await;
    for (call, cause) in [
        ("receive('shop', REPEAT('x', 501))", "501 bytes long; the limit is 500"),
        ("receive('shop', REPEAT('x', 100000))", "the limit is 500"),
        ("receive('shop', x'6162ff31')", "not UTF-8"),
        ("enqueue_with('mail', 'e', '{}', '{\"recipient\": 1234567890123456789012.0}')", "as a string"),
        ("receive('shop', NULL)", "the event id is empty"),
        ("receive_with('shop', 'e', '{\"keep_for\": 5}')", "unknown options: [\"keep_for\"]"),
        ("receive_with('shop', 'e', '{\"keep_for_ms\": 0}')", "longer than zero"),
        ("receive_with('shop', 'e', '[]')", "a JSON object"),
        ("enqueue('mail', 'e', '{\"a\": 1.}')", "not JSON"),
        ("enqueue('mail', 'e', '[\"\\\\x\"]')", "not JSON"),
        ("enqueue_with('mail', 'e', '{}', JSON_OBJECT('recipient', REPEAT('x', 256)))", "the limit is 255"),
        ("post('gift', 'e', 'ana', 1.5)", "1.5, which is not a whole number"),
        ("post('gift', 'e', 'ana', '12abc')", "not a number"),
        ("post('gift', 'e', 'ana', 9223372036854775808)", "64 bits"),
        ("post_with('gift', 'e', 'ana', 1, '{\"expires_at_ms\": 1900000000}')", "the years 2000 to 9999"),
    ] {
        let error = app.run(&format!("CALL onceward_{call}")).await;
        assert!(error.starts_with("1644") && error.contains(cause), "{call}: {error}");
    }
}

async fn receive_needs_a_transaction_and_the_other_calls_make_their_own(fresh: Fresh) {
    let mut app = App::connect(&fresh.url).await;
    assert!(app.run("CALL onceward_receive('shop', 'e1')").await.contains("turn autocommit off"));
    assert_eq!(app.run("CALL onceward_post('gift', 'e1', 'ana', 5); ROLLBACK").await, "posted");
    assert_eq!(fresh.balance("ana").await, 5);
    assert_eq!(app.run("SET autocommit = 0; CALL onceward_receive('shop', 'e1'); ROLLBACK").await, "1");
    assert_eq!(app.run("CALL onceward_receive('shop', 'e1')").await, "1");
}

async fn a_call_that_fails_keeps_none_of_its_writes(fresh: Fresh) {
    let mut app = App::connect(&fresh.url).await;
    app.run("CALL onceward_post('gift', 'e1', 'ana', 9223372036854775807); CALL onceward_post('gift', 'e2', 'bo', 5)").await;
    for before in ["DO 0", "START TRANSACTION; CALL onceward_post('gift', 'e3', 'bo', 1)"] {
        // It fails at its last write.
        assert!(
            app.run(&format!("{before}; CALL onceward_transfer('send', 'e1', 'bo', 'ana', 1)"))
                .await
                .contains("64 bits")
        );
        assert_eq!(app.run("COMMIT; SELECT count(*) FROM onceward_entries WHERE type = 'send'").await, "0");
    }
    assert_eq!(fresh.balance("bo").await, 6);
}

async fn a_duplicate_is_known_however_the_client_counts_rows(fresh: Fresh) {
    for found_rows in [false, true] {
        let options = fresh.url.parse::<MySqlConnectOptions>().unwrap().found_rows(found_rows);
        let mut app = App(MySqlConnection::connect_with(&options).await.unwrap());
        let calls = format!(
            "START TRANSACTION; CALL onceward_receive('shop', {found_rows}); CALL onceward_post('gift', {found_rows}, 'ana', 5); \
            CALL onceward_enqueue('mail', {found_rows}, '{{}}'); COMMIT"
        );
        assert_eq!(
            [app.run(&calls).await, app.run(&calls).await],
            ["1 posted created", "0 duplicate duplicate"]
        );

        let db = Database::from(sqlx::MySqlPool::connect_with(options).await.unwrap());
        let consumer = Consumer::builder(&db, "rust").build(async |_: Tx, _: Event<i64>| Ok(())).unwrap();
        for expected in [Handled::Processed, Handled::Duplicate] {
            assert_eq!(consumer.handle(&Delivery::new(found_rows.to_string(), "5")).await.unwrap(), expected);
        }
    }
}

async fn a_payload_keeps_every_digit_and_is_compared_by_its_meaning(fresh: Fresh) {
    let payload = r#"{"id":123456789012345678901234567890,"rate":0.12345678901234567891}"#;
    let mut app = App::connect(&fresh.url).await;
    let mut enqueue =
        async |payload: &str| app.run(&format!("CALL onceward_enqueue('mail', 'e1', '{payload}')")).await;
    assert_eq!(enqueue(payload).await, "created");
    assert_eq!(fresh.admin.effect("mail:e1").await.unwrap().payload.unwrap().get(), payload);
    for is_cleared in [false, true] {
        if is_cleared {
            fresh.execute("CALL onceward__clear_payload(1)").await.unwrap();
            assert!(fresh.admin.effect("mail:e1").await.unwrap().payload.is_none());
        }
        assert_eq!(
            enqueue(r#"{ "rate": 0.12345678901234567891, "id": 123456789012345678901234567890 }"#).await,
            "duplicate"
        );
        assert_eq!(enqueue(&payload.replace("890,", "891,")).await, "conflict");
        assert_eq!(enqueue(&payload.replace("891}", "892}")).await, "conflict");
    }
}

async fn rusts_payloads_nest_as_deep_as_on_other_databases(fresh: Fresh) {
    let deep = (0..60).fold(serde_json::json!(1), |inner, _| serde_json::json!([inner]));
    for expected in [Enqueued::Created, Enqueued::Duplicate] {
        let effect = Effect::new("mail", "e1").json(&deep).unwrap();
        assert_eq!(outbox::enqueue_alone(&fresh.db, effect).await.unwrap(), expected);
    }
}

async fn no_time_follows_the_connections_zone(fresh: Fresh) {
    let mut app = App::connect(&fresh.url).await;
    app.run("SET time_zone = '+09:00'; CALL onceward_enqueue('mail', 'e1', '{}')").await;
    let due_at = fresh.admin.effect("mail:e1").await.unwrap().due_at.unwrap();
    assert!(std::time::SystemTime::from(due_at).elapsed().unwrap().as_secs() < 60);
    assert_eq!(
        app.run("SELECT TIMESTAMPDIFF(MINUTE, created_at, UTC_TIMESTAMP()) FROM onceward_effects").await,
        "0"
    );
}

async fn the_callers_last_insert_id_is_kept(fresh: Fresh) {
    let calls = "CREATE TABLE orders (id SERIAL) AUTO_INCREMENT = 700; START TRANSACTION; INSERT INTO orders VALUES (); \
        CALL onceward_enqueue('mail', 'e1', '{}'); CALL onceward_post('gift', 'e1', 'ana', 5); SELECT LAST_INSERT_ID()";
    assert_eq!(App::connect(&fresh.url).await.run(calls).await, "created posted 700");
}

async fn each_level_of_access_may_do_only_its_part(fresh: Fresh) {
    let writer = user(&fresh.url, "write").await;
    let mut connection = MySqlConnection::connect(&writer).await.unwrap();
    let mut tx = connection.begin().await.unwrap();
    assert_eq!(outbox::enqueue(&mut tx, Effect::new("mail", "e1")).await.unwrap(), Enqueued::Created);
    let _ = ledger::post(&mut tx, ledger::Entry::new("gift", "e1").credit("ana", 5)).await.unwrap();
    tx.commit().await.unwrap();
    let mut writer = App(connection);
    for sql in ["SELECT * FROM onceward_balances", "CALL onceward__post('gift', 'e2', 'ana', -9, NULL, TRUE)"]
    {
        assert!(writer.run(sql).await.contains("denied"), "{sql}");
    }

    let mut reader = App::connect(&user(&fresh.url, "read").await).await;
    assert_eq!(
        reader.run("CALL onceward_balance('ana'); SELECT state FROM onceward_effects").await,
        "5 pending"
    );
    assert!(reader.run("CALL onceward_post('gift', 'e2', 'ana', 5)").await.contains("denied"));

    let service = user(&fresh.url, "service").await;
    let db = Database::connect(&service).await.unwrap();
    Admin::new(&db).cancel_effect("mail:e1", &crate::support::operator()).await.unwrap();
    assert_eq!(Admin::new(&db).effects(&EffectFilter::default(), 0, MAX_PAGE).await.unwrap().len(), 1);
    assert!(App::connect(&service).await.run("DELETE FROM onceward_audit").await.contains("denied"));
}

async fn an_answer_of_eight_mebibytes_fits_in_a_packet(fresh: Fresh) {
    let answer = axum::routing::post(async || "x".repeat(8 << 20));
    let app =
        axum::Router::new().route("/", answer.layer(onceward::requests::IdempotencyLayer::new(&fresh.db)));
    for start in ["200 x", "200 replayed x"] {
        let answer = crate::setup::send(&app, "/", Some("k"), "").await;
        assert!(answer.starts_with(start) && answer.len() > 8 << 20, "{}", &answer[..answer.len().min(50)]);
    }
}
