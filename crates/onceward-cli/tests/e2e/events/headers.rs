//! Which headers are kept with an event.

use crate::support::{Answer, World, on_stores, post};

on_stores!([sqlite]: only_the_headers_that_are_needed_are_stored);
on_stores!(released [sqlite]: what_a_released_node_stored_is_not_shown);

fn configure(world: &World, account: &str) {
    world.configure(&format!(
        "[intake]\nlisten = '$ANY'\n[consumers.shop]\nverify = {{ scheme = 'none' }}\n\
         ledger = [{{ type = 'point', account = \"{account}\", amount = '{{{{ event.amount }}}}' }}]"
    ));
}

async fn reject(url: String, secret_headers: &[&str]) {
    let request = post(url).header("webhook-id", "1").header("x-shop", "seoul").header("x-region", "kr");
    let request = secret_headers.iter().fold(request, |request, name| request.header(*name, "hunter2"));
    assert_eq!(Answer::to(request.body("{}")).await.status, 400);
}

async fn only_the_headers_that_are_needed_are_stored(world: World) {
    configure(&world, "{{ headers['x-shop'] }}");
    let node = world.serve().await;
    let secret_headers = ["x-functions-key", "ocp-apim-subscription-key", "x-session-id", "x-anything"];
    reject(node.url("intake", "/events/shop"), &secret_headers).await;
    let unnamed =
        post(node.url("intake", "/events/shop")).header("x-sid", "hunter2").header("x-event-id", "evt-9");
    assert_eq!(Answer::to(unnamed.body("{}")).await.status, 400);
    assert!(world.json(&["events", "show", "#2"]).await.to_string().contains("evt-9"));
    let kept = world.json(&["events", "show", "#1"]).await.to_string();
    assert!(kept.contains("seoul") && !kept.contains("hunter2"), "{kept}");
    for file in std::fs::read_dir(&world.folder).unwrap() {
        let bytes = std::fs::read(file.unwrap().path()).unwrap();
        assert!(!String::from_utf8_lossy(&bytes).contains("hunter2"));
    }

    configure(&world, "{{ headers['x-region'] | default('us') }}");
    let retried = world.order(&["events", "retry", "#1"]).await;
    assert!(retried.code == 1 && retried.stdout.contains("x-region header was not kept"), "{retried:?}");
}

async fn what_a_released_node_stored_is_not_shown(world: World) {
    configure(&world, "ana");
    let node = world.serve_released().await;
    reject(node.url("intake", "/events/shop"), &["x-functions-key"]).await;
    let kept = world.json(&["events", "show", "#1"]).await.to_string();
    assert!(kept.contains("x-functions-key") && !kept.contains("hunter2"), "{kept}");
}
