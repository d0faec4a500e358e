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
        "Tea & more\n\n# Brewing\n\nUse fresh water, 10^2 ml. [Why?]({}/faq?a=1&b=2) Ask. \n\n1. Boil\n\n2. Pour\n   - slowly\n\n\
         | Tea | Minutes |\n|-|-|\n| Green | 2 |\n\n```\nif hot:\n    wait()\n```",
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
fn a_page_keeps_its_shape_however_it_is_written() {
    let server = Server::start(|path, _| {
        let html = match path {
            "/spans" => "<table><tr><th rowspan=2>Plan<th colspan=2>Price<tr><th>Month<th>Year\
                <tr><td rowspan=2>Pro<td>5<td>50<tr><td colspan=2>a|b<br>c<tr><td>Free</table>"
                .to_owned(),
            "/nav" => "<nav><a href=#top>Top</a><p>The price is 5.".to_owned(),
            "/marks" => r"<p>$5 a_b \* <code>\d\.</code><pre><code>\\ <b>\_</b></code></pre>".to_owned(),
            "/layout" => "<table><tr><td><h1>Shop</h1><td><table><tr><td>a<td>b</table></table>".to_owned(),
            "/nested" => format!("{}Deep.", "<ul><li>".repeat(95)),
            _ => format!("{}Deep.<script>no</script>", "<div>".repeat(2000)),
        };
        page("text/html", html)
    });
    let workspace = granted(&server);
    assert_eq!(
        text(fetch(&workspace, &server, "/spans"), "ok"),
        "| Plan | Price | Price |\n|-|-|-|\n| Plan | Month | Year |\n| Pro | 5 | 50 |\n\
         | Pro | a\\|b<br>c | a\\|b<br>c |\n| Free |  |  |"
    );
    assert_eq!(text(fetch(&workspace, &server, "/nav"), "ok"), "Top\n\nThe price is 5.");
    assert_eq!(text(fetch(&workspace, &server, "/layout"), "ok"), "# Shop\n\n| a | b |\n|-|-|");
    assert_eq!(text(fetch(&workspace, &server, "/marks"), "ok"), "$5 a_b \\* `\\d\\.`\n\n```\n\\\\ \\_\n```");
    assert_says(fetch(&workspace, &server, "/nested"), "ok", "- Deep.");
    assert!(text(fetch(&workspace, &server, "/deep"), "ok").ends_with("bare text.]\nDeep."));
}

#[test]
fn an_undeclared_encoding_is_not_guessed_and_gzip_is_unpacked() {
    const GZIP: &[u8] = b"\x1f\x8b\x08\x00\x00\x00\x00\x00\x02\x03\xb3\x29\xb0\x0b\x48\x4c\xce\x4e\x4d\x01\x00\x72\x78\x98\xed\x09\x00\x00\x00";
    let server = Server::start(|path, _| match path {
        "/gzip" => (200, "content-type: text/html\r\ncontent-encoding: gzip".to_owned(), GZIP.into()),
        "/cut" => (200, "content-encoding: gzip".to_owned(), GZIP[..15].into()),
        "/feed" => page("application/rss+xml", b"<?xml version='1.0' encoding='windows-1251'?>\xe4\xe0"),
        _ => page("text/html", b"<p>\xe4\xe0"),
    });
    let workspace = granted(&server);
    assert_eq!(text(fetch(&workspace, &server, "/gzip"), "ok"), "Packed");
    assert_says(fetch(&workspace, &server, "/cut"), "failed", "damaged");
    assert_says(fetch(&workspace, &server, "/feed"), "ok", "?>да");
    assert_says(fetch(&workspace, &server, "/"), "ok", "is not UTF-8");
    assert_eq!(text(workspace.call("fetch", json!({ "url": server.url, "encoding": "windows-1251" })), "ok"), "да");
}

#[test]
fn the_body_of_an_error_reaches_the_model_from_fetch_and_from_the_sdk() {
    let server = Server::start(|path, _| match path {
        "/gone" => (404, "content-type: text/html".to_owned(), "<h1>Moved to /new</h1>".into()),
        _ => (
            422,
            "content-type: application/json".to_owned(),
            format!("{{\"bad\": \"date{}\"}}", " ".repeat(9000)).into(),
        ),
    });
    let workspace = granted(&server);
    assert_says(fetch(&workspace, &server, "/gone"), "invalid", "HTTP 404: # Moved to /new");
    for result in [fetch(&workspace, &server, "/"), workspace.call("web_search", json!({ "query": "tea" }))] {
        let said = text(result, "failed");
        assert!(said.contains(r#"HTTP 422: {"bad": "date"#) && said.len() < 2200, "{said}");
    }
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
        // The second call to a tool that was withdrawn is denied.
        let exit = if requests == 1 { 3 } else { 0 };
        workspace.run(&["run", "search", "--model", "script:script.json"]).exits(exit).says(&format!("HTTP {code}"));
        assert_eq!(server.seen().len(), requests, "HTTP {code}");
    }
}
