//! What `#[mcp_tool]` makes of a function: constant data, and one thin adapter.

use std::borrow::Cow;
use std::fmt;

use super::error::ToolError;
use super::hints::Hints;
use super::role::{self, Role};
use super::spec::{Handler, Spec, Text};

/// A tool, prompt or resource as it was declared.
///
/// ```
/// /// Say hello.
/// #[toolcast::mcp_tool(read_only)]
/// fn greet(name: String) -> String {
///     format!("Hello, {name}!")
/// }
///
/// const SCHEMA: &str = greet::TOOL.input_schema();
/// assert!(SCHEMA.contains(r#""required":["name"]"#));
/// ```
pub struct Definition<R: Role = role::Tool> {
    #[doc(hidden)]
    pub spec: Spec,
    #[doc(hidden)]
    pub handler: Handler<R::Output>,
}

impl<R: Role> Definition<R> {
    /// Stands in for a declaration that did not compile, so that its uses raise no further errors.
    #[doc(hidden)]
    pub const BROKEN: Self = Self {
        spec: Spec::BLANK,
        handler: Handler::<R::Output>::Declared(&|_| {
            Err(ToolError::internal("This did not compile."))
        }),
    };

    /// The name that callers use.
    pub const fn name(&self) -> &str {
        text(&self.spec.name)
    }

    /// The name that people see.
    pub const fn title(&self) -> &str {
        text(&self.spec.title)
    }

    /// What the model reads to decide whether to call it.
    pub const fn description(&self) -> &str {
        text(&self.spec.description)
    }

    /// The published annotations.
    pub const fn hints(&self) -> Hints {
        self.spec.hints
    }

    /// The arguments as JSON Schema. A `#[mcp(schemars)]` parameter is filled in only when the
    /// server is built, so here it is untyped or, if flattened, absent.
    pub const fn input_schema(&self) -> &str {
        self.spec.input_schema
    }
}

impl<R: Role> Clone for Definition<R> {
    fn clone(&self) -> Self {
        Self { spec: self.spec.clone(), handler: self.handler.clone() }
    }
}

impl<R: Role> fmt::Debug for Definition<R> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Definition").field(&self.name()).finish()
    }
}

/// `Deref`, for const code.
const fn text(text: &Text) -> &str {
    match text {
        Cow::Borrowed(text) => text,
        Cow::Owned(text) => text.as_str(),
    }
}
