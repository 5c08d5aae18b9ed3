//! What is printed, and how the command ends.

use std::fmt::{Display, Write as _};
use std::io::{self, Write as _};

use serde_json::{Value, json};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    Success = 0,
    Failed = 1,
    Usage = 2,
    Unreachable = 3,
    Unconfirmed = 4,
}

impl Exit {
    pub const HELP: &str = "Exit codes:
  0  It worked
  1  `check` found a fault, or the tool or the server gave an error
  2  An argument, a file or a setting is wrong
  3  No MCP server answered
  4  The tool did nothing yet: it wants a confirmation or more input";
}

pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    pub fn usage(message: impl Display) -> Self {
        Self { exit: Exit::Usage, message: message.to_string() }
    }

    pub fn unreachable(message: impl Display) -> Self {
        Self { exit: Exit::Unreachable, message: message.to_string() }
    }

    pub fn refused(message: impl Display) -> Self {
        Self { exit: Exit::Failed, message: message.to_string() }
    }
}

#[derive(Clone, Copy)]
pub struct Output {
    pub json: bool,
}

impl Output {
    pub fn print(self, json: &Value, text: &str) {
        let shown = if self.json { inert(&json.to_string()) } else { inert(text.trim_end()) };
        let _reader_has_left = writeln!(io::stdout(), "{shown}");
    }

    pub fn failure(self, Failure { exit, message }: &Failure) -> Exit {
        if self.json {
            self.print(&json!({ "error": message }), "");
        } else {
            eprintln!("error: {}", inert(message));
        }
        *exit
    }
}

/// Escapes what a terminal would obey or reorder. The escapes are JSON's, so JSON keeps its value.
fn inert(text: &str) -> String {
    text.chars().fold(String::new(), |mut out, c| {
        let reorders = matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if reorders || (c.is_control() && !matches!(c, '\n' | '\t')) {
            let _infallible = write!(out, "\\u{:04x}", u32::from(c));
        } else {
            out.push(c);
        }
        out
    })
}

/// A server's text on one line, so that it cannot pass for a line of ours.
pub fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}
