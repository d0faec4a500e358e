//! Runs one call, or one `describe`, in a fresh instance, and says how it ended.

use std::{
    mem::take,
    panic::AssertUnwindSafe,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use futures::FutureExt;
use toolward_policy::{config::Limits, text::clip, units::Span};
use wasmtime::{Trap, component::ResourceTableError, format_err};
use wasmtime_wasi::I32Exit;

use super::{
    Component, Guest, Sandbox,
    linked::{Exports, Linked},
    load::{ComponentDescription, LoadError},
};
use crate::{
    call::{Exceeded, Failure, FailureKind, Interruption, Limit, Run, RunEnding, Usage},
    sandbox::{Permit, capabilities::RunningCall},
};

const DESCRIBE_FUEL: u64 = 2_000_000_000;
const DESCRIBE_TIME: Span = Span::seconds(5);
const MAX_CAUSE_BYTES: usize = 2000;
const OVERFLOW: &str = "stack overflow, from recursion that went too deep";

impl Sandbox {
    pub(crate) async fn run(&self, component: &Arc<Component>, mut permit: Permit) -> Run {
        let cancel = permit.cancel.clone();
        // Neither loading code nor waiting for a slot counts against the call's time.
        let admission = async {
            let linked = component.linked.get_or_try_init(|| Box::pin(self.link(component))).await;
            let linked = linked.map_err(|why| Run::unloadable(&permit, &why))?;
            Ok((linked, self.slots.take(Some(&permit.user), permit.inner).await.ok_or_else(Run::busy)?))
        };
        let (linked, _slot) = match cancel.run_until_cancelled(admission).await {
            Some(Ok(admitted)) => admitted,
            Some(Err(never_ran)) => return never_ran,
            None => return Run::from(RunEnding::Cancelled),
        };

        let tool = component.tools.iter().find(|tool| *tool.name == *permit.tool);
        let (arguments, limits) = (take(&mut permit.arguments), permit.limits);
        let call = Arc::new(RunningCall::new(Some(permit), limits));
        let mut store = match self.store(&call) {
            Ok(store) => store,
            Err(why) => return Run::from(RunEnding::Crashed(why)),
        };
        let work = linked.call(&mut store, arguments, tool.is_some_and(|tool| tool.output_schema.is_some()));
        let result = cancel.run_until_cancelled(until_deadline(&call, work)).await;
        let mut ending = match result.unwrap_or(Ok(RunEnding::Cancelled)) {
            Ok(RunEnding::Failed(_)) if store.data().memory.refused => RunEnding::Exceeded(Limit::Memory),
            Ok(ending) => ending,
            Err(error) => diagnose(&error, store.data())
                .map_or_else(|cause| RunEnding::Crashed(format!("the tool crashed: {cause}")), RunEnding::Exceeded),
        };
        let fuel = limits.fuel.saturating_sub(store.get_fuel().unwrap_or_default());
        let inner_call = store.into_data().inner_call;
        // It shares this call's deadline and cancellation, and must be on record before the host may exit.
        if let Some(inner_call) = inner_call {
            inner_call.await.ok();
        }

        let (disk, requests) = (call.disk.load(Relaxed), call.requests.load(Relaxed));
        let usage = Usage { fuel, time: call.started.elapsed(), disk, requests };
        let mut journal = take(&mut *call.journal.lock());
        let failure = match &mut ending {
            RunEnding::Failed(Failure { message, .. }) | RunEnding::Crashed(message) => Some(message),
            _ => None,
        };
        let hints = journal.refusals.explain(&call, tool.and_then(|tool| tool.needs.as_deref()), failure);
        let mut logs = journal.log.into_lines();
        let stderr = journal.printed.stderr.text();
        logs.extend((!stderr.is_empty()).then(|| format!("stderr: {stderr}")));
        Run { ending, usage, requests: journal.requests, stdout: journal.printed.stdout.text(), logs, hints }
    }

    /// Asks a component for its tools, with no capabilities.
    pub(super) async fn describe(&self, linked: &Linked, wasm: &[u8]) -> Result<ComponentDescription, LoadError> {
        let _slot = self.slots.take(None, false).await;
        let limits = Limits { fuel: DESCRIBE_FUEL, time: DESCRIBE_TIME, ..Limits::default() };
        let call = Arc::new(RunningCall::new(None, limits));
        let mut store = self.store(&call).map_err(LoadError::HostFailed)?;
        let tools = match &linked.exports {
            Exports::Provider(provider) => until_deadline(&call, provider.describe(&linked.pre, &mut store)).await,
            Exports::Command(command) => until_deadline(&call, command.describe(&linked.pre, &mut store)).await,
            Exports::Functions(functions) => return functions.describe(wasm).map_err(LoadError::BadFile),
        };
        match tools.map_err(|error| diagnose(&error, store.data())) {
            Ok(tools) if tools.is_empty() => Err(LoadError::BadFile("it describes no tools".into())),
            Ok(tools) => Ok(ComponentDescription::new(linked.kind(), tools, Vec::new())),
            Err(Ok(Limit::Time)) => Err(LoadError::OutOfResources(format!(
                "it hangs in `describe`, which ran out of time after {DESCRIBE_TIME}"
            ))),
            Err(Ok(Limit::Fuel)) => Err(LoadError::BadFile("it hangs in `describe`, which ran out of fuel".into())),
            Err(Ok(limit)) => Err(LoadError::BadFile(format!("`describe` exceeded its {limit} limit"))),
            Err(Err(cause)) => Err(LoadError::BadFile(format!("`describe` failed: {cause}"))),
        }
    }

    fn store(&self, call: &Arc<RunningCall>) -> Result<wasmtime::Store<Guest>, String> {
        Guest::store(self.engine()?, call.clone(), self.clients.clone()).map_err(|error| format!("{error:#}"))
    }
}

impl Run {
    fn busy() -> Self {
        Self::from(RunEnding::Failed(Failure { kind: FailureKind::Retryable, message: "every sandbox is busy".into() }))
    }

    /// The cause may name host paths, so only the operator sees it.
    fn unloadable(permit: &Permit, why: &str) -> Self {
        let hints = vec![format!("{}.wasm did not load: {why}", permit.source)];
        Self { hints, ..Self::from(RunEnding::Crashed("the tool's code could not be loaded".into())) }
    }
}

/// Ends a guest that sleeps or waits. A call that does neither never sets a timer.
async fn until_deadline<T>(call: &RunningCall, work: impl Future<Output = wasmtime::Result<T>>) -> wasmtime::Result<T> {
    tokio::select! {
        biased;
        // A guest that finds a panic in a host function ends only its own call, which is still recorded.
        result = AssertUnwindSafe(work).catch_unwind() => result.unwrap_or_else(|_| Err(format_err!("a host function panicked"))),
        () = async { tokio::time::sleep_until(call.deadline().into()).await } => Err(Exceeded(Limit::Time).into()),
    }
}

/// A stack that lies at the start of memory wraps round when it overflows, to either side of 4 GiB.
fn has_wrapped_round(fault: &str) -> bool {
    let digits = fault.split_once("address 0x").and_then(|(_, rest)| rest.split(' ').next());
    let address = digits.and_then(|digits| u64::from_str_radix(digits, 16).ok());
    address.is_some_and(|address| address.abs_diff(1 << 32) < 1 << 20)
}

/// The limit that ended a guest, or else the words for its crash.
fn diagnose(error: &wasmtime::Error, guest: &Guest) -> Result<Limit, String> {
    if let Some(Exceeded(limit)) = error.downcast_ref() {
        return Ok(*limit);
    }
    // wasmtime has no public types for the two errors that are matched by their text.
    let text = format!("{error:#}");
    let cause = match error.downcast_ref() {
        Some(Trap::OutOfFuel) => return Ok(Limit::Fuel),
        _ if text.contains("fuel allocated for hostcalls") => return Ok(Limit::Output),
        _ if guest.memory.refused => return Ok(Limit::Memory),
        Some(Trap::StackOverflow) => OVERFLOW.into(),
        Some(Trap::MemoryOutOfBounds) if has_wrapped_round(&text) => OVERFLOW.into(),
        Some(Trap::MemoryOutOfBounds) => {
            "it reached outside its memory, through a bad pointer or a stack overflow".into()
        }
        Some(Trap::UnreachableCodeReached) => "it aborted".into(),
        Some(trap) => trap.to_string(),
        None if error.is::<Interruption>() => return Err(error.root_cause().to_string()),
        None if error.is::<I32Exit>() => "it exited without returning a result".into(),
        None if matches!(error.downcast_ref(), Some(ResourceTableError::Full)) => {
            "it held too many files, streams or requests at once".into()
        }
        None => clip(&text, MAX_CAUSE_BYTES),
    };
    let stderr = guest.call.journal.lock().printed.stderr.text();
    Err(match last_words(&stderr) {
        "" => cause,
        words => format!("{cause}: {}", guest.call.excerpt(words, MAX_CAUSE_BYTES)),
    })
}

/// What a guest printed as it died: a Rust panic without what came before it, or else the last lines.
fn last_words(stderr: &str) -> &str {
    let stderr = stderr.split("note: run with `RUST_BACKTRACE").next().unwrap_or_default();
    let last_lines = || stderr.trim_end().rmatch_indices('\n').nth(9).map(|(at, _)| at);
    stderr.split_at(stderr.rfind("panicked at").or_else(last_lines).unwrap_or(0)).1.trim()
}
