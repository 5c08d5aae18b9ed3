//! Caps the size of what a call gives. A result is sent whole or refused, and only an error is cut.

use std::sync::atomic::Ordering;

use crate::tool::catalog::{CEILING, Entry};
use crate::tool::context::Signals;
use crate::tool::definition::Role;
use crate::tool::error::ToolError;
use crate::tool::page::chars_in;
use crate::tool::returns::Output;

/// An error keeps this many characters under any budget, so that it still says something.
const LEAST_FOR_ERROR: usize = 200;

/// The output as it is sent, wrapped if it is not an object, provided that it fits.
pub(super) fn enforce(
    output: Output,
    entry: &Entry,
    signals: Option<&Signals>,
) -> Result<Output, ToolError> {
    let wrote = !entry.spec.hints.read_only;
    let output = match output {
        Output::Unsendable(cause) if wrote => {
            let message =
                "The action was carried out, so do not repeat it, but its result cannot be sent.";
            return Err(ToolError::internal(message).with_cause(cause));
        }
        Output::Unsendable(cause) => return Err(cause.into()),
        // Only tools have a model's attention to spare, and clients that need an object.
        output if entry.spec.role != Role::Tool => return Ok(output),
        Output::Json(json) if !json.starts_with(b"{") => {
            Output::Json([br#"{"result":"#, &json[..], b"}"].concat())
        }
        output => output,
    };
    let budget = entry.budget;
    let size = match &output {
        Output::Json(json) if json.len() > budget => chars_in(json),
        Output::Text(text) if text.len() > budget => chars_in(text.as_bytes()),
        Output::Content(blocks) => {
            blocks.iter().map(|block| chars_in(block.readable().as_bytes())).sum()
        }
        _ => 0,
    };
    // Refusing the one item of a page would hide it and all that follow it.
    let is_one_item = || signals.is_some_and(|s| s.oversized_item.load(Ordering::Relaxed));
    if size <= budget || is_one_item() {
        return Ok(output);
    }
    if wrote {
        // It cannot be asked for again.
        tracing::warn!(
            tool = entry.spec.name,
            size,
            budget,
            "a write's result is over its budget, and was sent whole"
        );
        return Ok(output);
    }
    Err(ToolError::invalid_input(format!(
        "The result has {size} characters, and at most {budget} can be sent. Ask for less."
    )))
}

/// The error of a function, without as much of its middle as is over the budget. The start says
/// what failed, and the end mostly why.
pub(super) fn shorten(mut error: ToolError, entry: &Entry) -> ToolError {
    let budget = if entry.spec.role == Role::Tool { entry.budget } else { CEILING };
    let room = budget.max(LEAST_FOR_ERROR) - error.code().as_str().len() - ": ".len();
    let message = error.message_mut();
    let size = chars_in(message.as_bytes());
    if size > room {
        let gap = |missing: usize| format!(" [… {missing} characters left out …] ");
        let kept = room - gap(size).chars().count();
        let offset =
            |chars: usize| message.char_indices().nth(chars).map_or(message.len(), |(at, _)| at);
        let middle = offset(kept.div_ceil(2))..offset(size - kept / 2);
        message.replace_range(middle, &gap(size - kept));
    }
    error
}
