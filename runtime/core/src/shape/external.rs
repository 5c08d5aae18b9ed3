//! The shapes of other crates' types, each behind the feature of that name.

#![allow(dead_code, unused_imports, unused_macros, reason = "each feature uses its own few")]

use serde::de::DeserializeOwned;
use toolcast_formats::Format;

use super::bounds::{Compiled, Pattern, Text};
use super::check::reads;
use super::mistake::assert_valid;
use super::tree::{Kind, Shape, ToolInput};

/// A string that `T` parses. What `T` refuses beyond the format is reported at its path.
const fn parsed<T: DeserializeOwned>(text: Text) -> Shape {
    assert_valid(Shape::of(Kind::Text(text)).check(reads::<T>))
}

const fn format(format: Format) -> Text {
    Text { format: Some(format), ..Text::ANY }
}

macro_rules! pattern {
    ($source:expr) => {{
        static COMPILED: Compiled = Compiled::new();
        Text { pattern: Some(Pattern { source: $source, compiled: &COMPILED }), ..Text::ANY }
    }};
}

// JSON Schema's `time` and `date-time` need an offset, which a civil time does not have.
const CIVIL_TIME: Text = pattern!(r"^([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?$");
const CIVIL_DATE_TIME: Text =
    pattern!(r"^\d{4}-\d\d-\d\dT([01]\d|2[0-3]):[0-5]\d:[0-5]\d(\.\d{1,9})?$");

macro_rules! texts {
    ($($feature:literal $type:ty => $text:expr;)*) => {$(
        #[cfg(feature = $feature)]
        #[diagnostic::do_not_recommend]
        impl ToolInput for $type {
            const SHAPE: Shape = parsed::<Self>($text);
        }
    )*};
}

texts! {
    "uuid" uuid::Uuid => format(Format::Uuid);
    "url" url::Url => format(Format::Uri);
    // A JSON number would pass through a float and lose digits.
    "rust_decimal" rust_decimal::Decimal => pattern!(r"^-?\d{1,16}(\.\d{1,12})?$");
    "chrono" chrono::DateTime<chrono::Utc> => format(Format::DateTime);
    "chrono" chrono::DateTime<chrono::FixedOffset> => format(Format::DateTime);
    "chrono" chrono::NaiveDate => format(Format::Date);
    "chrono" chrono::NaiveTime => CIVIL_TIME;
    "chrono" chrono::NaiveDateTime => CIVIL_DATE_TIME;
    "jiff" jiff::Timestamp => format(Format::DateTime);
    "jiff" jiff::civil::Date => format(Format::Date);
    "jiff" jiff::civil::Time => CIVIL_TIME;
    "jiff" jiff::civil::DateTime => CIVIL_DATE_TIME;
    "time" time::Date => format(Format::Date);
    "time" time::Time => Text { respell: Some(with_fraction), ..CIVIL_TIME };
    "time" time::PrimitiveDateTime => Text { respell: Some(spaced), ..CIVIL_DATE_TIME };
    "time" time::OffsetDateTime => Text { respell: Some(spaced_offset), ..format(Format::DateTime) };
}

// The `time` crate deserializes `2030-01-31 18:30:00.0 +01:00:00`, not RFC 3339.

fn with_fraction(time: &str) -> String {
    if time.contains('.') { time.to_owned() } else { format!("{time}.0") }
}

fn spaced(date_time: &str) -> String {
    format!("{} {}", &date_time[..10], with_fraction(&date_time[11..]))
}

fn spaced_offset(date_time: &str) -> String {
    let (local, offset) = match date_time.strip_suffix(['Z', 'z']) {
        Some(local) => (local, "+00:00"),
        None => date_time.split_at(date_time.len() - "+00:00".len()),
    };
    format!("{} {offset}:00", spaced(local))
}
