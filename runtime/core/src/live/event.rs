//! What instances tell each other. During a deploy two releases share a bus, so an event that
//! cannot be read is passed over.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Event {
    /// With a tenant, it is for that tenant's callers alone.
    Changed {
        change: Change,
        tenant: Option<String>,
    },
    /// Events may have been lost.
    Gap,
    Subscribed {
        session: SessionKey,
        uri: Arc<str>,
    },
    Unsubscribed {
        session: SessionKey,
        uri: Arc<str>,
    },
    /// A session has a new stream, which takes the place of those that were opened before it.
    Opened {
        session: SessionKey,
        at: Stamp,
    },
    Said {
        to: Address,
        word: Word,
    },
}

/// Milliseconds since 1970, and a number that settles a tie.
pub(super) type Stamp = (u64, u64);

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) enum Change {
    Tools,
    Prompts,
    Resources,
    Resource(Arc<str>),
}

impl Change {
    pub const LISTS: [Self; 3] = [Self::Tools, Self::Prompts, Self::Resources];
}

/// A session's random bits and its principal. Whoever lacks either has another session.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub(crate) struct SessionKey {
    pub secret: u128,
    pub owner: String,
}

impl fmt::Display for SessionKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:032x}{}", self.secret, self.owner)
    }
}

/// Something in a session that waits for word from its client.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Address {
    pub session: SessionKey,
    pub subject: Subject,
}

/// The client numbers its requests, and the server its questions.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Subject {
    /// With its id as canonical JSON.
    Request(Vec<u8>),
    Question(String),
}

/// What a client says of a request or a question.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Word {
    Cancelled,
    /// A result, as JSON text.
    Answer(String),
    /// It does not know the question's method.
    Unsupported,
    Error,
}
