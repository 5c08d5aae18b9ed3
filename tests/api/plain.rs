//! Plain routes.

use serde_json::{Value, json};
use toolcast::{Caller, Cursor, ErrorCode, Page, Principal, Server, ToolError, mcp_tool, tools};

use crate::support::{Answer, assert_has, builder, get, request};

/// Searches.
#[mcp_tool(read_only, cache = 60)]
async fn search(
    query: String,
    #[mcp(range(max = 9))] limit: Option<u8>,
    #[mcp(default = [])] sizes: Vec<u8>,
) -> Value {
    json!({ "query": query, "limit": limit, "sizes": sizes })
}

/// Says who is calling.
#[mcp_tool(read_only, cache = 60)]
async fn whoami(caller: Caller) -> String {
    caller.principal().map_or("nobody", Principal::id).into()
}

/// Counts.
#[mcp_tool(read_only, cache = 60)]
async fn count(cursor: Cursor) -> Result<Page<u32>, ToolError> {
    cursor.page(1..=1000)
}

/// Checks a password.
#[mcp_tool(read_only)]
async fn check(#[mcp(secret)] _password: String) {}

/// Buys.
#[mcp_tool(consequential, signed_in)]
async fn buy() -> u8 {
    1
}

const CODES: [(ErrorCode, u16); 8] = [
    (ErrorCode::InvalidInput, 400),
    (ErrorCode::Unauthenticated, 401),
    (ErrorCode::Forbidden, 403),
    (ErrorCode::NotFound, 404),
    (ErrorCode::ConfirmRequired, 409),
    (ErrorCode::RateLimited, 429),
    (ErrorCode::UpstreamUnavailable, 502),
    (ErrorCode::Internal, 500),
];

/// Fails.
#[mcp_tool]
async fn fail(code: usize) -> Result<(), ToolError> {
    Err(ToolError::new(CODES[code].0, "No."))
}

fn shop() -> Server {
    builder(tools![search, whoami, check, buy, fail])
        .plain_routes()
        .base_url("https://shop.example")
        .build()
        .unwrap()
}

async fn send(server: &Server, tool: &str, arguments: Value) -> Answer {
    request("POST", &format!("/api/mcp/tools/{tool}"))
        .json(arguments)
        .extension(Principal::new("one"))
        .to(server)
        .await
}

#[tokio::test]
async fn a_post_returns_the_value_or_a_real_status() {
    let server = shop();
    let found = send(&server, "search", json!({ "query": "tea" })).await;
    assert_eq!(
        (&found.json, found.header("cache-control")),
        (&json!({ "query": "tea", "limit": null, "sizes": [] }), Some("no-store"))
    );
    for (index, (code, status)) in CODES.into_iter().enumerate() {
        let failed = send(&server, "fail", json!({ "code": index })).await;
        assert_eq!(
            (failed.status.as_u16(), failed.json),
            (status, json!({ "error": { "code": code.as_str(), "message": "No." } }))
        );
    }
    assert_eq!(send(&server, "search", json!({ "query": "tea", "limit": "5" })).await.status, 400);
    assert_has(send(&server, "serch", json!({})).await.text, "did you mean");
    assert_eq!(
        request("POST", "/api/mcp/tools/search").json("{").to(&server).await.json["error"]["code"],
        "INVALID_INPUT"
    );
}

#[tokio::test]
async fn a_get_reads_its_query_by_the_shape() {
    let app = shop().router();
    let search = async |query: &str| get(&format!("/api/mcp/tools/search?{query}")).to(&app).await;
    assert_eq!(
        search("query=5+%26%22%C3%A9&limit=3&sizes=1&sizes=2").await.json,
        json!({ "query": "5 &\"é", "limit": 3, "sizes": [1, 2] })
    );
    assert_eq!(
        search("query=&limit=&sizes=%5B7%5D").await.json,
        json!({ "query": "", "limit": null, "sizes": [7] })
    );
    for bad in ["query=a&limit=10", "query=a&query=b", "query=a&other=1", "", "query=%FF"] {
        assert_eq!(search(bad).await.status, 400, "{bad}");
    }
    for unsafe_to_link in ["fail?code=0", "check?password=a"] {
        assert_eq!(get(&format!("/api/mcp/tools/{unsafe_to_link}")).to(&app).await.status, 405);
    }
}

#[tokio::test]
async fn only_a_reply_that_is_the_same_for_everyone_is_public() {
    let server = shop();
    let first = get("/api/mcp/tools/search?query=a").to(&server).await;
    assert_eq!(first.header("cache-control"), Some("public, max-age=60"));
    let again = |query| {
        get(&format!("/api/mcp/tools/search?query={query}"))
            .header("if-none-match", first.header("etag").unwrap())
    };
    assert_eq!(
        [again("a").to(&server).await.status, again("b").to(&server).await.status],
        [304, 200]
    );
    assert_eq!(
        get("/api/mcp/tools/whoami").to(&server).await.header("cache-control"),
        Some("private, max-age=60")
    );
    assert_eq!(
        get("/api/mcp/tools/search").to(&server).await.header("cache-control"),
        Some("no-store")
    );
}

#[tokio::test]
async fn a_page_is_private_because_its_cursor_is_bound_to_the_caller() {
    let server = builder(tools![count]).plain_routes().build().unwrap();
    let first = get("/api/mcp/tools/count").extension(Principal::new("one")).to(&server).await;
    let cursor = first.json["nextCursor"].as_str().unwrap();
    let by_another = get(&format!("/api/mcp/tools/count?cursor={cursor}")).to(&server).await;
    assert_eq!(by_another.status, 400);
    assert_eq!(first.header("cache-control"), Some("private, max-age=60"));
}

#[tokio::test]
async fn every_guard_holds_here_too() {
    let server = shop();
    let buy = || request("POST", "/api/mcp/tools/buy").json("{}");
    assert_eq!(buy().to(&server).await.status, 401);
    assert_eq!(buy().header("origin", "https://evil.example").to(&server).await.status, 403);
    assert_eq!(buy().header("content-type", "text/plain").to(&server).await.status, 415);
    assert_eq!(
        get("/api/mcp/tools/whoami").header("host", "rebound.example").to(&server).await.status,
        403
    );
    assert_eq!(
        get("/api/mcp/tools/whoami").header("host", "shop.example").to(&server).await.json,
        json!({ "result": "nobody" })
    );
    let asked = send(&server, "buy", json!({})).await.json;
    let confirmed = json!({ "confirmationToken": asked["confirmationToken"] });
    assert_eq!(send(&server, "buy", confirmed.clone()).await.json, json!({ "result": 1 }));
    assert_eq!(send(&server, "buy", confirmed).await.status, 409);
}
