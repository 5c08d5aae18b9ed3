//! What to do about a tool that keeps failing.

pub(super) fn fix(code: &str, argument: Option<&str>) -> String {
    match (code, argument) {
        ("INVALID_INPUT", Some(argument)) => format!(
            "Give `{argument}` a description with an example of a good value, or loosen its rules. If agents send numbers or lists as strings, turn on `.lenient()`."
        ),
        ("NOT_FOUND", Some(argument)) => format!(
            "Agents are guessing `{argument}`. Say in its description which tool gives a valid one."
        ),
        ("CONFIRM_REQUIRED", Some(argument)) => format!(
            "Agents call before the person has agreed. Say in the description what to ask before setting `{argument}`."
        ),
        _ => match code {
            "INVALID_INPUT" => "Agents send arguments that the tool does not declare, or that its own code refuses. Put an example call into its description.",
            "NOT_FOUND" => "Agents ask for what is not there. Say in the description which tool to call first.",
            "CONFIRM_REQUIRED" => "Confirmations are declined, reused or late. Make the summary clearer, or raise `.confirmation_lifetime(…)`. Instances must share `TOOLCAST_SECRET`.",
            "CONFLICT" => "Agents act on what they read a while ago. Say in the error what is true now.",
            "FAILED" => "It runs, and its work fails. If that is rare for people, say in the description what it needs.",
            "UNAUTHENTICATED" => "Agents call it before the person signs in. Say so in the description, and check that their credentials reach `.authenticate(…)`.",
            "FORBIDDEN" => "Callers lack a scope, or its guard refuses them. Say in the description who may use it.",
            "RATE_LIMITED" => "Callers run into its limit. Raise its `rate_limit`, or return more in one call. Behind a proxy, set `.trusted_proxies(…)`.",
            "UPSTREAM_UNAVAILABLE" => "Something that it depends on is down or slow. The server's log has the cause.",
            _ => "The function fails or panics. The server's log has the cause. Return a `ToolError` where the agent could do something about it.",
        }
        .into(),
    }
}
