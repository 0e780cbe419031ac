//! Tokens, roles and the audit log.

use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection, SqliteConnection};

use super::*;
use crate::support::{Store, on_stores};

on_stores!([sqlite, postgres, mysql]: a_resend_ordered_twice_sends_once_under_the_tokens_name);
// On MySQL grants do this, and the library's tests try them.
on_stores!([sqlite, postgres]: the_database_keeps_the_audit_log_append_only);
on_stores!([sqlite]: each_role_may_do_only_its_part, beyond_loopback_it_needs_long_tokens, init_writes_a_valid_config_once);

async fn each_role_may_do_only_its_part(world: World) {
    world.configure(&format!("{CONFIG}{TOKENS}"));
    let node = world.serve().await;
    let url = |path| node.url("admin", path);
    let effect = json!({ "type": "other", "event_id": "e", "payload": {} });
    for (secret, expected) in [
        ("", [200, 401, 401, 401, 401]),
        ("wrong", [200, 401, 401, 401, 401]),
        ("viewer-secret", [200, 200, 200, 403, 403]),
        ("app-secret", [200, 200, 200, 201, 403]),
        ("operator-secret", [200, 200, 200, 200, 200]),
    ] {
        let mut statuses = Vec::new();
        for request in [
            get(url("/readyz")),
            get(url("/metrics")),
            get(url("/v1/effects")),
            post(url("/v1/effects")).json(&effect),
            post(url("/v1/effects/other:e/cancel")).json(&json!({ "reason": "unwanted" })),
        ] {
            statuses.push(Answer::to(request.bearer_auth(secret)).await.status);
        }
        assert_eq!(statuses, expected, "{secret}");
    }
    let foreign = post(url("/v1/providers/texts/pause"))
        .bearer_auth("operator-secret")
        .header("origin", "https://page.example");
    assert_eq!(Answer::to(foreign.json(&json!({ "reason": "x" }))).await.summary(), "403 origin_forbidden");
}

async fn beyond_loopback_it_needs_long_tokens(world: World) {
    for (tokens, cause) in [("", "tokens are required"), (TOKENS, "at least 16")] {
        world.configure(&format!("[admin]\nlisten = '0.0.0.0:0'\n{tokens}"));
        let checked = world.run(&["check"]).await;
        assert!(checked.code == 2 && checked.stderr.contains(cause), "{checked:?}");
    }
}

async fn a_resend_ordered_twice_sends_once_under_the_tokens_name(world: World) {
    world.configure(&format!("{CONFIG}{TOKENS}"));
    let node = world.serve().await;
    enqueue(&node, "coupon", "e1").await;
    reaches(&node, "coupon:e1", "succeeded").await;

    let resend = |body| write(&node, "/v1/effects/coupon:e1/resend", body);
    assert_eq!(resend(json!({ "operator": "mina" })).await.status, 400);
    let order =
        || resend(json!({ "operator": "someone else", "reason": "the customer lost it", "generation": 1 }));
    let (first, second) = tokio::join!(order(), order());
    assert_eq!(first.status + second.status, 200 + 409);
    reaches(&node, "coupon:e1", "succeeded").await;
    assert_eq!(order().await.status, 409);

    let journal = world.sandbox.list("journal").await;
    assert_eq!(Vec::from_iter(journal.iter().map(|entry| &entry["key"])), ["coupon:e1", "coupon:e1~2"]);
    let audit = world.json(&["audit"]).await;
    let [row] = &audit.as_array().unwrap()[..] else { panic!("{audit}") };
    assert_eq!(
        ["operator", "action", "target", "reason"].map(|field| &row[field]),
        ["on-call", "effects.resend", "coupon:e1", "the customer lost it"]
    );
}

async fn the_database_keeps_the_audit_log_append_only(world: World) {
    world.configure(CONFIG);
    world.order(&["providers", "pause", "texts"]).await.json();
    let before = world.json(&["audit"]).await;
    let replace =
        "REPLACE INTO onceward.audit SELECT id, at, 'x', action, target, reason, detail FROM onceward.audit";
    let wipe = if world.store == Store::Sqlite { replace } else { "TRUNCATE onceward.audit" };
    for sql in ["UPDATE onceward.audit SET operator = 'x'", "DELETE FROM onceward.audit", wipe] {
        let error = match world.store {
            Store::Sqlite => SqliteConnection::connect(&world.database)
                .await
                .unwrap()
                .execute(AssertSqlSafe(sql.replace('.', "_")))
                .await
                .unwrap_err(),
            _ => PgConnection::connect(&world.database).await.unwrap().execute(sql).await.unwrap_err(),
        };
        assert!(error.to_string().contains("append-only"), "{sql}: {error}");
    }
    assert_eq!(world.json(&["audit"]).await, before);
}

async fn init_writes_a_valid_config_once(world: World) {
    assert_eq!([world.run(&["init"]).await.code, world.run(&["init"]).await.code], [0, 1]);
    assert_eq!(world.json(&["check"]).await["valid"], true);
    world.json(&["migrate"]).await;
    assert_eq!(world.json(&["status"]).await["attention"], json!([]));
    assert!(world.run(&["completions", "bash"]).await.stdout.contains("--keys-from"));
}
