//! Any headers and body get one line of well-formed JSON-RPC, or none.
//! The input is header lines, an empty line and the body.

#![no_main]

use std::sync::LazyLock;

use serde_json::Value;
use toolcast::{
    Ask, Server, ToolError, mcp_prompt, mcp_resource, mcp_tool, prompts, resources, tools,
};
use toolcast_fuzz::{builder, corpus, post};

/// Asks.
#[mcp_tool(consequential)]
async fn ask(#[mcp(header = "R")] _r: Option<i8>, ask: Ask) -> Result<Value, ToolError> {
    ask.roots("k")
}

/// A resource.
#[mcp_resource(uri = "n://{a}/{+b}.x")]
async fn resource(a: u8, b: String) -> String {
    format!("{a}{b}")
}

/// A prompt.
#[mcp_prompt]
async fn prompt(colour: Option<corpus::Colour>) -> String {
    format!("{colour:?}")
}

static SERVER: LazyLock<Server> = LazyLock::new(|| {
    builder(tools![ask]).resources(resources![resource]).prompts(prompts![prompt]).build().unwrap()
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let (head, body) =
        input.split_at(input.windows(2).position(|pair| pair == b"\n\n").unwrap_or(0));
    let headers = head
        .split(|byte| *byte == b'\n')
        .filter_map(|line| Some(line.split_at(line.iter().position(|byte| *byte == b':')?)));
    let request = headers
        .fold(http::Request::builder(), |request, (name, value)| request.header(name, &value[1..]));
    let (status, reply) =
        post(&SERVER, request.extension(std::net::SocketAddr::from(([127, 0, 0, 1], 1))), body);
    assert!(status < 500 && (status == 202) == reply.is_empty() && !reply.contains(&b'\n'));
    if status != 202 {
        let reply: Value = serde_json::from_slice(&reply).unwrap();
        assert!(
            reply["jsonrpc"] == "2.0"
                && reply["result"].is_object() != reply["error"]["code"].is_i64()
        );
    }
});
