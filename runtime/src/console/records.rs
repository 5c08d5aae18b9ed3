//! The file of call records.

use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::params;
use toolcast::site::{Database, SiteError};
use toolcast::{BoxError, CallOutcome, CallRecord, Surface};

const MOST_RECORDS: i64 = 1_000_000;

const MIGRATIONS: [&str; 1] = ["
    CREATE TABLE calls (
        id       INTEGER PRIMARY KEY,
        at_ms    INTEGER NOT NULL,
        tool     TEXT NOT NULL,
        agent    TEXT NOT NULL,
        surface  TEXT NOT NULL,
        outcome  TEXT NOT NULL,
        code     TEXT,
        argument TEXT,
        micros   INTEGER NOT NULL
    ) STRICT;
    CREATE INDEX calls_by_time ON calls (at_ms);
    CREATE INDEX calls_by_tool ON calls (tool);
"];

/// Two connections, so that a long query never holds the recorder up.
#[derive(Clone, Debug)]
pub(super) struct Records {
    writer: Database,
    pub reader: Database,
}

impl Records {
    pub fn open(file: &Path) -> Result<Self, SiteError> {
        let open = || Database::open(file, *b"tcCR", &MIGRATIONS);
        let (writer, reader) = (open()?, open()?);
        // A power cut may cost the last few records, and no record waits for the disk.
        let _only_slower =
            writer.run_blocking(|db| Ok(db.execute_batch("PRAGMA synchronous = NORMAL")?));
        Ok(Self { writer, reader })
    }

    pub fn add(&self, record: &CallRecord) -> Result<(), BoxError> {
        let CallRecord { tool, agent, argument, .. } = record;
        let (outcome, code) = match record.outcome {
            CallOutcome::Success => ("success", None),
            CallOutcome::Error(code) => ("error", Some(code.as_str())),
            CallOutcome::Asked => ("asked", None),
            _ => ("cancelled", None),
        };
        let surface = if record.surface == Surface::InPage { "in-page" } else { "remote" };
        let (at, micros) = (millis(record.at), i64::try_from(record.duration.as_micros())?);
        self.writer.run_blocking(|db| {
            db.prepare_cached("INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)")?
                .execute(params![at, tool, agent, surface, outcome, code, argument, micros])?;
            let id = db.last_insert_rowid();
            if id > MOST_RECORDS {
                db.prepare_cached("DELETE FROM calls WHERE id <= ?")?
                    .execute([id - MOST_RECORDS])?;
            }
            Ok(())
        })
    }

    pub async fn expire(&self, retention: Duration) -> Result<usize, BoxError> {
        let oldest = SystemTime::now().checked_sub(retention).map_or(0, millis);
        self.writer
            .run(move |db| Ok(db.execute("DELETE FROM calls WHERE at_ms < ?", [oldest])?))
            .await
    }
}

pub(super) fn millis(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis().try_into().unwrap_or(i64::MAX))
}
