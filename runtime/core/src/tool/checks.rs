//! What is checked of a declaration while the user's crate compiles.

use std::time::Duration;

use super::definition::Definition;
use super::role::Role;
use super::spec::is_name;
use crate::shape::mistake::ensure;
use crate::shape::text::{char_count, same};
use crate::shape::{Field, Holds, Kind, Mistake, Presence};

pub const fn name(name: &'static str) -> Result<&'static str, Mistake> {
    ensure!(
        is_name(name),
        "some hosts refuse the name `",
        name,
        "`; use 1 to 64 of the characters A-Z, a-z, 0-9, `_` and `-`",
    );
    Ok(name)
}

pub const fn description(text: &str) -> Result<&str, Mistake> {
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
pub const fn summarisable(field: Field) -> Result<Field, Mistake> {
    ensure!(
        !field.shape.holds.any(Holds::HANDLE),
        "a person cannot read a handle; add `summary = function` to say what they are confirming",
    );
    Ok(field)
}

/// A parameter of a resource, which can get an argument only from a variable of its URI.
pub const fn fillable_by_uri(field: Field, in_template: bool) -> Result<Field, Mistake> {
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
pub const fn listed_once<R: Role>(
    list: &[&'static Definition<R>],
    next: &mut usize,
) -> Result<(), Mistake> {
    let new = list[*next];
    let mut earlier = list.split_at(*next).0;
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

pub const fn deadline(seconds: u64) -> Result<Duration, Mistake> {
    ensure!(seconds > 0, "nothing can run within no time; give the deadline in seconds");
    Ok(Duration::from_secs(seconds))
}

/// A parameter whose allowed values depend on the caller.
pub const fn listable(field: Field) -> Result<Field, Mistake> {
    let value = if let Kind::List { item, .. } = field.shape.kind { item } else { &field.shape };
    ensure!(
        matches!(value.kind, Kind::Text(_)),
        "`values` applies to strings, and to lists of them"
    );
    ensure!(
        !field.shape.holds.any(Holds::SECRET),
        "values are published, so a `secret` cannot have them"
    );
    Ok(field)
}
