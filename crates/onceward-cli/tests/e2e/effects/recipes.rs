//! Runs the config and the effects of `docs/recipes.md` against the sandbox.

use serde_json::json;

use super::auth::TokenServer;
use super::*;

on_stores!([sqlite]: the_recipes_work);

fn samples(language: &str) -> Vec<String> {
    let page =
        std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/recipes.md")).unwrap();
    page.split("```").filter_map(|block| block.strip_prefix(language)).map(str::to_owned).collect()
}

async fn the_recipes_work(world: World) {
    world.configure(
        &format!("[admin]\nlisten = '$ANY'\n{}", samples("toml\n").concat()).replace("\"30s\"", "\"100ms\""),
    );
    let provider = world.sandbox.url("provider");
    let (bare, toss) = (format!("{provider}/bare"), format!("{provider}/toss"));
    let (smtp, (account, _)) = (world.sandbox.url("smtp"), TokenServer::start().await.service_account());
    let urls =
        [("POINTS_URL", &provider), ("ORDERS_URL", &provider), ("COUPONS_URL", &bare), ("FCM_URL", &bare)];
    let others = [("TOSS_URL", &toss), ("SMTP_URL", &smtp), ("FCM_KEY", &account)];
    let secrets =
        ["POINTS_TOKEN", "COUPONS_KEY", "SMTP_PASSWORD", "TOSS_SECRET_KEY"].map(|name| (name, "a-secret"));
    let variables = urls.into_iter().chain(others).map(|(name, value)| (name, value.as_str())).chain(secrets);
    let node = serve_with(&world, &Vec::from_iter(variables)).await;

    for path in ["/points", "/coupons", "/cancel"] {
        fault(&world, "drop", "after", json!({ "contains": path })).await;
    }
    for effect in samples("json\n") {
        assert_eq!(submit(&node, serde_json::from_str(&effect).unwrap()).await, 201);
    }
    let succeeded = async || {
        let page = Answer::to(get(node.url("admin", "/v1/effects?state=succeeded"))).await.json();
        (page["items"].as_array().unwrap().len() == 6).then_some(())
    };
    eventually("the five effects and the refund's result have succeeded", succeeded).await;

    let journal = world.sandbox.list("journal").await;
    assert_eq!(journal.len(), 6);
    for (place, text) in [
        ("/points", r#""points":120"#),
        ("/coupons", r#""reference":"coupon:evt-10042;""#),
        ("mina@example.com", "text/html"),
        ("/payments/pay_7/cancel", r#""cancelAmount":12000"#),
        ("/refunds", r#""refund_id":"txn_"#),
        ("messages:send", r#""token":"device-token""#),
    ] {
        let is_there = |entry: &&Value| format!("{} {}", entry["path"], entry["recipient"]).contains(place);
        let entry = journal.iter().find(is_there).unwrap_or_else(|| panic!("nothing reached {place}"));
        assert!(entry["body"].as_str().unwrap().contains(text), "{entry}");
    }
}
