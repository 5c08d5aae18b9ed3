//! Handles.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolcast::ErrorCode::{NotFound, Unauthenticated};
use toolcast::{Client, Handle, HandleId, Handles, Principal, ToolError, mcp_tool, tools};

use crate::support::{SECRET, assert_has, builder, refusal};

#[derive(Serialize, Deserialize)]
struct Order(u64);

impl HandleId for Order {
    const KIND: &'static str = "order";
}

#[derive(Serialize, Deserialize)]
struct Account(u64);

impl HandleId for Account {
    const KIND: &'static str = "account";
}

/// Mints a handle.
#[mcp_tool]
async fn mint(
    id: u64,
    personal: Option<bool>,
    seconds: Option<u64>,
    mut handles: Handles,
) -> Result<Handle<Order>, ToolError> {
    if personal.is_some() {
        handles = handles.for_caller();
    }
    seconds
        .map_or(handles.clone(), |seconds| handles.lasting(Duration::from_secs(seconds)))
        .mint(&Order(id))
}

/// Opens an order.
#[mcp_tool]
async fn order(result: Handle<Order>, handles: Handles) -> Result<u64, ToolError> {
    Ok(handles.open(&result)?.0)
}

/// Opens an account.
#[mcp_tool]
async fn account(result: Handle<Account>, handles: Handles) -> Result<u64, ToolError> {
    Ok(handles.open(&result)?.0)
}

fn keyed(secret: &str) -> Client {
    builder(tools![mint, order, account]).secret(secret).build().unwrap().client()
}

async fn minted(client: &Client, arguments: Value) -> Value {
    client.call("mint", arguments).await.unwrap()
}

#[tokio::test]
async fn a_handle_is_stable_opaque_and_for_one_kind() {
    let client = keyed(SECRET);
    let handle = minted(&client, json!({ "id": 7 })).await;
    assert_eq!(handle, minted(&client, json!({ "id": 7 })).await);
    assert_eq!(
        handle.to_string().len(),
        minted(&client, json!({ "id": 70_000_000_000_u64 })).await.to_string().len()
    );
    assert_eq!(client.call("order", &handle).await.unwrap()["result"], 7);
    refusal(client.call("account", &handle).await, NotFound);
    for forged in ["7", "", "AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA", "é"] {
        assert_has(
            refusal(client.call("order", json!({ "result": forged })).await, NotFound),
            "Look it up again",
        );
    }
}

#[tokio::test]
async fn a_handle_can_be_for_one_caller_or_one_lifetime() {
    let anonymous = keyed(SECRET);
    let [one, two] = ["one", "two"].map(|id| anonymous.clone().signed_in(Principal::new(id)));
    let personal = minted(&one, json!({ "id": 7, "personal": true, "seconds": 60 })).await;
    assert_eq!(one.call("order", &personal).await.unwrap()["result"], 7);
    refusal(two.call("order", &personal).await, NotFound);
    refusal(anonymous.call("order", &personal).await, NotFound);
    refusal(anonymous.call("mint", json!({ "id": 7, "personal": true })).await, Unauthenticated);
    refusal(
        one.call("order", minted(&one, json!({ "id": 7, "seconds": 0 })).await).await,
        NotFound,
    );
}

#[tokio::test]
async fn older_secrets_open_and_the_newest_seals() {
    const NEWER: &str = "9d8c7b6a5f4e3d2c1b0a99887766554433221100aa";
    let (old, rotating, new) = (keyed(SECRET), keyed(&format!("{NEWER}, {SECRET}")), keyed(NEWER));
    let handle = minted(&old, json!({ "id": 7 })).await;
    assert!(
        rotating.call("order", &handle).await.is_ok() && new.call("order", &handle).await.is_err()
    );
    assert_eq!(minted(&rotating, json!({ "id": 7 })).await, minted(&new, json!({ "id": 7 })).await);
}

/// Users store handles, so these must open in every later version.
#[tokio::test]
async fn handles_of_format_1_open() {
    let client = keyed(SECRET).signed_in(Principal::new("one"));
    for stored in [
        "1-UNcBFYQg93YK3D2OQhhgJZ2HCyIrRcyCCkbD7_aiw",
        "ydzXcQnZ8WDpeskec6yKEKJ0VsSdqt6lBFHUkWKJjh88qzCH8FB2-vS5JpCigIZj",
    ] {
        assert_eq!(client.call("order", json!({ "result": stored })).await.unwrap()["result"], 7);
    }
}
