//! Numbers as JSON Schema compares them: by their value, without rounding an integer to a float.

use std::cmp::Ordering;
use std::fmt;

use serde_json::Value;

use crate::json::{Json, Node};

#[derive(Clone, Copy)]
pub(super) enum Number {
    Whole(i128),
    Float(f64),
}

/// A minimum or a maximum.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub number: Number,
    pub exclusive: bool,
}

impl Number {
    pub fn of(json: Json<'_>) -> Option<Self> {
        match *json.node() {
            Node::Negative(whole) => Some(Self::Whole(whole.into())),
            Node::Unsigned(whole) => Some(Self::Whole(whole.into())),
            Node::Float(float) => Some(Self::Float(float)),
            _ => None,
        }
    }

    pub fn of_value(value: &Value) -> Option<Self> {
        let number = value.as_number()?;
        number.as_i128().map(Self::Whole).or_else(|| number.as_f64().map(Self::Float))
    }

    #[expect(
        clippy::cast_precision_loss,
        clippy::cast_possible_truncation,
        reason = "ties are exact"
    )]
    pub fn compare(self, other: Self) -> Ordering {
        match (self, other) {
            (Self::Whole(left), Self::Whole(right)) => left.cmp(&right),
            (Self::Float(left), Self::Float(right)) => {
                left.partial_cmp(&right).unwrap_or(Ordering::Equal)
            }
            (Self::Whole(whole), Self::Float(float)) => {
                Self::Float(whole as f64).compare(other).then(whole.cmp(&(float as i128)))
            }
            (Self::Float(_), Self::Whole(_)) => other.compare(self).reverse(),
        }
    }

    /// Works on the decimal digits, since 0.3 is no multiple of 0.1 in binary.
    pub fn is_multiple_of(self, step: Self) -> bool {
        let (digits, exponent) = self.decimal();
        let (step, step_exponent) = step.decimal();
        let shift = exponent.abs_diff(step_exponent);
        if exponent >= step_exponent {
            return (0..shift).fold(digits % step, |rest, _| rest * 10 % step) == 0;
        }
        let step = 10_u128.checked_pow(shift).and_then(|scale| scale.checked_mul(step));
        step.map_or(digits == 0, |step| digits.is_multiple_of(step))
    }

    /// The magnitude, as digits and a power of ten.
    fn decimal(self) -> (u128, i32) {
        let text = match self {
            Self::Whole(whole) => return (whole.unsigned_abs(), 0),
            Self::Float(float) => format!("{:e}", float.abs()),
        };
        let (mantissa, exponent) = text.split_once('e').unwrap_or_default();
        let decimals = mantissa.split_once('.').map_or(0, |(_, decimals)| decimals.len());
        let digits = mantissa.replace('.', "").parse().unwrap_or_default();
        let exponent: i32 = exponent.parse().unwrap_or_default();
        (digits, exponent - i32::try_from(decimals).unwrap_or_default())
    }
}

impl Limit {
    /// Whether `number` is within this limit, which refuses what lies `beyond` it.
    pub fn allows(self, number: Number, beyond: Ordering) -> bool {
        match number.compare(self.number) {
            Ordering::Equal => !self.exclusive,
            side => side != beyond,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Whole(whole) => whole.fmt(f),
            Self::Float(float) => Value::from(*float).fmt(f),
        }
    }
}
