//! `serve`.

use std::fs;
use std::path::PathBuf;

use axum::response::Html;
use axum::routing::get;
use serde_json::json;
use toolcast_console::Console;
use toolcast_core::{Server, shutdown_signal};
use toolcast_site::{Site, SiteFiles, SqliteInquiries};

use crate::listen::listen;
use crate::output::{Exit, Failure, Output};
use crate::relay;

const ENDPOINT: &str = "/api/mcp";

#[derive(clap::Args)]
pub struct Arguments {
    /// The site's content.
    #[arg(default_value = "site.toml")]
    file: PathBuf,
    /// Where to listen.
    #[arg(long, value_name = "ADDRESS", default_value = "127.0.0.1:3000")]
    listen: String,
    /// The public URL at which this server is reached. Without it, only loopback hosts are answered.
    #[arg(long, value_name = "URL")]
    base_url: Option<String>,
    /// Another origin whose pages may call. Repeat it for more.
    #[arg(long, value_name = "ORIGIN")]
    allow_origin: Vec<String>,
    /// An address or range whose X-Forwarded-For is believed. Repeat it for more.
    #[arg(long, value_name = "RANGE", default_values = ["127.0.0.0/8", "::1"])]
    trusted_proxy: Vec<String>,
    /// Take calls only through `toolcast relay`, which has this transport name.
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "site")]
    behind_relay: Option<String>,
    /// The folder for inquiries.sqlite and calls.sqlite [default: .toolcast beside the file]
    #[arg(long, value_name = "FOLDER")]
    data: Option<PathBuf>,
    /// The console's port, on 127.0.0.1.
    #[arg(long, value_name = "PORT", default_value_t = 3001)]
    console_port: u16,
    /// Serve no console, and record no calls.
    #[arg(long, conflicts_with = "console_port")]
    no_console: bool,
    /// Only check the files, and print what was read.
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(given: Arguments, output: Output) -> Result<Exit, Failure> {
    let files = SiteFiles::load(&given.file).map_err(Failure::usage)?;
    if given.dry_run {
        let read = json!(files);
        output.print(&read, &format!("{read:#}"));
        return Ok(Exit::Success);
    }
    let (listener, origin) = listen(&given.listen).await?;
    if given.base_url.is_none() && !listener.local_addr().is_ok_and(|at| at.ip().is_loopback()) {
        tracing::warn!("without --base-url, only requests for a loopback host are answered");
    }

    let data = given.data.unwrap_or_else(|| given.file.with_file_name(".toolcast"));
    let unmade =
        |error| Failure::usage(format!("{}: {error}; choose a folder with --data", data.display()));
    fs::create_dir_all(&data).map_err(unmade)?;
    let inquiries = SqliteInquiries::open(data.join("inquiries.sqlite")).map_err(Failure::usage)?;
    let console = (!given.no_console).then(|| Console::open(data.join("calls.sqlite")));
    let console = console.transpose().map_err(Failure::usage)?;

    let mut builder = Server::builder(files.server_info())
        .path(ENDPOINT)
        .allowed_origins(given.allow_origin)
        .trusted_proxies(given.trusted_proxy);
    if let Some(url) = &given.base_url {
        builder = builder.base_url(url);
    }
    if let Some(name) = &given.behind_relay {
        builder = builder.behind_relay(relay::transport(name)?);
    }
    if let Some(console) = &console {
        builder = builder.on_tool_call(console.recorder());
    }
    let introduction = introduction(&files);
    let llms_txt = files.llms_txt();
    let builder = Site::new(files).inquiries(inquiries.clone()).add_to(builder).await;
    let server = builder.map_err(Failure::usage)?.build().map_err(Failure::usage)?;

    let script = server.page_script().to_string();
    let app = server
        .router()
        .route("/", get(Html(home_page(&introduction, &script))))
        .route("/llms.txt", server.agent_access().route(&llms_txt))
        .layer(server.link_layer());
    let console = match console {
        Some(console) => {
            let spawned = console.inquiries(inquiries).spawn(&server, given.console_port).await;
            Some(spawned.map_err(Failure::usage)?.url())
        }
        None => None,
    };

    let tools = server.client().list_tools().await;
    let tools: Vec<_> = tools.iter().filter_map(|tool| tool["name"].as_str()).collect();
    let endpoint = format!("{origin}{ENDPOINT}");
    let text = format!(
        "Endpoint  {endpoint}\nConsole   {}\nTools     {}\nData      {}\nIn pages  {script}",
        console.as_deref().unwrap_or("off"),
        tools.join(", "),
        data.display(),
    );
    let data = data.to_string_lossy();
    let started = json!({ "endpoint": endpoint, "console": console, "tools": tools, "data": data, "pageScript": script });
    output.print(&started, &text);
    server.serve_app(listener, app, shutdown_signal()).await;
    Ok(Exit::Success)
}

fn introduction(files: &SiteFiles) -> String {
    let (name, description) = files.introduction();
    let [name, description] =
        [name, description].map(|it| it.replace('&', "&amp;").replace('<', "&lt;"));
    format!("<title>{name}</title>\n<h1>{name}</h1>\n<p>{description}</p>")
}

/// A page to try the in-page tools on, before the script is in the site's own.
fn home_page(introduction: &str, script: &str) -> String {
    format!(
        r#"<!doctype html>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style>html {{ color-scheme: light dark; font: 17px/1.6 system-ui; max-width: 36em; margin: 10vh auto; padding: 1em }}</style>
{introduction}
<p>AI agents can use this site's tools: see its <a href="llms.txt">llms.txt</a> and <a href=".well-known/mcp-server-card">server card</a>.</p>
{script}
"#
    )
}
