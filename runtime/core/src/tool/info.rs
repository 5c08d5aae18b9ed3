//! What a server says of itself.

use crate::shape::mistake::{Mistake, ensure};
use crate::shape::text::{char_count, is_word, split};

/// A server's name, version and description. Make one with [`server_info!`](crate::server_info).
#[derive(Clone, Copy, Debug)]
pub struct ServerInfo {
    #[doc(hidden)]
    pub name: &'static str,
    #[doc(hidden)]
    pub version: &'static str,
    #[doc(hidden)]
    pub description: &'static str,
    #[doc(hidden)]
    pub title: Option<&'static str>,
    #[doc(hidden)]
    pub instructions: Option<&'static str>,
    #[doc(hidden)]
    pub website_url: Option<&'static str>,
}

impl ServerInfo {
    /// For a server whose identity is known only at run time.
    /// [`build`](crate::ServerBuilder::build) then makes the macro's checks.
    pub const fn new(name: &'static str, version: &'static str, description: &'static str) -> Self {
        Self { name, version, description, title: None, instructions: None, website_url: None }
    }

    /// Sets the name that people see.
    #[must_use]
    pub const fn title(self, title: &'static str) -> Self {
        Self { title: Some(title), ..self }
    }

    pub(crate) fn check(&self) -> Result<(), Mistake> {
        name(self.name)?;
        version(self.version)?;
        description(self.description)?;
        self.title.map(title).transpose()?;
        self.website_url.map(website_url).transpose().map(drop)
    }
}

type Checked = Result<&'static str, Mistake>;

pub const fn name(name: &'static str) -> Checked {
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

pub const fn version(version: &'static str) -> Checked {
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
        "the version must be one semantic version, like \"1.2.0\", and not a range",
    );
    Ok(version)
}

pub const fn description(text: &'static str) -> Checked {
    card_text("description", text)
}

pub const fn title(text: &'static str) -> Checked {
    card_text("title", text)
}

pub const fn instructions(text: &'static str) -> Checked {
    ensure!(!text.trim_ascii().is_empty(), "the instructions are blank; write some or remove them");
    Ok(text)
}

pub const fn website_url(url: &'static str) -> Checked {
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

const fn card_text(what: &'static str, text: &'static str) -> Checked {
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
