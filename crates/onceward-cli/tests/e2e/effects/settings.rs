//! What `check` says about providers and effects.

use super::*;

on_stores!([sqlite]: a_bad_setting_is_named, hazards_are_named);

async fn a_bad_setting_is_named(world: World) {
    let with = |more: &str| format!("{BARE}\n{more}");
    for (provider, effect, expected) in [
        (with("style = 'strype'"), "", "use one of ietf, stripe"),
        (with("rate = '0/s'"), "", "is not a rate"),
        (with("key_ttl = '1h'"), "", "key_ttl needs a key"),
        (with("concurrency = 0"), "", "from 1 to 4096"),
        (with("auth.bearer = ''"), "", "a credential is empty"),
        (with("auth.google = { key = '{}' }"), "", "client_email"),
        (with("style = 'square'"), "method = 'GET'", "key in a JSON body"),
        (with(""), "headers = { Host = 'x' }", "belongs to the connection"),
        (with(""), "path = '/{{ event.id }}'", "reads event.id"),
        (with(""), "retry_when = 'response.status == 500'", "is not a condition"),
        (with(""), r#"body = '{"a": "{{ payload.a }}"}'"#, "write body as a table"),
        (with(""), "money = true\non_unknown = 'repeat'", "moves money"),
        (with(""), "on_finish = 'it'", "cycle"),
        ("url = '$SMTP'".into(), "path = '/x'", "only for HTTP"),
        ("url = '$SMTP'".into(), "body = { from = 'a', to = 'b', text = 'c' }", "subject is missing"),
        ("url = 'smtp://u:p@mail.invalid'\nstarttls = false".into(), "", "needs TLS"),
    ] {
        world.configure(&config(&provider, effect));
        let checked = world.run(&["check"]).await;
        assert!(checked.code == 2 && checked.stderr.contains(expected), "{expected}: {checked:?}");
    }
}

async fn hazards_are_named(world: World) {
    let styled = |more: &str| format!("url = '$PROVIDER'\n{more}");
    for (provider, effect, expected) in [
        (styled(""), "", "no key and no lookup"),
        (styled("style = 'square'"), "", "key_ttl of 1h is assumed"),
        (styled("style = 'stripe'\nkey_ttl = '2d'"), "", "may act twice"),
        (styled("style = 'bigquery'\ntimeout = '1m'"), "", "uses up its key_ttl"),
        (styled("style = 'toss'"), "on_finish = 'other'", "does not send"),
        ("url = 'http://api.invalid'".into(), "", "without TLS"),
    ] {
        world.configure(&config(&provider, effect));
        let hazards = world.json(&["check"]).await["hazards"].to_string();
        assert!(hazards.contains(expected), "{expected}: {hazards}");
    }
    world.configure(&config(&styled("style = 'stripe'"), ""));
    assert_eq!(world.json(&["check"]).await["hazards"], json!([]));
}
