//! The token that `serve` makes when the config has none.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use futures_util::future::join_all;

use super::*;
use crate::support::{on_stores, stranger};

on_stores!([sqlite, postgres, mysql]: loopback_alone_lets_nobody_in, nodes_and_restarts_share_the_token);
on_stores!([sqlite]: a_file_that_cannot_be_trusted_or_made_stops_the_start, tokens_in_the_config_replace_it);

const ADMIN: &str = "[admin]\nlisten = '$ANY'\n";

async fn status_with(node: &Node, token: &str) -> u16 {
    Answer::to(stranger().get(node.url("admin", "/v1/status")).bearer_auth(token)).await.status
}

/// nginx's default `proxy_pass` comes from loopback with our own address as the host, just as these do.
async fn loopback_alone_lets_nobody_in(world: World) {
    world.configure(ADMIN);
    let node = world.serve().await;
    let entry = json!({ "type": "gift", "event_id": "1", "account": "mina", "amount": 5 });
    let gift = || stranger().post(node.url("admin", "/v1/ledger/entries")).json(&entry);
    for request in [gift(), gift().bearer_auth(""), gift().header("host", "page.example")] {
        assert_eq!(Answer::to(request).await.summary(), "401 token_invalid");
    }
    for (path, status) in [("/v1/effects", 401), ("/metrics", 401), ("/healthz", 200), ("/readyz", 200)] {
        assert_eq!(Answer::to(stranger().get(node.url("admin", path))).await.status, status, "{path}");
    }
    assert_eq!(world.json(&["ledger", "balance", "mina"]).await["balance"], 0);

    let (file, token) = (node.token_file().unwrap(), node.token().unwrap());
    assert_eq!(file, world.folder.path().canonicalize().unwrap().join("onceward.token"));
    assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    let through_a_proxy = gift().bearer_auth(&token).header("host", "admin.example");
    assert_eq!(Answer::to(through_a_proxy).await.json()["result"], "posted");
    assert!(!node.log().contains(&token));
}

async fn nodes_and_restarts_share_the_token(world: World) {
    world.configure(ADMIN);
    let nodes = join_all((0..4).map(|_| world.serve())).await;
    let token = nodes[0].token().unwrap();
    for node in nodes {
        assert_eq!(status_with(&node, &token).await, 200);
        node.kill().await;
    }
    assert_eq!(status_with(&world.serve().await, &token).await, 200);

    std::fs::remove_file(world.folder.path().join("onceward.token")).unwrap();
    assert_eq!(status_with(&world.serve().await, &token).await, 401);
}

async fn a_file_that_cannot_be_trusted_or_made_stops_the_start(world: World) {
    world.configure(ADMIN);
    let file = world.folder.path().join("onceward.token");
    let assert_refused = async |cause: &str| {
        let refused = world.run(&["serve"]).await;
        let names = |text| refused.stderr.contains(text);
        assert!(refused.code == 1 && names("admin.tokens") && names(cause), "{refused:?}");
    };
    for (text, mode, cause) in [("\n", 0o600, "one token"), ("0123456789abcdef", 0o644, "other users")] {
        world.write("onceward.token", text);
        std::fs::set_permissions(&file, Permissions::from_mode(mode)).unwrap();
        assert_refused(cause).await;
    }
    std::fs::remove_file(&file).unwrap();
    std::os::unix::fs::symlink("not/mounted", &file).unwrap();
    assert_refused("No such file").await;
}

async fn tokens_in_the_config_replace_it(world: World) {
    world.configure(ADMIN);
    let token = world.serve().await.token().unwrap();
    world.configure(&format!("{ADMIN}{TOKENS}"));
    let node = world.serve().await;
    assert_eq!((node.token_file(), status_with(&node, &token).await), (None, 401));
}
