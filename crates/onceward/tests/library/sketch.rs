//! All the parts together, as a Rust service would use them.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::routing::post;
use onceward::inbox::{self, Delivery, Handled};
use onceward::{
    Attempt, Consumer, Database, Effect, Entry, Event, IdempotencyLayer, Outcome, Provider, Tx, Worker,
    ledger, outbox,
};
use serde::{Deserialize, Serialize};
use sqlx::{PgPool, Postgres};

use crate::setup::{self, send};

#[derive(Deserialize, Serialize)]
struct Paid {
    member: String,
    amount: i64,
}

async fn quote() -> String {
    rand::random::<u64>().to_string()
}

async fn order(mut tx: Tx<Postgres>) -> String {
    let id: i32 = sqlx::query_scalar("INSERT INTO orders DEFAULT VALUES RETURNING id")
        .fetch_one(&mut *tx)
        .await
        .unwrap();
    id.to_string()
}

async fn settle(mut tx: Tx<Postgres>, event: Event<Paid>) -> Result<(), inbox::Error> {
    let paid = event.data();
    let entry = Entry::new("point", event.id()).credit(&paid.member, paid.amount / 100);
    if ledger::post(&mut tx, entry).await?.is_posted() {
        outbox::enqueue(&mut tx, Effect::new("receipt", event.id()).json(paid)?).await?;
    }
    Ok(())
}

#[derive(Clone, Default)]
struct Sms(Arc<Mutex<Vec<String>>>);

impl Provider for Sms {
    async fn send(&self, attempt: &Attempt) -> Outcome {
        self.0.lock().unwrap().push(attempt.key().to_owned());
        Outcome::applied()
    }
}

#[tokio::test]
#[ignore = "needs PostgreSQL"]
async fn a_service_uses_every_part_over_its_own_pool() -> Result<(), Box<dyn std::error::Error>> {
    let pool = PgPool::connect(&setup::postgres().await.url).await?;
    sqlx::query("CREATE TABLE orders (id serial)").execute(&pool).await?;
    let sms = Sms::default();

    let db = Database::from(pool.clone());
    let app = Router::new()
        .route("/quotes", post(quote).layer(IdempotencyLayer::new(&db)))
        .route("/orders", post(order).layer(IdempotencyLayer::transactional(&db)));
    let worker = Worker::builder(&db).provider("receipt", sms.clone()).build()?;
    let consumer = Consumer::builder(&db, "settlement").build(settle)?;

    let first = send(&app, "/quotes", Some("q"), "").await;
    assert_eq!(send(&app, "/quotes", Some("q"), "").await, first.replacen("200", "200 replayed", 1));
    assert_eq!(send(&app, "/orders", Some("o"), "").await, "200 1");
    assert_eq!(send(&app, "/orders", Some("o"), "").await, "200 replayed 1");

    let delivery = Delivery::new("evt-1", r#"{"member":"user-100","amount":12000}"#);
    assert_eq!(
        [consumer.handle(&delivery).await?, consumer.handle(&delivery).await?],
        [Handled::Processed, Handled::Duplicate]
    );

    // In a transaction of the user's own, an effect stands or falls with it.
    for (event_id, commits) in [("kept", true), ("undone", false)] {
        let mut tx = pool.begin().await?;
        assert_eq!(ledger::balance(&mut tx, "user-100", "points").await?, 120);
        outbox::enqueue(&mut tx, Effect::new("receipt", event_id)).await?;
        if commits { tx.commit().await? } else { tx.rollback().await? }
    }
    worker.run_due().await?;
    sms.0.lock().unwrap().sort();
    assert_eq!(*sms.0.lock().unwrap(), ["receipt:evt-1", "receipt:kept"]);

    db.close().await;
    assert!(!pool.is_closed());
    Ok(())
}
