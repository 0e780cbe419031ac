//! `/metrics`: what this process has counted, and what the database says now.

use std::sync::LazyLock;
use std::time::Duration;

use metrics::{counter, describe_counter, describe_gauge, describe_histogram, gauge};
use metrics_exporter_prometheus::{PrometheusBuilder, PrometheusHandle};
use onceward::admin::{Admin, Overview};

use super::status::readiness;
use crate::consumers::Consumers;

const LATENCY_BUCKETS: [f64; 13] =
    [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 10.0, 60.0];
/// How often histogram samples are merged into their buckets. Otherwise they would pile up if nobody scrapes.
const UPKEEP: Duration = Duration::from_secs(5);
/// Within Prometheus's default timeout, so that an outage shows as `onceward_store_up 0`.
const READ_WITHIN: Duration = Duration::from_secs(8);

static PROCESS: LazyLock<PrometheusHandle> = LazyLock::new(|| {
    let recorder =
        PrometheusBuilder::new().set_buckets(&LATENCY_BUCKETS).expect("there are buckets").build_recorder();
    let (handle, kept) = (recorder.handle(), recorder.handle());
    let _ = metrics::set_global_recorder(recorder);
    tokio::spawn(async move {
        loop {
            tokio::time::sleep(UPKEEP).await;
            kept.run_upkeep();
        }
    });
    handle
});

#[derive(Clone, Debug)]
pub struct Metrics(PrometheusHandle);

impl Metrics {
    pub fn install(consumers: &Consumers) -> Self {
        let handle = PROCESS.clone();
        describe_counter!(
            "onceward_requests_total",
            "Requests with a key or a lock that this process answered."
        );
        describe_counter!(
            "onceward_connections_refused_total",
            "Connections that arrived over the port's limit."
        );
        counter!("onceward_connections_refused_total").increment(0);
        describe_gauge!("onceward_reload_failed", "Whether the last reload left the old config in force.");
        gauge!("onceward_reload_failed").increment(0);
        describe_counter!("onceward_events_total", "Deliveries that this process handled.");
        describe_gauge!(
            "onceward_circuit_open",
            "Whether this process has stopped calling a provider that is failing."
        );
        describe_histogram!(
            "onceward_request_duration_seconds",
            "Time from a request's claim to its answer."
        );
        describe_histogram!("onceward_event_duration_seconds", "Time from a delivery to its commit.");
        describe_histogram!("onceward_provider_call_duration_seconds", "Time of one send or lookup.");
        for outcome in ["ran", "replayed", "outcome_unknown", "store_unavailable"] {
            counter!("onceward_requests_total", "outcome" => outcome).increment(0);
        }
        for (consumer, result) in consumers.all().flat_map(|consumer| {
            ["processed", "duplicate", "refused", "rejected", "conflict"].map(|result| (consumer, result))
        }) {
            counter!("onceward_events_total", "consumer" => consumer.stored_name().to_owned(), "result" => result)
                .increment(0);
        }
        Self(handle)
    }

    pub async fn scrape(&self, admin: &Admin, consumers: &Consumers) -> String {
        let (overview, requests, readiness) =
            tokio::join!(in_time(admin.overview()), in_time(admin.unknown_requests()), readiness(admin));
        // A fresh recorder, so that what cannot be read now is absent and not stale.
        let now = PrometheusBuilder::new().build_recorder();
        metrics::with_local_recorder(&now, || {
            describe_gauge!("onceward_store_up", "Whether the store answered this scrape.");
            gauge!("onceward_store_up", "store" => "database").set(u8::from(overview.is_some()));
            gauge!("onceward_store_up", "store" => "keys").set(u8::from(requests.is_some()));
            describe_gauge!("onceward_ready", "Whether the stores would accept a write.");
            gauge!("onceward_ready").set(u8::from(readiness.is_ok()));
            describe_gauge!(
                "onceward_consumer_stuck",
                "Whether this process is unable to make progress on a broker's messages."
            );
            for consumer in consumers.all().filter(|consumer| !consumer.config().is_on_http()) {
                gauge!("onceward_consumer_stuck", "consumer" => consumer.stored_name().to_owned())
                    .set(u8::from(consumer.health.trouble().is_some()));
            }
            describe_gauge!("onceward_consumer_lag", "Messages that wait at the broker.");
            for (consumer, lag) in
                consumers.all().filter_map(|consumer| Some((consumer, consumer.health.lag()?)))
            {
                gauge!("onceward_consumer_lag", "consumer" => consumer.stored_name().to_owned())
                    .set(lag as f64);
            }
            if let Some(overview) = &overview {
                record(overview, consumers);
            }
            if let Some(unknown) = requests {
                describe_gauge!("onceward_unknown_requests", "Requests that may or may not have run.");
                gauge!("onceward_unknown_requests").set(unknown.count as f64);
                describe_gauge!(
                    "onceward_unknown_request_oldest_age_seconds",
                    "The age of the oldest unknown request."
                );
                gauge!("onceward_unknown_request_oldest_age_seconds").set(unknown.oldest_age);
            }
        });
        now.handle().render() + &self.0.render()
    }
}

pub fn note_reload(has_failed: bool) {
    gauge!("onceward_reload_failed").set(u8::from(has_failed));
}

async fn in_time<T>(read: impl Future<Output = onceward::Result<T>>) -> Option<T> {
    tokio::time::timeout(READ_WITHIN, read).await.ok()?.ok()
}

fn record(overview: &Overview, consumers: &Consumers) {
    const SKIPS: &str = "onceward_effect_duplicate_skips_total";
    const AGE: &str = "onceward_effect_oldest_pending_age_seconds";
    describe_counter!(SKIPS, "Events and effects that came again and were skipped.");
    describe_gauge!(AGE, "The longest wait since an unfinished effect was first due.");
    describe_gauge!("onceward_effects", "Effects in each state.");
    describe_gauge!(
        "onceward_effects_overdue",
        "Calls that an application's handlers hold past their timeout."
    );
    describe_gauge!(
        "onceward_type_polled",
        "Whether an application is polling for a type that was declared."
    );
    for health in &overview.types {
        let kind = || health.kind.clone();
        for (name, help, total) in [
            ("onceward_effect_requests_total", "Calls made to providers.", health.calls),
            (
                "onceward_provider_conflicts_total",
                "Times a provider said that it had seen the key.",
                health.conflicts,
            ),
            ("onceward_effects_failed_total", "Effects that ended as failed.", health.failures),
            ("onceward_force_resends_total", "Forced resends.", health.force_resends),
        ] {
            describe_counter!(name, help);
            counter!(name, "type" => kind()).absolute(total.unsigned_abs());
        }
        counter!(SKIPS, "type" => kind()).absolute(health.duplicate_skips.unsigned_abs());
        if let Some(is_polled) = health.is_polled {
            gauge!("onceward_type_polled", "type" => kind()).set(u8::from(is_polled));
            gauge!("onceward_effects_overdue", "type" => kind()).set(health.overdue as f64);
        }
        gauge!(AGE, "type" => kind()).set(health.oldest_pending_age_seconds);
        for (state, count) in [
            ("pending", health.pending),
            ("sending", health.sending),
            ("unknown", health.unknown),
            ("partial", health.partial),
            ("failed", health.failed),
            ("succeeded", health.succeeded),
            ("cancelled", health.cancelled),
        ] {
            gauge!("onceward_effects", "type" => kind(), "state" => state).set(count as f64);
        }
    }
    let configured = consumers.all().map(|consumer| (consumer.stored_name(), 0));
    for (consumer, total) in
        configured.chain(overview.duplicate_events.iter().map(|(name, total)| (name.as_str(), *total)))
    {
        counter!(SKIPS, "consumer" => consumer.to_owned()).absolute(total.unsigned_abs());
    }
    describe_gauge!("onceward_provider_paused", "Whether an operator has paused the provider.");
    for health in &overview.providers {
        gauge!("onceward_provider_paused", "provider" => health.provider.name.clone())
            .set(u8::from(health.provider.paused));
    }
    describe_gauge!("onceward_jobs", "Jobs that wait for an operator.");
    gauge!("onceward_jobs", "state" => "unknown").set(overview.jobs_unknown as f64);
    gauge!("onceward_jobs", "state" => "failed").set(overview.jobs_failed as f64);
    describe_gauge!("onceward_events_set_aside", "Events that wait for an operator.");
    gauge!("onceward_events_set_aside", "state" => "rejected").set(overview.events_rejected as f64);
    gauge!("onceward_events_set_aside", "state" => "refused").set(overview.events_refused as f64);
    gauge!("onceward_events_set_aside", "state" => "conflict").set(overview.events_conflict as f64);
}
