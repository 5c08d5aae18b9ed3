use std::path::Path;
use std::time::Duration;

use rusqlite::Connection;
use serde_json::{Value, json};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;
use toolcast::console::{Console, ConsoleAddress};
use toolcast::{Principal, Server, mcp_tool, tools};

use crate::support::{assert_has, builder, call, post, until};

/// Double a number.
#[mcp_tool(read_only)]
async fn double(#[mcp(range(max = 100))] n: u32) -> u32 {
    n * 2
}

/// List the person's orders.
#[mcp_tool(read_only, signed_in)]
async fn list_orders() -> Vec<u32> {
    vec![7]
}

async fn start(console: Console) -> (Server, ConsoleAddress) {
    let server =
        builder(tools![double, list_orders]).on_tool_call(console.recorder()).build().unwrap();
    let address = console.spawn(&server, 0).await.unwrap();
    (server, address)
}

fn own(address: &ConsoleAddress) -> String {
    format!("Host: localhost\r\ntoolcast-console: {}", address.token())
}

async fn get(address: &ConsoleAddress, path: &str, headers: &str) -> String {
    let (mut stream, mut reply) = (TcpStream::connect(**address).await.unwrap(), String::new());
    let request = format!("GET {path} HTTP/1.1\r\nConnection: close\r\n{headers}\r\n\r\n");
    stream.write_all(request.as_bytes()).await.unwrap();
    stream.read_to_string(&mut reply).await.unwrap();
    reply
}

async fn api(address: &ConsoleAddress, path: &str) -> Value {
    let reply = get(address, &format!("/api/{path}"), &own(address)).await;
    serde_json::from_str(reply.split_once("\r\n\r\n").unwrap().1).unwrap()
}

fn recorded(file: &Path) -> i64 {
    Connection::open(file)
        .unwrap()
        .query_row("SELECT count(*) FROM calls", [], |row| row.get(0))
        .unwrap()
}

#[tokio::test]
async fn a_tool_is_flagged_while_it_keeps_failing() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("calls.sqlite");
    let (server, address) = start(Console::open(&file).unwrap()).await;
    let after = async |times: i64, arguments: Value| {
        let expected = recorded(&file) + times;
        for _ in 0..times {
            let _either = server.client().named("Agent").in_page().call("double", &arguments).await;
        }
        until(|| recorded(&file) == expected).await;
        api(&address, "activity?hours=1").await
    };
    assert_eq!(after(2, json!({ "n": 400 })).await["failing"], json!([]));

    let activity = after(1, json!({ "n": 1, "typo": 1 })).await;
    let flag = &activity["failing"][0];
    assert_eq!([&flag["tool"], &flag["code"], &flag["argument"]], ["double", "INVALID_INPUT", "n"]);
    assert_has(flag["fix"].as_str().unwrap(), "Give `n` a description");

    let activity = after(4, json!({ "n": 1 })).await;
    assert_eq!(activity["failing"], json!([]));
    assert_eq!(activity["totals"], json!({ "calls": 7, "errors": 3, "agents": 1, "inPage": 7 }));
    let usage = json!({ "agent": "Agent", "surface": "in-page", "tool": "double", "calls": 7, "errors": 3 });
    assert_eq!(activity["agents"], json!([usage]));
}

#[tokio::test]
async fn records_give_latencies_and_are_bounded_in_time_and_number() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("calls.sqlite");
    let console = Console::open(&file).unwrap().retention(Duration::from_hours(48));
    let db = Connection::open(&file).unwrap();
    let add = |id: Option<i64>, hours_ago: i64, micros: i64| {
        let insert = "INSERT INTO calls VALUES (?, (unixepoch() - ? * 3600) * 1000, 'double', 'a', 'remote', 'success', NULL, NULL, ?)";
        db.execute(insert, (id, hours_ago, micros)).unwrap();
    };
    (1..=100).for_each(|micros| add(None, 2, micros));
    add(None, 49, 1);
    add(Some(1_000_009), 30, 1);

    let (server, address) = start(console).await;
    assert_eq!(recorded(&file), 101);
    let tool = json!({ "tool": "double", "calls": 100, "errors": 0, "median": 50, "p95": 95 });
    let day = api(&address, "activity?hours=24").await;
    assert_eq!(day["tools"], json!([tool]));
    assert_eq!(day["timeline"][0]["remote"], 100);
    assert_eq!(api(&address, "activity?hours=1").await["totals"]["calls"], 0);

    // Record 1,000,010 pushes the first ten out.
    server.client().call("double", json!({ "n": 1 })).await.unwrap();
    until(|| recorded(&file) == 92).await;
}

#[tokio::test]
async fn it_answers_only_its_own_page_on_loopback() {
    let folder = tempfile::tempdir().unwrap();
    let (_server, address) =
        start(Console::open(folder.path().join("calls.sqlite")).unwrap()).await;
    assert!(address.ip().is_loopback());
    assert_eq!(address.url(), format!("http://{}/?token={}", *address, address.token()));
    let own = own(&address);
    assert_has(get(&address, "/api/inquiries", &own).await, "HTTP/1.1 200");
    for headers in [
        "Host: localhost".into(),
        "Host: localhost\r\ntoolcast-console: 1".into(),
        own.replace("localhost", "rebound.example"),
        own.replace("localhost", "localhost.example"),
        format!("{own}\r\nOrigin: https://other.example"),
        format!("{own}\r\nOrigin: http://localhost:3000"),
        format!("{own}\r\nX-Forwarded-For: 203.0.113.7"),
    ] {
        assert_has(get(&address, "/api/inquiries", &headers).await, "HTTP/1.1 403");
    }
    let page = get(&address, "/", "Host: [::1]:9").await;
    assert_has(&page, "HTTP/1.1 200");
    assert_has(&page, "frame-ancestors 'none'");
}

#[tokio::test]
async fn signed_in_tools_are_listed_for_a_principal() {
    let folder = tempfile::tempdir().unwrap();
    let console = Console::open(folder.path().join("calls.sqlite")).unwrap();
    for (console, tools) in [(console.clone(), 1), (console.signed_in(Principal::new("owner")), 2)]
    {
        let described = api(&start(console).await.1, "server").await;
        assert_eq!(described["tools"].as_array().unwrap().len(), tools);
    }
}

#[tokio::test]
async fn a_flood_of_refusals_is_counted_in_a_file_of_the_first_version() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("calls.sqlite");
    let first_version = "
        CREATE TABLE calls (id INTEGER PRIMARY KEY, at_ms INTEGER NOT NULL, tool TEXT NOT NULL, agent TEXT NOT NULL,
            surface TEXT NOT NULL, outcome TEXT NOT NULL, code TEXT, argument TEXT, micros INTEGER NOT NULL) STRICT;
        CREATE INDEX calls_by_time ON calls (at_ms);
        CREATE INDEX calls_by_tool ON calls (tool);
        INSERT INTO calls VALUES (1, unixepoch() * 1000, 'older', 'a', 'remote', 'success', NULL, NULL, 5);
        PRAGMA application_id = 0x74634352; PRAGMA user_version = 1;";
    Connection::open(&file).unwrap().execute_batch(first_version).unwrap();
    let (server, address) = start(Console::open(&file).unwrap()).await;
    let mut refused = 0;
    for round in 1..=3000 {
        let answer = post(call("double", json!({ "n": 1 }))).from("203.0.113.1").to(&server).await;
        refused += i64::from(answer.status == 429);
        if round % 500 == 0 {
            server.drain().await;
        }
    }
    let activity = api(&address, "activity?hours=1").await;
    assert_eq!(activity["turnedAway"], json!([{ "tool": "double", "calls": refused }]));
    assert_eq!(activity["tools"][1]["tool"], "older");
    // The older record, those that passed, and a refusal for each minute that the flood touched.
    assert!((1..=2).contains(&(recorded(&file) - 1 - (3000 - refused))));
}
