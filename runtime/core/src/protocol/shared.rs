//! What all messages of a server share.

use super::greeting::Greeting;
use crate::call::Engine;

pub(crate) struct Protocol {
    pub engine: Engine,
    pub greeting: Greeting,
    pub settings: Settings,
}

pub(crate) struct Settings {
    pub max_message_bytes: usize,
    pub max_depth: usize,
    pub strict_headers: bool,
    pub pretty_text: bool,
}
