//! What a [`Registry`](crate::Registry) lists, as in `Registry<role::Prompt>`.

use super::content::{Conversation, Message};
use super::output::{ResourceOutput, ToolOutput};

/// [`Tool`], [`Prompt`] or [`Resource`].
pub trait Role: Returns + Copy {
    #[doc(hidden)]
    const KIND: Kind;
}

/// Something that a function is written as, and that decides what it may return.
#[doc(hidden)]
pub trait Returns: 'static {
    type Output: Send + 'static;

    fn text(text: String) -> Self::Output;
}

/// The role of a function that a model calls.
#[derive(Clone, Copy, Debug)]
pub enum Tool {}

/// The role of a function that gives messages for a person to send.
#[derive(Clone, Copy, Debug)]
pub enum Prompt {}

/// The role of a function that gives the contents at a URI.
#[derive(Clone, Copy, Debug)]
pub enum Resource {}

#[doc(hidden)]
pub enum Summary {}

macro_rules! roles {
    ($($role:ident $(as $kind:ident)? gives $output:ty, $text:expr;)*) => {$(
        $(impl Role for $role {
            const KIND: Kind = Kind::$kind;
        })?

        impl Returns for $role {
            type Output = $output;

            fn text(text: String) -> $output {
                $text(text)
            }
        }
    )*};
}

roles! {
    Tool as Tool gives ToolOutput, ToolOutput::Text;
    Prompt as Prompt gives Conversation, |text| Conversation::of(vec![Message::user(text)]);
    Resource as Resource gives ResourceOutput, ResourceOutput::text;
    Summary gives String, std::convert::identity;
}

/// A role as a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Kind {
    /// A tool.
    Tool,
    /// A prompt.
    Prompt,
    /// A resource.
    Resource,
}

impl Kind {
    pub(crate) fn noun(self) -> &'static str {
        match self {
            Self::Tool => "tool",
            Self::Prompt => "prompt",
            Self::Resource => "resource",
        }
    }
}
