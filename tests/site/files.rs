use serde_json::{Value, json};

use crate::load;
use crate::support::assert_has;

const SITE: &str = "[business]\nname = \"Café Example\"\ndescription = \"\"\"\nTwo\nlines\"\"\"\n[pages]\nfolder = \"pages\"\n";
const PAGE: &str = "---\ntitle: Crème\n---\n\nOne\n\nTwo\n";

fn pages(files: &[(&str, &str)]) -> Value {
    json!(load(&[&[("site.toml", SITE)], files].concat()).unwrap())["pages"].take()
}

#[test]
fn files_as_editors_save_them_read_like_clean_ones() {
    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect()
    }
    let savings: [fn(&str) -> Vec<u8>; 10] = [
        |text| text.into(),
        |text| format!("\u{feff}{text}").into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| text.trim_end().into(),
        |text| text.replace("---\n", "--- \n").replace("One\n", "One \t\n").into(),
        |text| format!("\n\n{text}\n\n").into(),
        |text| text.replace('é', "e\u{301}").replace('è', "e\u{300}").into(),
        |text| utf16(text, u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
    ];
    for save in savings {
        let read = json!(load(&[("site.toml", save(SITE)), ("pages/a.md", save(PAGE))]).unwrap());
        assert_eq!(
            read["business"],
            json!({ "name": "Café Example", "description": "Two\nlines" })
        );
        let page = json!({ "path": "/a", "title": "Crème", "url": null, "text": "One\n\nTwo" });
        assert_eq!(read["pages"], json!([page]));
    }
}

#[test]
fn a_mistake_in_site_toml_gets_its_file_line_and_cause() {
    let form = "[form]\nname = 'a'\nagent_inquiries = true\nfields = [\n{ name = 'x', required = true },\n";
    let service = "[[services]]\nname = 'a'\n[[services]]\n";
    for (text, line, cause) in [
        ("[business]\nname = 'a'\nemial = 'b'".into(), 3, "unknown field `emial`"),
        ("[business]\nname = “a”".into(), 2, "curly quotes"),
        ("[business]\nname\u{a0}= 'a'".into(), 2, "non-breaking"),
        ("[business]\nname = ' '".into(), 2, "blank"),
        ("[business]\nname = 'a'\nname = 'b'".into(), 3, "duplicate"),
        ("[business]\nname = 'a'\nwebsite = 'example.com'".into(), 3, "not a URL"),
        ("\n[pages]\nfolder = 'gone'".into(), 3, "there is no folder"),
        ("```toml\n[business]\nname = 'a'\n```".into(), 1, "code fence"),
        ("# Nothing yet".into(), 1, "nothing to serve"),
        (format!("{service}description = 'b'"), 3, "missing field `name`"),
        (
            format!("{service}name = 'b'\nprice = {{ min = 9, max = 1, currency = 'EUR' }}"),
            5,
            "above its max",
        ),
        (
            format!("{service}name = 'b'\nprice = {{ min = nan, currency = 'EUR' }}"),
            5,
            "zero or more",
        ),
        (format!("{form}{{ name = 'x' }}]"), 6, "is there twice"),
        (format!("{form}{{ name = 'your name' }}]"), 6, "needs a name"),
        (format!("{form}{{ name = 'person_confirmed' }}]"), 6, "own argument"),
        (format!("{form}{{ name = 'y', type = 'select' }}]"), 6, "needs `options`"),
        (format!("{form}{{ name = 'y', type = 'file' }}]"), 6, "unknown variant `file`"),
        ("\n[form]\nname = 'a'\nagent_inquiries = true".into(), 2, "could be empty"),
    ] {
        let text: String = text;
        let error = load(&[("site.toml", text)]).unwrap_err().to_string();
        assert_has(&error, &format!("site.toml:{line}: "));
        assert_has(&error, cause);
    }
}

#[test]
fn a_mistake_in_markdown_gets_its_file_line_and_cause() {
    for (bytes, expected) in [
        (&b"# Menu\n\nCaf\xe9"[..], "a.md:3: this is not UTF-8"),
        (b"# Menu\n\0", "a.md:2: this line has a NUL"),
        (b"\n---\ntitle: Open\n\nText", "a.md:2: front matter: nothing closes it"),
        (b"---\ndraft: true\ntitle: a: b\n---\nText", "a.md:3: front matter: mapping values"),
        (b"---\ndraft:true\n---\nText", "a.md:2: front matter: put a space"),
        (b"+++\ndraft = true\ntitle = Open\n+++\nText", "a.md:3: front matter: "),
    ] {
        let error = load(&[("site.toml", SITE.as_bytes()), ("pages/a.md", bytes)]).unwrap_err();
        assert_has(error.to_string(), expected);
    }
    let twice = load(&[("site.toml", SITE), ("pages/a.md", "A"), ("pages/a/index.md", "B")]);
    assert_has(twice.unwrap_err().to_string(), "is the page /a too");
}

#[test]
fn what_a_visitor_cannot_see_is_left_out() {
    let read = pages(&[
        (
            "pages/a.md",
            "A <!-- no -->b\n\n<!--\nno\n\nno\n-->\n<script>no()</script>\n\n`<!-- code -->`",
        ),
        ("pages/draft.md", "---\ndraft: yes\n---\nno"),
        ("pages/hugo.md", "+++\ndraft = true\n+++\nno"),
        ("pages/jekyll.md", "---\npublished: false\n---\nno"),
        ("pages/_drafts/b.md", "no"),
        ("pages/.hidden.md", "no"),
        ("pages/notes.txt", "no"),
    ]);
    assert_eq!(read.as_array().unwrap().len(), 1);
    let words: Vec<_> = read[0]["text"].as_str().unwrap().split_whitespace().collect();
    assert_eq!(words.join(" "), "A b `<!-- code -->`");
}

#[test]
fn titles_and_paths_follow_the_usual_conventions() {
    let read = pages(&[
        ("pages/index.md", "Home *page*\n===\n"),
        ("pages/news/_index.md", "+++\ntitle = 'News'\n+++\nText"),
        ("pages/2030-01-31-a.md", "---\npermalink: /post/\ntitle: 1984\n---\nText"),
        ("pages/v1.2.MD", "---\nBetween two rules\n\n---\nText"),
    ]);
    let places: Value =
        read.as_array().unwrap().iter().map(|it| json!([it["path"], it["title"]])).collect();
    assert_eq!(
        places,
        json!([["/", "Home page"], ["/news", "News"], ["/post", "1984"], ["/v1.2", "v1.2"]])
    );
}

#[tokio::test]
async fn the_card_and_llms_txt_take_any_business() {
    let site = format!(
        "[business]\nname = 'A'\ndescription = '{}'\nwebsite = 'https://www.Shop.example.com/'\n[pages]\nfolder = '.'",
        "word ".repeat(50)
    );
    let files = load(&[("site.toml", site.as_str()), ("a (b).md", r"# x\](y)")]).unwrap();
    assert_has(files.llms_txt(), r"- [x\](y)](https://www.Shop.example.com/a%20%28b%29)");
    let server = toolcast::Server::builder(files.server_info()).build().unwrap();
    let card = crate::support::get("/.well-known/mcp-server-card").to(&server).await.json;
    assert_eq!(card["name"], "com.example.shop/site");
    assert!(card["description"].as_str().unwrap().ends_with("word…"));
}

#[cfg(unix)]
#[test]
fn a_link_to_nothing_is_a_mistake_unless_it_is_an_editors_lock() {
    let folder = tempfile::tempdir().unwrap();
    let file = folder.path().join("site.toml");
    std::fs::write(&file, SITE.replace("\"pages\"", "'.'")).unwrap();
    for (link, loads) in [(".#about.md", true), ("about.md", false)] {
        std::os::unix::fs::symlink("nothing", folder.path().join(link)).unwrap();
        assert_eq!(toolcast::site::SiteFiles::load(&file).is_ok(), loads);
    }
}
