use serde_json::json;
use sha2::{Digest, Sha256};

use super::*;
use crate::state::Intent;
use crate::{Entry, Service};

#[tokio::test]
async fn both_ports_serve_one_journal() {
    let sandbox = start().await;
    sandbox.shop("POST", "/orders?x=1").key("k").body("one").send().await;
    sandbox.provider("PUT", "/coupons").send().await;

    let heard = sandbox.shop("GET", "/_sandbox/journal").send().await;
    assert_eq!(serde_json::from_str::<Vec<Entry>>(&heard.body).unwrap(), sandbox.journal());
    let first = &heard.json()[0];
    let expected = json!({
        "number": 1, "at": first["at"], "service": "shop", "method": "POST", "path": "/orders?x=1",
        "key": "k", "recipient": null, "body": "one",
        "headers": {"content-length": "3", "idempotency-key": "k"},
    });
    assert_eq!(first, &expected);

    for (after, length) in [(0, 2), (1, 1), (9, 0)] {
        assert_eq!(sandbox.list(&format!("journal?after={after}")).await.len(), length);
        assert_eq!(sandbox.list(&format!("calls?after={after}")).await.len(), length);
    }
    assert_eq!(sandbox.shop("DELETE", "/_sandbox/journal").send().await.status, 204);
    assert_eq!(sandbox.journal(), []);
}

#[tokio::test]
async fn credentials_are_kept_only_as_digests() {
    let sandbox = start().await;
    for (name, value, scheme) in [
        ("authorization", "Bearer s3cret", "Bearer "),
        ("authorization", "s3cret", ""),
        ("proxy-authorization", "Basic czNjcmV0", "Basic "),
        ("cookie", "sid=s3cret; theme=dark", ""),
        ("x-api-key", "s3cret", ""),
        ("x-amz-security-token", "s3cret", ""),
    ] {
        sandbox.provider("POST", "/").header(name, value).send().await;
        let kept = &sandbox.journal().pop().unwrap().headers[name];
        assert_eq!(*kept, format!("{scheme}sha256:{}", hex::encode(Sha256::digest(value))));
    }
}

#[tokio::test]
async fn a_mistaken_control_call_never_acts() {
    let sandbox = start().await;
    for (method, path, status) in [
        ("POST", "/_sandbox/fault", 404),
        ("POST", "/_sandbox/journal", 405),
        ("GET", "/_sandbox/journal?after=x", 400),
    ] {
        assert_eq!(sandbox.shop(method, path).send().await.status, status, "{path}");
    }
    assert_eq!(sandbox.journal(), []);
}

#[tokio::test]
async fn a_bad_fault_is_refused_with_the_reason() {
    let sandbox = start().await;
    for (fields, reason) in [
        (r#""action":"fail","tiems":2"#, "unknown field `tiems`"),
        (r#""action":"explode""#, "unknown variant `explode`"),
        (r#""when":"after""#, "missing field `action`"),
        (r#""action":"fail","status":99"#, "`status`"),
        (r#""action":"fail","every":0"#, "`every`"),
        (r#""action":"fail","retry_after":"1\n""#, "`retry_after`"),
        (r#""action":"delay""#, "go together"),
        (r#""action":"delay","delay":"soon""#, "not a duration"),
        (r#""action":"delay","delay":"1h""#, "at most 10m"),
        (r#""action":"drop","saved":true"#, "`saved`"),
    ] {
        let fault = format!(r#"{{"service":"shop",{fields}}}"#);
        let heard = sandbox.shop("POST", "/_sandbox/faults").body(fault).send().await;
        assert_eq!(heard.status, 400);
        assert!(heard.body.contains(reason), "{}", heard.body);
    }
    assert!(sandbox.list("faults").await.is_empty());
}

#[tokio::test]
async fn a_full_journal_refuses_to_act_and_still_replays() {
    let sandbox = start().await;
    let done = sandbox.provider("POST", "/").key("done");
    done.send().await;
    sandbox.world.lock().journal.record(Intent {
        service: Service::Shop,
        method: "POST".to_owned(),
        path: "/".to_owned(),
        key: None,
        recipient: None,
        headers: Default::default(),
        // Zeroed pages that are never written take no memory.
        body: String::from_utf8(vec![0; 512 << 20]).unwrap(),
    });

    assert_eq!(sandbox.provider("POST", "/").key("new").send().await.status, 507);
    assert_eq!(done.send().await.status, 201);
    assert_eq!(sandbox.results().await, ["acted", "invalid", "replayed"]);
}
