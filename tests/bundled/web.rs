use serde_json::{Value, json};

use super::{
    assert_says,
    server::{Server, page, redirect, status},
    text,
};
use crate::support::Workspace;

fn granted(server: &Server) -> Workspace {
    Workspace::new().init().config(&format!(
        r#"
        components.fetch.http = [{{ url = "{0}/*" }}]
        components.web_search.http = [{{ url = "{0}/search" }}]
        components.web_search.env.SEARXNG_URL = "{0}/"
        "#,
        server.url
    ))
}

fn fetch(workspace: &Workspace, server: &Server, path: &str) -> Value {
    workspace.call("fetch", json!({ "url": format!("{}{path}", server.url) }))
}

#[test]
fn a_page_becomes_readable_text() {
    let html = r#"<!doctype html><title>Tea &amp; more</title><style>p { color: red }</style>
        <script>if (a < b) document.write("<p>no</p>")</script><nav><nav>Menu</nav>Menu</nav>
        <h1> Brewing </h1><p>Use   <b>fresh</b>
        water, 10<sup>2</sup> ml.<a href="../faq?a=1&amp;b=2"> Why? </a>Ask.
        <ol><li><p>Boil</p><li>Pour<ul><li>slowly</ul></ol>
        <table><tr><th>Tea<th>Minutes<tr><td>Green<td>2</table><pre>if hot:
    <i>wait()</i></pre>"#;
    let server = Server::start(move |_, _| page("text/html", html));
    let expected = format!(
        "Tea & more\n\n# Brewing\n\nUse fresh water, 10^2 ml. [Why?]({}/faq?a=1&b=2) Ask.\n\n1. Boil\n\n2. Pour\n  - slowly\n\n\
         | Tea | Minutes\n| Green | 2\n\n```\nif hot:\n    wait()\n```",
        server.url
    );
    assert_eq!(text(fetch(&granted(&server), &server, "/guide/tea#top"), "ok"), expected);
}

#[test]
fn the_encoding_comes_from_the_header_or_the_page_and_binary_is_refused() {
    let server = Server::start(|path, _| match path {
        "/header" => page("text/plain; Charset=\"ISO-8859-1\"", b"caf\xe9"),
        "/meta" => page("text/html", b"<meta charset=gbk><p>\xd6\xd0\xce\xc4"),
        "/image" => page("image/png", b"\x89PNG\0"),
        _ => status(404),
    });
    let workspace = granted(&server);
    assert_eq!(text(fetch(&workspace, &server, "/header"), "ok"), "café");
    assert_eq!(text(fetch(&workspace, &server, "/meta"), "ok"), "中文");
    assert_says(fetch(&workspace, &server, "/image"), "failed", "image/png");
    assert_says(fetch(&workspace, &server, "/missing"), "invalid", "404");
}

#[test]
fn redirects_are_followed_only_within_the_grant() {
    let other = Server::start(|_, _| page("text/plain", "private"));
    let elsewhere = other.url.clone();
    let server = Server::start(move |path, _| match path {
        "/a/old" => redirect("new"),
        "/a/new" => page("text/plain", "here"),
        "/away" => redirect(&elsewhere),
        _ => redirect("/round"),
    });
    let workspace = granted(&server);
    assert_eq!(text(fetch(&workspace, &server, "/a/old"), "ok"), format!("[Redirected to {}/a/new]\nhere", server.url));
    assert_says(fetch(&workspace, &server, "/round"), "failed", "redirects more than");
    assert_says(fetch(&workspace, &server, "/away"), "failed", "not permitted");
    assert!(other.seen().is_empty());
}

#[test]
fn the_parts_of_a_long_page_add_up_to_it() {
    let whole: String = (0..4000).map(|number| format!("第{number}行文字\n")).collect();
    let body = whole.clone();
    let server = Server::start(move |_, _| page("text/plain", body.clone()));
    let workspace = granted(&server);
    let part = |part: u32| workspace.call("fetch", json!({ "url": server.url, "part": part }));
    let read = |number| text(part(number), "ok").split_once(&format!("\n[Part {number} of 3.")).unwrap().0.to_owned();
    assert!((1..=3).map(read).collect::<String>() == whole);
    assert_says(part(4), "invalid", "only 3");
}

#[test]
fn a_search_sends_the_query_as_text_and_lists_the_results() {
    let results = json!({ "results": [
        { "title": "One", "url": "https://one.example/", "content": "First\n hit" },
        { "title": "Two", "url": "https://two.example/", "content": null },
        { "title": "Three", "url": "https://three.example/" },
    ]});
    let server = Server::start(move |_, _| page("application/json", results.to_string()));
    let found = granted(&server).call("web_search", json!({ "query": "a&format=html #茶", "limit": 2 }));
    assert_eq!(text(found, "ok"), "[1] One\nhttps://one.example/\nFirst hit\n\n[2] Two\nhttps://two.example/");
    assert_eq!(server.seen(), ["/search?q=a%26format%3Dhtml%20%23%E8%8C%B6&format=json"]);
}

#[test]
fn an_agent_retries_a_busy_search_server_and_gives_up_on_one_that_refuses() {
    // Two calls each: a retryable one is tried three times, and a fatal one withdraws the tool.
    for (code, requests) in [(401, 1), (403, 1), (429, 6), (503, 6)] {
        let server = Server::start(move |_, _| status(code));
        let workspace = granted(&server);
        let search = json!({ "calls": [{ "tool": "web_search", "arguments": { "query": "tea" } }] });
        workspace.write("script.json", json!([search, search, { "text": "No luck." }]).to_string());
        workspace.run(&["run", "search", "--model", "script:script.json"]).ok().says(&format!("HTTP {code}"));
        assert_eq!(server.seen().len(), requests, "HTTP {code}");
    }
}
