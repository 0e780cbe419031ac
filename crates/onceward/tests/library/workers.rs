//! Workers that share a database.

use std::sync::Arc;
use std::time::Duration;

use onceward::outbox::{self, EffectState, Enqueued, Flow};
use onceward::testing::FakeProvider;
use onceward::{Attempt, Effect, Outcome, Provider, Worker};
use tokio::sync::Barrier;
use tokio::task::JoinHandle;

use crate::support::{Fresh, on_databases, operator};

on_databases!(an_effect_enqueued_alone_is_sent_once, a_late_success_does_not_end_a_forced_resend);

async fn an_effect_enqueued_alone_is_sent_once(fresh: Fresh) {
    for (text, expected) in
        [("hi", Enqueued::Created), ("hi", Enqueued::Duplicate), ("bye", Enqueued::Conflict)]
    {
        let effect = Effect::new("sms", "e1").json(text).unwrap();
        assert_eq!(outbox::enqueue_alone(&fresh.db, effect).await.unwrap(), expected);
    }
    let provider = FakeProvider::new();
    let worker = Worker::builder(&fresh.db).provider("sms", provider.clone()).build().unwrap();
    worker.run_due().await.unwrap();
    assert_eq!(Vec::from_iter(provider.calls().into_iter().map(|call| call.key)), ["sms:e1"]);
}

/// Meets the test when its call starts, and again before it answers.
struct Held(Arc<Barrier>);

impl Provider for Held {
    async fn send(&self, _: &Attempt) -> Outcome {
        self.0.wait().await;
        self.0.wait().await;
        Outcome::applied()
    }
}

/// A worker in the middle of a call.
struct Calling(Arc<Barrier>, JoinHandle<onceward::Result<usize>>);

impl Calling {
    async fn start(fresh: &Fresh) -> Self {
        let meeting = Arc::new(Barrier::new(2));
        // With room for one call, it cannot take up the resend itself.
        let builder = Worker::builder(&fresh.db).provider("sms", Held(Arc::clone(&meeting)));
        let worker = builder.flow("sms", Flow::default().concurrency(1)).build().unwrap();
        let working = tokio::spawn(async move { worker.run_due().await });
        meeting.wait().await;
        Self(meeting, working)
    }

    async fn succeed(self) {
        self.0.wait().await;
        assert_eq!(self.1.await.unwrap().unwrap(), 1);
    }
}

async fn a_late_success_does_not_end_a_forced_resend(fresh: Fresh) {
    let standing = async || {
        let effect = fresh.admin.effect("sms:e1").await.unwrap();
        (effect.state, effect.generation)
    };
    outbox::enqueue_alone(&fresh.db, Effect::new("sms", "e1")).await.unwrap();
    let late = Calling::start(&fresh).await;
    fresh.execute("UPDATE onceward.effect_queue SET due_at = 0").await.unwrap();
    let recovery = Worker::builder(&fresh.db).provider("sms", FakeProvider::new()).build().unwrap();
    recovery.run_due().await.unwrap();
    // The late worker may be the one that notices, and may not have committed yet.
    let noticed = async { while standing().await != (EffectState::Unknown, 1) {} };
    tokio::time::timeout(Duration::from_secs(10), noticed).await.unwrap();

    fresh.admin.resend_effect("sms:e1", 1, &operator()).await.unwrap();
    let resend = Calling::start(&fresh).await;
    late.succeed().await;
    assert_eq!(standing().await, (EffectState::Sending, 2));
    resend.succeed().await;
    assert_eq!(standing().await, (EffectState::Succeeded, 2));
}
