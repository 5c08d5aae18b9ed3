//! The tape, and views of it.

use std::borrow::Cow;
use std::collections::HashSet;

use serde::{Serialize, Serializer};

/// One value. The contents of an array or object follow it, a key before each member.
#[derive(Clone, Debug)]
pub(crate) enum Node<'a> {
    Null,
    /// A null that the validator found to be meant as `Some(None)`.
    Cleared,
    /// Stands for a key that was left out, where serde insists on one. It is read as null.
    Absent,
    Bool(bool),
    Negative(i64),
    Unsigned(u64),
    Float(f64),
    Text(Cow<'a, str>),
    Array(Extent),
    Object(Extent),
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Extent {
    /// Items or members.
    pub len: usize,
    /// Nodes that follow, at any depth.
    nodes: usize,
}

impl Node<'_> {
    /// The node of a whole number, if it fits in 64 bits.
    pub fn integer(value: i128) -> Option<Self> {
        let unsigned = u64::try_from(value).map(Node::Unsigned);
        unsigned.or_else(|_| value.try_into().map(Node::Negative)).ok()
    }

    pub fn into_owned<'any>(self) -> Node<'any> {
        match self {
            Self::Null => Node::Null,
            Self::Cleared => Node::Cleared,
            Self::Absent => Node::Absent,
            Self::Bool(value) => Node::Bool(value),
            Self::Negative(value) => Node::Negative(value),
            Self::Unsigned(value) => Node::Unsigned(value),
            Self::Float(value) => Node::Float(value),
            Self::Text(text) => Node::Text(text.into_owned().into()),
            Self::Array(extent) => Node::Array(extent),
            Self::Object(extent) => Node::Object(extent),
        }
    }
}

/// The nodes of one document, in the order of its text.
#[derive(Debug, Default)]
pub(crate) struct Tape<'a>(pub Vec<Node<'a>>);

impl<'a> Tape<'a> {
    /// An object with these members.
    pub fn object(members: impl Iterator<Item = (&'a str, Json<'a>)>) -> Self {
        let mut tape = Self::default();
        let start = tape.open();
        let mut len = 0;
        for (key, value) in members {
            tape.push_text(key);
            tape.push_value(value);
            len += 1;
        }
        tape.close(start, Node::Object, len);
        tape
    }

    pub fn into_owned<'any>(self) -> Tape<'any> {
        Tape(self.0.into_iter().map(Node::into_owned).collect())
    }

    pub fn root(&self) -> Json<'_> {
        Json(&self.0)
    }

    /// The value that was written last, from `start` on.
    pub fn since(&self, start: usize) -> Json<'_> {
        Json(&self.0[start..])
    }

    #[inline]
    pub fn push(&mut self, node: Node<'a>) {
        self.0.push(node);
    }

    #[inline]
    pub fn push_text(&mut self, text: &'a str) {
        self.push(Node::Text(Cow::Borrowed(text)));
    }

    /// Copies a value, and borrows its strings.
    pub fn push_value(&mut self, value: Json<'a>) {
        self.0.extend(value.0.iter().map(|node| match node {
            Node::Text(text) => Node::Text(Cow::Borrowed(&**text)),
            other => other.clone(),
        }));
    }

    /// Keeps a place for a container, whose extent is known only when it closes.
    #[inline]
    pub fn open(&mut self) -> usize {
        self.push(Node::Null);
        self.0.len() - 1
    }

    #[inline]
    pub fn close(&mut self, start: usize, container: impl FnOnce(Extent) -> Node<'a>, len: usize) {
        self.0[start] = container(Extent { len, nodes: self.0.len() - start - 1 });
    }
}

/// A view of one value on a tape.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a>(&'a [Node<'a>]);

impl<'a> Json<'a> {
    pub(crate) const NULL: Json<'static> = Json(&[Node::Null]);
    pub(crate) const EMPTY_OBJECT: Json<'static> =
        Json(&[Node::Object(Extent { len: 0, nodes: 0 })]);

    /// The view of a node that is not a container.
    pub(crate) fn scalar(node: &'a Node<'a>) -> Self {
        Self(std::slice::from_ref(node))
    }

    #[inline]
    pub(crate) fn node(self) -> &'a Node<'a> {
        &self.0[0]
    }

    /// How many nodes the value takes.
    pub(crate) fn size(self) -> usize {
        self.0.len()
    }

    /// How many items or members the value has.
    pub(crate) fn len(self) -> usize {
        if let Node::Array(extent) | Node::Object(extent) = self.node() { extent.len } else { 0 }
    }

    /// How many bytes the strings within the value take.
    pub(crate) fn text_len(self) -> usize {
        self.0.iter().map(|node| if let Node::Text(text) = node { text.len() } else { 0 }).sum()
    }

    /// Each node of the value, at any depth.
    pub(crate) fn nodes(self) -> impl Iterator<Item = &'a Node<'a>> {
        self.0.iter()
    }

    /// Whether the value is null, or has one at any depth.
    pub(crate) fn holds_null(self) -> bool {
        self.0.iter().any(|node| matches!(node, Node::Null))
    }

    pub(crate) fn is_null(self) -> bool {
        matches!(self.node(), Node::Null | Node::Cleared | Node::Absent)
    }

    /// Whether the value can be a request's id or a progress token. Both are kept and sent back,
    /// outside any budget.
    pub(crate) fn is_identifier(self) -> bool {
        self.as_str().is_some_and(|text| text.len() <= 256) || self.as_integer().is_some()
    }

    pub(crate) fn is_object(self) -> bool {
        matches!(self.node(), Node::Object(_))
    }

    #[inline]
    pub(crate) fn as_str(self) -> Option<&'a str> {
        match self.node() {
            Node::Text(text) => Some(text),
            _ => None,
        }
    }

    /// The number, if it is whole. JSON Schema counts `3.0` as an integer, but a float beyond
    /// 2^53 may have been rounded on its way here.
    #[expect(clippy::cast_possible_truncation, reason = "the guard makes the cast exact")]
    pub(crate) fn as_integer(self) -> Option<i128> {
        const EXACT_BELOW: f64 = 9_007_199_254_740_992.0;
        match *self.node() {
            Node::Negative(value) => Some(value.into()),
            Node::Unsigned(value) => Some(value.into()),
            Node::Float(value) if value.fract() == 0.0 && value.abs() < EXACT_BELOW => {
                Some((value as i64).into())
            }
            _ => None,
        }
    }

    #[expect(clippy::cast_precision_loss, reason = "a float is what was asked for")]
    pub(crate) fn as_float(self) -> Option<f64> {
        match *self.node() {
            Node::Negative(value) => Some(value as f64),
            Node::Unsigned(value) => Some(value as f64),
            Node::Float(value) => Some(value),
            _ => None,
        }
    }

    /// The items of an array.
    #[inline]
    pub(crate) fn items(self) -> Items<'a> {
        Items(&self.0[1..])
    }

    /// The members of an object. Any other value has none.
    #[inline]
    pub(crate) fn members(self) -> Members<'a> {
        Members(if self.is_object() { self.items() } else { Items(&[]) })
    }

    /// The member with this key. Clients send null for what they leave out, so null is absent.
    pub(crate) fn get(self, key: &str) -> Option<Self> {
        self.member(key).filter(|value| !value.is_null())
    }

    /// The member with this key, even if it is null.
    pub(crate) fn member(self, key: &str) -> Option<Self> {
        self.members().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// The members that the caller sent or a default filled in.
    pub(crate) fn given_members(self) -> impl Iterator<Item = (&'a str, Self)> {
        self.members().filter(|(_, value)| !matches!(value.node(), Node::Absent))
    }

    /// A key that this object has more than once.
    pub(crate) fn repeated_key(self) -> Option<&'a str> {
        let mut keys = self.members().map(|(key, _)| key);
        match self.node() {
            // Comparing a few keys pairwise is quicker than hashing them.
            Node::Object(extent) if extent.len <= 8 => {
                let mut seen = [""; 8];
                keys.enumerate().find_map(|(index, key)| {
                    seen[index] = key;
                    seen[..index].contains(&key).then_some(key)
                })
            }
            Node::Object(extent) => {
                let mut seen = HashSet::with_capacity(extent.len);
                keys.find(|key| !seen.insert(*key))
            }
            _ => None,
        }
    }

    /// Bytes that are equal exactly when the values are, however they were ordered or spelt.
    pub(crate) fn canonical(self) -> Vec<u8> {
        serde_json::to_vec(&Canonical(self)).expect("a tape holds only JSON")
    }
}

#[derive(Clone)]
pub(crate) struct Items<'a>(&'a [Node<'a>]);

impl<'a> Iterator for Items<'a> {
    type Item = Json<'a>;

    #[inline]
    fn next(&mut self) -> Option<Json<'a>> {
        let size = match self.0.first()? {
            Node::Array(extent) | Node::Object(extent) => 1 + extent.nodes,
            _ => 1,
        };
        let (item, rest) = self.0.split_at(size);
        self.0 = rest;
        Some(Json(item))
    }
}

#[derive(Clone)]
pub(crate) struct Members<'a>(Items<'a>);

impl<'a> Iterator for Members<'a> {
    type Item = (&'a str, Json<'a>);

    #[inline]
    fn next(&mut self) -> Option<Self::Item> {
        let (Node::Text(key), rest) = self.0.0.split_first()? else { return None };
        self.0.0 = rest;
        Some((key, self.0.next()?))
    }
}

impl Serialize for Json<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self.node() {
            Node::Null | Node::Cleared | Node::Absent => serializer.serialize_unit(),
            Node::Bool(value) => serializer.serialize_bool(*value),
            Node::Negative(value) => serializer.serialize_i64(*value),
            Node::Unsigned(value) => serializer.serialize_u64(*value),
            Node::Float(value) => serializer.serialize_f64(*value),
            Node::Text(text) => serializer.serialize_str(text),
            Node::Array(_) => serializer.collect_seq(self.items()),
            Node::Object(_) => serializer.collect_map(self.members()),
        }
    }
}

struct Canonical<'a>(Json<'a>);

impl Serialize for Canonical<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.0.node(), self.0.as_integer()) {
            (_, Some(whole)) => serializer.serialize_i128(whole),
            (Node::Array(_), _) => serializer.collect_seq(self.0.items().map(Canonical)),
            (Node::Object(_), _) => {
                let mut members: Vec<_> = self.0.given_members().collect();
                members.sort_unstable_by_key(|(key, _)| *key);
                serializer.collect_map(members.into_iter().map(|(k, v)| (k, Canonical(v))))
            }
            _ => self.0.serialize(serializer),
        }
    }
}
