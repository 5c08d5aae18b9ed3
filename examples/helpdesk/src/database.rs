//! Opens the database, and fills a new one with two tenants.

use sqlx::SqlitePool;
use sqlx::sqlite::{SqliteConnectOptions, SqliteJournalMode};
use toolcast::BoxError;

use crate::users;

const USERS: [(&str, &str, bool); 3] =
    [("acme", "admin", true), ("acme", "agent", false), ("globex", "admin", true)];
const STATUSES: [(&str, &str); 5] = [
    ("acme", "open"),
    ("acme", "waiting"),
    ("acme", "closed"),
    ("globex", "new"),
    ("globex", "done"),
];

pub async fn open(file: &str) -> Result<SqlitePool, BoxError> {
    let options = SqliteConnectOptions::new().filename(file).create_if_missing(true);
    let db = SqlitePool::connect_with(options.journal_mode(SqliteJournalMode::Wal)).await?;
    let mut transaction = db.begin_with("BEGIN IMMEDIATE").await?;
    sqlx::raw_sql(include_str!("schema.sql")).execute(&mut *transaction).await?;
    let known: i64 =
        sqlx::query_scalar("SELECT count(*) FROM users").fetch_one(&mut *transaction).await?;
    if known == 0 {
        for (position, (tenant, name)) in (0..).zip(STATUSES) {
            let insert = sqlx::query("INSERT INTO statuses VALUES (?, ?, ?)");
            insert.bind(tenant).bind(name).bind(position).execute(&mut *transaction).await?;
        }
        for (tenant, name, is_admin) in USERS {
            let key = users::create(&mut transaction, tenant, name, is_admin).await?;
            eprintln!("The API key of {name} at {tenant}, which is shown only once: {key}");
        }
    }
    transaction.commit().await?;
    Ok(db)
}
