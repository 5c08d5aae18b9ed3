//! Resources, prompts and completions.

use serde::Deserialize;
use serde_json::{Value, json};
use toolcast::{
    Completion, Content, Message, Principal, Server, State, ToolError, ToolInput, mcp_prompt,
    mcp_resource, prompts, resources, tools,
};

use crate::support::{assert_has, builder, legacy, post};

/// A note.
#[mcp_resource(uri = "notes://{folder}/{id}.json")]
async fn note(
    #[mcp(complete = folders)] folder: String,
    #[mcp(range(max = 99))] id: u32,
) -> Result<Value, ToolError> {
    if id == 0 { Err(ToolError::not_found("No such note.")) } else { Ok(json!([folder, id])) }
}

fn folders(completion: Completion) -> Vec<String> {
    let count: State<usize> = completion.caller.state().unwrap();
    (0..*count).map(|n| format!("{}{}{n}", completion.typed, completion.arguments["id"])).collect()
}

/// The first note.
#[mcp_resource(uri = "notes://home/1.json", mime_type = "text/markdown", cache = 60)]
fn first() -> &'static str {
    "# First"
}

/// A file.
#[mcp_resource(uri = "file:///shared/{+path}", signed_in, cache = 60)]
async fn file(path: &str) -> Vec<u8> {
    path.into()
}

#[derive(Debug, Deserialize, ToolInput)]
enum Tone {
    Formal,
    Friendly,
    Terse,
}

/// Draft a reply.
#[mcp_prompt]
async fn reply(
    /// How it should sound.
    tone: Tone,
    #[mcp(range(max = 9), default = 3)] lines: u8,
) -> Vec<Message> {
    vec![
        Message::user(format!("{tone:?} in {lines}")),
        Message::assistant(Content::image([1], "image/png")),
    ]
}

fn notes() -> Server {
    builder(tools![])
        .resources(resources![note, first, file])
        .prompts(prompts![reply])
        .state(150_usize)
        .build()
        .unwrap()
}

#[tokio::test]
async fn capabilities_and_lists_come_from_what_is_registered() {
    let client = notes().client();
    let result = async |method| client.request(method, json!({})).await["result"].take();
    assert_eq!(
        result("server/discover").await["capabilities"],
        json!({ "prompts": {}, "resources": {}, "completions": {} })
    );
    assert_eq!(client.request("tools/list", json!({})).await["error"]["code"], -32601);
    assert_eq!(
        result("resources/list").await["resources"],
        json!([{ "name": "first", "title": "First", "description": "The first note.", "uri": "notes://home/1.json", "mimeType": "text/markdown" }])
    );
    let templates = result("resources/templates/list").await;
    assert_eq!(
        templates["resourceTemplates"],
        json!([{ "name": "note", "title": "Note", "description": "A note.", "uriTemplate": "notes://{folder}/{id}.json" }])
    );
    assert_eq!(templates["cacheScope"], "private");
    assert_eq!(
        result("prompts/list").await["prompts"][0]["arguments"],
        json!([
            { "name": "tone", "description": "How it should sound.", "required": true },
            { "name": "lines", "description": "Must be an integer of at most 9. Default: 3.", "required": false },
        ])
    );
}

#[tokio::test]
async fn a_uri_fills_validated_parameters() {
    let server = notes();
    let member = server.client().signed_in(Principal::new("one"));
    let read = async |uri: &str| member.request("resources/read", json!({ "uri": uri })).await;
    let uri = "notes://caf%C3%A9/7.json";
    assert_eq!(
        read(uri).await["result"]["contents"],
        json!([{ "uri": uri, "mimeType": "application/json", "text": "[\"café\",7]" }])
    );
    let fixed = read("notes://home/1.json").await["result"].take();
    assert_eq!(
        (&fixed["contents"][0]["text"], &fixed["ttlMs"], &fixed["cacheScope"]),
        (&json!("# First"), &json!(60_000), &json!("public"))
    );
    let binary = read("file:///shared/a/b").await["result"].take();
    assert_eq!(
        (&binary["contents"][0]["blob"], &binary["cacheScope"]),
        (&json!("YS9i"), &json!("private"))
    );
    assert_has(
        read("notes://a/100.json").await["error"]["message"].to_string(),
        "id: expected an integer from 0 to 99",
    );
    for missing in [
        "notes://a/0.json",
        "notes://a/b/1.json",
        "notes://a/1.jsonx",
        "other://",
        "file:///shared/../x",
        "file:///shared/a/%2E%2E/%2e%2e/x",
        "file:///shared//etc",
        "file:///shared/..%5Cx",
        "file:///shared/..%20/x",
        "file:///shared/C:/Windows",
        "file:///shared/c%3Asecret",
        "file:///shared/a/D:%5Cx",
    ] {
        let error = read(missing).await["error"].take();
        assert_eq!((&error["code"], &error["data"]["uri"]), (&json!(-32602), &json!(missing)));
    }
    assert_eq!(
        post(legacy("resources/read", json!({ "uri": "other://" }))).to(&server).await.codes().1,
        Some(-32002)
    );
    assert_has(
        server
            .client()
            .request("resources/read", json!({ "uri": "file:///shared/a" }))
            .await
            .to_string(),
        "UNAUTHENTICATED",
    );
}

#[tokio::test]
async fn a_prompt_reads_its_string_arguments_by_their_shape() {
    let client = notes().client();
    let get = async |arguments| {
        client.request("prompts/get", json!({ "name": "reply", "arguments": arguments })).await
    };
    assert_eq!(
        get(json!({ "tone": "Terse", "lines": "2" })).await["result"]["messages"],
        json!([
            { "role": "user", "content": { "type": "text", "text": "Terse in 2" } },
            { "role": "assistant", "content": { "type": "image", "data": "AQ==", "mimeType": "image/png" } },
        ])
    );
    for invalid in [json!({}), json!({ "tone": "Terse", "lines": "10" })] {
        assert_eq!(get(invalid).await["error"]["code"], -32602);
    }
    assert_has(
        client.request("prompts/get", json!({ "name": "replay" })).await.to_string(),
        "did you mean",
    );
}

#[tokio::test]
async fn completions_come_from_an_enum_or_a_function() {
    let client = notes().client();
    let complete = async |reference: Value, name: &str| {
        let params = json!({ "ref": reference, "argument": { "name": name, "value": "f" }, "context": { "arguments": { "id": "-" } } });
        client.request("completion/complete", params).await
    };
    let prompt = json!({ "type": "ref/prompt", "name": "reply" });
    assert_eq!(
        complete(prompt.clone(), "tone").await["result"]["completion"],
        json!({ "values": ["Formal", "Friendly"], "total": 2, "hasMore": false })
    );
    assert_eq!(complete(prompt, "lines").await["result"]["completion"]["values"], json!([]));
    let many =
        complete(json!({ "type": "ref/resource", "uri": "notes://{folder}/{id}.json" }), "folder")
            .await["result"]["completion"]
            .take();
    assert_eq!(
        (&many["values"][99], many["values"].get(100), &many["total"], &many["hasMore"]),
        (&json!("f-99"), None, &json!(150), &json!(true))
    );
    assert_has(
        complete(json!({ "type": "ref/resource", "uri": "file:///shared/{+path}" }), "path")
            .await
            .to_string(),
        "UNAUTHENTICATED",
    );
}

#[tokio::test]
async fn a_prompt_takes_a_schemars_type() {
    /// Shows its arguments.
    #[mcp_prompt]
    async fn ported(#[mcp(schemars, flatten)] input: crate::corpus::Ported) -> String {
        format!("{input:?}")
    }
    let client = builder(tools![]).prompts(prompts![ported]).build().unwrap().client();
    let params = json!({ "name": "ported", "arguments": { "count": "2", "totals": "{}" } });
    assert_has(client.request("prompts/get", params).await.to_string(), "Ported { count: 2,");
}

#[tokio::test]
async fn a_variable_takes_what_lets_the_rest_of_the_template_match() {
    /// A file in a folder.
    #[mcp_resource(uri = "tree://{+dir}/{file}.v1")]
    async fn within(dir: &str, file: &str) -> String {
        format!("{dir} {file}")
    }
    let client = builder(tools![]).resources(resources![within]).build().unwrap().client();
    let read = async |uri: &str| client.request("resources/read", json!({ "uri": uri })).await;
    for (uri, text) in [("tree://a/b/c.v1", "a/b c"), ("tree://a/b.v1.v1", "a b.v1")] {
        assert_eq!(read(uri).await["result"]["contents"][0]["text"], text);
    }
    for uri in ["tree://a.v1", "tree://a/bxv1", &format!("tree://{}", "a/".repeat(100_000))] {
        assert_eq!(read(uri).await["error"]["code"], -32602);
    }
}
