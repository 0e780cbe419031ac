//! A long queue behind an outage. The worker runs in this process, so that the calls cost nothing.

use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use onceward::outbox::{self, EffectType, Flow};
use onceward::{Attempt, Database, Effect, Outcome, Provider, Retry, Worker};

use crate::support::{World, eventually, on_stores};

on_stores!([sqlite, postgres, mysql]: an_outage_fails_none_of_a_long_queue);

const PER_SECOND: u32 = 5_000;
const CONCURRENCY: usize = 256;

#[derive(Clone, Default)]
struct Receiver {
    up: Arc<AtomicBool>,
    turned_away: Arc<Mutex<usize>>,
    applied: Arc<Mutex<Vec<String>>>,
}

impl Provider for Receiver {
    async fn send(&self, attempt: &Attempt) -> Outcome {
        if !self.up.load(Ordering::SeqCst) {
            *self.turned_away.lock().unwrap() += 1;
            return Outcome::not_applied("down");
        }
        self.applied.lock().unwrap().push(attempt.key().to_owned());
        Outcome::applied()
    }

    async fn probe(&self) -> bool {
        true
    }
}

async fn an_outage_fails_none_of_a_long_queue(world: World) {
    let effects = crate::support::load(40_000).next_multiple_of(1000);
    let db = Database::connect(&world.database).await.unwrap();
    for start in (0..effects).step_by(1000) {
        let filling = db.transaction(async |mut tx| {
            for number in start..start + 1000 {
                outbox::enqueue(&mut tx, Effect::new("it", number.to_string())).await?;
            }
            Ok::<_, onceward::Error>(())
        });
        filling.await.unwrap();
    }
    let (receiver, moment) = (Receiver::default(), Duration::from_millis(10));
    // Without the circuit, this outage would outlast every effect's attempts many times over.
    let effect_type = EffectType::new("it", receiver.clone()).retry(Retry::new(2, moment, moment));
    let flow =
        Flow::default().concurrency(CONCURRENCY).rate(PER_SECOND, Duration::from_secs(1)).circuit(5, moment);
    let worker = Worker::builder(&db).effect(effect_type).flow("it", flow).build().unwrap();

    let watching = async {
        let turned_away = || *receiver.turned_away.lock().unwrap();
        eventually("the outage has begun", async || (turned_away() >= 5).then_some(())).await;
        // The outage itself, which lasts for hundreds of backoffs.
        tokio::time::sleep(Duration::from_secs(3)).await;
        assert!(turned_away() <= 2 * CONCURRENCY + 20, "{}", turned_away());
        let back = Instant::now();
        receiver.up.store(true, Ordering::SeqCst);
        for count in (1..=10).map(|tenths| effects * tenths / 10) {
            eventually("they drain", async || {
                (receiver.applied.lock().unwrap().len() >= count).then_some(())
            })
            .await;
        }
        assert!(back.elapsed().as_secs_f64() > 0.98 * effects as f64 / f64::from(PER_SECOND));
    };
    worker.run(watching).await.unwrap();
    let applied = receiver.applied.lock().unwrap();
    assert_eq!((applied.len(), HashSet::<&String>::from_iter(&*applied).len()), (effects, effects));
}
