//! Any arguments either reach the function, or get a bounded report from the validator and not
//! from serde. The first byte chooses the tool and whether the server is lenient.

#![no_main]

use std::sync::LazyLock;

use serde_json::Value;
use toolcast::Server;
use toolcast_fuzz::{builder, corpus, post};

static NAMES: LazyLock<Vec<String>> =
    LazyLock::new(|| corpus::all().iter().map(|tool| tool.name().to_owned()).collect());
static SERVERS: LazyLock<[Server; 2]> = LazyLock::new(|| {
    [builder(corpus::all()), builder(corpus::all()).lenient()]
        .map(|builder| builder.build().unwrap())
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [choice, arguments @ ..] = input else { return };
    let name = &NAMES[usize::from(choice & 127) % NAMES.len()];
    let start = format!(
        r#"{{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{{"name":"{name}","arguments":"#
    );
    let (_, reply) = post(
        &SERVERS[usize::from(choice >> 7)],
        http::Request::builder(),
        &[start.as_bytes(), arguments, b"}}"].concat(),
    );
    let reply: Value = serde_json::from_slice(&reply).unwrap();
    let (result, Some(text)) = (&reply["result"], reply["result"]["content"][0]["text"].as_str())
    else {
        return;
    };
    if result["isError"] == true {
        assert!(
            text.starts_with("INVALID_INPUT: ")
                && text.contains(" again.\n- ")
                && text.len() < 4000,
            "{text}"
        );
    } else {
        assert_eq!(serde_json::from_str::<Value>(text).unwrap(), result["structuredContent"]);
    }
});
