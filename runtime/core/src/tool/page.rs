//! Long results, a budget's worth at a time.

use std::io;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::cancellation::Signals;
use super::context::{Binding, Context};
use super::error::ToolError;
use super::parameter::{Need, Parameter};
use crate::json::Json;
use crate::seal::{Purpose, Sealer};
use crate::shape::{Field, Shape};

/// As many whole items as fit the tool's budget. Make one with a [`Cursor`].
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(description = "")]
#[non_exhaustive]
pub struct Page<T> {
    /// The items of this page.
    pub items: Vec<T>,
    /// Whether more items are available.
    pub has_more: bool,
    /// Send this as the cursor, with the same arguments, for the next page.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_cursor: Option<String>,
}

/// A parameter that adds an optional cursor argument, and cuts results into [`Page`]s.
///
/// A cursor is sealed, and bound to the caller, the tool and the other arguments. It holds an
/// offset, or with `Cursor<K>` the key of the last item sent.
///
/// ```
/// use toolcast::{Cursor, Page, ToolError, mcp_tool};
///
/// /// List the squares.
/// #[mcp_tool(read_only)]
/// async fn list_squares(cursor: Cursor) -> Result<Page<u64>, ToolError> {
///     cursor.page((1..=1000).map(|n| n * n))
/// }
/// ```
pub struct Cursor<K = Offset> {
    position: Option<K>,
    budget: usize,
    binding: Binding,
    caller: Caller,
    signals: Arc<Signals>,
}

/// The position of a [`Cursor`] that counts items.
#[derive(Debug, Serialize, Deserialize)]
pub struct Offset(usize);

impl Cursor {
    /// How many items earlier pages held: the `OFFSET` of a query.
    pub fn offset(&self) -> usize {
        self.position.as_ref().map_or(0, |offset| offset.0)
    }

    /// The next page of the whole, ordered result.
    pub fn page<T: Serialize>(
        self,
        all: impl IntoIterator<Item = T>,
    ) -> Result<Page<T>, ToolError> {
        let rest = all.into_iter().skip(self.offset());
        self.page_at_offset(rest, usize::MAX)
    }

    /// A page of the `rows` that a query gave from [`Self::offset`] on. `limit` is the query's
    /// `LIMIT`: if that many rows came, there may be more.
    pub fn page_at_offset<T: Serialize>(
        self,
        rows: impl IntoIterator<Item = T>,
        limit: usize,
    ) -> Result<Page<T>, ToolError> {
        let offset = self.offset();
        self.fill(rows.into_iter().zip(1..).map(|(row, n)| (Offset(offset + n), row)), limit)
    }
}

impl<K: Serialize> Cursor<K> {
    /// The key of the last item sent, for a query's `WHERE key > ?`.
    pub fn after(&self) -> Option<&K> {
        self.position.as_ref()
    }

    /// A page of the rows that a query gave after [`Self::after`], each with its key. The keys are
    /// not sent. `limit` is the query's `LIMIT`: if that many rows came, there may be more.
    pub fn page_after_key<T: Serialize>(
        self,
        rows: impl IntoIterator<Item = (K, T)>,
        limit: usize,
    ) -> Result<Page<T>, ToolError> {
        self.fill(rows.into_iter(), limit)
    }

    /// Keeps this many characters of the budget for what the result holds beside the page.
    #[must_use]
    pub fn reserve(self, characters: usize) -> Self {
        Self { budget: self.budget.saturating_sub(characters), ..self }
    }

    fn fill<T: Serialize>(
        self,
        rows: impl Iterator<Item = (K, T)>,
        limit: usize,
    ) -> Result<Page<T>, ToolError> {
        const LAST_PAGE: usize = r#"{"items":[],"hasMore":false}"#.len();
        const WITH_CURSOR: usize = r#"{"items":[],"hasMore":true,"nextCursor":""}"#.len();

        let mut items = Vec::new();
        let mut used = 0;
        let mut exhausted = true;
        // The longest run of items that leaves room for its cursor. The first always counts.
        let mut cut = None;
        for (key, item) in rows {
            used += char_len(&item)? + usize::from(!items.is_empty());
            if used + LAST_PAGE > self.budget && !items.is_empty() {
                exhausted = false;
                break;
            }
            items.push(item);
            let key = serde_json::to_vec(&key)?;
            let size = used + WITH_CURSOR + Sealer::sealed_len(key.len());
            if size <= self.budget || cut.is_none() {
                self.signals.oversized_item.store(size > self.budget, Ordering::Relaxed);
                cut = Some((items.len(), key));
            }
        }
        let next_cursor = cut.filter(|_| !exhausted || items.len() >= limit).map(|(len, key)| {
            items.truncate(len);
            self.caller.provided().sealer.seal(Purpose::CURSOR, &self.binding.parts(), &key)
        });
        Ok(Page { items, has_more: next_cursor.is_some(), next_cursor })
    }
}

#[diagnostic::do_not_recommend]
impl<K: DeserializeOwned> Parameter for Cursor<K> {
    const SHAPE: Shape = Shape::TEXT
        .optional()
        .doc("The nextCursor of the page before. Keep the other arguments the same.");
    const NEED: Need = Need::Cursor;

    fn extract(field: &Field, context: &Context<'_>) -> Result<Self, ToolError> {
        let caller = context.caller.clone();
        let binding = context.binding(field.key);
        let open = |sealed| {
            let plain = caller.provided().sealer.open(Purpose::CURSOR, &binding.parts(), sealed);
            plain.and_then(|plain| serde_json::from_slice(&plain).ok()).ok_or_else(|| {
                let key = field.key;
                ToolError::invalid_input(format!(
                    "This {key} does not belong to these arguments. Send it exactly as it came, with the same arguments, or leave it out to start again."
                ))
                .with_argument(key)
            })
        };
        let sealed = context.arguments.get(field.key).and_then(Json::as_str);
        let position = sealed.filter(|sealed| !sealed.is_empty()).map(open).transpose()?;
        let budget = context.text_budget;
        Ok(Self { position, budget, binding, caller, signals: context.signals() })
    }
}

/// The cursor of a list of resources.
pub fn list_cursor<K: DeserializeOwned>(context: &Context<'_>) -> Result<Cursor<K>, ToolError> {
    Cursor::extract(&Field::unchecked("cursor", Shape::TEXT), context)
}

/// How many characters a value takes as compact JSON.
fn char_len(value: &impl Serialize) -> serde_json::Result<usize> {
    struct Counter(usize);

    impl io::Write for Counter {
        fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
            self.0 += chars_in(bytes);
            Ok(bytes.len())
        }

        fn flush(&mut self) -> io::Result<()> {
            Ok(())
        }
    }

    let mut counter = Counter(0);
    serde_json::to_writer(&mut counter, value).map(|()| counter.0)
}

/// How many characters begin in these bytes of UTF-8.
pub(crate) fn chars_in(bytes: &[u8]) -> usize {
    bytes.iter().filter(|byte| *byte & 0xC0 != 0x80).count()
}
