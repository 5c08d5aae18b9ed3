//! The ways in which a call ends.

use super::refusal::{Refusal, Remedy};
use crate::tool::ask::{Capability, Requests};
use crate::tool::error::ToolError;
use crate::tool::returns::Output;

pub(crate) type Ending = Result<Reply, Stop>;

pub(crate) enum Reply {
    Result(Output),
    /// The first half of the confirm step, as a JSON object.
    Confirm(Vec<u8>),
}

/// How a call ends when it gives no result.
pub(crate) enum Stop {
    Failed(Refusal),
    /// The client must answer these requests and call again with the state.
    Asks {
        requests: Requests,
        state: String,
    },
    /// The function would ask, but the client has not declared these.
    Lacks(Vec<Capability>, ToolError),
    /// The request's state is forged, expired or from another request.
    BadState,
}

impl Stop {
    pub fn is_limit(&self) -> bool {
        matches!(self, Self::Failed(Refusal { remedy: Remedy::Wait(_), .. }))
    }
}

impl From<ToolError> for Stop {
    fn from(error: ToolError) -> Self {
        Self::Failed(error.into())
    }
}

impl From<Refusal> for Stop {
    fn from(refusal: Refusal) -> Self {
        Self::Failed(refusal)
    }
}
