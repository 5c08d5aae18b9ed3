//! Each write runs in a transaction, and leaves a line in the audit log.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::Serialize;
use sqlx::{FromRow, Sqlite, SqliteExecutor, SqlitePool};
use tokio::sync::Mutex;
use toolcast::{Call, Cursor, Next, Output, Page, ToolError, mcp_tool, mcp_tools};

use crate::Desk;
use crate::users::User;

/// What a tool that writes takes as an `Extension`.
pub type Transaction = Arc<Mutex<sqlx::Transaction<'static, Sqlite>>>;

/// Commits a write together with its line. One that fails is rolled back, and still gets a line.
pub async fn in_transaction(db: SqlitePool, call: Call, next: Next) -> Result<Output, ToolError> {
    if call.hints().read_only {
        return next.run(call).await;
    }
    let line = Line::of(&call)?;
    // Taking the write lock at once makes other writers wait. Taking it later could fail them.
    let shared = Arc::new(Mutex::new(db.begin_with("BEGIN IMMEDIATE").await?));
    let outcome = next.run(call.with_extension::<Transaction>(Arc::clone(&shared))).await;
    let mut transaction =
        Arc::into_inner(shared).ok_or("a tool kept its transaction")?.into_inner();
    match &outcome {
        Ok(_) => {
            line.write(&mut *transaction, "OK").await?;
            transaction.commit().await?;
        }
        Err(error) => {
            transaction.rollback().await?;
            line.write(&db, error.code().as_str()).await?;
        }
    }
    outcome
}

struct Line {
    user: User,
    tool: String,
    arguments: String,
}

impl Line {
    fn of(call: &Call) -> Result<Self, ToolError> {
        let user = call.caller().extension::<User>().ok_or("a write came from nobody")?.clone();
        let mut arguments = call.redacted_arguments();
        // A file is kept with its ticket, and not once more here.
        if let Some(bytes) = arguments.pointer_mut("/attachment/bytes") {
            *bytes = "…".into();
        }
        Ok(Self { user, tool: call.tool().into(), arguments: arguments.to_string() })
    }

    async fn write(self, db: impl SqliteExecutor<'_>, outcome: &str) -> sqlx::Result<()> {
        sqlx::query(
            "INSERT INTO audit_log (tenant, user, tool, arguments, outcome) VALUES (?, ?, ?, ?, ?)",
        )
        .bind(self.user.tenant)
        .bind(self.user.name)
        .bind(self.tool)
        .bind(self.arguments)
        .bind(outcome)
        .execute(db)
        .await?;
        Ok(())
    }
}

#[derive(FromRow, JsonSchema, Serialize)]
pub struct Audited {
    id: i64,
    user: String,
    tool: String,
    arguments: String,
    /// OK, or the code of the error.
    outcome: String,
    /// In UTC.
    at: String,
}

#[mcp_tools(tools = admin_tools)]
impl Desk {
    /// Read who changed what, newest first.
    #[mcp_tool(read_only, closed_world, scopes("admin"), budget = 8000)]
    async fn read_audit_log(
        &self,
        #[mcp(context)] user: User,
        cursor: Cursor<i64>,
    ) -> Result<Page<Audited>, ToolError> {
        let query = sqlx::query_as(
            "SELECT * FROM audit_log WHERE tenant = ? AND id < ? ORDER BY id DESC LIMIT 100",
        );
        let before = cursor.after().copied().unwrap_or(i64::MAX);
        let lines: Vec<Audited> = query.bind(user.tenant).bind(before).fetch_all(&self.db).await?;
        cursor.page_after_key(lines.into_iter().map(|line| (line.id, line)), 100)
    }
}
