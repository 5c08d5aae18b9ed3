//! The pointers from a site to its server.

use reqwest::Url;

use super::report::Report;
use crate::remote::web::{Reply, Web};
use crate::remote::{CATALOG, cards_of, is_local};

pub async fn check(web: &Web, endpoint: &Url, report: &mut Report) {
    let get = async |path| web.get(&web.given, path).await.ok();

    match get(CATALOG).await.filter(Reply::is_document) {
        None => report.advice("discovery/catalog", CATALOG, "there is none to point at the card"),
        Some(catalog) => match cards_of(&catalog.json).next() {
            None => report.fault("discovery/catalog", CATALOG, "it names no server card"),
            Some(card) if leads_to_card(web, &catalog.url, card).await => {
                report.ok("discovery/catalog", CATALOG, "it points at the card");
            }
            Some(card) => {
                report.fault("discovery/catalog", CATALOG, format!("no card is at {card}"));
            }
        },
    }

    let mut linked = false;
    if let Some(home) = get("/").await {
        for target in described_by(&home) {
            linked = linked || leads_to_card(web, &home.url, target).await;
        }
    }
    if linked {
        report.ok("discovery/link", "Link header", "the home page points at the card");
    } else {
        let message = r#"the home page has no rel="service-desc" link that leads to the card"#;
        report.advice("discovery/link", "Link header", message);
    }

    let names_server = |text: &str| text.contains("server-card") || text.contains(endpoint.path());
    match get("/llms.txt").await.filter(Reply::is_document) {
        None => report.advice("discovery/llms-txt", "/llms.txt", "there is none"),
        Some(file) if names_server(&file.text) => {
            report.ok("discovery/llms-txt", "/llms.txt", "it names the server");
        }
        Some(_) => {
            report.advice("discovery/llms-txt", "/llms.txt", "it names neither endpoint nor card");
        }
    }

    let metadata = "/.well-known/oauth-protected-resource";
    for path in [metadata.into(), format!("{metadata}{}", endpoint.path().trim_end_matches('/'))] {
        let reply = web.get(endpoint, &path).await;
        if reply.is_ok_and(|reply| reply.status.is_success() && !reply.json["resource"].is_string())
        {
            let message = "clients take this page for a broken sign-in; answer 404";
            report.fault("discovery/oauth-probe", path, message);
        }
    }
}

/// The targets of a page's `rel="service-desc"` links.
fn described_by(page: &Reply) -> impl Iterator<Item = &str> {
    let values = page.headers.get_all("link").into_iter().filter_map(|value| value.to_str().ok());
    let links = values.flat_map(|value| value.split('<')).filter_map(|link| link.split_once('>'));
    links.filter(|(_, rest)| rest.contains("service-desc")).map(|(target, _)| target).take(10)
}

async fn leads_to_card(web: &Web, base: &Url, target: &str) -> bool {
    let Ok(url) = base.join(target) else { return false };
    // A local run of a public site is judged by what it serves itself.
    let place = if is_local(base) && !is_local(&url) { url.path() } else { url.as_str() };
    let reply = web.get(base, place).await;
    reply.is_ok_and(|reply| reply.is_document() && reply.json["name"].is_string())
}
