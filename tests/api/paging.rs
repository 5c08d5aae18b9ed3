//! Pages and cursors.

use serde_json::{Value, json};
use toolcast::ErrorCode::InvalidInput;
use toolcast::{Client, Cursor, Page, Principal, State, ToolError, mcp_tool, tools};

use crate::support::{builder, call, post, refusal};

struct Rows(Vec<String>);

/// Pages a whole list.
#[mcp_tool(read_only)]
async fn whole(
    _filter: Option<u8>,
    cursor: Cursor,
    rows: State<Rows>,
) -> Result<Page<String>, ToolError> {
    cursor.page(rows.0.0.iter().cloned())
}

/// Pages by offset, seven rows a query.
#[mcp_tool(read_only)]
async fn by_offset(cursor: Cursor, rows: State<Rows>) -> Result<Page<String>, ToolError> {
    let fetched = rows.0.0.iter().skip(cursor.offset()).take(7).cloned();
    cursor.page_at_offset(fetched, 7)
}

/// Pages by key, within a budget of its own.
#[mcp_tool(read_only, budget = 300)]
async fn by_key(cursor: Cursor<String>, rows: State<Rows>) -> Result<Page<String>, ToolError> {
    let keyed = rows.0.0.iter().map(|row| (row[..4].to_owned(), row.clone()));
    let fetched: Vec<_> = keyed.filter(|(key, _)| Some(key) > cursor.after()).take(7).collect();
    cursor.page_after_key(fetched, 7)
}

fn pager(rows: Vec<String>) -> toolcast::Server {
    builder(tools![whole, by_offset, by_key]).state(Rows(rows)).build().unwrap()
}

async fn pages(client: &Client, tool: &str) -> Vec<Value> {
    let mut pages = vec![client.call(tool, ()).await.unwrap()];
    while let Some(cursor) = pages[pages.len() - 1].get("nextCursor") {
        pages.push(client.call(tool, json!({ "cursor": cursor })).await.unwrap());
    }
    pages
}

fn size(value: &Value) -> usize {
    value.to_string().chars().count()
}

#[tokio::test]
async fn following_cursors_yields_each_item_once_in_pages_that_are_full() {
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut row = |n| {
            let longest = if rng.u8(..15) == 0 { 1500 } else { 120 };
            format!("{n:04}{}", "é\"".repeat(rng.usize(..longest)))
        };
        let rows: Vec<_> = (0..seed).map(&mut row).collect();
        let client = pager(rows.clone()).client();
        for (tool, budget) in [("whole", 1450), ("by_offset", 1450), ("by_key", 300)] {
            let pages = pages(&client, tool).await;
            let items = |page: &Value| page["items"].as_array().unwrap().clone();
            assert_eq!(
                pages.iter().flat_map(items).collect::<Value>(),
                json!(rows),
                "{tool}, seed {seed}"
            );
            for (index, page) in pages.iter().enumerate() {
                assert!(size(page) <= budget || items(page).len() == 1, "{tool}, seed {seed}");
                assert_eq!(page["hasMore"], index + 1 < pages.len());
                if let Some(next) = pages.get(index + 1).filter(|_| tool == "whole") {
                    // Four characters are what a longer offset may add to the cursor.
                    assert!(size(page) + 1 + size(&next["items"][0]) + 4 > budget, "seed {seed}");
                }
            }
        }
    }
}

#[tokio::test]
async fn a_cursor_is_bound_to_its_query_and_the_text_copy_fits_too() {
    let server = pager((0..999).map(|n| format!("{n:04}")).collect());
    let first = post(call("whole", json!({ "filter": 1 }))).to(&server).await;
    assert!((1400..=1450).contains(&first.said().len()) && !first.said().contains('\n'));
    let (client, cursor) =
        (server.client(), &first.json["result"]["structuredContent"]["nextCursor"]);
    assert!(client.call("whole", json!({ "cursor": cursor, "filter": 1.0 })).await.is_ok());
    refusal(client.call("whole", json!({ "cursor": cursor, "filter": 2 })).await, InvalidInput);
    refusal(client.call("by_offset", json!({ "cursor": cursor })).await, InvalidInput);
    refusal(client.call("whole", json!({ "cursor": "200", "filter": 1 })).await, InvalidInput);
    refusal(
        client
            .signed_in(Principal::new("one"))
            .call("whole", json!({ "cursor": cursor, "filter": 1 }))
            .await,
        InvalidInput,
    );
}
