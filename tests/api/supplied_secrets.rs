//! `writeOnly` and `password` in a schema from elsewhere.

use serde_json::{Value, json};
use toolcast::ErrorCode::InvalidInput;
use toolcast::{Call, Caller, Next, Server, Tool, ToolError};

use crate::support::{assert_has, builder, get, refusal};

fn sign_up() -> Tool {
    let pin = json!({ "type": "string", "format": "password", "maxLength": 4 });
    let schema = json!({ "type": "object", "$defs": { "pin": pin }, "properties": {
        "name": { "type": "string", "maxLength": 4 },
        "key": { "type": "string", "writeOnly": true, "maxLength": 4 },
        "card": { "type": "object", "properties": { "pin": { "$ref": "#/$defs/pin" } } },
    } });
    Tool::new("sign_up", "Signs up.", schema, async |_: Value, _: Caller| Ok("in"))
}

fn server(tool: Tool) -> Server {
    let show = async |call: Call, _: Next| {
        Err(ToolError::invalid_input(call.redacted_arguments().to_string()))
    };
    builder(tool.into()).around(show).plain_routes().build().unwrap()
}

#[tokio::test]
async fn no_summary_middleware_or_query_has_them() {
    let arguments = json!({ "name": "Ada", "key": "k3y", "card": { "pin": "1234" } });
    let asked = server(sign_up().consequential()).client().call("sign_up", &arguments).await;
    assert_eq!(
        asked.unwrap()["summary"],
        "Sign up\ncard: \"(hidden)\"\nkey: \"(hidden)\"\nname: \"Ada\""
    );
    let reader = server(sign_up().read_only());
    assert_eq!(
        refusal(reader.client().call("sign_up", &arguments).await, InvalidInput),
        r#"{"card":"(hidden)","key":"(hidden)","name":"Ada"}"#
    );
    assert_eq!(get("/api/mcp/tools/sign_up?key=k3y").to(&reader).await.status, 405);
}

#[tokio::test]
async fn no_error_quotes_them() {
    let client = server(sign_up()).client();
    for card in [json!({ "pin": "hunter2" }), json!(r#"{"pin":"hunter2"}"#)] {
        let arguments = json!({ "name": "Adelaide", "key": "hunter2", "card": card });
        let said = refusal(client.call("sign_up", arguments).await, InvalidInput);
        assert_has(&said, "3 problems");
        assert_has(&said, "Adelaide");
        assert!(!said.contains("hunter2"), "{said}");
    }
}
