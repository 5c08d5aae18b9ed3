/// Finds books.
#[toolcast::mcp_tool]
fn search() {}

/// Finds films.
#[toolcast::mcp_tool(name = "search")]
fn find() {}

fn main() {
    let _ = toolcast::tools![search, find]; // mistake
}
