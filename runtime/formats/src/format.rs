use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::OnceLock;

use crate::pattern::Pattern;

/// A standard string format that toolcast both publishes and enforces.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    /// A mailbox with an unquoted local part and a host name (RFC 5321).
    Email,
    /// An absolute URI (RFC 3986).
    Uri,
    /// A hyphenated UUID (RFC 9562).
    Uuid,
    /// A full date (RFC 3339).
    Date,
    /// A date and time with an offset (RFC 3339).
    DateTime,
    /// A time of day with an offset (RFC 3339).
    Time,
    /// A length of time (RFC 3339, appendix A).
    Duration,
    /// A host name (RFC 1123).
    Hostname,
    /// An IPv4 address in dotted decimals.
    Ipv4,
    /// An IPv6 address (RFC 4291).
    Ipv6,
    /// An absolute or relative URI (RFC 3986).
    UriReference,
    /// A JSON Pointer (RFC 6901).
    JsonPointer,
}

impl Format {
    const ALL: [Self; 12] = [
        Self::Email,
        Self::Uri,
        Self::Uuid,
        Self::Date,
        Self::DateTime,
        Self::Time,
        Self::Duration,
        Self::Hostname,
        Self::Ipv4,
        Self::Ipv6,
        Self::UriReference,
        Self::JsonPointer,
    ];

    /// The format that JSON Schema knows by this name.
    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|format| format.name() == name)
    }

    /// The value of the `format` keyword.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Email => "email",
            Self::Uri => "uri",
            Self::Uuid => "uuid",
            Self::Date => "date",
            Self::DateTime => "date-time",
            Self::Time => "time",
            Self::Duration => "duration",
            Self::Hostname => "hostname",
            Self::Ipv4 => "ipv4",
            Self::Ipv6 => "ipv6",
            Self::UriReference => "uri-reference",
            Self::JsonPointer => "json-pointer",
        }
    }

    /// What to call a string of this format in a sentence.
    pub const fn noun(self) -> &'static str {
        match self {
            Self::Email => "an email address",
            Self::Uri => "an absolute URL",
            Self::Uuid => "a UUID with hyphens",
            Self::Date => "a date like 2030-01-31",
            Self::DateTime => "a date and time like 2030-01-31T18:30:00Z",
            Self::Time => "a time like 18:30:00Z",
            Self::Duration => "a duration like P1DT2H",
            Self::Hostname => "a host name",
            Self::Ipv4 => "an IPv4 address",
            Self::Ipv6 => "an IPv6 address",
            Self::UriReference => "an absolute or relative URL",
            Self::JsonPointer => "a JSON Pointer like /items/0",
        }
    }

    /// Whether `text` has this format.
    pub fn accepts(self, text: &str) -> bool {
        static COMPILED: [OnceLock<Pattern>; Format::ALL.len()] = [const { OnceLock::new() }; _];
        COMPILED[self as usize].get_or_init(|| self.grammar()).is_match(text)
            && match self {
                Self::Email => text.len() <= 254 && text.find('@').is_some_and(|at| at <= 64),
                Self::Date | Self::DateTime => day_exists(text),
                Self::Hostname => text.len() <= 253,
                Self::Ipv4 => text.parse::<Ipv4Addr>().is_ok(),
                Self::Ipv6 => text.parse::<Ipv6Addr>().is_ok(),
                _ => true,
            }
    }

    fn grammar(self) -> Pattern {
        const ATOM: &str = r"[\w!#$%&'*+/=?^`{|}~-]+";
        const LABEL: &str = "[A-Za-z0-9](?:[A-Za-z0-9-]{0,61}[A-Za-z0-9])?";
        const HEX: &str = "[0-9A-Fa-f]";
        const DATE: &str = r"\d{4}-(?:0[1-9]|1[0-2])-(?:0[1-9]|[12]\d|3[01])";
        const HOUR_MINUTE: &str = r"(?:[01]\d|2[0-3]):[0-5]\d";
        let time = format!(r"{HOUR_MINUTE}:[0-5]\d(?:\.\d+)?(?:[Zz]|[+-]{HOUR_MINUTE})");
        let url_text = |extra: &str| format!(r"(?:[\w.~!$&'()*+,;={extra}-]|%{HEX}{{2}})");
        let source = match self {
            Self::Email => format!(r"{ATOM}(?:\.{ATOM})*@{LABEL}(?:\.{LABEL})*"),
            Self::Uri | Self::UriReference => {
                let user = url_text(":");
                let host = url_text("");
                let segment = url_text(":@");
                let path = url_text(":@/");
                let query = url_text(":@/?");
                let authority = format!(r"//(?:{user}*@)?(?:\[[0-9A-Fa-f:.]+\]|{host}*)(?::\d*)?");
                let place = format!("(?:{authority}(?:/{path}*)?|/?(?:{segment}{path}*)?)");
                let mut start = format!("[A-Za-z][A-Za-z0-9+.-]*:{place}");
                if self == Self::UriReference {
                    // A colon in the first segment would make a scheme of it.
                    let first = url_text("@");
                    start = format!(
                        "{start}|{authority}(?:/{path}*)?|/(?:{segment}{path}*)?|(?:{first}+(?:/{path}*)?)?"
                    );
                }
                format!(r"(?:{start})(?:\?{query}*)?(?:#{query}*)?")
            }
            Self::Uuid => format!("{HEX}{{8}}(?:-{HEX}{{4}}){{3}}-{HEX}{{12}}"),
            Self::Date => DATE.to_owned(),
            Self::DateTime => format!("{DATE}[Tt]{time}"),
            Self::Time => time,
            Self::Duration => {
                let time = r"T(?:\d+H(?:\d+M(?:\d+S)?)?|\d+M(?:\d+S)?|\d+S)";
                let date = r"\d+Y(?:\d+M(?:\d+D)?)?|\d+M(?:\d+D)?|\d+D";
                format!(r"P(?:(?:{date})(?:{time})?|{time}|\d+W)")
            }
            Self::Hostname => format!(r"{LABEL}(?:\.{LABEL})*"),
            Self::Ipv4 | Self::Ipv6 => "[0-9A-Fa-f:.]+".into(),
            Self::JsonPointer => "(?:/(?:[^~/]|~[01])*)*".into(),
        };
        Pattern::new(&format!("^(?:{source})$")).expect("the built-in grammars are valid")
    }
}

/// Whether the month of a well-formed `YYYY-MM-DD` prefix has that day.
fn day_exists(date: &str) -> bool {
    let number = |digits: &str| digits.parse::<u32>().unwrap_or_default();
    let year = number(&date[..4]);
    let month = number(&date[5..7]);
    let day = number(&date[8..10]);
    let leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    day <= match month {
        2 => 28 + u32::from(leap),
        4 | 6 | 9 | 11 => 30,
        _ => 31,
    }
}
