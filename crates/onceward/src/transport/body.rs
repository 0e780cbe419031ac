//! The body type of requests and responses that pass through Onceward.

use std::any::Any;
use std::fmt;
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::{Bytes, BytesMut};
use http_body::{Body as HttpBody, Frame, SizeHint};
use http_body_util::BodyExt;
use http_body_util::combinators::UnsyncBoxBody;
use tokio::time::{Instant, Sleep};

use super::BoxError;

/// Bytes that have been read, then whatever is still to come.
#[derive(Default)]
pub struct Body {
    read: Bytes,
    rest: Option<UnsyncBoxBody<Bytes, BoxError>>,
    deadline: Option<Pin<Box<Sleep>>>,
}

impl Body {
    /// Wraps any body, without reading it.
    pub fn new<B>(body: B) -> Self
    where
        B: HttpBody<Data = Bytes, Error: Into<BoxError>> + Send + 'static,
    {
        let mut body = Some(body);
        if let Some(ours) = (&mut body as &mut dyn Any).downcast_mut::<Option<Self>>().and_then(Option::take)
        {
            return ours;
        }
        let rest =
            body.filter(|body| !body.is_end_stream()).map(|body| body.map_err(Into::into).boxed_unsync());
        Self { rest, ..Self::default() }
    }

    /// Reads to the end, or until more than `limit` bytes are held. Returns whether it was the end.
    /// What has been read stays in the body, even after an error or a timeout.
    pub(crate) async fn fill(&mut self, limit: usize) -> Result<bool, BoxError> {
        while self.read.len() <= limit {
            let Some(rest) = &mut self.rest else { return Ok(true) };
            match rest.frame().await.transpose()?.map(Frame::into_data) {
                Some(Ok(data)) if self.read.is_empty() => self.read = data,
                Some(Ok(data)) => {
                    let mut joined = BytesMut::from(std::mem::take(&mut self.read));
                    joined.extend_from_slice(&data);
                    self.read = joined.freeze();
                }
                Some(Err(_trailers)) => {}
                None => self.rest = None,
            }
        }
        Ok(false)
    }

    /// What [`fill`](Self::fill) has read.
    pub(crate) fn bytes(&self) -> &Bytes {
        &self.read
    }

    /// Replaces what has been read.
    pub(crate) fn map_read(&mut self, replace: impl FnOnce(Bytes) -> Bytes) {
        self.read = replace(std::mem::take(&mut self.read));
    }

    /// Makes the body fail if it is still streaming at `deadline`.
    pub(crate) fn end_by(&mut self, deadline: Instant) {
        self.deadline = self.rest.is_some().then(|| Box::pin(tokio::time::sleep_until(deadline)));
    }
}

impl From<Bytes> for Body {
    fn from(read: Bytes) -> Self {
        Self { read, ..Self::default() }
    }
}

impl HttpBody for Body {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        if !self.read.is_empty() {
            return Poll::Ready(Some(Ok(Frame::data(std::mem::take(&mut self.read)))));
        }
        if self.deadline.as_mut().is_some_and(|deadline| deadline.as_mut().poll(cx).is_ready()) {
            return Poll::Ready(Some(Err("the body did not end within the timeout".into())));
        }
        match &mut self.rest {
            Some(rest) => Pin::new(rest).poll_frame(cx),
            None => Poll::Ready(None),
        }
    }

    fn is_end_stream(&self) -> bool {
        self.read.is_empty() && self.rest.as_ref().is_none_or(HttpBody::is_end_stream)
    }

    fn size_hint(&self) -> SizeHint {
        let read = self.read.len() as u64;
        let rest = self.rest.as_ref().map_or(SizeHint::with_exact(0), HttpBody::size_hint);
        let mut hint = SizeHint::new();
        hint.set_lower(rest.lower().saturating_add(read));
        if let Some(upper) = rest.upper() {
            hint.set_upper(upper.saturating_add(read));
        }
        hint
    }
}

impl fmt::Debug for Body {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Body").finish_non_exhaustive()
    }
}
