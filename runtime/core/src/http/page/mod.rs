//! What a site puts into its pages for an agent in the browser.

pub(crate) mod form;
pub(crate) mod script;
