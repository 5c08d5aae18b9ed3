//! One page that shows which agents called which tools, and lets you try each tool.
//!
//! ```no_run
//! use toolcast::console::Console;
//! use toolcast::{Server, server_info};
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let console = Console::open("calls.sqlite")?;
//! let info = server_info!(name = "com.example/shop", description = "A small shop.");
//! let server = Server::builder(info).on_tool_call(console.recorder()).build()?;
//! console.spawn(&server, 3001).await?; // prints its URL to stderr
//! server.serve("0.0.0.0:3000").await?;
//! # Ok(()) }
//! ```

mod activity;
mod advice;
mod guard;
mod records;
mod routes;
mod settings;

use std::net::{Ipv4Addr, SocketAddr};
use std::ops::Deref;
use std::time::Duration;
use std::{fmt, io};

use tokio::net::TcpListener;
use toolcast_core::Server;

pub use self::settings::Console;

impl Console {
    /// Serves the console at this port of 127.0.0.1 for as long as the runtime lives. Port 0 takes
    /// a free one. Its URL has a new token each time, and is printed to stderr.
    pub async fn spawn(self, server: &Server, port: u16) -> io::Result<ConsoleAddress> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await.map_err(|error| {
            io::Error::new(error.kind(), format!("the console cannot use port {port}: {error}"))
        })?;
        let mut token = [0; 24];
        getrandom::fill(&mut token).map_err(|error| io::Error::other(error.to_string()))?;
        let address = ConsoleAddress { socket: listener.local_addr()?, token: hex::encode(token) };
        let records = self.records.clone();
        let retention = self.retention;
        let server = server.clone();
        records.expire(retention).await.map_err(io::Error::other)?;
        // The server is never shut down from here: this is its upkeep, which has no end.
        let upkeep = async move {
            loop {
                tokio::time::sleep(Duration::from_mins(1)).await;
                if let Err(error) = records.expire(retention).await {
                    tracing::warn!(%error, "old call records were not deleted");
                }
            }
        };
        let app = routes::router(self, server.clone(), &address.token);
        tokio::spawn(async move { server.serve_app(listener, app, upkeep).await });
        eprintln!("The console is at {}", address.url());
        Ok(address)
    }
}

/// Where a console is served. It derefs to its socket's address, and displays as what follows
/// `http://` in its URL.
#[derive(Clone, Debug)]
pub struct ConsoleAddress {
    socket: SocketAddr,
    token: String,
}

impl ConsoleAddress {
    /// The URL to open. Whoever has it can call the server's tools.
    pub fn url(&self) -> String {
        format!("http://{self}")
    }

    /// The token alone, which a script sends in the header `toolcast-console`.
    pub fn token(&self) -> &str {
        &self.token
    }
}

impl Deref for ConsoleAddress {
    type Target = SocketAddr;

    fn deref(&self) -> &SocketAddr {
        &self.socket
    }
}

impl fmt::Display for ConsoleAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/?token={}", self.socket, self.token)
    }
}
