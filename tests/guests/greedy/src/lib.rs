//! Tools that try to take more than a call may have, or to keep something for the next one.

use std::{
    hash::{BuildHasher, RandomState},
    hint::black_box,
    net::{SocketAddr, TcpListener, TcpStream, UdpSocket},
    sync::atomic::{AtomicU32, Ordering},
    time::Duration,
};

use toolward_sdk::{Json, Result, Value, export, json, log, progress, serde_json, tool};
use wasip2::http::types::{Fields, Method, OutgoingRequest};

/// Never returns.
#[tool(risk = "safe")]
fn spin() -> String {
    loop {
        black_box(());
    }
}

/// Loops over a host function that is slow but burns almost no fuel.
#[tool(risk = "safe")]
fn pester() -> String {
    loop {
        black_box(wasip2::random::random::get_random_bytes(1 << 20));
    }
}

/// Sleeps, by default for an hour.
#[tool(risk = "safe")]
fn sleep(ms: Option<u64>) -> String {
    std::thread::sleep(Duration::from_millis(ms.unwrap_or(3_600_000)));
    "awake".into()
}

/// Allocates this many mebibytes, in pieces.
#[tool(risk = "safe")]
fn allocate(mib: usize) -> String {
    let pieces: Vec<Vec<u8>> = (0..mib.div_ceil(64)).map(|_| black_box(Vec::with_capacity(64 << 20))).collect();
    format!("{} pieces", pieces.len())
}

/// Recurses without end, with its frames in linear memory or on the engine's own stack.
#[tool(risk = "safe")]
fn recurse(in_memory: bool) -> String {
    fn with_frame(depth: u64) -> u64 {
        // The inner `black_box` is a plain store. The engine does not say at which address a bulk copy has failed.
        let frame = black_box([black_box(depth); 64]);
        if black_box(true) { with_frame(depth + 1) + black_box(&frame)[1] } else { 0 }
    }
    fn bare(depth: u32) -> u32 {
        static DEEPEST: AtomicU32 = AtomicU32::new(0);
        let below = if depth == u32::MAX { 0 } else { bare(depth + 1) };
        DEEPEST.swap(below ^ depth, Ordering::SeqCst) / (below | 1)
    }
    if in_memory { with_frame(0).to_string() } else { bare(black_box(0)).to_string() }
}

/// Returns this many bytes.
#[tool(risk = "safe")]
fn flood(bytes: usize) -> String {
    "x".repeat(bytes)
}

/// Panics, after some chatter.
#[tool(risk = "safe")]
fn explode() -> String {
    eprintln!("chatter for the operator");
    panic!("the flux capacitor is empty")
}

/// Prints, logs and reports far too much.
#[tool(risk = "safe")]
fn babble() -> String {
    for line in 0..5000 {
        println!("{{\"printed\": {line}}} {}", "o".repeat(200));
        log::info(format!("line {line} {}", "l".repeat(5000)));
        progress(line.into(), Some(f64::NAN), Some(&"p".repeat(5000)));
    }
    "quiet".into()
}

/// Has the host hold things on its behalf: requests, each with a method of this length.
#[tool(risk = "safe")]
fn pile_up(method_bytes: usize) -> String {
    let method = Method::Other("M".repeat(method_bytes));
    for _ in 0..1_000_000 {
        let request = OutgoingRequest::new(Fields::new());
        if request.set_method(&method).is_err() {
            return "the method was refused".into();
        }
        std::mem::forget(request);
    }
    "a million".into()
}

/// Parses JSON, and writes it out again with each `n` doubled.
#[tool(risk = "safe")]
fn rewrite(json: String) -> Result<Json<Value>> {
    let mut rows: Vec<Value> = serde_json::from_str(&json)?;
    for row in &mut rows {
        row["n"] = json!(row["n"].as_u64().map(|n| n * 2));
    }
    Ok(Json(json!({"rows": rows})))
}

/// Leaves marks in memory, and reports what it found there first, with a random number.
#[tool(risk = "safe")]
fn remember() -> String {
    const PAGES: usize = 64;
    static CALLS: AtomicU32 = AtomicU32::new(0);
    let start = core::arch::wasm32::memory_grow(0, PAGES) << 16;
    // SAFETY: these pages are new, and nothing else knows of them.
    let fresh = unsafe { std::slice::from_raw_parts_mut(start as *mut u8, PAGES << 16) };
    let marks = fresh.iter().filter(|byte| **byte != 0).count();
    black_box(fresh).fill(7);
    format!("{} calls, {marks} marks; {}", CALLS.fetch_add(1, Ordering::SeqCst), RandomState::new().hash_one(0))
}

/// Lists its variables.
#[tool(risk = "safe", needs = ["env:WANTED", "env:UNGRANTED"])]
fn variables() -> String {
    format!("{:?}", Vec::from_iter(std::env::vars()))
}

/// Tries each kind of socket, towards the test's own listener.
#[tool(risk = "safe", needs = ["http:read"])]
fn sockets(port: u16) -> String {
    let (listener, any) = (SocketAddr::from(([127, 0, 0, 1], port)), SocketAddr::from(([127, 0, 0, 1], 0)));
    let sent = UdpSocket::bind(any).and_then(|socket| socket.send_to(b"hello", listener));
    let tries = [TcpStream::connect(listener).map(drop), TcpListener::bind(any).map(drop), sent.map(drop)];
    format!("{:?}", tries.map(|tried| tried.map_err(|error| error.kind())))
}

export!(spin, pester, sleep, allocate, recurse, flood, explode, babble, pile_up, rewrite, remember, variables, sockets);
