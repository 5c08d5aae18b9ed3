//! Caps the size of what a call gives. A result is sent whole or refused, and only an error is cut.

use std::sync::atomic::Ordering;

use crate::catalog::Descriptor;
use crate::tool::page::chars_in;
use crate::tool::{Message, ResourceOutput, Signals, ToolError, ToolOutput};

/// An error keeps this many characters under any budget, so that it still says something.
const LEAST_FOR_ERROR: usize = 200;

/// The output of a role. Only a tool's has a model's attention to spare, and so a budget.
pub(crate) trait Budgeted: Sized + Send + 'static {
    /// The output as it is sent, provided that it fits.
    fn fit(self, _: &Descriptor, _: Option<&Signals>) -> Result<Self, ToolError> {
        Ok(self)
    }
}

impl Budgeted for Vec<Message> {}

impl Budgeted for ResourceOutput {}

impl Budgeted for ToolOutput {
    fn fit(mut self, tool: &Descriptor, signals: Option<&Signals>) -> Result<Self, ToolError> {
        // Clients before 2026-07-28 need an object.
        if let Self::Json(json) = &mut self
            && !json.starts_with(b"{")
        {
            *json = [br#"{"result":"#, &json[..], b"}"].concat();
        }
        let budget = tool.budget;
        let size = match &self {
            Self::Json(json) if json.len() > budget => chars_in(json),
            Self::Text(text) if text.len() > budget => chars_in(text.as_bytes()),
            Self::Content(blocks) => {
                blocks.iter().map(|block| chars_in(block.text_for_model().as_bytes())).sum()
            }
            _ => 0,
        };
        // Refusing the one item of a page would hide it and all that follow it.
        let is_one_item = || signals.is_some_and(|s| s.oversized_item.load(Ordering::Relaxed));
        if size <= budget || is_one_item() {
            return Ok(self);
        }
        if tool.writes() {
            // It cannot be asked for again.
            let tool = &*tool.spec.name;
            tracing::warn!(
                tool,
                size,
                budget,
                "a write's result is over its budget, and was sent whole"
            );
            return Ok(self);
        }
        Err(ToolError::invalid_input(format!(
            "The result has {size} characters, and at most {budget} can be sent. Ask for less."
        )))
    }
}

/// The error of a function, without as much of its middle as is over the budget. The start says
/// what failed, and the end mostly why.
pub(super) fn shorten(mut error: ToolError, of: &Descriptor) -> ToolError {
    let room = of.budget.max(LEAST_FOR_ERROR) - error.code().as_str().len() - ": ".len();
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
