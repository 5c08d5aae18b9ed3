//! `check`. It sends only requests that list or describe, and never calls a tool.

mod advice;
mod card;
mod discovery;
mod eras;
mod report;
mod schemas;
mod transport;

use serde_json::json;

use self::report::{Level, Report};
use crate::output::{Exit, Failure, Output};
use crate::remote::web::Web;
use crate::remote::{self, Target};

#[derive(clap::Args)]
pub struct Arguments {
    #[command(flatten)]
    target: Target,
    /// Fail on advice too.
    #[arg(long)]
    strict: bool,
    /// Require the marker of a relay with this transport name [default name: site]
    #[arg(long, value_name = "NAME", num_args = 0..=1, require_equals = true, default_missing_value = "site")]
    relay: Option<String>,
}

pub async fn run(given: Arguments, output: Output) -> Result<Exit, Failure> {
    let web = Web::new(&given.target)?;
    let session = remote::connect(&web).await?;
    let endpoint = session.endpoint.clone();
    let mut report = Report::default();

    let tools = eras::check(&web, &session, &mut report).await;
    transport::check(&web, &session, &mut report).await;
    if let Some(name) = &given.relay {
        transport::check_relay(&session, name, &mut report).await;
    }
    card::check(&web, &session, &tools, &mut report).await;
    discovery::check(&web, &endpoint, &mut report).await;
    session.close().await;
    schemas::check(&tools, &mut report);
    advice::check(&tools, &mut report);

    let faults = report.count(Level::Fault);
    let advice = report.count(Level::Advice);
    let passed = faults == 0 && !(given.strict && advice > 0);
    let endpoint = endpoint.as_str();
    output.print(
        &json!({ "endpoint": endpoint, "passed": passed, "faults": faults, "advice": advice, "findings": report }),
        &format!("Checked {endpoint}\n\n{report}"),
    );
    Ok(if passed { Exit::Success } else { Exit::Failed })
}
