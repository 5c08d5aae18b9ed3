//! Results and errors with more than one block.

use serde_json::json;
use toolcast::{Audience, Content, ErrorCode, Reply, ToolError, mcp_tool, tools};

use crate::support::{assert_has, builder, call, client, modern, post, refusal, request, server};

/// Builds.
#[mcp_tool(budget = 1000)]
async fn build(sizes: Vec<usize>) -> Result<(), ToolError> {
    let logs = sizes.iter().map(|size| Content::text("é".repeat(*size)));
    Err(ToolError::failed("The build failed.").with_content(logs))
}

/// Clashes.
#[mcp_tool]
async fn clash() -> Result<(), ToolError> {
    Err(ToolError::conflict("It has changed.").with_meta("version", 3))
}

#[tokio::test]
async fn a_failure_has_its_blocks_on_every_surface() {
    let server = builder(tools![build, clash]).plain_routes().build().unwrap();
    let arguments = json!({ "sizes": [1] });
    let result = &post(call("build", arguments.clone())).to(&server).await.json["result"];
    let log = json!({ "type": "text", "text": "é" });
    assert_eq!(
        result["content"],
        json!([{ "type": "text", "text": "FAILED: The build failed." }, log])
    );
    assert_eq!(
        (&result["isError"], &result["_meta"]["dev.toolcast/code"]),
        (&json!(true), &json!("FAILED"))
    );
    let plain = request("POST", "/api/mcp/tools/build").json(&arguments).to(&server).await;
    assert_eq!(plain.status, 422);
    assert_eq!(
        plain.json["error"],
        json!({ "code": "FAILED", "message": "The build failed.", "content": [log] })
    );
    let plain = request("POST", "/api/mcp/tools/clash").json("{}").to(&server).await;
    assert_eq!((plain.status.as_u16(), &plain.json["error"]["code"]), (409, &json!("CONFLICT")));
    let meta = &post(call("clash", json!({}))).to(&server).await.json["result"]["_meta"];
    assert_eq!(
        (meta, &plain.json["error"]["_meta"]),
        (&json!({ "dev.toolcast/code": "CONFLICT", "version": 3 }), &json!({ "version": 3 }))
    );
    assert_eq!(
        server.client().call("build", arguments).await.unwrap_err().content(),
        [Content::text("é")]
    );
}

#[tokio::test]
async fn the_blocks_of_an_error_share_its_budget() {
    let error = client(tools![build])
        .call("build", json!({ "sizes": [9000, 100, 5000] }))
        .await
        .unwrap_err();
    assert_eq!(error.message(), "The build failed.");
    let texts: Vec<_> = error.content().iter().map(|block| block.as_text().unwrap()).collect();
    assert_eq!(texts[1], "é".repeat(100));
    assert_has(texts[0], "characters left out");
    let size = error.to_string().chars().count() + texts.concat().chars().count();
    assert!((990..=1000).contains(&size), "{size}");
}

/// Charts.
#[mcp_tool(read_only, budget = 100)]
async fn chart(caption: String) -> Result<Reply<Vec<u8>>, ToolError> {
    let picture = Content::image([1], "image/png").audience([Audience::User]).priority(7.0);
    let caption = Content::text(caption).last_modified("2030-01-31T18:30:00Z").with_meta("a", 1);
    let reply = Reply::new(vec![3]).with_content([picture, caption]);
    Ok(reply.with_meta("com.example/b", true).with_meta("io.modelcontextprotocol/serverInfo", 0))
}

/// Has only a block.
#[mcp_tool(read_only)]
async fn note() -> Reply {
    Reply::blocks([Content::text("Noted.")]).with_meta("c", 2)
}

#[tokio::test]
async fn a_structured_value_has_blocks_and_meta_beside_it() {
    let server = builder(tools![chart, note]).plain_routes().compact_text().build().unwrap();
    let listed = server.client().list_tools().await;
    assert_eq!(listed[0]["outputSchema"]["properties"]["result"]["type"], "array");
    assert!(listed[1]["outputSchema"].is_null());
    let arguments = json!({ "caption": "Up." });
    let answer = post(modern("tools/call", json!({ "name": "chart", "arguments": arguments })))
        .to(&server)
        .await;
    let result = &answer.json["result"];
    let blocks = [
        json!({ "type": "image", "data": "AQ==", "mimeType": "image/png", "annotations": { "audience": ["user"], "priority": 1.0 } }),
        json!({ "type": "text", "text": "Up.", "annotations": { "lastModified": "2030-01-31T18:30:00Z" }, "_meta": { "a": 1 } }),
    ];
    assert_eq!(
        result["content"],
        json!([{ "type": "text", "text": r#"{"result":[3]}"# }, blocks[0], blocks[1]])
    );
    assert_eq!(
        (&result["structuredContent"], &result["_meta"]["com.example/b"]),
        (&json!({ "result": [3] }), &json!(true))
    );
    assert_eq!(answer.text.matches("serverInfo").count(), 1);
    let plain = request("POST", "/api/mcp/tools/chart").json(arguments).to(&server).await;
    assert_eq!(plain.json, json!({ "structuredContent": { "result": [3] }, "content": blocks }));
    let long = server.client().call("chart", json!({ "caption": "x".repeat(90) })).await;
    assert_has(refusal(long, ErrorCode::InvalidInput), "has 104 characters");
}

#[tokio::test]
async fn blocks_alone_can_have_meta() {
    let result = &post(call("note", json!({}))).to(&server(tools![note])).await.json["result"];
    assert_eq!(
        *result,
        json!({ "content": [{ "type": "text", "text": "Noted." }], "_meta": { "c": 2 } })
    );
}

#[tokio::test]
async fn a_prompt_can_describe_its_own_use() {
    /// Reviews any file.
    #[toolcast::mcp_prompt]
    async fn review(file: String) -> toolcast::Conversation {
        toolcast::Conversation::new(
            format!("A review of {file}"),
            vec![toolcast::Message::user("Go.")],
        )
    }
    let client = builder(tools![]).prompts(toolcast::prompts![review]).build().unwrap().client();
    let got = client
        .request("prompts/get", json!({ "name": "review", "arguments": { "file": "a.rs" } }))
        .await;
    assert_eq!(got["result"]["description"], "A review of a.rs");
}
