//! The one trait that the tools read through.

use std::future::ready;

use futures_util::future::BoxFuture;
use toolcast_core::BoxError;

use super::content::{Article, Faq, Profile, SearchHit, Service};
use super::form::InquiryForm;
use super::search::Index;

/// A site's content. Implement it over the functions that your pages use, so that an agent gets
/// what a visitor gets. Write the methods as `async fn`, and leave out what the site lacks.
///
/// An error is logged, and the agent reads `UPSTREAM_UNAVAILABLE`.
pub trait SiteContent: Send + Sync + 'static {
    /// For `get_business_profile`.
    fn profile(&self) -> impl Future<Output = Result<Option<Profile>, BoxError>> + Send {
        ready(Ok(None))
    }

    /// For `list_services`.
    fn services(&self) -> impl Future<Output = Result<Vec<Service>, BoxError>> + Send {
        ready(Ok(Vec::new()))
    }

    /// For `list_faqs`.
    fn faqs(&self) -> impl Future<Output = Result<Vec<Faq>, BoxError>> + Send {
        ready(Ok(Vec::new()))
    }

    /// Every public page. A large site implements [`Self::page`] and [`Self::search`] instead.
    fn pages(&self) -> impl Future<Output = Result<Vec<Article>, BoxError>> + Send {
        ready(Ok(Vec::new()))
    }

    /// For `read_page`. The path comes from the agent. It begins with a slash, and only `/` ends with one.
    fn page(&self, path: &str) -> impl Future<Output = Result<Option<Article>, BoxError>> + Send {
        async move {
            let mut pages = self.pages().await?.into_iter();
            Ok(pages.find(|page| page.path.trim_matches('/') == path.trim_matches('/')))
        }
    }

    /// For `search_pages`: the best first. An empty query finds every page.
    fn search(&self, query: &str) -> impl Future<Output = Result<Vec<SearchHit>, BoxError>> + Send {
        async move { Ok(Index::of_pages(&self.pages().await?).hits(query)) }
    }

    /// The form behind `send_inquiry`. It is read once, when the tools are added.
    fn form(&self) -> impl Future<Output = Result<Option<InquiryForm>, BoxError>> + Send {
        ready(Ok(None))
    }
}

/// The tools are not generic, so they take the content as this.
pub(super) type Source = Box<dyn erased::DynContent>;

// Apart, so that its methods are not in scope beside those of the same names above.
#[allow(clippy::elidable_lifetime_names, reason = "the methods with a text need the name")]
mod erased {
    use super::{
        Article, BoxError, BoxFuture, Faq, InquiryForm, Profile, SearchHit, Service, SiteContent,
    };

    macro_rules! erase {
        ($($method:ident($($text:ident)?) -> $output:ty;)*) => {
            pub trait DynContent: Send + Sync {$(
                fn $method<'a>(&'a self $(, $text: &'a str)?) -> BoxFuture<'a, Result<$output, BoxError>>;
            )*}

            impl<T: SiteContent> DynContent for T {$(
                fn $method<'a>(&'a self $(, $text: &'a str)?) -> BoxFuture<'a, Result<$output, BoxError>> {
                    Box::pin(SiteContent::$method(self $(, $text)?))
                }
            )*}
        };
    }

    erase! {
        profile() -> Option<Profile>;
        services() -> Vec<Service>;
        faqs() -> Vec<Faq>;
        page(path) -> Option<Article>;
        search(query) -> Vec<SearchHit>;
        form() -> Option<InquiryForm>;
    }
}
