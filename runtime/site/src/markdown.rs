//! Turns a folder of Markdown into pages.

use std::collections::BTreeMap;
use std::path::Path;

use pulldown_cmark::{Event, HeadingLevel, Options, Parser, Tag, TagEnd};
use walkdir::WalkDir;
use yaml_rust2::{Yaml, YamlLoader};

use super::content::Article;
use super::error::SiteError;
use super::text;

/// The published pages under `folder`, in the order of their paths.
pub(super) fn load(folder: &Path, website: Option<&str>) -> Result<Vec<Article>, SiteError> {
    let is_public = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        path == folder
            || !(name.starts_with(['.', '~']) || ["_drafts", "node_modules"].contains(&&*name))
    };
    let mut pages = BTreeMap::new();
    let walk = WalkDir::new(folder).follow_links(true).sort_by_file_name();
    for entry in walk.into_iter().filter_entry(|entry| is_public(entry.path())) {
        // An editor's lock file is a hidden link to nothing.
        if entry.as_ref().is_err_and(|error| error.path().is_some_and(|path| !is_public(path))) {
            continue;
        }
        let entry = entry.map_err(|error| SiteError::in_file(folder, error))?;
        let file = entry.path();
        let extension = file.extension().unwrap_or_default().to_ascii_lowercase();
        if !entry.file_type().is_file() || (extension != "md" && extension != "markdown") {
            continue;
        }
        let Some(mut page) = article(file, file.strip_prefix(folder).unwrap_or(file))? else {
            continue;
        };
        page.url = website.map(|site| format!("{site}{}", encoded(&page.path)));
        if let Some((other, page)) = pages.insert(page.path.clone(), (file.to_owned(), page)) {
            let cause = format!("{} is the page {} too; rename one", other.display(), page.path);
            return Err(SiteError::in_file(file, cause));
        }
    }
    Ok(pages.into_values().map(|(_, page)| page).collect())
}

fn encoded(path: &str) -> String {
    use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'_').remove(b'.');
    utf8_percent_encode(path, RESERVED).to_string()
}

/// The page in this file, unless it is a draft or empty.
fn article(file: &Path, relative: &Path) -> Result<Option<Article>, SiteError> {
    let source = text::read(file)?;
    let (front, body) = FrontMatter::split(&source).map_err(|(line, cause)| {
        SiteError::at_line(file, line, format!("front matter: {cause}"))
    })?;
    let lines = visible(body).lines().map(str::trim_end).collect::<Vec<_>>().join("\n");
    let text = lines.trim_matches('\n').to_owned();
    if front.is_draft() || text.is_empty() {
        return Ok(None);
    }
    let stem = relative.with_extension("");
    let mut segments: Vec<_> = stem.iter().map(|segment| segment.to_string_lossy()).collect();
    let name = segments.last().map(ToString::to_string).unwrap_or_default();
    segments.pop_if(|last| matches!(&**last, "index" | "_index"));
    let path = front.get("permalink").map_or_else(|| segments.join("/"), Into::into);
    let title = front.get("title").map(Into::into).or_else(|| heading(&text)).unwrap_or(name);
    Ok(Some(Article { path: format!("/{}", path.trim_matches('/')), title, url: None, text }))
}

/// The plain values at the top of a file, between `---` as YAML or between `+++` as TOML.
#[derive(Default)]
struct FrontMatter(BTreeMap<String, String>);

impl FrontMatter {
    /// The front matter and the rest, or a mistake with its line.
    fn split(source: &str) -> Result<(Self, &str), (usize, String)> {
        let (first, rest) = source.trim_start().split_once('\n').unwrap_or_default();
        let fence @ ("---" | "+++") = first.trim_end() else {
            return Ok((Self::default(), source));
        };
        let opening = text::line_of(source, source.len() - source.trim_start().len());
        let inside = rest.split_inclusive('\n').take_while(|line| line.trim_end() != fence);
        let (inside, rest) = rest.split_at(inside.map(str::len).sum());
        if rest.is_empty() {
            return Err((opening, format!("nothing closes it; add a line with `{fence}`")));
        }
        let values = if fence == "---" { yaml(inside) } else { toml(inside) };
        let values = values.map_err(|(line, cause)| (opening + line, cause))?;
        // Text between two rules is not front matter.
        Ok(values.map_or((Self::default(), source), |values| {
            let values = values.into_iter().map(|(key, value)| (key.to_lowercase(), value));
            (Self(values.collect()), rest.split_once('\n').unwrap_or_default().1)
        }))
    }

    fn get(&self, key: &str) -> Option<&str> {
        self.0.get(key).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    /// A value that is not a clear no keeps the page back.
    fn is_draft(&self) -> bool {
        let is_no = |value: &str| ["false", "no", "off", "0"].contains(&&*value.to_lowercase());
        self.get("draft").is_some_and(|draft| !is_no(draft))
            || self.get("published").is_some_and(is_no)
    }
}

type Values = Result<Option<Vec<(String, String)>>, (usize, String)>;

fn yaml(source: &str) -> Values {
    let documents = YamlLoader::load_from_str(source)
        .map_err(|error| (error.marker().line(), error.info().to_owned()))?;
    let plain = |value| match value {
        Yaml::String(text) | Yaml::Real(text) => Some(text),
        Yaml::Integer(number) => Some(number.to_string()),
        Yaml::Boolean(flag) => Some(flag.to_string()),
        _ => None,
    };
    let pair = |(key, value)| Some((plain(key)?, plain(value)?));
    match documents.into_iter().next() {
        None | Some(Yaml::Null | Yaml::BadValue) => Ok(Some(Vec::new())),
        Some(Yaml::Hash(values)) => Ok(Some(values.into_iter().filter_map(pair).collect())),
        // Read as prose, `draft:true` would be published.
        Some(Yaml::String(text)) if text.split(' ').next().is_some_and(|key| key.contains(':')) => {
            Err((1, "put a space after each key's colon".into()))
        }
        Some(_) => Ok(None),
    }
}

fn toml(source: &str) -> Values {
    let table: toml::Table = toml::from_str(source).map_err(|error: toml::de::Error| {
        (text::line_of(source, error.span().unwrap_or_default().start), error.message().to_owned())
    })?;
    let pair = |(key, value)| match value {
        toml::Value::String(text) => Some((key, text)),
        toml::Value::Integer(number) => Some((key, number.to_string())),
        toml::Value::Boolean(flag) => Some((key, flag.to_string())),
        _ => None,
    };
    Ok(Some(table.into_iter().filter_map(pair).collect()))
}

fn parse(markdown: &str) -> Parser<'_> {
    Parser::new_ext(markdown, Options::ENABLE_TABLES | Options::ENABLE_HEADING_ATTRIBUTES)
}

/// The Markdown without the comments, scripts and styles that a visitor does not see.
fn visible(markdown: &str) -> String {
    const HIDDEN: [(&str, &str); 3] =
        [("<!--", "-->"), ("<script", "</script>"), ("<style", "</style>")];
    let lower = markdown.to_ascii_lowercase();
    let mut kept = String::new();
    let mut from = 0;
    // Only the parser can tell HTML from code that shows HTML.
    for (event, range) in parse(markdown).into_offset_iter() {
        while matches!(event, Event::Html(_) | Event::InlineHtml(_)) && from < range.end {
            let start = from.max(range.start);
            let find = |(open, close)| Some((start + lower[start..range.end].find(open)?, close));
            let Some((at, close)) = HIDDEN.into_iter().filter_map(find).min() else { break };
            kept.push_str(&markdown[from..at]);
            from = lower[at..].find(close).map_or(lower.len(), |end| at + end + close.len());
        }
    }
    kept + &markdown[from..]
}

fn heading(markdown: &str) -> Option<String> {
    let is_title = |event: &Event<'_>| {
        matches!(event, Event::Start(Tag::Heading { level: HeadingLevel::H1, .. }))
    };
    let inside = parse(markdown)
        .skip_while(|event| !is_title(event))
        .take_while(|event| !matches!(event, Event::End(TagEnd::Heading(_))));
    Some(words(inside).trim().to_owned()).filter(|title| !title.is_empty())
}

/// The words alone, a block on each line.
pub(super) fn plain(markdown: &str) -> String {
    words(parse(markdown))
}

fn words<'a>(events: impl Iterator<Item = Event<'a>>) -> String {
    let mut out = String::new();
    for event in events {
        match event {
            Event::Text(text) | Event::Code(text) => out.push_str(&text),
            Event::Html(html) => {
                let between_tags = html.split('<').map(|part| part.rsplit('>').next());
                out.extend(between_tags.flatten().flat_map(|text| [text, " "]));
            }
            Event::SoftBreak | Event::HardBreak | Event::End(TagEnd::TableCell) => out.push(' '),
            Event::End(TagEnd::Emphasis | TagEnd::Strong | TagEnd::Link | TagEnd::Image) => {}
            Event::End(_) | Event::Start(Tag::List(_)) => out.push('\n'),
            _ => {}
        }
    }
    out
}
