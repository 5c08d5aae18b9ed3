//! Output schemas for the date and time types that schemars does not know.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::sync::Arc;

use schemars::JsonSchema;

use super::page::Page;
use super::reply::Reply;

/// A type that has no `JsonSchema`, and is serialized like one that has.
pub trait SentLike {
    type Like: JsonSchema;
}

macro_rules! sent_like {
    ($($(#[$condition:meta])? [$($generics:tt)*] $type:ty => $like:ty;)*) => {$(
        $(#[$condition])?
        impl<$($generics)*> SentLike for $type {
            type Like = $like;
        }
    )*};
}

sent_like! {
    #[cfg(feature = "jiff")] [] jiff::Timestamp => String;
    #[cfg(feature = "jiff")] [] jiff::civil::Date => String;
    #[cfg(feature = "jiff")] [] jiff::civil::Time => String;
    #[cfg(feature = "jiff")] [] jiff::civil::DateTime => String;
    #[cfg(feature = "time")] [] time::Date => String;
    #[cfg(feature = "time")] [] time::Time => String;
    #[cfg(feature = "time")] [] time::PrimitiveDateTime => String;
    #[cfg(feature = "time")] [] time::OffsetDateTime => String;
    [T: SentLike] Option<T> => Option<T::Like>;
    [T: SentLike] Box<T> => T::Like;
    [T: SentLike] Arc<T> => T::Like;
    [T: SentLike] Vec<T> => Vec<T::Like>;
    [T: SentLike] VecDeque<T> => Vec<T::Like>;
    [T: SentLike] BTreeSet<T> => Vec<T::Like>;
    [T: SentLike, S] HashSet<T, S> => Vec<T::Like>;
    [T: SentLike, const N: usize] [T; N] => Vec<T::Like>;
    [K, T: SentLike] BTreeMap<K, T> => BTreeMap<String, T::Like>;
    [K, T: SentLike, S] HashMap<K, T, S> => BTreeMap<String, T::Like>;
    [T: SentLike] Reply<T> => T::Like;
    [T: SentLike] Page<T> => Page<T::Like>;
}
