//! The subjects that a JetStream consumer is limited to.

use async_nats::jetstream::consumer;

pub(super) fn filters(config: &consumer::Config) -> Vec<&str> {
    let filters = config.filter_subjects.iter().chain([&config.filter_subject]);
    filters.map(String::as_str).filter(|filter| !filter.is_empty()).collect()
}
