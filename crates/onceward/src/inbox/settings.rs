//! A consumer's settings. Their documentation is on [`ConsumerBuilder`](super::ConsumerBuilder).

use std::time::Duration;

use crate::model::retry::Retry;
use crate::store::database::Database;

#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub db: Database,
    pub name: String,
    pub retry: Retry,
    pub timeout: Duration,
    pub window: Option<Duration>,
    pub prefix: String,
    pub rules: String,
}
