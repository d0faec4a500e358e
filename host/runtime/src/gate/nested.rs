//! Calls from one tool to another.

use std::sync::Arc;

use tokio_util::sync::CancellationToken;

use super::{Arguments, Gate, Request, call::GateCall, refusal::Refusal};
use crate::{
    call::{Caller, Scope},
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
}

impl Outer {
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
    // `--tools` is about what the model may call; the component's `tools` grant governs the rest.
    let scope = Arc::new(Scope { tools: None, ..Scope::clone(&call.caller.scope) });
    let outer_chain = call.outer.iter().flat_map(|(outer, _)| &outer.chain);
    let outer = Arc::new(Outer {
        gate: call.gate.clone(),
        catalog: call.catalog.clone(),
        caller: Caller { tainted: true, scope, ..call.caller.clone() },
        call_id: call.entry.call.clone(),
        chain: outer_chain.chain([&tool.source]).cloned().collect(),
        cancel: call.request.cancel.clone(),
    });
    Arc::new(move |name, arguments, left| {
        let outer = outer.clone();
        Box::pin(async move {
            let request =
                Request { cancel: outer.cancel.child_token(), ..Request::new(name, Arguments::Text(arguments)) };
            GateCall::new(&outer.gate, &outer.catalog, &outer.caller, request, Some((&outer, left))).pass().await
        })
    })
}
