//! Where an event's id comes from, and what is in a batch.

use std::io::Write;

use serde_json::{Value, json};

use super::{CONFIG, ORDER_PAID, balance, deliver};
use crate::support::{Answer, World, eventually, on_stores, post};

on_stores!([sqlite, postgres, mysql]:
    a_cloud_event_is_one_event_in_all_three_forms,
    ids_of_any_length_are_never_rounded,
    the_bigquery_recipe_counts_each_row_once,
    the_sqs_recipe_forgets_after_its_window,
);
on_stores!([sqlite]: a_body_may_be_compressed_or_utf16);

fn configure(world: &World, settings: &str) {
    world.configure(&format!(
        "[intake]\nlisten = \"$ANY\"\n[consumers.settlement]\nverify = 'none'\n{settings}\n\
         ledger = [{{ type = \"point\", account = \"user-100\", amount = \"{{{{ event.points }}}}\" }}]"
    ));
}

async fn a_cloud_event_is_one_event_in_all_three_forms(world: World) {
    configure(&world, "");
    let node = world.serve().await;
    let request = || post(node.url("intake", "/events/settlement"));
    let typed = async |form: &str, body: Value| {
        let request = request().header("content-type", format!("application/{form}+json; charset=utf-8"));
        Answer::to(request.body(body.to_string())).await.json()
    };
    let event = |source: &str, points: i64| json!({ "specversion": "1.0", "source": source, "id": "a b", "data": { "points": points } });

    let binary = request().header("ce-source", "/shop").header("ce-id", "a%20b").body(r#"{"points":1}"#);
    assert_eq!(Answer::to(binary).await.json()["result"], "processed");
    assert_eq!(typed("cloudevents", event("/shop", 1)).await["result"], "duplicate");
    assert_eq!(typed("cloudevents", event("/app", 10)).await["result"], "processed");
    let encoded = json!({ "source": "/web", "id": 7, "data_base64": "eyJwb2ludHMiOjEwMH0=" });
    let answer = typed("cloudevents-batch", json!([event("/shop", 1), { "id": "no source" }, encoded])).await;
    assert_eq!(answer["results"], json!(["duplicate", "rejected", "processed"]));
    assert_eq!(answer["errors"][0]["index"], 1);
    assert_eq!(balance(&world).await, 111);
}

async fn ids_of_any_length_are_never_rounded(world: World) {
    configure(&world, r#"event_id = "{{ event.id }}""#);
    let node = world.serve().await;
    for digits in [17, 30, 60, 900] {
        let start = "9".repeat(digits);
        for (id, result) in [
            (format!("{start}1"), "processed"),
            (format!("{start}2"), "processed"),
            (format!("\"{start}1\""), "duplicate"),
        ] {
            assert_eq!(
                deliver(&node, format!(r#"{{"id":{id},"points":1}}"#)).await.json()["result"],
                result,
                "{digits}"
            );
        }
    }
    assert_eq!(balance(&world).await, 8);
}

async fn the_bigquery_recipe_counts_each_row_once(world: World) {
    configure(&world, "items = \"/rows\"\nevent_id = \"{{ event.insertId }}\"\nwindow = \"1h\"");
    let node = world.serve().await;
    let rows = |ids: &[i64]| json!({ "rows": Vec::from_iter(ids.iter().map(|id| json!({ "insertId": id, "points": id }))) });
    assert_eq!(
        deliver(&node, rows(&[1, 2, 1])).await.json(),
        json!({ "results": ["processed", "processed", "duplicate"] })
    );
    assert_eq!(deliver(&node, rows(&[2, 4])).await.json()["results"], json!(["duplicate", "processed"]));
    assert_eq!(deliver(&node, rows(&[])).await.json()["results"], json!([]));
    assert_eq!(deliver(&node, "{}").await.summary(), "400 event_rejected");
    assert_eq!(balance(&world).await, 7);
}

async fn the_sqs_recipe_forgets_after_its_window(world: World) {
    configure(
        &world,
        "event_id = \"{{ event.MessageDeduplicationId | default(sha256(event.MessageBody)) }}\"\nwindow = \"2s\"\nitems = \"/Entries\"",
    );
    let node = world.serve().await;
    let (plain, named) = (
        json!({ "MessageBody": "x", "points": 1 }),
        json!({ "MessageBody": "x", "MessageDeduplicationId": "d", "points": 10 }),
    );
    let first = deliver(&node, json!({ "Entries": [plain, plain, named] })).await;
    assert_eq!(first.json()["results"], json!(["processed", "duplicate", "processed"]));
    let again =
        async || deliver(&node, json!({ "Entries": [plain] })).await.json()["results"][0] == "processed";
    eventually("the window ends", async || again().await.then_some(())).await;
    assert_eq!(balance(&world).await, 12);
}

async fn a_body_may_be_compressed_or_utf16(world: World) {
    world.configure(&CONFIG.replace("{{ event.eventId }}", "content"));
    let node = world.serve().await;
    let request = || post(node.url("intake", "/events/settlement"));
    let gzip = async |plain: &[u8]| {
        let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
        encoder.write_all(plain).unwrap();
        Answer::to(request().header("content-encoding", "gzip").body(encoder.finish().unwrap())).await
    };
    assert_eq!(gzip(ORDER_PAID.as_bytes()).await.json()["result"], "processed");
    assert_eq!(deliver(&node, ORDER_PAID).await.json()["result"], "duplicate");
    assert_eq!(gzip(&vec![b' '; 2 << 20]).await.status, 413);
    let utf16 = Vec::from_iter(format!("\u{feff}{ORDER_PAID}").encode_utf16().flat_map(u16::to_le_bytes));
    assert_eq!(Answer::to(request().body(utf16)).await.json()["result"], "processed");
    assert_eq!(balance(&world).await, 240);
}
