//! Erasure and retention. What is gone is judged by a dump of each store.

use std::time::Duration;

use axum::http::{StatusCode, Uri};
use serde_json::{Value, json};
use sqlx::{Connection, Executor, SqliteConnection};
use tokio::process::Command;

use super::{reaches, read, write};
use crate::support::{Answer, Finished, Node, Store, World, eventually, on_stores, post, serve_app};

on_stores!([sqlite, postgres, mysql, redis, cluster]: an_erased_text_is_in_no_store_and_repeats_are_still_duplicates);
on_stores!([sqlite, postgres, mysql]:
    a_recipient_or_an_event_is_erased_and_nobody_else,
    an_event_id_that_two_consumers_have_must_be_given_with_its_prefix,
    retention_clears_all_that_is_closed_on_a_node_that_serves_no_type,
    a_short_retention_leaves_alone_the_work_of_a_node_with_a_longer_one,
);
on_stores!(released [sqlite, postgres]: a_released_node_does_not_revive_what_is_erased);

const PHONE: &str = "010-5550-0123";

/// The provider repeats each payload in its answer, and refuses the type `bounced`.
async fn config(world: &World) -> String {
    let echo = serve_app(axum::Router::new().fallback(async |uri: Uri, body: String| {
        (if uri.path() == "/bounced" { StatusCode::UNPROCESSABLE_ENTITY } else { StatusCode::OK }, body)
    }))
    .await;
    let store = world.redis.as_ref().map(|url| format!("store = {url:?}\naccept_lost_keys = true"));
    format!(
        r#"
        admin.listen = "$ANY"
        intake.listen = "$ANY"
        providers.echo.url = "{echo}"
        effects.sms = {{ provider = "echo", on_finish = "report" }}
        effects.report = {{ provider = "echo" }}
        effects.bounced = {{ provider = "echo", path = "/bounced" }}

        [consumers.shop]
        verify = "none"
        prefix = "shop"
        event_id = "{{{{ event.id }}}}"
        ledger = [{{ type = "point", account = "{{{{ event.member }}}}", amount = "{{{{ event.points }}}}" }}]
        effects = [
            {{ type = "sms", recipient = "{{{{ event.member }}}}" }},
            {{ type = "bounced", recipient = "{{{{ event.member }}}}" }},
        ]

        [gateway]
        listen = "$ANY"
        upstream = "$SHOP"
        {}"#,
        store.unwrap_or_default()
    )
}

async fn deliver(node: &Node, id: &str, member: &str, points: Value, phone: &str) -> Value {
    let event = json!({ "id": id, "member": member, "points": points, "phone": phone });
    let request = post(node.url("intake", "/events/shop")).header("x-phone", phone).json(&event);
    Answer::to(request).await.json()["result"].clone()
}

/// Leaves a succeeded effect with its report, a failed effect, and a conflict.
async fn order(node: &Node, id: &str, member: &str, phone: &str) {
    assert_eq!(deliver(node, id, member, json!(5), phone).await, "processed");
    assert_eq!(deliver(node, id, member, json!(6), phone).await, "conflict");
    reaches(node, &format!("sms:shop.{id}:{member}"), "succeeded").await;
    reaches(node, &format!("bounced:shop.{id}:{member}"), "failed").await;
    let is_done = async || {
        let reports = read(node, "/v1/effects?type=report").await.json();
        reports["items"].as_array()?.iter().all(|report| report["state"] == "succeeded").then_some(())
    };
    eventually("the report is sent", is_done).await;
}

/// Cancels the failed effects, and dismisses the set-aside events.
async fn close_all(world: &World, events: u32) {
    world.order(&["effects", "cancel", "--state", "failed"]).await.json();
    for number in 1..=events {
        world.order(&["events", "dismiss", &number.to_string()]).await.json();
    }
}

async fn database_has(world: &World, text: &str) -> bool {
    if world.store == Store::MySql {
        return world.mysql_rows("%").await.iter().any(|row| String::from_utf8_lossy(row).contains(text));
    }
    let dump = if world.store == Store::Postgres {
        Finished::of(Command::new("pg_dump").arg(&world.database)).await.stdout
    } else {
        let copy = world.folder.path().join("dump.db");
        let _ = std::fs::remove_file(&copy);
        let mut connection = SqliteConnection::connect(&world.database).await.unwrap();
        connection.execute(sqlx::query("VACUUM INTO ?").bind(copy.to_str())).await.unwrap();
        String::from_utf8_lossy(&std::fs::read(copy).unwrap()).into_owned()
    };
    assert!(dump.contains("effect_keys"), "the dump failed");
    dump.contains(text) || dump.contains(&hex::encode(text))
}

async fn redis_has(world: &World, text: &str) -> bool {
    let search = "for _, key in ipairs(redis.call('KEYS', '*')) do
        if string.find(redis.call('TYPE', key).ok == 'string' and redis.call('GET', key) or key, ARGV[1], 1, true) then return 1 end
    end return 0";
    let mut answers = String::new();
    for server in world.redis.iter().flat_map(|url| url.split_once("//").unwrap().1.split(',')) {
        let url = format!("redis://{server}").replace("//:", "//default:");
        answers += &Finished::of(Command::new("redis-cli").args(["-u", &url, "EVAL", search, "0", text]))
            .await
            .stdout;
    }
    assert!(answers.lines().all(|answer| ["0", "1"].contains(&answer)), "{answers}");
    answers.contains('1')
}

async fn an_erased_text_is_in_no_store_and_repeats_are_still_duplicates(world: World) {
    // Other tests share the Redis servers.
    let phone = &format!("{PHONE}-{}", &world.unique[1..7]);
    world.configure(&config(&world).await);
    let (node, other_node) = (world.serve().await, world.serve().await);
    order(&node, "1", "ana", phone).await;
    deliver(&node, "2", "ana", json!(phone), phone).await;
    let purchase = async |node: &Node, name: &str, order: &str| {
        let request =
            post(node.url("gateway", "/")).header("idempotency-key", format!("{}-{name}", world.unique));
        Answer::to(request.json(&json!({ "order": order }))).await.summary()
    };
    assert_eq!(purchase(&node, "ana", phone).await, "201");
    assert_eq!(purchase(&node, "bo", "010-5550-0999").await, "201");
    let erase =
        async |flags: &[&str]| world.order(&[&["erase", "--containing", phone], flags].concat()).await;

    let preview = erase(&["--dry-run"]).await;
    let preview: Value = serde_json::from_str(&preview.stdout).unwrap();
    assert_eq!(preview["requests"], json!([format!("{}-ana", world.unique)]));
    assert_eq!(world.json(&["audit"]).await, json!([]));
    assert_eq!(redis_has(&world, phone).await, world.redis.is_some());
    for node in [&node, &other_node] {
        assert_eq!(purchase(node, "ana", phone).await, "201 replayed");
    }

    let first = erase(&[]).await;
    assert_eq!(purchase(&other_node, "ana", phone).await, "409 already_done");
    assert_eq!((first.code, serde_json::from_str::<Value>(&first.stdout).unwrap()), (1, preview.clone()));
    let states = Vec::from_iter(preview["unsettled"].as_array().unwrap().iter().map(|left| &left["state"]));
    assert_eq!(states, ["failed", "conflict", "rejected"]);
    assert!(read(&node, "/v1/effects/bounced:shop.1:ana").await.json()["payload"].is_object());
    assert!(database_has(&world, phone).await);

    close_all(&world, 2).await;
    assert_eq!(erase(&[]).await.json()["unsettled"], json!([]));
    assert!(!database_has(&world, phone).await && !redis_has(&world, phone).await);
    assert_eq!(deliver(&node, "1", "ana", json!(5), phone).await, "duplicate");
    assert_eq!(purchase(&node, "ana", phone).await, "409 already_done");
    assert_eq!(purchase(&node, "bo", "010-5550-0999").await, "201 replayed");
    assert_eq!(world.sandbox.done().await, 2);
    assert_eq!(read(&node, "/v1/ledger/accounts/ana").await.json()["balance"], 5);
    assert_eq!(
        write(&node, "/v1/events/2/retry", json!({ "operator": "a", "reason": "b" })).await.status,
        409
    );
    let told = world.run(&["erase", "--containing", phone, "--operator", "mina", "--reason", phone]).await;
    assert!(told.stderr.contains("leave the text out") && !database_has(&world, phone).await, "{told:?}");
}

async fn a_recipient_or_an_event_is_erased_and_nobody_else(world: World) {
    world.configure(&config(&world).await);
    let node = world.serve().await;
    let people = [("1", "ana", "010-1111"), ("2", "bo", "010-2222"), ("3", "cy", "010-3333")];
    for (id, member, phone) in people {
        order(&node, id, member, phone).await;
    }
    close_all(&world, 3).await;
    for (flags, kept) in
        [(["--recipient", "ana"], [false, true, true]), (["--event-id", "2"], [false, false, true])]
    {
        world.order(&[&["erase"], &flags[..]].concat()).await.json();
        for ((.., phone), kept) in people.into_iter().zip(kept) {
            assert_eq!(database_has(&world, phone).await, kept, "{phone} after {flags:?}");
        }
    }
}

async fn an_event_id_that_two_consumers_have_must_be_given_with_its_prefix(world: World) {
    let other =
        "[consumers.crm]\nverify = 'none'\nprefix = 'crm'\nevent_id = '1'\neffects = [{ type = 'sms' }]";
    world.configure(
        &format!("{}\n{other}", config(&world).await)
            .replace("event_id = '1'", "event_id = '{{ event.id }}'"),
    );
    let node = world.serve().await;
    order(&node, "1", "ana", PHONE).await;
    Answer::to(post(node.url("intake", "/events/crm")).json(&json!({ "id": 1 }))).await;
    let unsure = world.order(&["erase", "--event-id", "1"]).await;
    assert!(unsure.code != 0 && unsure.stderr.contains("crm.1 or shop.1"), "{unsure:?}");
    assert!(read(&node, "/v1/effects/sms:shop.1:ana").await.json()["payload"].is_object());
}

async fn retention_clears_all_that_is_closed_on_a_node_that_serves_no_type(world: World) {
    world.configure(&format!("retention = '5s'\n{}", config(&world).await));
    let node = world.serve().await;
    order(&node, "1", "ana", PHONE).await;
    deliver(&node, "2", "ana", json!(PHONE), PHONE).await;
    close_all(&world, 2).await;
    order(&node, "3", "bo", "010-2222").await;
    node.kill().await;
    assert!(database_has(&world, PHONE).await);

    world.configure("retention = '5s'\ngateway = { listen = '$ANY', upstream = '$SHOP' }");
    let _node = world.serve().await;
    let is_cleared = async |arguments: &[&str]| !world.json(arguments).await.to_string().contains("010-");
    eventually("the last closed effect is cleared", async || {
        is_cleared(&["effects", "show", "sms:shop.3:bo"]).await.then_some(())
    })
    .await;
    eventually("the dump has no phone number", async || (!database_has(&world, PHONE).await).then_some(()))
        .await;
    assert!(!is_cleared(&["effects", "show", "bounced:shop.3:bo"]).await);
    assert!(!is_cleared(&["events", "show", "3"]).await);
}

async fn a_short_retention_leaves_alone_the_work_of_a_node_with_a_longer_one(world: World) {
    world.configure(&config(&world).await);
    let node = world.serve().await;
    order(&node, "1", "ana", PHONE).await;
    close_all(&world, 1).await;
    world.configure("retention = '1ms'\nadmin.listen = '$ANY'");
    let _hasty = world.serve().await;
    tokio::time::sleep(Duration::from_secs(5)).await;
    assert!(read(&node, "/v1/effects/sms:shop.1:ana").await.json()["payload"].is_object());
    assert_eq!(read(&node, "/v1/events/1").await.json()["cleared"], false);
}

async fn a_released_node_does_not_revive_what_is_erased(world: World) {
    let config = config(&world).await.replace("prefix = \"shop\"", "");
    let tokens = "admin.tokens = [{ name = 'mina', role = 'operator', secret = 'operator-secret' }]";
    world.configure(&format!("{tokens}\n{}", config.replace("verify = \"none\"", "")));
    let released = world.serve_released().await;
    world.configure(&format!("{tokens}\n{config}"));
    let node = world.serve().await;
    assert_eq!(deliver(&released, "1", "ana", json!(5), PHONE).await, "processed");
    deliver(&released, "2", "ana", json!(PHONE), PHONE).await;
    reaches(&node, "sms:1:ana", "succeeded").await;
    reaches(&node, "bounced:1:ana", "failed").await;
    close_all(&world, 1).await;
    let erase = async || (world.order(&["erase", "--containing", PHONE]).await.code == 0).then_some(());
    eventually("the report is sent and erased too", erase).await;

    for path in ["/v1/effects/sms:1:ana/resend", "/v1/events/1/retry"] {
        let order = if path.ends_with("resend") {
            json!({ "reason": "a", "generation": 1 })
        } else {
            json!({ "reason": "a" })
        };
        assert!(write(&released, path, order).await.status >= 409, "{path}");
    }
    assert_eq!(deliver(&released, "1", "ana", json!(5), PHONE).await, "duplicate");
    assert_eq!(read(&node, "/v1/effects/sms:1:ana").await.json()["attempts"], 1);
    assert_eq!(read(&node, "/v1/events/1").await.json()["state"], "dismissed");
    assert!(!database_has(&world, PHONE).await);
}
