//! Which brokers this build has a client for.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use onceward_server::config::Config;
use onceward_server::config::protocol::Protocol;
use onceward_server::config::sources::Source;

/// The features of the brokers that this build has a client for.
const BUILT: &[&str] = &[
    #[cfg(feature = "amqp")]
    "amqp",
    #[cfg(feature = "kafka")]
    "kafka",
    #[cfg(feature = "nats")]
    "nats",
];

/// Fails if this build lacks a client for a broker in the config, and names every feature to add.
pub fn require_clients(config: &Config) -> Result<()> {
    require(config, BUILT)
}

fn require(config: &Config, built: &[&str]) -> Result<()> {
    let of_sources = config.consumers.values().filter_map(|consumer| match consumer.source {
        Source::Http => None,
        Source::Kafka(_) => Some("kafka"),
        Source::Nats(_) => Some("nats"),
        Source::Amqp(_) => Some("amqp"),
    });
    let of_providers = config.providers.values().filter_map(|provider| match provider.protocol() {
        Protocol::Http | Protocol::Mail => None,
        Protocol::Kafka => Some("kafka"),
        Protocol::Nats => Some("nats"),
        Protocol::Amqp => Some("amqp"),
    });
    let needed = BTreeSet::from_iter(of_sources.chain(of_providers));
    ensure!(
        needed.iter().all(|feature| built.contains(feature)),
        "the config names a broker that this build of Onceward has no client for; add `--features {}` to \
         `cargo install`, or use a release archive",
        Vec::from_iter(needed).join(",")
    );
    Ok(())
}

#[cfg(test)]
mod tests {
    use onceward_server::config::file::ConfigFile;

    use super::require;

    #[test]
    fn a_missing_client_names_every_feature_that_the_config_needs() {
        let config = r#"
            database = "sqlite://onceward.db"
            [consumers.a]
            source.amqp = { url = "amqp://127.0.0.1:1", queue = "a" }
            forward = "http://127.0.0.1:1"
            [providers.b]
            url = "nats://127.0.0.1:1"
        "#;
        let config = ConfigFile::new("test", config).whole().unwrap();
        let error = require(&config, &["nats"]).unwrap_err().to_string();
        assert!(error.contains("`--features amqp,nats`"), "{error}");
        require(&config, &["amqp", "nats"]).unwrap();
    }
}
