//! Traffic after the demo's table, so that the console has something to show.

use std::time::Duration;

use anyhow::Result;
use onceward::{Database, Effect, outbox};

use super::day::{Day, ORDERS};

const PAUSE: Duration = Duration::from_millis(500);
/// Over an hour's worth, and short of the event id that the demo invites people to try.
const MORE_ORDERS: usize = 9_000;

/// Every fifth order also sends a text, through a provider with no keys. Some of those end up unknown.
pub async fn run(day: Day, db: Database) -> Result<()> {
    for order in ORDERS + 1..=ORDERS + MORE_ORDERS {
        day.order(order).await?;
        if order.is_multiple_of(5) {
            let text = Effect::new("sms", format!("evt-order-paid-{order}"))
                .json(&serde_json::json!({ "order": order }))?;
            db.transaction(async |mut tx| outbox::enqueue(&mut tx, text).await).await?;
        }
        tokio::time::sleep(PAUSE).await;
    }
    Ok(())
}
