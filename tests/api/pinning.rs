//! Pinning a registry to a file.

use std::fs;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::Path;

use toolcast::{Registry, assert_pinned, mcp_tool, tools};

use crate::support::assert_has;

const PINNED: &str = "api/pinned.json";

mod before {
    use super::mcp_tool;

    #[derive(serde::Deserialize, toolcast::ToolInput)]
    pub enum Sort {
        Price,
        Name,
    }

    /// Searches.
    #[mcp_tool]
    pub fn search(
        _query: String,
        #[mcp(range(max = 20))] _limit: Option<u8>,
        #[mcp(alias = "order")] _sort: Option<Sort>,
        _tags: Option<Vec<String>>,
    ) -> u8 {
        0
    }

    /// Counts.
    #[mcp_tool]
    pub fn count() {}
}

mod breaking {
    use super::mcp_tool;

    #[derive(serde::Deserialize, toolcast::ToolInput)]
    pub enum Sort {
        Price,
    }

    /// Searches.
    #[mcp_tool]
    pub fn search(
        _words: String,
        #[mcp(range(max = 10))] _limit: u8,
        _sort: Option<Sort>,
        _tags: Option<Vec<u8>>,
    ) -> u32 {
        0
    }
}

mod widening {
    use super::mcp_tool;

    /// Searches better.
    #[mcp_tool]
    pub fn search(
        #[mcp(alias = "query")] _words: String,
        _limit: Option<f64>,
        #[mcp(alias = "order")] _sort: Option<String>,
        _tags: Option<Vec<String>>,
        _page: Option<u8>,
    ) -> u8 {
        0
    }

    /// Is new.
    #[mcp_tool]
    pub fn extra() {}
}

fn failure(tools: Registry, path: impl AsRef<Path>) -> String {
    *catch_unwind(AssertUnwindSafe(|| assert_pinned(tools, path))).unwrap_err().downcast().unwrap()
}

/// The file is of format 1, which every later version must read.
#[test]
fn an_unchanged_registry_passes_however_the_file_was_saved() {
    assert_pinned(tools![before::search, before::count], PINNED);
    let saved = tempfile::NamedTempFile::new().unwrap();
    fs::write(
        &saved,
        format!("\u{feff}{}", fs::read_to_string(PINNED).unwrap().replace('\n', "\r\n")),
    )
    .unwrap();
    assert_pinned(tools![before::search, before::count], &saved);
    assert_has(failure(tools![before::count], "api/missing.json"), "TOOLCAST_UPDATE_PINS=1");
}

#[test]
fn it_says_which_differences_break_callers() {
    let message = failure(tools![breaking::search], PINNED);
    for line in [
        "count: the tool was removed",
        "search.query: the key was removed",
        "search.words: the key is now required",
        r#"search.sort: the alias "order" was removed"#,
        "search.limit: the key is now required",
        "search.limit: maximum was tightened to 10",
        r#"search.sort: the value "Name" was removed"#,
        r#"search.tags[]: the type changed from "string" to "integer""#,
        "search result.result: its maximum of 255 no longer holds",
    ] {
        assert_has(&message, &format!("\n- {line}"));
    }
    let message = failure(tools![widening::search, before::count, widening::extra], PINNED);
    assert_has(
        &message,
        "These are safe:\n- search: its description changed\n- search: its inputSchema changed\n- extra: the tool is new",
    );
    assert!(!message.contains("break"), "{message}");
}
