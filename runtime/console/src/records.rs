//! The file of call records.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use rusqlite::{Connection, params};
use toolcast_core::{BoxError, CallOutcome, CallRecord, ErrorCode, Surface};
use toolcast_site::{SiteError, prepare_database};

const MOST_RECORDS: i64 = 1_000_000;

const MIGRATIONS: [&str; 2] = [
    "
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
",
    "
    CREATE TABLE turned_away (
        minute INTEGER NOT NULL,
        tool   TEXT NOT NULL,
        calls  INTEGER NOT NULL,
        PRIMARY KEY (minute, tool)
    ) STRICT, WITHOUT ROWID;
",
];

const COUNT: &str = "
    INSERT INTO turned_away VALUES (?, ?, ?)
    ON CONFLICT DO UPDATE SET calls = calls + excluded.calls RETURNING calls";

/// Two connections, so that a long query never holds the recorder up.
#[derive(Clone, Debug)]
pub(super) struct Records {
    writer: Arc<Mutex<Connection>>,
    reader: Arc<Mutex<Connection>>,
}

impl Records {
    pub fn open(file: &Path) -> Result<Self, SiteError> {
        prepare_database(file, *b"tcCR", &MIGRATIONS)?;
        let open = || connect(file).map_err(|cause| SiteError::in_file(file, cause));
        Ok(Self { writer: open()?, reader: open()? })
    }

    /// Runs a query on a thread that may block.
    pub async fn read<T: Send + 'static>(
        &self,
        query: impl FnOnce(&mut Connection) -> Result<T, BoxError> + Send + 'static,
    ) -> Result<T, BoxError> {
        let reader = Arc::clone(&self.reader);
        tokio::task::spawn_blocking(move || query(&mut lock(&reader))).await?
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
        let at = millis(record.at);
        let micros = i64::try_from(record.duration.as_micros())?;
        let db = lock(&self.writer);
        // A flood is counted, and leaves one record a minute for each tool.
        if record.outcome == CallOutcome::Error(ErrorCode::RateLimited) {
            let count = i64::try_from(record.count)?;
            let counted: i64 = db
                .prepare_cached(COUNT)?
                .query_row(params![at / 60_000, tool, count], |row| row.get(0))?;
            if counted > count {
                return Ok(());
            }
        }
        db.prepare_cached("INSERT INTO calls VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)")?
            .execute(params![at, tool, agent, surface, outcome, code, argument, micros])?;
        let id = db.last_insert_rowid();
        if id > MOST_RECORDS {
            db.prepare_cached("DELETE FROM calls WHERE id <= ?")?.execute([id - MOST_RECORDS])?;
        }
        Ok(())
    }

    pub async fn expire(&self, retention: Duration) -> Result<usize, BoxError> {
        let oldest = SystemTime::now().checked_sub(retention).map_or(0, millis);
        let writer = Arc::clone(&self.writer);
        let delete = move || {
            let db = lock(&writer);
            db.execute("DELETE FROM turned_away WHERE minute < ?", [oldest / 60_000])?;
            db.execute("DELETE FROM calls WHERE at_ms < ?", [oldest])
        };
        Ok(tokio::task::spawn_blocking(delete).await??)
    }
}

fn connect(file: &Path) -> rusqlite::Result<Arc<Mutex<Connection>>> {
    let connection = Connection::open(file)?;
    connection.busy_timeout(Duration::from_secs(10))?;
    // A power cut may cost the last few records, and no record waits for the disk.
    connection.execute_batch("PRAGMA synchronous = NORMAL")?;
    Ok(Arc::new(Mutex::new(connection)))
}

fn lock(connection: &Mutex<Connection>) -> MutexGuard<'_, Connection> {
    connection.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn millis(time: SystemTime) -> i64 {
    time.duration_since(UNIX_EPOCH)
        .map_or(0, |since| since.as_millis().try_into().unwrap_or(i64::MAX))
}
