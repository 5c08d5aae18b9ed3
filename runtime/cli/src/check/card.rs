//! The server card, at each path where clients look for it.

use serde_json::Value;

use super::report::Report;
use super::schemas::is_word;
use crate::remote::session::Session;
use crate::remote::web::{Reply, Web};
use crate::remote::{WELL_KNOWN_CARDS, endpoints_of, is_local};

const SCHEMA: &str = "https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json";

pub async fn check(web: &Web, session: &Session<'_>, tools: &[Value], report: &mut Report) {
    let beside = format!("{}/server-card", session.endpoint.path().trim_end_matches('/'));
    let places = WELL_KNOWN_CARDS.map(|path| (&web.given, path));
    let mut first = None;
    let mut missing = Vec::new();
    for (base, path) in places.into_iter().chain([(&session.endpoint, beside.as_str())]) {
        // Some servers answer everything under their endpoint with a JSON-RPC error.
        let is_card = |reply: &Reply| reply.is_document() && reply.json["jsonrpc"].is_null();
        let Some(reply) = web.get(base, path).await.ok().filter(is_card) else {
            missing.push(path);
            continue;
        };
        let before = report.len();
        if reply.header("access-control-allow-origin") != "*" {
            let message = "browsers cannot read it; send Access-Control-Allow-Origin: *";
            report.fault("card/cors", path, message);
        }
        match &first {
            Some((_, card)) if *card == reply.json => {}
            Some((other, _)) => {
                report.fault("card/differs", path, format!("it differs from {other}"));
            }
            None => {
                mistakes(&reply.json).for_each(|it| report.fault("card/invalid", path, it));
                compare(&reply.json, path, session, tools, report);
                first = Some((path, reply.json));
            }
        }
        if report.len() == before {
            report.ok("card/found", path, "a card is there");
        }
    }
    if first.is_none() {
        let message = "there is none, so agents cannot find the server from the site";
        return report.fault("card/none", missing.join(", "), message);
    }
    for path in missing {
        report.advice("card/missing", path, "there is no card, and some clients look only here");
    }
}

fn mistakes(card: &Value) -> impl Iterator<Item = String> {
    let text = |key: &str| card[key].as_str().unwrap_or_default();
    let fits = |key, most| (1..=most).contains(&text(key).chars().count());
    let is_name = |(domain, name)| is_word(domain, ".-", 200) && is_word(name, "._-", 200);
    let is_range = text("version").contains(['^', '~', '*', '<', '>', ' ']);
    let rules = [
        (card["$schema"] == SCHEMA, "$schema", SCHEMA),
        (
            fits("name", 200) && text("name").split_once('/').is_some_and(is_name),
            "name",
            "like com.example/shop",
        ),
        (fits("version", 255) && !is_range, "version", "one version, such as 1.0.0"),
        (fits("description", 100), "description", "1 to 100 characters"),
        (card.get("title").is_none() || fits("title", 100), "title", "1 to 100 characters"),
    ];
    let broken = rules.into_iter().filter(|(kept, ..)| !kept);
    broken.map(|(_, key, wanted)| format!("`{key}` must be {wanted}"))
}

/// Whether the card tells the truth about the running server.
fn compare(card: &Value, path: &str, session: &Session<'_>, tools: &[Value], report: &mut Report) {
    let endpoint = &session.endpoint;
    let is_this = |url: &reqwest::Url| {
        // A local run may rightly name the public site.
        url.path().trim_end_matches('/') == endpoint.path().trim_end_matches('/')
            && (is_local(endpoint) || url.origin() == endpoint.origin())
    };
    if !endpoints_of(card).any(|url| is_this(&url)) {
        let message = format!("no streamable-http entry of its `remotes` names {endpoint}");
        report.fault("card/endpoint", path, message);
    }
    let meta = &session.greeting["_meta"]["io.modelcontextprotocol/serverInfo"];
    let info = session.greeting.get("serverInfo").unwrap_or(meta);
    for key in
        ["name", "version"].into_iter().filter(|key| info.is_object() && card[key] != info[key])
    {
        let message = format!("its {key} is {}, and the server says {}", card[key], info[key]);
        report.advice("card/identity", path, message);
    }
    let promised = card["_meta"]["dev.toolcast/tools"].as_array().into_iter().flatten();
    for name in promised.map(|tool| &tool["name"]) {
        if tools.iter().all(|tool| tool["name"] != *name) {
            report.fault(
                "card/tools",
                path,
                format!("it names the tool {name}, which is not listed"),
            );
        }
    }
}
