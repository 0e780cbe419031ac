//! Settles a paid order once. Usage: `order_paid EVENT_ID MEMBER AMOUNT`, with `DATABASE_URL` set and
//! the table in `examples/order-paid/schema.sql`.

use onceward::inbox::{self, Delivery};
use onceward::ledger::{self, Posted};
use onceward::outbox::{self, Enqueued};
use onceward::{Consumer, Database, Effect, Entry, Event, Tx};
use serde::Deserialize;
use serde_json::json;
use sqlx::{PgPool, Postgres};

#[derive(Deserialize)]
struct Paid {
    member: String,
    amount: i64,
}

async fn settle(mut tx: Tx<Postgres>, event: Event<Paid>) -> Result<(), inbox::Error> {
    let Paid { member, amount } = event.data();
    let insert = sqlx::query("INSERT INTO settlements VALUES ($1, $2, $3)");
    insert.bind(event.id()).bind(member).bind(amount).execute(&mut *tx).await?;

    let points = amount / 100;
    match ledger::post(&mut tx, Entry::new("point", event.id()).amount(member, points)).await? {
        Posted::Posted | Posted::Duplicate => {}
        Posted::Refused => return Err(inbox::Error::refuse("the balance is too low")),
        _ => return Err(inbox::Error::reject("it was posted with another member or amount")),
    }

    let receipt = Effect::new("receipt", event.id()).json(&json!({ "member": member, "points": points }))?;
    match outbox::enqueue(&mut tx, receipt).await? {
        Enqueued::Conflict => Err(inbox::Error::reject("it already has another receipt")),
        _ => Ok(()),
    }
}

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, event_id, member, amount] = &Vec::from_iter(std::env::args())[..] else {
        return Err("usage: order_paid EVENT_ID MEMBER AMOUNT".into());
    };
    let db = Database::from(PgPool::connect(&std::env::var("DATABASE_URL")?).await?);
    let consumer = Consumer::builder(&db, "settlement").build(settle)?;

    let body = json!({ "member": member, "amount": amount.parse::<i64>()? });
    let handled = consumer.handle(&Delivery::new(event_id, body.to_string())).await?;
    // Acknowledge the message here.
    println!("{}", format!("{handled:?}").to_lowercase());
    db.close().await;
    Ok(())
}
