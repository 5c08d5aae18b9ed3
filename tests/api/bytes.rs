//! `Base64`.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD, BASE64_STANDARD_NO_PAD};
use serde_json::json;
use toolcast::ErrorCode::InvalidInput;
use toolcast::{Base64, mcp_tool, tools};

use crate::support::{assert_has, client, refusal};

/// Gives the bytes back.
#[mcp_tool(read_only)]
async fn echo(#[mcp(length(min = 2, max = 7))] file: Base64) -> Base64 {
    file[..].into()
}

#[tokio::test]
async fn length_counts_bytes_with_or_without_padding_and_agrees_with_the_schema() {
    let client = client(tools![echo]);
    let tool = &client.list_tools().await[0];
    let file = &tool["inputSchema"]["properties"]["file"];
    assert_eq!(
        (&file["contentEncoding"], &file["description"]),
        (&json!("base64"), &json!("Must be base64 of 2 to 7 bytes."))
    );
    assert_eq!(tool["outputSchema"]["properties"]["result"]["contentEncoding"], "base64");
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..300 {
        let bytes: Vec<_> = (0..random.usize(..10)).map(|_| random.u8(..)).collect();
        let text = if random.bool() {
            BASE64_STANDARD.encode(&bytes)
        } else {
            BASE64_STANDARD_NO_PAD.encode(&bytes)
        };
        let result = client.call("echo", json!({ "file": text })).await;
        if (2..=7).contains(&bytes.len()) {
            assert_eq!(result.unwrap()["result"], BASE64_STANDARD.encode(&bytes));
            assert!(jsonschema::is_valid(file, &json!(text)), "{text}");
        } else {
            assert_has(refusal(result, InvalidInput), &format!("({} byte", bytes.len()));
        }
    }
}

#[tokio::test]
async fn other_text_is_refused_with_the_cause() {
    for text in ["AAA-", "AAAA\nAAAA", "data:,AAAA", "AAAAA", "AAA==", "AAAA====", "AA=A", "AAAé"]
    {
        let result = client(tools![echo]).call("echo", json!({ "file": text })).await;
        assert_has(refusal(result, InvalidInput), "use only A-Z");
    }
}

#[tokio::test]
async fn a_summary_gives_the_size_of_a_file() {
    /// Attaches files.
    #[mcp_tool(consequential)]
    async fn attach(_files: Vec<Base64>) {}
    let arguments = json!({ "files": [BASE64_STANDARD.encode(vec![0; 900_000])] });
    let asked = client(tools![attach]).call("attach", arguments).await.unwrap();
    assert_eq!(asked["summary"], "Attach\nfiles: [\"(900000 bytes)\"]");
}

/// Keeps files.
#[mcp_tool]
async fn keep_each(#[mcp(unique)] _files: Vec<Base64>) {}

#[tokio::test]
async fn equal_bytes_are_equal_however_they_are_spelt() {
    for again in ["QQ", "QR", "QR=="] {
        let sent =
            client(tools![keep_each]).call("keep_each", json!({ "files": ["QQ==", again] })).await;
        assert_has(refusal(sent, InvalidInput), "files[1]");
    }
}
