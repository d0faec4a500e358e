//! An MCP server on loopback whose tools have whatever names and schemas a test gives them.

use std::{
    io::{self, BufReader, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Barrier},
    thread,
};

use serde_json::{Value, json};

use super::mock::read_request;

/// Starts it, and returns its configuration. Each tool repeats its name and arguments, and finds no `id`.
/// One named `meet` answers only when two calls to it are open.
pub fn start(tools: impl IntoIterator<Item = (String, Value)>) -> String {
    let tools: Value = tools.into_iter().map(|(name, schema)| json!({"name": name, "inputSchema": schema})).collect();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let config =
        format!("autonomy = 'autonomous'\n[servers.other]\nurl = 'http://{}/mcp'\n", listener.local_addr().unwrap());
    let shared = Arc::new((tools, Barrier::new(2)));
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let shared = shared.clone();
            thread::spawn(move || serve(&stream, &shared.0, &shared.1));
        }
    });
    config
}

fn serve(mut stream: &TcpStream, tools: &Value, meeting: &Barrier) -> io::Result<()> {
    let request = read_request(&mut BufReader::new(stream))?;
    if request.body["params"]["name"] == "meet" {
        meeting.wait();
    }
    let (status, body) = match request.body.get("id") {
        Some(_) => (200, answer(&request.body, tools).to_string()),
        None if request.line.starts_with("POST") => (202, String::new()),
        None => (405, String::new()),
    };
    let head = format!("content-type: application/json\r\ncontent-length: {}\r\nconnection: close", body.len());
    write!(stream, "HTTP/1.1 {status} X\r\n{head}\r\n\r\n{body}")
}

fn answer(request: &Value, tools: &Value) -> Value {
    let (id, params) = (&request["id"], &request["params"]);
    let saying = |text: String, is_error| json!({"content": [{"type": "text", "text": text}], "isError": is_error});
    let result = match request["method"].as_str().unwrap() {
        "initialize" => json!({
            "protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "t", "version": "1"},
        }),
        "tools/list" => json!({"tools": tools}),
        "tools/call" if params["arguments"].get("id").is_some() => saying("not found".into(), true),
        "tools/call" => saying(format!("{} {}", params["name"].as_str().unwrap(), params["arguments"]), false),
        _ => return json!({"jsonrpc": "2.0", "id": id, "error": {"code": -32601, "message": "no such method"}}),
    };
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}
