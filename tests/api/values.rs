//! Values that depend on the caller, and resources that are listed at run time.

use futures_util::future::join_all;
use serde_json::{Value, json};
use toolcast::ErrorCode::{Internal, InvalidInput};
use toolcast::{
    Caller, Client, Cursor, Page, Principal, ResourceInfo, Server, ToolError, mcp_prompt,
    mcp_resource, mcp_tool, prompts, resources, tools,
};

use crate::support::{assert_has, builder, get, legacy, post, refusal};

async fn statuses(caller: Caller) -> Result<Vec<String>, ToolError> {
    Ok(match caller.principal().and_then(Principal::tenant) {
        Some("a") => vec!["open".into(), "on \"hold\"".into(), "open".into()],
        Some("b") => vec!["triaged".into()],
        Some("huge") => (0..1001).map(|number| number.to_string()).collect(),
        Some("hung") => std::future::pending().await,
        Some(_) => Err("the database is down")?,
        None => Vec::new(),
    })
}

/// Files.
#[expect(clippy::option_option, reason = "null clears")]
#[mcp_tool(read_only, cache = 60)]
async fn file(
    title: Option<String>,
    #[mcp(trim, values = statuses)] status: Option<&str>,
    #[mcp(values = statuses)] next: Option<Option<String>>,
    #[mcp(values = statuses, default = [])] also: Vec<String>,
) -> String {
    format!("{title:?} {status:?} {next:?} {also:?}")
}

/// Needs a scope.
#[mcp_tool(scopes("admin"))]
async fn purge(#[mcp(values = statuses)] _status: String) {}

/// Reviews.
#[mcp_prompt]
async fn review(#[mcp(values = statuses)] status: String) -> String {
    status
}

fn server() -> Server {
    builder(tools![file, purge])
        .prompts(prompts![review])
        .plain_routes()
        .list_protected_tools()
        .build()
        .unwrap()
}

fn tenant(name: &str) -> Client {
    server().client().signed_in(Principal::new("7").in_tenant(name))
}

#[tokio::test]
async fn each_caller_is_shown_its_own_in_a_private_list() {
    for (client, values) in [
        (tenant("a"), json!(["open", "on \"hold\""])),
        (tenant("b"), json!(["triaged"])),
        (server().client(), Value::Null),
        (tenant("huge"), Value::Null),
        (tenant("broken"), Value::Null),
    ] {
        let list = &client.request("tools/list", json!({})).await["result"];
        assert_eq!((&list["cacheScope"], &list["ttlMs"]), (&json!("private"), &json!(0)));
        let properties = &list["tools"][0]["inputSchema"]["properties"];
        for schema in
            [&properties["status"], &properties["next"]["anyOf"][0], &properties["also"]["items"]]
        {
            assert_eq!((&schema["type"], &schema["enum"]), (&json!("string"), &values));
        }
        assert!(properties["title"]["enum"].is_null());
        assert!(list["tools"][1]["inputSchema"]["properties"]["status"]["enum"].is_null());
    }
    let plain = get("/api/mcp/tools/file").to(&server()).await;
    assert_eq!(plain.header("cache-control"), Some("private, max-age=60"));
}

#[tokio::test]
async fn they_are_enforced_and_no_error_shows_another_tenants() {
    let valid = json!({ "status": " open ", "next": null, "also": ["open"] });
    assert_eq!(
        tenant("a").call("file", &valid).await.unwrap(),
        r#"None Some("open") Some(None) ["open"]"#
    );
    assert_eq!(
        refusal(
            tenant("b")
                .call("file", json!({ "status": "Triaged", "also": ["triaged", "open"] }))
                .await,
            InvalidInput
        ),
        "2 problems. Fix them and call file again.\n- status: expected \"triaged\", got \"Triaged\"; did you mean \"triaged\"?\n- also[1]: expected \"triaged\", got \"open\""
    );
    assert_has(
        refusal(server().client().call("file", &valid).await, InvalidInput),
        "status: no value is allowed",
    );
    refusal(tenant("broken").call("file", &valid).await, Internal);
    let prompt = tenant("b")
        .request("prompts/get", json!({ "name": "review", "arguments": { "status": "open" } }))
        .await;
    assert_eq!(prompt["error"]["code"], -32602);
    let replaced = tools![purge].with_schema("status", &json!({ "type": "integer" }));
    assert_has(builder(replaced).build().unwrap_err().to_string(), "`status` has `values`");
}

#[tokio::test(start_paused = true)]
async fn one_that_hangs_costs_a_list_no_tool() {
    let tools = tenant("hung").list_tools().await;
    assert_eq!(tools[0]["inputSchema"]["properties"]["status"]["type"], "string");
}

#[tokio::test(start_paused = true)]
async fn lists_that_run_them_are_counted_before_they_do_and_take_slots() {
    let server = builder(tools![file]).max_calls_in_flight(16).build().unwrap();
    let list = || {
        let sent = post(legacy("tools/list", json!({}))).from("203.0.113.7");
        sent.extension(Principal::new("7").in_tenant("hung")).to(&server)
    };
    let answers = join_all((0..700).map(|_| list())).await;
    let count = |part| answers.iter().filter(|answer| answer.text.contains(part)).count();
    assert_eq!((count("inputSchema"), count("busy"), count("Too many calls")), (6, 594, 100));
}

#[tokio::test]
async fn they_are_offered_as_completions() {
    let params = json!({ "ref": { "type": "ref/prompt", "name": "review" }, "argument": { "name": "status", "value": "T" } });
    for (name, values) in [("a", json!([])), ("b", json!(["triaged"]))] {
        assert_eq!(
            tenant(name).request("completion/complete", &params).await["result"]["completion"]["values"],
            values
        );
    }
}

/// The index.
#[mcp_resource(uri = "rows://index")]
async fn index() -> &'static str {
    "index"
}

/// One row.
#[mcp_resource(uri = "rows://{id}", mime_type = "text/csv", list = all_rows)]
async fn row(id: u32) -> String {
    id.to_string()
}

async fn all_rows(_: Caller, cursor: Cursor<u32>) -> Result<Page<ResourceInfo>, ToolError> {
    let rest = cursor.after().map_or(0, |last| last + 1)..3000;
    cursor.page_after_key(
        rest.map(|id| (id, ResourceInfo::new(format!("rows://{id}"), "row").size(4))),
        usize::MAX,
    )
}

/// One of the person's own files.
#[mcp_resource(uri = "own://{name}", signed_in, list = own_files)]
async fn own(name: String) -> String {
    name
}

fn own_files(caller: Caller, cursor: Cursor) -> Result<Page<ResourceInfo>, ToolError> {
    cursor.page([ResourceInfo::new(format!("own://{}", caller.principal().unwrap().id()), "file")])
}

#[tokio::test]
async fn resources_are_listed_in_pages_each_once_and_only_for_who_may_read_them() {
    let stranger =
        builder(tools![]).resources(resources![row, index, own]).build().unwrap().client();
    let member = stranger.clone().signed_in(Principal::new("ada"));
    for (client, last) in [(&stranger, None), (&member, Some("own://ada"))] {
        let mut uris = Vec::new();
        let mut params = json!({});
        let mut pages = 0;
        while pages == 0 || params["cursor"].is_string() {
            let page = &client.request("resources/list", &params).await["result"];
            assert_eq!(page["cacheScope"], "private");
            uris.extend(
                page["resources"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| it["uri"].as_str().unwrap().to_owned()),
            );
            params["cursor"] = page["nextCursor"].clone();
            pages += 1;
        }
        let rows = (0..3000).map(|id| format!("rows://{id}"));
        assert!(
            uris.into_iter()
                .eq(["rows://index".into()].into_iter().chain(rows).chain(last.map(Into::into)))
        );
        assert!(pages > 2);
    }
    let first = &member.request("resources/list", json!({})).await["result"];
    assert_eq!(
        first["resources"][1],
        json!({ "uri": "rows://0", "name": "row", "size": 4, "mimeType": "text/csv" })
    );
    for cursor in [first["nextCursor"].clone(), "x".into(), "0.x".into(), "9.x".into(), 1.into()] {
        assert_eq!(
            stranger.request("resources/list", json!({ "cursor": cursor })).await["error"]["code"],
            -32602
        );
    }
}
