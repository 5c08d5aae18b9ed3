//! What a server says of itself.

use crate::shape::Mistake;
use crate::shape::mistake::ensure;
use crate::shape::text::{char_count, is_word, split};

/// A server's name, version and description. Make one with [`server_info!`](crate::server_info).
///
/// Its text is a `&str`, or a `String` where it is known only at run time.
#[derive(Clone, Copy, Debug)]
pub struct ServerInfo<Text = &'static str> {
    #[doc(hidden)]
    pub name: Text,
    #[doc(hidden)]
    pub version: Text,
    #[doc(hidden)]
    pub description: Text,
    #[doc(hidden)]
    pub title: Option<Text>,
    #[doc(hidden)]
    pub instructions: Option<Text>,
    #[doc(hidden)]
    pub website_url: Option<Text>,
}

impl<Text: Into<String>> ServerInfo<Text> {
    /// For a server whose identity is known only at run time.
    /// [`build`](crate::ServerBuilder::build) then makes the macro's checks.
    pub const fn new(name: Text, version: Text, description: Text) -> Self {
        Self { name, version, description, title: None, instructions: None, website_url: None }
    }

    /// Sets the name that people see.
    #[must_use]
    pub fn title(self, title: Text) -> Self {
        Self { title: Some(title), ..self }
    }

    pub(crate) fn into_owned(self) -> ServerInfo<String> {
        ServerInfo {
            name: self.name.into(),
            version: self.version.into(),
            description: self.description.into(),
            title: self.title.map(Into::into),
            instructions: self.instructions.map(Into::into),
            website_url: self.website_url.map(Into::into),
        }
    }
}

impl ServerInfo<String> {
    pub(crate) fn check(&self) -> Result<(), Mistake> {
        name(&self.name)?;
        version(&self.version)?;
        description(&self.description)?;
        self.title.as_deref().map(title).transpose()?;
        self.website_url.as_deref().map(website_url).transpose().map(drop)
    }
}

type Checked<'a> = Result<&'a str, Mistake>;

pub const fn name(name: &str) -> Checked<'_> {
    let valid = match split(name, b'/') {
        (domain, Some(rest)) => {
            split(domain, b'.').1.is_some() && are_labels(domain, false) && is_word(rest, "._-")
        }
        _ => false,
    };
    ensure!(
        valid && name.len() <= 200,
        "a server's name is a reversed domain, one slash and a name, like \"com.example/shop\", in at most 200 characters",
    );
    Ok(name)
}

pub const fn version(version: &str) -> Checked<'_> {
    let (rest, build) = split(version, b'+');
    let (core, prerelease) = split(rest, b'-');
    let valid_core = if let (major, Some(rest)) = split(core, b'.')
        && let (minor, Some(patch)) = split(rest, b'.')
    {
        is_number(major) && is_number(minor) && is_number(patch)
    } else {
        false
    };
    ensure!(
        valid_core
            && version.len() <= 255
            && !matches!(prerelease, Some(labels) if !are_labels(labels, true))
            && !matches!(build, Some(labels) if !are_labels(labels, false)),
        "the version must be one semantic version, like \"1.2.0\" or \"1.2.0+8829b0f\", and not a range",
    );
    Ok(version)
}

pub const fn description(text: &str) -> Checked<'_> {
    card_text("description", text)
}

pub const fn title(text: &str) -> Checked<'_> {
    card_text("title", text)
}

pub const fn instructions(text: &str) -> Checked<'_> {
    ensure!(!text.trim_ascii().is_empty(), "the instructions are blank; write some or remove them");
    Ok(text)
}

pub const fn website_url(url: &str) -> Checked<'_> {
    ensure!(
        matches!(
            url.as_bytes(),
            [b'h', b't', b't', b'p', b':', b'/', b'/', _, ..]
                | [b'h', b't', b't', b'p', b's', b':', b'/', b'/', _, ..]
        ) && is_word(url, "-._~:/?#[]@!$&'()*+,;=%"),
        "the website must be an absolute URL in ASCII, like \"https://shop.example\"",
    );
    Ok(url)
}

const fn card_text<'a>(what: &'static str, text: &'a str) -> Checked<'a> {
    ensure!(
        !text.trim_ascii().is_empty() && char_count(text) <= 100,
        "the server card takes a ",
        what,
        " of 1 to 100 characters; put more in `instructions`",
    );
    Ok(text)
}

/// Words separated by dots. With `plain_numbers`, none is a number with a leading zero.
const fn are_labels(text: &str, plain_numbers: bool) -> bool {
    let (label, rest) = split(text, b'.');
    is_word(label, "-")
        && !(plain_numbers && is_digits(label) && !is_number(label))
        && !matches!(rest, Some(rest) if !are_labels(rest, plain_numbers))
}

const fn is_number(text: &str) -> bool {
    is_digits(text) && !matches!(text.as_bytes(), [] | [b'0', _, ..])
}

const fn is_digits(text: &str) -> bool {
    let mut rest = text.as_bytes();
    while let [b'0'..=b'9', others @ ..] = rest {
        rest = others;
    }
    rest.is_empty()
}
