//! What a model is told of a response, and where the key goes.

use axum::{
    http::StatusCode,
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};

use super::{ApiServer, KEY, Received, Shop, document, text};
use crate::mcp::serving::Piped;

fn shop(answer: impl Fn(&Received) -> Response + Clone + Send + Sync + 'static) -> Shop {
    let responses = json!({ "200": { "content": { "text/csv": {}, "application/json": {} } } });
    let item = json!({ "get": { "operationId": "get", "responses": responses }, "post": { "operationId": "post" } });
    Shop::served_by(ApiServer::start(answer), &document(json!({ "/{case}": item })))
}

fn case(name: &str) -> Value {
    json!({ "case": name })
}

#[test]
fn a_result_has_the_body_and_the_link_to_its_next_page() {
    let shop = shop(|request| match &*request.target {
        "/v2/json" => ([("link", "</v2/json?page=2>; rel=\"next\"")], axum::Json(json!([1, 2]))).into_response(),
        "/v2/twice" => ([("content-type", "application/json")], r#"{"a":1,"a":2}"#).into_response(),
        "/v2/latin" => ([("content-type", "text/plain; charset=ISO-8859-1")], &b"se\xf1al"[..]).into_response(),
        "/v2/image" => ([("content-type", "image/png")], &b"\x89PNG"[..]).into_response(),
        _ => StatusCode::NO_CONTENT.into_response(),
    });
    let result = shop.call("get", case("json"));
    assert_eq!(text(&result), "[1,2]\nlink: </v2/json?page=2>; rel=\"next\"");
    assert_eq!(result["structured"], json!([1, 2]));
    assert_eq!(shop.server.take()[0].header("accept"), "application/json");
    for (name, expected) in [("twice", r#"{"a":1,"a":2}"#), ("latin", "señal"), ("image", "[image/png, 4 bytes]")] {
        assert_eq!(text(&shop.call("get", case(name))), expected);
    }
    assert_eq!(text(&shop.call("post", case("empty"))), "HTTP 204 No Content");
}

#[test]
fn an_errors_body_reaches_the_model_and_a_lost_answer_is_not_called_a_failure() {
    let shop = shop(|request| {
        let status = StatusCode::from_bytes(request.target.trim_start_matches("/v2/").as_bytes()).unwrap();
        (status, [("retry-after", "7")], "the title is taken").into_response()
    });
    let result = shop.call("post", case("422"));
    assert_eq!(text(&result), "failed: HTTP 422 Unprocessable Entity\nretry-after: 7\nthe title is taken");
    for (tool, code, status) in [("get", "504", "failed"), ("post", "500", "failed"), ("post", "504", "unknown")] {
        let result = shop.call(tool, case(code));
        assert_eq!(result["status"], status);
        assert!(text(&result).contains("the title is taken"));
    }
    assert_eq!(shop.server.take().len(), 4);
}

#[test]
fn the_key_reaches_only_the_api() {
    let stranger = ApiServer::answering_ok();
    let away = format!("{}/v2/x", stranger.url);
    let shop = shop(move |request| match &*request.target {
        "/v2/away" => (StatusCode::TEMPORARY_REDIRECT, [("location", away.clone())]).into_response(),
        "/v2/above" => (StatusCode::FOUND, [("location", "/v2-admin")]).into_response(),
        "/v2/round" => (StatusCode::FOUND, [("location", "round")]).into_response(),
        "/v2/moved" => (StatusCode::MOVED_PERMANENTLY, [("location", "echo")]).into_response(),
        _ => format!("you sent {}", request.header("authorization")).into_response(),
    });
    assert_eq!(text(&shop.call("get", case("moved"))), "you sent Bearer [secret]");
    let keys: Vec<_> = shop.server.take().iter().map(|request| request.header("authorization").to_owned()).collect();
    assert_eq!(keys, [format!("Bearer {KEY}"), format!("Bearer {KEY}")]);

    for (tool, name, requests) in [("get", "away", 1), ("get", "above", 1), ("get", "round", 6), ("post", "moved", 1)] {
        assert!(text(&shop.call(tool, case(name))).contains("The redirect was not followed"));
        assert_eq!(shop.server.take().len(), requests);
    }
    assert!(stranger.take().is_empty());
    let audit = json!(shop.workspace.audit(&[])).to_string();
    assert!(audit.contains("/v2/echo") && !audit.contains(KEY));
    assert!(!json!(shop.tools()).to_string().contains(KEY));
}

#[test]
fn a_change_whose_answer_is_too_large_has_still_been_made() {
    let shop = shop(|_| "x".repeat(5000).into_response());
    shop.configure("[limits]\nbody = '1 KiB'");
    assert_eq!(shop.call("get", case("large"))["status"], "failed");
    let result = shop.call("post", case("large"));
    assert_eq!(result["status"], "ok");
    assert!(text(&result).starts_with("HTTP 200 OK, but its body was lost"));
}

#[test]
fn a_change_that_is_never_answered_is_unknown_and_on_record() {
    // It takes connections into its backlog, and reads none.
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let mut shop = shop(|_| ().into_response());
    shop.server.url = format!("http://{}", silent.local_addr().unwrap());
    shop.configure("[limits]\ntime = '1s'");
    assert_eq!(shop.call("get", case("slow"))["status"], "limit");
    assert_eq!(shop.call("post", case("late"))["status"], "unknown");
    assert!(json!(shop.workspace.audit(&[])).to_string().contains("/v2/late"));
}

#[test]
fn an_older_mcp_client_gets_a_list_only_as_text() {
    let shop = shop(|request| {
        axum::Json(if request.target == "/v2/list" { json!([1]) } else { json!({ "a": 1 }) }).into_response()
    });
    let mut client = Piped::start(&shop.workspace);
    assert_eq!(client.call("get", case("one"))["structuredContent"], json!({ "a": 1 }));
    let list = client.call("get", case("list"));
    assert_eq!((list.get("structuredContent"), &list["content"][0]["text"]), (None, &json!("[1]")));
}
