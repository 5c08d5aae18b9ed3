/// Does it.
#[toolcast::mcp_tool]
async fn act(cursor: toolcast::Cursor) -> Result<toolcast::Page<Result<u8, String>>, toolcast::ToolError> { // mistake
    cursor.page([Ok(1)])
}

fn main() {}
