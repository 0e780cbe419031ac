//! Spellings that common servers read as one path match one route and take one lock.

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use super::summary;
use crate::support::{Node, World, on_stores};

on_stores!([sqlite]: no_spelling_slips_past_required);
on_stores!([sqlite, postgres, mysql, redis]: spellings_of_one_account_take_one_lock);

/// By hand, because a client library would tidy the path.
async fn status_of(node: &Node, path: &str) -> String {
    let mut socket = TcpStream::connect(node.url("gateway", "").trim_start_matches("http://")).await.unwrap();
    let request =
        format!("POST {path} HTTP/1.1\r\nhost: a\r\ncontent-length: 0\r\nconnection: close\r\n\r\n");
    socket.write_all(request.as_bytes()).await.unwrap();
    let mut answer = String::new();
    socket.read_to_string(&mut answer).await.unwrap();
    answer.split(' ').nth(1).unwrap().to_owned()
}

async fn no_spelling_slips_past_required(world: World) {
    world.gateway(
        "routes = [{ path = '/public/{*rest}' }, { path = '/v1/orders', required = true }, { path = '/{*rest}' }]",
    );
    let node = world.serve().await;
    for path in [
        "/v1/Orders",
        "/V1/ORDERS/",
        "/v1/%4Frders",
        "/v1/orders;jsessionid=1",
        "/v1/orders.json",
        "/v1/orders.CSV",
        "/v1%2Forders",
        "/v1\\orders",
        "/public/../v1/orders",
        "/public/..;/v1/orders",
    ] {
        assert_eq!(status_of(&node, path).await, "400", "{path}");
    }
    assert_eq!(world.sandbox.done().await, 0);
    for path in ["/v1/orders2", "/public/v1/orders"] {
        assert_eq!(status_of(&node, path).await, "201", "{path}");
    }
}

async fn spellings_of_one_account_take_one_lock(world: World) {
    let lock = format!("{}:{{{{ id }}}}", world.unique);
    world.gateway(&format!("routes = [{{ path = '/accounts/{{id}}', lock = '{lock}', wait = '20ms' }}]"));
    let node = world.serve().await;
    world.shop_fault("after", "hang", json!({ "times": 2 })).await;
    let holders = ["/accounts/07", "/accounts/0a1b2c3d-0000-4000-8000-00000000000f"]
        .map(|path| tokio::spawn(summary(world.keyed(&node, path, path))));
    world.sandbox.wait_for("journal", 2).await;

    let ids = [
        "7",
        "007",
        "+7",
        "%207",
        "7.0",
        "7e0",
        "0x7",
        "7;v=1",
        "7.json",
        "7-mina",
        "0A1B2C3D00004000800000000000000F",
    ];
    for id in ids {
        assert_eq!(status_of(&node, &format!("/Accounts/{id}")).await, "409", "{id}");
    }
    assert_eq!(status_of(&node, "/accounts/70").await, "201");
    world.sandbox.clear_faults().await;
    for holder in holders {
        assert_eq!(holder.await.unwrap(), "201");
    }
    for id in ["007", "7", "07"] {
        assert_eq!(status_of(&node, &format!("/accounts/{id}")).await, "201", "{id}");
    }
    let journal = world.sandbox.list("journal").await;
    let fences = journal[3..]
        .iter()
        .map(|entry| entry["headers"]["onceward-fence"].as_str().unwrap().parse::<u64>().unwrap());
    assert!(fences.is_sorted_by(|earlier, later| earlier < later));
}
