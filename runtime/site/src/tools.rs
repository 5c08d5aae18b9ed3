//! The tools that read.

#![expect(clippy::doc_markdown, reason = "models read these comments, not rustdoc")]

use std::mem;

use schemars::JsonSchema;
use serde::Serialize;
use toolcast_core::{BoxError, Cursor, Page, State, ToolError, mcp_tool};

use super::content::{Article, Faq, Location, Profile, SearchHit, Service};
use super::search::Index;
use super::source::Source;
use super::text;

const USUAL_HOURS: &str = "These are the usual hours. They may differ on holidays.";
const NOT_A_QUOTE: &str =
    "Each price is a range, not a quote. Only the business can give the price of a job.";
const EXCERPTS: &str = "These are excerpts. Call read_page before relying on one.";
const NO_MATCH: &str = "Nothing has these words. Try others, or leave the query out to see all.";

/// The smallest part of a page's text that is sent, in characters.
const PIECE: usize = 200;

#[derive(Serialize, JsonSchema)]
pub(super) struct Listing<T> {
    #[serde(flatten)]
    page: Page<T>,
    /// What to keep in mind, and to pass on to the person.
    #[serde(skip_serializing_if = "Option::is_none")]
    caveat: Option<&'static str>,
}

impl<T: Serialize> Listing<T> {
    fn new(cursor: Cursor, all: Vec<T>, caveat: Option<&'static str>) -> Result<Self, ToolError> {
        let caveat = if all.is_empty() { Some(NO_MATCH) } else { caveat };
        let beside = caveat.map_or(0, |text| r#","caveat":"""#.len() + text.len());
        Ok(Self { page: cursor.reserve(beside).page(all)?, caveat })
    }
}

#[derive(Serialize, JsonSchema)]
pub(super) struct Business {
    #[serde(flatten)]
    profile: Profile,
    /// Where it can be visited.
    locations: Page<Location>,
    /// What to keep in mind, and to pass on to the person.
    #[serde(skip_serializing_if = "Option::is_none")]
    caveat: Option<&'static str>,
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct Reading {
    /// The page's title.
    title: String,
    /// Where a person can read it.
    #[serde(skip_serializing_if = "Option::is_none")]
    url: Option<String>,
    /// This part of the page, as Markdown.
    text: String,
    /// Whether the page goes on.
    has_more: bool,
    /// Send this as the cursor, with the same path, for the next part.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_cursor: Option<String>,
}

/// Get the business's name, contact details, opening hours and locations. Call this when the
/// person asks who they are, where they are, when they are open or how to reach them.
#[mcp_tool(read_only, closed_world)]
pub(super) async fn get_business_profile(
    cursor: Cursor,
    source: State<Source>,
) -> Result<Business, ToolError> {
    let profile = source.profile().await.map_err(unavailable)?;
    let mut profile =
        profile.ok_or_else(|| ToolError::not_found("The site has no profile now."))?;
    let locations = mem::take(&mut profile.locations);
    let has_hours = !profile.hours.is_empty() || locations.iter().any(|it| !it.hours.is_empty());
    let caveat = has_hours.then_some(USUAL_HOURS);
    let beside = size(&(&profile, "locations", "caveat", caveat))?;
    Ok(Business { profile, locations: cursor.reserve(beside).page(locations)?, caveat })
}

/// List what the business offers, with price ranges. Call this when the person asks what it does
/// or what something costs. A range is not a quote.
#[mcp_tool(read_only, closed_world)]
pub(super) async fn list_services(
    /// Words to look for. Leave it out for every service.
    #[mcp(length(max = 200))]
    query: Option<String>,
    cursor: Cursor,
    source: State<Source>,
) -> Result<Listing<Service>, ToolError> {
    let index = Index::new(source.services().await.map_err(unavailable)?, |service| {
        (&service.name, service.description.as_deref().unwrap_or_default())
    });
    let found: Vec<_> = index.find(&query.unwrap_or_default()).into_iter().cloned().collect();
    let caveat = found.iter().any(|service| service.price.is_some()).then_some(NOT_A_QUOTE);
    Listing::new(cursor, found, caveat)
}

/// List the business's own answers to common questions. Call this first when the person asks how
/// it works or what its terms are.
#[mcp_tool(read_only, closed_world, title = "List FAQs")]
pub(super) async fn list_faqs(
    /// Words to look for. Leave it out for every question.
    #[mcp(length(max = 200))]
    query: Option<String>,
    cursor: Cursor,
    source: State<Source>,
) -> Result<Listing<Faq>, ToolError> {
    let faqs = source.faqs().await.map_err(unavailable)?;
    let index = Index::new(faqs, |faq| (&faq.question, &faq.answer));
    let found = index.find(&query.unwrap_or_default()).into_iter().cloned().collect();
    Listing::new(cursor, found, None)
}

/// Search the site's pages, the best match first. Call this when the other tools do not answer a
/// question, and then read_page for the whole text.
#[mcp_tool(read_only, closed_world)]
pub(super) async fn search_pages(
    /// Words to look for. Leave it out for every page.
    #[mcp(length(max = 200), trim)]
    query: Option<String>,
    cursor: Cursor,
    source: State<Source>,
) -> Result<Listing<SearchHit>, ToolError> {
    let hits = source.search(&query.unwrap_or_default()).await.map_err(unavailable)?;
    Listing::new(cursor, hits, Some(EXCERPTS))
}

/// Read one page of the site as Markdown. Call this after search_pages, with a path that it gave.
#[mcp_tool(read_only, closed_world)]
pub(super) async fn read_page(
    /// The page's path, such as /about.
    #[mcp(length(min = 1, max = 500), trim)]
    path: String,
    cursor: Cursor,
    source: State<Source>,
) -> Result<Reading, ToolError> {
    let found = source.page(&format!("/{}", path.trim_matches('/'))).await.map_err(unavailable)?;
    let Article { title, url, text, .. } = found.ok_or_else(|| {
        ToolError::not_found("There is no page at this path. Call search_pages for the paths.")
            .with_argument("path")
    })?;
    let cursor = cursor.reserve(size(&("title", &title, "url", &url))?);
    let Page { items, has_more, next_cursor, .. } = cursor.page(text::pieces(&text, PIECE))?;
    Ok(Reading { title, url, text: items.concat(), has_more, next_cursor })
}

/// The characters of some keys and values as JSON, which a tuple of them takes as well.
fn size(members: &impl Serialize) -> serde_json::Result<usize> {
    Ok(serde_json::to_string(members)?.chars().count())
}

fn unavailable(cause: BoxError) -> ToolError {
    ToolError::upstream_unavailable("The site's content cannot be read right now. Try again later.")
        .with_cause(cause)
}
