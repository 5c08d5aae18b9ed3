//! A notebook for a desktop host, over stdio: tools, a resource and a prompt.
//!
//! Build it with `cargo build --bin notes`, and give the host the path of the program.

use std::sync::Mutex;
use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolcast::{
    Ask, BoxError, Progress, Server, State, ToolError, ToolInput, mcp_prompt, mcp_resource,
    mcp_tool, prompts, resources, server_info, tools,
};

#[derive(Default)]
struct Notebook(Mutex<Vec<String>>);

impl Notebook {
    fn notes(&self) -> std::sync::MutexGuard<'_, Vec<String>> {
        self.0.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
    }
}

#[derive(Serialize, JsonSchema)]
struct Saved {
    /// Where the note can be read.
    uri: String,
}

#[derive(Deserialize, ToolInput)]
#[mcp(form)]
struct Draft {
    /// What to remember.
    #[mcp(length(min = 1, max = 2000))]
    text: String,
}

/// Save a note. Without `text`, the person is asked for it.
#[mcp_tool(additive, closed_world)]
async fn add_note(
    /// What to remember.
    #[mcp(trim, length(min = 1, max = 2000))]
    text: Option<String>,
    ask: Ask,
    notebook: State<Notebook>,
) -> Result<Saved, ToolError> {
    let text = match text {
        None => ask.form::<Draft>("draft", "What should the note say?")?.map(|draft| draft.text),
        given => given,
    };
    let text = text.ok_or_else(|| ToolError::invalid_input("The person gave no text."))?;
    let mut notes = notebook.notes();
    notes.push(text);
    Ok(Saved { uri: format!("notes://{}", notes.len()) })
}

/// Wait, and report each tenth of a second. Call this when the person asks for a short timer.
#[mcp_tool(read_only, closed_world)]
async fn run_timer(
    #[mcp(range(min = 0.1, max = 45))] seconds: f64,
    progress: Progress,
) -> &'static str {
    let total = (seconds * 10.0).round();
    for tenth in (1..).map(f64::from).take_while(|tenth| *tenth <= total) {
        progress.report(tenth, total);
        tokio::time::sleep(Duration::from_millis(100)).await;
    }
    "Time is up."
}

/// One saved note.
#[mcp_resource(uri = "notes://{number}")]
async fn note(
    #[mcp(range(min = 1))] number: usize,
    notebook: State<Notebook>,
) -> Result<String, ToolError> {
    notebook
        .notes()
        .get(number - 1)
        .cloned()
        .ok_or_else(|| ToolError::not_found("There is no such note."))
}

#[derive(Debug, Deserialize, ToolInput)]
enum Length {
    Brief,
    Thorough,
}

/// Summarise every note.
#[mcp_prompt]
async fn summarise(length: Length, notebook: State<Notebook>) -> String {
    format!("Summarise these notes. Style: {length:?}.\n\n{}", notebook.notes().join("\n"))
}

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let server = Server::builder(server_info!(
        name = "com.example/notes",
        description = "A small notebook."
    ))
    .tools(tools![add_note, run_timer])
    .resources(resources![note])
    .prompts(prompts![summarise])
    .state(Notebook::default())
    .build()?;
    Ok(server.serve_stdio().await?)
}
