//! Reading a request's body whole, within limits on size, time and memory.

use std::error::Error;
use std::io::{self, Read};

use axum::body::Body;
use bytes::{Bytes, BytesMut};
use flate2::read::MultiGzDecoder;
use http::{HeaderMap, StatusCode, header};
use http_body::Body as _;
use http_body_util::BodyExt;
use onceward_util::budget::{Budget, Share};

use super::limits::Limits;
use super::problem::Problem;

/// Holds the body's share of the budget, so keep it until the request is answered.
#[derive(Debug)]
pub struct Reader<'a> {
    limit: usize,
    budget: &'a Budget,
    share: Share,
}

impl<'a> Reader<'a> {
    /// `limit` is the largest body, before and after gzip.
    pub fn new(limit: usize, budget: &'a Budget) -> Self {
        Self { limit, budget, share: Share::default() }
    }

    /// The bytes as they were sent.
    pub async fn read(&mut self, body: Body) -> Result<Bytes, Problem> {
        let promised = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        self.check_size(promised)?;
        if !self.budget.admits(promised) {
            return Err(no_room());
        }
        tokio::time::timeout(Limits::get().client_timeout, self.collect(body))
            .await
            .map_err(|_| too_slow())?
    }

    async fn collect(&mut self, mut body: Body) -> Result<Bytes, Problem> {
        let mut whole = Bytes::new();
        while let Some(frame) = body.frame().await {
            let Ok(data) = frame.map_err(unreadable)?.into_data() else { continue };
            self.make_room(whole.len() + data.len())?;
            whole = if whole.is_empty() {
                data
            } else {
                let mut joined = BytesMut::from(whole);
                joined.extend_from_slice(&data);
                joined.freeze()
            };
        }
        Ok(whole)
    }

    /// Undoes `Content-Encoding`, and removes that header.
    pub fn decompress(&mut self, headers: &mut HeaderMap, body: Bytes) -> Result<Bytes, Problem> {
        let coding =
            headers.remove(header::CONTENT_ENCODING).map(|name| name.as_bytes().to_ascii_lowercase());
        match coding.as_deref() {
            None | Some(b"identity") => Ok(body),
            Some(b"gzip" | b"x-gzip") => {
                let mut plain = Vec::new();
                let read = MultiGzDecoder::new(&body[..]).take(self.limit as u64 + 1).read_to_end(&mut plain);
                read.map_err(|error| Problem::invalid(format!("The body is not gzip: {error}")))?;
                self.make_room(plain.len())?;
                Ok(plain.into())
            }
            Some(_) => Err(Problem::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "encoding_unsupported",
                "Send the body plain or as gzip.",
            )),
        }
    }

    fn check_size(&self, size: usize) -> Result<(), Problem> {
        if size > self.limit { Err(Problem::too_large(self.limit)) } else { Ok(()) }
    }

    fn make_room(&mut self, size: usize) -> Result<(), Problem> {
        self.check_size(size)?;
        if self.budget.cover(&mut self.share, size) { Ok(()) } else { Err(no_room()) }
    }
}

fn no_room() -> Problem {
    Problem::overloaded("Too many large bodies are in flight.")
}

fn too_slow() -> Problem {
    let detail = format!("The body took over {:?}.", Limits::get().client_timeout);
    Problem::new(StatusCode::REQUEST_TIMEOUT, "request_timeout", detail)
}

fn unreadable(error: axum::Error) -> Problem {
    match error.source().and_then(|cause| cause.downcast_ref::<io::Error>()) {
        Some(cause) if cause.kind() == io::ErrorKind::TimedOut => too_slow(),
        _ => Problem::invalid(format!("The body could not be read: {error}")),
    }
}
