//! What a connection is doing, so that the listener can time it out or take its place.

use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU8, AtomicU64, AtomicUsize};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use http_body::{Body, Frame, SizeHint};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::Notify;

use crate::host::Instant;

/// hyper begins with a buffer of this size, and keeps one that has grown.
const FIRST_BUFFER: usize = 8192;
/// How many connections may hold more than that.
pub(super) const MAX_HEAVY: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Between requests.
    Idle,
    /// New, or within a request's headers.
    Head,
    /// Waiting for more of a request's body.
    Receiving,
    /// The server's turn.
    Busy,
    /// The reply is made, and waits for the client to take it.
    Sending,
    /// The reply is a stream, which may wait for a change or a person for ever.
    Streaming,
}

/// What the connections of one listener share.
pub(super) struct Census {
    started: Instant,
    pub heavy: AtomicUsize,
    pub too_heavy: Notify,
}

pub(super) struct Activity {
    census: Arc<Census>,
    phase: AtomicU8,
    /// When the phase began, in microseconds since the listener did.
    since: AtomicU64,
    is_heavy: AtomicBool,
}

impl Census {
    pub fn new() -> Self {
        Self { started: Instant::now(), heavy: AtomicUsize::new(0), too_heavy: Notify::new() }
    }

    pub fn now(&self) -> Duration {
        self.started.elapsed()
    }
}

impl Activity {
    pub fn new(census: &Arc<Census>) -> Self {
        let activity = Self {
            census: Arc::clone(census),
            phase: AtomicU8::default(),
            since: AtomicU64::default(),
            is_heavy: AtomicBool::default(),
        };
        activity.enter(Phase::Head);
        activity
    }

    pub fn phase(&self) -> Phase {
        use Phase::{Busy, Head, Idle, Receiving, Sending, Streaming};
        [Idle, Head, Receiving, Busy, Sending, Streaming][usize::from(self.phase.load(Relaxed))]
    }

    /// When the phase began, on the clock of [`Census::now`].
    pub fn since(&self) -> Duration {
        Duration::from_micros(self.since.load(Relaxed))
    }

    pub fn is_heavy(&self) -> bool {
        self.is_heavy.load(Relaxed)
    }

    pub fn enter(&self, phase: Phase) {
        // Nobody asks how long a connection has been busy, which saves reading the clock.
        if phase != Phase::Busy {
            self.since.store(self.census.now().as_micros().try_into().unwrap_or(u64::MAX), Relaxed);
        }
        self.phase.store(phase as u8, Relaxed);
    }

    fn grow_heavy(&self) {
        if !self.is_heavy.swap(true, Relaxed)
            && self.census.heavy.fetch_add(1, Relaxed) >= MAX_HEAVY
        {
            self.census.too_heavy.notify_one();
        }
    }
}

impl Drop for Activity {
    fn drop(&mut self) {
        if self.is_heavy() {
            self.census.heavy.fetch_sub(1, Relaxed);
        }
    }
}

/// A socket that notes when a request begins and when its reply has gone out.
pub(super) struct WatchedStream {
    stream: TcpStream,
    activity: Arc<Activity>,
    head_bytes: usize,
}

impl WatchedStream {
    pub fn new(stream: TcpStream, activity: Arc<Activity>) -> Self {
        Self { stream, activity, head_bytes: 0 }
    }

    fn note_write<T>(&self, written: Poll<T>) -> Poll<T> {
        if written.is_pending() {
            self.activity.grow_heavy();
        }
        written
    }
}

impl AsyncRead for WatchedStream {
    fn poll_read(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        ready!(Pin::new(&mut self.stream).poll_read(task, buffer))?;
        let read = buffer.filled().len() - before;
        match self.activity.phase() {
            Phase::Idle => {
                self.activity.enter(Phase::Head);
                self.head_bytes = read;
            }
            Phase::Head => self.head_bytes += read,
            _ => {}
        }
        if read.max(self.head_bytes) >= FIRST_BUFFER {
            self.activity.grow_heavy();
        }
        Poll::Ready(Ok(()))
    }
}

impl AsyncWrite for WatchedStream {
    fn poll_write(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write(task, bytes);
        self.note_write(written)
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
        slices: &[io::IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        let written = Pin::new(&mut self.stream).poll_write_vectored(task, slices);
        self.note_write(written)
    }

    fn is_write_vectored(&self) -> bool {
        self.stream.is_write_vectored()
    }

    // hyper flushes once its own buffer is empty.
    fn poll_flush(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        if self.activity.phase() == Phase::Sending {
            self.activity.enter(Phase::Idle);
        }
        Pin::new(&mut self.stream).poll_flush(task)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, task: &mut Context<'_>) -> Poll<io::Result<()>> {
        Pin::new(&mut self.stream).poll_shutdown(task)
    }
}

/// A request's body, which notes when it is waited for, or a reply's, which notes its end.
pub(crate) struct WatchedBody<B> {
    body: B,
    activity: Arc<Activity>,
    is_reply: bool,
}

impl<B: Body> WatchedBody<B> {
    pub(super) fn of_request(body: B, activity: Arc<Activity>) -> Self {
        activity.enter(Phase::Busy);
        Self { body, activity, is_reply: false }
    }

    pub(super) fn of_reply(body: B, activity: Arc<Activity>) -> Self {
        activity.enter(if body.size_hint().exact().is_some() {
            Phase::Busy
        } else {
            Phase::Streaming
        });
        Self { body, activity, is_reply: true }
    }
}

impl<B: Body + Unpin> Body for WatchedBody<B> {
    type Data = B::Data;
    type Error = B::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        task: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<B::Data>, B::Error>>> {
        let frame = Pin::new(&mut self.body).poll_frame(task);
        match (self.activity.phase(), frame.is_pending()) {
            (Phase::Busy, true) if !self.is_reply => self.activity.enter(Phase::Receiving),
            (Phase::Receiving, false) => self.activity.enter(Phase::Busy),
            _ => {}
        }
        frame
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl<B> Drop for WatchedBody<B> {
    fn drop(&mut self) {
        if self.is_reply {
            self.activity.enter(Phase::Sending);
        }
    }
}
