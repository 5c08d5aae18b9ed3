//! Cancellation, deadlines, shutdown, and the bounds of `serve`, over real sockets.

use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio::sync::{Notify, oneshot};
use tokio::task::JoinHandle;
use toolcast::ErrorCode::UpstreamUnavailable;
use toolcast::{Cancellation, ServerBuilder, State, mcp_tool, tools};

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
    std::future::pending::<()>().await;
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
    let (address, _stop, _) = serve(slow().0.read_timeout(Duration::from_millis(200))).await;
    for (sent, reply) in [
        (String::new(), ""),
        ("POST /api/mcp HTTP/1.1\r\nhost: loc".into(), ""),
        (http("{", 100), "HTTP/1.1 408"),
        (http("", 1 << 30), "HTTP/1.1 413"),
        (http_call("nothing"), "HTTP/1.1 200"),
    ] {
        let (mut stream, mut answer) = (connect(address, &sent).await, String::new());
        tokio::time::timeout(Duration::from_secs(20), stream.read_to_string(&mut answer))
            .await
            .unwrap()
            .unwrap();
        assert!(answer.starts_with(reply), "{answer}");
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
