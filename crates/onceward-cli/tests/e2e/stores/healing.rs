//! A passing fault of the database passes, and one client's wait is nobody else's.

use std::time::Duration;

use futures_util::future::join_all;
use serde_json::{Value, json};
use sqlx::{AssertSqlSafe, Connection, Executor, PgConnection};

use crate::support::{Answer, Node, Relay, World, eventually, get, on_stores, post, service};

on_stores!([postgres]:
    a_read_only_spell_shows_and_then_heals,
    a_held_account_or_ordering_key_stalls_only_its_own,
    a_hot_account_takes_every_post_whatever_the_default_isolation,
    three_nodes_share_twenty_connections_and_give_them_back,
    a_node_makes_do_with_the_connections_that_it_can_get,
);
on_stores!([sqlite]: a_writer_that_stays_busy_shows);

pub const CONFIG: &str = r#"
[admin]
listen = "$ANY"
[intake]
listen = "$ANY"
[gateway]
listen = "$ANY"
upstream = "$SHOP"
[consumers.orders]
verify = "none"
event_id = "{{ event.id }}"
ledger = [{ type = "order", account = "{{ event.account }}", amount = "{{ event.amount }}" }]
[providers.it]
url = "$PROVIDER/bare"
[effects.it]
provider = "it"
"#;

pub async fn execute(url: &str, sql: &str) -> PgConnection {
    let mut db = PgConnection::connect(url).await.unwrap();
    db.execute(AssertSqlSafe(sql)).await.unwrap();
    db
}

pub async fn alter_database(world: &World, change: &str) {
    execute(&service("ONCEWARD_TEST_POSTGRES"), &format!("ALTER DATABASE {} {change}", world.unique)).await;
}

async fn write(node: &Node, port: &str, path: &str, body: Value) -> u16 {
    Answer::to(post(node.url(port, path)).json(&body)).await.status
}

async fn credit(node: &Node, account: &str, id: impl ToString) -> u16 {
    let entry = json!({ "type": "point", "event_id": id.to_string(), "account": account, "amount": 1 });
    write(node, "admin", "/v1/ledger/entries", entry).await
}

async fn deliver(node: &Node, account: &str, id: impl ToString, amount: i64) -> u16 {
    write(
        node,
        "intake",
        "/events/orders",
        json!({ "id": id.to_string(), "account": account, "amount": amount }),
    )
    .await
}

async fn enqueue(node: &Node, ordering_key: &str, id: impl ToString) -> u16 {
    let effect =
        json!({ "type": "it", "event_id": id.to_string(), "ordering_key": ordering_key, "payload": {} });
    write(node, "admin", "/v1/effects", effect).await
}

/// One write of each kind.
pub async fn write_each(node: &Node, id: impl ToString) -> [u16; 4] {
    let id = &id.to_string();
    let request = Answer::to(post(node.url("gateway", &format!("/{id}"))).header("idempotency-key", id));
    let (request, entry, event, effect) =
        tokio::join!(request, credit(node, id, id), deliver(node, id, id, 1), enqueue(node, id, id));
    [request.status, entry, event, effect]
}

pub const WRITTEN: [u16; 4] = [201, 200, 200, 201];

pub async fn burst(node: &Node, name: &str) {
    let answers = join_all((0..30).map(|n| write_each(node, format!("{name}-{n}")))).await;
    assert_eq!(answers, [WRITTEN; 30]);
}

async fn is_ready(node: &Node) -> bool {
    Answer::to(get(node.url("admin", "/readyz"))).await.status == 200
}

async fn a_read_only_spell_shows_and_then_heals(mut world: World) {
    let relay = Relay::to(&world.database).await;
    world.database.clone_from(&relay.url);
    world.configure(CONFIG);
    let node = world.serve().await;
    alter_database(&world, "SET default_transaction_read_only = on").await;
    relay.cut();
    eventually("the links are broken", async || (!is_ready(&node).await).then_some(())).await;
    relay.restore();

    let answers = join_all((0..20).map(|n| write_each(&node, format!("during-{n}")))).await;
    assert_eq!(answers, [[503; 4]; 20]);
    assert!(!is_ready(&node).await);
    assert!(world.run(&["status"]).await.stdout.contains("the database is read-only"));

    alter_database(&world, "RESET default_transaction_read_only").await;
    tokio::time::sleep(Duration::from_secs(2)).await;
    assert!(is_ready(&node).await);
    burst(&node, "after").await;
    assert_eq!(world.sandbox.wait_for("journal", 60).await.len(), 60);
}

async fn a_held_account_or_ordering_key_stalls_only_its_own(world: World) {
    world.configure(CONFIG);
    let node = &world.serve().await;
    let hold = "BEGIN; SELECT onceward.post('point', 'held', 'ana', 1), onceward.enqueue('it', 'held', '{}', '', 'ana')";
    let mut application = execute(&world.database, hold).await;

    let waiting = join_all((0..20).map(|n| async move {
        tokio::join!(credit(node, "ana", n), deliver(node, "ana", n, 1), enqueue(node, "ana", n))
    }));
    let others = async {
        tokio::time::sleep(Duration::from_secs(1)).await;
        for round in 0..3 {
            assert_eq!(write_each(node, format!("bo-{round}")).await, WRITTEN);
        }
        application.execute("COMMIT").await.unwrap();
    };
    assert_eq!(tokio::join!(waiting, others).0, [(200, 200, 201); 20]);
    assert_eq!(world.json(&["ledger", "balance", "ana"]).await["balance"], 41);
}

async fn a_hot_account_takes_every_post_whatever_the_default_isolation(world: World) {
    alter_database(&world, "SET default_transaction_isolation = serializable").await;
    world.configure(CONFIG);
    let node = &world.serve().await;
    // An overdraft has the events taken one at a time.
    let client = |n| async move {
        tokio::join!(
            credit(node, "ana", n),
            deliver(node, "ana", n, if n == 0 { -999 } else { 1 }),
            enqueue(node, "ana", n / 2)
        )
    };
    for (entry, event, effect) in join_all((0..60).map(client)).await {
        assert!(entry == 200 && event == 200 && effect <= 201, "{entry} {event} {effect}");
    }
    assert_eq!(world.json(&["ledger", "balance", "ana"]).await["balance"], 119);
    assert_eq!(world.sandbox.wait_for("journal", 30).await.len(), 30);
}

/// The tests' server is shared, so the limit is a role's.
async fn limit_connections(world: &mut World, limit: u32) {
    let role = &world.unique;
    execute(&world.database, &format!("CREATE ROLE {role} LOGIN CONNECTION LIMIT {limit}")).await;
    alter_database(world, &format!("OWNER TO {role}")).await;
    world.database = world.database.replace("postgres@", &format!("{role}@"));
}

async fn wait_for_connections(world: &World, at_most: i64) {
    let mut db = PgConnection::connect(&service("ONCEWARD_TEST_POSTGRES")).await.unwrap();
    eventually("idle connections go back", async || {
        let counting = sqlx::query_scalar("SELECT count(*) FROM pg_stat_activity WHERE usename = $1")
            .bind(&world.unique);
        let count: i64 = counting.fetch_one(&mut db).await.unwrap();
        (count <= at_most).then_some(())
    })
    .await;
}

async fn three_nodes_share_twenty_connections_and_give_them_back(mut world: World) {
    limit_connections(&mut world, 20).await;
    world.configure(CONFIG);
    let nodes = [world.serve().await, world.serve().await, world.serve().await];
    tokio::join!(burst(&nodes[0], "a"), burst(&nodes[1], "b"), burst(&nodes[2], "c"));
    world.json(&["status"]).await;
    wait_for_connections(&world, 9).await;
}

async fn a_node_makes_do_with_the_connections_that_it_can_get(mut world: World) {
    limit_connections(&mut world, 8).await;
    world.database += "&pool_size=2";
    world.configure(CONFIG);
    assert!(world.refusal(&["serve"]).await.contains("pool_size must be from 3"));
    world.database += "4";
    world.configure(CONFIG);
    let node = world.serve().await;
    assert_eq!(write_each(&node, "first").await, WRITTEN);
    burst(&node, "a").await;
    wait_for_connections(&world, 3).await;
}

async fn a_writer_that_stays_busy_shows(world: World) {
    world.configure(CONFIG);
    let node = world.serve().await;
    let other = onceward::Database::connect(&world.database).await.unwrap();
    let holding = other.transaction(async |_tx| {
        assert!(!is_ready(&node).await);
        Ok::<_, onceward::Error>(world.json(&["status"]).await)
    });
    assert_eq!(holding.await.unwrap()["attention"][0]["kind"], "store_unwritable");
    assert!(is_ready(&node).await);
}
