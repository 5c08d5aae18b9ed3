//! The tools and the prompt that ask for input.

use serde::Deserialize;
use serde_json::{Value, json};
use toolcast::{
    Ask, Capability, ServerBuilder, ToolError, ToolInput, mcp_prompt, mcp_tool, prompts, tools,
};

pub fn add_to(builder: ServerBuilder) -> ServerBuilder {
    builder
        .tools(tools![
            greet,
            sample,
            roots,
            with_state,
            several,
            rounds,
            tampered,
            by_capability,
            test_missing_capability,
            test_streaming_elicitation
        ])
        .prompts(prompts![in_context])
}

type Said = Result<String, ToolError>;

macro_rules! forms {
    ($($form:ident { $field:ident: $type:ty })*) => {$(
        #[derive(Deserialize, ToolInput)]
        #[mcp(form)]
        struct $form {
            $field: $type,
        }
    )*};
}

forms! {
    Name { name: String }
    Colour { color: String }
    Go { ok: bool }
    Setting { context: String }
}

fn name(ask: &Ask, key: &str) -> Said {
    Ok(ask
        .form::<Name>(key, "What is your name?")?
        .map_or_else(|| "stranger".into(), |form| form.name))
}

fn completion(ask: &Ask, key: &str) -> Result<Value, ToolError> {
    let message =
        json!({ "role": "user", "content": { "type": "text", "text": "Name a capital." } });
    Ok(ask.sample(key, json!({ "messages": [message], "maxTokens": 100 }))?["content"]["text"]
        .take())
}

/// Asks the person.
#[mcp_tool(read_only, name = "test_input_required_result_elicitation")]
fn greet(ask: Ask) -> Said {
    Ok(format!("Hello, {}!", name(&ask, "user_name")?))
}

/// Asks the model.
#[mcp_tool(read_only, name = "test_input_required_result_sampling")]
fn sample(ask: Ask) -> Said {
    Ok(completion(&ask, "capital_question")?.to_string())
}

/// Asks for the roots.
#[mcp_tool(read_only, name = "test_input_required_result_list_roots")]
fn roots(ask: Ask) -> Said {
    Ok(ask.roots("client_roots")?.to_string())
}

/// Is reached only with state that holds.
#[mcp_tool(read_only, name = "test_input_required_result_request_state")]
fn with_state(ask: Ask) -> Said {
    Ok(format!("state-ok: {}", ask.form::<Go>("confirm", "Go on?")?.is_some_and(|form| form.ok)))
}

/// Asks three things at once.
#[mcp_tool(read_only, name = "test_input_required_result_multiple_inputs")]
fn several(ask: Ask) -> Said {
    let (name, greeting, roots) =
        (name(&ask, "user_name"), completion(&ask, "greeting"), ask.roots("client_roots"));
    Ok(format!("{} {} {}", name?, greeting?, roots?))
}

/// Asks one thing after another.
#[mcp_tool(read_only, name = "test_input_required_result_multi_round")]
fn rounds(ask: Ask) -> Said {
    let name = name(&ask, "step1")?;
    Ok(format!(
        "{name} likes {:?}",
        ask.form::<Colour>("step2", "Which colour?")?.map(|form| form.color)
    ))
}

/// Has state to tamper with.
#[mcp_tool(read_only, name = "test_input_required_result_tampered_state")]
fn tampered(ask: Ask) -> Said {
    with_state(ask)
}

/// Asks whoever can be asked.
#[mcp_tool(read_only, name = "test_input_required_result_capabilities")]
fn by_capability(ask: Ask) -> Said {
    if ask.can(Capability::Elicitation) { greet(ask) } else { sample(ask) }
}

/// Needs sampling.
#[mcp_tool(read_only)]
fn test_missing_capability(ask: Ask) -> Said {
    sample(ask)
}

/// Needs a form.
#[mcp_tool(read_only)]
fn test_streaming_elicitation(ask: Ask) -> Said {
    greet(ask)
}

/// A prompt that asks.
#[mcp_prompt(name = "test_input_required_result_prompt")]
fn in_context(ask: Ask) -> Said {
    Ok(ask
        .form::<Setting>("user_context", "In which context?")?
        .map(|form| form.context)
        .unwrap_or_default())
}
