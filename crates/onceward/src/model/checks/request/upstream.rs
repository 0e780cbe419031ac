//! The API behind the nodes.

use super::store::Body;

/// What really ran, and what may still run.
#[derive(Clone, Debug, Default, Eq, Hash, PartialEq)]
pub struct Upstream {
    pub ran: Vec<Body>,
    pub lingering: Vec<Body>,
}

impl Upstream {
    pub fn may_have_run(&self) -> bool {
        !self.ran.is_empty() || !self.lingering.is_empty()
    }
}
