//! Consumer settings that would lose or double events are refused.

use crate::support::{Answer, World, on_stores, post};

on_stores!([sqlite]: mistakes_are_named_without_their_secrets, a_brokers_consumer_cannot_be_posted_to, an_http_consumer_says_whom_it_trusts);

const POINT: &str = "ledger = [{ type = 'point', account = 'ana', amount = '1' }]";

/// One consumer, which trusts every sender unless its settings begin by saying otherwise.
fn configure(world: &World, settings: &str) {
    let is_stated = settings.starts_with("verify") || settings.starts_with("source");
    let verify = if is_stated { "" } else { "verify = 'none'" };
    world.configure(&format!("[consumers.a]\n{verify}\n{settings}"));
}

/// A proxy makes every sender look local, so loopback proves nothing.
async fn an_http_consumer_says_whom_it_trusts(world: World) {
    for listen in ["$ANY", "0.0.0.0:0"] {
        world.configure(&format!("[intake]\nlisten = '{listen}'\n[consumers.a]"));
        for command in ["check", "serve"] {
            let refused = world.run(&[command]).await;
            assert!(refused.code == 2 && refused.stderr.contains("verify = \"none\""), "{refused:?}");
        }
    }
}

async fn mistakes_are_named_without_their_secrets(world: World) {
    let kafka = |more: &str| {
        format!(r#"source = {{ kafka = {{ brokers = "127.0.0.1:1", topics = "t", group = "g", {more} }} }}"#)
    };
    let twin =
        |name| format!("[consumers.{name}]\nverify = 'none'\nsame_events_as = 'a'\nforward = '$SHOP'\n");
    let exposed = "[intake]\nlisten = \"0.0.0.0:0\"";
    let sharing = "effects = [{ type = \"mail\" }]\n[consumers.b]\nverify = 'none'\nprefix = \"b\"\neffects = [{ type = \"mail\" }]";
    for (settings, cause) in [
        ("verify = \"hunter2\"", "or verify = \"none\""),
        ("verify = { scheme = \"none\", secrt = \"hunter2\" }", "did you mean `secret`"),
        (sharing, "give each a prefix"),
        (&format!("{POINT}\n[consumers.b]\nverify = 'none'\n{POINT}"), "shares the entry type"),
        (&format!("prefix = 'b'\n{sharing}"), "give each a prefix"),
        (
            "forward = '$SHOP'\n[consumers.b]\nverify = 'none'\nsame_events_as = 'a'\nforward = '$SHOP'",
            "keep one forward",
        ),
        (&["b", "c"].map(twin).concat(), "keep one forward"),
        ("same_events_as = 'b'", "there is no [consumers.b]"),
        ("effects = [{ type = 'mail' }, { type = 'mail', payload = { n = 2 } }]", "would have one key"),
        (
            "ledger = [{ type = 'p', account = 'a', amount = '1' }, { type = 'p', when = '{{ event.vip }}', account = 'a', amount = '1' }]",
            "only once",
        ),
        ("items = '/rows'\nevent_id = \"{{ headers['x-batch'] }}\"", "gives every item the same id"),
        ("event_id = \"{{ headers['x-token'] | default('1') }}\"", "hidden from templates"),
        ("event_id = \"{{ headers['X-Id'] }}\"", "in lower case"),
        ("forward_key_ttl = '1h'", "need forward"),
        ("prefix = \"a.b\"", "letters"),
        ("event_id = \"eventId\"", "every event would have this one id"),
        ("effects = [{ type = \"a\", recipient = \"{{ evnt.id }}\" }]", "reads evnt.id, but has only event"),
        ("effects = [\"mail\"]", "expected a table"),
        ("items = \"/rows\"", "needs an event_id"),
        ("verify = { scheme = \"stripe\", secret = \"\" }", "empty"),
        ("verify = { scheme = \"standard-webhooks\", secret = \"hunter2!\" }", "base64"),
        ("source = { amqp = { url = \"http://u:hunter2@127.0.0.1\", queue = \"q\" } }", "amqp://"),
        (&kafka(r#"properties = { "enable.auto.offset.store" = "true" }"#), "could be lost"),
        (&kafka(r#"properties = { "sasl.passwrd" = "hunter2" }"#), "sasl.passwrd"),
    ] {
        configure(&world, settings);
        let checked = world.run(&["check"]).await;
        assert!(
            checked.code == 2 && checked.stderr.contains(cause) && !checked.stderr.contains("hunter2"),
            "{checked:?}"
        );
    }
    for settings in [
        format!("verify = {{ scheme = \"none\" }}\n{exposed}"),
        format!("prefix = \"a\"\n{sharing}"),
        format!("{POINT}\n[consumers.b]\nverify = 'none'\nsame_events_as = 'a'\n{POINT}"),
        kafka(r#"tls = true, sasl = { mechanism = "scram-sha-512", username = "u", password = "p" }"#),
    ] {
        configure(&world, &settings);
        assert_eq!(world.json(&["check"]).await["valid"], true);
    }
}

async fn a_brokers_consumer_cannot_be_posted_to(world: World) {
    let not_a_broker = world.sandbox.url("shop").replace("http", "amqp");
    world.configure(&format!("[intake]\nlisten = \"$ANY\"\n[consumers.a]\nsource = {{ amqp = {{ url = {not_a_broker:?}, queue = \"q\" }} }}"));
    let node = world.serve().await;
    assert_eq!(
        Answer::to(post(node.url("intake", "/events/a")).header("webhook-id", "1").body("{}")).await.status,
        404
    );
}
