//! `list` and `call`.

use std::io;

use serde_json::{Value, json};

use crate::output::{Exit, Failure, Output, one_line};
use crate::remote::session::tools_of;
use crate::remote::web::Web;
use crate::remote::{self, Target};

#[derive(clap::Args)]
pub struct CallArguments {
    #[command(flatten)]
    target: Target,
    /// The tool's name.
    tool: String,
    /// Its arguments as a JSON object, or - to read them from standard input.
    #[arg(value_name = "JSON", default_value = "{}")]
    arguments: String,
}

pub async fn list(target: &Target, output: Output) -> Result<Exit, Failure> {
    let web = Web::new(target)?;
    let session = remote::connect(&web).await?;
    let pages = session.pages().await;
    let endpoint = session.endpoint.to_string();
    session.close().await;
    let tools = tools_of(&pages?);
    let heading = format!("Tools at {endpoint}: {}", tools.len());
    let text: Vec<_> = [heading].into_iter().chain(tools.iter().map(described)).collect();
    output.print(&json!({ "endpoint": endpoint, "tools": tools }), &text.join("\n\n"));
    Ok(Exit::Success)
}

/// `name(required, optional?)`, what it does to the world, and its description.
fn described(tool: &Value) -> String {
    let schema = &tool["inputSchema"];
    let hints = &tool["annotations"];
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let mut arguments: Vec<String> = required.map(Into::into).collect();
    let keys = schema["properties"].as_object().into_iter().flat_map(|all| all.keys());
    let optional: Vec<_> = keys.filter(|key| !arguments.contains(key)).collect();
    arguments.extend(optional.iter().map(|key| format!("{key}?")));
    let effect = match (hints["readOnlyHint"] == true, hints["consequentialHint"] == true) {
        (true, _) => "read-only",
        (false, true) => "needs confirmation",
        (false, false) => "may write",
    };
    let text = |key: &str| tool[key].as_str().unwrap_or_default();
    let signature = one_line(&format!("{}({})", text("name"), arguments.join(", ")));
    format!("{signature}  [{effect}]\n    {}", one_line(text("description")))
}

pub async fn call(given: CallArguments, output: Output) -> Result<Exit, Failure> {
    let source = match given.arguments.as_str() {
        "-" => io::read_to_string(io::stdin()).map_err(Failure::usage)?,
        _ => given.arguments,
    };
    let arguments =
        serde_json::from_str(source.trim_start_matches('\u{feff}')).map_err(|error| {
            Failure::usage(format!(
                r#"the arguments must be a JSON object like '{{"query": "tea"}}': {error}"#
            ))
        })?;
    let web = Web::new(&given.target)?;
    let session = remote::connect(&web).await?;
    let result = session.call(&given.tool, Value::Object(arguments)).await;
    session.close().await;
    let result = result?;

    let blocks = result["content"].as_array().into_iter().flatten();
    let shown =
        |block: &Value| block["text"].as_str().map_or_else(|| block.to_string(), Into::into);
    let text = match result.get("structuredContent") {
        Some(value) => format!("{value:#}"),
        None if result["content"].is_null() => format!("{result:#}"),
        None => blocks.map(shown).collect::<Vec<_>>().join("\n"),
    };
    output.print(&result, &text);
    let waits = result["structuredContent"]["status"] == "confirmation_required"
        || result["resultType"] == "input_required";
    Ok(match (result["isError"] == true, waits) {
        (true, _) => Exit::Failed,
        (false, true) => Exit::Unconfirmed,
        (false, false) => Exit::Success,
    })
}
