//! The last message of a request.

use http::StatusCode;

use crate::call::Refusal;

pub(crate) struct Response {
    /// The status that the protocol prescribes over HTTP.
    pub status: StatusCode,
    /// One line of JSON, or nothing where no reply is due.
    pub body: Vec<u8>,
    /// Why the call path refused, for a surface that also says so in headers, and for tests.
    pub refusal: Option<Refusal>,
}

impl Response {
    pub(super) const SILENT: Self =
        Self { status: StatusCode::ACCEPTED, body: Vec::new(), refusal: None };
}
