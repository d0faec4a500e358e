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

/// Each inner call adds to the audit log, which a loop must not be able to flood. A higher `requests` raises this.
const MAX_INNER_CALLS: usize = 1000;
const MAX_NAME_BYTES: usize = 64;

type InnerResult = Result<Reply, Error>;

pub(super) fn link(linker: &mut Linker<Guest>) -> wasmtime::Result<()> {
    linker.instance("toolward:tool/tools@1.0.0")?.func_wrap_async(
        "call",
        |store, (name, arguments): (_, String)| {
            Box::new(async move {
                let result = call_each(store, name, vec![arguments]).await?.pop();
                Ok((result.ok_or_else(|| wasmtime::format_err!("an inner call gave no result"))?,))
            })
        },
    )?;
    let mut batch = linker.instance("toolward:tool/batch@1.0.0")?;
    batch.func_wrap_async("call-each", |store, (name, arguments)| {
        Box::new(async move { Ok((call_each(store, name, arguments).await?,)) })
    })?;
    batch.func_wrap("list-tools", |store: StoreContextMut<'_, Guest>, (): ()| {
        let inner_calls = store.data().call.permit.as_ref().and_then(|permit| permit.inner_calls.as_ref());
        Ok((inner_calls.map_or_else(|| "[]".to_owned(), |inner_calls| inner_calls.list_tools()),))
    })
}

async fn call_each(
    mut store: StoreContextMut<'_, Guest>,
    name: String,
    arguments: Vec<String>,
) -> wasmtime::Result<Vec<InnerResult>> {
    let call = store.data().call.clone();
    let max_calls = MAX_INNER_CALLS.max(call.limits.requests as usize);
    wasmtime::ensure!(arguments.len() <= max_calls, "it asked for more than {max_calls} calls to other tools at once");
    let denied = |action: String, remedy| {
        let error = Error { status: Status::Denied.to_string(), message: call.refuse(&action, remedy) };
        Ok(vec![Err(error); arguments.len()])
    };
    let inner_calls = call.permit.as_ref().and_then(|permit| permit.inner_calls.clone());
    let Some(inner_calls) = inner_calls.filter(|_| call.capabilities().may_call(&name)) else {
        let name = clip(&name, MAX_NAME_BYTES);
        return denied(format!("call {name}"), Remedy::Grant(Need::Tool(name), None));
    };
    if store.data().inner_calls + arguments.len() > max_calls {
        let advice =
            Remedy::Advice("Split the work over several calls, or raise the tool's `requests` past that.".into());
        return denied(format!("call other tools more than {max_calls} times"), advice);
    }
    store.data_mut().inner_calls += arguments.len();

    let left = Limits {
        fuel: store.get_fuel()?,
        memory: Size(store.data().memory.left()),
        time: Span(call.deadline().saturating_duration_since(Instant::now())),
        disk: Size(call.limits.disk.0.saturating_sub(call.disk.load(Relaxed))),
        requests: call.limits.requests.saturating_sub(call.requests.load(Relaxed)),
        ..call.limits
    };
    // A task of its own runs off this guest's small stack, and records its outcomes even if this call ends first.
    let task = tokio::spawn(inner_calls.call_each(name, arguments, left));
    let outcomes = store.data_mut().inner_call.insert(task).await;
    store.data_mut().inner_call = None;

    let mut results = Vec::new();
    for outcome in outcomes?? {
        let fuel = store.get_fuel()?.saturating_sub(outcome.usage.fuel);
        store.set_fuel(fuel)?;
        call.disk.fetch_add(outcome.usage.disk, Relaxed);
        call.requests.fetch_add(outcome.usage.requests, Relaxed);
        let text = outcome.text();
        call.journal.lock().refusals.adopt(outcome.hints);
        results.push(match outcome.status {
            Status::Ok => Ok(Reply { text, structured: outcome.structured.map(|value| value.to_string()) }),
            status => Err(Error { status: status.to_string(), message: text }),
        });
    }
    Ok(results)
}
