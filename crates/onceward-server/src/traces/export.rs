//! Sending spans to a collector, as OTLP over HTTP.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use bytes::Bytes;
use http::{Request, Response};
use onceward::transport::Endpoint;
use opentelemetry::trace::TracerProvider;
use opentelemetry_http::{HttpClient, HttpError};
use opentelemetry_otlp::{Protocol, SpanExporter, WithExportConfig, WithHttpConfig};
use opentelemetry_sdk::Resource;
use opentelemetry_sdk::trace::SdkTracerProvider;
use tokio::runtime::Handle;

use super::span::TRACER;
use crate::config::values;

const USUAL_COLLECTOR: &str = "http://localhost:4318";
const USUAL_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_ANSWER: usize = 64 * 1024;
/// The last spans must not hold up the exit.
const FLUSH_LIMIT: Duration = Duration::from_secs(1);

/// The export of this process's spans, if there is one.
#[derive(Debug)]
pub struct Export(Option<SdkTracerProvider>);

impl Export {
    /// Call this before the node's parts are built. The variables may be meant for every program in a pod, so a value
    /// that cannot be followed turns tracing off, and does not stop the node.
    pub fn start() -> Self {
        let provider = provider().unwrap_or_else(|error| {
            tracing::warn!("no spans are exported: {error:#}");
            None
        });
        if let Some(provider) = &provider {
            TRACER.get_or_init(|| provider.tracer("onceward"));
        }
        Self(provider)
    }

    pub async fn flush(self) {
        if let Some(provider) = self.0 {
            let _ = tokio::task::spawn_blocking(move || provider.shutdown_with_timeout(FLUSH_LIMIT)).await;
        }
    }
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

fn otlp(setting: &str) -> Option<String> {
    variable(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
        .or_else(|| variable(&format!("OTEL_EXPORTER_OTLP_{setting}")))
}

fn provider() -> Result<Option<SdkTracerProvider>> {
    let is_wanted = match variable("OTEL_TRACES_EXPORTER") {
        Some(exporters) => exporters.split(',').any(|name| name.trim().eq_ignore_ascii_case("otlp")),
        None => otlp("ENDPOINT").is_some(),
    };
    if !is_wanted || variable("OTEL_SDK_DISABLED").is_some_and(|flag| flag.eq_ignore_ascii_case("true")) {
        return Ok(None);
    }
    ensure!(
        otlp("PROTOCOL").is_none_or(|protocol| protocol.starts_with("http/")),
        "set OTEL_EXPORTER_OTLP_PROTOCOL to http/protobuf, and the endpoint to the collector's HTTP port, usually 4318"
    );
    let url = otlp("ENDPOINT").unwrap_or_else(|| USUAL_COLLECTOR.to_owned());
    let collector = Collector {
        endpoint: values::endpoint(&url, otlp("CERTIFICATE").as_ref().map(Path::new), None)?,
        timeout: otlp("TIMEOUT")
            .and_then(|millis| millis.parse().ok())
            .map_or(USUAL_TIMEOUT, Duration::from_millis),
        runtime: Handle::current(),
        is_failing: AtomicBool::new(false),
    };
    let exporter = SpanExporter::builder()
        .with_http()
        .with_protocol(Protocol::HttpBinary)
        .with_http_client(collector)
        .build()?;
    let is_named = variable("OTEL_SERVICE_NAME").is_some()
        || variable("OTEL_RESOURCE_ATTRIBUTES").is_some_and(|list| list.contains("service.name"));
    let resource =
        if is_named { Resource::builder() } else { Resource::builder().with_service_name("onceward") };
    Ok(Some(
        SdkTracerProvider::builder().with_resource(resource.build()).with_batch_exporter(exporter).build(),
    ))
}

#[derive(Debug)]
struct Collector {
    endpoint: Endpoint,
    timeout: Duration,
    /// The exporter has a thread of its own, with no runtime.
    runtime: Handle,
    is_failing: AtomicBool,
}

#[async_trait]
impl HttpClient for Collector {
    async fn send_bytes(&self, request: Request<Bytes>) -> Result<Response<Bytes>, HttpError> {
        let (endpoint, timeout) = (self.endpoint.clone(), self.timeout);
        let answer = self
            .runtime
            .spawn(async move { endpoint.call(request, timeout, MAX_ANSWER, || true).await })
            .await?;
        let trouble = match &answer {
            Ok(answer) => {
                (!answer.status().is_success()).then(|| format!("the collector answered {}", answer.status()))
            }
            Err(failure) => Some(failure.to_string()),
        };
        let was_failing = self.is_failing.swap(trouble.is_some(), Ordering::Relaxed);
        if let Some(trouble) = trouble.filter(|_| !was_failing) {
            tracing::warn!("cannot export spans: {trouble}");
        }
        Ok(answer?)
    }
}
