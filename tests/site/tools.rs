use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolcast::site::{
    Article, Faq, Location, PriceRange, Profile, Service, Site, SiteContent, SiteFiles,
    SqliteInquiries,
};
use toolcast::{BoxError, Client, ErrorCode, mcp_tool, tools};

use crate::support::{assert_has, builder, refusal};
use crate::{SAMPLE, load, names, serve};

async fn sample() -> (Client, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let store = SqliteInquiries::open(folder.path().join("inquiries.sqlite")).unwrap();
    (serve(Site::new(SiteFiles::load(SAMPLE).unwrap()).inquiries(store)).await.client(), folder)
}

#[tokio::test]
async fn the_sample_answers_with_caveats_and_fits_its_output_schemas() {
    let (client, _folder) = sample().await;
    let tools = client.list_tools().await;
    let call = async |name: &str, arguments: Value| {
        let result = client.call(name, arguments).await.unwrap();
        let tool = tools.iter().find(|tool| tool["name"] == name).unwrap();
        jsonschema::validate(&tool["outputSchema"], &result).unwrap();
        result
    };
    let profile = call("get_business_profile", json!({})).await;
    assert_eq!(profile["email"], "hello@example.com");
    assert_eq!(profile["locations"]["items"][1]["name"], "Nursery");
    assert_has(profile["caveat"].as_str().unwrap(), "usual hours");

    let services = call("list_services", json!({ "query": "pond" })).await;
    assert_eq!(services["items"][0]["priceRange"], json!({ "min": 1500.0, "currency": "GBP" }));
    assert_has(services["caveat"].as_str().unwrap(), "a range, not a quote");

    let faqs = call("list_faqs", json!({ "query": "can I cancel?" })).await;
    assert_eq!(faqs["items"][0]["question"], "Can I cancel a visit?");
    assert_has(call("list_faqs", json!({ "query": "xyzzy" })).await.to_string(), "Nothing has");

    let hits = call("search_pages", json!({ "query": "FROGS" })).await;
    assert_eq!(hits["items"][0]["path"], "/guides/ponds");
    assert_has(hits["items"][0]["excerpt"].as_str().unwrap(), "Make one side");
    let hits = call("search_pages", json!({ "query": "cafes" })).await;
    assert_eq!(hits["items"][0]["path"], "/");

    let page = call("read_page", json!({ "path": "about/" })).await;
    assert_eq!([&page["title"], &page["url"]], ["How we work", "https://example.com/about"]);
    assert!(page["text"].as_str().unwrap().ends_with("when roots settle best."));
    for path in ["/../site.toml", "/about.md", "/etc/passwd"] {
        refusal(client.call("read_page", json!({ "path": path })).await, ErrorCode::NotFound);
    }
}

/// Say hello.
#[mcp_tool(read_only)]
async fn greet() -> &'static str {
    "Hello"
}

#[tokio::test]
async fn only_tools_with_content_are_listed_beside_the_sites_own() {
    let files = load(&[("site.toml", "[[faqs]]\nquestion = 'Why?'\nanswer = 'Because.'")]).unwrap();
    let server = Site::new(files).add_to(builder(tools![greet])).await.unwrap().build().unwrap();
    assert_eq!(names(&server.client()).await, ["greet", "list_faqs"]);
}

struct Large;

fn long_text() -> String {
    format!("# Terms\n\n{}\n\n{}", "A \"quoted\" café sentence.\n".repeat(300), "語".repeat(3000))
}

impl SiteContent for Large {
    async fn profile(&self) -> Result<Option<Profile>, BoxError> {
        let place = |n| Location { address: format!("{n} Example Street"), ..Location::default() };
        let (hours, locations) = (vec!["Always".into()], (0..200).map(place).collect());
        Ok(Some(Profile { name: "Example".into(), hours, locations, ..Profile::default() }))
    }

    async fn services(&self) -> Result<Vec<Service>, BoxError> {
        let price = Some(PriceRange { currency: "EUR".into(), ..PriceRange::default() });
        let service =
            |n| Service { name: format!("No. {n}"), description: None, price: price.clone() };
        Ok((0..200).map(service).collect())
    }

    async fn pages(&self) -> Result<Vec<Article>, BoxError> {
        let url = Some("https://example.com/terms".into());
        Ok(vec![Article { path: "/terms".into(), title: "Terms".into(), url, text: long_text() }])
    }
}

/// Every result of a tool, each within the budget. `at` points at its page.
async fn all_results(client: &Client, tool: &str, mut arguments: Value, at: &str) -> Vec<Value> {
    let mut results = Vec::new();
    loop {
        let result = client.call(tool, &arguments).await.unwrap();
        assert!(result.to_string().chars().count() <= 1450, "{result}");
        arguments["cursor"] = result.pointer(at).unwrap()["nextCursor"].clone();
        results.push(result);
        if arguments["cursor"].is_null() {
            assert!(results.len() > 1);
            return results;
        }
    }
}

#[tokio::test]
async fn long_content_is_paged_to_budget_and_nothing_is_lost() {
    let client = serve(Site::new(Large)).await.client();
    let count = |page: &Value| page["items"].as_array().unwrap().len();

    let services = all_results(&client, "list_services", json!({}), "").await;
    assert_eq!(services.iter().map(count).sum::<usize>(), 200);
    assert!(services.iter().all(|page| page["caveat"].is_string()));

    let profiles = all_results(&client, "get_business_profile", json!({}), "/locations").await;
    assert_eq!(profiles.iter().map(|it| count(&it["locations"])).sum::<usize>(), 200);

    let parts = all_results(&client, "read_page", json!({ "path": "/terms" }), "").await;
    assert_eq!(
        parts.iter().map(|it| it["text"].as_str().unwrap()).collect::<String>(),
        long_text()
    );

    let hits = client.call("search_pages", json!({ "query": "語" })).await.unwrap();
    assert_eq!(hits["items"][0]["excerpt"].as_str().unwrap().chars().count(), 160);
}

struct Live(Arc<Mutex<Option<&'static str>>>);

impl SiteContent for Live {
    async fn faqs(&self) -> Result<Vec<Faq>, BoxError> {
        let answer = self.0.lock().unwrap().ok_or("postgres://app:password@db is down")?;
        Ok(vec![Faq { question: "Open?".into(), answer: answer.into() }])
    }
}

#[tokio::test]
async fn each_call_reads_the_source_and_its_failure_is_masked() {
    let answer = Arc::new(Mutex::new(Some("Yes")));
    let client = serve(Site::new(Live(Arc::clone(&answer)))).await.client();
    *answer.lock().unwrap() = Some("No");
    assert_eq!(client.call("list_faqs", json!({})).await.unwrap()["items"][0]["answer"], "No");

    *answer.lock().unwrap() = None;
    let message =
        refusal(client.call("list_faqs", json!({})).await, ErrorCode::UpstreamUnavailable);
    assert!(!message.contains("password"));
    let unread = Site::new(Live(answer)).add_to(builder(tools![greet])).await.unwrap_err();
    assert_has(unread.to_string(), "is down");
}
