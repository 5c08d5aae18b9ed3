use std::fs;
use std::path::PathBuf;

use futures_util::future::join_all;
use rusqlite::Connection;
use serde_json::{Value, json};
use tempfile::TempDir;
use toolcast::console::Console;
use toolcast::site::{
    Filed, Inquiry, InquiryStore, Site, SiteFiles, SqliteInquiries, prepare_database,
};
use toolcast::{BoxError, ErrorCode, Registry, Server};

use crate::support::{assert_has, builder, call, post, refusal};
use crate::{SAMPLE, load, names, serve};

struct Desk {
    server: Server,
    store: SqliteInquiries,
    file: PathBuf,
    _folder: TempDir,
}

async fn desk(files: SiteFiles) -> Desk {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("inquiries.sqlite");
    let store = SqliteInquiries::open(&file).unwrap();
    Desk {
        server: serve(Site::new(files).inquiries(store.clone())).await,
        store,
        file,
        _folder: folder,
    }
}

fn sample() -> SiteFiles {
    SiteFiles::load(SAMPLE).unwrap()
}

fn inquiry(changes: Value) -> Value {
    let mut sent = json!({ "name": "Example Café", "email": "cafe@example.com", "message": "'); DROP TABLE inquiries; --", "person_confirmed": true });
    sent.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
    sent
}

#[tokio::test]
async fn an_inquiry_is_filed_with_its_source_and_approval() {
    let desk = desk(sample()).await;
    let sent = inquiry(json!({ "name": " Example Café ", "service": "ponds", "phone": null }));
    let receipt = desk.server.client().named("Agent").call("send_inquiry", sent).await.unwrap();
    let [stored] = &desk.store.list(None, 10).await.unwrap()[..] else { panic!("not one") };
    assert_eq!(receipt["reference"], stored.reference);
    let Inquiry { form, fields, source, human_approved, .. } = &stored.inquiry;
    assert_eq!(
        (&**form, &**source, human_approved),
        ("contact", "localhost MCP send_inquiry via Agent", &true)
    );
    let mut expected = inquiry(json!({ "service": "ponds" }));
    expected.as_object_mut().unwrap().remove("person_confirmed");
    assert_eq!(json!(fields), expected);
}

#[tokio::test]
async fn nothing_is_filed_without_the_person_or_against_the_form() {
    let desk = desk(sample()).await;
    for (changes, code, part) in [
        (json!({ "person_confirmed": false }), ErrorCode::ConfirmRequired, "Nothing was sent"),
        (json!({ "person_confirmed": null }), ErrorCode::InvalidInput, "person_confirmed"),
        (json!({ "person_confirmed": "true" }), ErrorCode::InvalidInput, "person_confirmed"),
        (json!({ "email": "nobody" }), ErrorCode::InvalidInput, "email"),
        (json!({ "email": null }), ErrorCode::InvalidInput, "email"),
        (json!({ "message": " \n" }), ErrorCode::InvalidInput, "`message` is blank"),
        (json!({ "message": "x".repeat(4001) }), ErrorCode::InvalidInput, "message"),
        (json!({ "service": "roofs" }), ErrorCode::InvalidInput, "ponds"),
        (json!({ "phone": "call me" }), ErrorCode::InvalidInput, "phone"),
        (json!({ "human_approved": true }), ErrorCode::InvalidInput, "human_approved"),
    ] {
        assert_has(
            refusal(desk.server.client().call("send_inquiry", inquiry(changes)).await, code),
            part,
        );
    }
    assert_eq!(desk.store.list(None, 10).await.unwrap(), []);
}

#[tokio::test]
async fn the_other_kinds_of_field_are_checked() {
    let form = "[form]\nname = 'a'\nagent_inquiries = true\nfields = [{ name = 'terms', type = 'checkbox', required = true }, { name = 'day', type = 'date' }, { name = 'size', type = 'number' }, { name = 'site', type = 'url' }, { name = 'tel', type = 'tel' }]";
    let desk = desk(load(&[("site.toml", form)]).unwrap()).await;
    let client = desk.server.client();
    let good = json!({ "person_confirmed": true, "terms": true, "day": "2030-01-31", "size": 2.5, "site": "https://example.com", "tel": "+44 (0)1632 960-123" });
    for (key, bad) in [
        ("terms", json!(false)),
        ("day", json!("2030-02-30")),
        ("size", json!("big")),
        ("site", json!("here")),
    ] {
        let mut sent = good.clone();
        sent[key] = bad;
        assert_has(refusal(client.call("send_inquiry", sent).await, ErrorCode::InvalidInput), key);
    }
    client.call("send_inquiry", good).await.unwrap();
    assert_eq!(desk.store.list(None, 1).await.unwrap()[0].inquiry.fields["size"], 2.5);
}

#[tokio::test]
async fn the_tool_needs_an_opt_in_and_a_store_and_stays_off_the_page() {
    let form = "[form]\nname = 'a'\nfields = [{ name = 'x', required = true }]";
    assert!(
        names(&desk(load(&[("site.toml", form)]).unwrap()).await.server.client()).await.is_empty()
    );

    let storeless = Site::new(sample()).add_to(builder(Registry::default())).await.unwrap_err();
    assert_has(storeless.to_string(), "Site::inquiries");

    let desk = desk(sample()).await;
    let page = desk.server.client().in_page();
    assert!(!names(&page).await.contains(&"send_inquiry".into()));
    refusal(page.call("send_inquiry", inquiry(json!({}))).await, ErrorCode::NotFound);
}

#[tokio::test(flavor = "multi_thread")]
async fn racing_retries_on_two_connections_file_once_until_the_window_ends() {
    let desk = desk(sample()).await;
    let other =
        serve(Site::new(sample()).inquiries(SqliteInquiries::open(&desk.file).unwrap())).await;
    let clients = [desk.server.client(), other.client()];
    let send =
        async |n: usize| clients[n % 2].call("send_inquiry", inquiry(json!({}))).await.unwrap();
    let receipts = join_all((0..20).map(send)).await;
    assert!(receipts.iter().all(|it| it["reference"] == receipts[0]["reference"]));
    assert_eq!(receipts.iter().filter(|it| it["alreadySent"] == false).count(), 1);

    let a_day_earlier = "UPDATE inquiries SET at_ms = at_ms - 86400001";
    assert_eq!(Connection::open(&desk.file).unwrap().execute(a_day_earlier, []), Ok(1));
    assert_eq!(send(0).await["alreadySent"], false);
    let newest = desk.store.list(None, 1).await.unwrap()[0].id;
    assert_eq!(
        desk.store.list(Some(newest), 9).await.unwrap()[0].reference,
        receipts[0]["reference"]
    );
}

#[tokio::test]
async fn it_has_a_tight_limit_of_its_own() {
    let desk = desk(sample()).await;
    let status = async |message| post(message).from("203.0.113.7").to(&desk.server).await.codes().0;
    for n in 0..6 {
        let sent = call("send_inquiry", inquiry(json!({ "message": format!("No. {n}") })));
        assert_eq!(status(sent).await, if n < 5 { 200 } else { 429 });
    }
    assert_eq!(status(call("list_faqs", json!({}))).await, 200);
    assert_eq!(desk.store.list(None, 10).await.unwrap().len(), 5);
}

#[tokio::test]
async fn a_failing_store_is_not_a_success() {
    struct Down;

    impl InquiryStore for Down {
        async fn file(&self, _: Inquiry) -> Result<Filed, BoxError> {
            Err("the disk is full".into())
        }
    }
    let client = serve(Site::new(sample()).inquiries(Down)).await.client();
    let sent = client.call("send_inquiry", inquiry(json!({}))).await;
    assert_has(refusal(sent, ErrorCode::UpstreamUnavailable), "may not have arrived");
}

#[test]
fn a_newer_or_foreign_file_is_refused_and_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let [newer, calls, app, text] =
        ["newer", "calls", "app", "text"].map(|it| folder.path().join(it));
    drop((SqliteInquiries::open(&newer).unwrap(), Console::open(&calls).unwrap()));
    Connection::open(&newer).unwrap().execute_batch("PRAGMA user_version = 2").unwrap();
    Connection::open(&app).unwrap().execute_batch("CREATE TABLE users (id)").unwrap();
    fs::write(&text, "Notes, and not a database. ".repeat(20)).unwrap();
    for (file, cause) in [
        (&newer, "schema version 2, and this program knows only up to 1"),
        (&calls, "holds something else"),
        (&app, "holds something else"),
        (&text, "not a database"),
    ] {
        let before = fs::read(file).unwrap();
        assert_has(SqliteInquiries::open(file).unwrap_err().to_string(), cause);
        assert_eq!(fs::read(file).unwrap(), before);
    }
    #[cfg(unix)]
    assert_eq!(std::os::unix::fs::MetadataExt::mode(&newer.metadata().unwrap()) & 0o777, 0o600);
}

#[test]
fn an_older_file_is_migrated_with_its_rows() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("own.sqlite");
    let steps = ["CREATE TABLE t (a); INSERT INTO t VALUES (1)", "ALTER TABLE t ADD b DEFAULT 2"];
    prepare_database(&file, *b"test", &steps[..1]).unwrap();
    prepare_database(&file, *b"test", &steps).unwrap();
    let database = rusqlite::Connection::open(&file).unwrap();
    let sum = database.query_row("SELECT sum(a + b) FROM t", [], |row| row.get(0));
    assert_eq!(sum.ok(), Some(3));
}
