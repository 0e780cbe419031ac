//! Passes messages to their consumer, and retries until they are stored and so safe to acknowledge.

use onceward_server::consumers::{ConfiguredConsumer, Message, Pending};

use crate::calls::BACKOFF;

/// The most messages in one batch. A batch takes the messages that are waiting, and never waits to fill.
pub const MAX_BATCH: usize = 128;

/// How many messages to store before acknowledging. With a `window`, a committed event must be acknowledged at once: if
/// it were redelivered after its window, it would take effect twice.
pub fn batch_limit(consumer: &ConfiguredConsumer) -> usize {
    if consumer.config().window.is_some() { 1 } else { MAX_BATCH }
}

/// Returns once the messages are safe to acknowledge. During a database outage this keeps the messages and retries:
/// returning them would use up the broker's own limit on deliveries.
pub async fn store_messages(consumer: &ConfiguredConsumer, messages: Vec<Message>) {
    let mut deliveries = messages.into_iter().flat_map(|message| consumer.deliveries(&message));
    let (mut batch, mut failures) = (Pending::default(), 0u32);
    let storing = consumer.health.storing();
    loop {
        // A few at a time, since one message may hold thousands of events.
        batch.add(deliveries.by_ref().take(MAX_BATCH - batch.len()));
        if batch.is_empty() {
            return;
        }
        match batch.handle_some(&consumer.inbox).await {
            Ok(_) => {
                failures = 0;
                storing.advanced();
            }
            Err(error) => {
                failures = failures.saturating_add(1);
                storing.failed(&error);
                tracing::warn!(consumer = consumer.name(), %error, "cannot store an event, and will try again");
                tokio::time::sleep(BACKOFF.wait(failures)).await;
            }
        }
    }
}
