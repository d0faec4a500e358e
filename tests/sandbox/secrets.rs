//! Credentials that the host adds, and that tools, models and records never see.

use std::io::Write;

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Value, json};

use super::{
    assert_ends, assert_not_permitted,
    http::granting,
    server::{Server, respond},
    text_of,
};
use crate::support::Workspace;

const TOKEN: &str = "tok/en+0123456789abcdef";
const BEARER: &str = r#"headers = { Authorization = "Bearer ${TOKEN}" }"#;

fn with_token(url: &str, more: &str) -> Workspace {
    let workspace = granting(url, more);
    workspace.write(".env", format!("TOKEN={TOKEN}"));
    workspace
}

/// What the tool itself was given, as opposed to what is left once its result has been scrubbed.
fn seen_by_tool(workspace: &Workspace, mut arguments: Value) -> String {
    arguments["disguise"] = true.into();
    text_of(&workspace.call("dial", arguments), "ok").replace('·', "")
}

#[test]
fn a_credential_goes_only_with_requests_that_match_its_grant() {
    let (server, other) = (Server::saying("a"), Server::saying("b"));
    let grant = |url: String| format!("[[components.dialler.http]]\nurl = \"{url}\"\n");
    let more = grant(format!("{}/*", other.url)) + &grant(format!("{}/api/*", server.url)) + BEARER;
    let workspace = with_token(&format!("{}/*", server.url), &more);
    for url in [format!("{}/api/me", server.url), format!("{}/blog", server.url), format!("{}/api/me", other.url)] {
        text_of(&workspace.call("dial", json!({"url": url, "headers": {"authorization": "mine"}})), "ok");
    }
    let (requests, others) = (server.requests(), other.requests());
    assert!(requests[0].contains(&format!("authorization: Bearer {TOKEN}\r\n")) && !requests[0].contains("mine"));
    assert!(!requests[1].contains(TOKEN) && !others[0].contains(TOKEN));
}

#[test]
fn an_echoed_credential_of_any_kind_reaches_neither_tool_nor_record() {
    let server = Server::start(|request, stream| {
        let head = format!("200 OK\r\nx-echo: {}", request.replace("\r\n", " "));
        respond(stream, &head, &format!("{request} {} {}", json!(request), BASE64_STANDARD.encode(TOKEN)))
    });
    let basic = BASE64_STANDARD.encode(format!("me:{TOKEN}"));
    for (credential, sent) in [
        (BEARER, TOKEN),
        (r#"query = { key = "${TOKEN}" }"#, "/?q=1&key=tok%2Fen%2B0123456789abcdef "),
        (r#"basic_auth = { username = "me", password = "${TOKEN}" }"#, &basic),
    ] {
        let workspace = with_token(&format!("{}/*", server.url), credential);
        let seen = seen_by_tool(&workspace, json!({"url": format!("{}/?key=mine&q=1", server.url)}));
        assert!(server.requests().last().unwrap().contains(sent), "{:?}", server.requests());
        assert_eq!(seen.matches("[secret]").count(), 4, "{seen}");
        for text in [seen, json!(workspace.audit(&[])).to_string()] {
            assert!(!text.contains("0123456789") && !text.contains(&basic), "{text}");
        }
    }
}

#[test]
fn a_credential_echoed_one_byte_to_a_chunk_is_still_scrubbed() {
    let server = Server::start(|_, stream| {
        stream.write_all(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")?;
        format!("<{TOKEN}>").chars().try_for_each(|c| stream.write_all(format!("1\r\n{c}\r\n").as_bytes()))?;
        stream.write_all(b"0\r\n\r\n")
    });
    let seen = seen_by_tool(&with_token(&format!("{}/*", server.url), BEARER), json!({"url": server.url}));
    assert!(seen.ends_with("<[secret]>"), "{seen}");
}

#[test]
fn a_server_that_is_given_a_secret_cannot_be_asked_for_slices_or_compression() {
    let server = Server::start(|request, stream| match request.starts_with("GET /stubborn") {
        true => respond(stream, "200 OK\r\ncontent-encoding: gzip", "unreadable"),
        false => respond(stream, "200 OK", "plain"),
    });
    let workspace = with_token(&format!("{}/*", server.url), BEARER);
    let arguments = json!({"url": server.url, "headers": {"Range": "bytes=0-3", "Accept-Encoding": "gzip"}});
    assert_ends(&workspace.call("dial", arguments.clone()), "ok", "plain");
    let request = &server.requests()[0];
    assert!(request.contains("accept-encoding: identity") && !request.contains("gzip") && !request.contains("range"));
    assert_not_permitted(&workspace.call("dial", json!({"url": format!("{}/stubborn", server.url)})));

    text_of(&granting(&format!("{}/*", server.url), "").call("dial", arguments), "ok");
    assert!(server.requests()[2].contains("range: bytes=0-3"), "other servers may be asked for a range");
}

#[test]
fn a_failed_exchange_does_not_spell_out_the_url_with_its_credential() {
    let server = Server::start(|_, stream| stream.write_all(b"not HTTP at all\r\n\r\n"));
    // Too short to be scrubbed, so it must not be there in the first place.
    let workspace = granting(&format!("{}/*", server.url), r#"query = { key = "pin-xy" }"#);
    let ran = workspace.call_with(&[], "dial", json!({"url": server.url})).exits(1);
    assert!(server.requests()[0].contains("pin-xy"));
    assert!(!format!("{ran:?} {:?}", workspace.audit(&[])).contains("pin-xy"));
}
