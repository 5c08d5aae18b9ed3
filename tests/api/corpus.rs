//! A wide corpus of input types. Each tool echoes its value, so outputs are covered too.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, VecDeque};
use std::num::{NonZeroI16, NonZeroU8};
use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolcast::{Registry, ToolInput, mcp_tool, tools};

/// Gives each item the four derives.
macro_rules! types {
    ($($item:item)*) => { $(#[derive(Debug, Serialize, Deserialize, ToolInput, JsonSchema)] $item)* };
}

const MOST: u32 = 12;

types! {
    pub struct Integers {
        tiny: i8,
        byte: u8,
        short: i16,
        int: i32,
        long: i64,
        size: usize,
        wide: i128,
        positive: NonZeroU8,
        nonzero: NonZeroI16,
        #[mcp(range(min = -3, max = MOST))]
        limited: i32,
        #[mcp(range(max = u64::MAX))]
        lifted: u64,
    }

    pub struct Scalars {
        #[mcp(header = "Flag")]
        flag: bool,
        letter: char,
        #[mcp(range(min = -0.5, max = 2.5))]
        ratio: f32,
        #[mcp(range(min = 1))]
        amount: f64,
        /// A "quoted" doc with a \ in it.
        #[mcp(length(min = 2, max = 4))]
        word: String,
        #[mcp(pattern = r"^\w\d{2}$")]
        code: Option<String>,
        #[mcp(email)]
        email: Option<String>,
        #[mcp(url)]
        link: Option<String>,
        #[mcp(default = 8, range(max = 9))]
        filled: u8,
        #[mcp(default = "red")]
        colour: Colour,
        #[serde(default)]
        note: String,
        #[serde(skip)]
        #[expect(dead_code, reason = "it shows that a skipped field is no key")]
        local: u8,
    }

    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    #[serde(rename_all = "kebab-case")]
    pub enum Colour {
        /// Warm.
        Red,
        SeaGreen,
        #[serde(rename = "a \"blue\"")]
        Blue,
    }

    /// A stock keeping unit.
    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    pub struct Sku(#[mcp(length(min = 1, max = 3))] String);

    #[serde(transparent)]
    pub struct Percent {
        #[mcp(range(max = 100))]
        value: u8,
    }

    pub struct Collections {
        #[mcp(length(min = 1, max = 3), each(range(min = 1, max = 5)))]
        list: Vec<u8>,
        pair: [bool; 2],
        set: BTreeSet<u8>,
        words: HashSet<String>,
        queue: VecDeque<Option<i8>>,
        #[mcp(unique)]
        points: Vec<Point>,
        #[mcp(each(each(length(max = 2))))]
        grid: Vec<Vec<String>>,
        #[mcp(length(max = 2), each(range(max = 50)))]
        map: HashMap<String, Percent>,
        by_colour: BTreeMap<Colour, bool>,
        by_sku: BTreeMap<Sku, u8>,
        boxed: Option<Box<Point>>,
        shared: Arc<Point>,
    }

    #[derive(Default)]
    #[serde(rename_all = "camelCase", deny_unknown_fields)]
    pub struct Point {
        left_edge: i8,
        #[serde(rename = "y", skip_serializing_if = "Option::is_none")]
        top: Option<u8>,
    }

    #[derive(Default)]
    #[serde(default)]
    pub struct AllDefault {
        count: u8,
        point: Point,
    }

    pub enum External {
        Nothing,
        Wrapped(Percent),
        Maybe(Option<u8>),
        Named { point: Point },
    }

    #[serde(tag = "kind", rename_all = "snake_case", rename_all_fields = "camelCase")]
    pub enum Internal {
        Empty,
        /// It has fields.
        WithFields { first_name: Sku, age: Option<u8> },
        Wrapping(AllDefault),
    }

    #[serde(tag = "t", content = "c")]
    pub enum Adjacent {
        Unit,
        Number(u8),
        Maybe(Option<bool>),
        Record { sku: Sku },
    }

    #[serde(untagged)]
    pub enum Untagged {
        Number(i8),
        Text(Sku),
        List(Vec<bool>),
        Named { name: String },
        Counted { count: u8 },
    }

    pub enum PartlyTagged {
        Auto,
        #[serde(untagged)]
        Fixed(u8),
    }

    pub struct Flattened {
        id: u8,
        #[serde(flatten)]
        defaults: AllDefault,
        #[serde(flatten)]
        rest: BTreeMap<String, bool>,
    }

    pub struct FlatEnum {
        id: u8,
        #[serde(flatten)]
        detail: Adjacent,
    }

    pub struct Labelled<T> {
        label: Sku,
        #[mcp(length(max = 2))]
        values: Vec<T>,
    }

    pub struct Tree<T> {
        value: T,
        #[mcp(length(max = 2))]
        #[serde(default = "Vec::<Tree<T>>::new")]
        children: Vec<Self>,
    }

    #[serde(tag = "op")]
    pub enum Expression {
        Number { value: i8 },
        Not { of: Box<Expression> },
    }

    pub struct Folder {
        files: Vec<File>,
    }

    pub struct File {
        name: Sku,
        #[mcp(recursive = Folder)]
        archive: Option<Folder>,
    }

    pub struct Loose {
        anything: Value,
        settings: serde_json::Map<String, Value>,
    }

    pub struct Foreign {
        id: uuid::Uuid,
        at: chrono::DateTime<chrono::Utc>,
        day: chrono::NaiveDate,
    }
}

/// Has only schemars' derive, as a type from an rmcp server does.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct Ported {
    /// How many.
    #[schemars(range(min = 1, max = 5))]
    count: u32,
    #[schemars(length(max = 3))]
    name: Option<String>,
    #[serde(default)]
    verbose: bool,
    colour: Option<Colour>,
    action: Option<Adjacent>,
    totals: BTreeMap<String, f64>,
    #[serde(default)]
    #[schemars(length(max = 1))]
    parts: Vec<Ported>,
}

macro_rules! echoes {
    ($($name:ident: $(#[$rule:meta])* $type:ty,)*) => {
        $(
            /// Returns its argument.
            #[mcp_tool(read_only)]
            async fn $name($(#[$rule])* value: $type) -> $type {
                value
            }
        )*

        pub fn all() -> Registry {
            tools![$($name),*]
        }
    };
}

echoes! {
    integers: #[mcp(flatten)] Integers,
    scalars: #[mcp(flatten)] Scalars,
    collections: Collections,
    all_default: AllDefault,
    external: External,
    internal: Vec<Internal>,
    adjacent: Adjacent,
    untagged: Untagged,
    partly_tagged: PartlyTagged,
    flattened: Flattened,
    flattened_root: #[mcp(flatten)] Flattened,
    flat_enum: FlatEnum,
    generic: Labelled<Labelled<Percent>>,
    tree: Tree<Tree<bool>>,
    tree_root: #[mcp(flatten)] Tree<u8>,
    expression: Expression,
    mutual: Folder,
    loose: Loose,
    foreign: Foreign,
    optional: #[mcp(range(min = 2))] Option<Percent>,
    ported: #[mcp(schemars)] Ported,
    ported_root: #[mcp(schemars, flatten)] Ported,
}
