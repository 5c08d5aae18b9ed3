//! Identifiers that only this server can have handed out.

use std::borrow::Cow;
use std::fmt;
use std::marker::PhantomData;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::caller::Caller;
use super::error::ToolError;
use crate::host::{has_passed, unix_millis_in};
use crate::seal::Purpose;
use crate::shape::{Holds, Shape, ToolInput};

/// An id that can go out as a [`Handle`].
pub trait HandleId: Serialize + DeserializeOwned {
    /// What the id names, such as `"slot"`. A handle opens only as the kind that it was minted
    /// for, so give each type its own, and keep it for as long as its handles should last.
    const KIND: &'static str;
}

/// An id as an opaque string. Return one from a tool, and take it back as an argument.
///
/// ```
/// use serde::{Deserialize, Serialize};
/// use toolcast::{Handle, HandleId, Handles, ToolError, mcp_tool};
///
/// #[derive(Serialize, Deserialize)]
/// struct OrderId(u64);
///
/// impl HandleId for OrderId {
///     const KIND: &'static str = "order";
/// }
///
/// /// Find the person's latest order.
/// #[mcp_tool(read_only, signed_in)]
/// async fn latest_order(handles: Handles) -> Result<Handle<OrderId>, ToolError> {
///     handles.for_caller().mint(&OrderId(7))
/// }
///
/// /// Say where an order is.
/// #[mcp_tool(read_only, signed_in)]
/// async fn track_order(order: Handle<OrderId>, handles: Handles) -> Result<String, ToolError> {
///     let OrderId(id) = handles.open(&order)?;
///     Ok(format!("Order {id} is on its way."))
/// }
/// ```
#[derive(Serialize, Deserialize)]
#[serde(transparent, bound = "")]
pub struct Handle<T> {
    sealed: String,
    #[serde(skip)]
    id: PhantomData<fn() -> T>,
}

impl<T> Handle<T> {
    /// The handle as callers see it.
    pub fn as_str(&self) -> &str {
        &self.sealed
    }
}

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        Self { sealed: self.sealed.clone(), id: PhantomData }
    }
}

impl<T> fmt::Debug for Handle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Handle").field(&self.sealed).finish()
    }
}

impl<T> ToolInput for Handle<T> {
    const SHAPE: Shape = Shape::TEXT
        .doc("A handle from an earlier result, exactly as it came.")
        .holding(Holds::HANDLE);
}

impl<T> JsonSchema for Handle<T> {
    fn schema_name() -> Cow<'static, str> {
        "Handle".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({ "type": "string" })
    }
}

/// A context parameter that mints and opens [`Handle`]s.
#[derive(Clone, Debug)]
pub struct Handles {
    caller: Caller,
    personal: bool,
    lifetime: Option<Duration>,
}

/// What is sealed is JSON: `[id]`, or `[id, expiry]`, padded so that its length says little.
const PADDING: usize = 16;

impl Handles {
    pub(super) fn new(caller: Caller) -> Self {
        Self { caller, personal: false, lifetime: None }
    }

    /// Mints handles that only the signed-in caller can use.
    #[must_use]
    pub fn for_caller(&self) -> Self {
        Self { personal: true, ..self.clone() }
    }

    /// Mints handles that expire.
    #[must_use]
    pub fn lasting(&self, lifetime: Duration) -> Self {
        Self { lifetime: Some(lifetime), ..self.clone() }
    }

    /// The handle for an id. The same id gives the same handle, unless it has a lifetime.
    /// One that is minted for a caller in a tenant opens only in that tenant.
    pub fn mint<T: HandleId>(&self, id: &T) -> Result<Handle<T>, ToolError> {
        let owner = match self.caller.principal() {
            Some(principal) if self.personal => principal.own_seal(),
            Some(principal) => principal.tenant_seal(),
            None if self.personal => return Err(self.caller.must_sign_in()),
            None => String::new(),
        };
        let mut plain = match self.lifetime {
            Some(lifetime) => serde_json::to_vec(&(id, unix_millis_in(lifetime)))?,
            None => serde_json::to_vec(&(id,))?,
        };
        plain.resize(plain.len().next_multiple_of(PADDING), b' ');
        let sealer = &self.caller.provided().sealer;
        let sealed = sealer.seal(Purpose::HANDLE, &[T::KIND.as_bytes(), owner.as_bytes()], &plain);
        Ok(Handle { sealed, id: PhantomData })
    }

    /// The id in a handle. One that is forged, expired, of another kind or somebody else's is
    /// `NOT_FOUND`.
    pub fn open<T: HandleId>(&self, handle: &Handle<T>) -> Result<T, ToolError> {
        #[derive(Deserialize)]
        struct Sealed<T>(T, #[serde(default)] Option<u64>);

        let sealer = &self.caller.provided().sealer;
        let open = |owner: String| {
            sealer.open(Purpose::HANDLE, &[T::KIND.as_bytes(), owner.as_bytes()], &handle.sealed)
        };
        let principal = self.caller.principal();
        let tenant = principal.filter(|principal| principal.tenant().is_some());
        let plain = open(String::new())
            .or_else(|| open(tenant?.tenant_seal()))
            .or_else(|| open(principal?.own_seal()));
        match plain.and_then(|plain| serde_json::from_slice(&plain).ok()) {
            Some(Sealed(id, expiry)) if !expiry.is_some_and(has_passed) => Ok(id),
            _ => Err(ToolError::not_found(format!(
                "That {} handle is unknown or has expired. Look it up again, and pass the handle exactly as it comes.",
                T::KIND
            ))),
        }
    }
}
