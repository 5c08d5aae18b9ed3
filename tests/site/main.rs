//! The ready-made site tools and the console, through the public API.

mod console;
mod files;
mod inquiries;
#[path = "../api/support.rs"]
#[allow(dead_code, reason = "the other tests use the rest")]
mod support;
mod tools;

use std::fs;

use tempfile::TempDir;
use toolcast::site::{Site, SiteError, SiteFiles};
use toolcast::{Client, Registry, Server};

const SAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/site/site.toml");

/// Writes these files into a new folder, and loads its `site.toml`.
fn load(files: &[(&str, impl AsRef<[u8]>)]) -> Result<SiteFiles, SiteError> {
    let folder = TempDir::new().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }
    SiteFiles::load(folder.path().join("site.toml"))
}

async fn serve(site: Site) -> Server {
    site.add_to(support::builder(Registry::default())).await.unwrap().build().unwrap()
}

async fn names(client: &Client) -> Vec<String> {
    client.list_tools().await.iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
}
