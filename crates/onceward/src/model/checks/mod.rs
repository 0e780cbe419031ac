//! Model checks: every order of a few actors' steps, around the real decisions. See `docs/checks.md`.
//!
//! The clock stands still at [`NOW`], and a tick makes everything else older. Once a time is too
//! old to affect any decision it stops ageing, so histories of any length have finitely many states.

mod effect;
mod request;

use std::fmt::Debug;
use std::hash::Hash;
use std::time::Duration;

use stateright::{Checker, Expectation, HasDiscoveries, Model};

use super::time::{Time, millis};
use super::token::Token;

const NOW: Time = Time(1_000_000);
const TICK: Duration = Duration::from_secs(1);

/// What `ONCEWARD_MODEL_DEPTH` adds to each bound.
fn extra_depth() -> u8 {
    let depth = std::env::var("ONCEWARD_MODEL_DEPTH");
    depth.map_or(0, |depth| depth.parse().expect("ONCEWARD_MODEL_DEPTH is a small number"))
}

fn ago(duration: Duration) -> Time {
    Time(NOW.0 - millis(duration))
}

/// Makes `time` a tick older, but no older than `oldest`.
fn age(time: &mut Time, oldest: Time) {
    *time = Time(time.0 - millis(TICK)).max(oldest);
}

/// The lowest token that no actor holds, which behaves like a random token.
fn unused_token(in_use: impl IntoIterator<Item = Token>) -> Token {
    let in_use = Vec::from_iter(in_use);
    (1..).map(Token).find(|token| !in_use.contains(token)).unwrap()
}

/// Visits every state. Each `always` must hold in all of them, and each `sometimes` in at least one.
fn assert_sound<M>(model: M)
where
    M: Model<State: Clone + Debug + Hash + PartialEq + Send + Sync, Action: Clone + Debug + PartialEq>,
    M: Debug + Send + Sync + 'static,
{
    let checker = model.checker().finish_when(HasDiscoveries::AnyFailures).spawn_bfs().join();
    let (model, mut found) = (checker.model(), checker.discoveries());
    let (always, sometimes): (Vec<_>, Vec<_>) =
        model.properties().into_iter().partition(|property| property.expectation == Expectation::Always);
    for property in always {
        if let Some(path) = found.remove(property.name) {
            panic!("{model:?} breaks {:?}. {path}It ends in {:#?}", property.name, path.last_state());
        }
    }
    for property in sometimes {
        assert!(found.contains_key(property.name), "{model:?} never reaches {:?}", property.name);
    }
    println!("{model:?}: {} states, {} steps", checker.unique_state_count(), checker.state_count());
}

/// A negative control: the checker must find a history that breaks `property`.
fn assert_breaks<M>(model: M, property: &'static str)
where
    M: Model<State: Clone + Debug + Hash + PartialEq + Send + Sync, Action: Clone + Debug + PartialEq>,
    M: Debug + Send + Sync + 'static,
{
    let checker = model.checker().finish_when(HasDiscoveries::AnyOf([property].into())).spawn_bfs().join();
    let model = checker.model();
    let Some(path) = checker.discovery(property) else { panic!("{model:?} still keeps {property:?}") };
    println!("{model:?} breaks {property:?}: {:?}", path.into_actions());
}
