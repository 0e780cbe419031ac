//! Resource locks.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use axum::Router;
use axum::extract::Path;
use futures_util::future::join_all;
use http::HeaderMap;
use serde_json::json;

use super::{retry_past, summary};
use crate::support::{Node, World, eventually, on_stores, post, serve_app};

on_stores!([sqlite, postgres, mysql, redis]:
    withdrawals_on_one_account_never_overlap_while_others_run,
    a_busy_lock_releases_the_waiters_key_and_lets_replays_through,
    an_unknown_request_keeps_its_lock_until_its_deadline,
    a_kill_while_waiting_for_a_lock_leaves_no_doubt,
);

fn route(settings: &str) -> String {
    format!(
        "[[gateway.routes]]\npath = \"/accounts/{{id}}/withdrawals\"\nlock = \"account:{{{{ id }}}}\"\n{settings}"
    )
}

fn path(world: &World, account: &str) -> String {
    format!("/accounts/{}/withdrawals", world.key(account))
}

/// Each withdrawal's start, end and fence, by account.
type Visits = Arc<Mutex<HashMap<String, Vec<(Instant, Instant, i64)>>>>;

async fn withdrawals_on_one_account_never_overlap_while_others_run(world: World) {
    let (visits, meeting) = (Visits::default(), Arc::new(tokio::sync::Barrier::new(4)));
    let seen = Arc::clone(&visits);
    let withdraw = async move |Path(account): Path<String>, headers: HeaderMap| {
        let (start, fence) = (Instant::now(), headers["onceward-fence"].to_str().unwrap().parse().unwrap());
        if !seen.lock().unwrap().contains_key(&account) {
            // This passes only if all four accounts are at the upstream at once.
            meeting.wait().await;
        }
        tokio::time::sleep(Duration::from_millis(20)).await;
        seen.lock().unwrap().entry(account).or_default().push((start, Instant::now(), fence));
    };
    let upstream =
        serve_app(Router::new().route("/accounts/{id}/withdrawals", axum::routing::post(withdraw))).await;
    world.gateway_to(&upstream, &route(r#"wait = "50s""#));
    let (first, second) = tokio::join!(world.serve(), world.serve());

    let accounts = ["hot"; 20].into_iter().chain(["a", "b", "c"]).enumerate();
    let keyed = accounts
        .map(|(n, account)| world.keyed([&first, &second][n % 2], &path(&world, account), &n.to_string()));
    // A lock needs no key, and a client cannot choose its fence.
    let unkeyed = post(first.url("gateway", &path(&world, "h%6Ft"))).header("onceward-fence", "1");
    assert!(join_all(keyed.chain([unkeyed]).map(summary)).await.iter().all(|answer| answer == "200"));

    let hot = visits.lock().unwrap().remove(&world.key("hot")).unwrap();
    assert_eq!(hot.len(), 21);
    assert!(
        hot.is_sorted_by(
            |(_, end, fence), (next_start, _, next_fence)| end < next_start && fence < next_fence
        )
    );
}

async fn a_busy_lock_releases_the_waiters_key_and_lets_replays_through(world: World) {
    world.gateway(&route(r#"wait = "100ms""#));
    let node = world.serve().await;
    let withdrawal = |key| world.keyed(&node, &path(&world, "a"), key);
    assert_eq!(summary(withdrawal("done")).await, "201");
    world.shop_fault("after", "hang", json!({})).await;
    let holder = tokio::spawn(summary(withdrawal("holder")));
    world.sandbox.wait_for("journal", 2).await;

    assert_eq!(summary(withdrawal("waiter")).await, "409 resource_locked");
    assert_eq!(summary(withdrawal("holder")).await, "409 in_flight");
    assert_eq!(summary(withdrawal("done")).await, "201 replayed");
    world.sandbox.clear_faults().await;
    assert_eq!((&*holder.await.unwrap(), &*summary(withdrawal("waiter")).await), ("201", "201"));
}

async fn an_unknown_request_keeps_its_lock_until_its_deadline(world: World) {
    world.gateway(&route("wait = \"100ms\"\ntimeout = \"3s\""));
    let node = world.serve().await;
    let withdrawal = |key| world.keyed(&node, &path(&world, "a"), key);
    world.shop_fault("after", "drop", json!({})).await;
    let start = Instant::now();
    assert_eq!(summary(withdrawal("lost")).await, "502 outcome_unknown");

    assert_eq!(retry_past(&["409 resource_locked"], withdrawal("next")).await.summary(), "201");
    assert!(start.elapsed() >= Duration::from_secs(3));
    assert_eq!(summary(withdrawal("lost")).await, "502 outcome_unknown");
}

async fn a_kill_while_waiting_for_a_lock_leaves_no_doubt(world: World) {
    world.gateway(&route(r#"wait = "50s""#));
    let (doomed, survivor) = tokio::join!(world.serve(), world.serve());
    let withdrawal = |node: &Node, account, key| world.keyed(node, &path(&world, account), key);
    world.shop_fault("after", "hang", json!({ "times": 2 })).await;
    tokio::spawn(withdrawal(&survivor, "a", "holder").send());
    tokio::spawn(withdrawal(&doomed, "b", "running").send());
    world.sandbox.wait_for("journal", 2).await;
    tokio::spawn(withdrawal(&doomed, "a", "waiting").send());
    let shown =
        async || (world.run(&["requests", "show", &world.key("waiting")]).await.code == 0).then_some(());
    eventually("the waiter has its key", shown).await;
    doomed.kill().await;
    world.sandbox.clear_faults().await;

    assert_eq!(retry_past(&["409 in_flight"], withdrawal(&survivor, "a", "waiting")).await.summary(), "201");
    assert_eq!(
        retry_past(&["409 in_flight"], withdrawal(&survivor, "b", "running")).await.summary(),
        "502 outcome_unknown"
    );
    assert_eq!(world.sandbox.done().await, 3);
}
