//! `[apis]` against a server on loopback, and tool search over an API's many operations.

mod bodies;
mod documents;
mod parameters;
mod responses;
mod schemas;
mod search;
mod server;

use serde_json::{Value, json};
use server::{ApiServer, Received};

use crate::support::Workspace;

const KEY: &str = "tk-7c1f09e2b6a84d35";

/// A workspace whose API `shop` is at the server's `/v2`.
struct Shop {
    workspace: Workspace,
    server: ApiServer,
}

/// A document with these paths. Its `servers` are never used.
fn document(paths: Value) -> Value {
    let info = json!({ "title": "Shop", "version": "7" });
    json!({ "openapi": "3.0.3", "info": info, "servers": [{ "url": "/elsewhere" }], "paths": paths })
}

/// A document with one operation, `send`, which takes a body.
fn posting(content: Value) -> Value {
    let body = json!({ "required": true, "content": content });
    document(json!({ "/things": { "post": { "operationId": "send", "requestBody": body } } }))
}

impl Shop {
    fn new(document: &Value) -> Self {
        Self::served_by(ApiServer::answering_ok(), document)
    }

    fn served_by(server: ApiServer, document: &Value) -> Self {
        let shop = Self { workspace: Workspace::new(), server };
        shop.workspace.write("shop api.json", document.to_string());
        shop.workspace.write(".env", format!("SHOP_KEY={KEY}\n"));
        shop.configure("");
        shop
    }

    /// `rest` goes on from the API's section.
    fn configure(&self, rest: &str) {
        let url = &self.server.url;
        let headers = "headers = { Authorization = 'Bearer ${SHOP_KEY}' }";
        self.workspace.set_config(&format!("[apis.shop]\nspec = 'shop api.json'\nurl = '{url}/v2'\n{headers}\n{rest}"));
    }

    /// The result of a call, which is approved if it asks.
    fn call(&self, tool: &str, arguments: Value) -> Value {
        let result = self.workspace.call(tool, arguments.clone());
        if result["status"] != "pending" {
            return result;
        }
        self.workspace.run(&["approve", result["approval"].as_str().unwrap()]).ok();
        self.workspace.call(tool, arguments)
    }

    /// The one request that a call makes.
    #[track_caller]
    fn sent(&self, tool: &str, arguments: Value) -> Received {
        let result = self.call(tool, arguments);
        assert_eq!(result["status"], "ok", "{result}");
        let [request] = self.server.take().try_into().unwrap();
        request
    }

    /// Why a call is invalid. Nothing is sent.
    #[track_caller]
    fn refusal(&self, tool: &str, arguments: Value) -> String {
        let result = self.call(tool, arguments);
        assert_eq!(result["status"], "invalid", "{result}");
        assert!(self.server.take().is_empty());
        text(&result)
    }

    fn tools(&self) -> Vec<Value> {
        serde_json::from_value(self.workspace.run(&["tools", "--json"]).ok().json()).unwrap()
    }

    fn names(&self) -> Vec<String> {
        self.tools().iter().map(|tool| tool["name"].as_str().unwrap().to_owned()).collect()
    }
}

fn text(result: &Value) -> String {
    result["text"].as_str().unwrap().to_owned()
}
