//! The tools, resources and prompts that answer at once.

use std::time::Duration;

use serde_json::{Value, json};
use toolcast::{
    Completion, Content, Message, Progress, ServerBuilder, ToolError, mcp_prompt, mcp_resource,
    mcp_tool, prompts, resources, tools,
};

/// One grey pixel.
const PNG: &[u8] = include_bytes!("pixel.png");
/// A few samples of silence.
const WAV: &[u8] = include_bytes!("silence.wav");

pub fn add_to(builder: ServerBuilder) -> ServerBuilder {
    builder
        .tools(tools![
            test_simple_text,
            test_image_content,
            test_audio_content,
            test_embedded_resource,
            test_multiple_content_types,
            test_error_handling,
            test_tool_with_progress,
            test_routed,
        ])
        .resources(resources![static_text, static_binary, templated])
        .prompts(prompts![
            test_simple_prompt,
            test_prompt_with_arguments,
            test_prompt_with_embedded_resource,
            test_prompt_with_image
        ])
}

/// Returns text.
#[mcp_tool(read_only)]
fn test_simple_text() -> &'static str {
    "This is a simple text response for testing."
}

/// Returns an image.
#[mcp_tool(read_only)]
fn test_image_content() -> Content {
    Content::image(PNG, "image/png")
}

/// Returns a sound.
#[mcp_tool(read_only)]
fn test_audio_content() -> Content {
    Content::audio(WAV, "audio/wav")
}

/// Returns an embedded resource.
#[mcp_tool(read_only)]
fn test_embedded_resource() -> Content {
    Content::text_resource("test://embedded-resource", "text/plain", "Embedded text.")
}

/// Returns three kinds of block.
#[mcp_tool(read_only)]
fn test_multiple_content_types() -> Vec<Content> {
    vec![Content::text("Three blocks."), test_image_content(), test_embedded_resource()]
}

/// Always fails.
#[mcp_tool(read_only)]
fn test_error_handling() -> Result<(), ToolError> {
    Err(ToolError::internal("This tool always fails."))
}

/// Reports its progress three times.
#[mcp_tool(read_only)]
async fn test_tool_with_progress(progress: Progress) {
    for done in [0, 50, 100] {
        progress.report(done, 100.0);
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
}

/// Has an argument that a header mirrors.
#[mcp_tool(read_only)]
fn test_routed(#[mcp(header = "Region")] region: String) -> String {
    region
}

/// Some text.
#[mcp_resource(uri = "test://static-text")]
fn static_text() -> &'static str {
    "This is the content of the static text resource."
}

/// An image.
#[mcp_resource(uri = "test://static-binary", mime_type = "image/png")]
fn static_binary() -> &'static [u8] {
    PNG
}

/// The data of an id.
#[mcp_resource(uri = "test://template/{id}/data")]
fn templated(id: &str) -> Value {
    json!({ "id": id, "templateTest": true, "data": format!("Data for ID: {id}") })
}

/// A prompt without arguments.
#[mcp_prompt]
fn test_simple_prompt() -> &'static str {
    "Say something."
}

/// A prompt with two arguments.
#[mcp_prompt]
fn test_prompt_with_arguments(#[mcp(complete = words)] arg1: &str, arg2: &str) -> String {
    format!("Prompt with arguments: arg1='{arg1}', arg2='{arg2}'")
}

fn words(completion: Completion) -> Vec<String> {
    ["parcel", "parsley", "tea"]
        .into_iter()
        .filter(|word| word.starts_with(&completion.typed))
        .map(Into::into)
        .collect()
}

/// A prompt that embeds a resource.
#[mcp_prompt]
fn test_prompt_with_embedded_resource(#[mcp(rename = "resourceUri")] uri: &str) -> Vec<Message> {
    vec![
        Message::user(Content::text_resource(uri, "text/plain", "Embedded text.")),
        Message::user("Read the above."),
    ]
}

/// A prompt with an image.
#[mcp_prompt]
fn test_prompt_with_image() -> Vec<Message> {
    vec![Message::user(test_image_content()), Message::user("Describe the above.")]
}
