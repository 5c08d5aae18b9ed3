struct Parameters<T>(T);

/// Does it.
#[toolcast::mcp_tool]
async fn act(Parameters(_count): Parameters<u8>) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
