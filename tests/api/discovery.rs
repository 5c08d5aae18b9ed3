//! The card, and everything that points at it.

use axum::Router;
use axum::response::Html;
use axum::routing;
use serde_json::json;
use toolcast::{AgentAccess, FormTool, Server, mcp_tool, server_info, tools};

use crate::support::{assert_has, builder, get, request, server};

/// Shows the "menu" & <more>.
#[mcp_tool(read_only)]
async fn get_menu(
    /// A 'dish'.
    _dish: String,
) {
}

/// Orders.
#[mcp_tool(remote_only)]
async fn order() {}

/// Rates.
#[mcp_tool(signed_in)]
async fn rate() {}

fn public() -> Server {
    let info = server_info!(
        name = "com.example/shop",
        description = "A shop.",
        title = "Shop",
        version = "2.0.0",
        website_url = "https://shop.example"
    );
    Server::builder(info)
        .tools(tools![get_menu, order, rate])
        .base_url("https://shop.example")
        .build()
        .unwrap()
}

#[tokio::test]
async fn one_card_is_at_three_paths() {
    let app = public().router();
    for path in ["/.well-known/mcp-server-card", "/.well-known/mcp.json", "/api/mcp/server-card"] {
        let card = get(path)
            .header("host", "evil.example")
            .header("origin", "https://else.example")
            .to(&app)
            .await;
        assert_eq!(
            card.json,
            json!({
                "$schema": "https://static.modelcontextprotocol.io/schemas/v1/server-card.schema.json",
                "name": "com.example/shop", "version": "2.0.0", "description": "A shop.", "title": "Shop", "websiteUrl": "https://shop.example",
                "remotes": [{
                    "type": "streamable-http", "url": "https://shop.example/api/mcp",
                    "supportedProtocolVersions": ["2026-07-28", "2025-11-25", "2025-06-18", "2025-03-26", "2024-11-05"],
                }],
                "_meta": { "dev.toolcast/tools": [
                    { "name": "get_menu", "description": "Shows the \"menu\" & <more>.", "readOnly": true },
                    { "name": "order", "description": "Orders.", "readOnly": false },
                ] },
            })
        );
        assert_eq!(
            (card.header("access-control-allow-origin"), card.header("cache-control")),
            (Some("*"), Some("public, max-age=3600"))
        );
        let again = get(path)
            .header("if-none-match", &format!("\"other\", W/{}", card.header("etag").unwrap()))
            .to(&app)
            .await;
        assert_eq!(
            (again.status.as_u16(), &*again.text, again.header("etag")),
            (304, "", card.header("etag"))
        );
        let typed = get(path).header("accept", "application/mcp-server-card+json").to(&app).await;
        assert_eq!(typed.header("content-type"), Some("application/mcp-server-card+json"));
        assert_eq!(request("POST", path).to(&app).await.status, 405);
    }
    let local =
        get("/api/mcp/server-card").header("host", "127.0.0.1:4100").to(&server(tools![])).await;
    assert_eq!(local.json["remotes"][0]["url"], "http://127.0.0.1:4100/api/mcp");
}

#[tokio::test]
async fn the_catalogue_points_at_the_card() {
    let catalogue = get("/.well-known/ai-catalog.json").to(&public()).await;
    assert_eq!(catalogue.header("content-type"), Some("application/ai-catalog+json"));
    let entry = json!({ "identifier": "urn:air:example.com:mcp:shop", "type": "application/mcp-server-card+json", "url": "https://shop.example/api/mcp/server-card" });
    assert_eq!(catalogue.json, json!({ "specVersion": "1.0", "entries": [entry] }));
}

#[tokio::test]
async fn the_host_app_keeps_its_own_routes() {
    let second = builder(tools![]).path("/second").well_known(false).build().unwrap();
    let app = Router::new()
        .fallback(async || "the app's page")
        .merge(public().router())
        .merge(second.router());
    for probe in
        ["/.well-known/oauth-protected-resource", "/.well-known/oauth-protected-resource/api/mcp"]
    {
        assert_eq!(get(probe).to(&app).await.status, 404);
    }
    for path in [
        "/llms.txt",
        "/api/mcp/other",
        "/api/mcp-internal",
        "/api/mcp/tools/get_menu",
        "/.well-known/security.txt",
    ] {
        assert_eq!(get(path).to(&app).await.text, "the app's page");
    }
    assert_eq!(get("/second/server-card").to(&app).await.json["name"], "com.example/test");
    assert_eq!(get("/.well-known/mcp.json").to(&second).await.status, 404);
}

#[tokio::test]
async fn pages_get_a_link_beside_their_own() {
    let page = routing::get(async || ([("link", "</a.css>; rel=preload")], Html("page")));
    let layer = public().link_layer();
    let app = Router::new()
        .route("/", page)
        .route("/data", routing::get(async || "data"))
        .layer(layer.clone())
        .layer(layer);
    let links: Vec<_> = get("/").to(&app).await.headers.get_all("link").iter().cloned().collect();
    assert_eq!(
        links,
        [
            "</a.css>; rel=preload",
            r#"<https://shop.example/.well-known/mcp-server-card>; rel="service-desc""#
        ]
    );
    assert_eq!(get("/data").to(&app).await.header("link"), None);
}

#[tokio::test]
async fn llms_txt_gets_its_section_once() {
    let section = public().agent_access();
    let added = section.add_to("# Shop\n\n> Tea.\n\n\n");
    assert!(
        added.starts_with(
            "# Shop\n\n> Tea.\n\n## Agent access\n\n- [MCP endpoint](https://shop.example/api/mcp)"
        ),
        "{added}"
    );
    assert_has(&added, "(https://shop.example/.well-known/mcp-server-card)");
    assert_eq!(
        AgentAccess::new("https://shop.example/", "/api/mcp").add_to("# Shop\n\n> Tea."),
        added
    );
    assert_eq!(section.add_to("# Shop\r\n\r\n> Tea.\r\n"), added.replace('\n', "\r\n"));
    assert_eq!(section.clone().force(true).add_to(&added), added);
    let own = "See /.well-known/mcp.json.";
    assert_eq!(section.add_to(own), own);
    assert_has(section.clone().force(true).add_to(own), "## Agent access");
    assert_eq!(section.clone().force(false).add_to("# Shop"), "# Shop");
    let served = get("/llms.txt")
        .to(&Router::new().route("/llms.txt", section.route("# Shop\n\n> Tea.")))
        .await;
    assert_eq!(
        (&served.text, served.header("content-type")),
        (&added, Some("text/plain; charset=utf-8"))
    );
}

#[test]
fn text_in_attributes_stays_text() {
    let form = FormTool::new(get_menu::TOOL).unwrap();
    assert_eq!(
        form.to_string(),
        r#"toolname="get_menu" tooldescription="Shows the &quot;menu&quot; &amp; &lt;more&gt;.""#
    );
    assert_eq!(
        form.field("dish").unwrap(),
        r#"name="dish" toolparamdescription="A &#39;dish&#39;.""#
    );
    assert_has(form.field("dsh").unwrap_err().to_string(), r#"did you mean "dish"?"#);
    assert!(form.autosubmit().is_ok() && FormTool::new(rate::TOOL).unwrap().autosubmit().is_err());
    assert!(FormTool::new(order::TOOL).is_err());
    let tag = public().page_script().header("x-csrf", "\"></script>").to_string();
    assert_eq!(tag.matches("</script>").count(), 1);
}
