//! What templates compute, as it reaches the ledger and the provider.

use serde_json::json;

use super::{balance, deliver};
use crate::support::{World, on_stores};

on_stores!([sqlite]:
    a_price_is_posted_and_sent_exactly,
    a_value_of_the_wrong_kind_rejects_the_event,
    a_template_that_could_never_run_is_refused_at_the_start,
    the_samples_take_back_what_they_gave,
);

fn config(rule: &str) -> String {
    format!(
        "[intake]\nlisten = '$ANY'\n[consumers.settlement]\nverify = 'none'\nevent_id = 'content'\n\
         [[consumers.settlement.ledger]]\ntype = 'point'\naccount = 'user-100'\n{rule}\n"
    )
}

async fn a_price_is_posted_and_sent_exactly(world: World) {
    world.configure(&config(
        r#"amount = "{{ (event.price | float * 100) | int }}"
        [[consumers.settlement.effects]]
        type = "charge"
        payload = { price = "{{ event.price | float }}" }
        [providers.cards]
        url = "$PROVIDER"
        [effects.charge]
        provider = "cards"
        body = { cents = "{{ payload.price * 100 }}", tax = "{{ payload.price * 0.1 }}" }"#,
    ));
    let node = world.serve().await;
    deliver(&node, r#"{"price":19.99}"#).await;
    deliver(&node, r#"{"price":"19.99"}"#).await;
    assert_eq!(balance(&world).await, 2 * 1999);
    for call in world.sandbox.wait_for("journal", 2).await {
        assert_eq!(call["body"], r#"{"cents":1999,"tax":1.999}"#);
    }
}

async fn a_value_of_the_wrong_kind_rejects_the_event(world: World) {
    world.configure(&config(
        "when = '{{ event.paid and event.total >= 50000 }}'\namount = '{{ event.amount * 10 }}'",
    ));
    let node = world.serve().await;
    for (paid, total, amount, cause) in [
        (json!(true), json!(50000), json!("5"), "`| number`"),
        (json!(true), json!("500"), json!(5), "no order"),
        (json!("false"), json!(50000), json!(5), "true or false"),
    ] {
        let answer = deliver(&node, json!({ "paid": paid, "total": total, "amount": amount })).await;
        assert!(
            answer.status == 400 && answer.json()["detail"].as_str().unwrap().contains(cause),
            "{answer:?}"
        );
    }
    deliver(&node, json!({ "paid": true, "total": 50000, "amount": 5 })).await;
    assert_eq!(balance(&world).await, 50);
}

async fn a_template_that_could_never_run_is_refused_at_the_start(world: World) {
    let lookup = "amount = 1\n[gateway]\nlisten = '$ANY'\nupstream = '$PROVIDER'\nlookup = { path = '/', found = 'yes' }";
    for (rule, cause) in [
        ("amount = '{{ event.a | rond }}'", "no filter `rond`"),
        ("amount = 1\nwhen = '{{ event.a is postive }}'", "no test `postive`"),
        ("amount = \"{{ event.get('a') }}\"", "no method `get`"),
        ("amount = 1\nwhen = 'event.a > 5'", "not a condition"),
        (lookup, "not a condition"),
        (
            "amount = 1\n[[consumers.settlement.effects]]\ntype = 'a'\npayload = 0.12345678901234567890",
            "exactly",
        ),
    ] {
        world.configure(&config(rule));
        for command in ["check", "serve"] {
            let refused = world.run(&[command]).await;
            assert!(refused.code == 2 && refused.stderr.contains(cause), "{command} {rule}: {refused:?}");
        }
    }
}

async fn the_samples_take_back_what_they_gave(world: World) {
    for (sample, text) in [
        ("init", include_str!("../../../src/commands/init.toml")),
        ("demo", include_str!("../../../src/commands/demo/onceward.toml")),
        ("manual", include_str!("../../../../../docs/events.md")),
    ] {
        world.configure(&config(text.lines().find(|line| line.starts_with("amount = ")).unwrap()));
        let node = world.serve().await;
        for (amount, expected) in [(12050, 120), (-12050, 0)] {
            let answer = deliver(&node, json!({ "sample": sample, "amount": amount })).await;
            assert_eq!(
                (&answer.json()["result"], balance(&world).await),
                (&json!("processed"), json!(expected))
            );
        }
    }
}
