use futures_util::future::join_all;
use serde_json::json;

use super::*;

#[tokio::test]
async fn the_shop_charges_for_every_write() {
    let sandbox = start().await;
    let json = r#"{"amount":12000,"order":"A-1"}"#;
    let cases = [
        ("POST", json, json!(12000), json!("A-1")),
        ("PUT", json, json!(12000), json!("A-1")),
        ("PATCH", "amount=500&order=007", json!(500), json!("007")),
        ("DELETE", "", Value::Null, Value::Null),
        ("POST", "[1]", Value::Null, Value::Null),
    ];
    for (serial, (method, body, amount, order)) in (1..).zip(cases) {
        let heard = sandbox.shop(method, "/orders").key("same").body(body).send().await;
        let id = format!("ch_{serial}");
        let charge = json!({"id": id, "object": "charge", "amount": amount, "order": order});
        assert_eq!((heard.status, heard.json()), (201, charge));
    }
    assert_eq!(sandbox.shop("GET", "/orders").send().await.status, 404);
    assert_eq!(sandbox.journal().len(), 5);
}

#[tokio::test]
async fn the_shop_finds_the_first_charge_under_a_key() {
    let sandbox = start().await;
    let first = sandbox.shop("POST", "/").key(r#""a b""#).form("amount=1").send().await;
    sandbox.shop("POST", "/").key("a b").form("amount=2").send().await;

    let found = sandbox.shop("GET", "/lookup/a%20b").send().await;
    assert_eq!((found.status, found.body), (200, first.body));
    assert_eq!(sandbox.shop("GET", "/lookup/a").send().await.status, 404);
}

#[tokio::test]
async fn simultaneous_copies_act_once_only_where_keys_count() {
    for (path, key, acts) in [
        ("/coupons", Some("k"), 1),
        ("/barely", Some("k"), 1),
        ("/coupons", None, 50),
        ("/bare/coupons", Some("k"), 50),
    ] {
        let sandbox = start().await;
        let call = key.into_iter().fold(sandbox.provider("POST", path), Call::key);
        let answers = join_all((0..50).map(|_| call.send())).await;

        assert!(answers.iter().all(|heard| heard.status == 201));
        let replays = answers.iter().filter_map(|heard| heard.header("idempotent-replayed"));
        assert_eq!((sandbox.journal().len(), replays.count()), (acts, 50 - acts), "{path}");
    }
}

#[tokio::test]
async fn only_a_real_change_is_a_mismatch() {
    let sandbox = start().await;
    for (method, path, body, status) in [
        ("POST", "/a?x=1&y=2", r#"{"m":1,"n":2}"#, 201),
        ("POST", "/a?y=2&x=1", r#"{ "n": 2, "m": 1 }"#, 201),
        ("POST", "/a?x=1&y=2", r#"{"m":1,"n":3}"#, 422),
        ("POST", "/a?x=1&y=3", r#"{"m":1,"n":2}"#, 422),
        ("POST", "/b?x=1&y=2", r#"{"m":1,"n":2}"#, 422),
        ("PUT", "/a?x=1&y=2", r#"{"m":1,"n":2}"#, 422),
    ] {
        // As `curl -d` sends it: JSON that claims to be a form.
        for call in [
            sandbox.provider(method, path).key("json").body(body),
            sandbox.provider(method, path).key("curl").form(body),
        ] {
            assert_eq!(call.send().await.status, status, "{call:?}");
        }
    }
    assert_eq!(sandbox.journal().len(), 2);
}

#[tokio::test]
async fn the_provider_looks_up_its_own_operations() {
    let sandbox = start().await;
    sandbox.shop("POST", "/").body("evt-1 evt-9").send().await;
    sandbox.provider("POST", "/").key("coupon:evt-1").send().await;
    sandbox.provider("POST", "/bare/evt-2").send().await;
    sandbox.provider("POST", "/").body("evt-3").send().await;

    for (text, numbers) in
        [("n%3Aevt-1", &[2][..]), ("evt-2", &[3]), ("evt-3", &[4]), ("evt", &[2, 3, 4]), ("evt-9", &[])]
    {
        let all = sandbox.provider("GET", &format!("/lookup?contains={text}")).send().await.json();
        let found: Vec<_> = all["items"].as_array().unwrap().iter().map(|entry| &entry["number"]).collect();
        assert_eq!(json!(found), json!(numbers), "{text}");

        let first = sandbox.provider("GET", &format!("/bare/lookup/{text}")).send().await;
        assert_eq!(first.status, if numbers.is_empty() { 404 } else { 200 });
        assert_eq!(first.json()["number"], json!(numbers.first()));
    }
    for path in ["/lookup", "/lookup/", "/lookup?contains="] {
        assert_eq!(sandbox.provider("GET", path).send().await.status, 400, "{path}");
    }
}

#[tokio::test]
async fn an_oversized_body_is_refused() {
    let sandbox = start().await;
    let heard = sandbox.shop("POST", "/").body("x".repeat((32 << 20) + 1)).send().await;
    assert_eq!(heard.status, 413);
    assert_eq!(sandbox.results().await, ["invalid"]);
}
