//! Telling this process's workers that an effect may be due. They poll too, so a hint may be lost.

use std::sync::Arc;

use tokio::sync::broadcast;

/// A worker that has missed more hints than this queries the database instead.
const MAX_UNREAD: usize = 64;

#[derive(Clone, Debug)]
pub(crate) enum Hint {
    /// A transaction has committed that may have enqueued anything.
    Anything,
    /// An effect of this type has been enqueued.
    Enqueued(Arc<str>),
}

#[derive(Clone, Debug)]
pub(crate) struct Hints(broadcast::Sender<Hint>);

pub(crate) struct Listener(broadcast::Receiver<Hint>);

impl Hints {
    pub fn new() -> Self {
        Self(broadcast::Sender::new(MAX_UNREAD))
    }

    pub fn give(&self, hint: Hint) {
        let _nobody_listens = self.0.send(hint);
    }

    pub fn listen(&self) -> Listener {
        Listener(self.0.subscribe())
    }
}

impl Listener {
    /// Several hints that arrive together count as one [`Hint::Anything`].
    pub async fn next(&mut self) -> Hint {
        match self.0.recv().await {
            Ok(hint) if self.0.is_empty() => hint,
            _ => {
                self.0 = self.0.resubscribe();
                Hint::Anything
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[tokio::test]
    async fn no_type_is_missed_when_hints_pile_up() {
        let hints = Hints::new();
        let mut listener = hints.listen();
        for (count, expected) in [(1, r#"Enqueued("0")"#), (2, "Anything"), (MAX_UNREAD + 1, "Anything")] {
            (0..count).for_each(|kind| hints.give(Hint::Enqueued(kind.to_string().into())));
            assert_eq!(format!("{:?}", listener.next().await), expected);
            assert!(listener.next().now_or_never().is_none());
        }
    }
}
