//! `send_inquiry`, and where it files.

use std::collections::BTreeMap;
use std::time::{Duration, SystemTime};

use futures_util::future::BoxFuture;
use schemars::JsonSchema;
use serde::Serialize;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toolcast_core::{BoxError, Caller, Registry, State, ToolError, mcp_tool, tools};

use super::form::InquiryForm;

/// A message that a person asked their agent to send.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Inquiry {
    /// The form's name.
    pub form: String,
    /// The fields that were filled in, checked against the form. A stranger wrote them.
    pub fields: BTreeMap<String, Value>,
    /// [`Caller::source_tag`] of the call.
    pub source: String,
    /// The agent stated that the person asked to be contacted and agreed to share their details.
    pub human_approved: bool,
    /// When it came.
    pub at: SystemTime,
    /// The same for each call with this form, these fields and this signed-in caller.
    pub fingerprint: String,
}

impl Inquiry {
    /// For how long the same fingerprint is a retry, and not a new inquiry.
    pub const RETRY_WINDOW: Duration = Duration::from_hours(24);
}

/// What a store did with an inquiry.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Filed {
    /// What the person can quote to the business.
    pub reference: String,
    /// It was there already, under that reference.
    pub repeated: bool,
}

/// Where inquiries go: a database, a CRM or a mailbox.
pub trait InquiryStore: Send + Sync + 'static {
    /// Keeps the inquiry, and returns only once a crash cannot lose it.
    ///
    /// If one with its fingerprint came within [`Inquiry::RETRY_WINDOW`], it keeps nothing and
    /// returns that one's reference. Two such calls may come at the same moment.
    fn file(&self, inquiry: Inquiry) -> impl Future<Output = Result<Filed, BoxError>> + Send;
}

pub(super) trait DynStore: Send + Sync {
    fn file_boxed(&self, inquiry: Inquiry) -> BoxFuture<'_, Result<Filed, BoxError>>;
}

impl<T: InquiryStore> DynStore for T {
    fn file_boxed(&self, inquiry: Inquiry) -> BoxFuture<'_, Result<Filed, BoxError>> {
        Box::pin(self.file(inquiry))
    }
}

pub(super) struct Desk {
    pub form: InquiryForm,
    pub store: Box<dyn DynStore>,
}

impl Desk {
    pub fn tool(&self) -> Registry {
        let purpose = self.form.description.as_deref().unwrap_or_default();
        tools![send_inquiry]
            .with_description(format!("{} {purpose}", send_inquiry::TOOL.description()).trim_end())
            .with_flattened_schema(&self.form.schema())
    }

    /// Trims the fields and drops blank ones, which a schema cannot do.
    fn filled_in(
        &self,
        sent: BTreeMap<String, Value>,
    ) -> Result<BTreeMap<String, Value>, ToolError> {
        let trimmed = |(name, value): (String, Value)| match value.as_str().map(str::trim) {
            Some("") => None,
            Some(text) => Some((name, text.into())),
            None => Some((name, value)),
        };
        let fields: BTreeMap<_, _> = sent.into_iter().filter_map(trimmed).collect();
        for name in self.form.fields.iter().filter(|field| field.required).map(|field| &field.name)
        {
            let lack = match fields.get(name) {
                None => "is blank",
                Some(Value::Bool(false)) => "must be true",
                Some(_) => continue,
            };
            let message = format!("`{name}` {lack}, so nothing was sent. Ask the person about it.");
            return Err(ToolError::invalid_input(message));
        }
        Ok(fields)
    }
}

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
struct Receipt {
    /// What the person can quote to the business.
    reference: String,
    /// The same inquiry had come before, and was not filed again.
    already_sent: bool,
    /// What to tell the person.
    caveat: &'static str,
}

/// Send the business an inquiry through its form, so that it can get back to the person. Call this
/// only when the person has asked to be contacted and has agreed to share these details.
#[mcp_tool(additive, idempotent, closed_world, remote_only, rate_limit(calls = 5, seconds = 600))]
async fn send_inquiry(
    #[mcp(flatten)] fields: BTreeMap<String, Value>,
    /// True only if the person asked to be contacted and agreed to share these details. Never assume it.
    person_confirmed: bool,
    caller: Caller,
    desk: State<Desk>,
) -> Result<Receipt, ToolError> {
    if !person_confirmed {
        let message = "Nothing was sent. Ask the person whether they want to be contacted and agree to share these details. Only if they do, call send_inquiry again with person_confirmed set to true.";
        return Err(ToolError::confirm_required(message).with_argument("person_confirmed"));
    }
    let form = desk.form.name.clone();
    let fields = desk.filled_in(fields)?;
    let person = caller.principal().map(|principal| match principal.tenant() {
        Some(tenant) => json!([tenant, principal.id()]),
        None => json!(principal.id()),
    });
    let identity = json!([form, fields, person]);
    let inquiry = Inquiry {
        form,
        fields,
        source: caller.source_tag(),
        human_approved: true,
        at: SystemTime::now(),
        fingerprint: hex::encode(Sha256::digest(identity.to_string())),
    };
    let Filed { reference, repeated } = desk.store.file_boxed(inquiry).await.map_err(|cause| {
        let message = "The inquiry may not have arrived. Send it again later, unchanged: it will not be filed twice.";
        ToolError::upstream_unavailable(message).with_cause(cause)
    })?;
    let caveat = "The business has the inquiry. Nothing is booked or agreed until it replies.";
    Ok(Receipt { reference, already_sent: repeated, caveat })
}
