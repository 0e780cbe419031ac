//! The key and all the actors, and the steps that can come next.

use super::Requests;
use super::node::{Move, Node};
use super::store::{Body, KeyChange, Store};
use super::upstream::Upstream;
use crate::model::checks::unused_token;
use crate::model::request::RequestState;

#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct World {
    pub store: Store,
    /// The nodes that are serving a request.
    pub nodes: Vec<Node>,
    pub upstream: Upstream,
}

#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Step {
    Tick,
    Arrive(Body),
    Node(usize, Move),
    UpstreamFinishes,
    /// Resolves the key according to what really happened.
    OperatorResolves,
}

impl World {
    pub fn steps(&self, model: &Requests, steps: &mut Vec<Step>) {
        steps.push(Step::Tick);
        if self.nodes.len() < model.nodes {
            steps.extend(Body::ALL.map(Step::Arrive));
        }
        for (index, node) in self.nodes.iter().enumerate() {
            steps.extend(node.moves(model).into_iter().map(|step| Step::Node(index, step)));
        }
        if !self.upstream.lingering.is_empty() {
            steps.push(Step::UpstreamFinishes);
        }
        // An operator may resolve a request as "did not run" only when it can no longer run.
        let may_yet_run =
            !self.upstream.lingering.is_empty() || self.nodes.iter().any(|node| node.may_yet_call(model));
        if self.store.state() == Some(RequestState::Unknown) && !(self.upstream.ran.is_empty() && may_yet_run)
        {
            steps.push(Step::OperatorResolves);
        }
    }

    pub fn after(mut self, model: &Requests, step: Step) -> Self {
        let unused = unused_token(self.nodes.iter().flat_map(Node::tokens).chain(self.store.token()));
        let Self { store, nodes, upstream } = &mut self;
        match step {
            Step::Tick => {
                store.tick();
                nodes.iter_mut().for_each(Node::tick);
                // A tick is the lookup's `after`: what has not run by then never does.
                upstream.lingering.clear();
            }
            Step::Arrive(body) => nodes.extend(Node::admit(model, store, body, unused)),
            Step::Node(index, step) => {
                let node = nodes.remove(index).make(step, model, (store, upstream), unused);
                nodes.extend(node);
            }
            Step::UpstreamFinishes => upstream.ran.push(upstream.lingering.remove(0)),
            Step::OperatorResolves => {
                let write =
                    upstream.ran.first().map_or(store.eviction(), |ran| KeyChange::Settle(*ran, unused));
                store.write(model, store.token().unwrap(), write);
            }
        }
        nodes.sort_by_key(|node| (node.token.0, node.has_won()));
        self
    }
}
