//! What `#[mcp_tool]` makes of a function: constant data, and a pointer to one thin adapter.

use std::fmt;
use std::num::NonZeroU32;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::Value;

use super::caller::Caller;
use super::completion::Completer;
use super::context::Context;
use super::error::ToolError;
use super::parameter::Need;
use super::returns::Output;
use crate::shape::mistake::{Mistake, ensure};
use crate::shape::text::{char_count, is_word, same};
use crate::shape::{Field, Holds, Kind, Presence, Shape, ToolInput};

/// A tool, prompt or resource as it was declared. Everything in it is fixed at compile time.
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
pub struct Definition(#[doc(hidden)] pub Spec);

impl Definition {
    /// The name that callers use.
    pub const fn name(&self) -> &'static str {
        self.0.name
    }

    /// The name that people see.
    pub const fn title(&self) -> &'static str {
        self.0.title
    }

    /// What the model reads to decide whether to call it.
    pub const fn description(&self) -> &'static str {
        self.0.description
    }

    /// The published annotations.
    pub const fn hints(&self) -> Hints {
        self.0.hints
    }

    /// The arguments as JSON Schema. A `#[mcp(schemars)]` parameter is filled in only when the
    /// server is built, so here it is untyped or, if flattened, absent.
    pub const fn input_schema(&self) -> &'static str {
        self.0.input_schema
    }
}

impl fmt::Debug for Definition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Definition").field(&self.name()).finish()
    }
}

/// What a tool says of its own behaviour. An unstated hint has the protocol's cautious value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "they are the protocol's own flags")]
pub struct Hints {
    /// It changes nothing.
    pub read_only: bool,
    /// It may overwrite or delete.
    pub destructive: bool,
    /// Repeating a call has no further effect.
    pub idempotent: bool,
    /// It may reach beyond this service's own data.
    pub open_world: bool,
    /// Its results may hold text that strangers wrote.
    pub untrusted_content: bool,
    /// It runs only once the person has confirmed.
    pub consequential: bool,
}

impl Hints {
    #[doc(hidden)]
    pub const fn stated(hints: [bool; 6]) -> Self {
        let [read_only, additive, idempotent, closed_world, untrusted_content, consequential] =
            hints;
        Self {
            read_only,
            destructive: !read_only && !additive,
            idempotent: read_only || idempotent,
            open_world: !closed_world,
            untrusted_content,
            consequential,
        }
    }
}

/// How many calls one caller may make in a period. All of them may come at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RateLimit {
    pub(crate) calls: NonZeroU32,
    pub(crate) period: Duration,
}

impl RateLimit {
    /// This many calls in each `period`.
    ///
    /// # Panics
    ///
    /// If either is zero.
    #[track_caller]
    pub const fn new(calls: u32, period: Duration) -> Self {
        assert!(!period.is_zero(), "a rate limit needs a period longer than zero");
        Self {
            calls: NonZeroU32::new(calls).expect("a rate limit allows at least one call"),
            period,
        }
    }

    /// This many calls a minute.
    ///
    /// # Panics
    ///
    /// If `calls` is zero.
    #[track_caller]
    pub const fn per_minute(calls: u32) -> Self {
        Self::new(calls, Duration::from_mins(1))
    }

    pub(crate) fn times(self, factor: u32) -> Self {
        Self::new(self.calls().saturating_mul(factor), self.period)
    }

    /// The calls allowed in one period.
    pub const fn calls(self) -> u32 {
        self.calls.get()
    }

    /// The time in which the allowance refills.
    pub const fn period(self) -> Duration {
        self.period
    }
}

/// A function that has its arguments and is ready to be polled.
pub type Job = BoxFuture<'static, Result<Output, ToolError>>;

/// The adapter: it takes each parameter from the context and calls the function.
pub type Start = fn(&Context<'_>) -> Result<Job, ToolError>;

#[derive(Clone, Copy)]
pub struct Spec {
    pub role: Role,
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub hints: Hints,
    pub access: Access,
    pub input: &'static Shape,
    pub input_schema: &'static str,
    pub output_schema: fn() -> Option<Value>,
    pub needs: &'static [Need],
    pub budget: Option<usize>,
    pub cache_seconds: Option<u32>,
    pub rate_limit: Option<RateLimit>,
    pub completers: &'static [(&'static str, Completer)],
    /// The function is not async, so it has a thread of its own and cannot be stopped.
    pub blocking: bool,
    pub start: Start,
    pub summary: Option<Start>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Role {
    Tool,
    Prompt,
    Resource { uri: &'static str, mime_type: Option<&'static str> },
}

#[derive(Clone, Copy)]
pub struct Access {
    pub remote: bool,
    pub in_page: bool,
    pub signed_in: bool,
    pub scopes: &'static [&'static str],
    pub guard: Option<fn(&Caller) -> bool>,
}

impl Access {
    /// Whether it makes no difference who is calling.
    pub(crate) const fn is_public(&self) -> bool {
        !self.signed_in && self.scopes.is_empty() && self.guard.is_none()
    }
}

/// The argument that `consequential` adds.
pub const CONFIRMATION_TOKEN: &Field = &Field::unchecked(
    "confirmationToken",
    Option::<String>::SHAPE.doc(
        "Leave this out at first. Once the person has agreed to the summary, send the token that came with it.",
    ),
);

impl Spec {
    /// Stands in for a declaration that did not compile, so that its uses raise no further errors.
    pub const BROKEN: Self = Self {
        role: Role::Tool,
        name: "",
        title: "",
        description: "",
        hints: Hints::stated([false; 6]),
        access: Access {
            remote: false,
            in_page: false,
            signed_in: false,
            scopes: &[],
            guard: None,
        },
        input: &Shape::NULL,
        input_schema: "",
        output_schema: || None,
        needs: &[],
        budget: None,
        cache_seconds: None,
        rate_limit: None,
        completers: &[],
        blocking: false,
        start: |_| Err(ToolError::internal("This tool did not compile.")),
        summary: None,
    };
}

pub const fn name(name: &'static str) -> Result<&'static str, Mistake> {
    ensure!(
        name.len() <= 64 && is_word(name, "_-"),
        "some hosts refuse the name `",
        name,
        "`; use 1 to 64 of the characters A-Z, a-z, 0-9, `_` and `-`",
    );
    Ok(name)
}

pub const fn description(text: &'static str) -> Result<&'static str, Mistake> {
    ensure!(
        !text.trim_ascii().is_empty(),
        "the description is blank; say in a doc comment what this does and when to use it",
    );
    ensure!(
        text.len() <= 2048 || char_count(text) <= 2048,
        "hosts cut a description at 2,048 characters; shorten it, or move detail under a `# Heading`",
    );
    Ok(text)
}

/// A parameter of a consequential tool that names no `summary`.
pub const fn readable(field: Field) -> Result<Field, Mistake> {
    ensure!(
        !field.shape.holds.any(Holds::HANDLE),
        "a person cannot read a handle; add `summary = function` to say what they are confirming",
    );
    Ok(field)
}

/// A parameter of a resource, which can get an argument only from a variable of its URI.
pub const fn templated(field: Field, in_template: bool) -> Result<Field, Mistake> {
    let is_context = matches!(field.shape.kind, Kind::Context);
    ensure!(
        !(in_template && is_context),
        "`",
        field.key,
        "` is context, so the URI cannot fill it"
    );
    ensure!(
        in_template || is_context || !matches!(field.presence, Presence::Required),
        "nothing fills this parameter; add `{",
        field.key,
        "}` to the URI",
    );
    Ok(field)
}

/// Checks the next entry of `tools![…]` against those before it.
pub const fn unrepeated(list: &[&Definition], next: &mut usize) -> Result<(), Mistake> {
    let (new, mut earlier) = (list[*next], list.split_at(*next).0);
    *next += 1;
    while let [old, others @ ..] = earlier {
        ensure!(
            new.name().is_empty() || !same(old.name(), new.name()),
            "the name `",
            new.name(),
            "` is listed twice; remove one, or give it another with `name = \"…\"`",
        );
        earlier = others;
    }
    Ok(())
}
