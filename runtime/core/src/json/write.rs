//! Writes JSON that cannot fail to serialize.

use serde::Serialize;
use serde_json::{Map, Value};

pub(crate) fn put<T: Serialize + ?Sized>(out: &mut Vec<u8>, value: &T) {
    serde_json::to_writer(out, value).expect("it is plain JSON");
}

/// The members that are not null. Clients choke on a null where a field may be left out.
pub(crate) fn present(object: Value) -> Map<String, Value> {
    let Value::Object(mut members) = object else { return Map::new() };
    members.retain(|_, value| !value.is_null());
    members
}
