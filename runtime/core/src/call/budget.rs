//! Caps the size of what a call gives. A result is sent whole or refused, and only an error is cut.

use std::cmp::Reverse;
use std::sync::atomic::Ordering;

use crate::catalog::Descriptor;
use crate::tool::page::chars_in;
use crate::tool::{Conversation, ResourceOutput, Signals, ToolError, ToolOutput};

/// An error keeps this many characters under any budget, so that it still says something.
const LEAST_FOR_ERROR: usize = 200;

/// The output of a role. Only a tool's has a model's attention to spare, and so a budget.
pub(crate) trait Budgeted: Sized + Send + Sync + 'static {
    /// The output as it is sent, provided that it fits.
    fn fit(self, _: &Descriptor, _: Option<&Signals>) -> Result<Self, ToolError> {
        Ok(self)
    }
}

impl Budgeted for Conversation {}

impl Budgeted for ResourceOutput {}

impl Budgeted for ToolOutput {
    fn fit(mut self, tool: &Descriptor, signals: Option<&Signals>) -> Result<Self, ToolError> {
        // Clients before 2026-07-28 need an object.
        if let Some(json) = self.json_mut()
            && !json.starts_with(b"{")
        {
            *json = [br#"{"result":"#, &json[..], b"}"].concat();
        }
        let budget = tool.budget;
        let size = match &self {
            Self::Json(json) if json.len() > budget => chars_in(json),
            Self::Text(text) if text.len() > budget => chars_in(text.as_bytes()),
            Self::Mixed(mixed) => {
                let texts = mixed.content.iter().map(|block| block.text_for_model().as_bytes());
                texts.chain(mixed.json.as_deref()).map(chars_in).sum()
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

/// The error of a function, within the budget. Its texts share that evenly, and what a short one
/// does not need goes to the others.
pub(super) fn shorten(mut error: ToolError, of: &Descriptor) -> ToolError {
    let mut room = of.budget.max(LEAST_FOR_ERROR) - error.code().as_str().len() - ": ".len();
    let mut texts: Vec<_> =
        error.texts_mut().map(|text| (chars_in(text.as_bytes()), text)).collect();
    texts.sort_by_key(|(size, _)| Reverse(*size));
    while let Some((size, text)) = texts.pop() {
        let share = room / (texts.len() + 1);
        if size > share {
            cut_middle(text, size, share);
        }
        room -= size.min(share);
    }
    error
}

/// The start of a text says what failed, and the end mostly why.
fn cut_middle(text: &mut String, size: usize, room: usize) {
    let gap = |missing: usize| format!(" [… {missing} characters left out …] ");
    let kept = room.saturating_sub(gap(size).chars().count());
    let offset = |chars: usize| text.char_indices().nth(chars).map_or(text.len(), |(at, _)| at);
    let middle = offset(kept.div_ceil(2))..offset(size - kept / 2);
    text.replace_range(middle, &gap(size - kept));
}
