//! What is declared of a function. The macros fill it with constants, which are never copied.

use std::borrow::Cow;
use std::sync::Arc;

use serde_json::Value;

use super::access::Access;
use super::completion::Completer;
use super::context::Context;
use super::error::ToolError;
use super::hints::{Hints, Stated};
use super::output::Job;
use super::parameter::Need;
use super::rate_limit::RateLimit;
use crate::shape::Shape;

pub type Text = Cow<'static, str>;

#[derive(Clone)]
pub struct Spec {
    pub name: Text,
    pub title: Text,
    pub description: Text,
    /// That of a resource, and empty for the others.
    pub uri: Text,
    pub mime_type: Option<Text>,
    pub hints: Hints,
    pub access: Access,
    pub input: &'static Shape,
    pub input_schema: &'static str,
    /// Schemas that were given at run time, by their parameters' keys.
    pub supplied: Vec<(String, Value)>,
    pub output_schema: fn() -> Option<Value>,
    pub needs: &'static [Need],
    pub budget: Option<usize>,
    pub cache_seconds: Option<u32>,
    pub rate_limit: Option<RateLimit>,
    pub completers: &'static [(&'static str, Completer)],
    /// The function is not async, so it has a thread of its own and cannot be stopped.
    pub blocking: bool,
    pub summary: Option<Handler<String>>,
}

/// Takes each parameter from the context, and calls a function.
pub enum Handler<T> {
    /// The adapter that a macro emits.
    Adapter(fn(&Context<'_>) -> Result<Job<T>, ToolError>),
    Object(Arc<Start<T>>),
}

type Start<T> = dyn Fn(&Context<'_>) -> Result<Job<T>, ToolError> + Send + Sync;

impl<T> Handler<T> {
    pub(crate) fn start(&self, context: &Context<'_>) -> Result<Job<T>, ToolError> {
        match self {
            Self::Adapter(start) => start(context),
            Self::Object(start) => start(context),
        }
    }
}

impl<T> Clone for Handler<T> {
    fn clone(&self) -> Self {
        match self {
            Self::Adapter(start) => Self::Adapter(*start),
            Self::Object(start) => Self::Object(Arc::clone(start)),
        }
    }
}

impl Spec {
    pub const BLANK: Self = Self {
        name: Cow::Borrowed(""),
        title: Cow::Borrowed(""),
        description: Cow::Borrowed(""),
        uri: Cow::Borrowed(""),
        mime_type: None,
        hints: Stated::NOTHING.hints(),
        access: Access::OPEN,
        input: &Shape::NULL,
        input_schema: "",
        supplied: Vec::new(),
        output_schema: || None,
        needs: &[],
        budget: None,
        cache_seconds: None,
        rate_limit: None,
        completers: &[],
        blocking: false,
        summary: None,
    };
}
