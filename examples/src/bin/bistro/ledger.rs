//! The bookings, in SQLite. Its calls block, so the tools that make them are not `async`.

use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jiff::civil::DateTime;
use rusqlite::types::FromSqlError;
use rusqlite::{Connection, OptionalExtension, Result, Row, params};

const SCHEMA: &str = "
    CREATE TABLE IF NOT EXISTS tables (id INTEGER PRIMARY KEY, seats INTEGER NOT NULL);
    INSERT OR IGNORE INTO tables VALUES (1, 2), (2, 2), (3, 4), (4, 4), (5, 6);

    CREATE TABLE IF NOT EXISTS bookings (
        -- An id is never used again, so a cancelled booking's handle cannot name a new one.
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        table_id INTEGER NOT NULL REFERENCES tables,
        at TEXT NOT NULL,
        party_size INTEGER NOT NULL,
        name TEXT NOT NULL,
        guest TEXT,
        source TEXT NOT NULL,
        UNIQUE (at, table_id)
    );
    CREATE INDEX IF NOT EXISTS bookings_of_guest ON bookings (guest, at);";

/// The smallest table that is free at `?1` and seats `?2`.
const FREE_TABLE: &str = "FROM tables WHERE seats >= ?2
    AND id NOT IN (SELECT table_id FROM bookings WHERE at = ?1) ORDER BY seats LIMIT 1";

pub struct Booking {
    pub id: i64,
    pub at: DateTime,
    pub party_size: u8,
    pub name: String,
    /// What made the booking, as `Caller::source_tag` words it.
    pub source: String,
}

#[derive(Clone)]
pub struct Ledger(Arc<Mutex<Connection>>);

impl Ledger {
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let connection = Connection::open(path)?;
        connection.execute_batch(SCHEMA)?;
        Ok(Self(Arc::new(Mutex::new(connection))))
    }

    pub fn has_table(&self, at: DateTime, party_size: u8) -> Result<bool> {
        self.lock()
            .prepare_cached(&format!("SELECT 1 {FREE_TABLE}"))?
            .exists((at.to_string(), party_size))
    }

    /// Finds a table and takes it in one statement, so that two parties cannot get the same one.
    pub fn book(
        &self,
        at: DateTime,
        party_size: u8,
        name: &str,
        guest: Option<&str>,
        source: &str,
    ) -> Result<Option<Booking>> {
        let insert = format!(
            "INSERT INTO bookings (table_id, at, party_size, name, guest, source)
             SELECT id, ?1, ?2, ?3, ?4, ?5 {FREE_TABLE} RETURNING *"
        );
        self.lock()
            .query_one(&insert, params![at.to_string(), party_size, name, guest, source], read)
            .optional()
    }

    pub fn find(&self, id: i64) -> Result<Option<Booking>> {
        self.lock().query_one("SELECT * FROM bookings WHERE id = ?", [id], read).optional()
    }

    pub fn cancel(&self, id: i64) -> Result<Option<Booking>> {
        self.lock()
            .query_one("DELETE FROM bookings WHERE id = ? RETURNING *", [id], read)
            .optional()
    }

    /// A guest's bookings after a time, the soonest first.
    pub fn of_guest(&self, guest: &str, after: DateTime) -> Result<Vec<Booking>> {
        self.lock()
            .prepare_cached("SELECT * FROM bookings WHERE guest = ? AND at > ? ORDER BY at, id")?
            .query_map((guest, after.to_string()), read)?
            .collect()
    }

    fn lock(&self) -> MutexGuard<'_, Connection> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn read(row: &Row<'_>) -> Result<Booking> {
    let at: String = row.get("at")?;
    Ok(Booking {
        id: row.get("id")?,
        at: at.parse().map_err(|error| FromSqlError::Other(Box::new(error)))?,
        party_size: row.get("party_size")?,
        name: row.get("name")?,
        source: row.get("source")?,
    })
}
