//! An operator's "not applied" is about the attempts so far, and never about a later one.

use super::*;
use crate::support::{after_the_timeout, on_stores};

on_stores!([sqlite, postgres, mysql]: a_list_that_is_used_twice_sends_once, status_says_who_paused_a_provider,
    not_applied_is_refused_while_the_call_may_be_at_work, a_list_of_the_applied_covers_calls_that_still_hang);
on_stores!([sqlite]: an_export_settles_only_the_rows_with_the_chosen_status);
on_stores!([sqlite, postgres, mysql, redis]: a_request_is_released_only_as_the_operator_saw_it,
    one_callers_list_does_not_release_anothers_request, a_list_of_the_applied_waits_for_requests_that_hang);

async fn a_list_that_is_used_twice_sends_once(world: World) {
    world.configure(&CONFIG.replace("/bare\"", "/bare\"\ncircuit = { failures = 0 }\ntimeout = '2s'"));
    let node = world.serve().await;
    let unknown_after = async |attempts: u32| {
        let ask = async || {
            let effect = read(&node, "/v1/effects/sms:1").await.json();
            (effect["state"] == "unknown" && effect["attempts"] == attempts).then_some(())
        };
        eventually("it is unknown", ask).await;
        after_the_timeout().await
    };
    let lose_call = async || {
        world.sandbox.add_fault(json!({ "service": "provider", "when": "before", "action": "drop" })).await;
    };
    let resolve = async |which: &[&str]| {
        world.order(&[&["effects", "resolve", "--as", "not-applied"], which].concat()).await
    };
    world.write("absent.txt", "sms:1");

    lose_call().await;
    enqueue(&node, "sms", "1").await;
    let first_check = unknown_after(1).await;
    lose_call().await;
    resolve(&["sms:1"]).await.json();
    let second_check = unknown_after(2).await;
    assert_eq!(resolve(&["sms:1", "--as-of", &first_check]).await.code, 1);

    // This time the provider acts.
    lose_answer(&world, "provider").await;
    resolve(&["--keys-from", "absent.txt", "--as-of", &second_check]).await.json();
    unknown_after(3).await;
    for (which, code, cause) in [
        (&["--keys-from", "absent.txt"][..], 2, "give an as-of time"),
        (&["--type", "sms"], 2, "give an as-of time"),
        (&["sms:1", "--attempt", "2"], 1, "its last attempt is 3"),
        (&["sms:1"], 1, "has been sent since"),
        (&["--keys-from", "absent.txt", "--as-of", &second_check], 1, "may be at work until"),
        (&["sms:1", "--as-of", "2999-01-01T00:00Z"], 2, "in the future"),
    ] {
        let refused = resolve(which).await;
        assert!(refused.code == code && format!("{refused:?}").contains(cause), "{refused:?}");
    }
    for as_of in [Value::Null, json!(second_check)] {
        let mut order = json!({ "operator": "mina", "reason": "again", "as": "not-applied", "as_of": as_of });
        assert_eq!(write(&node, "/v1/effects/sms:1/resolve", order.clone()).await.summary(), "409 refused");
        order["filter"] = json!({ "type": "sms" });
        let step = write(&node, "/v1/effects/actions/resolve", order).await;
        match as_of {
            Value::Null => assert_eq!(step.status, 400),
            _ => assert_eq!(
                (&step.json()["done"], &step.json()["refused"][0]["key"]),
                (&json!([]), &json!("sms:1"))
            ),
        }
    }

    world.order(&["effects", "resolve", "sms:1", "--as", "applied"]).await.json();
    assert_eq!((world.sandbox.list("calls").await.len(), world.sandbox.done().await), (3, 1));
}

async fn status_says_who_paused_a_provider(world: World) {
    world.configure(CONFIG);
    for (action, operator, reason) in
        [("pause", "jun", "a drill"), ("resume", "jun", "done"), ("pause", "mina", "500s")]
    {
        world.json(&["providers", action, "texts", "--operator", operator, "--reason", reason]).await;
    }
    let said = world.run(&["status"]).await.stdout;
    assert!(
        said.contains("Paused by mina at ") && said.contains(": 500s") && !said.contains("jun"),
        "{said}"
    );
    let pause = async || world.json(&["status"]).await["providers"][0].get("pause").cloned().unwrap();
    assert_eq!(pause().await["operator"], "mina");
    world.order(&["providers", "resume", "texts"]).await.json();
    assert_eq!(pause().await, Value::Null);
}

async fn not_applied_is_refused_while_the_call_may_be_at_work(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    make_trouble(&world, &node).await;
    let now = jiff::Timestamp::now().to_string();
    for (records, key) in [("effects", "sms:evt-1"), ("requests", "order-1")] {
        for which in [&[key][..], &[key, "--as-of", &now], &["--state", "unknown", "--as-of", &now]] {
            let refused = world.order(&[&[records, "resolve", "--as", "not-applied"], which].concat()).await;
            assert!(
                refused.code == 1 && format!("{refused:?}").contains("read them after that"),
                "{refused:?}"
            );
        }
        let order = json!({ "operator": "mina", "reason": "not there", "as": "not-applied" });
        assert_eq!(
            write(&node, &format!("/v1/{records}/{key}/resolve"), order).await.summary(),
            "409 refused"
        );
    }
    assert_eq!(world.sandbox.list("calls").await.len(), 2);
}

async fn a_list_of_the_applied_covers_calls_that_still_hang(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    world.sandbox.add_fault(json!({ "service": "provider", "when": "after", "action": "hang" })).await;
    enqueue(&node, "sms", "1").await;
    world.sandbox.wait_for("journal", 1).await;
    assert_eq!(read(&node, "/v1/effects?in_doubt=true").await.json()["items"][0]["provider_key"], "sms:1");
    world.write("applied.txt", "sms:1");
    world.order(&["effects", "resolve", "--keys-from", "applied.txt", "--as", "applied"]).await.json();
    node.kill().await;
    assert_eq!(world.json(&["effects", "show", "sms:1"]).await["state"], "succeeded");
    assert_eq!(world.sandbox.done().await, 1);
}

async fn serve_gateway(world: &World) -> Node {
    let store =
        world.redis.as_ref().map_or(String::new(), |url| format!("store = '{url}'\naccept_lost_keys = true"));
    let settings = format!("upstream = \"$SHOP\"\ntimeout = '2s'\nscope = '{}'\n{store}", world.unique);
    world.configure(&CONFIG.replace("upstream = \"$SHOP\"", &settings));
    world.serve().await
}

/// Sends a request whose link breaks before or after the shop acts, and waits out its deadline.
async fn lose_request(world: &World, node: &Node, caller: &str, when: &str) -> String {
    world.sandbox.add_fault(json!({ "service": "shop", "when": when, "action": "drop" })).await;
    let request = post(node.url("gateway", "/")).header("idempotency-key", &world.unique).bearer_auth(caller);
    assert_eq!(Answer::to(request.body(caller.to_owned())).await.status, 502);
    after_the_timeout().await
}

async fn a_request_is_released_only_as_the_operator_saw_it(world: World) {
    let (node, path) = (serve_gateway(&world).await, format!("/v1/requests/{}", world.unique));
    let release = async |mut order: Value| {
        (order["operator"], order["reason"], order["as"]) =
            (json!("mina"), json!("not there"), json!("not-applied"));
        write(&node, &format!("{path}/resolve"), order).await.status
    };
    let first_check = lose_request(&world, &node, "ana", "before").await;
    let old_row = read(&node, &path).await.json();
    assert_eq!(release(json!({})).await, 200);

    lose_request(&world, &node, "ana", "after").await;
    for stale in [json!({ "attempt": old_row["attempt"] }), json!({ "as_of": first_check }), json!({})] {
        assert_eq!(release(stale).await, 409);
    }
    assert_eq!(world.order(&["requests", "resolve", &world.unique, "--as", "not-applied"]).await.code, 1);
    let row = read(&node, &path).await.json();
    assert_eq!((&row["state"], world.sandbox.done().await), (&json!("unknown"), 1));
    assert_eq!(release(json!({ "attempt": row["attempt"], "dry_run": true })).await, 200);
}

async fn one_callers_list_does_not_release_anothers_request(world: World) {
    let node = serve_gateway(&world).await;
    world.write("absent.txt", &world.unique);
    let release = async |as_of: &str| {
        world
            .order(&[
                "requests",
                "resolve",
                "--keys-from",
                "absent.txt",
                "--as",
                "not-applied",
                "--as-of",
                as_of,
            ])
            .await
    };
    release(&lose_request(&world, &node, "ana", "before").await).await.json();

    let refused = release(&lose_request(&world, &node, "bo", "after").await).await;
    assert!(refused.code == 1 && refused.stdout.contains("another caller's"), "{refused:?}");
    assert_eq!(world.json(&["requests", "show", &world.unique]).await["state"], "unknown");
}

async fn a_list_of_the_applied_waits_for_requests_that_hang(world: World) {
    let node = serve_gateway(&world).await;
    world.sandbox.add_fault(json!({ "service": "shop", "when": "after", "action": "hang" })).await;
    world.write("applied.txt", &world.unique);
    let request = || Answer::to(post(node.url("gateway", "/")).header("idempotency-key", &world.unique));
    let resolving = async {
        world.sandbox.wait_for("journal", 1).await;
        world.order(&["requests", "resolve", "--keys-from", "applied.txt", "--as", "applied"]).await.json()
    };
    tokio::join!(request(), resolving);
    assert_eq!((&*request().await.summary(), world.sandbox.done().await), ("409 already_done", 1));
}

async fn an_export_settles_only_the_rows_with_the_chosen_status(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    for id in ["1", "2", "3"] {
        lose_answer(&world, "provider").await;
        enqueue(&node, "sms", id).await;
        reaches(&node, &format!("sms:{id}"), "unknown").await;
    }
    let resolve = async |more: &[&str]| {
        world
            .order(&[&["effects", "resolve", "--as", "applied", "--keys-from", "export.csv"], more].concat())
            .await
    };
    for (export, cause) in [
        (&b"Key,Status\nsms:1,failed\nsms:2,failed\nsms:900,succeeded"[..], "--status"),
        (b",Key,Status\n0,sms:1,succeeded\n1,sms:2,failed", "--status"),
        (b"Report,Payments,2026-12-31\nid,Key,Status Code\n0,sms:1,200\n1,sms:2,500", "--status"),
        (
            b"Key,Ergebnis\nsms:1,Zugestellt\nsms:2,Fehlgeschlagen",
            "\"unrecognised\" (2); choose with --status",
        ),
        (b"Key,Paid\nsms:1,yes\nsms:2,no", "--status"),
        (b"\xc5\xb0,\xbb\xf3\xc5\xc2\nsms:1,\xbd\xc7\xc6\xd0", "UTF-8"),
        (b"No,Order\n1,ord-900\n2,ord-901", "name the column"),
    ] {
        world.write("export.csv", export);
        let unsure = resolve(&["--type", "sms"]).await;
        assert!(unsure.code == 2 && unsure.stderr.contains(cause), "{unsure:?}");
    }
    world.write("export.csv", "Key,Billing State,Status\nsms:1,CA,failed\nsms:1,CA,succeeded");
    let twice = resolve(&["--status", "failed"]).await;
    assert!(twice.stderr.contains("no matching row has the status"), "{twice:?}");

    world.write("export.csv", "Name;Key;Status\r\nana;sms:1;Sent\r\nbo;sms:2;Failed\r\ncy;staging:sms:3;Sent\r\ndi;sms:3~2;Sent\r\n");
    resolve(&["--status", "sent"]).await.json();
    let left = world.json(&["effects", "list", "--state", "unknown"]).await;
    assert_eq!(
        Vec::from_iter(left.as_array().unwrap().iter().map(|effect| &effect["key"])),
        ["sms:2", "sms:3"]
    );
}
