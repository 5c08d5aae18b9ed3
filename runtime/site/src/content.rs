//! What a site says of its business. These are read from `site.toml` and sent to agents as they are.

use schemars::JsonSchema;
use serde::de::Error;
use serde::{Deserialize, Deserializer, Serialize};

/// Who the business is, and how to reach it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Profile {
    /// The business's name.
    #[serde(deserialize_with = "filled")]
    pub name: String,
    /// What it does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// Its site's URL.
    #[serde(default, deserialize_with = "web_url", skip_serializing_if = "Option::is_none")]
    pub website: Option<String>,
    /// Its public email address.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub email: Option<String>,
    /// Its public phone number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phone: Option<String>,
    /// Its usual opening hours.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hours: Vec<String>,
    /// The time zone of the hours.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timezone: Option<String>,
    /// Where it can be visited.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    // The tool sends them as a page of their own.
    #[schemars(skip)]
    pub locations: Vec<Location>,
}

/// A place where the business can be visited.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Location {
    /// What the place is called.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    /// Its postal address.
    #[serde(deserialize_with = "filled")]
    pub address: String,
    /// Its own phone number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub phone: Option<String>,
    /// Its own opening hours.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hours: Vec<String>,
}

/// Something that the business offers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Service {
    /// What it is called.
    #[serde(deserialize_with = "filled")]
    pub name: String,
    /// What it includes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// What it usually costs. This is a range, not a quote.
    #[serde(rename(serialize = "priceRange"))]
    #[serde(default, deserialize_with = "price", skip_serializing_if = "Option::is_none")]
    pub price: Option<PriceRange>,
}

/// What a service usually costs.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct PriceRange {
    /// The lowest usual price.
    pub min: f64,
    /// The highest usual price. Without it the range is open.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
    /// The currency, such as EUR.
    #[serde(deserialize_with = "filled")]
    pub currency: String,
    /// What the price is for, such as an hour.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per: Option<String>,
}

/// A question that is often asked.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Faq {
    /// The question.
    #[serde(deserialize_with = "filled")]
    pub question: String,
    /// The business's answer.
    #[serde(deserialize_with = "filled")]
    pub answer: String,
}

/// One page of the site.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Article {
    /// Where it is on the site, such as `/about`.
    pub path: String,
    /// Its title.
    pub title: String,
    /// Its full URL, for an agent to cite.
    pub url: Option<String>,
    /// Its text, as Markdown.
    pub text: String,
}

/// A page that a search found.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, JsonSchema)]
pub struct SearchHit {
    /// What to give `read_page`.
    pub path: String,
    /// The page's title.
    pub title: String,
    /// The passage that fits best.
    pub excerpt: String,
}

// These checks run while deserializing, so that the parser gives a mistake its line.

pub(super) fn filled<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    match String::deserialize(from)?.trim() {
        "" => Err(Error::custom("this text is blank; fill it in")),
        text => Ok(text.into()),
    }
}

fn web_url<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    let Some(url) = Option::<String>::deserialize(from)? else { return Ok(None) };
    match url.trim().parse::<http::Uri>() {
        Ok(uri) if matches!(uri.scheme_str(), Some("http" | "https")) && uri.query().is_none() => {
            Ok(Some(url.trim().trim_end_matches('/').into()))
        }
        _ => Err(Error::custom(format!("`{url}` is not a URL like \"https://example.com\""))),
    }
}

fn price<'de, D: Deserializer<'de>>(from: D) -> Result<Option<PriceRange>, D::Error> {
    let Some(range) = Option::<PriceRange>::deserialize(from)? else { return Ok(None) };
    let min = range.min;
    let max = range.max.unwrap_or(range.min);
    if !(min.is_finite() && max.is_finite() && min >= 0.0) {
        return Err(Error::custom("a price is a number of zero or more"));
    }
    if min > max {
        return Err(Error::custom(format!("the price's min, {min}, is above its max, {max}")));
    }
    Ok(Some(range))
}
