//! What makes a tool easy for a model to choose and to call. These are rules of thumb, for English.

use serde_json::Value;

use super::report::Report;

const READS: &str = "browse check compare count describe estimate explain fetch find get inspect \
    list look lookup preview query read search show view";
const DESTROYS: &str =
    "cancel clear delete destroy drop erase overwrite purge remove reset revoke wipe";
const WRITES: &str = "add apply approve archive assign book buy change close confirm create deploy \
    disable edit enable file insert invite mark merge modify move order pay place post publish put \
    refund register reject rename replace reply request reschedule reserve restore save schedule \
    send set share sign submit subscribe transfer unsubscribe update upload write";
const OTHER_VERBS: &str = "analyze ask build calculate call choose compute convert copy download \
    evaluate execute export extract filter format generate import join load open parse ping quote \
    recommend render report resolve run select sort start stop suggest summarize sync test track \
    translate validate verify watch";
const OCCASIONS: [&str; 10] =
    ["when", "whenever", "before", "after", "once", "if", "first", "call", "use", "useful"];

// Chrome's suggestions for in-page tools.
const NAME_CHARS: usize = 30;
const DESCRIPTION_CHARS: usize = 500;
const PARAMETER_CHARS: usize = 150;
// The whole list is in the model's context on every turn.
const TOOLS: usize = 40;
const LIST_CHARS: usize = 40_000;

pub fn check(tools: &[Value], report: &mut Report) {
    let before = report.len();
    for tool in tools {
        let name = tool["name"].as_str().unwrap_or_default();
        definition(tool, name, report);
        for (key, schema) in tool["inputSchema"]["properties"].as_object().into_iter().flatten() {
            parameter(schema, &format!("{name}.{key}"), report);
        }
    }
    let read =
        tools.iter().flat_map(|tool| [&tool["name"], &tool["description"], &tool["inputSchema"]]);
    let size: usize = read.map(|part| part.to_string().chars().count()).sum();
    let subject = format!("a list of {} in {size} characters", tools.len());
    if tools.is_empty() {
        report.advice("tools/none", "tools/list", "no tool is listed");
    } else if tools.len() > TOOLS || size > LIST_CHARS {
        let message = format!(
            "a model reads all of it on each turn; aim for {TOOLS} tools and {LIST_CHARS} characters at most"
        );
        report.advice("tools/list-size", subject, message);
    } else if report.len() == before {
        report.ok("tools/written-well", subject, "names, descriptions and hints are in order");
    }
}

fn definition(tool: &Value, name: &str, report: &mut Report) {
    let description = tool["description"].as_str().unwrap_or_default();
    let hints = &tool["annotations"];
    let first_word = name.chars().enumerate().take_while(|(at, c)| c.is_lowercase() || *at == 0);
    let verb = first_word.map(|(_, c)| c.to_ascii_lowercase()).collect::<String>();
    let is_in = |verbs: &str| verbs.split(' ').any(|known| known == verb);
    let is_snake = name.chars().all(|c| matches!(c, 'a'..='z' | '0'..='9' | '_'));
    let mut words = description.split(|c: char| !c.is_alphabetic());
    let says_when = words.any(|word| OCCASIONS.iter().any(|it| word.eq_ignore_ascii_case(it)));
    let read_only = hints["readOnlyHint"] == true;
    let rules = [
        (!is_snake, "tools/snake-case", "write the name in snake_case"),
        (
            ![READS, DESTROYS, WRITES, OTHER_VERBS].into_iter().any(is_in),
            "tools/verb",
            "begin the name with a common verb, as in search_products",
        ),
        (name.len() > NAME_CHARS, "tools/name-size", "keep the name within 30 characters"),
        (
            !says_when,
            "tools/when",
            "say in the description when to call it, as in \"Call this before …\"",
        ),
        (
            description.chars().count() > DESCRIPTION_CHARS,
            "tools/description-size",
            "keep the description within 500 characters",
        ),
        (
            is_in(READS) && !read_only,
            "tools/hints",
            "its name says that it only reads; if so, set readOnlyHint, so that hosts need not ask",
        ),
        (
            (is_in(WRITES) || is_in(DESTROYS)) && read_only,
            "tools/hints",
            "its name says that it writes, and readOnlyHint lets hosts run it unasked",
        ),
        (
            is_in(DESTROYS) && !read_only && hints["destructiveHint"] == false,
            "tools/hints",
            "its name says that it destroys, and destructiveHint says that it does not",
        ),
        (
            read_only && hints["destructiveHint"] == true,
            "tools/hints",
            "it claims to be both read-only and destructive",
        ),
    ];
    for (_, rule, message) in rules.into_iter().filter(|(broken, ..)| *broken) {
        report.advice(rule, name, message);
    }
}

fn parameter(schema: &Value, at: &str, report: &mut Report) {
    let description = schema["description"].as_str().unwrap_or_default().trim();
    let default = schema.get("default").filter(|it| !it.is_null());
    let states_default =
        default.is_none_or(|it| description.contains(it.to_string().trim_matches('"')));
    let states_maximum =
        schema.get("maximum").is_none() || description.contains(|c: char| c.is_ascii_digit());
    // Such a bound is the type's own, and says nothing to a model.
    let is_type_bound = schema["maximum"]
        .as_u64()
        .is_some_and(|it| it >= 127 && it.trailing_ones() == it.count_ones());
    if description.is_empty() {
        report.advice("tools/parameter-description", at, "describe this parameter");
    } else if description.chars().count() > PARAMETER_CHARS {
        report.advice("tools/parameter-size", at, "keep its description within 150 characters");
    } else if !states_default || !(states_maximum || is_type_bound) {
        let message =
            "state its limits and default in the description, since some clients strip them";
        report.advice("tools/parameter-limits", at, message);
    }
}
