//! When the restaurant is open, and where it is.

use jiff::civil::{Date, DateTime, Time, time};
use jiff::{SignedDuration, ZonedDateTime};
use schemars::JsonSchema;
use serde::Serialize;
use toolcast::mcp_tool;

pub const DIRECTIONS: &str = "4 Example Lane, Old Town. From the market square, follow the canal \
    for two minutes and look for the green door.";

/// How long a party keeps its table. Sittings follow each other, so none overlap.
const SITTING: SignedDuration = SignedDuration::from_mins(90);

const EVENING: Option<(Time, Time)> = Some((time(17, 30, 0, 0), time(22, 0, 0, 0)));
const ALL_DAY: Option<(Time, Time)> = Some((time(12, 0, 0, 0), time(22, 30, 0, 0)));
const LUNCH: Option<(Time, Time)> = Some((time(12, 0, 0, 0), time(16, 30, 0, 0)));
const WEEK: [(&str, Option<(Time, Time)>); 7] = [
    ("Monday", None),
    ("Tuesday", EVENING),
    ("Wednesday", EVENING),
    ("Thursday", EVENING),
    ("Friday", ALL_DAY),
    ("Saturday", ALL_DAY),
    ("Sunday", LUNCH),
];

#[derive(Serialize, JsonSchema)]
pub struct Week {
    pub days: Vec<Day>,
}

#[derive(Serialize, JsonSchema)]
pub struct Day {
    pub name: &'static str,
    pub hours: String,
}

/// Get the opening hours for each day of the week, in the restaurant's time.
#[mcp_tool(read_only, closed_world, cache = 3600)]
pub fn get_opening_hours() -> Week {
    let hours = |(opens, closes): (Time, Time)| {
        format!("{}–{}", opens.strftime("%H:%M"), closes.strftime("%H:%M"))
    };
    let days = WEEK.map(|(name, open)| Day { name, hours: open.map_or("closed".into(), hours) });
    Week { days: days.into() }
}

/// Get the restaurant's address and the way there.
// An agent in the page can read this in the footer, so it is spared the tool.
#[mcp_tool(read_only, closed_world, remote_only, cache = 3600)]
pub fn get_directions() -> &'static str {
    DIRECTIONS
}

/// The time at the restaurant, which is the server's.
pub fn now() -> DateTime {
    ZonedDateTime::now().datetime()
}

/// When each of a day's sittings begins.
pub fn sittings(date: Date) -> impl Iterator<Item = DateTime> {
    let (_, open) = WEEK[usize::from(date.weekday().to_monday_zero_offset().unsigned_abs())];
    open.into_iter().flat_map(move |(opens, closes)| {
        let starts = std::iter::successors(Some(opens), |start| start.checked_add(SITTING).ok());
        starts
            .take_while(move |start| *start <= closes - SITTING)
            .map(move |at| date.to_datetime(at))
    })
}

/// A time as a person says it.
pub fn spoken(at: DateTime) -> String {
    at.strftime("%A %-d %B at %H:%M").to_string()
}
