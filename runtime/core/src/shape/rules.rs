//! The rules of `#[mcp(…)]`. Each narrows a shape, or says why it cannot apply.

use toolcast_formats::Format;

use super::bounds::{Float, Integer, Length, Number, Pattern, Text};
use super::mistake::{Mistake, attempt, ensure};
use super::tree::{Check, Holds, Kind, Shape};

type Narrowed = Result<Shape, Mistake>;

const EMPTY: &str = "no value fits: `min` is greater than `max`";

impl Shape {
    pub const fn range(mut self, min: Option<Number>, max: Option<Number>) -> Narrowed {
        match &mut self.kind {
            Kind::Integer(integer) => attempt!(integer.narrow(min, max)),
            Kind::Float(float) => attempt!(float.narrow(min, max)),
            Kind::Text(_) | Kind::List { .. } | Kind::Map { .. } => {
                return self.misapplied("range", "numbers (use `length` for a size)");
            }
            _ => return self.misapplied("range", "numbers"),
        }
        Ok(self)
    }

    pub const fn length(mut self, min: Option<Number>, max: Option<Number>) -> Narrowed {
        match &mut self.kind {
            Kind::Text(Text { length, .. })
            | Kind::List { length, .. }
            | Kind::Map { length, .. } => {
                attempt!(length.narrow(min, max));
                Ok(self)
            }
            Kind::Integer(_) | Kind::Float(_) => {
                self.misapplied("length", "strings, lists and maps (use `range` for a value)")
            }
            _ => self.misapplied("length", "strings, lists and maps"),
        }
    }

    pub const fn pattern(mut self, pattern: Pattern) -> Narrowed {
        let Kind::Text(text) = &mut self.kind else { return self.misapplied("pattern", "strings") };
        ensure!(text.pattern.is_none(), "this type already has a pattern; use `check` for more");
        text.pattern = Some(pattern);
        Ok(self)
    }

    pub const fn format(mut self, rule: &'static str, format: Format) -> Narrowed {
        let Kind::Text(text) = &mut self.kind else { return self.misapplied(rule, "strings") };
        if let Some(earlier) = text.format {
            ensure!(
                earlier as u8 == format as u8,
                "this is already ",
                earlier.noun(),
                "; remove `",
                rule,
                "`"
            );
        }
        text.format = Some(format);
        Ok(self)
    }

    pub const fn trim(mut self) -> Narrowed {
        let Kind::Text(text) = &mut self.kind else { return self.misapplied("trim", "strings") };
        text.trim = true;
        Ok(self)
    }

    pub const fn unique(mut self) -> Narrowed {
        let Kind::List { unique, .. } = &mut self.kind else {
            return self.misapplied("unique", "lists");
        };
        *unique = true;
        Ok(self)
    }

    /// What `each(…)` narrows: a list's items or a map's values.
    pub const fn item(self) -> Narrowed {
        match self.kind {
            Kind::List { item, .. } | Kind::Map { value: item, .. } => Ok(*item),
            _ => self.misapplied("each", "lists and maps"),
        }
    }

    /// Puts back what [`Self::item`] gave, once it is narrowed.
    #[must_use]
    pub const fn each(mut self, narrowed: &'static Self) -> Self {
        if let Kind::List { item, .. } | Kind::Map { value: item, .. } = &mut self.kind {
            *item = narrowed;
        }
        self.holding(narrowed.holds)
    }

    pub const fn secret(self) -> Narrowed {
        ensure!(
            !matches!(self.kind, Kind::Context),
            "`secret` applies to arguments, not to context"
        );
        ensure!(!self.holds.any(Holds::HEADER), SECRET_HEADER);
        Ok(Self { secret: true, ..self.holding(Holds::SECRET) })
    }

    pub const fn check(mut self, check: Check) -> Narrowed {
        let mut index = 0;
        while index < self.checks.len() {
            if self.checks[index].is_none() {
                self.checks[index] = Some(check);
                return Ok(self);
            }
            index += 1;
        }
        Err(Mistake::of(&["a value takes at most four checks; join some into one function"]))
    }

    pub(super) const fn misapplied<T>(
        &self,
        rule: &'static str,
        applies_to: &'static str,
    ) -> Result<T, Mistake> {
        let is = match self.kind {
            Kind::Any => ", but this is any JSON value",
            Kind::Null => ", but this is a unit",
            Kind::Bool => ", but this is a boolean",
            Kind::Integer(_) => ", but this is an integer",
            Kind::Float(_) => ", but this is a float",
            Kind::Text(_) => ", but this is a string",
            Kind::Choice(_) | Kind::Union { .. } => ", but this is an enum",
            Kind::List { .. } => ", but this is a list; `each(…)` applies a rule to its items",
            Kind::Map { .. } => ", but this is a map; `each(…)` applies a rule to its values",
            Kind::Object { .. } => ", but this is a struct",
            Kind::Link { .. } => ", but this is a recursive type",
            Kind::Bridged(_) | Kind::Supplied(_) => ", but this type takes its rules from schemars",
            Kind::Context | Kind::Unfit(_) => ", but this is context, not an argument",
        };
        Err(Mistake::of(&["`", rule, "` applies to ", applies_to, is]))
    }
}

pub(super) const SECRET_HEADER: &str =
    "a `secret` cannot be a `header`, since proxies log headers; remove one of the two";

impl Integer {
    /// A stated limit may lift the default one of ±(2^53 − 1), but only tightens another stated one.
    const fn narrow(&mut self, min: Option<Number>, max: Option<Number>) -> Result<(), Mistake> {
        if let Some(min) = min {
            let min = attempt!(self.limit("min", min));
            if !self.stated.0 || min > self.min {
                (self.min, self.stated.0) = (min, true);
            }
        }
        if let Some(max) = max {
            let max = attempt!(self.limit("max", max));
            if !self.stated.1 || max < self.max {
                (self.max, self.stated.1) = (max, true);
            }
        }
        ensure!(self.min <= self.max, EMPTY);
        Ok(())
    }

    const fn limit(&self, which: &'static str, limit: Number) -> Result<i128, Mistake> {
        let Number::Whole(limit) = limit else {
            return Err(Mistake::of(&["`", which, "` must be a whole number for an integer"]));
        };
        ensure!(
            self.capacity.0 <= limit && limit <= self.capacity.1,
            "`",
            which,
            "` is outside what this type can hold (64 bits at most); change the limit or the type",
        );
        Ok(limit)
    }
}

impl Float {
    const fn narrow(&mut self, min: Option<Number>, max: Option<Number>) -> Result<(), Mistake> {
        const OUTSIDE: &str = "is outside what this type can hold; change the limit or the type";
        if let Some(min) = min {
            ensure!(min.value().abs() <= self.capacity, "`min` ", OUTSIDE);
            if !matches!(self.min, Some(earlier) if earlier.value() > min.value()) {
                self.min = Some(min);
            }
        }
        if let Some(max) = max {
            ensure!(max.value().abs() <= self.capacity, "`max` ", OUTSIDE);
            if !matches!(self.max, Some(earlier) if earlier.value() < max.value()) {
                self.max = Some(max);
            }
        }
        if let (Some(min), Some(max)) = (self.min, self.max) {
            ensure!(min.value() <= max.value(), EMPTY);
        }
        Ok(())
    }

    pub(super) const fn allows(&self, value: f64) -> bool {
        value.abs() <= self.capacity
            && !matches!(self.min, Some(min) if value < min.value())
            && !matches!(self.max, Some(max) if value > max.value())
    }
}

impl Integer {
    pub(super) const fn allows(&self, value: i128) -> bool {
        self.min <= value && value <= self.max && !(self.nonzero && value == 0)
    }
}

impl Length {
    const fn narrow(&mut self, min: Option<Number>, max: Option<Number>) -> Result<(), Mistake> {
        let min = attempt!(count(min, self.min));
        let max = attempt!(count(max, self.max));
        if min > self.min {
            self.min = min;
        }
        if max < self.max {
            self.max = max;
        }
        ensure!(self.min <= self.max, EMPTY);
        Ok(())
    }
}

#[expect(clippy::cast_sign_loss, reason = "checked by the guard")]
const fn count(limit: Option<Number>, otherwise: usize) -> Result<usize, Mistake> {
    match limit {
        None => Ok(otherwise),
        Some(Number::Whole(count)) if 0 <= count && count <= usize::MAX as i128 => {
            Ok(count as usize)
        }
        Some(_) => Err(Mistake::of(&["a length must be a whole number, zero or more"])),
    }
}

/// An integer type, so that a float const is not silently rounded into a limit.
#[diagnostic::on_unimplemented(
    message = "a const limit or default must be an integer, but this is `{Self}`",
    note = "write a float, a string or a boolean as a literal"
)]
pub trait Whole {}

macro_rules! whole {
    ($($integer:ty)*) => { $(impl Whole for $integer {})* };
}
whole!(i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize);

impl Number {
    /// The number that a const stands for. Generic const code cannot cast, so the macro does.
    pub const fn of_const<T: Whole>(_typed: &T, value: i128) -> Self {
        Self::Whole(value)
    }
}
