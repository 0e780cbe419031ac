//! Too many clients at once: some are shed, and afterwards all are served.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use serde_json::json;

use super::*;

on_stores!([sqlite]:
    bodies_past_the_budget_are_shed,
    connections_past_the_limit_are_told_so,
    clients_cannot_take_every_descriptor,
    waiters_past_the_limit_are_shed,
);

async fn bodies_past_the_budget_are_shed(world: World) {
    let server = Capped::start(&world, &config("max_buffered = '4MiB'", "")).await;
    let most_of_a_body = vec![b' '; 700_000];
    for door in DOORS {
        let mut senders = Vec::new();
        for n in 0..150 {
            // A body of unknown length can only be counted as it comes.
            let (length, chunk_size) =
                [("content-length: 1000000", ""), ("transfer-encoding: chunked", "f4240\r\n")][n % 2];
            let mut sender = server.begin(door, length).await;
            sender.write_all(chunk_size.as_bytes()).await.unwrap();
            sender.write_all(&most_of_a_body).await.unwrap();
            senders.push(sender);
        }
        let shed = async || {
            Some(Answer::to(server.request(door, "large", 1_000_000)).await).filter(|got| got.status >= 300)
        };
        assert_shed(&eventually("the budget is spent", shed).await);
        assert!(Answer::to(server.request(door, "small", 0)).await.status < 300, "{door:?}");

        drop(senders);
        server.assert_serves(door, "large", 1_000_000).await;
    }
    assert_eq!(world.sandbox.done().await, 2);
    server.assert_grew_less_than(64);
}

async fn connections_past_the_limit_are_told_so(world: World) {
    let server = Capped::start(&world, &config("", "[connections]\nmax = 5")).await;
    for door in DOORS {
        let mut idle = Vec::new();
        // More than can be refused at a time, and none of them ever asks.
        for _ in 0..50 {
            idle.push(server.send(door.0, "").await);
        }
        assert_shed(&Answer::to(server.request(door, "shed", 0)).await);
        idle[4].write_all(b"GET /healthz HTTP/1.1\r\nhost: localhost\r\n\r\n").await.unwrap();
        assert!(status(&mut idle[4]).await.is_some_and(|status| status < 500));

        drop(idle);
        server.assert_serves(door, "afterwards", 0).await;
    }
    assert_eq!(world.sandbox.done().await, 1);
    server.assert_grew_less_than(64);
}

async fn clients_cannot_take_every_descriptor(world: World) {
    let server = Capped::with_descriptors(&world, &config("", ""), 320).await;
    let mut seated = Vec::new();
    for _ in 0..350 {
        let mut client = server.send("gateway", "").await;
        if seated.len() < 24 {
            seated.push(client);
            continue;
        }
        client.write_all(b"GET / HTTP/1.1\r\nhost: localhost\r\n\r\n").await.unwrap();
        assert_eq!(status(&mut client).await, Some(503));
    }
    for (n, client) in seated.iter_mut().enumerate() {
        let order = format!("POST /orders HTTP/1.1\r\nhost: localhost\r\nidempotency-key: {n}\r\n\r\n");
        client.write_all(order.as_bytes()).await.unwrap();
    }
    for client in &mut seated {
        assert_eq!(status(client).await, Some(201));
    }
    assert_eq!(world.sandbox.done().await, 24);
    assert!(server.node.log().contains("each port takes up to 24 clients"));
}

async fn waiters_past_the_limit_are_shed(world: World) {
    let server =
        Capped::start(&world, &config("", "max_in_flight = 5\nin_flight = 'wait'\nwait = '60s'")).await;
    world.sandbox.add_fault(json!({ "service": "shop", "when": "after", "action": "hang" })).await;
    let mut clients =
        FuturesUnordered::from_iter((0..40).map(|_| Answer::to(server.request(DOORS[0], "k", 0))));
    for _ in 0..35 {
        assert_shed(&clients.next().await.unwrap());
    }
    world.sandbox.wait_for("journal", 1).await;
    world.sandbox.clear_faults().await;
    assert_eq!(clients.map(|answer| answer.status).collect::<Vec<_>>().await, [201; 5]);
    assert_eq!(Answer::to(server.request(DOORS[0], "k", 0)).await.summary(), "201 replayed");
    assert_eq!(world.sandbox.done().await, 1);
    server.assert_grew_less_than(64);
}
