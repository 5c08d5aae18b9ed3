//! Tells a team's clients when one of its tickets has changed.

use toolcast::{Call, Live, Next, Output, Principal, ToolError};

/// It goes around the transaction, so that whoever hears of a change can already read it.
pub async fn announce(live: Live, call: Call, next: Next) -> Result<Output, ToolError> {
    let tenant = call.caller().principal().and_then(Principal::tenant);
    let Some(tenant) = tenant.filter(|_| !call.hints().read_only).map(String::from) else {
        return next.run(call).await;
    };
    let arguments = call.redacted_arguments();
    let changes_files = call.tool() == "delete_ticket" || arguments.get("attachment").is_some();
    let output = next.run(call).await?;
    // Each tenant numbers its own tickets, so the others have the same URIs.
    let team = live.in_tenant(&tenant);
    if let Some(id) = arguments.get("id") {
        team.resource_updated(format!("helpdesk://tickets/{id}"));
    }
    if changes_files {
        team.resources_changed();
    }
    Ok(output)
}
