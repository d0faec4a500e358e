//! Starts `toolward serve`, and speaks MCP to it.

use std::{
    io::{BufRead, BufReader, Write},
    process::{Child, ChildStdin, Command, Stdio},
    sync::{Arc, LazyLock, Mutex, mpsc},
    time::Duration,
};

use reqwest::header::HeaderMap;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tokio::runtime::Runtime;

use crate::support::{Workspace, eventually};

pub const LEGACY: &str = "2025-11-25";
pub const MODERN: &str = "2026-07-28";
const PATIENCE: Duration = Duration::from_secs(120);

/// A running server, which is killed when dropped.
pub struct Process {
    pub child: Child,
    stderr: Arc<Mutex<String>>,
}

impl Process {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.spawn().unwrap();
        let (lines, stderr) = (BufReader::new(child.stderr.take().unwrap()).lines(), Arc::<Mutex<String>>::default());
        let log = stderr.clone();
        std::thread::spawn(move || lines.map_while(Result::ok).for_each(|line| *log.lock().unwrap() += &(line + "\n")));
        Self { child, stderr }
    }

    pub fn stderr(&self) -> String {
        self.stderr.lock().unwrap().clone()
    }

    /// Waits until stderr holds `text`, and returns the rest of that line.
    #[track_caller]
    pub fn logs(&self, text: &str) -> String {
        let rest = || Some(self.stderr().split_once(text)?.1.lines().next()?.to_owned());
        eventually(&format!("the server logs {text:?}"), rest)
    }

    /// The most memory that it has held so far, in bytes.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse::<usize>().unwrap() << 10
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn exit_code(&mut self) -> Option<i32> {
        eventually("the server exits", || self.child.try_wait().unwrap()).code()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("The server's stderr:\n{}", self.stderr());
        }
    }
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": id.into(), "method": method, "params": params })
}

pub fn tool_call(tool: &str, arguments: Value) -> Value {
    json!({ "name": tool, "arguments": arguments })
}

pub fn initialize(version: &str, capabilities: Value) -> Value {
    let me = json!({ "name": "test", "version": "1" });
    request(0, "initialize", json!({ "protocolVersion": version, "capabilities": capabilities, "clientInfo": me }))
}

/// Adds what every request of [`MODERN`] carries.
pub fn modern(mut params: Value, capabilities: &Value) -> Value {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = capabilities.clone();
    params
}

/// A result's first text.
#[track_caller]
pub fn text(result: &Value) -> &str {
    result["content"][0]["text"].as_str().unwrap_or_else(|| panic!("no text in {result}"))
}

/// `serve` on stdio.
pub struct Piped {
    pub process: Process,
    pub stdin: Option<ChildStdin>,
    messages: mpsc::Receiver<String>,
    last_id: u64,
}

impl Piped {
    /// With no handshake yet.
    pub fn spawn(command: &mut Command) -> Self {
        let mut process = Process::start(command.stdin(Stdio::piped()));
        let (stdin, stdout) = (process.child.stdin.take(), process.child.stdout.take().unwrap());
        let (sender, messages) = mpsc::channel();
        std::thread::spawn(move || {
            BufReader::new(stdout).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
        });
        Self { process, stdin, messages, last_id: 0 }
    }

    pub fn start(workspace: &Workspace) -> Self {
        Self::spawn(&mut workspace.command(&["serve"])).greet(LEGACY, json!({}))
    }

    pub fn greet(mut self, version: &str, capabilities: Value) -> Self {
        self.send(&initialize(version, capabilities));
        assert_eq!(self.next()["result"]["protocolVersion"], version);
        self.send(&json!({ "jsonrpc": "2.0", "method": "notifications/initialized" }));
        self
    }

    pub fn send(&mut self, line: &impl ToString) {
        self.stdin.as_mut().unwrap().write_all((line.to_string() + "\n").as_bytes()).unwrap();
    }

    #[track_caller]
    pub fn next(&self) -> Value {
        serde_json::from_str(&self.messages.recv_timeout(PATIENCE).unwrap()).unwrap()
    }

    /// Sends a request, and returns its id.
    pub fn begin(&mut self, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        self.send(&request(self.last_id, method, params));
        self.last_id
    }

    /// The reply, which must be the next message.
    #[track_caller]
    pub fn ask(&mut self, method: &str, params: Value) -> Value {
        let id = self.begin(method, params);
        let reply = self.next();
        assert!(reply["id"] == id && reply["method"].is_null(), "{reply}");
        reply
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.ask("tools/call", tool_call(tool, arguments))["result"].take()
    }

    #[track_caller]
    pub fn tool_names(&mut self) -> Vec<String> {
        let listed = self.ask("tools/list", json!({}));
        listed["result"]["tools"].as_array().unwrap().iter().map(|tool| tool["name"].as_str().unwrap().into()).collect()
    }

    /// Calls a tool that reports progress as it starts, and waits for that.
    #[track_caller]
    pub fn get_running(&mut self, tool: &str, arguments: Value) -> u64 {
        let meta = json!({ "progressToken": self.last_id });
        let id = self.begin("tools/call", json!({ "name": tool, "arguments": arguments, "_meta": meta }));
        assert_eq!(self.next()["method"], "notifications/progress");
        id
    }
}

/// `serve --http`, on a free port of loopback.
pub struct Served {
    pub process: Process,
    /// Such as `http://127.0.0.1:4000`.
    pub url: String,
}

/// Runs a future from a test of any kind.
pub fn wait<T: Send + 'static>(future: impl Future<Output = T> + Send + 'static) -> T {
    static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());
    futures::executor::block_on(RUNTIME.spawn(future)).unwrap()
}

impl Served {
    pub fn start(workspace: &Workspace) -> Self {
        let process = Process::start(&mut workspace.command(&["serve", "--http", "127.0.0.1:0"]));
        let url = process.logs("listening on ").split_whitespace().next().unwrap().to_owned();
        Self { process, url }
    }

    /// A request to `/mcp`, with the headers that every client sends.
    pub fn to_mcp(&self, method: reqwest::Method, token: &str) -> reqwest::RequestBuilder {
        static CLIENT: LazyLock<reqwest::Client> =
            LazyLock::new(|| reqwest::Client::builder().no_proxy().timeout(PATIENCE).build().unwrap());
        let request = CLIENT.request(method, format!("{}/mcp", self.url)).bearer_auth(token);
        request.header("accept", "application/json, text/event-stream").header("content-type", "application/json")
    }

    /// Posts a message, adding the headers that mirror it if it is [`modern`].
    pub fn post(&self, token: &str, session: Option<&str>, message: &Value) -> Reply {
        let (method, params) = (message["method"].as_str(), &message["params"]);
        let headers = match params["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str() {
            None => vec![("mcp-protocol-version", Some(LEGACY)), ("mcp-session-id", session)],
            version => {
                vec![("mcp-protocol-version", version), ("mcp-method", method), ("mcp-name", params["name"].as_str())]
            }
        };
        let mut request = self.to_mcp(reqwest::Method::POST, token).body(message.to_string());
        for (name, value) in headers.into_iter().filter_map(|(name, value)| Some((name, value?))) {
            request = request.header(name, value);
        }
        Reply::to(request)
    }

    /// The id of a new [`LEGACY`] session.
    pub fn session(&self, token: &str, capabilities: Value) -> String {
        self.post(token, None, &initialize(LEGACY, capabilities)).headers["mcp-session-id"].to_str().unwrap().to_owned()
    }

    /// The result of one call by a client that cannot ask its user.
    #[track_caller]
    pub fn call(&self, token: &str, tool: &str, arguments: Value) -> Value {
        let mut reply =
            self.post(token, None, &request(1, "tools/call", modern(tool_call(tool, arguments), &json!({}))));
        let mut message = reply.next();
        assert!(reply.status == 200 && message["result"].is_object(), "{}: {message}", reply.status);
        message["result"].take()
    }
}

/// An HTTP response, whose connection closes when it is dropped.
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    body: Option<reqwest::Response>,
    unread: Vec<u8>,
}

impl Reply {
    pub fn to(request: reqwest::RequestBuilder) -> Self {
        let response = wait(async { request.send().await }).unwrap();
        Self {
            status: response.status().as_u16(),
            headers: response.headers().clone(),
            body: Some(response),
            unread: Vec::new(),
        }
    }

    /// The next event's message, or the whole body if it is JSON.
    #[track_caller]
    pub fn next(&mut self) -> Value {
        loop {
            while let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                if let Some(data) = self.unread.drain(..=end).as_slice().strip_prefix(b"data: ") {
                    return serde_json::from_slice(data).unwrap();
                }
            }
            let mut body = self.body.take().unwrap();
            let (chunk, body) = wait(async move { (body.chunk().await.unwrap(), body) });
            self.body = Some(body);
            let Some(chunk) = chunk else { return serde_json::from_slice(&self.unread).unwrap() };
            self.unread.extend(chunk);
        }
    }
}
