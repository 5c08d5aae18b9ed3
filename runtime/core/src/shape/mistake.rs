//! A wrong declaration, found by const code.

use std::fmt;

use super::text::Writer;

/// A message in parts, because const code cannot join strings without a buffer.
#[derive(Clone, Copy, Debug)]
pub struct Mistake([&'static str; 5]);

impl Mistake {
    pub(crate) const fn of(parts: &[&'static str]) -> Self {
        let mut all = [""; 5];
        all.split_at_mut(parts.len()).0.copy_from_slice(parts);
        Self(all)
    }
}

impl fmt::Display for Mistake {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.iter().try_for_each(|part| f.write_str(part))
    }
}

impl From<Mistake> for String {
    fn from(mistake: Mistake) -> Self {
        mistake.to_string()
    }
}

/// Turns a mistake into a compile error, which underlines the tokens that the call was given.
///
/// # Panics
///
/// On a mistake. In a const, that is the compile error.
#[track_caller]
pub const fn assert_valid<T: Copy>(result: Result<T, Mistake>) -> T {
    let parts = match result {
        Ok(value) => return value,
        Err(Mistake(parts)) => parts,
    };
    let mut buffer = [0; 512];
    let mut message = Writer::plain(&mut buffer);
    let mut rest = parts.as_slice();
    while let [part, others @ ..] = rest {
        message.put(part);
        rest = others;
    }
    panic!("{}", message.written())
}

/// `?` for const functions.
macro_rules! attempt {
    ($result:expr) => {
        match $result {
            Ok(value) => value,
            Err(mistake) => return Err(mistake),
        }
    };
}

/// Returns a [`Mistake`] made of these parts unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $($part:expr),+ $(,)?) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::shape::mistake::Mistake::of(&[$($part),+]));
        }
    };
}

pub(crate) use {attempt, ensure};
