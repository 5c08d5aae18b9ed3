//! What reaches a request from outside it: changes, answers and cancellations, from this instance
//! or another. Nothing here knows the wire.

mod awaited;
mod bridge;
mod bus;
mod event;
mod history;
mod hub;
mod listeners;
mod sessions;

pub(crate) use self::awaited::Expected;
pub use self::bus::{Bus, Messages};
pub(crate) use self::event::{Address, Change, Event, SessionKey, Subject, Word};
pub(crate) use self::hub::Hub;
pub(crate) use self::listeners::{Interests, MAX_SUBSCRIPTIONS, News, Seat};
pub(crate) use self::sessions::MemorySessions;
pub use self::sessions::{SESSION_LIFETIME, SessionStore};
