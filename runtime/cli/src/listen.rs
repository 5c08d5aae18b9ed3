//! The socket of `serve` and `relay`.

use tokio::net::TcpListener;

use crate::output::Failure;

/// The listener, and the origin at which it can be reached.
pub async fn listen(address: &str) -> Result<(TcpListener, String), Failure> {
    let failed = |error| Failure::usage(format!("cannot listen on {address}: {error}"));
    let listener = TcpListener::bind(address).await.map_err(failed)?;
    let origin = format!("http://{}", listener.local_addr().map_err(failed)?);
    Ok((listener, origin))
}
