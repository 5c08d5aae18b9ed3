struct User;

/// Does it.
#[toolcast::mcp_tool]
async fn act(#[mcp(context)] _user: User) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
