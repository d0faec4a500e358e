//! Calls from one tool to another.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;
use toolward_policy::config::Limits;

use super::{
    Arguments, Gate, Request,
    call::{GateCall, keyed_id},
    refusal::Refusal,
};
use crate::{
    call::{Caller, Digest, FailureKind, Outcome, Scope},
    catalog::{Catalog, Tool},
    sandbox::CallInner,
};

/// The most tools in one chain of calls.
const MAX_DEPTH: usize = 4;

pub(super) struct Outer {
    gate: Gate,
    catalog: Arc<Catalog>,
    caller: Caller,
    pub call_id: String,
    /// The components that are running, outermost first.
    chain: Vec<Arc<str>>,
    cancel: CancellationToken,
    /// How often this run has made each call so far.
    made: Mutex<HashMap<Digest, u32>>,
    attempt: u32,
}

impl Outer {
    /// Names an inner call by what it is, so that when the outer call runs again, one that has effects does not.
    fn key(&self, name: &str, arguments: &str) -> String {
        let what = Digest::of_parts(&[&name, &arguments]);
        let mut made = self.made.lock();
        let count = made.entry(what).or_default();
        *count += 1;
        format!("{}/{what}/{count}", self.call_id)
    }

    async fn call(&self, name: String, arguments: String, left: Limits) -> Outcome {
        let mut key = self.key(&name, &arguments);
        let request = Request { cancel: self.cancel.child_token(), ..Request::new(name, Arguments::Text(arguments)) };
        // What failed in an earlier attempt of the outer call, and says that it is worth another try, gets one.
        for _ in 1..self.attempt {
            match self.gate.store().earlier_outcome(&keyed_id(&self.caller, &key)).await {
                Ok(Some(earlier)) if earlier.failure == Some(FailureKind::Retryable) => key.push('+'),
                _ => break,
            }
        }
        let request = Request { key: Some(key), ..request };
        GateCall::new(&self.gate, &self.catalog, &self.caller, request, Some((self, left))).pass().await
    }

    pub fn admits(&self, tool: &Tool) -> Result<(), Refusal> {
        if self.chain.contains(&tool.source) {
            Err(Refusal::Denied(format!("{} is part of a component that is already running in this call", tool.name)))
        } else if self.chain.len() >= MAX_DEPTH {
            Err(Refusal::Denied(format!("tools may call tools to a depth of {MAX_DEPTH}")))
        } else {
            Ok(())
        }
    }
}

/// Lets the tool that `call` runs call others.
pub(super) fn inner_calls(call: &GateCall<'_>, tool: &Tool) -> CallInner {
    // The scope's tools are about what the model may call; the component's `tools` grant governs the rest.
    let scope = Arc::new(Scope { tools: None, ..Scope::clone(&call.caller.scope) });
    let outer_chain = call.outer.iter().flat_map(|(outer, _)| &outer.chain);
    let outer = Arc::new(Outer {
        gate: call.gate.clone(),
        catalog: call.catalog.clone(),
        caller: Caller { scope, ..call.caller.clone() },
        call_id: call.id.clone(),
        chain: outer_chain.chain([&tool.source]).cloned().collect(),
        cancel: call.request.cancel.clone(),
        made: Mutex::default(),
        attempt: call.trail.attempts,
    });
    Arc::new(move |name, arguments, left| {
        let outer = outer.clone();
        Box::pin(async move { outer.call(name, arguments, left).await })
    })
}
