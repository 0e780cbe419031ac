//! Metrics, traces, logs and health.

use std::collections::HashMap;

use sqlx::{Connection, Executor, PgConnection};
use tokio::process::Command;

use super::*;
use crate::support::{Finished, Relay, Store, on_stores};

on_stores!([sqlite, postgres, mysql]: the_six_metrics_are_exact_and_survive_a_restart, a_traceparent_reaches_the_provider);
on_stores!([sqlite]: json_logs_carry_the_key, the_alerts_and_the_dashboard_use_only_metrics_that_exist);
on_stores!([postgres]: an_outage_shows_in_readiness_and_the_scrape);

const MONITORING: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../monitoring");

async fn scrape(node: &Node) -> HashMap<String, f64> {
    let text = String::from_utf8(read(node, "/metrics").await.body.into()).unwrap();
    let samples = text.lines().filter(|line| !line.starts_with('#')).filter_map(|line| line.rsplit_once(' '));
    samples
        .map(|(name, value)| (name.replace('"', "").replace("onceward_", ""), value.parse().unwrap()))
        .collect()
}

async fn the_six_metrics_are_exact_and_survive_a_restart(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    let mut expected = [
        ("effect_requests_total{type=coupon}", 5),
        ("effect_requests_total{type=sms}", 1),
        ("effect_duplicate_skips_total{type=coupon}", 2),
        ("effect_duplicate_skips_total{consumer=shop}", 3),
        ("provider_conflicts_total{type=coupon}", 1),
        ("effects_failed_total{type=coupon}", 1),
        ("force_resends_total{type=coupon}", 1),
        ("effect_oldest_pending_age_seconds{type=coupon}", 0),
        ("effects{type=coupon,state=succeeded}", 2),
        ("effects{type=coupon,state=failed}", 1),
        ("effects{type=sms,state=unknown}", 1),
    ];
    let at_first = scrape(&node).await;
    assert!(expected.iter().all(|(name, _)| at_first.get(*name) == Some(&0.0)), "{at_first:?}");

    // Two calls, the second a replay; then one that is refused; then one that is sent and resent.
    lose_answer(&world, "provider").await;
    assert_eq!(
        [
            enqueue(&node, "coupon", "lost").await,
            enqueue(&node, "coupon", "lost").await,
            enqueue(&node, "coupon", "lost").await
        ],
        [201, 200, 200]
    );
    reaches(&node, "coupon:lost", "succeeded").await;
    world.sandbox.add_fault(json!({ "service": "provider", "action": "fail", "status": 400 })).await;
    enqueue(&node, "coupon", "refused").await;
    reaches(&node, "coupon:refused", "failed").await;
    if world.store == Store::Postgres {
        let mut other_process = PgConnection::connect(&world.database).await.unwrap();
        other_process
            .execute("SELECT onceward.enqueue('coupon', 'twice', '{}') FROM generate_series(1, 2)")
            .await
            .unwrap();
        expected[2].1 += 1;
    } else {
        enqueue(&node, "coupon", "twice").await;
    }
    reaches(&node, "coupon:twice", "succeeded").await;
    world.order(&["effects", "resend", "coupon:twice"]).await.json();
    reaches(&node, "coupon:twice", "succeeded").await;
    lose_answer(&world, "provider").await;
    let before = std::time::Instant::now();
    for _ in 0..4 {
        deliver(&node, json!({ "id": "evt-1", "points": 5, "sms": true })).await;
    }
    let after = std::time::Instant::now();
    reaches(&node, "sms:evt-1", "unknown").await;

    let check = async |node: &Node| {
        let at_least = after.elapsed().as_secs_f64();
        let samples = scrape(node).await;
        assert_eq!(expected.map(|(name, _)| (name, samples[name] as i32)), expected);
        let age = samples["effect_oldest_pending_age_seconds{type=sms}"];
        assert!(at_least - 0.01 <= age && age <= before.elapsed().as_secs_f64() + 0.01, "{age}");
    };
    check(&node).await;
    assert_eq!(scrape(&node).await["events_total{consumer=shop,result=duplicate}"], 3.0);
    node.kill().await;
    let node = world.serve().await;
    check(&node).await;
    // And once the rows have been folded into totals.
    let charted = async || {
        let minutes = read(&node, "/v1/history").await.json();
        (minutes["items"]
            .as_array()
            .unwrap()
            .iter()
            .map(|minute| minute["calls"].as_i64().unwrap())
            .sum::<i64>()
            == 6)
            .then_some(())
    };
    eventually("the chart has every call", charted).await;
    check(&node).await;
}

async fn a_traceparent_reaches_the_provider(world: World) {
    const TRACE: &str = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01";
    world.configure(CONFIG);
    let node = world.serve().await;
    let effect = |id| json!({ "type": "coupon", "event_id": id, "payload": {} });
    for (done, (url, body, trace)) in [
        (node.url("intake", "/events/shop"), json!({ "id": "e", "points": 1, "sms": true }), TRACE),
        (node.url("admin", "/v1/effects"), effect("traced"), TRACE),
        (node.url("admin", "/v1/effects"), effect("untraced"), "nonsense"),
        (node.url("gateway", "/"), json!({}), TRACE),
    ]
    .into_iter()
    .enumerate()
    {
        Answer::to(post(url).header("traceparent", trace).header("idempotency-key", "k").json(&body)).await;
        let journal = world.sandbox.wait_for("journal", done + 1).await;
        assert_eq!(journal[done]["headers"]["traceparent"].as_str(), (trace == TRACE).then_some(TRACE));
    }
}

async fn json_logs_carry_the_key(world: World) {
    world.configure(CONFIG);
    let node = Node::start(&mut world.command(&["serve", "--log-format", "json"])).await;
    make_trouble(&world, &node).await;
    let logged = async || {
        let lines =
            Vec::from_iter(node.log().lines().map(|line| serde_json::from_str::<Value>(line).unwrap()));
        let has = |pointer, key: &str| {
            lines.iter().any(|line| line.pointer(pointer).is_some_and(|found| found == key))
        };
        (has("/key", "sms:evt-1") && has("/span/key", "order-1") && has("/event_id", "evt-0")).then_some(())
    };
    eventually("each trouble is logged with its key", logged).await;
}

async fn an_outage_shows_in_readiness_and_the_scrape(mut world: World) {
    let relay = Relay::to(&world.database).await;
    world.database.clone_from(&relay.url);
    world.configure(CONFIG);
    let node = world.serve().await;
    assert_eq!(read(&node, "/readyz").await.status, 200);
    relay.cut();
    assert_eq!([read(&node, "/healthz").await.status, read(&node, "/readyz").await.status], [200, 503]);
    let samples = scrape(&node).await;
    assert!(
        samples["store_up{store=database}"] == 0.0
            && !samples.contains_key("effect_requests_total{type=sms}")
    );
}

async fn the_alerts_and_the_dashboard_use_only_metrics_that_exist(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    make_trouble(&world, &node).await;
    let samples = scrape(&node).await;
    for file in ["alerts.yml", "dashboard.json"] {
        let text = std::fs::read_to_string(format!("{MONITORING}/{file}")).unwrap();
        for name in text
            .split("onceward_")
            .skip(1)
            .map(|rest| rest.split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap())
        {
            // Only a consumer of a broker has these.
            assert!(
                matches!(name, "consumer_lag" | "consumer_stuck")
                    || samples.keys().any(|sample| sample.split('{').next() == Some(name)),
                "{file}: {name}"
            );
        }
    }
}

#[tokio::test]
#[ignore = "needs promtool"]
async fn promtool_passes_the_alerts_the_dashboards_queries_and_a_scrape() {
    let world = World::new(Store::Sqlite).await;
    world.configure(CONFIG);
    let node = world.serve().await;
    make_trouble(&world, &node).await;
    world.write("scrape", read(&node, "/metrics").await.body);
    let dashboard: Value =
        serde_json::from_slice(&std::fs::read(format!("{MONITORING}/dashboard.json")).unwrap()).unwrap();
    let queries = dashboard["panels"]
        .as_array()
        .unwrap()
        .iter()
        .filter_map(|panel| panel["targets"][0]["expr"].as_str());
    let rules = queries.enumerate().map(
        |(n, query)| json!({ "record": format!("q{n}"), "expr": query.replace("$__rate_interval", "5m") }),
    );
    world.write(
        "queries.yml",
        json!({ "groups": [{ "name": "dashboard", "rules": Vec::from_iter(rules) }] }).to_string(),
    );

    for arguments in [
        &["test", "rules", &format!("{MONITORING}/alerts.test.yml")][..],
        &["check", "rules", "queries.yml"],
        &["check", "metrics"],
    ] {
        let scrape = std::fs::File::open(world.folder.path().join("scrape")).unwrap();
        let finished =
            Finished::of(Command::new("promtool").args(arguments).current_dir(&world.folder).stdin(scrape))
                .await;
        assert_eq!(finished.code, 0, "{finished:?}");
    }
}
