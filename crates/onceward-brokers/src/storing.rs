//! Handing messages to their consumer, until they are safe to acknowledge.

use onceward_server::consumers::{Configured, Message};

use crate::calls::BACKOFF;

/// The most messages that are settled together, of those that are waiting. Nothing waits for more.
pub const MAX_BATCH: usize = 128;

/// How many messages to store_messages before acknowledging. With a window, an event that has committed must
/// not wait for others: if it came again after its window, it would happen twice.
pub fn batch_limit(consumer: &Configured) -> usize {
    if consumer.config().window.is_some() { 1 } else { MAX_BATCH }
}

/// Returns once the messages are safe to acknowledge. An outage is waited out here, with them in hand:
/// giving them back would use up the broker's own limit on deliveries.
pub async fn store_messages(consumer: &Configured, messages: Vec<Message>) {
    let mut deliveries = messages.into_iter().flat_map(|message| consumer.deliveries(&message));
    let (mut run, mut failures) = (Vec::new(), 0u32);
    let storing = consumer.health.storing();
    loop {
        // A few at a time, since one message may hold thousands of events.
        run.extend(deliveries.by_ref().take(MAX_BATCH - run.len()));
        if run.is_empty() {
            return;
        }
        match consumer.inbox.handle_some(&run).await {
            Ok(handled) => {
                run.drain(..handled.len());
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
