//! Inquiries in SQLite.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::{Connection, OptionalExtension, Row, TransactionBehavior, params};
use toolcast_core::BoxError;

use super::database;
use super::error::SiteError;
use super::inquiry::{Filed, Inquiry, InquiryStore};

const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE inquiries (
        id             INTEGER PRIMARY KEY AUTOINCREMENT,
        reference      TEXT NOT NULL DEFAULT (hex(randomblob(5))),
        at_ms          INTEGER NOT NULL,
        form           TEXT NOT NULL,
        fields         TEXT NOT NULL,
        source         TEXT NOT NULL,
        human_approved INTEGER NOT NULL,
        fingerprint    TEXT NOT NULL
    ) STRICT;
    CREATE INDEX inquiries_by_fingerprint ON inquiries (fingerprint, at_ms);
"];

/// The default [`InquiryStore`]. Each inquiry is on the disk before the agent is told so.
/// Clones share the file, and so can several processes.
#[derive(Clone, Debug)]
pub struct SqliteInquiries(Arc<Mutex<Connection>>);

/// An inquiry as it was filed.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct StoredInquiry {
    /// A later inquiry has a higher one.
    pub id: i64,
    /// What the agent was told.
    pub reference: String,
    /// What it sent.
    pub inquiry: Inquiry,
}

impl SqliteInquiries {
    /// Opens or creates the file. One from a newer version of toolcast is refused.
    pub fn open(file: impl AsRef<Path>) -> Result<Self, SiteError> {
        let connection = database::open(file.as_ref(), *b"tcIQ", &MIGRATIONS)?;
        Ok(Self(Arc::new(Mutex::new(connection))))
    }

    /// Does the work on a thread that may block.
    async fn run<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Connection) -> Result<T, BoxError> + Send + 'static,
    ) -> Result<T, BoxError> {
        let shared = Arc::clone(&self.0);
        // A panic rolls its transaction back, so the connection is still sound.
        let work = move || work(&mut shared.lock().unwrap_or_else(PoisonError::into_inner));
        tokio::task::spawn_blocking(work).await?
    }

    /// Up to `limit` inquiries, the newest first. With `before`, only those of a lower id.
    pub async fn list(
        &self,
        before: Option<i64>,
        limit: u32,
    ) -> Result<Vec<StoredInquiry>, BoxError> {
        let query = "SELECT * FROM inquiries WHERE id < ? ORDER BY id DESC LIMIT ?";
        let arguments = (before.unwrap_or(i64::MAX), limit);
        self.run(move |db| db.prepare(query)?.query_and_then(arguments, stored)?.collect()).await
    }
}

fn stored(row: &Row<'_>) -> Result<StoredInquiry, BoxError> {
    let inquiry = Inquiry {
        form: row.get("form")?,
        fields: serde_json::from_str(&row.get::<_, String>("fields")?)?,
        source: row.get("source")?,
        human_approved: row.get("human_approved")?,
        at: UNIX_EPOCH + Duration::from_millis(row.get::<_, i64>("at_ms")?.try_into()?),
        fingerprint: row.get("fingerprint")?,
    };
    Ok(StoredInquiry { id: row.get("id")?, reference: row.get("reference")?, inquiry })
}

fn millis(time: SystemTime) -> Result<i64, BoxError> {
    Ok(time.duration_since(UNIX_EPOCH)?.as_millis().try_into()?)
}

impl InquiryStore for SqliteInquiries {
    async fn file(&self, inquiry: Inquiry) -> Result<Filed, BoxError> {
        let Inquiry { form, fields, source, human_approved, at, fingerprint } = inquiry;
        let since = millis(at - Inquiry::RETRY_WINDOW)?;
        let at = millis(at)?;
        let fields = serde_json::to_string(&fields)?;
        let filing = self.run(move |db| {
            // Immediate, so that another process cannot file between the look and the insert.
            let transaction = db.transaction_with_behavior(TransactionBehavior::Immediate)?;
            let earlier = transaction.query_row(
                "SELECT reference FROM inquiries WHERE fingerprint = ? AND at_ms > ?",
                params![fingerprint, since],
                |row| row.get(0),
            );
            if let Some(reference) = earlier.optional()? {
                return Ok(Filed { reference, repeated: true });
            }
            let reference = transaction.query_row(
                "INSERT INTO inquiries (at_ms, form, fields, source, human_approved, fingerprint)
                 VALUES (?, ?, ?, ?, ?, ?) RETURNING reference",
                params![at, form, fields, source, human_approved, fingerprint],
                |row| row.get(0),
            )?;
            transaction.commit()?;
            Ok(Filed { reference, repeated: false })
        });
        filing.await
    }
}
