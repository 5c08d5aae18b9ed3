//! Tools that are made at run time, and registries that are filtered or prefixed.

use std::time::Duration;

use serde_json::{Value, json};
use toolcast::ErrorCode::{
    Forbidden, InvalidInput, NotFound, Unauthenticated, UpstreamUnavailable,
};
use toolcast::{
    Caller, Content, Definition, Principal, RateLimit, Registry, Reply, Tool, mcp_tool, tools,
};

use crate::support::{assert_has, builder, call, client, get, post, refusal, server};

fn schema() -> Value {
    json!({ "type": "object", "properties": { "code": { "type": "string", "maxLength": 2 } }, "required": ["code"] })
}

fn echo(name: &str) -> Tool {
    Tool::new(name, "Gives its arguments back.", schema(), |arguments, _| async { Ok(arguments) })
}

/// Reads.
#[mcp_tool(read_only, idempotent, closed_world, untrusted_content, title = "A look")]
async fn look(#[mcp(length(max = 2))] code: String) -> Value {
    json!({ "code": code })
}

#[tokio::test]
async fn it_is_listed_validated_and_served_like_a_function() {
    let made = echo("made")
        .read_only()
        .idempotent()
        .closed_world()
        .untrusted_content()
        .title("A look")
        .cache(5);
    let server = builder(tools![look].and(made)).plain_routes().build().unwrap();
    let client = server.client();
    let listed = client.list_tools().await;
    assert_eq!(listed[0]["annotations"], listed[1]["annotations"]);
    assert_eq!(listed[0]["inputSchema"], listed[1]["inputSchema"]);
    assert_eq!(
        client.call("made", json!({ "code": "A1", "toolCallId": 1 })).await.unwrap(),
        json!({ "code": "A1" })
    );
    for wrong in [json!({}), json!({ "code": "long" }), json!({ "code": "A1", "more": 1 })] {
        refusal(client.call("made", wrong).await, InvalidInput);
    }
    let plain = get("/api/mcp/tools/made?code=B2").to(&server).await;
    assert_eq!(
        (plain.header("cache-control"), &plain.json),
        (Some("private, max-age=5"), &json!({ "code": "B2" }))
    );
    assert_has(get("/.well-known/mcp-server-card").to(&server).await.text, r#""name":"made""#);
}

#[tokio::test]
async fn it_returns_what_a_function_can() {
    let any = || json!({ "type": "object" });
    let client = client(Registry::from(vec![
        Tool::new("text", "d", any(), |_, _| async { Ok("plain".to_owned()) }),
        Tool::new("unit", "d", any(), |_, _| async { Ok(()) }),
        Tool::new("list", "d", any(), |_, _| async { Ok(vec![1]) }),
        Tool::new("block", "d", any(), |_, _| async { Ok(Content::text("block")) }),
        Tool::new("reply", "d", any(), |_, _| async { Ok(Reply::new(2)) }),
    ]));
    for (name, value) in [
        ("text", json!("plain")),
        ("unit", json!("Done.")),
        ("list", json!({ "result": [1] })),
        ("block", json!("block")),
        ("reply", json!({ "result": 2 })),
    ] {
        assert_eq!(client.call(name, ()).await.unwrap(), value);
    }
}

#[tokio::test(start_paused = true)]
async fn it_has_the_guards_of_the_attribute() {
    let stuck = Tool::new("stuck", "d", schema(), |_, _| std::future::pending::<Result<(), _>>());
    let tools = [
        echo("scoped").scopes(["a"]),
        echo("guarded").guard(|caller: Caller| async move { caller.principal().is_none() }),
        echo("paged").in_page_only(),
        echo("small").read_only().budget(5),
        echo("rare").rate_limit(RateLimit::per_minute(1)),
        echo("asked")
            .consequential()
            .summary(|arguments, _| async move { Ok(format!("Send {arguments}.")) }),
        stuck.read_only().deadline(Duration::from_secs(1)),
    ];
    let server = server(tools.into_iter().collect());
    let client = server.client();
    let mut arguments = json!({ "code": "A1" });
    refusal(client.call("scoped", &arguments).await, Unauthenticated);
    refusal(
        client.clone().signed_in(Principal::new("7")).call("guarded", &arguments).await,
        Forbidden,
    );
    refusal(client.call("paged", &arguments).await, NotFound);
    refusal(client.call("small", &arguments).await, InvalidInput);
    let started = tokio::time::Instant::now();
    refusal(client.call("stuck", &arguments).await, UpstreamUnavailable);
    assert_eq!(started.elapsed().as_secs(), 1);
    for status in [200, 429] {
        assert_eq!(
            post(call("rare", arguments.clone())).from("203.0.113.9").to(&server).await.status,
            status
        );
    }
    let asked = client.call("asked", &arguments).await.unwrap();
    assert_eq!(asked["summary"], r#"Send {"code":"A1"}."#);
    arguments["confirmationToken"] = asked["confirmationToken"].clone();
    assert_eq!(client.call("asked", &arguments).await.unwrap(), json!({ "code": "A1" }));
}

#[tokio::test]
async fn a_free_form_tool_does_not_see_its_confirmation_token() {
    let open =
        Tool::new("open", "d", json!({ "type": "object" }), |arguments, _| async { Ok(arguments) });
    let client = client(open.consequential().into());
    let asked = client.call("open", json!({ "any": 1 })).await.unwrap();
    let confirmed = json!({ "any": 1, "confirmationToken": asked["confirmationToken"] });
    assert_eq!(client.call("open", confirmed).await.unwrap(), json!({ "any": 1 }));
}

#[test]
fn what_the_macro_would_refuse_fails_the_build() {
    let with =
        |description: &str, schema| Tool::new("t", description, schema, |_, _| async { Ok(()) });
    for (tools, problem) in [
        (Registry::from(echo("a.b")), "`a.b`: some hosts refuse this name"),
        (tools![look].prefixed(&"x".repeat(61)), "some hosts refuse this name"),
        (tools![look].and(echo("look")), "the tool `look` was added twice"),
        (with(" ", schema()).into(), "the description is blank"),
        (with("d", json!({ "type": "string" })).into(), "needs the schema of an object"),
        (
            with("d", json!({ "properties": { "confirmationToken": {} } })).consequential().into(),
            "used twice",
        ),
        (echo("t").read_only().consequential().into(), "neither `additive` nor `consequential`"),
        (echo("t").remote_only().in_page_only().into(), "nobody could call"),
        (echo("t").summary(|_, _| async { Ok(String::new()) }).into(), "add `consequential`"),
        (echo("t").cache(1).into(), "only one can be cached"),
        (echo("t").scopes(["a b"]).into(), "a scope is one word"),
        (echo("t").icon("javascript:alert(1)").into(), "is not an absolute"),
        (echo("t").meta(json!([])).into(), "must be a JSON object"),
    ] {
        assert_has(tools.to_json().unwrap_err().to_string(), problem);
        assert_has(builder(tools).build().unwrap_err().to_string(), problem);
    }
}

#[tokio::test]
async fn a_registry_is_filtered_prefixed_and_given_as_json() {
    let all = || tools![look].and(echo("write"));
    assert!(all().filter(|tool| tool.name() != "look").iter().map(Definition::name).eq(["write"]));
    let reads = all().filter(|tool| tool.hints().read_only).prefixed("db_");
    let json = reads.to_json().unwrap();
    let client = client(reads);
    assert_eq!((json.len(), &json), (1, &client.list_tools().await));
    assert_has(
        refusal(client.call("db_look", json!({})).await, InvalidInput),
        "call db_look again",
    );
    refusal(client.call("look", json!({ "code": "" })).await, NotFound);
    refusal(client.call("db_write", json!({ "code": "" })).await, NotFound);
}
