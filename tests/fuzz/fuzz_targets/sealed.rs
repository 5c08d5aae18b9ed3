//! A handle, cursor, token or request state opens only exactly as it was handed out.
//! The input is the id to seal, a line break, and a mask to lay over each sealed value.

#![no_main]

use std::sync::LazyLock;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use toolcast::{Client, Cursor, Handle, HandleId, Handles, Page, ToolError, mcp_tool, tools};
use toolcast_fuzz::{block_on, builder};

#[derive(Serialize, Deserialize)]
struct Id(String);

impl HandleId for Id {
    const KIND: &'static str = "id";
}

/// Mints.
#[mcp_tool]
async fn mint(id: String, handles: Handles) -> Result<Handle<Id>, ToolError> {
    handles.mint(&Id(id))
}

/// Opens.
#[mcp_tool]
async fn open(id: String, sealed: Handle<Id>, handles: Handles) -> Result<(), ToolError> {
    handles.open(&sealed).map(|opened| assert_eq!(opened.0, id))
}

/// Pages.
#[mcp_tool]
async fn page(id: String, sealed: Cursor<String>) -> Result<Page<u8>, ToolError> {
    assert!(sealed.after().is_none_or(|key| *key == id));
    sealed.page_after_key([(id, 0)], 1)
}

/// Confirms.
#[mcp_tool(consequential)]
async fn confirm(_id: String) {}

static CLIENT: LazyLock<Client> = LazyLock::new(|| {
    let builder = builder(tools![mint, open, page, confirm])
        .confirmation_lifetime(std::time::Duration::from_secs(20));
    builder.build().unwrap().client()
});

/// The value with the mask laid over it, and whether that left it as it was.
fn masked(sealed: &Value, mask: &[u8]) -> (String, bool) {
    let sealed = sealed.as_str().unwrap();
    let mut bytes = sealed.as_bytes().to_vec();
    bytes.resize(bytes.len().max(mask.len()), 0);
    bytes.iter_mut().zip(mask).for_each(|(byte, mask)| *byte ^= mask);
    // A byte that the mask clears is left out, so that values get shorter too.
    let mut forged = String::from_utf8_lossy(&bytes).replace('\0', "");
    forged.extend(forged.is_empty().then_some('A'));
    let same = forged == sealed;
    (forged, same)
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut parts = input.splitn(2, |byte| *byte == b'\n');
    let (id, mask) =
        (String::from_utf8_lossy(parts.next().unwrap()), parts.next().unwrap_or_default());
    block_on(async {
        for (giver, key, taker, argument) in [
            ("mint", "result", "open", "sealed"),
            ("page", "nextCursor", "page", "sealed"),
            ("confirm", "confirmationToken", "confirm", "confirmationToken"),
        ] {
            let (forged, same) =
                masked(&CLIENT.call(giver, json!({ "id": id })).await.unwrap()[key], mask);
            assert_eq!(
                CLIENT.call(taker, json!({ "id": id, argument: forged })).await.is_ok(),
                same
            );
        }
        let (person, mut params) = (
            CLIENT.clone().capabilities(json!({ "elicitation": {} })),
            json!({ "name": "confirm", "arguments": { "id": id } }),
        );
        let (forged, same) =
            masked(&person.request("tools/call", &params).await["result"]["requestState"], mask);
        params["requestState"] = forged.into();
        assert_eq!(person.request("tools/call", params).await["error"].is_null(), same);
    });
});
