use serde_json::json;
use tokio::net::TcpListener;

use super::*;
use crate::{Action, Fault, Service, When};

#[tokio::test]
async fn a_port_in_use_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let smtp = taken.local_addr().unwrap();
    let error = Sandbox::start(&Options { smtp, ..Options::ephemeral() }).await.unwrap_err();
    let error = error.to_string();
    assert!(error.contains(&smtp.to_string()) && error.contains("--smtp"), "{error}");
}

#[tokio::test]
async fn only_loopback_is_served() {
    // An address reserved for documentation, which could not be bound even without the check.
    let shop = "192.0.2.1:0".parse().unwrap();
    let error = Sandbox::start(&Options { shop, ..Options::ephemeral() }).await.unwrap_err();
    assert!(error.to_string().contains("not a loopback address"), "{error}");
}

#[tokio::test]
async fn dropping_the_sandbox_closes_its_connections() {
    let sandbox = start().await;
    sandbox.add_fault(Fault::new(Service::Shop, When::After, Action::Hang));
    let hung = sandbox.shop("POST", "/").send_in_background();
    sandbox.wait_for_results(&["acted"]).await;

    drop(sandbox);
    assert!(hung.await.unwrap().is_none());
}

#[tokio::test]
async fn a_reset_forgets_everything_and_abandons_delayed_calls() {
    let sandbox = start().await;
    let call = sandbox.provider("POST", "/").key("k");
    call.send().await;
    sandbox.post_fault(json!({"service": "provider", "action": "delay", "delay": "5m", "times": 0})).await;
    let delayed = sandbox.provider("POST", "/").send_in_background();
    sandbox.wait_for_results(&["acted", "fault"]).await;

    sandbox.reset();
    assert!(delayed.await.unwrap().is_none());
    assert_eq!(call.send().await.json()["id"], "op_1");
    assert_eq!(sandbox.results().await, ["acted"]);
    assert_eq!(sandbox.journal().len(), 1);
}
