//! HTTP and state for a core module, which cannot call a component's imports. docs/commands-as-tools.md is the contract.
//!
//! A module asks, gets the number of an answer, and reads the answer in parts. Waiting has a time limit, so
//! that a language with threads of its own, such as Go, can run the others meanwhile.

use std::time::Duration;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Request};
use http_body_util::{BodyExt, Full};
use serde::Deserialize;
use serde_json::json;
use tokio::sync::mpsc;
use wasmtime::{
    StoreContextMut,
    component::{Linker, Resource},
};
use wasmtime_wasi::runtime::{AbortOnDropJoinHandle, spawn};
use wasmtime_wasi_http::{Error, WasiHttpView};

use crate::{
    call::{Exceeded, Limit},
    sandbox::{
        Guest,
        wit::state::{self, Host as _},
    },
};

pub(super) const INTERFACE: &str = "toolward:tool/answers";

const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_CAUSE_BYTES: usize = 1000;

/// What `wait` returns when it is not a part's length.
const ENDED: i32 = 0;
const NOT_YET: i32 = -1;

/// The first byte of a part.
#[derive(Clone, Copy)]
enum PartKind {
    Data = 0,
    Error = 1,
    TransientError = 2,
}

impl PartKind {
    fn with(self, bytes: impl AsRef<[u8]>) -> Vec<u8> {
        [&[self as u8], bytes.as_ref()].concat()
    }
}

struct PendingAnswer {
    /// The part whose length `wait` has told.
    next: Option<Vec<u8>>,
    rest: mpsc::Receiver<Vec<u8>>,
    /// What the host holds for it, outside the module's memory.
    held_bytes: usize,
    _sending: Option<AbortOnDropJoinHandle<()>>,
}

impl PendingAnswer {
    fn of(part: Option<Vec<u8>>) -> Self {
        let held_bytes = part.as_ref().map_or(0, Vec::len);
        Self { next: part, rest: mpsc::channel(1).1, held_bytes, _sending: None }
    }
}

#[derive(Deserialize)]
struct RequestHead {
    method: String,
    url: String,
    #[serde(default)]
    headers: Vec<(String, String)>,
}

type Context<'a> = StoreContextMut<'a, Guest>;

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    let mut answers = linker.instance(INTERFACE)?;
    answers.func_wrap("http", |mut store: Context<'_>, (head, body): (Vec<u8>, Vec<u8>)| {
        let answer = match parse_request(store.data_mut(), &head, body) {
            Ok(request) => send(store.data_mut(), request),
            Err(why) => PendingAnswer::of(Some(PartKind::Error.with(format!("not a valid request: {why}")))),
        };
        keep(store.data_mut(), answer)
    })?;
    answers.func_wrap_async("state", |mut store: Context<'_>, (operation, key, value): (u32, Vec<u8>, Vec<u8>)| {
        Box::new(async move {
            let key = String::from_utf8_lossy(&key).into_owned();
            let part = match use_state(store.data_mut(), operation, key, value).await {
                Ok(data) => data.map(|data| PartKind::Data.with(data)),
                Err(state::Error::Unavailable(why)) => Some(PartKind::TransientError.with(why)),
                Err(state::Error::NotPermitted(why) | state::Error::Quota(why)) => Some(PartKind::Error.with(why)),
            };
            keep(store.data_mut(), PendingAnswer::of(part))
        })
    })?;
    answers.func_wrap_async("wait", |mut store: Context<'_>, (number, milliseconds): (u32, u32)| {
        Box::new(async move {
            let answer = store.data_mut().table.get_mut(&Resource::<PendingAnswer>::new_borrow(number))?;
            Ok((wait(answer, Duration::from_millis(milliseconds.into())).await?,))
        })
    })?;
    answers.func_wrap("read", |mut store: Context<'_>, (number,): (u32,)| {
        let answer = store.data_mut().table.get_mut(&Resource::<PendingAnswer>::new_borrow(number))?;
        Ok((answer.next.take().unwrap_or_default(),))
    })?;
    answers.func_wrap("close", |mut store: Context<'_>, (number,): (u32,)| {
        let table = &mut store.data_mut().table;
        // `delete` would take an entry of any type before it complained.
        table.get(&Resource::<PendingAnswer>::new_borrow(number))?;
        Ok(table.delete(Resource::<PendingAnswer>::new_own(number)).map(drop)?)
    })
}

/// Numbers an answer. Together, the open ones may hold as much as the module's own memory.
fn keep(guest: &mut Guest, answer: PendingAnswer) -> wasmtime::Result<(u32,)> {
    let open = guest.table.iter_mut().filter_map(|entry| entry.downcast_ref::<PendingAnswer>());
    if open.map(|open| open.held_bytes).sum::<usize>() + answer.held_bytes > guest.call.limits.memory.bytes() {
        return Err(Exceeded(Limit::Memory).into());
    }
    Ok((guest.table.push(answer)?.rep(),))
}

async fn wait(answer: &mut PendingAnswer, limit: Duration) -> wasmtime::Result<i32> {
    if answer.next.is_none() {
        // Even a timer of no length would wait for its next tick.
        if limit.is_zero() && answer.rest.is_empty() && !answer.rest.is_closed() {
            return Ok(NOT_YET);
        }
        let Ok(part) = tokio::time::timeout(limit, answer.rest.recv()).await else { return Ok(NOT_YET) };
        answer.next = part;
    }
    Ok(answer.next.as_ref().map_or(Ok(ENDED), |part| i32::try_from(part.len()))?)
}

async fn use_state(
    guest: &mut Guest,
    operation: u32,
    key: String,
    value: Vec<u8>,
) -> Result<Option<Vec<u8>>, state::Error> {
    match operation {
        0 => guest.get(key).await,
        1 => guest.set(key, value).await.map(|()| None),
        2 => guest.delete(key).await.map(|()| None),
        3 => guest.keys(key).await.map(|keys| Some(json!(keys).to_string().into_bytes())),
        _ => Err(state::Error::NotPermitted(format!("there is no operation {operation} on state"))),
    }
}

fn parse_request(guest: &mut Guest, head: &[u8], body: Vec<u8>) -> anyhow::Result<Request<Vec<u8>>> {
    anyhow::ensure!(head.len() <= MAX_HEAD_BYTES, "its URL and headers are larger than {MAX_HEAD_BYTES} bytes");
    let head: RequestHead = serde_json::from_slice(head)?;
    let mut request = Request::builder().method(head.method.as_str()).uri(head.url).body(body)?;
    for (name, value) in head.headers {
        let name = HeaderName::try_from(name)?;
        // `wasi:http` keeps these from a component, as they belong to the connection.
        if !guest.http().hooks.is_forbidden_header(&name) {
            request.headers_mut().try_append(name, HeaderValue::from_bytes(value.as_bytes())?)?;
        }
    }
    Ok(request)
}

/// Hands a request to the gateway that `wasi:http` uses. The answer's parts are its head, then its body.
fn send(guest: &mut Guest, request: Request<Vec<u8>>) -> PendingAnswer {
    let call = guest.call.clone();
    let held_bytes = request.body().len();
    let request = request.map(|body| Full::new(Bytes::from(body)).map_err(|never| match never {}).boxed_unsync());
    // The gateway records a request before it returns, unless the call has made too many.
    let record = call.journal.lock().requests.len();
    let sent = Box::into_pin(guest.http().hooks.send_request(request, None, Box::new(async { Ok(()) })));
    let (parts, rest) = mpsc::channel(1);
    let sending = spawn(async move {
        let forward = async {
            let (head, mut body) = sent.await?.0.into_parts();
            let headers =
                head.headers.iter().map(|(name, value)| (name.as_str(), String::from_utf8_lossy(value.as_ref())));
            let head = json!({"status": head.status.as_u16(), "headers": headers.collect::<Vec<_>>()});
            parts.send(PartKind::Data.with(head.to_string())).await.ok();
            while let Some(frame) = body.frame().await {
                parts.send(PartKind::Data.with(frame?.into_data().unwrap_or_default())).await.ok();
            }
            Ok::<(), Error>(())
        };
        if let Err(code) = forward.await {
            let cause = call.journal.lock().requests.get(record).and_then(|record| record.error.clone());
            let cause = call.excerpt(&cause.unwrap_or_else(|| code.to_string()), MAX_CAUSE_BYTES);
            parts.send(PartKind::Error.with(cause)).await.ok();
        }
    });
    PendingAnswer { next: None, rest, held_bytes, _sending: Some(sending) }
}
