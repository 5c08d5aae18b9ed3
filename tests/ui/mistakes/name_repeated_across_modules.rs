mod books {
    /// Finds books.
    #[toolcast::mcp_tool]
    pub fn search() {}
}

mod films {
    /// Finds films.
    #[toolcast::mcp_tool]
    pub fn search() {}
}

fn main() {
    let _ = toolcast::tools![books::search, films::search]; // mistake
}
