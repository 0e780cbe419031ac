//! One request key, two nodes, a client that retries for ever, an upstream and an operator.

mod node;
mod store;
mod upstream;
mod world;

use std::time::Duration;

use stateright::{Model, Property};

use self::node::Node;
use self::world::{Step, World};
use super::{TICK, assert_breaks, assert_sound, extra_depth};
use crate::model::request::{Policy, RequestState};

const LEASE: Duration = TICK;
const TIMEOUT: Duration = TICK;
const LOOKUP_AFTER: Duration = TICK;

const ONCE: &str = "it never runs twice";

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
enum Route {
    Plain,
    WithLookup,
    /// A claim is harmless until its request has the lock and starts.
    WithLock,
    Transactional,
}

/// What a negative control removes: a guard of ours, or an assumption.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
enum Without {
    /// The store applies a change under any token.
    Fence,
    /// A claim is a read and then a write.
    UniqueKey,
    /// A request that may have run releases its key.
    StickyDoubt,
    /// A node freezes between its last check of its deadline and its write.
    DeadlineAtTheWrite,
    /// A record is evicted although its holder has started since it was read.
    FreshEviction,
}

#[derive(Debug)]
struct Requests {
    route: Route,
    without: Option<Without>,
    nodes: usize,
}

impl Requests {
    fn new(route: Route, without: Option<Without>) -> Self {
        Self { route, without, nodes: 2 + usize::from(extra_depth()) }
    }

    fn lacks(&self, guard: Without) -> bool {
        self.without == Some(guard)
    }

    fn policy(&self) -> Policy {
        Policy {
            lookup_after: (self.route == Route::WithLookup).then_some(LOOKUP_AFTER),
            ..Policy::default()
        }
    }
}

impl Model for Requests {
    type State = World;
    type Action = Step;

    fn init_states(&self) -> Vec<World> {
        vec![World::default()]
    }

    fn actions(&self, world: &World, steps: &mut Vec<Step>) {
        world.steps(self, steps);
    }

    fn next_state(&self, world: &World, step: Step) -> Option<World> {
        Some(world.clone().after(self, step))
    }

    fn within_boundary(&self, world: &World) -> bool {
        world.upstream.ran.len() + world.upstream.lingering.len() <= 2
    }

    fn properties(&self) -> Vec<Property<Self>> {
        use RequestState::{Completed, Processing, Unknown};

        let mut properties = vec![
            Property::<Self>::always(ONCE, |_, world| world.upstream.ran.len() <= 1),
            Property::<Self>::always("the key of a request that may have run is never free", |_, world| {
                !world.upstream.may_have_run() || world.store.state().is_some()
            }),
            Property::<Self>::always("a saved answer is that of the request that ran", |_, world| {
                world.store.answer().is_none_or(|body| world.upstream.ran == [body])
            }),
            Property::<Self>::always("a changed request never gets the first one's answer", |_, world| {
                world.nodes.iter().filter_map(Node::replayed).all(|(asked, answered)| asked == answered)
            }),
            Property::<Self>::sometimes("a replay", |_, world| {
                world.nodes.iter().any(|node| node.replayed().is_some())
            }),
            Property::<Self>::sometimes("a replaced holder beside a live one", |_, world| {
                world.store.state() == Some(Processing)
                    && world.nodes.iter().filter(|n| n.has_won()).count() > 1
            }),
            Property::<Self>::sometimes("a replaced holder beside an answer", |_, world| {
                let is_replaced = |node: &Node| node.has_won() && Some(node.token) != world.store.token();
                world.store.state() == Some(Completed) && world.nodes.iter().any(is_replaced)
            }),
        ];
        properties.push(match self.route {
            Route::Transactional => Property::<Self>::always("it is never unknown", |_, world| {
                world.store.state() != Some(Unknown)
            }),
            _ => Property::<Self>::sometimes("unknown, though it ran", |_, world| {
                world.store.state() == Some(Unknown) && !world.upstream.ran.is_empty()
            }),
        });
        if self.route == Route::WithLookup {
            properties.push(Property::<Self>::sometimes("a lookup", |_, world| {
                world.nodes.iter().any(Node::is_looking_up)
            }));
        }
        properties
    }
}

#[test]
fn holds_on_a_plain_route() {
    assert_sound(Requests::new(Route::Plain, None));
}

#[test]
fn holds_with_a_lookup() {
    assert_sound(Requests::new(Route::WithLookup, None));
}

#[test]
fn holds_with_a_lock() {
    assert_sound(Requests::new(Route::WithLock, None));
}

#[test]
fn holds_in_a_transaction() {
    assert_sound(Requests::new(Route::Transactional, None));
}

#[test]
fn breaks_without_each_guard() {
    assert_breaks(Requests::new(Route::Transactional, Some(Without::Fence)), ONCE);
    assert_breaks(Requests::new(Route::WithLookup, Some(Without::Fence)), ONCE);
    assert_breaks(Requests::new(Route::Plain, Some(Without::UniqueKey)), ONCE);
    assert_breaks(Requests::new(Route::Plain, Some(Without::StickyDoubt)), ONCE);
    assert_breaks(Requests::new(Route::WithLookup, Some(Without::FreshEviction)), ONCE);
    assert_breaks(Requests::new(Route::WithLock, Some(Without::FreshEviction)), ONCE);
}

#[test]
fn breaks_without_each_assumption() {
    assert_breaks(Requests::new(Route::WithLookup, Some(Without::DeadlineAtTheWrite)), ONCE);
}
