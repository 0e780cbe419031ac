//! Verifying senders, and relaying their events.

use std::sync::{Arc, Mutex};

use axum::Router;
use base64::prelude::*;
use bytes::Bytes;
use hmac::{Hmac, KeyInit, Mac};
use http::{HeaderMap, StatusCode};
use serde_json::json;

use super::balance;
use crate::support::{Answer, Node, World, eventually, free_port, on_stores, post, serve_app};

on_stores!([sqlite]:
    each_scheme_takes_its_own_proof_and_no_other,
    an_unsigned_header_cannot_make_a_replay_new,
    each_item_of_a_batch_is_forwarded_under_an_id_and_a_key_of_its_own,
    the_intake_shares_the_gateways_port,
);
on_stores!([sqlite, postgres, mysql]: forward_relays_the_same_bytes_under_one_key_until_a_2xx);

const RULE: &str = r#"ledger = [{ type = "point", account = "user-100", amount = "1" }]"#;
const BODY: &str = r#"{"id":"evt_1"}"#;

fn mac(key: &str, text: &[u8]) -> Vec<u8> {
    Hmac::<sha2::Sha256>::new_from_slice(key.as_bytes())
        .unwrap()
        .chain_update(text)
        .finalize()
        .into_bytes()
        .to_vec()
}

fn proof(scheme: &str, key: &str, time: i64, body: &[u8]) -> Vec<(&'static str, String)> {
    let signed = |before: String| mac(key, &[before.as_bytes(), body].concat());
    match scheme {
        "standard-webhooks" => vec![
            ("webhook-id", "msg_1".into()),
            ("webhook-timestamp", time.to_string()),
            (
                "webhook-signature",
                format!("v1,AAAA v1,{}", BASE64_STANDARD.encode(signed(format!("msg_1.{time}.")))),
            ),
        ],
        "stripe" => vec![(
            "stripe-signature",
            format!("t={time},v1=00,v1={}", hex::encode(signed(format!("{time}.")))),
        )],
        "github" => vec![
            ("x-github-delivery", "d1".into()),
            ("x-hub-signature-256", format!("sha256={}", hex::encode(signed(String::new())))),
        ],
        _ => vec![("webhook-id", "b1".into()), ("authorization", format!("Bearer {key}"))],
    }
}

async fn send(node: &Node, consumer: &str, headers: Vec<(&str, String)>, body: &[u8]) -> Answer {
    let request = post(node.url("intake", &format!("/events/{consumer}"))).body(body.to_vec());
    Answer::to(headers.into_iter().fold(request, |request, (name, value)| request.header(name, value))).await
}

async fn each_scheme_takes_its_own_proof_and_no_other(world: World) {
    let schemes = ["standard-webhooks", "stripe", "github", "bearer"];
    let consumers = schemes.map(|scheme| {
        let secrets = if scheme == schemes[0] { ["whsec_bmV3", "whsec_b2xk"] } else { ["new", "old"] };
        format!("[consumers.{scheme}]\nprefix = {scheme:?}\nverify = {{ scheme = {scheme:?}, secret = {secrets:?} }}\n{RULE}\n")
    });
    world.configure(&format!("[intake]\nlisten = \"$ANY\"\n{}", consumers.concat()));
    let (node, body) = (world.serve().await, BODY.as_bytes());
    let now = jiff::Timestamp::now().as_second();
    for scheme in schemes {
        let mut unproven = vec![vec![], proof(scheme, "other", now, body)];
        if scheme != "bearer" {
            unproven.push(proof(scheme, "new", now, b"{}"));
        }
        if schemes[..2].contains(&scheme) {
            unproven.extend([now - 600, now + 600].map(|time| proof(scheme, "new", time, body)));
        }
        for headers in unproven {
            assert_eq!(
                send(&node, scheme, headers, body).await.summary(),
                "401 signature_invalid",
                "{scheme}"
            );
        }
        assert_eq!(
            send(&node, scheme, proof(scheme, "old", now, body), body).await.json()["result"],
            "processed"
        );
        assert_eq!(
            send(&node, scheme, proof(scheme, "new", now, body), body).await.json()["result"],
            "duplicate"
        );
    }
    assert_eq!((balance(&world).await, world.json(&["events", "list"]).await), (json!(4), json!([])));
}

async fn forward_relays_the_same_bytes_under_one_key_until_a_2xx(world: World) {
    let calls = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&calls);
    let receiver = Router::new().route(
        "/hooks",
        axum::routing::post(async move |headers: HeaderMap, body: Bytes| {
            let mut seen = seen.lock().unwrap();
            seen.push((headers, body));
            [StatusCode::BAD_REQUEST, StatusCode::INTERNAL_SERVER_ERROR, StatusCode::OK][seen.len() - 1]
        }),
    );
    let url = serve_app(receiver).await;
    world.configure(&format!(
        "[intake]\nlisten = \"$ANY\"\n[consumers.hooks]\nforward = \"{url}/hooks\"\nforward_key_ttl = \"1h\"\n\
         verify = {{ scheme = \"standard-webhooks\", secret = [\"whsec_bmV3\", \"whsec_b2xk\"] }}"
    ));
    let (node, body) = (world.serve().await, b"not  JSON\xff");
    let earlier = jiff::Timestamp::now().as_second() - 60;
    for result in ["processed", "duplicate"] {
        assert_eq!(
            send(&node, "hooks", proof("standard-webhooks", "old", earlier, body), body).await.json()["result"],
            result
        );
    }
    let state = async || world.json(&["effects", "show", "forward.hooks:msg_1"]).await["state"].clone();
    eventually("it is relayed", async || (state().await == "succeeded").then_some(())).await;

    let calls = calls.lock().unwrap();
    assert_eq!(calls.len(), 3);
    for (headers, relayed) in calls.iter() {
        let time: i64 = headers["webhook-timestamp"].to_str().unwrap().parse().unwrap();
        assert!(time > earlier && relayed == &body[..]);
        assert_eq!(headers["idempotency-key"], "forward.hooks:msg_1");
        assert!(
            proof("standard-webhooks", "new", time, body)[2]
                .1
                .ends_with(headers["webhook-signature"].to_str().unwrap())
        );
    }
}

async fn an_unsigned_header_cannot_make_a_replay_new(world: World) {
    let verify = r#"verify = { scheme = "standard-webhooks", secret = "whsec_bmV3" }"#;
    world.configure(&format!("[intake]\nlisten = \"$ANY\"\n[consumers.hooks]\n{verify}\n{RULE}"));
    let node = world.serve().await;
    let body = br#"{"specversion":"1.0","source":"/shop","id":"1","type":"paid"}"#;
    for (media_type, result) in
        [("application/cloudevents+json", "processed"), ("application/json", "duplicate")]
    {
        let mut headers = proof("standard-webhooks", "new", jiff::Timestamp::now().as_second(), body);
        headers.push(("content-type", media_type.into()));
        assert_eq!(send(&node, "hooks", headers, body).await.json()["result"], result);
    }
}

/// The receiver is a gateway, which takes keys of up to 255 bytes, before a consumer that goes by `ce-id`.
async fn each_item_of_a_batch_is_forwarded_under_an_id_and_a_key_of_its_own(world: World) {
    let intake = "[intake]\nlisten = \"$ANY\"";
    world.configure(&format!("{intake}\n[consumers.receiver]\nverify = 'none'\n{RULE}"));
    let receiver = world.serve().await;
    world.configure(&format!("[gateway]\nlisten = \"$ANY\"\nupstream = {:?}", receiver.url("intake", "")));
    let gateway = world.serve().await;
    let url = gateway.url("gateway", "/events/receiver");
    world.configure(&format!(
        "{intake}\n[consumers.rows]\nverify = 'none'\nitems = \"\"\nevent_id = \"{{{{ event.id }}}}\"\nforward = \"{url}\""
    ));
    let node = world.serve().await;

    let attributes = [("ce-specversion", "1.0"), ("ce-source", "/shop"), ("ce-id", "batch-1")];
    let rows = json!([{ "id": "a" }, { "id": "b" }, { "id": "가".repeat(40) }]).to_string();
    send(&node, "rows", attributes.map(|(name, value)| (name, value.into())).into(), rows.as_bytes()).await;
    eventually("each has earned a point", async || (balance(&world).await == 3).then_some(())).await;
}

async fn the_intake_shares_the_gateways_port(world: World) {
    let address = format!("127.0.0.1:{}", free_port());
    world.configure(&format!(
        "[gateway]\nlisten = \"{address}\"\nupstream = \"$SHOP\"\n[intake]\nlisten = \"{address}\"\n[consumers.own]\nverify = 'none'\n{RULE}"
    ));
    let node = world.serve().await;
    let id = || ("webhook-id", "1".to_owned());
    assert_eq!(
        send(&node, "own", vec![id(), ("origin", "http://page.example".into())], b"{}").await.status,
        403
    );
    assert_eq!(send(&node, "own", vec![id()], b"{}").await.json()["result"], "processed");
    assert_eq!(send(&node, "of-the-shop", vec![], b"{}").await.json()["object"], "charge");
    assert_eq!(world.sandbox.done().await, 1);
}
