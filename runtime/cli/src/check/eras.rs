//! Whether clients of both eras can connect, and get the same tools.

use http::StatusCode;
use serde_json::Value;

use super::report::Report;
use crate::remote::session::{Era, Session, tools_of};
use crate::remote::web::Web;

/// Returns the tools, as the newest era that works lists them.
pub async fn check(web: &Web, found: &Session<'_>, report: &mut Report) -> Vec<Value> {
    let mut lists = Vec::new();
    for era in [Era::Modern, Era::Legacy] {
        match Session::open(web, &found.endpoint, era).await {
            Ok(session) => {
                lists.extend(listing(&session, report).await);
                session.close().await;
            }
            Err(refusal) => {
                report.fault(
                    "protocol/era",
                    era,
                    format!("its clients cannot connect: {}", refusal.why),
                );
            }
        }
    }
    if let [modern, legacy] = &lists[..]
        && names(modern) != names(legacy)
    {
        report.fault("protocol/eras-differ", "tools/list", "the two eras get different tools");
    }
    lists.into_iter().next().unwrap_or_default()
}

fn names(tools: &[Value]) -> std::collections::BTreeSet<Option<&str>> {
    tools.iter().map(|tool| tool["name"].as_str()).collect()
}

async fn listing(session: &Session<'_>, report: &mut Report) -> Option<Vec<Value>> {
    let era = session.era;
    if let Some(status) = session.notified.filter(|status| *status != StatusCode::ACCEPTED) {
        report.fault(
            "protocol/notification",
            era,
            format!("a notification gets {status}, not 202"),
        );
    }
    let pages = match session.pages().await {
        Ok(pages) => pages,
        Err(refusal) => {
            report.fault("protocol/list", era, format!("tools/list failed: {}", refusal.why));
            return None;
        }
    };
    let tools = tools_of(&pages);
    report.ok("protocol/era", era, format!("tools listed: {}", tools.len()));

    if pages.iter().any(|page| !page["tools"].is_array()) {
        report.fault("protocol/list", era, "the result of tools/list has no array of `tools`");
    }
    if pages.iter().any(|page| page.get("nextCursor").is_some_and(Value::is_null)) {
        let message = "`nextCursor` is null, for which clients drop the list; leave it out";
        report.fault("protocol/null-cursor", era, message);
    }
    if pages.len() > 1 {
        let message = "tools/list has several pages, and some clients read only the first";
        report.fault("protocol/paged", era, message);
    }
    if session.pages().await.is_ok_and(|again| tools_of(&again) != tools) {
        let message = "tools/list differs from one request to the next, which defeats caches";
        report.fault("protocol/unstable", era, message);
    }
    if era == Era::Modern {
        let results = [("server/discover", &session.greeting)];
        for (method, result) in
            results.into_iter().chain(pages.first().map(|it| ("tools/list", it)))
        {
            let mut lacking = vec!["resultType", "ttlMs", "cacheScope"];
            lacking.retain(|key| result[key].is_null());
            if !lacking.is_empty() {
                let message =
                    format!("it lacks {}, so strict clients refuse it", lacking.join(", "));
                report.fault("protocol/result-fields", method, message);
            }
        }
    }
    Some(tools)
}
