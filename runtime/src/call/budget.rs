//! Caps the size of a result. A result is sent whole or refused, never cut.

use std::sync::atomic::Ordering;

use crate::tool::context::Context;
use crate::tool::definition::Role;
use crate::tool::error::ToolError;
use crate::tool::page::chars_in;
use crate::tool::returns::Output;

const DONE: &str = "The action was carried out, so do not repeat it, but";

/// The output as it is sent, wrapped if it is not an object, provided that it fits.
pub(super) fn enforce(output: Output, context: &Context<'_>) -> Result<Output, ToolError> {
    let entry = context.entry;
    let wrote = !entry.spec.hints.read_only;
    let output = match output {
        Output::Unsendable(cause) if wrote => {
            return Err(
                ToolError::internal(format!("{DONE} its result cannot be sent.")).with_cause(cause)
            );
        }
        Output::Unsendable(cause) => return Err(cause.into()),
        // Only tools have a model's attention to spare, and clients that need an object.
        output if entry.spec.role != Role::Tool => return Ok(output),
        Output::Json(json) if entry.wraps.unwrap_or(!json.starts_with(b"{")) => {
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
    let is_one_item =
        || context.signals.get().is_some_and(|s| s.oversized_item.load(Ordering::Relaxed));
    if size <= budget || is_one_item() {
        return Ok(output);
    }
    let excess = format!("{size} characters, and at most {budget} can be sent");
    Err(if wrote {
        ToolError::internal(format!("{DONE} its result has {excess}."))
    } else {
        ToolError::invalid_input(format!("The result has {excess}. Ask for less."))
    })
}
