//! What the fuzz targets share. libFuzzer aborts on any panic, also one that the server would mask.

#[path = "../../api/corpus.rs"]
pub mod corpus;

use std::sync::LazyLock;

use http_body_util::{BodyExt, Full};
use toolcast::{Registry, Server, ServerBuilder, server_info};
use tower_service::Service;

pub fn builder(registry: Registry) -> ServerBuilder {
    let info = server_info!(name = "com.example/fuzz", description = "A target.");
    Server::builder(info)
        .tools(registry)
        .rate_limit(None)
        .secret("5e2d9b7a1c4f8e3d6a0b9c8d7e6f5a4b")
}

pub fn block_on<F: Future>(future: F) -> F::Output {
    static RUNTIME: LazyLock<tokio::runtime::Runtime> = LazyLock::new(|| {
        tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap()
    });
    RUNTIME.block_on(future)
}

/// The status and the body of the reply to a POST.
pub fn post(server: &Server, request: http::request::Builder, body: &[u8]) -> (u16, Vec<u8>) {
    let request = request.method("POST").uri("/api/mcp").header("content-type", "application/json");
    let Ok(request) = request.body(Full::from(body.to_vec())) else { return (202, Vec::new()) };
    block_on(async {
        let response = server.clone().call(request).await.unwrap();
        (response.status().as_u16(), response.collect().await.unwrap().to_bytes().into())
    })
}
