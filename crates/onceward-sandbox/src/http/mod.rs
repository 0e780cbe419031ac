//! The shop's and the provider's ports: reads each request and routes it.

mod control;
mod credentials;
mod lookup;
mod operation;
mod request;
mod styles;
mod write;

use std::io;
use std::sync::Arc;

use http::Method;
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::TokioIo;
use tokio::net::TcpStream;

use self::request::Request;
use self::styles::Endpoint;
pub use self::styles::prefixes as style_prefixes;
use super::state::{CallResult, Reply, Service, World};
use crate::answer::Answer;

const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_BODY_BYTES: usize = 32 << 20;

/// Serves one connection. It has no idle timeout, since closing it could look like a fault.
pub async fn serve(world: Arc<World>, service: Service, stream: TcpStream) {
    let handler = service_fn(|request| {
        // hyper drops the future below when the caller hangs up. The service must still act, so that part is spawned. A
        // hang may end with the connection.
        let acting = world.spawn(receive(Arc::clone(&world), service, request));
        async move {
            let reply = acting.await?.unwrap_or(Reply::Close);
            // An error makes hyper close the connection without an answer.
            let answer = reply.when_due().await.ok_or(io::ErrorKind::ConnectionAborted)?;
            io::Result::Ok(answer.into_response())
        }
    });
    // Faults break connections on purpose, so errors are not reported.
    let _ = http1::Builder::new()
        .max_buf_size(MAX_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), handler)
        .await;
}

async fn receive(world: Arc<World>, service: Service, request: http::Request<Incoming>) -> Reply<Answer> {
    let (head, body) = request.into_parts();
    match Limited::new(body, MAX_BODY_BYTES).collect().await {
        Ok(body) => route(&world, service, &Request::new(head, body.to_bytes())).await,
        Err(error) if error.is::<LengthLimitError>() => {
            let intent = Request::new(head, Default::default()).intent(service, None);
            world.lock().calls.record(&intent, CallResult::Invalid, None);
            let detail = format!("the body is over the limit of {} MiB", MAX_BODY_BYTES >> 20);
            Reply::Now(Answer::problem(413, &detail))
        }
        // A request whose body broke off is neither acted on nor recorded.
        Err(_) => Reply::Close,
    }
}

async fn route(world: &World, service: Service, request: &Request) -> Reply<Answer> {
    if let Some(resource) = request.path().strip_prefix("/_sandbox/") {
        return Reply::Now(control::answer(world, resource, request).await);
    }
    let (endpoint, path) = Endpoint::find(service, request.path());
    match *request.method() {
        Method::POST | Method::PUT | Method::PATCH | Method::DELETE => {
            write::reply(world, endpoint, request).await
        }
        Method::GET if path == "/lookup" || path.starts_with("/lookup/") => {
            lookup::reply(world, endpoint, path, request).await
        }
        _ => Reply::Now(Answer::problem(
            404,
            "the sandbox takes writes on any path, and reads at /lookup/… and /_sandbox/journal",
        )),
    }
}
