//! Files on tickets. They come as an argument, and are read as resources.

use serde::Deserialize;
use sqlx::SqliteConnection;
use toolcast::{
    Base64, Caller, Cursor, Page, Principal, ResourceInfo, ToolError, ToolInput, mcp_resource,
    mcp_tools,
};

use crate::Desk;
use crate::users::User;

/// A file to add.
#[derive(Deserialize, ToolInput)]
pub struct Attachment {
    /// Its name, such as error.log.
    #[mcp(length(max = 100), pattern = r"^\w[\w.-]*$")]
    name: String,
    #[mcp(length(min = 1, max = 2_000_000))]
    bytes: Base64,
}

impl Attachment {
    pub async fn add(
        self,
        db: &mut SqliteConnection,
        user: &User,
        ticket: u32,
    ) -> Result<(), ToolError> {
        let insert =
            sqlx::query("INSERT INTO attachments VALUES (?, ?, ?, ?) ON CONFLICT DO NOTHING");
        let added = insert
            .bind(&user.tenant)
            .bind(ticket)
            .bind(self.name)
            .bind(self.bytes.0)
            .execute(db)
            .await?;
        if added.rows_affected() == 0 {
            return Err(ToolError::conflict(
                "The ticket has a file of that name, so nothing was changed. Choose another name.",
            ));
        }
        Ok(())
    }
}

#[mcp_tools]
impl Desk {
    /// A file on a ticket.
    #[mcp_resource(uri = "helpdesk://tickets/{id}/files/{name}", signed_in, list = Self::attachments)]
    async fn attachment(
        &self,
        id: u32,
        name: String,
        #[mcp(context)] user: User,
    ) -> Result<Vec<u8>, ToolError> {
        let query = sqlx::query_scalar(
            "SELECT bytes FROM attachments WHERE tenant = ? AND ticket = ? AND name = ?",
        );
        let found = query.bind(user.tenant).bind(id).bind(name).fetch_optional(&self.db).await?;
        found.ok_or_else(|| ToolError::not_found("There is no such file."))
    }

    async fn attachments(
        &self,
        caller: Caller,
        cursor: Cursor<(u32, String)>,
    ) -> Result<Page<ResourceInfo>, ToolError> {
        let (after_ticket, after_name) = cursor.after().cloned().unwrap_or_default();
        let files: Vec<(u32, String, u32)> = sqlx::query_as(
            "SELECT ticket, name, length(bytes) FROM attachments
             WHERE tenant = ? AND (ticket, name) > (?, ?) ORDER BY ticket, name LIMIT 200",
        )
        .bind(caller.principal().and_then(Principal::tenant))
        .bind(after_ticket)
        .bind(after_name)
        .fetch_all(&self.db)
        .await?;
        let listed = files.into_iter().map(|(id, name, size)| {
            let file = ResourceInfo::new(format!("helpdesk://tickets/{id}/files/{name}"), &name);
            ((id, name), file.size(size.into()))
        });
        cursor.page_after_key(listed, 200)
    }
}
