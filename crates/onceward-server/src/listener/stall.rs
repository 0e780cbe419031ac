//! Giving up on a client that has stopped sending its body, or reading its answer.

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use axum::BoxError;
use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};
use hyper::body::Incoming;
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::time::Sleep;

/// A body whose reads, or a socket whose writes, fail as [`io::ErrorKind::TimedOut`] after a pause.
pub(super) struct Watched<T> {
    inner: T,
    limit: Duration,
    /// Set only while waiting for the client, so a client that keeps up costs no timer.
    pause: Option<Pin<Box<Sleep>>>,
}

impl<T: Unpin> Watched<T> {
    pub fn new(inner: T, limit: Duration) -> Self {
        Self { inner, limit, pause: None }
    }

    fn watch<Done>(
        &mut self,
        cx: &mut Context<'_>,
        step: impl FnOnce(Pin<&mut T>, &mut Context<'_>) -> Poll<Done>,
    ) -> Poll<io::Result<Done>> {
        if let Poll::Ready(done) = step(Pin::new(&mut self.inner), cx) {
            self.pause = None;
            return Poll::Ready(Ok(done));
        }
        let limit = self.limit;
        ready!(self.pause.get_or_insert_with(|| Box::pin(tokio::time::sleep(limit))).as_mut().poll(cx));
        Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, format!("the client paused for {limit:?}"))))
    }
}

impl Body for Watched<Incoming> {
    type Data = Bytes;
    type Error = BoxError;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, BoxError>>> {
        Poll::Ready(match ready!(self.watch(cx, Incoming::poll_frame)) {
            Ok(frame) => frame.map(|frame| frame.map_err(Into::into)),
            Err(paused) => Some(Err(paused.into())),
        })
    }

    fn is_end_stream(&self) -> bool {
        self.inner.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.inner.size_hint()
    }
}

/// Reads are not watched here: a client that waits for its answer rightly sends nothing.
impl AsyncRead for Watched<TcpStream> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_read(cx, buffer)
    }
}

impl AsyncWrite for Watched<TcpStream> {
    fn poll_write(mut self: Pin<&mut Self>, cx: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.watch(cx, |stream, cx| stream.poll_write(cx, bytes)).map(Result::flatten)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        slices: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.watch(cx, |stream, cx| stream.poll_write_vectored(cx, slices)).map(Result::flatten)
    }

    /// Otherwise hyper would copy each answer into a buffer of its own, outside any budget.
    fn is_write_vectored(&self) -> bool {
        self.inner.is_write_vectored()
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.inner).poll_shutdown(cx)
    }
}
