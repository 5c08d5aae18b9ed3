//! JSON Schemas from elsewhere: from schemars, or given at run time.
//!
//! A [`Shape`](super::Shape) says what a Rust type can be, and JSON Schema can say much more, so
//! such a schema keeps its own form. [`compile`] reads it into rules. [`judge`] gives the verdict
//! that JSON Schema defines, [`normalise`] adds toolcast's deliberate differences, and [`publish`]
//! writes the rules out in the forms that hosts read.

mod compile;
mod constants;
mod derived;
mod form;
mod judge;
mod normalise;
mod number;
mod publish;
mod rule;
mod secrets;
mod wording;

pub(crate) use self::constants::merge_constants;
pub(crate) use self::derived::bridged;
pub(crate) use self::form::SuppliedForm;
pub(super) use self::normalise::validate;
pub(super) use self::publish::arguments::publish_as_arguments;
pub(super) use self::publish::{Definitions, publish};
pub(crate) use self::rule::Schema;

use serde_json::Value;

use self::normalise::check_defaults;

impl Schema {
    /// A schema that an author gave, or why it cannot be enforced.
    pub(crate) fn given(schema: &Value) -> Result<Self, String> {
        let mut schema = compile::compile(schema, rule::Origin::Given)?;
        check_defaults(&mut schema)?;
        Ok(schema)
    }

    /// What the schema takes, in a phrase.
    pub(super) fn expectation(&self) -> String {
        wording::expectation(self, Self::ROOT)
    }

    pub(super) fn takes_any_text(&self) -> bool {
        self.takes_text(Self::ROOT)
    }
}
