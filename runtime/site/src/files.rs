//! The embedded content: a `site.toml` and a folder of Markdown.

use std::fmt::Write;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml::Spanned;
use toolcast_core::{BoxError, ServerInfo};

use super::content::{Article, Faq, Profile, SearchHit, Service};
use super::error::SiteError;
use super::form::{FormField, InquiryForm};
use super::markdown;
use super::search::Index;
use super::source::SiteContent;
use super::text::{self, clip};

/// A site's content, read once from a `site.toml` and the folder of Markdown that it names.
/// It serializes as what was read.
#[derive(Clone, Debug, Serialize)]
pub struct SiteFiles {
    business: Option<Profile>,
    services: Vec<Service>,
    faqs: Vec<Faq>,
    pages: Vec<Article>,
    form: Option<InquiryForm>,
    #[serde(skip)]
    index: Index<SearchHit>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    business: Option<Profile>,
    #[serde(default)]
    services: Vec<Service>,
    #[serde(default)]
    faqs: Vec<Faq>,
    pages: Option<PagesTable>,
    form: Option<Spanned<FormTable>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PagesTable {
    #[serde(deserialize_with = "folder")]
    folder: Spanned<PathBuf>,
}

/// An [`InquiryForm`] whose fields know their lines.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct FormTable {
    name: String,
    description: Option<String>,
    #[serde(default)]
    agent_inquiries: bool,
    #[serde(default)]
    fields: Vec<Spanned<FormField>>,
}

/// Either slash works on every system, so that a site can move between them.
fn folder<'de, D: serde::Deserializer<'de>>(from: D) -> Result<Spanned<PathBuf>, D::Error> {
    let written = Spanned::<String>::deserialize(from)?;
    match written.get_ref().trim() {
        "" => Err(serde::de::Error::custom("the folder is blank; name one, such as \"pages\"")),
        folder => Ok(Spanned::new(written.span(), folder.replace('\\', "/").into())),
    }
}

impl SiteFiles {
    /// Reads and checks everything. The first mistake is reported with its file, line and cause.
    pub fn load(site_toml: impl AsRef<Path>) -> Result<Self, SiteError> {
        let file = site_toml.as_ref();
        let source = text::read(file)?;
        let mistake = |at, cause: &str| SiteError::at_line(file, text::line_of(&source, at), cause);
        let Manifest { business, services, faqs, pages, form } =
            toml::from_str(&source).map_err(|error: toml::de::Error| {
                let at = error.span().unwrap_or_default().start;
                mistake(at, &format!("{}{}", error.message(), typing_hint(&source, at)))
            })?;

        let form = form.map(checked).transpose().map_err(|(at, cause)| mistake(at, &cause))?;
        let pages = pages.map_or(Ok(Vec::new()), |PagesTable { folder }| {
            let path = file.with_file_name("").join(folder.get_ref());
            if !path.is_dir() {
                let cause = format!("there is no folder {}", path.display());
                return Err(mistake(folder.span().start, &cause));
            }
            markdown::load(&path, business.as_ref().and_then(|it| it.website.as_deref()))
        })?;
        if business.is_none() && services.len() + faqs.len() + pages.len() == 0 && form.is_none() {
            return Err(mistake(0, "there is nothing to serve; begin with a [business] table"));
        }
        Ok(Self { index: Index::of_pages(&pages), business, services, faqs, pages, form })
    }

    /// A server's identity from the `[business]` table: `https://example.com` is `com.example/site`.
    pub fn server_info(&self) -> ServerInfo<String> {
        let website = self.business.as_ref().and_then(|it| it.website.as_ref()?.parse().ok());
        let host = website.as_ref().and_then(http::Uri::host).map(|h| h.trim_start_matches("www."));
        let is_domain = |host: &&str| {
            host.contains('.')
                && host.split('.').all(|label| !label.is_empty() && !label.contains(['_', ':']))
        };
        let labels: Vec<_> =
            host.filter(is_domain).unwrap_or("site.localhost").rsplit('.').collect();
        let name = format!("{}/site", labels.join(".").to_ascii_lowercase());
        let (title, description) = self.introduction();
        ServerInfo::new(name, env!("CARGO_PKG_VERSION").into(), clip(description, 100))
            .title(clip(title, 100))
    }

    /// An llms.txt that introduces the business and links to its pages. Serve it through
    /// [`AgentAccess::route`](toolcast_core::AgentAccess::route), which adds the endpoint.
    pub fn llms_txt(&self) -> String {
        let (title, description) = self.introduction();
        let mut out = format!("# {}\n\n> {}\n", clip(title, 200), clip(description, 1000));
        let linked = self.pages.iter().filter_map(|page| Some((&page.title, page.url.as_ref()?)));
        for (index, (title, url)) in linked.enumerate() {
            let heading = if index == 0 { "\n## Pages\n\n" } else { "" };
            let title =
                clip(title, 200).replace('\\', r"\\").replace('[', r"\[").replace(']', r"\]");
            let _infallible = writeln!(out, "{heading}- [{title}]({url})");
        }
        out
    }

    /// The business's name and what it does, or words that stand in for them.
    pub fn introduction(&self) -> (&str, &str) {
        let business = self.business.as_ref();
        let description = business.and_then(|it| it.description.as_deref());
        (
            business.map_or("This site", |it| &it.name),
            description.filter(|text| !text.trim().is_empty()).unwrap_or("What this site offers."),
        )
    }
}

/// The form, or a mistake with its offset.
fn checked(table: Spanned<FormTable>) -> Result<InquiryForm, (usize, String)> {
    let start = table.span().start;
    let FormTable { name, description, agent_inquiries, fields } = table.into_inner();
    let (starts, fields): (Vec<_>, _) =
        fields.into_iter().map(|field| (field.span().start, field.into_inner())).unzip();
    let form = InquiryForm { name, description, agent_inquiries, fields };
    form.check().map_err(|(field, cause)| (field.map_or(start, |index| starts[index]), cause))?;
    Ok(form)
}

/// Word processors and web pages put in characters that look right and are not.
fn typing_hint(source: &str, at: usize) -> &'static str {
    let line = source.lines().nth(text::line_of(source, at) - 1).unwrap_or_default();
    let syntax = line.split(['"', '\'', '#']).next().unwrap_or_default();
    if syntax.contains(['“', '”', '„', '‘', '’']) {
        "; this line has curly quotes, so retype them as straight ones"
    } else if syntax.contains(['\u{a0}', '\u{200b}', '\u{feff}']) {
        "; this line has a non-breaking or invisible space, so retype it"
    } else if syntax.starts_with("```") {
        "; this line is a Markdown code fence, so remove it and the one that closes it"
    } else {
        ""
    }
}

impl SiteContent for SiteFiles {
    async fn profile(&self) -> Result<Option<Profile>, BoxError> {
        Ok(self.business.clone())
    }

    async fn services(&self) -> Result<Vec<Service>, BoxError> {
        Ok(self.services.clone())
    }

    async fn faqs(&self) -> Result<Vec<Faq>, BoxError> {
        Ok(self.faqs.clone())
    }

    async fn pages(&self) -> Result<Vec<Article>, BoxError> {
        Ok(self.pages.clone())
    }

    async fn page(&self, path: &str) -> Result<Option<Article>, BoxError> {
        Ok(self.pages.iter().find(|page| page.path == path).cloned())
    }

    async fn search(&self, query: &str) -> Result<Vec<SearchHit>, BoxError> {
        Ok(self.index.hits(query))
    }

    async fn form(&self) -> Result<Option<InquiryForm>, BoxError> {
        Ok(self.form.clone())
    }
}
