//! What a console shows, and for how long it keeps it.

use std::path::Path;
use std::time::Duration;

use toolcast_core::{CallRecord, Principal};
use toolcast_site::{SiteError, SqliteInquiries};

use crate::records::Records;

/// The console's settings, and its file of call records.
///
/// It has a loopback listener of its own, and no router that could end up on a public one.
#[derive(Clone, Debug)]
#[must_use]
pub struct Console {
    pub(crate) records: Records,
    pub(crate) retention: Duration,
    pub(crate) inquiries: Option<SqliteInquiries>,
    pub(crate) principal: Option<Principal>,
}

impl Console {
    /// Opens or creates the SQLite file of call records. One from a newer version is refused.
    pub fn open(file: impl AsRef<Path>) -> Result<Self, SiteError> {
        let records = Records::open(file.as_ref())?;
        let retention = Duration::from_hours(30 * 24);
        Ok(Self { records, retention, inquiries: None, principal: None })
    }

    /// How long a record is kept. Default: 30 days. At most a million are kept in any case.
    pub fn retention(self, retention: Duration) -> Self {
        Self { retention, ..self }
    }

    /// Shows these inquiries.
    pub fn inquiries(self, inquiries: SqliteInquiries) -> Self {
        Self { inquiries: Some(inquiries), ..self }
    }

    /// Lists and tries tools as this caller. Default: an anonymous one.
    pub fn signed_in(self, principal: Principal) -> Self {
        Self { principal: Some(principal), ..self }
    }

    /// The hook for [`on_tool_call`](toolcast_core::ServerBuilder::on_tool_call) that keeps the records.
    pub fn recorder(&self) -> impl FnMut(&CallRecord) + Send + use<> {
        let records = self.records.clone();
        move |record| {
            if let Err(error) = records.add(record) {
                tracing::warn!(%error, "a call was not recorded");
            }
        }
    }
}
