//! A model server on loopback, in each wire format, that refuses what the hosted service refuses.

mod replies;
mod rules;
mod schemas;

use std::{
    collections::{HashMap, VecDeque},
    io::{self, BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
    thread,
    time::Instant,
};

pub use replies::SIGNATURE;
use serde_json::{Value, json};

pub const KEY: &str = "sk-test-0f3a9c7be1d24456";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wire {
    Chat,
    Responses,
    Messages,
    Gemini,
    Ollama,
}

impl Wire {
    pub const ALL: [Self; 5] = [Self::Chat, Self::Responses, Self::Messages, Self::Gemini, Self::Ollama];

    /// As `--model` takes it. Gemini has demanded signatures since its third version.
    pub fn model(self) -> String {
        format!("{}:{}", self.names().0, if self == Self::Gemini { "gemini-3-pro" } else { "m" })
    }

    /// The provider, its key's variable and its address's variable.
    pub fn names(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Chat => ("openai-chat", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
            Self::Responses => ("openai", "OPENAI_API_KEY", "OPENAI_BASE_URL"),
            Self::Messages => ("anthropic", "ANTHROPIC_API_KEY", "ANTHROPIC_BASE_URL"),
            Self::Gemini => ("gemini", "GEMINI_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
            Self::Ollama => ("ollama", "OLLAMA_API_KEY", "OLLAMA_HOST"),
        }
    }
}

/// What the server does with one request.
#[derive(Clone)]
pub enum Act {
    Say(String),
    /// Reasons, and then calls these tools with this argument text.
    Call(Vec<(String, String)>),
    /// Makes a call, and stops at the token limit.
    CutOff(String, String),
    /// Says this, and stops for this reason, in the words of the format.
    Stop(&'static str, &'static str),
    /// A reply that ends properly and holds nothing.
    Empty,
    /// A status, further header lines and an error message.
    Fail(u16, &'static str, String),
    /// A status and its whole body.
    Respond(u16, Value),
    /// Streams exactly these events.
    Events(Vec<Value>),
    /// Begins well, and then reports this error inside the stream.
    FailMidway(String),
    /// Sends all of the act but its ending, and hangs up.
    Die(Box<Act>),
    /// Begins a reply, and says no more.
    Stall,
}

pub fn say(text: &str) -> Act {
    Act::Say(text.into())
}

pub fn call(tool: &str, arguments: impl ToString) -> Act {
    Act::Call(vec![(tool.into(), arguments.to_string())])
}

/// A request that was accepted.
#[derive(Clone)]
pub struct Seen {
    pub body: Value,
    pub headers: HashMap<String, String>,
    pub tools: Vec<String>,
    pub results: Vec<String>,
    pub at: Instant,
}

#[derive(Default)]
struct State {
    acts: VecDeque<Act>,
    seen: Vec<Seen>,
    refusals: Vec<String>,
    usage: TokenUsage,
}

/// What each request is said to have held. Every reply is ten tokens.
#[derive(Clone, Copy)]
pub struct TokenUsage {
    pub input: u64,
    pub cached: u64,
}

impl Default for TokenUsage {
    fn default() -> Self {
        Self { input: 90, cached: 60 }
    }
}

pub struct HttpRequest {
    pub line: String,
    pub headers: HashMap<String, String>,
    /// Null if there is none.
    pub body: Value,
}

pub struct Mock {
    pub wire: Wire,
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub fn start(wire: Wire, acts: impl IntoIterator<Item = Act>) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let prefix = if matches!(wire, Wire::Chat | Wire::Responses) { "/v1" } else { "" };
        let url = format!("http://{}{prefix}", listener.local_addr().unwrap());
        let state = Arc::new(Mutex::new(State { acts: acts.into_iter().collect(), ..State::default() }));
        let shared = state.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let state = shared.clone();
                thread::spawn(move || serve(wire, &stream, &state));
            }
        });
        Self { wire, url, state }
    }

    pub fn set_usage(&self, usage: TokenUsage) {
        self.state.lock().unwrap().usage = usage;
    }

    pub fn refusals(&self) -> Vec<String> {
        self.state.lock().unwrap().refusals.clone()
    }

    /// The requests so far. Fails the test if one was refused.
    pub fn seen(&self) -> Vec<Seen> {
        let state = self.state.lock().unwrap();
        assert!(state.refusals.is_empty(), "{:?} refused: {:?}", self.wire, state.refusals);
        state.seen.clone()
    }
}

pub fn read_request(reader: &mut impl BufRead) -> io::Result<HttpRequest> {
    let head: Vec<_> = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let header = |line: &String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
    let headers: HashMap<_, _> = head.iter().filter_map(header).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body)?;
    let line = head.into_iter().next().ok_or(io::ErrorKind::UnexpectedEof)?;
    Ok(HttpRequest { line, headers, body: serde_json::from_slice(&body).unwrap_or_default() })
}

fn serve(wire: Wire, mut stream: &TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(stream);
    let request = read_request(&mut reader)?;
    let (act, turn, usage) = {
        let mut state = state.lock().unwrap();
        let act = match rules::check(wire, request, &state.seen) {
            Ok(seen) => {
                state.seen.push(seen);
                state.acts.pop_front().unwrap_or(Act::Fail(400, "", "the mock has no more replies".into()))
            }
            Err(refusal) => {
                state.refusals.push(refusal.clone());
                Act::Fail(400, "", refusal)
            }
        };
        (act, state.seen.len(), state.usage)
    };
    let failure = match &act {
        Act::Fail(status, headers, message) => Some((status, *headers, json!({"error": {"message": message}}))),
        Act::Respond(status, body) => Some((status, "", body.clone())),
        _ => None,
    };
    if let Some((status, headers, body)) = failure {
        let body = body.to_string();
        let length = body.len();
        return write!(
            stream,
            "HTTP/1.1 {status} X\r\n{headers}content-length: {length}\r\nconnection: close\r\n\r\n{body}"
        );
    }
    let kind = if wire == Wire::Ollama { "application/x-ndjson" } else { "text/event-stream" };
    write!(stream, "HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\nconnection: close\r\n\r\n")?;
    for frame in replies::frames(wire, &act, turn, usage) {
        stream.write_all(frame.as_bytes())?;
    }
    if matches!(act, Act::Stall) {
        reader.read_to_end(&mut Vec::new())?;
    }
    Ok(())
}
