//! Traffic after the demo's table, so that the console has something to show.

use std::time::Duration;

use anyhow::Result;
use onceward::{Database, Effect, outbox};

use super::day::{Day, ORDERS};

const PAUSE: Duration = Duration::from_millis(500);
/// Enough for over an hour, yet too few to reach order 10042, whose event the demo suggests sending by hand.
const MORE_ORDERS: usize = 9_000;

/// Every fifth order also sends an SMS, through a provider with no keys. Some of these effects end up unknown.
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
