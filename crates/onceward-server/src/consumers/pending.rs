//! Events on their way into the database, each with its span.

use onceward::Consumer;
use onceward::inbox::{Delivery, Handled};

use crate::traces::Span;

/// In the order of their arrival.
#[derive(Debug, Default)]
pub struct Pending {
    deliveries: Vec<Delivery>,
    spans: Vec<Span>,
}

impl Pending {
    pub fn add(&mut self, events: impl IntoIterator<Item = (Delivery, Span)>) {
        for (delivery, span) in events {
            self.deliveries.push(delivery);
            self.spans.push(span);
        }
    }

    pub fn len(&self) -> usize {
        self.deliveries.len()
    }

    pub fn is_empty(&self) -> bool {
        self.deliveries.is_empty()
    }

    /// Like [`Consumer::handle_some`]. The events that it gives results for are no longer pending.
    pub async fn handle_some(&mut self, inbox: &Consumer) -> onceward::Result<Vec<Handled>> {
        let handled = inbox.handle_some(&self.deliveries).await?;
        self.deliveries.drain(..handled.len());
        for (span, result) in self.spans.drain(..handled.len()).zip(&handled) {
            span.end(result.as_str(), !matches!(result, Handled::Processed | Handled::Duplicate));
        }
        Ok(handled)
    }
}
