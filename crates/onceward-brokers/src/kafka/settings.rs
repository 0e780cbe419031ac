//! librdkafka's settings. Its defaults lose messages.

use anyhow::{Result, anyhow, ensure};
use onceward_server::config::sources::{Kafka, Start};
use onceward_server::config::values;
use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;

/// Properties that a config cannot change. The client commits only offsets that we stored after an event's commit. And
/// it never resets an offset, which it would do silently: `positions` chooses where to read.
const FIXED: [(&str, &str); 5] = [
    ("auto.offset.reset", "error"),
    ("enable.auto.offset.store", "false"),
    ("enable.auto.commit", "true"),
    ("enable.partition.eof", "false"),
    // The statistics give the lag, and show whether the connection works.
    ("statistics.interval.ms", "1000"),
];
const DEFAULTS: [(&str, &str); 5] = [
    ("client.id", "onceward"),
    ("auto.commit.interval.ms", "1000"),
    ("isolation.level", "read_committed"),
    ("queued.max.messages.kbytes", "16384"),
    ("fetch.queue.backoff.ms", "100"),
];
const MECHANISMS: [&str; 3] = ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"];

pub fn client_config(kafka: &Kafka) -> Result<ClientConfig> {
    ensure!(!kafka.group.is_empty(), "group is empty");
    ensure!(
        kafka.cert_file.is_some() == kafka.key_file.is_some(),
        "give both cert_file and key_file, or neither"
    );
    let has_pattern = kafka.topics.0.iter().any(|topic| topic.starts_with('^'));
    ensure!(
        !has_pattern || kafka.start == Start::Earliest,
        "start = \"latest\" needs topics by name, not a pattern"
    );
    let mut config = ClientConfig::new();
    for (name, value) in DEFAULTS.into_iter().chain(FIXED) {
        config.set(name, value);
    }
    let protocol = match (kafka.sasl.is_some(), kafka.uses_tls()) {
        (false, false) => "plaintext",
        (false, true) => "ssl",
        (true, false) => "sasl_plaintext",
        (true, true) => "sasl_ssl",
    };
    config
        .set("bootstrap.servers", kafka.brokers.0.join(","))
        .set("group.id", &kafka.group)
        .set("security.protocol", protocol);
    if let Some(sasl) = &kafka.sasl {
        let mechanism = sasl.mechanism.to_ascii_uppercase();
        ensure!(MECHANISMS.contains(&&*mechanism), "sasl.mechanism must be one of {}", MECHANISMS.join(", "));
        config
            .set("sasl.mechanism", mechanism)
            .set("sasl.username", &sasl.username)
            .set("sasl.password", sasl.password.expose());
    }
    let files = [
        ("ssl.ca.location", &kafka.ca_file),
        ("ssl.certificate.location", &kafka.cert_file),
        ("ssl.key.location", &kafka.key_file),
    ];
    for (name, file) in files {
        let Some(file) = file else { continue };
        values::read_file(file)?;
        config.set(name, file.to_string_lossy());
    }
    for (name, value) in &kafka.properties {
        ensure!(
            !name.ends_with("auto.offset.reset"),
            "properties: {name} cannot be changed; `start` says where a new group begins"
        );
        let decides_commits =
            FIXED.iter().any(|(fixed, _)| fixed == name) || name.contains("auto.commit.enable");
        ensure!(
            !decides_commits,
            "properties: {name} cannot be changed, or events could be lost or stall unnoticed"
        );
        config.set(name, value.expose());
    }
    config.create_native_config().map_err(without_value)?;
    Ok(config)
}

/// Rewords rdkafka's error, whose message includes the setting's value, which may be a password.
pub fn without_value(error: KafkaError) -> anyhow::Error {
    match error {
        KafkaError::ClientConfig(_, why, name, _) => anyhow!("properties: {name}: {why}"),
        other => anyhow!("{other}"),
    }
}
