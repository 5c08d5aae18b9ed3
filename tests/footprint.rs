//! Servers leave nothing behind. This is a program of its own, so that no other test's memory counts.

#![cfg(target_os = "linux")]

use serde_json::{Value, json};
use toolcast::{Server, ServerInfo, mcp_tool, tools};

/// Takes a form.
#[mcp_tool(rate_limit(calls = 5, seconds = 60))]
async fn submit(form: Value) -> Value {
    form
}

fn resident_kibibytes() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status.lines().find_map(|line| line.strip_prefix("VmRSS:")).unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

async fn build_and_call(number: u32) {
    let key = format!("field_{number}");
    let text = format!("{number} ").repeat(100);
    let field = json!({ "type": "string", "description": text, "pattern": format!("^{number}$") });
    let schema = json!({ "type": "object", "properties": { &key: field } });
    let info = ServerInfo::new(format!("com.example/s{number}"), "1.0.0".into(), "A form.".into());
    let tools = tools![submit].with_schema("form", &schema).with_description(&text);
    let client = Server::builder(info).tools(tools).build().unwrap().client();
    let form = json!({ key: number.to_string() });
    assert_eq!(client.call("submit", json!({ "form": form })).await.unwrap(), form);
}

#[tokio::test]
async fn ten_thousand_servers_with_run_time_schemas_leave_memory_flat() {
    for number in 0..500 {
        build_and_call(number).await;
    }
    let before = resident_kibibytes();
    for number in 500..10_500 {
        build_and_call(number).await;
    }
    let growth = resident_kibibytes().saturating_sub(before);
    assert!(growth < 256, "memory grew by {growth} KiB");
}
