//! The tools that change the server, log, or put the questions of the legacy era.

use std::time::Duration;

use serde_json::{Value, json};
use toolcast::{
    Ask, Live, Log, ServerBuilder, State, ToolError, mcp_resource, mcp_tool, resources, tools,
};

pub fn add_to(builder: ServerBuilder) -> ServerBuilder {
    let live = Live::new();
    builder
        .tools(tools![
            test_trigger_tool_change,
            test_trigger_prompt_change,
            test_tool_with_logging,
            test_logging_tool,
            test_sampling,
            test_elicitation,
            test_elicitation_sep1034_defaults,
            test_elicitation_sep1330_enums,
        ])
        .resources(resources![watched])
        .live(&live)
        .state(live)
}

/// Says that the tools have changed.
#[mcp_tool]
fn test_trigger_tool_change(live: State<Live>) {
    live.tools_changed();
}

/// Says that the prompts have changed.
#[mcp_tool]
fn test_trigger_prompt_change(live: State<Live>) {
    live.prompts_changed();
}

/// Something to subscribe to.
#[mcp_resource(uri = "test://watched-resource")]
fn watched() -> &'static str {
    "Watched."
}

/// Logs three times.
#[mcp_tool(read_only)]
async fn test_tool_with_logging(log: Log) {
    for step in ["Begun.", "Halfway.", "Finished."] {
        log.info(step);
        tokio::time::sleep(Duration::from_millis(20)).await;
    }
}

/// Logs, for a client that asks for it.
#[mcp_tool(read_only)]
fn test_logging_tool(log: Log) {
    log.error("Asked for.");
}

/// Asks the model.
#[mcp_tool(read_only)]
fn test_sampling(prompt: String, ask: Ask) -> Result<String, ToolError> {
    let message = json!({ "role": "user", "content": { "type": "text", "text": prompt } });
    let result = ask.sample("completion", json!({ "messages": [message], "maxTokens": 100 }))?;
    Ok(result["content"].to_string())
}

fn form(ask: &Ask, message: &str, fields: Value) -> Result<String, ToolError> {
    let schema = json!({ "type": "object", "properties": fields });
    Ok(json!(ask.form_with_schema("form", message, schema)?).to_string())
}

/// Asks the person.
#[mcp_tool(read_only)]
fn test_elicitation(message: &str, ask: Ask) -> Result<String, ToolError> {
    form(&ask, message, json!({ "username": { "type": "string" }, "email": { "type": "string" } }))
}

/// Asks with a default for each type.
#[mcp_tool(read_only)]
fn test_elicitation_sep1034_defaults(ask: Ask) -> Result<String, ToolError> {
    let fields = json!({
        "name": { "type": "string", "default": "John Doe" },
        "age": { "type": "integer", "default": 30 },
        "score": { "type": "number", "default": 95.5 },
        "status": { "type": "string", "enum": ["active", "inactive", "pending"], "default": "active" },
        "verified": { "type": "boolean", "default": true },
    });
    form(&ask, "Check these.", fields)
}

/// Asks with each kind of choice.
#[mcp_tool(read_only)]
fn test_elicitation_sep1330_enums(ask: Ask) -> Result<String, ToolError> {
    let plain = json!({ "type": "string", "enum": ["option1", "option2", "option3"] });
    let titled =
        [1, 2, 3].map(|n| json!({ "const": format!("value{n}"), "title": format!("No. {n}") }));
    let fields = json!({
        "untitledSingle": plain,
        "titledSingle": { "type": "string", "oneOf": titled },
        "legacyEnum": { "type": "string", "enum": ["opt1", "opt2"], "enumNames": ["One", "Two"] },
        "untitledMulti": { "type": "array", "items": plain },
        "titledMulti": { "type": "array", "items": { "anyOf": titled } },
    });
    form(&ask, "Choose.", fields)
}
