//! Ready-made tools for a business's site: its profile, services, FAQs and pages, and inquiries.
//!
//! They read through [`SiteContent`]. [`SiteFiles`] implements it over a `site.toml` and a folder
//! of Markdown.
//!
//! ```no_run
//! use toolcast::Server;
//! use toolcast::site::{Site, SiteFiles};
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let files = SiteFiles::load("site.toml")?;
//! let builder = Server::builder(files.server_info());
//! let server = Site::new(files).add_to(builder).await?.build()?;
//! server.serve("127.0.0.1:3000").await?;
//! # Ok(()) }
//! ```

// The macros name the crate as users do.
extern crate toolcast_core as toolcast;

mod content;
#[cfg(feature = "sqlite")]
mod database;
mod error;
mod files;
mod form;
mod inquiry;
mod markdown;
mod search;
mod source;
#[cfg(feature = "sqlite")]
mod sqlite;
mod text;
mod tools;

use std::fmt;

use toolcast_core::{BoxError, ServerBuilder, tools};

pub use self::content::{Article, Faq, Location, PriceRange, Profile, SearchHit, Service};
#[cfg(feature = "sqlite")]
#[doc(hidden)]
pub use self::database::prepare_database;
pub use self::error::SiteError;
pub use self::files::SiteFiles;
pub use self::form::{FieldKind, FormField, InquiryForm};
use self::inquiry::{Desk, DynStore};
pub use self::inquiry::{Filed, Inquiry, InquiryStore};
pub use self::source::SiteContent;
use self::source::Source;
#[cfg(feature = "sqlite")]
pub use self::sqlite::{SqliteInquiries, StoredInquiry};

/// The ready-made tools over one site's content.
#[must_use]
pub struct Site {
    source: Source,
    store: Option<Box<dyn DynStore>>,
}

impl Site {
    /// Tools that read from `content` on each call.
    pub fn new(content: impl SiteContent) -> Self {
        Self { source: Box::new(content), store: None }
    }

    /// Where `send_inquiry` files inquiries. A form that has opted in needs one.
    pub fn inquiries(self, store: impl InquiryStore) -> Self {
        Self { store: Some(Box::new(store)), ..self }
    }

    /// Adds each tool that has content behind it now, beside the builder's own tools.
    pub async fn add_to(self, mut builder: ServerBuilder) -> Result<ServerBuilder, SiteError> {
        let Self { source, store } = self;
        let unread = |cause: BoxError| SiteError::new(format!("the site's content: {cause}"));
        let offered = [
            (
                source.profile().await.map_err(unread)?.is_some(),
                tools![tools::get_business_profile],
            ),
            (!source.services().await.map_err(unread)?.is_empty(), tools![tools::list_services]),
            (!source.faqs().await.map_err(unread)?.is_empty(), tools![tools::list_faqs]),
            (
                !source.search("").await.map_err(unread)?.is_empty(),
                tools![tools::search_pages, tools::read_page],
            ),
        ];
        for (_, tools) in offered.into_iter().filter(|(has_content, _)| *has_content) {
            builder = builder.tools(tools);
        }
        if let Some(form) = source.form().await.map_err(unread)?.filter(|form| form.agent_inquiries)
        {
            let refused = |cause| SiteError::new(format!("the form `{}`: {cause}", form.name));
            form.check().map_err(|(_, cause)| refused(cause))?;
            let store = store.ok_or_else(|| {
                refused("it takes agents' inquiries, so give `Site::inquiries` a store".into())
            })?;
            let desk = Desk { form, store };
            builder = builder.tools(desk.tool()).state(desk);
        }
        Ok(builder.state(source))
    }
}

impl fmt::Debug for Site {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Site").finish_non_exhaustive()
    }
}
