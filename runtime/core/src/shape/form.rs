//! Inputs that a client can show to the person as a form.

use serde::de::DeserializeOwned;
use toolcast_formats::Format;

use super::keys::Keys;
use super::mistake::{Mistake, attempt, ensure};
use super::null::Null;
use super::tree::{Field, Kind, Shape, ToolInput};

/// A struct that [`Ask::form`](crate::Ask::form) can put to the person.
///
/// Add `#[mcp(form)]` beside `#[derive(ToolInput)]`. The compiler then checks that every field
/// is one that clients can show: a string, a number, a boolean, a unit enum or a list of those
/// enums.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a form",
    note = "add `#[mcp(form)]` beside `#[derive(ToolInput)]`"
)]
pub trait Form: ToolInput + DeserializeOwned {
    /// The form as JSON Schema.
    const SCHEMA: &'static str;
}

/// The field itself, if elicitation allows it in a form.
pub const fn form_field(mut field: Field) -> Result<Field, Mistake> {
    if !field.flatten {
        attempt!(showable(&field.shape));
        // A form has no way to say null.
        field.shape.null = Null::Absent;
        return Ok(field);
    }
    let keys = Keys::of(&field.shape);
    ensure!(keys.rest.is_none() && keys.union.is_none(), FLAT);
    let mut fields = keys.fields();
    while let [inner, others @ ..] = fields {
        attempt!(showable(&inner.shape));
        ensure!(!inner.shape.null.clears(), "a form cannot clear a value; use a plain `Option`");
        fields = others;
    }
    Ok(field)
}

const FLAT: &str =
    "a form takes only strings, numbers, booleans, unit enums and lists of unit enums";

const fn showable(shape: &Shape) -> Result<(), Mistake> {
    ensure!(!shape.secret, "the protocol forbids asking for a secret in a form");
    match shape.kind {
        Kind::Text(text) => {
            ensure!(text.pattern.is_none(), "a form cannot show a pattern; use `check` instead");
            ensure!(!matches!(text.format, Some(Format::Uuid)), "a form cannot show a UUID format");
        }
        Kind::List { item, .. } => {
            ensure!(matches!(item.kind, Kind::Choice(_)) && !item.nullable, FLAT);
        }
        kind => {
            ensure!(
                matches!(kind, Kind::Bool | Kind::Integer(_) | Kind::Float(_) | Kind::Choice(_)),
                FLAT,
            );
        }
    }
    Ok(())
}
