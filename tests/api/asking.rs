//! Asking for input, and confirmation by the person.

use std::sync::atomic::Ordering::SeqCst;

use serde::Deserialize;
use serde_json::{Value, json};
use toolcast::{
    Ask, Client, Principal, ToolError, ToolInput, mcp_prompt, mcp_resource, mcp_tool, prompts,
    resources, tools,
};

use crate::confirm::shop;
use crate::support::{assert_has, builder, call, modern, post};

#[derive(Debug, Deserialize, ToolInput)]
#[mcp(form)]
struct Size {
    /// Your size.
    #[mcp(range(min = 30, max = 50))]
    size: u8,
}

fn size(ask: &Ask, key: &str) -> Result<Option<u8>, ToolError> {
    Ok(ask.form::<Size>(key, "Which size?")?.map(|form| form.size))
}

/// Asks two things, and then a third.
#[mcp_tool]
async fn fit(_shoe: Option<String>, ask: Ask) -> Result<String, ToolError> {
    let (left, right) = (size(&ask, "left"), size(&ask, "right"));
    Ok(format!("{:?} {:?} {:?}", left?, right?, size(&ask, "sock")?))
}

/// Asks after it is confirmed.
#[mcp_tool(consequential)]
async fn order(ask: Ask) -> Result<String, ToolError> {
    Ok(format!("{:?}", size(&ask, "size")?))
}

/// Asks.
#[mcp_prompt]
async fn advice(ask: Ask) -> Result<String, ToolError> {
    order(ask).await
}

/// Asks.
#[mcp_resource(uri = "shoes://chart", cache = 60)]
async fn chart(ask: Ask) -> Result<String, ToolError> {
    order(ask).await
}

fn server() -> toolcast::Server {
    builder(tools![fit, order])
        .prompts(prompts![advice])
        .resources(resources![chart])
        .build()
        .unwrap()
}

fn askable(client: Client) -> Client {
    client.capabilities(json!({ "elicitation": {} }))
}

fn accept(content: Value) -> Value {
    json!({ "action": "accept", "content": content })
}

/// Calls a tool with these responses, and the state of the reply before.
async fn round(client: &Client, tool: &Value, before: &Value, responses: Value) -> Value {
    let mut params = tool.clone();
    (params["inputResponses"], params["requestState"]) =
        (responses, before["result"]["requestState"].clone());
    client.request("tools/call", params).await
}

fn asked(reply: &Value) -> Vec<&str> {
    assert_eq!(reply["result"]["resultType"], "input_required", "{reply}");
    reply["result"]["inputRequests"].as_object().unwrap().keys().map(String::as_str).collect()
}

fn said(reply: &Value) -> &str {
    reply["result"]["content"][0]["text"].as_str().unwrap()
}

#[tokio::test]
async fn several_questions_and_several_rounds_work() {
    let (client, fit) = (askable(server().client()), json!({ "name": "fit" }));
    let first = round(&client, &fit, &json!({}), json!({})).await;
    assert_eq!(asked(&first), ["left", "right"]);
    let size = json!({ "type": "integer", "minimum": 30, "maximum": 50, "description": "Your size. Must be an integer from 30 to 50." });
    assert_eq!(
        first["result"]["inputRequests"]["left"],
        json!({ "method": "elicitation/create", "params": {
            "mode": "form", "message": "Which size?",
            "requestedSchema": { "type": "object", "properties": { "size": size }, "required": ["size"] },
        } })
    );
    // An ordinary answer needs no state. One that breaks the form's rules is asked for again.
    let second = round(
        &client,
        &fit,
        &json!({}),
        json!({ "left": accept(json!({ "size": 41.0 })), "right": accept(json!({ "size": 99 })) }),
    )
    .await;
    assert_eq!(asked(&second), ["right"]);
    assert_has(
        second["result"]["inputRequests"]["right"]["params"]["message"].as_str().unwrap(),
        "size: expected an integer from 30 to 50, got 99",
    );
    let third = round(
        &client,
        &fit,
        &second,
        json!({ "right": { "action": "decline" }, "left": accept(json!({ "size": 30 })) }),
    )
    .await;
    assert_eq!(asked(&third), ["sock"]);
    assert_eq!(
        said(&round(&client, &fit, &third, json!({ "sock": accept(json!({ "size": 40 })) })).await),
        "Some(41) None Some(40)"
    );
}

#[tokio::test]
async fn request_state_is_bound_to_the_caller_and_the_request() {
    let (client, fit) = (askable(server().client()), json!({ "name": "fit" }));
    let first = round(&client, &fit, &json!({}), json!({})).await;
    let tampered = json!({ "result": { "requestState": format!("{}A", first["result"]["requestState"].as_str().unwrap()) } });
    for refused in [
        round(&client, &fit, &tampered, json!({})).await,
        round(
            &client,
            &json!({ "name": "fit", "arguments": { "shoe": "boot" } }),
            &first,
            json!({}),
        )
        .await,
        round(&client, &json!({ "name": "order" }), &first, json!({})).await,
        round(&client.clone().signed_in(Principal::new("one")), &fit, &first, json!({})).await,
    ] {
        assert_eq!(refused["error"]["code"], -32602);
    }
}

#[tokio::test]
async fn a_client_that_cannot_be_asked_is_told_so() {
    let server = server();
    let incapable = post(modern("tools/call", json!({ "name": "fit" }))).to(&server).await;
    assert_eq!(
        (incapable.codes(), &incapable.json["error"]["data"]),
        ((400, Some(-32021)), &json!({ "requiredCapabilities": { "elicitation": {} } }))
    );
    let url_only = server.client().capabilities(json!({ "elicitation": { "url": {} } }));
    assert_eq!(
        url_only.request("tools/call", json!({ "name": "fit" })).await["error"]["code"],
        -32021
    );
    assert_has(
        post(call("fit", json!({}))).to(&server).await.said(),
        "this client cannot be asked",
    );
}

#[tokio::test]
async fn prompts_and_resources_ask_too() {
    let client = askable(server().client());
    for (method, mut params) in [
        ("prompts/get", json!({ "name": "advice" })),
        ("resources/read", json!({ "uri": "shoes://chart" })),
    ] {
        assert_eq!(asked(&client.request(method, &params).await), ["size"]);
        params["inputResponses"] = json!({ "size": accept(json!({ "size": 42 })) });
        let answered = client.request(method, params).await;
        assert_has(answered.to_string(), "Some(42)");
        assert_eq!(answered["result"]["ttlMs"].as_u64().unwrap_or(0), 0);
    }
}

const CONSENT: &str = "toolcast.confirmation";

fn yes() -> Value {
    json!({ CONSENT: accept(json!({ "confirm": true })) })
}

#[tokio::test]
async fn the_person_confirms_directly_once_and_only_with_the_state() {
    let (builder, till) = shop(9);
    let (client, buy) = (
        askable(builder.build().unwrap().client()),
        json!({ "name": "buy", "arguments": { "item": "tea" } }),
    );
    let first = round(&client, &buy, &json!({}), yes()).await;
    assert_eq!(
        (&first["result"]["inputRequests"][CONSENT]["params"]["message"], till.runs.load(SeqCst)),
        (&json!("1 tea for 5"), 0)
    );
    assert!(!first.to_string().contains("confirmationToken"));
    assert_eq!(asked(&round(&client, &buy, &first, json!({})).await), [CONSENT]);
    assert_eq!(
        round(&client, &buy, &first, yes()).await["result"]["structuredContent"],
        json!({ "result": [1] })
    );
    assert_has(said(&round(&client, &buy, &first, yes()).await), "that call succeeded");

    for no in [
        json!({ "action": "decline" }),
        json!({ "action": "cancel" }),
        accept(json!({ "confirm": false })),
    ] {
        let question = round(&client, &buy, &json!({}), json!({})).await;
        assert_has(
            said(&round(&client, &buy, &question, json!({ CONSENT: no })).await),
            "declined",
        );
        assert_has(said(&round(&client, &buy, &question, yes()).await), "already used");
    }
    let question = round(&client, &buy, &json!({}), json!({})).await;
    till.price.store(6, SeqCst);
    assert_has(
        round(&client, &buy, &question, yes()).await["result"]["inputRequests"].to_string(),
        "1 tea for 6",
    );
    assert_eq!(till.runs.load(SeqCst), 1);
}

#[tokio::test]
async fn a_confirmed_call_can_go_on_to_ask_and_still_runs_once() {
    let (client, order) = (askable(server().client()), json!({ "name": "order" }));
    let first = round(&client, &order, &json!({}), json!({})).await;
    let second = round(&client, &order, &first, yes()).await;
    let answer = json!({ "size": accept(json!({ "size": 42 })) });
    assert_eq!(asked(&second), ["size"]);
    assert_eq!(said(&round(&client, &order, &second, answer.clone()).await), "Some(42)");
    assert_has(said(&round(&client, &order, &second, answer).await), "already used");
}

#[tokio::test]
async fn a_form_keeps_the_order_of_its_fields() {
    #[derive(Deserialize, ToolInput)]
    #[mcp(form)]
    struct Address {
        street: String,
        city: String,
    }
    /// Asks where.
    #[mcp_tool]
    async fn deliver(ask: Ask) -> Result<Option<String>, ToolError> {
        Ok(ask.form("where", "Where to?")?.map(|Address { street, city }| street + &city))
    }
    let mut message = modern("tools/call", json!({ "name": "deliver" }));
    message["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"] =
        json!({ "elicitation": {} });
    assert_has(
        post(message).to(&builder(tools![deliver]).build().unwrap()).await.text,
        r#"{"street":{"type":"string"},"city""#,
    );
}
