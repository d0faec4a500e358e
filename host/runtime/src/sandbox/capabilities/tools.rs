//! `toolward:tool/tools`: calls to other tools, paid for from the caller's own limits.

use std::{sync::atomic::Ordering::Relaxed, time::Instant};

use toolward_policy::{
    Need,
    config::Limits,
    text::clip,
    units::{Size, Span},
};
use wasmtime::{StoreContextMut, component::Linker};

use super::refusal::Remedy;
use crate::{
    call::Status,
    sandbox::{
        Guest,
        wit::tools::{Error, Reply},
    },
};

/// Each inner call adds to the audit log, which a loop must not be able to flood.
const MAX_INNER_CALLS: u32 = 1000;
const MAX_NAME_BYTES: usize = 64;

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    linker.instance("toolward:tool/tools@1.0.0")?.func_wrap_async("call", |store, (name, arguments)| {
        Box::new(async move { Ok((call_tool(store, name, arguments).await?,)) })
    })
}

async fn call_tool(
    mut store: StoreContextMut<'_, Guest>,
    name: String,
    arguments: String,
) -> wasmtime::Result<Result<Reply, Error>> {
    let call = store.data().call.clone();
    let denied =
        |action: String, remedy| Ok(Err(Error { status: "denied".into(), message: call.refuse(&action, remedy) }));
    let call_inner = call.permit.as_ref().and_then(|permit| permit.call_inner.as_ref());
    let Some(call_inner) = call_inner.filter(|_| call.capabilities().tools.contains(&name)) else {
        let name = clip(&name, MAX_NAME_BYTES);
        return denied(format!("call {name}"), Remedy::Grant(Need::Tool(name), None));
    };
    if store.data().inner_calls == MAX_INNER_CALLS {
        let advice = Remedy::Advice("This limit is fixed: split the work over several calls.".into());
        return denied(format!("call other tools more than {MAX_INNER_CALLS} times"), advice);
    }
    store.data_mut().inner_calls += 1;

    let left = Limits {
        fuel: store.get_fuel()?,
        memory: Size(store.data().memory.left()),
        time: Span(call.deadline().saturating_duration_since(Instant::now())),
        disk: Size(call.limits.disk.0.saturating_sub(call.disk.load(Relaxed))),
        requests: call.limits.requests.saturating_sub(call.requests.load(Relaxed)),
        ..call.limits
    };
    // A task of its own runs off this guest's small stack, and records its outcome even if this call ends first.
    let outcome = store.data_mut().inner_call.insert(tokio::spawn(call_inner(name, arguments, left))).await;
    store.data_mut().inner_call = None;
    let outcome = outcome?;
    store.set_fuel(left.fuel.saturating_sub(outcome.usage.fuel))?;
    call.disk.fetch_add(outcome.usage.disk, Relaxed);
    call.requests.fetch_add(outcome.usage.requests, Relaxed);

    let text = outcome.text();
    call.journal.lock().refusals.adopt(outcome.hints);
    Ok(match outcome.status {
        Status::Ok => Ok(Reply { text, structured: outcome.structured.map(|value| value.to_string()) }),
        status => Err(Error { status: status.to_string(), message: text }),
    })
}
