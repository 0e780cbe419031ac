//! The gateway as a reverse proxy.

use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Request, WebSocketUpgrade};
use axum::routing::any;
use axum::{Json, Router};
use futures_util::{SinkExt, StreamExt};
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};

use super::summary;
use crate::support::{Answer, Node, Relay, World, get, on_stores, serve_app};

on_stores!([sqlite]:
    it_rewrites_headers_as_a_proxy_should,
    unkeyed_bodies_stream_both_ways,
    websockets_pass_through,
    an_https_upstream_must_be_trusted,
    an_upstream_that_is_down_releases_the_key,
);

async fn plain_gateway(world: &World, upstream: &str) -> Node {
    Node::start(&mut world.command(&["serve", "--upstream", upstream, "--listen", "127.0.0.1:0"])).await
}

async fn it_rewrites_headers_as_a_proxy_should(world: World) {
    let echo = async |request: Request| {
        let headers =
            request.headers().iter().map(|(name, value)| (name.to_string(), value.to_str().unwrap().into()));
        let seen =
            Value::Object(headers.chain([("uri".to_owned(), request.uri().to_string().into())]).collect());
        (
            [("connection", "x-private"), ("x-private", "1"), ("keep-alive", "timeout=5"), ("x-public", "1")],
            Json(seen),
        )
    };
    let node =
        plain_gateway(&world, &format!("{}/api/", serve_app(Router::new().fallback(echo)).await)).await;
    let sent = [
        ("host", "shop.example"),
        ("connection", "x-hop, upgrade"),
        ("x-hop", "1"),
        ("upgrade", "h2c"),
        ("proxy-authorization", "secret"),
        ("x-forwarded-for", "127.0.0.9"),
        ("x-forwarded-proto", "https"),
    ];
    let request = sent
        .into_iter()
        .fold(world.keyed(&node, "/a%2Fb?q=%20", "k"), |request, (name, value)| request.header(name, value));
    let answer = Answer::to(request.body("hi")).await;

    let expected = json!({
        "uri": "/api/a%2Fb?q=%20", "host": "shop.example", "accept": "*/*", "content-length": "2", "idempotency-key": world.key("k"),
        "x-forwarded-for": "127.0.0.9, 127.0.0.1", "x-forwarded-host": "shop.example", "x-forwarded-proto": "http",
    });
    assert_eq!(answer.json(), expected);
    assert_eq!(
        ["x-private", "keep-alive", "x-public"].map(|name| answer.header(name)),
        [None, None, Some("1")]
    );
}

async fn unkeyed_bodies_stream_both_ways(world: World) {
    let node = plain_gateway(&world, &serve_app(Router::new().fallback(async |body: Body| body)).await).await;
    let mut socket = TcpStream::connect(node.url("gateway", "").trim_start_matches("http://")).await.unwrap();
    socket.write_all(b"POST / HTTP/1.1\r\nhost: a\r\ntransfer-encoding: chunked\r\n\r\n").await.unwrap();
    // Each piece comes back before the next is sent, which no buffering proxy could manage.
    for piece in ["first", "again"] {
        socket.write_all(format!("5\r\n{piece}\r\n").as_bytes()).await.unwrap();
        let mut received = Vec::new();
        while !String::from_utf8_lossy(&received).contains(piece) {
            let read =
                tokio::time::timeout(std::time::Duration::from_secs(30), socket.read_buf(&mut received));
            assert_ne!(read.await.unwrap().unwrap(), 0);
        }
    }
}

async fn websockets_pass_through(world: World) {
    let echo = async |upgrade: WebSocketUpgrade| {
        upgrade.on_upgrade(async |mut socket| {
            while let Some(Ok(message)) = socket.recv().await {
                let _ = socket.send(message).await;
            }
        })
    };
    let node = plain_gateway(&world, &serve_app(Router::new().route("/ws", any(echo))).await).await;
    let (mut socket, _) =
        tokio_tungstenite::connect_async(node.url("gateway", "/ws").replace("http", "ws")).await.unwrap();
    for text in ["ping", "안녕"] {
        socket.send(text.into()).await.unwrap();
        assert_eq!(socket.next().await.unwrap().unwrap(), text.into());
    }
}

async fn an_https_upstream_must_be_trusted(world: World) {
    let identity = rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap();
    world.write("ca.pem", identity.cert.pem());
    let (chain, key) =
        (vec![identity.cert.der().clone()], identity.signing_key.serialize_der().try_into().unwrap());
    let tls =
        rustls::ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into());
    let tls = tls
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(chain, key)
        .unwrap();
    let (tls, listener) =
        (tokio_rustls::TlsAcceptor::from(Arc::new(tls)), TcpListener::bind("127.0.0.1:0").await.unwrap());
    let (upstream, shop) =
        (format!("https://localhost:{}", listener.local_addr().unwrap().port()), world.sandbox.url("shop"));
    tokio::spawn(async move {
        while let Ok((socket, _)) = listener.accept().await {
            if let Ok(mut secured) = tls.accept(socket).await {
                let mut shop = TcpStream::connect(shop.trim_start_matches("http://")).await.unwrap();
                tokio::spawn(async move { tokio::io::copy_bidirectional(&mut secured, &mut shop).await });
            }
        }
    });

    assert_eq!(
        summary(world.purchase(&plain_gateway(&world, &upstream).await)).await,
        "503 upstream_unreachable"
    );
    world.gateway_to(&upstream, r#"ca_file = "ca.pem""#);
    assert_eq!(summary(world.purchase(&world.serve().await)).await, "201");
    assert_eq!(
        world.sandbox.list("journal").await[0]["headers"]["host"],
        upstream.trim_start_matches("https://")
    );
}

async fn an_upstream_that_is_down_releases_the_key(world: World) {
    // Bound but not listening, so connections are refused and nobody else can take the port.
    let closed = tokio::net::TcpSocket::new_v4().unwrap();
    closed.bind("127.0.0.1:0".parse().unwrap()).unwrap();
    let down = plain_gateway(&world, &format!("http://{}", closed.local_addr().unwrap())).await;
    let refused = Answer::to(world.purchase(&down)).await;
    assert_eq!((&*refused.summary(), refused.header("retry-after")), ("503 upstream_unreachable", Some("1")));
    assert_eq!(summary(get(down.url("gateway", "/"))).await, "503 upstream_unreachable");

    // A pooled connection that the upstream has closed is not mistaken for a crash.
    let relay = Relay::to(&world.sandbox.url("shop")).await;
    let up = plain_gateway(&world, &relay.url).await;
    assert_eq!(summary(world.purchase(&up)).await, "201");
    relay.cut();
    assert_eq!(world.sandbox.done().await, 1);
    relay.restore();
    assert_eq!(summary(world.keyed(&up, "/orders", "next")).await, "201");
}
