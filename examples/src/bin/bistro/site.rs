//! The page that people see. It calls the tools' own functions, so the two cannot disagree.

use std::sync::Arc;

use askama::Template;
use axum::Router;
use axum::extract::{Query, State};
use axum::http::header::{CACHE_CONTROL, CONTENT_SECURITY_POLICY, CONTENT_TYPE};
use axum::http::{HeaderMap, StatusCode};
use axum::response::{Html, IntoResponse};
use axum::routing::{MethodRouter, get};
use jiff::civil::DateTime;
use serde::Deserialize;
use toolcast::{BoxError, FormError, FormTool, PageScript, Principal, Server};

use crate::bookings::free_sittings;
use crate::ledger::{Booking, Ledger};
use crate::menu::{Menu, search_menu};
use crate::session::Sessions;
use crate::visit::{Week, get_opening_hours, now};

struct Site {
    ledger: Ledger,
    sessions: Sessions,
    script: PageScript,
    search: FormTool,
}

pub fn router(server: &Server, ledger: Ledger, sessions: Sessions) -> Result<Router, FormError> {
    let search = FormTool::new(search_menu::TOOL)?.autosubmit()?;
    let site = Site { ledger, sessions, script: server.page_script(), search };
    Ok(Router::new()
        .route("/", get(home))
        .route("/style.css", asset("text/css", include_str!("web/style.css")))
        .route("/page.js", asset("text/javascript", include_str!("web/page.js")))
        .route("/pan.svg", asset("image/svg+xml", include_str!("web/pan.svg")))
        .route("/llms.txt", server.agent_access().route(include_str!("web/llms.txt")))
        .layer(server.link_layer())
        .with_state(Arc::new(site)))
}

fn asset(content_type: &'static str, text: &'static str) -> MethodRouter<Arc<Site>> {
    get(async move || ([(CONTENT_TYPE, content_type)], text))
}

#[derive(Deserialize)]
struct Search {
    #[serde(default)]
    query: String,
}

async fn home(
    State(site): State<Arc<Site>>,
    Query(Search { query }): Query<Search>,
    headers: HeaderMap,
) -> Result<impl IntoResponse, StatusCode> {
    let guest = site.sessions.guest(&headers);
    let rendered = tokio::task::spawn_blocking(move || site.render(&query, guest.as_ref())).await;
    let html = rendered.unwrap_or_else(|panic| Err(panic.into())).map_err(|error| {
        tracing::error!(error, "the page failed");
        StatusCode::INTERNAL_SERVER_ERROR
    })?;
    let policy = format!(
        "default-src 'none'; script-src 'self' {}; connect-src 'self'; style-src 'self'; \
         img-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
        PageScript::CSP_HASH
    );
    Ok(([(CONTENT_SECURITY_POLICY, policy)], [(CACHE_CONTROL, "private, no-cache")], Html(html)))
}

#[derive(Template)]
#[template(path = "bistro/web/page.html")]
struct Home<'a> {
    site: &'a Site,
    query: &'a str,
    menu: Menu,
    week: Week,
    free: Vec<DateTime>,
    guest: Option<&'a str>,
    bookings: Vec<Booking>,
}

impl Site {
    fn render(&self, query: &str, guest: Option<&Principal>) -> Result<String, BoxError> {
        let guest = guest.map(Principal::id);
        let bookings = guest.map(|guest| self.ledger.of_guest(guest, now())).transpose()?;
        let home = Home {
            site: self,
            query,
            menu: search_menu(query),
            week: get_opening_hours(),
            free: free_sittings(&self.ledger, now().date(), 2)?,
            guest,
            bookings: bookings.unwrap_or_default(),
        };
        Ok(home.render()?)
    }
}
