//! Expiry, refunds, transfers and early reversals, through consumers, routes, commands and SQL.

use std::time::Duration;

use serde_json::{Value, json};
use sqlx::{Connection, PgConnection};

use super::select;
use super::sql::role;
use crate::support::{Answer, Node, World, get, on_stores, post};

on_stores!([sqlite, postgres, mysql]: the_shops_points_go_from_earning_to_expiry, an_export_is_safe_to_open, an_operator_lists_and_withdraws_early_reversals);
on_stores!([postgres]: a_role_with_no_rights_on_the_tables_makes_every_call);
on_stores!([sqlite]: a_rule_that_mixes_calls_is_an_error);
on_stores!(released [sqlite, postgres]: a_released_node_cannot_break_lots_refunds_or_decimals);

/// With a prefix, which the rules that name an earlier event must add too.
fn configure_shop(world: &World) {
    let example = include_str!("../../../../../examples/points/onceward.toml");
    world.configure(
        &example
            .replace("127.0.0.1:8081", "$ANY")
            .replace("127.0.0.1:8082", "$ANY")
            .replace("verify =", "prefix = 'shop'\nverify ="),
    );
}

async fn deliver(node: &Node, event: Value) -> Value {
    let answer = Answer::to(post(node.url("intake", "/events/shop")).json(&event)).await.json();
    answer.get("result").unwrap_or(&answer["code"]).clone()
}

async fn call(node: &Node, route: &str, body: Value) -> Answer {
    Answer::to(post(node.url("admin", &format!("/v1/ledger/{route}"))).json(&body)).await
}

async fn read(node: &Node, route: &str) -> Value {
    Answer::to(get(node.url("admin", &format!("/v1/ledger/{route}")))).await.json()
}

async fn the_shops_points_go_from_earning_to_expiry(world: World) {
    configure_shop(&world);
    let node = world.serve().await;
    let until = jiff::Timestamp::now() + Duration::from_secs(8);
    for (event, result) in [
        (json!({ "id": "r1", "kind": "returned", "order": "o1", "total": 2000 }), "event_rejected"),
        (json!({ "id": "o1", "kind": "paid", "member": "ana", "total": 12000 }), "processed"),
        (json!({ "id": "r1", "kind": "returned", "order": "o1", "total": 2000 }), "processed"),
        (json!({ "id": "r2", "kind": "returned", "order": "o1", "total": 11000 }), "refused"),
        (
            json!({ "id": "p1", "kind": "promotion", "member": "ana", "points": 50, "until": until }),
            "processed",
        ),
        (json!({ "id": "s1", "kind": "redeemed", "member": "ana", "points": 30 }), "processed"),
        (
            json!({ "id": "g1", "kind": "gift", "member": "ana", "friend": "bo", "points": 25, "note": "Hi" }),
            "processed",
        ),
        (
            json!({ "id": "g1", "kind": "gift", "member": "ana", "friend": "bo", "points": 25, "note": "Hello" }),
            "duplicate",
        ),
        (
            json!({ "id": "g1", "kind": "gift", "member": "ana", "friend": "cy", "points": 25, "note": "Hi" }),
            "conflict",
        ),
        (json!({ "id": "r3", "kind": "returned", "order": "o1", "total": 99 }), "processed"),
        (json!({ "id": "g2", "kind": "gift", "member": "cy", "friend": "bo", "points": 1 }), "refused"),
        (json!({ "id": "c2", "kind": "cancelled", "order": "o2" }), "processed"),
        (json!({ "id": "o2", "kind": "paid", "member": "bo", "total": 90000 }), "processed"),
    ] {
        assert_eq!(deliver(&node, event.clone()).await, result, "{event}");
    }
    let soon = read(&node, "expiring?within=1d").await;
    assert_eq!(
        [&soon["items"][0]["account"], &soon["items"][0]["remaining"], &soon["items"][1]],
        [&json!("bo"), &json!(20), &Value::Null]
    );
    let before = jiff::Timestamp::now().to_string();
    node.kill().await;
    tokio::time::sleep(until.duration_since(jiff::Timestamp::now()).try_into().unwrap_or_default()).await;

    assert_eq!(world.json(&["ledger", "balance", "bo"]).await["balance"], 5);
    for _ in ["before the expiry is written", "after"] {
        assert_eq!(
            world.json(&["ledger", "owed"]).await,
            json!([{ "unit": "points", "owed": 100, "accounts": 2, "debts": 0 }])
        );
        assert_eq!(world.json(&["ledger", "owed", "--at", &before]).await[0]["owed"], 120);
        assert_eq!(world.json(&["ledger", "statement", "bo"]).await[0]["origin"], "expiry");
    }
    let (node, mut lines, mut after) = (world.serve().await, Vec::new(), Some(String::new()));
    while let Some(place) = after {
        let page = read(&node, &format!("accounts/ana/statement?limit=2&after={place}")).await;
        let line = |line: &Value| {
            format!(
                "{} {} {} {}",
                line["origin"].as_str().unwrap(),
                line["amount"],
                line["balance"],
                line["memo"]
            )
        };
        lines.extend(page["items"].as_array().unwrap().iter().map(line));
        after = page["next"].as_str().map(str::to_owned);
    }
    assert_eq!(
        lines,
        [
            r#"transfer -25 95 "Hi""#,
            "post -30 120 null",
            "post 50 150 null",
            "refund -20 100 null",
            r#"post 120 120 "Order o1""#
        ]
    );
    assert_eq!(world.json(&["ledger", "verify"]).await["ok"], true);
}

async fn an_export_is_safe_to_open(world: World) {
    configure_shop(&world);
    let node = world.serve().await;
    let entry = json!({ "type": "earn", "event_id": "007", "account": "=1+1", "amount": 5, "memo": " @SUM(A1), \"민아\"" });
    assert_eq!(call(&node, "entries", entry).await.status, 200);
    world.order(&["ledger", "refund", "return", "1", "earn", "007", "2"]).await.json();
    let file = world.run(&["ledger", "export"]).await.stdout;
    assert_eq!(Answer::to(get(node.url("admin", "/v1/ledger/export"))).await.body, file);
    for part in [
        "\u{feff}id,at,",
        r#""'=1+1","points",5,"post","earn","'007""#,
        r#""' @SUM(A1), ""민아""""#,
        r#",-2,"refund""#,
    ] {
        assert!(file.contains(part), "{file}");
    }
    assert_eq!(
        world.run(&["ledger", "export", "--until", "2020-01-01T00:00Z"]).await.stdout.lines().count(),
        1
    );
}

async fn an_operator_lists_and_withdraws_early_reversals(world: World) {
    configure_shop(&world);
    let node = world.serve().await;
    assert_eq!(world.order(&["ledger", "reverse", "earn", "by-hand"]).await.code, 1);
    for id in ["kept", "withdrawn"] {
        assert_eq!(
            call(&node, "reverse", json!({ "type": "earn", "event_id": id })).await.json()["result"],
            "missing"
        );
    }
    assert_eq!(world.json(&["ledger", "early-reversals"]).await.as_array().unwrap().len(), 2);
    world.order(&["ledger", "withdraw", "earn", "withdrawn"]).await.json();
    for (id, result) in [("by-hand", "posted"), ("withdrawn", "posted"), ("kept", "reversed")] {
        let answer =
            call(&node, "entries", json!({ "type": "earn", "event_id": id, "account": "ana", "amount": 5 }))
                .await;
        assert_eq!((answer.status, &answer.json()["result"]), (200, &json!(result)));
    }
    assert_eq!(read(&node, "accounts/ana").await["balance"], 10);
    assert_eq!(world.order(&["ledger", "withdraw", "earn", "kept"]).await.code, 1);
}

async fn a_role_with_no_rights_on_the_tables_makes_every_call(world: World) {
    world.configure("");
    world.json(&["migrate"]).await;
    let mut app = PgConnection::connect(&role(&world, "write").await).await.unwrap();
    for (call, result) in [
        ("onceward.declare_unit('days', 1)", ""),
        (
            "onceward.post('leave', 'e1', 'ana', 15.5, unit => 'days', expires_at => now() + '1 year', memo => '2027')",
            "posted",
        ),
        ("onceward.post('leave', 'e1', 'ana', 15.50, unit => 'days')", "duplicate"),
        ("onceward.transfer('gift', 'e2', 'ana', 'bo', 2, unit => 'days')", "posted"),
        ("onceward.refund('back', 'e3', 'gift', 'e2', 0.5)", "posted"),
        ("onceward.reverse('leave', 'e4')", "missing"),
        ("onceward.post('leave', 'e4', 'bo', 1, 'days')", "reversed"),
        ("onceward.balance('ana', 'days')", "14"),
        ("onceward.exact_balance('bo', 'days')", "1.5"),
        (
            "SELECT (sum(exact_amount), count(amount), max(memo)) FROM onceward.ledger_entries",
            "(15.5,0,2027)",
        ),
        ("SELECT sum(remaining) FROM onceward.ledger_lots", "15.5"),
    ] {
        assert_eq!(select(&mut app, call).await.unwrap(), result, "{call}");
    }
    for (call, cause) in [
        ("onceward.balance('bo', 'days')", "exact_balance"),
        ("onceward.post('leave', 'e5', 'ana', 0.25, 'days')", "decimal places of days are 1"),
        ("onceward.post('leave', 'e5', 'ana', -1, expires_at => now())", "only a credit"),
        ("onceward.post('leave', 'e5', 'ana', 1, expires_at => 'infinity')", "leave it out for never"),
        ("onceward.transfer('gift', 'e5', 'ana', 'ana', 1)", "two different accounts"),
        ("onceward.transfer('gift', 'e5', 'ana', 'bo', -1)", "must be positive"),
        ("onceward.reverse('back', 'e3')", "a refund cannot be undone"),
        ("onceward.post_entry('leave', 'e5', 'ana', -99, 'days', NULL, NULL, true)", "permission denied"),
    ] {
        let error = select(&mut app, call).await.unwrap_err().to_string();
        assert!(error.contains(cause), "{call}: {error}");
    }
}

async fn a_rule_that_mixes_calls_is_an_error(world: World) {
    for (settings, rule, cause) in [
        ("", "account = 'a', to_account = 'b', amount = '1'", "a transfer takes no `account`"),
        ("", "of_type = 'earn', of_event_id = 'a'", "a refund needs `amount`"),
        ("window = '1h'", "account = 'a', amount = '1' }, { type = 'x', reverse = 'a'", "no window"),
    ] {
        world.configure(&format!("[intake]\n[consumers.c]\nverify = 'none'\nevent_id = 'content'\n{settings}\nledger = [{{ type = 'x', {rule} }}]"));
        let refusal = world.refusal(&["check"]).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
}

/// Whatever the released node does with a call, it either fails or does what this version would.
async fn a_released_node_cannot_break_lots_refunds_or_decimals(world: World) {
    let config = "admin.listen = '$ANY'\nintake.listen = '$ANY'\n[consumers.shop]\nevent_id = '{{ event.id }}'\n\
        ledger = [{ type = 'point', account = '{{ event.member }}', amount = '{{ event.points }}', unit = '{{ event.unit }}' }]";
    world.configure(config);
    let released = world.serve_released().await;
    world.configure(&format!("{config}\nverify = 'none'"));
    let node = world.serve().await;
    world.order(&["ledger", "declare-unit", "days", "--decimals", "1"]).await.json();
    for (route, body) in [
        (
            "entries",
            json!({ "type": "t", "event_id": "a", "account": "ana", "amount": 10, "expires_at": "2999-01-01T00:00Z" }),
        ),
        ("entries", json!({ "type": "t", "event_id": "b", "account": "bo", "amount": 10 })),
        ("refund", json!({ "type": "t", "event_id": "c", "of_type": "t", "of_event_id": "b", "amount": 4 })),
        ("entries", json!({ "type": "t", "event_id": "d", "account": "cy", "amount": 10, "unit": "days" })),
        ("reverse", json!({ "type": "point", "event_id": "cancelled" })),
    ] {
        call(&node, route, body).await;
    }
    for (id, member, points, unit, before) in [
        ("e", "ana", -3, "points", 10),
        ("f", "cy", -3, "days", 10),
        ("g", "di", 3, "days", 0),
        ("cancelled", "ed", 3, "points", 0),
    ] {
        let result =
            deliver(&released, json!({ "id": id, "member": member, "points": points, "unit": unit })).await;
        let moved = if result == "processed" && id != "cancelled" { points } else { 0 };
        assert_eq!(
            read(&node, &format!("accounts/{member}?unit={unit}")).await["balance"],
            before + moved,
            "{id}"
        );
    }
    let was_reversed =
        call(&released, "reverse", json!({ "type": "t", "event_id": "b" })).await.status == 200;
    assert_eq!(read(&node, "accounts/bo").await["balance"], if was_reversed { 0 } else { 6 });
    assert_eq!(
        read(&node, "expiring").await["items"][0]["remaining"],
        read(&node, "accounts/ana").await["balance"]
    );
    assert_eq!(world.json(&["ledger", "verify"]).await["ok"], true);
}
