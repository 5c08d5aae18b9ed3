/// Does it.
#[toolcast::mcp_tool(consequential)]
async fn act(_slot: toolcast::Handle<u8>) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
