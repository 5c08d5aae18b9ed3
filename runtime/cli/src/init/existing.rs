//! Signs that a project already offers agents something of its own.

use std::fs;
use std::path::Path;

use toolcast_core::AgentAccess;
use walkdir::{DirEntry, WalkDir};

const NOT_SOURCE: [&str; 7] =
    ["target", "node_modules", "vendor", "venv", "dist", "build", "__pycache__"];
const SOURCES: [&str; 10] = ["rs", "js", "mjs", "cjs", "ts", "mts", "tsx", "py", "go", "rb"];
const LARGEST_FILE: u64 = 1 << 20;

/// A source file with all the words of one entry serves MCP.
const SERVERS: [&[&str]; 10] = [
    &["toolcast", "Server::builder"],
    &["toolcast", "mcp_tool"],
    &["mcp", "ServerHandler"],
    &["#[tool_router"],
    &["McpServer"],
    &["@modelcontextprotocol/", "/server"],
    &["createMcpHandler"],
    &["FastMCP"],
    &["mcp", "NewServer("],
    &["tools/list", "tools/call", "inputSchema"],
];

/// Each file that is such a sign, with what it is.
pub fn find(project: &Path) -> Vec<(String, &'static str)> {
    let is_own = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_hidden = name.starts_with('.') && name != ".well-known";
        entry.depth() == 0 || !(is_hidden || NOT_SOURCE.contains(&&*name))
    };
    let entries = WalkDir::new(project).sort_by_file_name().into_iter().filter_entry(is_own);
    let files = entries.flatten().filter(|entry| entry.file_type().is_file());
    let signs = files.filter_map(|file| {
        let path = file.path().strip_prefix(project).ok()?.to_string_lossy().replace('\\', "/");
        sign(&path, &file).map(|what| (path, what))
    });
    signs.collect()
}

fn sign(path: &str, file: &DirEntry) -> Option<&'static str> {
    if path.contains(".well-known/mcp") || (path.contains("mcp") && path.contains("server-card")) {
        return Some("a server card");
    }
    let is_llms_txt = file.file_name().eq_ignore_ascii_case("llms.txt");
    let is_source =
        file.path().extension().is_some_and(|it| SOURCES.iter().any(|known| it == *known));
    if !(is_llms_txt || is_source) || file.metadata().ok()?.len() > LARGEST_FILE {
        return None;
    }
    let bytes = fs::read(file.path()).ok()?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    if is_llms_txt {
        let has_section = AgentAccess::new("", "").add_to(&text) == text;
        has_section.then_some("an llms.txt section for agents")
    } else if SERVERS.iter().any(|words| words.iter().all(|word| text.contains(word))) {
        Some("an MCP server")
    } else {
        text.contains(".well-known/mcp").then_some("a server card")
    }
}
