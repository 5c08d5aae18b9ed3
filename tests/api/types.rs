//! What serde's attributes, checks, patterns and other crates' types mean as inputs.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolcast::ErrorCode::InvalidInput;
use toolcast::{Registry, ToolInput, mcp_tool, tools};

use crate::corpus;
use crate::support::{assert_has, builder, call, client, post, refusal, server};

/// Declares a tool that shows its one argument, and gives a function that calls it.
macro_rules! shown {
    ($(#[$rule:meta])* $type:ty) => {{
        /// Shows its argument.
        #[mcp_tool]
        async fn show($(#[$rule])* value: $type) -> String {
            format!("{value:?}")
        }
        async |value: Value| match client(tools![show]).call("show", json!({ "value": value })).await {
            Ok(text) => text.as_str().unwrap().to_owned(),
            Err(error) => error.message().split_once("\n- ").unwrap().1.to_owned(),
        }
    }};
}

#[derive(Debug, Deserialize, ToolInput)]
#[mcp(check = in_order)]
struct Span {
    #[mcp(check = even)]
    from: u8,
    #[mcp(check = even)]
    to: Option<u8>,
}

#[expect(clippy::trivially_copy_pass_by_ref, reason = "a check borrows")]
fn even(number: &u8) -> Result<(), &'static str> {
    if number.is_multiple_of(2) { Ok(()) } else { Err("must be even") }
}

fn in_order(span: &Span) -> Result<(), String> {
    if span.to.is_none_or(|to| span.from <= to) {
        Ok(())
    } else {
        Err("`from` is after `to`".into())
    }
}

#[tokio::test]
async fn checks_run_on_fields_and_on_whole_structs_also_when_flattened() {
    /// Takes a span beside another key.
    #[mcp_tool]
    async fn flat(#[mcp(flatten)] span: Span, other: bool) -> String {
        format!("{span:?} {other}")
    }

    let show = shown!(Vec<Span>);
    assert_eq!(show(json!([{ "from": 2 }])).await, "[Span { from: 2, to: None }]");
    assert_eq!(
        show(json!([{ "from": 1, "to": 3 }, { "from": 4, "to": 2 }])).await,
        "value[0].from: must be even\n- value[0].to: must be even\n- value[1]: `from` is after `to`"
    );
    let client = client(tools![flat]);
    assert_eq!(
        client.call("flat", json!({ "from": 2, "other": true })).await.unwrap(),
        "Span { from: 2, to: None } true"
    );
    let refused = client.call("flat", json!({ "from": 4, "to": 2, "other": true })).await;
    assert_has(refusal(refused, InvalidInput), "- arguments: `from` is after `to`");
}

#[derive(Debug, Deserialize, ToolInput)]
#[serde(try_from = "String")]
#[mcp(length(max = 7))]
struct Hex(#[expect(dead_code, reason = "shown through Debug")] u32);

impl TryFrom<String> for Hex {
    type Error = std::num::ParseIntError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        u32::from_str_radix(&text, 16).map(Self)
    }
}

#[derive(Debug, Deserialize, ToolInput)]
#[expect(dead_code, reason = "shown through Debug")]
struct Stamped {
    #[serde(with = "time::serde::rfc3339")]
    #[mcp(wire = time::OffsetDateTime)]
    at: time::OffsetDateTime,
    #[serde(deserialize_with = "time::serde::timestamp::option::deserialize")]
    #[mcp(wire = "Option<i64>")]
    until: Option<time::OffsetDateTime>,
}

#[tokio::test]
async fn conversions_state_their_wire_type_and_fail_at_their_path() {
    let show = shown!(Vec<Hex>);
    assert_eq!(show(json!(["ff"])).await, "[Hex(255)]");
    assert_eq!(
        show(json!(["ff", "zz", 1])).await.lines().next().unwrap(),
        "value[1]: invalid digit found in string"
    );
    let show = shown!(Stamped);
    assert_eq!(
        show(json!({ "at": "2030-01-31T18:30:00Z" })).await,
        "Stamped { at: 2030-01-31 18:30:00.0 +00:00:00, until: None }"
    );
    assert_has(
        show(json!({ "at": "2030-01-31T18:30:00Z", "until": 1_i64 << 50 })).await,
        "value.until: invalid timestamp",
    );
}

#[tokio::test]
async fn other_crates_types_read_the_standard_forms() {
    macro_rules! reads {
        ($($type:ty: $good:literal => $shown:literal, not $bad:expr;)*) => {$(
            let show = shown!($type);
            assert_has(show(json!($good)).await, $shown);
            assert_has(show(json!($bad)).await, "value: ");
        )*};
    }
    reads! {
        uuid::Uuid: "0B7E1F52-3c1d-4a7e-9d55-6f2a8c4e1b90" => "0b7e1f52-", not "0b7e1f523c1d4a7e9d556f2a8c4e1b90";
        url::Url: "https://example.com/a" => "example.com", not "https://";
        rust_decimal::Decimal: "-9999999999999999.999999999999" => "-9999999999999999.999999999999", not 0.1;
        chrono::DateTime<chrono::Utc>: "2030-01-31t18:30:00.5+01:00" => "2030-01-31T17:30:00.500Z", not "2030-01-31 18:30:00 UTC";
        chrono::NaiveDate: "2028-02-29" => "2028-02-29", not "2027-02-29";
        chrono::NaiveTime: "18:30:00" => "18:30:00", not "24:00:00";
        chrono::NaiveDateTime: "2030-01-31T18:30:00" => "2030-01-31T18:30:00", not "2030-02-31T18:30:00";
        jiff::Timestamp: "2030-01-31T18:30:00-01:00" => "2030-01-31T19:30:00Z", not "2030-01-31T18:30:00";
        jiff::civil::Date: "2030-01-31" => "2030-01-31", not "2030-01-31T00:00:00";
        jiff::civil::Time: "18:30:00.25" => "18:30:00.25", not "18:30";
        jiff::civil::DateTime: "2030-01-31T18:30:00" => "2030-01-31T18:30:00", not "2030-01-31T18:30:00Z";
        time::Date: "2030-01-31" => "2030-01-31", not "2030-1-31";
        time::Time: "18:30:00" => "18:30:00.0", not "6:30:00";
        time::PrimitiveDateTime: "2030-01-31T18:30:00" => "2030-01-31 18:30:00.0", not "2030-13-31T18:30:00";
        time::OffsetDateTime: "2030-01-31T18:30:00.5-00:30" => "2030-01-31 18:30:00.5 -00:30:00", not "2030-01-31 18:30:00.0 +00:00:00";
    }
    assert_has(shown!(f32)(json!(1e39)).await, "expected a 32-bit number");
}

#[tokio::test]
async fn a_pattern_means_what_it_means_in_json_schema() {
    macro_rules! matches {
        ($($pattern:literal: $good:literal, not $bad:literal;)*) => {$(
            let show = shown!(#[mcp(pattern = $pattern)] String);
            assert_eq!(show(json!($good)).await, format!("{:?}", $good));
            assert_has(show(json!($bad)).await, "value: expected a string matching");
        )*};
    }
    matches! {
        r"^\d$": "7", not "٧";
        r"^[\w-]+$": "a_1-", not "é";
        r"^[^\W]$": "a", not "é";
        r"^\s$": "\u{feff}", not "\u{85}";
        r"^.$": "😀", not "\r";
        r"^a$": "a", not "a\n";
        r"\bé": "aé", not " é";
        r"^\p{Lu}$": "É", not "é";
        r"^\p{LC}\p{Sc}\p{Cf}$": "ǅ€\u{ad}", not "ª€\u{ad}";
        r"^[\P{L}]$": "1", not "a";
        "b": "abc", not "B";
    }
}

#[derive(Debug, Deserialize, ToolInput)]
#[serde(untagged)]
#[expect(dead_code, reason = "shown through Debug")]
enum Size {
    Small(#[mcp(range(max = 10))] u8),
    Large(u32),
    Named { name: String },
    Full { name: String, code: u8 },
}

#[tokio::test]
async fn serde_never_builds_an_untagged_variant_whose_rules_are_broken() {
    let show = shown!(Size);
    assert_eq!([show(json!(5)).await, show(json!(500)).await], ["Small(5)", "Large(500)"]);
    for overlapping in [json!(50), json!({ "name": "a", "code": 1 })] {
        assert_has(show(overlapping).await, "value: reads as an earlier alternative");
    }
    assert_eq!(
        show(json!(true)).await,
        "value: expected an integer of at most 10 or an integer or an object, got true"
    );
    assert_has(show(json!({ "name": 5 })).await, "value.name: expected a string");
}

#[derive(Debug, Deserialize, ToolInput)]
#[serde(untagged)]
#[expect(dead_code, reason = "shown through Debug")]
enum Ambiguous {
    Left { inner: Option<Box<Self>>, left: bool },
    Right { inner: Option<Box<Self>>, right: bool },
}

#[tokio::test]
async fn nested_alternatives_cannot_take_exponential_time() {
    let nested = |depth| {
        (0..depth)
            .fold(json!({ "right": true }), |inner, _| json!({ "inner": inner, "right": true }))
    };
    let show = shown!(Ambiguous);
    assert_has(show(nested(3)).await, "Right { inner: Some(Right");
    assert_has(show(nested(55)).await, "too many alternatives");
}

#[tokio::test]
async fn tagged_enums_name_the_tag_and_its_values() {
    let show = shown!(corpus::Internal);
    assert_eq!(
        show(json!({ "firstName": "ab", "kind": "with_fields" })).await,
        r#"WithFields { first_name: Sku("ab"), age: None }"#
    );
    assert_eq!(
        show(json!({})).await,
        r#"value.kind: missing; expected one of "empty", "with_fields", "wrapping""#
    );
    assert_has(show(json!({ "kind": "withFields" })).await, r#"did you mean "with_fields"?"#);
    assert_has(
        shown!(corpus::External)(json!({ "Wraped": 1 })).await,
        r#"as a key; did you mean "Wrapped"?"#,
    );
}

#[tokio::test]
async fn recursion_to_the_deepest_setting_fits_the_stack() {
    /// Takes an expression.
    #[mcp_tool]
    async fn take(_value: corpus::Expression) {}

    let deep = (0..250)
        .fold(json!({ "op": "Number", "value": 1 }), |of, _| json!({ "op": "Not", "of": of }));
    let client = builder(tools![take]).max_depth(256).build().unwrap().client();
    assert_eq!(client.call("take", json!({ "value": deep })).await.unwrap(), "Done.");
}

#[derive(Deserialize, ToolInput)]
struct Code(#[mcp(pattern = "^[A-Z]+$")] String);

#[derive(Serialize, Deserialize, JsonSchema)]
struct Stepped {
    #[schemars(extend("unevaluatedItems" = false))]
    step: u8,
}

#[test]
fn build_refuses_what_it_could_not_enforce() {
    /// Has a default that its type refuses.
    #[mcp_tool]
    async fn coded(#[mcp(default = "lower")] _code: Code) {}
    /// Has a keyword without a rule.
    #[mcp_tool]
    async fn stepped(#[mcp(schemars, flatten)] _input: Stepped) {}
    /// Has a key twice.
    #[mcp_tool]
    async fn colliding(#[mcp(schemars, flatten)] _input: corpus::Ported, _count: u8) {}

    let problem = |tools: Registry| builder(tools).build().unwrap_err().to_string();
    assert_has(problem(tools![coded]), "`coded`: the default of `code` breaks");
    assert_has(
        problem(tools![stepped]),
        "in `step`, the keyword `unevaluatedItems` would be published but not enforced",
    );
    assert_has(problem(tools![colliding]), "the key `count` is used twice");
}

#[tokio::test]
async fn a_schema_from_run_time_is_published_and_enforced() {
    /// Takes a form.
    #[mcp_tool]
    async fn submit(fields: BTreeMap<String, String>) -> String {
        format!("{fields:?}")
    }
    let schema = json!({ "type": "object", "properties": { "email": { "type": "string", "format": "email" } }, "required": ["email"] });
    let client = client(tools![submit].with_schema("fields", &schema).with_description("Now."));
    let listed = &client.list_tools().await[0];
    assert_eq!(
        (&listed["description"], &listed["inputSchema"]["properties"]["fields"]["required"]),
        (&json!("Now."), &json!(["email"]))
    );
    assert_eq!(
        client.call("submit", json!({ "fields": { "email": "a@example.com" } })).await.unwrap(),
        r#"{"email": "a@example.com"}"#
    );
    assert_has(
        refusal(client.call("submit", json!({ "fields": { "email": "a" } })).await, InvalidInput),
        "fields.email",
    );
    let misplaced = builder(tools![submit].with_schema("other", &schema)).build().unwrap_err();
    assert_eq!(misplaced.to_string(), "`submit`: there is no parameter `other` for the schema");
}

#[derive(Debug, Deserialize, ToolInput)]
#[serde(untagged)]
#[expect(dead_code, reason = "shown through Debug")]
enum Sum {
    Scale { of: Box<Self>, times: u8 },
    Shift { of: Box<Self>, plus: u8 },
    Named { op: corpus::Colour, args: Vec<Self> },
    Listed { op: bool, args: Vec<Self> },
    Number(u8),
}

#[tokio::test]
async fn the_fuel_also_bounds_what_serde_tries_and_spares_what_it_does_not() {
    /// Takes a sum.
    #[mcp_tool]
    async fn take(_value: Sum) {}

    // serde passes over the unknown key and descends, where the validator alone could stop.
    let unknown_first = (0..55).fold("1".to_owned(), |of, _| format!(r#"{{"plus":1,"of":{of}}}"#));
    let told_apart_early =
        (0..28).fold("1".to_owned(), |inner, _| format!(r#"{{"op":true,"args":[{inner}]}}"#));
    for (value, expected) in [(unknown_first, "too many alternatives"), (told_apart_early, "Done.")]
    {
        let message =
            call("take", json!({ "value": "VALUE" })).to_string().replace(r#""VALUE""#, &value);
        assert_has(post(message).to(&server(tools![take])).await.said(), expected);
    }
    assert_eq!(
        shown!(Sum)(json!({ "plus": 1, "of": 2 })).await,
        "Shift { of: Number(2), plus: 1 }"
    );
}

#[tokio::test]
async fn a_schema_from_elsewhere_keeps_the_parameters_own_rules() {
    fn never(_: &corpus::Ported) -> Result<(), &'static str> {
        Err("never")
    }
    /// Has a secret with a check.
    #[mcp_tool]
    async fn guarded(
        #[mcp(schemars, secret, check = never)] _card: corpus::Ported,
        #[mcp(length(max = 3))] _word: Option<String>,
    ) {
    }
    let client = client(tools![guarded]);
    let refused = refusal(
        client.call("guarded", json!({ "card": { "count": "hunter2", "totals": {} } })).await,
        InvalidInput,
    );
    assert!(refused.contains("card.count") && !refused.contains("hunter2"), "{refused}");
    assert_has(
        refusal(
            client.call("guarded", json!({ "card": { "count": 1, "totals": {} } })).await,
            InvalidInput,
        ),
        "card: never",
    );
    let replaced = builder(tools![guarded].with_schema("word", &json!({ "type": "string" })));
    assert_has(replaced.build().unwrap_err().to_string(), "`word` has rules");
}

#[derive(Debug, Deserialize, ToolInput)]
struct Id<T> {
    #[mcp(range(min = 1 << 31, max = Self::MOST))]
    id: i64,
    #[serde(skip)]
    of: std::marker::PhantomData<T>,
}

impl<T> Id<T> {
    const MOST: i64 = 5 << 30;
}

#[derive(Debug, Deserialize, ToolInput)]
struct Branch {
    more: corpus::Labelled<Self>,
    note: Note,
    #[mcp(range(max = 3.14))]
    angle: Option<f64>,
}

#[derive(Debug, Deserialize, ToolInput)]
struct Note(Option<String>);

#[tokio::test]
async fn less_usual_declarations_work() {
    let show = shown!(Id<std::fs::File>);
    assert_eq!(
        show(json!({ "id": 5 })).await,
        "value.id: expected an integer from 2147483648 to 5368709120, got 5"
    );
    let leaf = json!({ "more": { "label": "a", "values": [] } });
    assert_has(
        shown!(Branch)(json!({ "more": { "label": "b", "values": [leaf] } })).await,
        "note: Note(None), angle: None }]",
    );
    assert_eq!(shown!(&std::path::Path)(json!("a/b")).await, r#""a/b""#);
}

#[derive(Debug, Deserialize, ToolInput)]
#[serde(untagged)]
#[expect(dead_code, reason = "only built")]
enum Logic {
    And { and: Vec<Self> },
    Or { or: Vec<Self> },
    Number(u32),
}

#[derive(Debug, Deserialize, JsonSchema)]
#[serde(untagged)]
#[expect(dead_code, reason = "only built")]
enum PortedLogic {
    And { of: Vec<Self>, and: bool },
    Or { of: Vec<Self> },
    Number(u32),
}

#[tokio::test]
async fn what_serde_copies_at_each_level_is_charged_as_size_times_depth() {
    /// Takes an expression.
    #[mcp_tool]
    async fn take(_value: Option<Logic>, #[mcp(schemars)] _ported: Option<PortedLogic>) {}

    let nested = |key: &str, depth, leaves| {
        (0..depth).fold(json!({ key: vec![7; leaves] }), |inner, _| json!({ key: [inner] }))
    };
    let client = client(tools![take]);
    for (arguments, expected) in [
        (json!({ "value": nested("or", 28, 5_000) }), "Done."),
        (json!({ "value": nested("or", 0, 200_000) }), "Done."),
        (json!({ "value": nested("or", 28, 400_000) }), "too large to hold in memory"),
        (json!({ "ported": nested("of", 3, 100) }), "Done."),
        (json!({ "ported": nested("of", 28, 1) }), "too many alternatives"),
    ] {
        let said = client
            .call("take", arguments)
            .await
            .map_or_else(|error| error.to_string(), |done| done.to_string());
        assert_has(said, expected);
    }
}

#[tokio::test]
async fn variants_that_a_later_key_tells_apart_nest_to_any_depth() {
    let nested = (0..28).fold(json!(1), |inner, _| json!({ "args": [inner], "op": true }));
    assert_has(shown!(Sum)(nested).await, "Listed { op: true, args: [Number(1)] }");
}

#[tokio::test]
async fn serde_is_asked_wherever_it_might_build_an_earlier_variant() {
    fn any_number<'de, D: serde::Deserializer<'de>>(source: D) -> Result<u8, D::Error> {
        Value::deserialize(source).map(|_| 0)
    }
    #[derive(Debug, Deserialize, ToolInput)]
    #[serde(untagged)]
    #[expect(dead_code, reason = "shown through Debug")]
    enum Overlapping {
        Tolerant {
            #[serde(deserialize_with = "any_number")]
            #[mcp(wire = u8)]
            code: u8,
        },
        Named {
            code: String,
        },
        Sized {
            size: u8,
        },
        Filled {
            #[mcp(default = 1)]
            size: u8,
            unit: bool,
        },
        Point(corpus::Point),
        Pair(Vec<u8>),
        Wide {
            #[serde(rename = "leftEdge")]
            left: i8,
            width: u8,
        },
    }
    let show = shown!(Overlapping);
    for value in [json!({ "code": "a" }), json!({ "unit": true }), json!([1, 2])] {
        assert_has(show(value).await, "reads as an earlier alternative");
    }
    assert_eq!(show(json!([1, 2, 3])).await, "Pair([1, 2, 3])");
    assert_eq!(show(json!({ "leftEdge": 1, "width": 2 })).await, "Wide { left: 1, width: 2 }");
}
