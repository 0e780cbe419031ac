//! Endpoints that take no key, at a service that has keys elsewhere.

use serde_json::json;

use super::*;

on_stores!([sqlite]: a_lost_answer_is_not_repeated_where_the_key_is_ignored, squares_cancel_keeps_the_payments_key);
on_stores!(released [sqlite]: nor_if_a_released_node_took_the_endpoint_for_keyed);

const RESEND: &str = "url = '$PROVIDER/resend'\nstyle = 'resend'";

async fn a_lost_answer_is_not_repeated_where_the_key_is_ignored(world: World) {
    let endpoints = [
        ("resend", "path = '/broadcasts'"),
        ("resend", "path = '/{{ event_id }}'"),
        ("paypal", "path = '/v2/invoicing/invoices/i/send'"),
        ("square", "path = '/v2/payments/p/complete'"),
        ("adyen", "path = '/pal/servlet/Payout/v68/payout'"),
        ("toss", "path = '/v1/submall/s'\nmethod = 'PUT'"),
        ("ec2", "body = { Action = 'CreateSnapshot' }"),
    ];
    let sections = endpoints.iter().enumerate().map(|(row, (style, settings))| {
        format!(
            "[providers.p{row}]\nurl = '$PROVIDER/{style}'\nstyle = '{style}'\n\
             [effects.t{row}]\nprovider = 'p{row}'\n{settings}\nretry = {{ base = '10ms' }}\n"
        )
    });
    world.configure(&format!("[admin]\nlisten = '$ANY'\n{}", String::from_iter(sections)));
    assert!(format!("{:?}", world.run(&["check"]).await).contains("effects.t0 has no key and no lookup"));
    let node = world.serve().await;
    for row in 0..endpoints.len() {
        lose_next_answer(&world).await;
        enqueue(&node, &format!("t{row}"), "contacts", json!({})).await;
        assert_eq!(outcomes(&reaches(&node, &format!("t{row}:contacts"), "unknown").await), ["unknown"]);
        assert_eq!(world.sandbox.done().await, row + 1);
    }
}

async fn nor_if_a_released_node_took_the_endpoint_for_keyed(world: World) {
    world.configure(&config(RESEND, "path = '/broadcasts'"));
    let released = world.serve_released().await;
    fault(&world, "hang", "after", json!({})).await;
    enqueue(&released, "it", "e1", json!({})).await;
    world.sandbox.wait_for("journal", 1).await;
    released.kill().await;
    assert_eq!(reports(&world.serve().await, "it:e1", "takes no key").await["state"], "unknown");
    assert_eq!(world.sandbox.done().await, 1);
}

async fn squares_cancel_keeps_the_payments_key(world: World) {
    let node =
        serve(&world, "url = '$PROVIDER/square'\nstyle = 'square'", "path = '/v2/payments/cancel'").await;
    enqueue(&node, "it", "e1", json!({ "idempotency_key": "charge:order-7" })).await;
    assert_eq!(world.sandbox.wait_for("journal", 1).await[0]["key"], "charge:order-7");
}
