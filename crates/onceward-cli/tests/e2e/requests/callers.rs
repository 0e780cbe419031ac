//! Whose key it is.

use std::sync::{Arc, Mutex};

use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

use super::summary;
use crate::support::{Answer, World, on_stores, serve_app};

on_stores!([sqlite, postgres, mysql, redis]: two_configured_callers_share_no_answer, a_refreshed_token_is_neither_run_nor_replayed);
on_stores!([sqlite]: a_cookie_can_name_the_caller, a_style_tells_apart_callers_that_have_no_api_key, only_a_verified_token_names_the_caller, published_keys_rotate, no_credential_is_stored_or_logged);

async fn two_configured_callers_share_no_answer(world: World) {
    world.gateway(r#"caller = { header = "X-User-Id" }"#);
    let node = world.serve().await;
    for (user, token, expected, charge) in [
        ("alice", "a", "201", "ch_1"),
        ("bob", "b", "201", "ch_2"),
        ("alice", "new", "201 replayed", "ch_1"),
        ("bob", "b", "201 replayed", "ch_2"),
    ] {
        let answer = Answer::to(world.purchase(&node).header("x-user-id", user).bearer_auth(token)).await;
        assert_eq!((&*answer.summary(), answer.json()["id"].as_str()), (expected, Some(charge)));
    }
    assert_eq!(summary(world.purchase(&node)).await, "400 caller_missing");
    // The upstream would not see a header that is named as hop-by-hop, so it names nobody.
    let hidden = world.purchase(&node).header("x-user-id", "alice").header("connection", "x-user-id");
    assert_eq!(summary(hidden).await, "400 caller_missing");
    assert_eq!(world.sandbox.done().await, 2);
}

async fn a_refreshed_token_is_neither_run_nor_replayed(world: World) {
    world.gateway("");
    let node = world.serve().await;
    assert_eq!(summary(world.purchase(&node).bearer_auth("old")).await, "201");
    let refreshed = Answer::to(world.purchase(&node).bearer_auth("new")).await;
    assert_eq!(refreshed.summary(), "409 credential_changed");
    assert!(refreshed.json()["detail"].as_str().unwrap().contains("`caller`"));
    assert_eq!(world.sandbox.done().await, 1);

    let strangers = world.keyed(&node, "/orders", "k").bearer_auth("stranger").json(&json!({ "amount": 5 }));
    assert_eq!(summary(strangers).await, "201");
}

async fn a_cookie_can_name_the_caller(world: World) {
    world.gateway(r#"caller = { cookie = "sid" }"#);
    let node = world.serve().await;
    for (cookies, expected) in [
        ("a=1; sid=s1", "201"),
        ("sid=s1; a=2", "201 replayed"),
        ("sid=s2", "201"),
        ("xsid=s1; sid=", "400 caller_missing"),
    ] {
        assert_eq!(summary(world.purchase(&node).header("cookie", cookies)).await, expected);
    }
}

async fn a_style_tells_apart_callers_that_have_no_api_key(world: World) {
    world.gateway(r#"style = "adyen""#);
    let node = world.serve().await;
    for (cookie, amount) in [("sid=alice", 1), ("sid=bob", 2)] {
        assert_eq!(summary(world.keyed(&node, "/", "k").header("cookie", cookie).json(&amount)).await, "201");
    }
}

async fn only_a_verified_token_names_the_caller(world: World) {
    let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
    world.write("issuer.pem", pair.public_key_pem());
    world.write("keys.json", json!({ "keys": [{ "kty": "oct", "kid": "1", "k": "c2hhcmVk" }] }).to_string());
    world.gateway(
        r#"caller = { jwt = { public_key_file = "issuer.pem", audience = "shop" } }
        [[gateway.routes]]
        path = "/secret"
        caller = { jwt = { secret = "shared", claim = "uid" } }
        [[gateway.routes]]
        path = "/set"
        caller = { jwt = { jwks_file = "keys.json" } }"#,
    );
    let node = world.serve().await;
    let issuer = (Algorithm::ES256, EncodingKey::from_ec_pem(pair.serialize_pem().as_bytes()).unwrap());
    let hmac = |secret: &str| (Algorithm::HS256, EncodingKey::from_secret(secret.as_bytes()).unwrap());
    let now = jsonwebtoken::get_current_timestamp();
    let claims =
        |user: &str, audience: &str, expiry: u64| json!({ "sub": user, "aud": audience, "exp": expiry });
    let table: [(_, _, Value, _); 12] = [
        ("/", issuer.clone(), claims("alice", "shop", now + 600), "201"),
        ("/", issuer.clone(), claims("alice", "shop", now + 900), "201 replayed"),
        ("/", issuer.clone(), claims("bob", "shop", now + 600), "201"),
        ("/", issuer.clone(), claims("alice", "shop", now - 600), "401 caller_missing"),
        ("/", issuer.clone(), claims("alice", "other", now + 600), "401 caller_missing"),
        ("/", issuer, json!({ "sub": "alice", "exp": now + 600 }), "401 caller_missing"),
        ("/", hmac(&pair.public_key_pem()), claims("alice", "shop", now + 600), "401 caller_missing"),
        ("/secret", hmac("shared"), json!({ "uid": 7, "exp": now + 600 }), "201"),
        ("/secret", hmac("guessed"), json!({ "uid": 7, "exp": now + 600 }), "401 caller_missing"),
        ("/set", hmac("shared"), claims("carol", "any", now + 600), "201"),
        ("/set", hmac("shared"), claims("carol", "any", now + 900), "201 replayed"),
        ("/set", hmac("shared"), claims("carol", "other", now + 600), "409 credential_changed"),
    ];
    for (row, (path, (algorithm, key), claims, expected)) in table.into_iter().enumerate() {
        let token = jsonwebtoken::encode(&Header::new(algorithm), &claims, &key).unwrap();
        assert_eq!(summary(world.keyed(&node, path, "k").bearer_auth(token)).await, expected, "row {row}");
    }
    assert_eq!(world.sandbox.done().await, 4);
}

async fn published_keys_rotate(world: World) {
    let [old, new] = ["old", "new"].map(|id| {
        let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap();
        let key = EncodingKey::from_ec_pem(pair.serialize_pem().as_bytes()).unwrap();
        let mut public = Jwk::from_encoding_key(&key, Algorithm::ES256).unwrap();
        public.common.key_id = Some(id.to_owned());
        let header = Header { kid: Some(id.to_owned()), ..Header::new(Algorithm::ES256) };
        let claims = json!({ "sub": "alice", "exp": jsonwebtoken::get_current_timestamp() + 600 });
        (json!({ "keys": [public] }).to_string(), jsonwebtoken::encode(&header, &claims, &key).unwrap())
    });
    let published = Arc::new(Mutex::new(String::new()));
    let served = Arc::clone(&published);
    let issuer = serve_app(axum::Router::new().fallback(async move || served.lock().unwrap().clone())).await;
    world.gateway(&format!("caller = {{ jwt = {{ jwks_url = '{issuer}/keys' }} }}"));
    let node = world.serve().await;
    for (row, (keys, token, expected)) in [
        ("down", &old.1, "503 upstream_unreachable"),
        (&old.0, &old.1, "201"),
        (&old.0, &new.1, "401 caller_missing"),
        (&new.0, &new.1, "201 replayed"),
        (&new.0, &old.1, "401 caller_missing"),
        ("down", &new.1, "201 replayed"),
    ]
    .into_iter()
    .enumerate()
    {
        keys.clone_into(&mut published.lock().unwrap());
        assert_eq!(summary(world.purchase(&node).bearer_auth(token)).await, expected, "row {row}");
    }
    node.reload().await;
    assert_eq!(summary(world.purchase(&node).bearer_auth(&new.1)).await, "201 replayed");
    assert_eq!(world.sandbox.done().await, 1);
}

async fn no_credential_is_stored_or_logged(world: World) {
    world.gateway("");
    let node = world.serve().await;
    world.shop_fault("after", "drop", json!({})).await;
    for key in ["unknown", "completed"] {
        let request = world.keyed(&node, "/orders?token=s3cret", key).bearer_auth("s3cret");
        Answer::to(request.header("cookie", "sid=s3cret").header("x-api-key", "s3cret")).await;
    }
    let files =
        ["onceward.db", "onceward.db-wal"].map(|name| std::fs::read(world.folder.path().join(name)).unwrap());
    let kept = String::from_utf8_lossy(&files.concat()).into_owned() + &node.log();
    assert!(kept.contains(&world.key("completed")) && !kept.contains("s3cret"));
}
