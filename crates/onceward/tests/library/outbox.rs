//! The outbox and the `testing` module, as a Rust service uses them.

use std::time::Duration;

use onceward::admin::{Admin, Operator};
use onceward::outbox::{self, EffectState, EffectType};
use onceward::testing::{self, FakeProvider};
use onceward::{Attempt, Database, Effect, Error, Outcome, Provider, Worker};
use serde_json::json;
use tempfile::TempDir;

const HOUR: Duration = Duration::from_secs(3600);

async fn with(effects: &[Effect]) -> (Database, TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let db = Database::connect(&format!("sqlite://{}/db", folder.path().display())).await.unwrap();
    for effect in effects {
        db.transaction(async |mut tx| outbox::enqueue(&mut tx, effect.clone()).await).await.unwrap();
    }
    (db, folder)
}

fn sms(event_id: &str) -> Effect {
    Effect::new("sms", event_id).json(&json!({ "to": "u1" })).unwrap()
}

fn worker(db: &Database, provider: impl Provider) -> Worker {
    Worker::builder(db).provider("sms", provider).build().unwrap()
}

fn keys(provider: &FakeProvider) -> Vec<String> {
    provider.calls().into_iter().map(|call| call.key).collect()
}

#[tokio::test]
async fn an_effect_of_a_rolled_back_transaction_is_never_sent() {
    let (db, _folder) = with(&[sms("kept")]).await;
    let undone = db.transaction(async |mut tx| {
        outbox::enqueue(&mut tx, sms("undone")).await?;
        Err::<(), Error>(Operator::new("", "").unwrap_err())
    });
    assert!(undone.await.is_err());
    testing::assert_enqueued(&db, &sms("kept")).await;
    testing::assert_not_enqueued(&db, &sms("undone")).await;

    let provider = FakeProvider::new();
    testing::run_now(&worker(&db, provider.clone())).await.unwrap();
    assert_eq!(keys(&provider), ["sms:kept"]);
}

#[tokio::test]
#[should_panic(expected = r#"sms:e1 has the payload {"to":"u1"}, not {}"#)]
async fn asserting_another_payload_fails() {
    let (db, _folder) = with(&[sms("e1")]).await;
    testing::assert_enqueued(&db, &Effect::new("sms", "e1")).await;
}

#[tokio::test]
#[should_panic(expected = r#"sms:e2 was not enqueued; of its type there are ["sms:e1"]"#)]
async fn asserting_a_missing_effect_names_the_others() {
    let (db, _folder) = with(&[sms("e1")]).await;
    testing::assert_enqueued(&db, &sms("e2")).await;
}

#[tokio::test]
async fn running_now_skips_a_delay_and_then_a_backoff() {
    let (db, _folder) = with(&[sms("e1").delay(HOUR)]).await;
    let provider = FakeProvider::new().keyed(24 * HOUR).then(Outcome::unknown("lost").retry_after(HOUR));
    let worker = worker(&db, provider.clone());
    assert_eq!(worker.run_due().await.unwrap(), 0);
    for state in [EffectState::Pending, EffectState::Succeeded] {
        assert_eq!(testing::run_now(&worker).await.unwrap(), 1);
        assert_eq!(testing::enqueued(&db, "sms").await.unwrap()[0].state, state);
    }
    assert_eq!(keys(&provider), ["sms:e1", "sms:e1"]);
}

#[tokio::test]
async fn a_provider_that_panics_or_hangs_leaves_doubt() {
    struct Broken;

    impl Provider for Broken {
        async fn send(&self, attempt: &Attempt) -> Outcome {
            assert_ne!(attempt.event_id(), "panics");
            std::future::pending().await
        }
    }

    let (db, _folder) = with(&[sms("panics"), sms("hangs")]).await;
    let effect_type = EffectType::new("sms", Broken).timeout(Duration::from_millis(10));
    let worker = Worker::builder(&db).effect(effect_type).build().unwrap();
    assert_eq!(testing::run_now(&worker).await.unwrap(), 2);
    assert_eq!(testing::run_now(&worker).await.unwrap(), 0);
    for effect in testing::enqueued(&db, "sms").await.unwrap() {
        assert_eq!(effect.state, EffectState::Unknown);
    }
}

#[tokio::test]
async fn a_failure_holds_its_ordering_key_until_it_is_retried() {
    let (db, _folder) = with(&["a", "b", "c"].map(|id| sms(id).ordering_key("u1"))).await;
    let provider = FakeProvider::new().then(Outcome::applied()).then(Outcome::refused("no"));
    let worker = worker(&db, provider.clone());
    testing::run_now(&worker).await.unwrap();
    assert_eq!(keys(&provider), ["sms:a", "sms:b"]);

    Admin::new(&db).retry_effect("sms:b", &Operator::new("mina", "fixed").unwrap()).await.unwrap();
    testing::run_now(&worker).await.unwrap();
    assert_eq!(keys(&provider), ["sms:a", "sms:b", "sms:b~2", "sms:c"]);
}

/// Loses its first answer. Then it stalls past its timeout, as a frozen process would.
struct Stalling(std::sync::mpsc::Sender<bool>);

impl Provider for Stalling {
    async fn send(&self, attempt: &Attempt) -> Outcome {
        if !attempt.in_doubt() {
            return Outcome::unknown("lost");
        }
        tokio::time::sleep(attempt.timeout()).await;
        self.0.send(attempt.holds_lease()).unwrap();
        Outcome::applied()
    }

    fn key_ttl(&self) -> Option<Duration> {
        Some(HOUR)
    }
}

#[tokio::test]
async fn a_repeat_may_not_be_written_later_than_one_timeout_after_its_claim() {
    let (db, _folder) = with(&[sms("e1")]).await;
    let (tell, may_write) = std::sync::mpsc::channel();
    let stalling = EffectType::new("sms", Stalling(tell)).timeout(Duration::from_millis(500));
    let worker = Worker::builder(&db).effect(stalling).build().unwrap();
    for _ in 0..2 {
        testing::run_now(&worker).await.unwrap();
    }
    assert_eq!(may_write.try_recv(), Ok(false));
}
