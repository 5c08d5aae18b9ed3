//! Pins a registry to a file, because hosts cache tool lists and callers break when they change.

use std::path::Path;
use std::{env, fs, io};

use serde_json::{Value, json};

use super::breaking::Changes;
use crate::catalog::{Entry, List};
use crate::tool::{BoxError, Registry, role};

const UPDATE: &str = "TOOLCAST_UPDATE_PINS";
const FORMAT: u64 = 1;

/// Asserts that the tools are as a checked-in JSON file has them. If not, it says which
/// differences break callers. With `TOOLCAST_UPDATE_PINS=1` it writes the file.
///
/// ```no_run
/// # /// Say hello.
/// # #[toolcast::mcp_tool] fn greet() {}
/// toolcast::assert_pinned(toolcast::tools![greet], "tests/tools.json");
/// ```
///
/// # Panics
///
/// If the file differs from the tools or cannot be read.
#[track_caller]
pub fn assert_pinned(tools: Registry, path: impl AsRef<Path>) {
    let path = path.as_ref();
    if let Err(problem) = compare(tools, path) {
        panic!(
            "{}: {problem}\nTo accept the tools as they are now, run the test with {UPDATE}=1.",
            path.display()
        );
    }
}

/// The tool as it is listed. Callers rely on its aliases too, so those are added.
fn with_aliases(entry: &Entry<role::Tool>) -> Result<Value, BoxError> {
    let mut tool: Value = serde_json::from_slice(&entry.listed.json)?;
    tool["inputSchema"] = entry.descriptor.input.render(true)?.parse()?;
    Ok(tool)
}

fn compare(tools: Registry, path: &Path) -> Result<(), String> {
    let current: Result<Vec<_>, _> =
        List::new(tools, None)?.entries().iter().map(with_aliases).collect();
    let current = current.map_err(|error| error.to_string())?;
    if env::var_os(UPDATE).is_some_and(|value| value == "1") {
        let text = format!("{:#}\n", json!({ "format": FORMAT, "tools": current }));
        let folder = path.parent().map_or(Ok(()), fs::create_dir_all);
        return folder.and_then(|()| fs::write(path, text)).map_err(|error| error.to_string());
    }
    let text = fs::read_to_string(path).map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => "nothing is pinned yet.".into(),
        _ => error.to_string(),
    })?;
    let file: Value = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .map_err(|error| error.to_string())?;
    let (Some(FORMAT), Some(pinned)) = (file["format"].as_u64(), file["tools"].as_array()) else {
        return Err(format!("this is not a file of pinned tools in format {FORMAT}."));
    };
    if *pinned == current {
        return Ok(());
    }
    Err(format!("the tools have changed.\n{}", Changes::between(pinned, &current)))
}
