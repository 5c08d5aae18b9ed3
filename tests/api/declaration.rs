//! What the macros make of a declaration. Clippy runs over this file as over a pedantic user's crate.

use serde_json::{Value, json};
use toolcast::{Definition, Server, State, mcp_tool, server_info, tools};

use crate::support::{assert_has, builder, client};

struct Shop(&'static str);
type Shared = State<Shop>;

/// Find products
/// by name.
///
/// - one
/// - two
///
/// # Errors
///
/// For Rust programmers only.
#[mcp_tool(read_only, closed_world)]
async fn search_products(
    /// Words from the name.
    #[mcp(length(min = 1, max = 120))]
    query: &str,
    /// How many
    #[mcp(range(min = 1, max = 20), default = 8)]
    limit: u32,
    brand: Option<&str>,
    shop: Shared,
) -> String {
    format!("{} {query} {limit} {brand:?}", shop.0.0)
}

const ABOUT: &str = "Described by a const.";

#[mcp_tool(name = "other-name", title = "Another title", description = ABOUT)]
fn bare() {}

#[test]
fn the_definition_is_a_constant() {
    const TOOL: &Definition = search_products::TOOL;
    const SCHEMA: &str = TOOL.input_schema();
    const BYTES: [u8; SCHEMA.len()] = *SCHEMA.as_bytes().first_chunk().unwrap();
    const { assert!(TOOL.hints().read_only && !TOOL.name().is_empty()) };
    assert_eq!(
        serde_json::from_slice::<Value>(&BYTES).unwrap(),
        json!({
            "type": "object",
            "properties": {
                "query": {
                    "type": "string", "minLength": 1, "maxLength": 120,
                    "description": "Words from the name. Must be a string of 1 to 120 characters.",
                },
                "limit": {
                    "type": "integer", "minimum": 1, "maximum": 20, "default": 8,
                    "description": "How many. Must be an integer from 1 to 20. Default: 8.",
                },
                "brand": { "type": "string" },
            },
            "required": ["query"],
            "additionalProperties": false,
        })
    );
    assert_eq!(
        (TOOL.title(), TOOL.description()),
        ("Search products", "Find products by name.\n\n- one\n- two")
    );
}

#[tokio::test]
async fn the_function_stays_callable() {
    assert_eq!(
        search_products("tea", 2, None, State::new(Shop("direct"))).await,
        "direct tea 2 None"
    );
}

#[tokio::test]
async fn lists_keep_their_order_and_publish_every_hint() {
    let server =
        builder(tools![bare]).tools(tools![search_products]).state(Shop("shop")).build().unwrap();
    let [first, second] = &server.client().list_tools().await[..] else { panic!() };
    assert_eq!(
        *first,
        json!({
            "name": "other-name", "title": "Another title", "description": ABOUT,
            "inputSchema": { "type": "object", "properties": {}, "additionalProperties": false },
            "annotations": {
                "title": "Another title", "readOnlyHint": false, "destructiveHint": true, "idempotentHint": false,
                "openWorldHint": true, "untrustedContentHint": false, "consequentialHint": false,
            },
        })
    );
    let hints = ["readOnlyHint", "destructiveHint", "idempotentHint", "openWorldHint"]
        .map(|hint| &second["annotations"][hint]);
    assert_eq!(hints, [true, false, true, false]);
    let called =
        server.client().call("search_products", json!({ "query": "tea", "brand": "x" })).await;
    assert_eq!(called.unwrap(), r#"shop tea 8 Some("x")"#);
    assert!(
        server
            .client()
            .call("search_products", json!({ "query": "tea", "shop": {} }))
            .await
            .is_err()
    );
}

#[test]
fn build_refuses_what_cannot_work() {
    let problem = |builder: toolcast::ServerBuilder| builder.build().unwrap_err().to_string();
    assert_has(
        problem(builder(tools![search_products])),
        "`search_products` takes `State<api::declaration::Shop>`",
    );
    assert_has(problem(builder(tools![bare]).tools(tools![bare])), "`other-name` was added twice");
    assert_has(problem(builder(tools![]).path("/a/{b}")), "path");
    assert_has(problem(builder(tools![]).base_url("shop.example")), "base_url");
    assert_has(
        problem(builder(tools![]).allowed_origins(["https://*.example"])),
        "allowed_origins",
    );
    assert_has(problem(builder(tools![]).trusted_proxies(["ten"])), "`ten`");
    assert_has(problem(builder(tools![]).max_depth(1000)), "256");
    assert_has(
        problem(Server::builder(toolcast::ServerInfo::new("shop", "1.0.0", "A shop."))),
        "reversed domain",
    );
    for weak in ["", "short", &"a".repeat(64), &"password1".repeat(8)] {
        assert_has(problem(builder(tools![]).secret(weak)), "too weak");
    }
    Server::builder(server_info!(name = "a.b/c", description = "d", version = "1.2.3-rc.1+007"))
        .build()
        .unwrap();
}

/// Names that generated code might lean on mean something else here.
#[expect(dead_code, reason = "they are here to be in the way")]
#[no_implicit_prelude]
mod hostile {
    struct Result;
    struct Option;
    struct Box;
    struct Ok;
    struct Some;
    mod toolcast {}
    mod core {}

    #[derive(::serde::Deserialize, ::toolcast::ToolInput)]
    pub struct Shape {
        #[mcp(range(max = LIMIT))]
        pub r#match: u8,
        #[cfg(false)]
        gone: Missing,
    }

    const LIMIT: u8 = 9;

    /// Has awkward names.
    #[::toolcast::mcp_tool]
    pub async fn r#type(
        args: u8,
        ctx: u8,
        context: u8,
        mut next: u8,
        #[cfg(false)] gone: Missing,
        r#in: Shape,
        _unused: bool,
    ) -> u8 {
        next += args + ctx + context;
        next + r#in.r#match
    }

    macro_rules! declare {
        ($name:ident, $doc:expr, $most:expr, $type:ty) => {
            #[doc = $doc]
            #[::toolcast::mcp_tool]
            pub fn $name(#[mcp(range(max = $most))] value: $type) -> $type {
                value
            }
        };
    }
    declare!(declared, "Comes from a macro.", 5, u8);
}

#[tokio::test]
async fn generated_code_is_hygienic() {
    use hostile::declared as imported;

    let client = client(tools![
        hostile::r#type,
        #[cfg(false)]
        missing,
        imported
    ]);
    let arguments = json!({ "args": 1, "ctx": 2, "context": 3, "next": 4, "in": { "match": 5 }, "unused": true });
    assert_eq!(client.call("type", arguments).await.unwrap(), json!({ "result": 15 }));
    assert_eq!(
        client.call("declared", json!({ "value": 5 })).await.unwrap(),
        json!({ "result": 5 })
    );
    let refused = client.call("declared", json!({ "value": 6 })).await.unwrap_err();
    assert!(refused.message().contains("value: expected an integer from 0 to 5"), "{refused}");
    assert_eq!(imported::TOOL.description(), "Comes from a macro.");
}

/// Waits for another call.
#[mcp_tool]
fn meet(barrier: State<std::sync::Barrier>) {
    barrier.wait();
}

#[tokio::test(flavor = "current_thread")]
async fn a_plain_function_does_not_stall_the_runtime() {
    let client = builder(tools![meet]).state(std::sync::Barrier::new(2)).build().unwrap().client();
    let (first, second) = tokio::join!(client.call("meet", ()), client.call("meet", ()));
    assert_eq!([first.unwrap(), second.unwrap()], ["Done.", "Done."]);
}
