//! Who may list and call what.

use axum::Router;
use serde_json::{Value, json};
use toolcast::ErrorCode::{Forbidden, Internal, NotFound, Unauthenticated};
use toolcast::{
    Caller, Client, Extension, HeaderMap, Principal, Registry, ToolError, mcp_tool, tools,
};

use crate::support::{assert_has, builder, call, client, get, modern, post, refusal, server};

/// For anyone.
#[mcp_tool]
async fn anyone(caller: Caller) -> String {
    format!(
        "{:?} {:?} {}",
        caller.principal().map(Principal::id),
        caller.surface(),
        caller.source_tag()
    )
}

/// For members.
#[mcp_tool(signed_in)]
async fn members() {}

/// For editors.
#[mcp_tool(scopes("read", "write"))]
async fn editors() {}

/// For staff.
#[mcp_tool(guard = is_staff)]
async fn staff() {}

fn is_staff(caller: &Caller) -> bool {
    caller.principal().unwrap().id() == "staff"
}

/// For remote callers.
#[mcp_tool(remote_only)]
async fn remote() {}

/// For the page.
#[mcp_tool(in_page_only)]
async fn page() {}

fn all() -> Registry {
    tools![anyone, members, editors, staff, remote, page]
}

async fn names(client: &Client) -> Vec<Value> {
    client.list_tools().await.iter().map(|tool| tool["name"].clone()).collect()
}

#[tokio::test]
async fn one_policy_drives_list_call_and_suggestion() {
    let anonymous = client(all());
    let member = anonymous.clone().signed_in(Principal::new("one").with_scopes(["read"]));
    let boss = anonymous
        .clone()
        .signed_in(Principal::new("staff").with_scopes(["read", "write"]))
        .in_page();
    for (client, usable) in [
        (&anonymous, &["anyone", "remote"][..]),
        (&member, &["anyone", "members", "remote"]),
        (&boss, &["anyone", "members", "editors", "staff", "page"]),
    ] {
        assert_eq!(names(client).await, usable);
        for name in all().iter().map(toolcast::Definition::name) {
            assert_eq!(client.call(name, ()).await.is_ok(), usable.contains(&name), "{name}");
            let misspelt = refusal(client.call(&format!("{name}x"), ()).await, NotFound);
            // A wrong name runs no guard.
            let is_suggested = usable.contains(&name) && name != "staff";
            assert_eq!(misspelt.contains("did you mean"), is_suggested, "{misspelt}");
        }
    }
    // The refusal comes before validation, which would show the tool's keys.
    assert_has(
        refusal(anonymous.call("members", json!({ "x": 1 })).await, Unauthenticated),
        "Ask them to sign in",
    );
    assert_has(refusal(member.call("editors", ()).await, Forbidden), "read, write");
    refusal(member.call("staff", ()).await, Forbidden);
    refusal(member.call("page", ()).await, NotFound);
}

#[tokio::test]
async fn what_varies_by_caller_is_private_and_off_the_card() {
    let server = builder(all()).list_protected_tools().build().unwrap();
    let listed = post(modern("tools/list", json!({}))).to(&server).await.json["result"].take();
    assert_eq!((&listed["cacheScope"], &listed["ttlMs"]), (&json!("private"), &json!(0)));
    assert_eq!(names(&server.client()).await, ["anyone", "members", "editors", "remote"]);
    assert_eq!(names(&server.client().in_page()).await, ["anyone", "page"]);
    refusal(server.client().call("members", ()).await, Unauthenticated);
    let card =
        get("/.well-known/mcp.json").extension(Principal::new("staff")).to(&server).await.json;
    let shown: Vec<_> = card["_meta"]["dev.toolcast/tools"]
        .as_array()
        .unwrap()
        .iter()
        .map(|tool| &tool["name"])
        .collect();
    assert_eq!(shown, ["anyone", "remote"]);
}

#[tokio::test]
async fn the_host_names_the_caller_by_hook_or_by_extension() {
    let hook = async |headers: HeaderMap| match headers
        .get("cookie")
        .map(|cookie| cookie.to_str().unwrap())
    {
        Some("broken") => Err(ToolError::from("the sessions are at db://hunter2")),
        cookie => Ok(cookie.map(Principal::new)),
    };
    let server = builder(all()).authenticate(hook).build().unwrap();
    let app = Router::new().nest("/nested", server.router()).merge(server.router());
    let who = || post(call("anyone", json!({})));
    assert_has(who().to(&app).await.said(), "None Remote");
    assert_has(
        who().header("cookie", "one").header("toolcast-surface", "page").to(&app).await.said(),
        r#"Some("one") InPage"#,
    );
    assert_has(
        who().header("cookie", "one").extension(Principal::new("two")).to(&app).await.said(),
        r#"Some("two")"#,
    );
    let broken = who().header("cookie", "broken").to(&app).await;
    assert!(broken.status == 500 && broken.json["id"] == 1 && !broken.text.contains("hunter2"));
    let nested =
        crate::support::request("POST", "/nested/api/mcp").json(call("members", json!({})));
    assert_has(nested.to(&app).await.said(), "UNAUTHENTICATED");
}

#[tokio::test]
async fn a_principal_parameter_needs_a_sign_in_and_says_where()
-> Result<(), Box<dyn std::error::Error>> {
    /// Names the person.
    #[mcp_tool]
    async fn name(person: Principal, again: Option<Principal>) -> String {
        format!("{} {}", person.id(), again.is_some())
    }
    let client =
        builder(tools![name]).sign_in_url("https://shop.example/login").build().unwrap().client();
    assert_has(
        refusal(client.call("name", ()).await, Unauthenticated),
        "sign in at https://shop.example/login,",
    );
    assert_eq!(client.signed_in(Principal::new("one")).call("name", ()).await?, "one true");
    Ok(())
}

#[tokio::test]
async fn tools_read_extensions_and_headers() {
    /// Reads its context.
    #[mcp_tool]
    async fn reads(
        Extension(number): Extension<u8>,
        word: Option<Extension<&'static str>>,
        headers: HeaderMap,
    ) -> String {
        format!("{number} {} {:?}", word.is_some(), headers.get("x-a"))
    }
    let client = client(tools![reads]);
    refusal(client.call("reads", ()).await, Internal);
    let client = client.extension(7_u8).header("x-a".parse().unwrap(), "b".parse().unwrap());
    assert_eq!(client.call("reads", ()).await.unwrap(), r#"7 false Some("b")"#);
}

#[tokio::test]
async fn a_source_tag_is_cleaned_and_bounded() {
    let public = builder(all()).base_url("https://shop.example").build().unwrap();
    for (name, shown) in [
        ("Claude Desktop", "Claude Desktop"),
        ("=cmd|' <b>\n\u{202e}x", "cmd b x"),
        (&"é".repeat(900), &"é".repeat(60)),
        ("--", "unknown"),
    ] {
        let said = public.client().named(name).call("anyone", ()).await.unwrap();
        assert_eq!(said, format!("None Remote shop.example MCP anyone via {shown}"));
    }
    for (agent, shown) in [
        ("curl/8.1", "curl/8.1"),
        (
            "Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/156.0.0.0 Safari/537.36",
            "Chrome/156.0.0.0",
        ),
        ("Mozilla/5.0 (compatible; ExampleBot/1.0; +https://bot.example)", "ExampleBot/1.0"),
    ] {
        let answer =
            post(call("anyone", json!({}))).header("user-agent", agent).to(&server(all())).await;
        assert_eq!(answer.said(), format!("None Remote localhost MCP anyone via {shown}"));
    }
}
