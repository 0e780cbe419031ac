//! Each authentication scheme, checked at the receiving end.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use hmac::{Hmac, KeyInit, Mac};
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::json;
use sha2::{Digest, Sha256};

use super::*;
use crate::support::serve_app;

on_stores!([sqlite]: fixed_credentials_arrive, a_token_is_shared_until_it_is_turned_down,
    a_service_account_signs_for_its_token, a_webhook_is_signed);

/// Gives out `token-1`, `token-2` … and keeps each request's form, with its `authorization`.
pub struct TokenServer {
    url: String,
    asked: Arc<Mutex<Vec<HashMap<String, String>>>>,
}

impl TokenServer {
    pub async fn start() -> Self {
        let asked = Arc::new(Mutex::new(Vec::new()));
        let kept = Arc::clone(&asked);
        let url =
            serve_app(axum::Router::new().fallback(async move |headers: http::HeaderMap, body: String| {
                let mut form: HashMap<_, _> = form_urlencoded::parse(body.as_bytes()).into_owned().collect();
                form.extend(
                    headers
                        .get("authorization")
                        .map(|it| ("authorization".into(), it.to_str().unwrap().into())),
                );
                let mut kept = kept.lock().unwrap();
                kept.push(form);
                axum::Json(json!({ "access_token": format!("token-{}", kept.len()), "expires_in": 3600 }))
            }))
            .await;
        Self { url: format!("{url}/token"), asked }
    }

    /// A new service account's JSON key, and its public key.
    pub fn service_account(&self) -> (String, String) {
        let pair = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
        let key = json!({ "client_email": "push@shop.test", "private_key": pair.serialize_pem(), "token_uri": self.url });
        (key.to_string(), pair.public_key_pem())
    }
}

/// Sends one effect, and returns the provider's entry for it.
async fn send(world: &World, node: &Node, event_id: &str) -> Value {
    enqueue(node, "it", event_id, json!({ "n": 1 })).await;
    reaches(node, &format!("it:{event_id}"), "succeeded").await;
    world.sandbox.list("journal").await.pop().unwrap()
}

#[track_caller]
fn assert_carries(entry: &Value, header: &str, value: &str) {
    assert!(
        entry["headers"][header].as_str().unwrap().ends_with(&hex::encode(Sha256::digest(value))),
        "{value}"
    );
}

async fn fixed_credentials_arrive(world: World) {
    for (id, auth, header, value) in [
        ("a", "bearer = 'sk'", "authorization", "Bearer sk"),
        (
            "b",
            "basic = { username = 'Aladdin', password = 'open sesame' }",
            "authorization",
            "Basic QWxhZGRpbjpvcGVuIHNlc2FtZQ==",
        ),
        ("c", "header = { name = 'X-API-Key', value = 'sk' }", "x-api-key", "sk"),
    ] {
        let node = serve(&world, &format!("{KEYED}\nauth = {{ {auth} }}"), "").await;
        assert_carries(&send(&world, &node, id).await, header, value);
        node.kill().await;
    }
}

async fn a_token_is_shared_until_it_is_turned_down(world: World) {
    let tokens = TokenServer::start().await;
    let auth = format!(
        "auth.oauth2 = {{ token_url = '{}', client_id = 'id', client_secret = 's', scope = 'pay' }}",
        tokens.url
    );
    let node = serve(&world, &format!("{BARE}\n{auth}"), "").await;
    for id in ["a", "b"] {
        assert_carries(&send(&world, &node, id).await, "authorization", "Bearer token-1");
    }
    fault(&world, "fail", "before", json!({ "status": 401 })).await;
    assert_carries(&send(&world, &node, "c").await, "authorization", "Bearer token-2");
    let expected =
        json!({ "grant_type": "client_credentials", "scope": "pay", "authorization": "Basic aWQ6cw==" });
    assert_eq!(json!(*tokens.asked.lock().unwrap()), json!([expected, expected]));
}

async fn a_service_account_signs_for_its_token(world: World) {
    let tokens = TokenServer::start().await;
    let (key, public) = tokens.service_account();
    world.write("account.json", key);
    let node = serve(&world, &format!("{BARE}\nauth.google = {{ key_file = 'account.json' }}"), "").await;
    assert_carries(&send(&world, &node, "a").await, "authorization", "Bearer token-1");

    let form = tokens.asked.lock().unwrap()[0].clone();
    assert_eq!(form["grant_type"], "urn:ietf:params:oauth:grant-type:jwt-bearer");
    let mut validation = Validation::new(Algorithm::RS256);
    validation.set_audience(&[&tokens.url]);
    let public = DecodingKey::from_rsa_pem(public.as_bytes()).unwrap();
    let claims = jsonwebtoken::decode::<Value>(&form["assertion"], &public, &validation).unwrap().claims;
    assert_eq!(claims["iss"], "push@shop.test");
}

async fn a_webhook_is_signed(world: World) {
    let auth = format!("auth.standard_webhooks = 'whsec_{}'", BASE64_STANDARD.encode("a signing key"));
    let entry = send(&world, &serve(&world, &format!("{BARE}\n{auth}"), "").await, "e.1").await;
    let header = |name: &str| entry["headers"][name].as_str().unwrap();
    let mut mac = Hmac::<Sha256>::new_from_slice(b"a signing key").unwrap();
    mac.update(format!("it:e%2E1.{}.{{\"n\":1}}", header("webhook-timestamp")).as_bytes());
    assert_eq!(
        header("webhook-signature"),
        format!("v1,{}", BASE64_STANDARD.encode(mac.finalize().into_bytes()))
    );
    assert_eq!(header("webhook-id"), "it:e%2E1");
}
