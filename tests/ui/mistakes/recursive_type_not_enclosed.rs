#![allow(dead_code)]

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct Folder {
    files: Vec<File>,
}

#[derive(serde::Deserialize, toolcast::ToolInput)]
struct File {
    #[mcp(recursive = Folder)]
    archive: Option<Folder>,
}

/// Does it.
#[toolcast::mcp_tool]
async fn act(_file: File) {} // mistake

fn main() {
    let _ = toolcast::tools![act];
}
