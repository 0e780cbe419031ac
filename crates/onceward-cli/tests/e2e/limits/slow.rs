//! Clients that send or read too slowly.

use axum::Router;
use axum::routing::get;
use futures_util::future::join_all;

use super::*;
use crate::support::serve_app;

on_stores!([sqlite]: a_slow_sender_is_cut_off, a_client_that_stops_reading_is_cut_off);

/// Sends a byte now and then, until there is an answer.
async fn drip(mut stream: TcpStream) -> Option<u16> {
    let (mut reading, mut writing) = stream.split();
    let dripping = async {
        loop {
            let _ = writing.write_all(b"x").await;
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    tokio::select! {
        status = status(&mut reading) => status,
        never = dripping => never,
    }
}

async fn a_slow_sender_is_cut_off(world: World) {
    let rest = "routes = [{ path = '/brief', timeout = '1s' }]
        [connections]
        head_timeout = '1s'
        client_timeout = '1s'";
    let server = Capped::start(&world, &config("", rest)).await;
    let body = "content-length: 10000";
    let heads =
        DOORS.map(async |(port, _)| drip(server.send(port, "GET / HTTP/1.1\r\nx-slow: ").await).await);
    let pauses = DOORS.map(async |door| status(&mut server.begin(door, body).await).await);
    let drips = [("gateway", "/brief"), DOORS[1], DOORS[2]]
        .map(async |door| drip(server.begin(door, body).await).await);
    let unkeyed = async {
        let start = format!("POST /orders HTTP/1.1\r\nhost: localhost\r\n{body}\r\n\r\nx");
        status(&mut server.send("gateway", &start).await).await
    };
    assert_eq!(
        tokio::join!(join_all(heads), join_all(pauses), join_all(drips), unkeyed),
        (vec![None; 3], vec![Some(408); 3], vec![Some(408); 3], Some(502))
    );
    for door in DOORS {
        server.assert_serves(door, "afterwards", 0).await;
    }
    assert_eq!(world.sandbox.done().await, 1);
}

async fn a_client_that_stops_reading_is_cut_off(world: World) {
    let upstream = serve_app(Router::new().route("/export", get(async || vec![0_u8; 128 * MIB]))).await;
    let config = config("", "[connections]\nmax = 1\nclient_timeout = '1s'").replace("$SHOP", &upstream);
    let server = Capped::start(&world, &config).await;
    let mut reader = server.send("gateway", "GET /export HTTP/1.1\r\nhost: localhost\r\n\r\n").await;
    assert_eq!(status(&mut reader).await, Some(200));

    let other = async || Answer::to(server.request(DOORS[0], "k", 0)).await.status;
    eventually("the only seat is free", async || (other().await == 404).then_some(())).await;
    let rest = tokio::io::copy(&mut reader, &mut tokio::io::sink()).await.unwrap_or_default();
    assert!(rest < 64 * MIB as u64);
    server.assert_grew_less_than(64);
}
