//! Who gets in: hosts, origins, tokens and the console's sign-in.

use reqwest::{Method, RequestBuilder};
use rustix::process::Signal;
use serde_json::json;

use super::{Served, Team, answer, get, ledger, ledger_config, mcp_call, send, to};
use crate::support::eventually;

const RECORDS: [&str; 11] = [
    "/api/approvals",
    "/api/inbox",
    "/api/approvals/x",
    "/api/approvals/x/standing",
    "/api/allowances",
    "/api/audit",
    "/api/audit/count",
    "/api/audit/export",
    "/api/audit/suggestions",
    "/api/activity?range=day",
    "/api/tools",
];

/// What a browser holds once it has signed in.
pub struct SignIn {
    cookie: String,
    csrf: String,
}

impl SignIn {
    pub fn at(served: &Served, token: &str) -> Self {
        let response = send(to(served, Method::POST, "/api/session").bearer_auth(token)).is(200);
        let (cookie, attributes) = response.header("set-cookie").split_once(';').unwrap();
        assert!(attributes.contains("HttpOnly") && attributes.contains("SameSite=Strict"), "{attributes}");
        Self { cookie: cookie.to_owned(), csrf: response.json()["csrf"].as_str().unwrap().to_owned() }
    }

    pub fn sign(&self, request: RequestBuilder) -> RequestBuilder {
        request.header("cookie", format!("theme=café; {}", self.cookie).into_bytes()).header("x-csrf-token", &self.csrf)
    }
}

#[test]
fn an_agents_token_can_neither_sign_in_nor_answer_nor_read() {
    let team = Team::new("");
    let (id, served) = (team.ask("1"), &team.served);
    let requests = || {
        let answers = ["approve", "deny"].map(|verb| answer(served, &id, verb, json!({})));
        RECORDS.map(|path| get(served, path)).into_iter().chain(answers).chain([to(
            served,
            Method::POST,
            "/api/session",
        )])
    };
    for (anonymous, by_agent) in requests().zip(requests()) {
        send(anonymous).is(401);
        send(by_agent.bearer_auth(&team.agent)).is(403).says("agent's token");
    }
    assert_eq!(team.read(&format!("/api/approvals/{id}"))["state"], "pending");
    assert_eq!(team.resume(&id)["isError"], true);
    assert!(ledger(&team.workspace).is_empty());
}

#[test]
fn an_answer_needs_both_the_cookie_and_the_pages_header() {
    let team = Team::new("");
    let (id, browser) = (team.ask("1"), SignIn::at(&team.served, &team.approver));
    assert!(!browser.cookie.contains(&team.approver) && !browser.csrf.contains(&team.approver));
    let approve = || answer(&team.served, &id, "approve", json!({}));
    send(approve().header("cookie", &browser.cookie)).is(401);
    send(approve().header("x-csrf-token", &browser.csrf)).is(401);
    send(approve().header("cookie", &browser.cookie).header("x-csrf-token", "guess")).is(401);
    send(browser.sign(approve()).header("origin", "https://elsewhere.example")).is(403);
    assert_eq!(team.read("/api/approvals").as_array().unwrap().len(), 1);
    send(browser.sign(approve()).header("origin", &team.served.url)).is(200).says("approved");
}

#[test]
fn revoking_a_token_ends_its_sign_in_and_its_calls() {
    let team = Team::new("");
    let browser = SignIn::at(&team.served, &team.approver);
    let read = || send(browser.sign(get(&team.served, "/api/audit")));
    let call = || send(mcp_call(&team.served, &team.agent, "repeat", json!({})));
    assert_eq!((read().status, call().status), (200, 200));
    for user in ["alice", "carol"] {
        team.workspace.run(&["token", "revoke", user]).ok();
    }
    read().is(401).says("revoked");
    assert!(call().is(401).header("www-authenticate").contains("error=\"invalid_token\""));
}

#[test]
fn signing_out_ends_that_sign_in_on_every_replica() {
    let team = Team::new("");
    let replica = Served::start(&team.workspace);
    let [leaving, staying] = [(); 2].map(|()| SignIn::at(&team.served, &team.approver));
    let read = |browser: &SignIn, served| send(browser.sign(get(served, "/api/audit"))).status;
    assert_eq!(read(&leaving, &replica), 200);
    send(leaving.sign(to(&team.served, Method::DELETE, "/api/session"))).is(204);
    assert_eq!([read(&leaving, &team.served), read(&leaving, &replica), read(&staying, &replica)], [401, 401, 200]);
    let rejoined = format!("{}{}", leaving.csrf, leaving.cookie.split_once('=').unwrap().1);
    send(get(&replica, "/api/audit").bearer_auth(rejoined)).is(401);
}

#[test]
fn other_names_and_origins_are_refused_until_the_configuration_lists_them() {
    let team = Team::new("");
    let port = team.served.url.rsplit(':').next().unwrap();
    let with = |name, value: &str| send(mcp_call(&team.served, &team.agent, "repeat", json!({})).header(name, value));
    for host in [format!("localhost:{port}"), format!("[::1]:{port}"), "LOCALHOST".into()] {
        with("host", &host).is(200);
    }
    for host in ["tools.example", "gate.example", "localhost.example", "127.0.0.1.example", "x@localhost"] {
        with("host", host).is(403).says("`hosts`");
    }
    with("origin", &format!("http://localhost:{port}")).is(200);
    for origin in ["https://app.example", "http://localhost:1", "null"] {
        with("origin", origin).is(403).says("`origins`");
    }
    send(get(&team.served, "/").header("host", "tools.example")).is(403);
    send(get(&team.served, "/healthz").header("host", "tools.example")).is(200);

    let http =
        "[http]\nurl = \"https://tools.example/\"\nhosts = [\"gate.example\"]\norigins = [\"https://app.example\"]";
    team.workspace.set_config(&ledger_config(http));
    team.served.process.signal(Signal::HUP);
    eventually("the new name is accepted", || (with("host", "tools.example").status == 200).then_some(()));
    with("host", "gate.example:8080").is(200);
    with("origin", "https://tools.example").is(200);
    with("origin", "http://app.example").is(403);
    assert_eq!(
        with("origin", "https://app.example").is(200).header("access-control-allow-origin"),
        "https://app.example"
    );
}

#[test]
fn a_listed_origin_may_use_mcp_but_not_the_console() {
    let team = Team::new("[http]\norigins = [\"https://app.example\"]");
    let preflight = |path| {
        let request = to(&team.served, Method::OPTIONS, path).header("origin", "https://app.example");
        send(request.header("access-control-request-headers", "authorization"))
    };
    assert_eq!(preflight("/mcp").is(200).header("access-control-allow-headers"), "authorization");
    assert!(!preflight("/api/approvals").headers.contains_key("access-control-allow-origin"));
}

#[test]
fn the_page_may_load_nothing_inline_or_from_elsewhere() {
    let team = Team::new("");
    let page = send(get(&team.served, "/")).is(200).says("<title>toolward</title>");
    let policy = page.header("content-security-policy");
    for directive in ["default-src 'none'", "script-src 'self';", "frame-ancestors 'none'", "trusted-types 'none'"] {
        assert!(policy.contains(directive), "{policy}");
    }
    assert!(!policy.contains("unsafe"), "{policy}");
    assert_eq!(send(get(&team.served, "/api/audit")).header("cache-control"), "no-store");
}
