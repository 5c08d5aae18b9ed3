//! Cancellation, deadlines, shutdown, and the bounds of `serve`, over real sockets.

use std::future::pending;
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Notify, oneshot};
use tokio::task::JoinHandle;
use toolcast::ErrorCode::UpstreamUnavailable;
use toolcast::{
    CallOutcome, Cancellation, Claim, ConfirmationStore, RateLimit, RateStore, RunOutcome, Server,
    ServerBuilder, State, StoreFuture, Token, ToolError, mcp_tool, tools,
};

use crate::support::{assert_has, builder, call, listener, post, refusal, until};

#[derive(Default)]
struct Diary {
    events: Mutex<Vec<&'static str>>,
    release: Notify,
}

impl Diary {
    fn note(&self, event: &'static str) {
        self.events.lock().unwrap().push(event);
    }

    async fn reaches(&self, events: &[&str]) {
        until(|| *self.events.lock().unwrap() == events).await;
    }
}

/// Reads for ever.
#[mcp_tool(read_only)]
async fn read(diary: State<Arc<Diary>>) {
    struct Dropped(State<Arc<Diary>>);

    impl Drop for Dropped {
        fn drop(&mut self) {
            self.0.note("dropped");
        }
    }
    diary.note("began");
    let _guard = Dropped(diary);
    pending::<()>().await;
}

/// Writes until it is released.
#[mcp_tool]
async fn write(diary: State<Arc<Diary>>, cancellation: Cancellation) {
    diary.note("began");
    cancellation.cancelled().await;
    diary.note("told");
    diary.release.notified().await;
    diary.note("ended");
}

fn slow() -> (ServerBuilder, Arc<Diary>) {
    let diary = Arc::new(Diary::default());
    (builder(tools![read, write]).state(Arc::clone(&diary)), diary)
}

async fn serve(builder: ServerBuilder) -> (SocketAddr, oneshot::Sender<()>, JoinHandle<()>) {
    let ((listener, address), (stop, stopped), server) =
        (listener().await, oneshot::channel(), builder.build().unwrap());
    (
        address,
        stop,
        tokio::spawn(async move { server.serve_on(listener, async { drop(stopped.await) }).await }),
    )
}

async fn connect(address: SocketAddr, bytes: &str) -> TcpStream {
    let mut stream = TcpStream::connect(address).await.unwrap();
    stream.write_all(bytes.as_bytes()).await.unwrap();
    stream
}

fn http(body: &str, length: usize) -> String {
    format!(
        "POST /api/mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\ncontent-length: {length}\r\n\r\n{body}"
    )
}

fn http_call(tool: &str) -> String {
    let body = call(tool, json!({})).to_string();
    http(&body, body.len())
}

#[tokio::test]
async fn a_read_is_dropped_when_its_caller_goes() {
    let (builder, diary) = slow();
    let (address, _stop, _) = serve(builder).await;
    let stream = connect(address, &http_call("read")).await;
    diary.reaches(&["began"]).await;
    drop(stream);
    diary.reaches(&["began", "dropped"]).await;
}

#[tokio::test]
async fn a_write_runs_to_its_end_and_shutdown_waits_for_it() {
    let (builder, diary) = slow();
    let (address, stop, serving) = serve(builder).await;
    let stream = connect(address, &http_call("write")).await;
    diary.reaches(&["began"]).await;
    drop(stream);
    diary.reaches(&["began", "told"]).await;
    drop(stop);
    until(|| std::net::TcpStream::connect(address).is_err()).await;
    assert!(!serving.is_finished());
    diary.release.notify_one();
    serving.await.unwrap();
    assert_eq!(*diary.events.lock().unwrap(), ["began", "told", "ended"]);
}

#[tokio::test(start_paused = true)]
async fn the_deadline_is_fifty_seconds_and_says_what_may_still_happen() {
    let (builder, diary) = slow();
    let (server, started) =
        (builder.max_calls_in_flight(1).build().unwrap(), tokio::time::Instant::now());
    assert_has(refusal(server.client().call("read", ()).await, UpstreamUnavailable), "was stopped");
    assert_eq!(started.elapsed().as_secs(), 50);
    assert_has(
        refusal(server.client().call("write", ()).await, UpstreamUnavailable),
        "may still complete",
    );

    // The write that nobody waits for still counts as in flight.
    let busy = post(call("read", json!({}))).to(&server).await;
    assert_eq!((busy.status.as_u16(), busy.header("retry-after")), (429, Some("1")));
    diary.release.notify_one();
    server.drain().await;
    assert_eq!(*diary.events.lock().unwrap(), ["began", "dropped", "began", "told", "ended"]);
}

#[tokio::test]
async fn slow_idle_and_oversized_connections_are_ended() {
    let patience = Duration::from_millis(200);
    let (address, _stop, _) = serve(slow().0.read_timeout(patience).idle_timeout(patience)).await;
    for (sent, reply) in [
        (String::new(), None),
        ("POST /api/mcp HTTP/1.1\r\nhost: loc".into(), None),
        (http("{", 100), Some("408")),
        (http("", 1 << 30), Some("413")),
        (http_call("nothing"), Some("200")),
    ] {
        let (mut stream, mut answer) = (connect(address, &sent).await, String::new());
        tokio::time::timeout(Duration::from_secs(20), stream.read_to_string(&mut answer))
            .await
            .unwrap()
            .unwrap();
        assert_eq!(answer.split(' ').nth(1), reply, "{answer}");
    }
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn a_client_that_stops_reading_is_dropped() {
    let (address, _stop, _) = serve(slow().0.read_timeout(Duration::from_millis(300))).await;
    let (mut stream, get) = (
        connect(address, "").await,
        "GET /api/mcp/webmcp.js HTTP/1.1\r\nhost: localhost\r\n\r\n".repeat(100),
    );
    let unread = async { while stream.write_all(get.as_bytes()).await.is_ok() {} };
    tokio::time::timeout(Duration::from_secs(30), unread).await.unwrap();
}

#[tokio::test]
async fn an_idle_connection_outlasts_the_timeout_for_headers() {
    let (address, _stop, _) = serve(slow().0.read_timeout(Duration::from_millis(200))).await;
    let mut stream = connect(address, "").await;
    for _ in 0..2 {
        stream.write_all(http_call("nothing").as_bytes()).await.unwrap();
        let mut answer = [0; 1024];
        assert!(stream.read(&mut answer).await.unwrap() > 0 && answer.starts_with(b"HTTP/1.1 200"));
        tokio::time::sleep(Duration::from_millis(700)).await;
    }
    stream.write_all(b"POST /api").await.unwrap();
    let closed = tokio::time::timeout(Duration::from_secs(20), stream.read(&mut [0; 1])).await;
    assert_eq!(closed.unwrap().unwrap(), 0);
}

#[tokio::test(start_paused = true)]
async fn a_write_is_recorded_as_it_really_ended() {
    let records = Arc::new(Mutex::new(Vec::new()));
    let seen = Arc::clone(&records);
    let (builder, diary) = slow();
    let server = builder.on_tool_call(move |record| {
        seen.lock().unwrap().push((record.outcome, record.duration.as_secs()));
    });
    let server = server.build().unwrap();
    let client = server.client();
    // The first caller leaves, and the second is told of the deadline.
    for patience in [1, 60] {
        let _either =
            tokio::time::timeout(Duration::from_secs(patience), client.call("write", ())).await;
        tokio::time::sleep(Duration::from_secs(7)).await;
        diary.release.notify_one();
        server.drain().await;
    }
    assert_eq!(*records.lock().unwrap(), [(CallOutcome::Success, 8), (CallOutcome::Success, 57)]);
}

#[tokio::test]
async fn calls_are_served_while_the_server_drains() {
    /// Does nothing.
    #[mcp_tool]
    async fn quick() {}

    let (builder, diary) = slow();
    let server = builder.tools(tools![quick]).build().unwrap();
    assert!(futures_util::poll!(Box::pin(server.client().call("write", ()))).is_pending());
    let mut draining = Box::pin(server.drain());
    assert!(futures_util::poll!(&mut draining).is_pending());
    assert_eq!(server.client().call("quick", ()).await.unwrap(), "Done.");
    diary.release.notify_one();
    draining.await;
    assert_eq!(*diary.events.lock().unwrap(), ["began", "told", "ended"]);
}

#[tokio::test]
async fn a_write_that_passes_up_a_busy_servers_error_has_still_run() {
    /// Calls another server.
    #[mcp_tool(consequential)]
    async fn forward(other: State<Server>) -> Result<(), ToolError> {
        other.client().call("read", ()).await.map(drop)
    }
    let busy = slow().0.max_calls_in_flight(0).build().unwrap();
    let server = builder(tools![forward]).state(busy).build().unwrap();
    let token = server.client().call("forward", ()).await.unwrap()["confirmationToken"].take();
    let confirmed = call("forward", json!({ "confirmationToken": token }));
    let first = post(&confirmed).to(&server).await;
    assert_eq!((first.status.as_u16(), first.header("retry-after")), (200, None));
    assert_has(post(&confirmed).to(&server).await.said(), "that call failed");
}

/// Answers only its first few requests.
struct Stalling(std::sync::atomic::AtomicI32);

impl Stalling {
    fn answer<T: Send + 'static>(&self, value: T) -> StoreFuture<'_, T> {
        let answers = self.0.fetch_sub(1, std::sync::atomic::Ordering::Relaxed) > 0;
        Box::pin(async move { if answers { Ok(value) } else { pending().await } })
    }
}

impl ConfirmationStore for Stalling {
    fn epoch(&self) -> StoreFuture<'_, u64> {
        self.answer(1)
    }

    fn claim(&self, _: Token) -> StoreFuture<'_, Claim> {
        self.answer(Claim::Won)
    }

    fn settle(&self, _: Token, _: RunOutcome) -> StoreFuture<'_, ()> {
        self.answer(())
    }
}

impl RateStore for Stalling {
    fn take<'a>(&'a self, _: &'a str, _: RateLimit) -> StoreFuture<'a, Option<Duration>> {
        self.answer(None)
    }
}

#[tokio::test(start_paused = true)]
async fn the_deadline_covers_the_hook_and_the_stores() {
    /// Asks first.
    #[mcp_tool(consequential)]
    async fn erase() {}

    let timed = async |server: &Server, arguments| {
        let started = tokio::time::Instant::now();
        let answer = post(call("erase", arguments)).from("203.0.113.1").to(server).await;
        (answer, started.elapsed().as_secs())
    };
    let erasing = || builder(tools![erase]);
    for server in
        [erasing().authenticate(|_| pending()), erasing().confirmation_store(Stalling(0.into()))]
    {
        let (answer, seconds) = timed(&server.build().unwrap(), json!({})).await;
        assert_has(answer.text, "UPSTREAM_UNAVAILABLE");
        assert_eq!(seconds, 50);
    }
    // A claim that never ends runs nothing. A count or a settlement is done without.
    for (server, said, expected) in [
        (erasing().confirmation_store(Stalling(1.into())), "UPSTREAM_UNAVAILABLE", 50),
        (erasing().confirmation_store(Stalling(2.into())), "Done.", 2),
        (erasing().rate_store(Stalling(1.into())), "Done.", 2),
    ] {
        let server = server.build().unwrap();
        let token = timed(&server, json!({})).await.0.json["result"]["structuredContent"]["confirmationToken"].take();
        let (answer, seconds) = timed(&server, json!({ "confirmationToken": token })).await;
        assert_has(answer.said(), said);
        assert_eq!(seconds, expected);
    }
}
