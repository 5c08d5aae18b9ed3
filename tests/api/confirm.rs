//! The confirm step, and each way round it.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use futures_util::future::join_all;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::Semaphore;
use toolcast::ErrorCode::{ConfirmRequired, Internal, InvalidInput, NotFound, UpstreamUnavailable};
use toolcast::{
    Caller, Claim, Client, ConfirmationStore, Principal, RunOutcome, ServerBuilder, State,
    StoreFuture, Token, ToolError, ToolInput, mcp_tool, tools,
};

use crate::support::{SECRET, assert_has, builder, call, post, refusal, until};

pub struct Till {
    pub price: AtomicU32,
    pub runs: AtomicU32,
    /// A run takes one permit before it ends.
    gate: Semaphore,
}

/// Buys something.
#[mcp_tool(consequential, summary = quote)]
pub async fn buy(
    item: &str,
    #[mcp(default = 1)] count: u32,
    till: State<Arc<Till>>,
    caller: Caller,
) -> Result<Vec<u32>, ToolError> {
    assert!(caller.is_confirmed());
    till.runs.fetch_add(1, SeqCst);
    till.gate.acquire().await?.forget();
    match item {
        "broken" => Err(ToolError::upstream_unavailable("The card was declined.")),
        "bomb" => panic!("halfway"),
        _ => Ok(vec![count]),
    }
}

async fn quote(
    item: &str,
    count: u32,
    till: State<Arc<Till>>,
    caller: Caller,
) -> Result<String, ToolError> {
    assert!(!caller.is_confirmed());
    match till.price.load(SeqCst) {
        0 => Err(ToolError::not_found("Sold out.")),
        price => Ok(format!("{count} {item} for {}", count * price)),
    }
}

#[derive(Deserialize, ToolInput)]
#[serde(tag = "by")]
#[expect(dead_code, reason = "only its summary matters")]
enum Payment {
    Card {
        holder: String,
        #[mcp(secret)]
        number: String,
    },
}

/// Pays.
#[mcp_tool(consequential)]
fn pay(_note: String, _with: Vec<Payment>, _tip: Option<f64>, #[mcp(secret)] _pin: u16) {}

pub fn shop(permits: usize) -> (ServerBuilder, Arc<Till>) {
    let till = Arc::new(Till { price: 5.into(), runs: 0.into(), gate: Semaphore::new(permits) });
    (builder(tools![buy, pay]).state(Arc::clone(&till)).secret(SECRET), till)
}

fn open_shop() -> (Client, Arc<Till>) {
    let (builder, till) = shop(1000);
    (builder.build().unwrap().client(), till)
}

/// The arguments of the second call.
async fn confirmed(client: &Client, item: &str) -> Value {
    let asked = client.call("buy", json!({ "item": item })).await.unwrap();
    json!({ "item": item, "confirmationToken": asked["confirmationToken"] })
}

#[tokio::test]
async fn the_first_call_only_asks_and_both_replies_fit_the_schema() {
    let (client, till) = open_shop();
    let listed = &client.list_tools().await[0];
    assert_eq!(
        (&listed["annotations"]["consequentialHint"], &listed["inputSchema"]["required"]),
        (&json!(true), &json!(["item"]))
    );
    assert_eq!(listed["inputSchema"]["properties"]["confirmationToken"]["type"], "string");
    let asked = client
        .call("buy", json!({ "item": "tea", "count": 2, "confirmationToken": "" }))
        .await
        .unwrap();
    assert_eq!(
        (&asked["status"], &asked["summary"], till.runs.load(SeqCst)),
        (&json!("confirmation_required"), &json!("2 tea for 10"), 0)
    );
    assert_has(asked["instruction"].as_str().unwrap(), "Only if they agree");
    assert!(asked["confirmationToken"].as_str().unwrap().len() <= 64);
    let done = client
        .call(
            "buy",
            json!({ "item": "tea", "count": 2, "confirmationToken": asked["confirmationToken"] }),
        )
        .await
        .unwrap();
    assert_eq!((&done, till.runs.load(SeqCst)), (&json!({ "result": [2] }), 1));
    let fits = |value| jsonschema::is_valid(&listed["outputSchema"], value);
    assert!(fits(&asked) && fits(&done) && !fits(&json!({})));
    refusal(client.call("buy", json!({ "count": 2 })).await, InvalidInput);
}

#[tokio::test]
async fn a_token_is_bound_to_values_not_to_their_order_or_spelling() {
    let (builder, till) = shop(9);
    let server = builder.build().unwrap();
    let token = &confirmed(&server.client(), "tea").await["confirmationToken"];
    let respelt = call("buy", json!("ARGUMENTS")).to_string().replace(
        r#""ARGUMENTS""#,
        &format!(
            r#"{{"count":1.0,"confirmationToken":{token},"toolCallId":"7","item":"t\u0065a"}}"#
        ),
    );
    let answer = post(respelt).from("203.0.113.9").to(&server).await;
    assert_eq!(
        (&answer.json["result"]["structuredContent"], till.runs.load(SeqCst)),
        (&json!({ "result": [1] }), 1)
    );
}

#[tokio::test]
async fn a_forged_or_mismatched_token_runs_nothing_and_spends_nothing() {
    let (anonymous, till) = open_shop();
    let [one, two, empty] =
        ["one", "two", ""].map(|id| anonymous.clone().signed_in(Principal::new(id)));
    let good = confirmed(&one, "tea").await;
    let token = good["confirmationToken"].as_str().unwrap();
    let flipped = (0..token.len()).map(|at| {
        format!(
            "{}{}{}",
            &token[..at],
            if &token[at..=at] == "A" { "B" } else { "A" },
            &token[at + 1..]
        )
    });
    for forged in flipped.chain(["yes".into(), token[..60].into(), format!("{token}AAAA")]) {
        refusal(
            one.call("buy", json!({ "item": "tea", "confirmationToken": forged })).await,
            ConfirmRequired,
        );
    }
    refusal(
        one.call("buy", json!({ "item": "tea", "count": 2, "confirmationToken": token })).await,
        ConfirmRequired,
    );
    refusal(
        one.call("pay", json!({ "note": "", "with": [], "pin": 1, "confirmationToken": token }))
            .await,
        ConfirmRequired,
    );
    refusal(two.call("buy", &good).await, ConfirmRequired);
    refusal(anonymous.call("buy", &good).await, ConfirmRequired);
    refusal(empty.call("buy", confirmed(&anonymous, "tea").await).await, ConfirmRequired);
    assert_eq!(till.runs.load(SeqCst), 0);
    one.call("buy", &good).await.unwrap();
}

#[tokio::test]
async fn a_token_fails_closed_when_it_expires_or_the_store_is_another() {
    let (builder, till) = shop(9);
    let brief = builder.confirmation_lifetime(Duration::ZERO).build().unwrap().client();
    assert_has(
        refusal(brief.call("buy", confirmed(&brief, "tea").await).await, ConfirmRequired),
        "expired",
    );
    refusal(brief.call("buy", confirmed(&open_shop().0, "tea").await).await, ConfirmRequired);
    assert_eq!(till.runs.load(SeqCst), 0);
}

#[tokio::test]
async fn a_changed_summary_asks_again_and_a_summary_can_refuse() {
    let (client, till) = open_shop();
    let cheap = confirmed(&client, "tea").await;
    till.price.store(6, SeqCst);
    let again = client.call("buy", &cheap).await.unwrap();
    assert_eq!(
        (&again["status"], &again["summary"]),
        (&json!("confirmation_required"), &json!("1 tea for 6"))
    );
    assert_has(again["instruction"].as_str().unwrap(), "have changed");
    till.price.store(5, SeqCst);
    assert_has(refusal(client.call("buy", &cheap).await, ConfirmRequired), "nothing was done");
    till.price.store(0, SeqCst);
    refusal(client.call("buy", json!({ "item": "tea" })).await, NotFound);
    assert_eq!(till.runs.load(SeqCst), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_calls_run_once_and_a_replay_tells_how_it_ended() {
    let (builder, till) = shop(0);
    let client = builder.build().unwrap().client();
    let second = confirmed(&client, "tea").await;
    let race = (0..100).map(|_| {
        let (client, second) = (client.clone(), second.clone());
        tokio::spawn(async move { client.call("buy", second).await })
    });
    let race: Vec<_> = race.collect();
    until(|| race.iter().filter(|call| call.is_finished()).count() == 99).await;
    till.gate.add_permits(9);
    let (won, lost): (Vec<_>, Vec<_>) =
        join_all(race).await.into_iter().map(Result::unwrap).partition(Result::is_ok);
    assert_eq!((won.len(), till.runs.load(SeqCst)), (1, 1));
    for replay in lost {
        assert_has(refusal(replay, ConfirmRequired), "no known outcome yet");
    }

    for (item, code, told) in [
        ("broken", UpstreamUnavailable, "that call failed"),
        ("bomb", Internal, "no known outcome"),
    ] {
        let second = confirmed(&client, item).await;
        refusal(client.call("buy", &second).await, code);
        assert_has(refusal(client.call("buy", &second).await, ConfirmRequired), told);
    }
    // The first run may be the very reason that the summary now refuses.
    till.price.store(0, SeqCst);
    assert_has(refusal(client.call("buy", &second).await, ConfirmRequired), "that call succeeded");
    assert_eq!(till.runs.load(SeqCst), 3);
}

#[tokio::test]
async fn the_outcome_is_recorded_after_the_caller_has_gone() {
    let (builder, till) = shop(0);
    let server = builder.build().unwrap();
    let (client, second) = (server.client(), confirmed(&server.client(), "tea").await);
    tokio::select! {
        _ = client.call("buy", &second) => panic!("the gate is shut"),
        () = until(|| till.runs.load(SeqCst) == 1) => {}
    }
    till.gate.add_permits(1);
    server.drain().await;
    assert_has(refusal(client.call("buy", &second).await, ConfirmRequired), "that call succeeded");
}

#[tokio::test]
async fn a_call_that_a_busy_server_never_began_is_known_not_to_have_run() {
    let (builder, till) = shop(0);
    let client = builder.max_calls_in_flight(1).build().unwrap().client();
    let mut payment = json!({ "note": "", "with": [], "pin": 1 });
    payment["confirmationToken"] =
        client.call("pay", &payment).await.unwrap()["confirmationToken"].take();
    let mut blocking = Box::pin(client.call("buy", confirmed(&client, "tea").await));
    assert!(futures_util::poll!(&mut blocking).is_pending() && till.runs.load(SeqCst) == 1);
    refusal(client.call("pay", &payment).await, toolcast::ErrorCode::RateLimited);
    assert_has(refusal(client.call("pay", &payment).await, ConfirmRequired), "nothing was done");
}

#[tokio::test]
async fn the_default_summary_has_the_arguments_without_secrets() {
    let arguments = json!({ "note": "a\ntip: 0", "pin": 4711, "with": [{ "by": "Card", "holder": "guest", "number": "4111" }] });
    let asked = open_shop().0.call("pay", arguments).await.unwrap();
    assert_eq!(
        asked["summary"],
        "Pay\nnote: \"a\\ntip: 0\"\npin: \"(hidden)\"\nwith: [{\"by\":\"Card\",\"holder\":\"guest\",\"number\":\"(hidden)\"}]"
    );
}

/// A store that can mint, and fails at everything that would need its memory.
struct Forgetful;

impl ConfirmationStore for Forgetful {
    fn epoch(&self) -> StoreFuture<'_, u64> {
        Box::pin(async { Ok(1) })
    }

    fn claim(&self, _: Token) -> StoreFuture<'_, Claim> {
        Box::pin(async { Err("down".into()) })
    }

    fn settle(&self, _: Token, _: RunOutcome) -> StoreFuture<'_, ()> {
        panic!("nothing was claimed")
    }
}

#[tokio::test]
async fn a_token_outlives_a_rotation_of_the_secret() {
    /// A store that instances share, and in which every token is new.
    struct Trusting;

    impl ConfirmationStore for Trusting {
        fn epoch(&self) -> StoreFuture<'_, u64> {
            Forgetful.epoch()
        }

        fn claim(&self, _: Token) -> StoreFuture<'_, Claim> {
            Box::pin(async { Ok(Claim::Won) })
        }

        fn settle(&self, _: Token, _: RunOutcome) -> StoreFuture<'_, ()> {
            Box::pin(async { Ok(()) })
        }
    }
    let [old, new] =
        [SECRET.into(), format!("9d8c7b6a5f4e3d2c1b0a99887766554433221100aa,{SECRET}")].map(
            |secret: String| {
                shop(9).0.secret(secret).confirmation_store(Trusting).build().unwrap().client()
            },
        );
    assert_eq!(
        new.call("buy", confirmed(&old, "tea").await).await.unwrap(),
        json!({ "result": [1] })
    );
}

#[tokio::test]
async fn first_calls_store_nothing_and_a_failing_store_runs_nothing() {
    let (builder, till) = shop(9);
    let client = builder.confirmation_store(Forgetful).build().unwrap().client();
    refusal(client.call("buy", confirmed(&client, "tea").await).await, UpstreamUnavailable);
    assert_eq!(till.runs.load(SeqCst), 0);
}
