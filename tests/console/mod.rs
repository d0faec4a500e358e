//! `serve --http` for a team: the console, sign-in, monitoring, and replicas on PostgreSQL.

mod access;
mod answers;
mod browser;
mod cluster;
mod database;
mod history;
mod issuer;
mod oidc;
mod operations;
mod release;
mod replicas;

use std::time::Duration;

use axum::Router;
use reqwest::{Method, RequestBuilder, header::HeaderMap};
use serde_json::{Value, json};

use crate::{
    mcp::serving::{Served, wait},
    support::Workspace,
};

/// Lets `note` run unasked, though every MCP caller is tainted.
const ALLOW_NOTES: &str = "[[rules]]\nid = \"notes\"\ntool = \"note\"\nthen = \"allow\"\n";

/// Adds the tools whose every effect is a line of the [`ledger`].
fn with_ledger(workspace: Workspace, config: &str) -> Workspace {
    workspace.write("out/ledger", "");
    workspace.guest("ledger").config(&ledger_config(config))
}

fn ledger_config(config: &str) -> String {
    format!("{config}\n[components.ledger]\nfiles = [{{ path = \"out\", write = true }}]\nstate = \"shared\"\n")
}

fn ledger(workspace: &Workspace) -> Vec<String> {
    std::fs::read_to_string(workspace.dir.join("out/ledger")).unwrap().lines().map(String::from).collect()
}

/// A server, with the tokens of an agent (alice) and of an approver (carol).
struct Team {
    served: Served,
    workspace: Workspace,
    agent: String,
    approver: String,
}

impl Team {
    fn new(config: &str) -> Self {
        Self::of(with_ledger(Workspace::new(), config))
    }

    fn of(workspace: Workspace) -> Self {
        let (agent, approver) = (workspace.token("alice", &[]), workspace.token("carol", &["--approver"]));
        Self { served: Served::start(&workspace), workspace, agent, approver }
    }

    /// Asks to pay for an order, and returns the id that the call waits under.
    #[track_caller]
    fn ask(&self, order: &str) -> String {
        approval_of(&self.served.call(&self.agent, "pay", json!({ "order": order, "amount": 5 })))
    }

    #[track_caller]
    fn resume(&self, id: &str) -> Value {
        self.served.call(&self.agent, "resume_call", json!({ "id": id }))
    }

    /// What the approver reads at this path.
    #[track_caller]
    fn read(&self, path: &str) -> Value {
        send(get(&self.served, path).bearer_auth(&self.approver)).is(200).json()
    }
}

#[track_caller]
fn approval_of(result: &Value) -> String {
    result["_meta"]["toolward/approval"].as_str().unwrap_or_else(|| panic!("{result} does not wait")).to_owned()
}

fn to(served: &Served, method: Method, path: &str) -> RequestBuilder {
    static CLIENT: std::sync::LazyLock<reqwest::Client> = std::sync::LazyLock::new(|| {
        reqwest::Client::builder().no_proxy().timeout(Duration::from_secs(120)).build().unwrap()
    });
    CLIENT.request(method, format!("{}{path}", served.url))
}

fn get(served: &Served, path: &str) -> RequestBuilder {
    to(served, Method::GET, path)
}

/// `verb` is `approve` or `deny`.
fn answer(served: &Served, id: &str, verb: &str, details: Value) -> RequestBuilder {
    to(served, Method::POST, &format!("/api/approvals/{id}/{verb}")).json(&details)
}

fn mcp_call(served: &Served, token: &str, tool: &str, arguments: Value) -> RequestBuilder {
    let call = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": tool, "arguments": arguments } });
    served.to_mcp(Method::POST, token).json(&call)
}

#[derive(Debug)]
struct Response {
    status: u16,
    headers: HeaderMap,
    text: String,
}

fn try_send(request: RequestBuilder) -> reqwest::Result<Response> {
    wait(async {
        let response = request.send().await?;
        let (status, headers) = (response.status().as_u16(), response.headers().clone());
        Ok(Response { status, headers, text: response.text().await? })
    })
}

#[track_caller]
fn send(request: RequestBuilder) -> Response {
    try_send(request).unwrap()
}

impl Response {
    #[track_caller]
    fn is(self, status: u16) -> Self {
        assert_eq!(self.status, status, "{self:#?}");
        self
    }

    #[track_caller]
    fn says(self, text: &str) -> Self {
        assert!(self.text.contains(text), "{text:?} is not in {self:#?}");
        self
    }

    #[track_caller]
    fn header(&self, name: &str) -> &str {
        self.headers.get(name).unwrap_or_else(|| panic!("no {name} in {self:#?}")).to_str().unwrap()
    }

    #[track_caller]
    fn json(&self) -> Value {
        serde_json::from_str(&self.text).unwrap_or_else(|error| panic!("{error}: {self:#?}"))
    }
}

/// Serves on loopback, and returns the address that `routes` was given.
fn mock(routes: impl FnOnce(&str) -> Router) -> String {
    let listener = wait(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let url = format!("http://{}", listener.local_addr().unwrap());
    let routes = routes(&url);
    wait(async { drop(tokio::spawn(axum::serve(listener, routes).into_future())) });
    url
}
