//! `#[mcp_tools]`, and summaries that take only some parameters.

use std::sync::{Arc, Mutex};

use serde::Deserialize;
use serde_json::json;
use toolcast::ErrorCode::{Forbidden, InvalidInput};
use toolcast::{
    Caller, Completion, Definition, Extension, Principal, State, ToolError, ToolInput, mcp_prompt,
    mcp_resource, mcp_tool, mcp_tools, tools,
};

use crate::support::{assert_has, builder, client, refusal};

#[derive(Default)]
struct Till {
    total: Mutex<u32>,
}

#[mcp_tools]
impl Till {
    const MOST: u32 = 50;

    /// Ring up an amount.
    #[mcp_tool(additive)]
    async fn ring_up(
        &self,
        /** In cents. */
        #[mcp(range(max = Self::MOST))]
        amount: u32,
    ) -> u32 {
        *self.total.lock().unwrap() += amount;
        self.total()
    }

    /// Read the total, on a thread.
    #[mcp_tool(read_only, name = "read")]
    fn read_total(&self, unit: &str) -> String {
        format!("{} {unit}", self.total())
    }

    /// Needs no till.
    #[mcp_tool(read_only)]
    async fn greet() -> &'static str {
        "Hello."
    }

    /// Is not there.
    #[cfg(false)]
    #[mcp_tool]
    async fn gone(&self, _missing: Missing) {}

    /// Pay out.
    #[mcp_tool(consequential, summary = Self::describe, guard = Self::is_open)]
    async fn pay_out(&self, fee: u32, amount: u32) -> u32 {
        self.total() - amount - fee
    }

    /// Ask about the total.
    #[mcp_prompt]
    async fn ask(&self, #[mcp(complete = Self::units)] unit: String) -> String {
        format!("Is {} {unit} right?", self.total())
    }

    /// The total.
    #[mcp_resource(uri = "till://total")]
    fn total_text(&self) -> String {
        self.total().to_string()
    }

    fn total(&self) -> u32 {
        *self.total.lock().unwrap()
    }

    fn describe(&self, amount: u32) -> String {
        format!("Pay {amount} of {}.", self.total())
    }

    async fn is_open(&self, _: &Caller) -> bool {
        self.total() > 0
    }

    fn units(&self, completion: Completion) -> Vec<String> {
        vec![format!("{}{}", completion.typed, self.total())]
    }
}

#[mcp_tools(tools = admin_tools)]
impl Till {
    /// Empty it.
    #[mcp_tool]
    async fn empty(&self) {
        *self.total.lock().unwrap() = 0;
    }
}

#[tokio::test]
async fn methods_are_tools_prompts_and_resources_of_one_state() {
    let names = ["ring_up", "read", "greet", "pay_out"];
    assert!(Till::tools().iter().map(Definition::name).eq(names));
    let server = builder(Till::tools().and(Till::admin_tools())).state(Till::default());
    let client =
        server.prompts(Till::prompts()).resources(Till::resources()).build().unwrap().client();
    let listed = &client.list_tools().await[0]["inputSchema"]["properties"]["amount"];
    assert_eq!(listed["description"], "In cents. Must be an integer of at most 50.");
    refusal(client.call("ring_up", json!({ "amount": 51 })).await, InvalidInput);
    assert_eq!(client.call("ring_up", json!({ "amount": 7 })).await.unwrap()["result"], 7);
    assert_eq!(client.call("read", json!({ "unit": "cents" })).await.unwrap(), "7 cents");
    assert_eq!(client.call("greet", ()).await.unwrap(), "Hello.");
    let prompt =
        client.request("prompts/get", json!({ "name": "ask", "arguments": { "unit": "c" } })).await;
    assert_eq!(prompt["result"]["messages"][0]["content"]["text"], "Is 7 c right?");
    let params = json!({ "ref": { "type": "ref/prompt", "name": "ask" }, "argument": { "name": "unit", "value": "c" } });
    assert_eq!(
        client.request("completion/complete", params).await["result"]["completion"]["values"],
        json!(["c7"])
    );
    let read = client.request("resources/read", json!({ "uri": "till://total" })).await;
    assert_eq!(read["result"]["contents"][0]["text"], "7");
    client.call("empty", ()).await.unwrap();
    assert_eq!(client.call("read", json!({ "unit": "cents" })).await.unwrap(), "0 cents");
}

#[tokio::test]
async fn the_state_may_be_in_an_arc_and_the_methods_stay_callable() {
    let till = Arc::new(Till::default());
    let client = builder(Till::tools()).state(Arc::clone(&till)).build().unwrap().client();
    let arguments = json!({ "fee": 1, "amount": 2 });
    let member = client.signed_in(Principal::new("a"));
    refusal(member.call("pay_out", &arguments).await, Forbidden);
    assert_eq!(till.ring_up(9).await, 9);
    assert_eq!(member.call("pay_out", &arguments).await.unwrap()["summary"], "Pay 2 of 9.");
    let problem = builder(Till::tools()).build().unwrap_err().to_string();
    assert_has(problem, "no `api::methods::Till` was given to `.state(…)`");
}

#[derive(Debug, Deserialize, ToolInput)]
struct Pin {
    #[mcp(range(min = 1))]
    size: u8,
}

struct Shelf<T, const ROOM: usize>(Mutex<Vec<T>>);

#[mcp_tools]
impl<T, const ROOM: usize> Shelf<T, ROOM>
where
    T: ToolInput + serde::de::DeserializeOwned + std::fmt::Debug + Send + 'static,
{
    /// Put things on it.
    #[mcp_tool(consequential, summary = count)]
    async fn put(
        &self,
        #[mcp(length(max = ROOM))] things: Vec<T>,
        #[mcp(pattern = "^a")] label: &str,
    ) -> String {
        self.0.lock().unwrap().extend(things);
        format!("{label}: {:?}", self.0.lock().unwrap())
    }

    /// Say how many there are.
    #[mcp_tool(read_only)]
    fn len(&self, #[mcp(default = 0)] plus: usize) -> usize {
        self.0.lock().unwrap().len() + plus
    }
}

fn count<T>(things: Vec<T>, label: &str) -> String {
    format!("{} as {label}", things.len())
}

#[tokio::test]
async fn a_generic_type_has_the_schema_of_its_arguments() {
    type Pins = Shelf<Pin, 2>;
    let client =
        builder(Pins::tools()).state::<Pins>(Shelf(Mutex::default())).build().unwrap().client();
    let things = &client.list_tools().await[0]["inputSchema"]["properties"]["things"];
    assert_eq!((&things["maxItems"], &things["items"]["required"]), (&json!(2), &json!(["size"])));
    let wrong = client.call("put", json!({ "things": [{ "size": 0 }], "label": "a" })).await;
    assert_has(refusal(wrong, InvalidInput), "things[0].size");
    let mut arguments = json!({ "things": [{ "size": 3 }], "label": "a" });
    let asked = client.call("put", &arguments).await.unwrap();
    assert_eq!(asked["summary"], "1 as a");
    arguments["confirmationToken"] = asked["confirmationToken"].clone();
    assert_eq!(client.call("put", arguments).await.unwrap(), "a: [Pin { size: 3 }]");
    assert_eq!(client.call("len", ()).await.unwrap()["result"], 1);
}

#[tokio::test]
async fn a_summary_takes_only_what_it_needs() {
    /// Its extension is not there when the summary is made.
    #[mcp_tool(consequential, summary = by_type)]
    async fn send(_to: &str, _cents: u32, _later: Extension<bool>, _rate: State<u8>) {}
    async fn by_type(cents: u32, rate: State<u8>) -> Result<String, ToolError> {
        Ok(format!("{cents} at {}", *rate))
    }
    /// Two of its parameters have one type.
    #[mcp_tool(consequential, summary = by_name(to))]
    fn rename(from: String, to: String) -> String {
        from + &to
    }
    fn by_name(to: String) -> String {
        format!("to {to}")
    }
    /// Its summary takes nothing.
    #[mcp_tool(consequential, summary = fixed)]
    fn wipe(_deep: bool) {}
    fn fixed() -> &'static str {
        "Wipe it all."
    }
    let sender = builder(tools![send]).state(3_u8).build().unwrap().client();
    assert_eq!(
        sender.call("send", json!({ "to": "a", "cents": 5 })).await.unwrap()["summary"],
        "5 at 3"
    );
    let client = client(tools![rename, wipe]);
    assert_eq!(
        client.call("rename", json!({ "from": "a", "to": "b" })).await.unwrap()["summary"],
        "to b"
    );
    assert_eq!(
        client.call("wipe", json!({ "deep": true })).await.unwrap()["summary"],
        "Wipe it all."
    );
}

struct Door;

#[mcp_tools]
impl Door {
    /// Opens.
    #[mcp_tool(guard = Self::admits)]
    async fn open() {}

    #[expect(clippy::unused_self, reason = "it is the receiver that is tested")]
    fn admits(&self, _: &Caller) -> bool {
        true
    }
}

#[test]
fn state_that_only_a_guard_takes_is_missed_at_build() {
    assert_has(builder(Door::tools()).build().unwrap_err().to_string(), "Door");
}
