//! What all of a worker's tasks share.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use super::settings::{EffectType, Flow};
use crate::store::database::Database;

#[derive(Debug)]
pub(super) struct Shared {
    pub db: Database,
    pub types: Vec<Arc<EffectType>>,
    pub flows: BTreeMap<String, Flow>,
    pub namespace: Option<String>,
    pub lease: Duration,
    pub retention: Duration,
}

impl Shared {
    pub fn effect_type(&self, kind: &str) -> Option<&Arc<EffectType>> {
        self.types.iter().find(|effect_type| effect_type.kind == kind)
    }
}
