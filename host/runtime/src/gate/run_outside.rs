//! Runs a call whose tool is not a component, through the embedder's [`Federation`](crate::catalog::Federation).

use std::{sync::Arc, time::Instant};

use super::call::GateCall;
use crate::{
    call::{Limit, Usage},
    catalog::Tool,
    sandbox::{Permit, Run, RunEnding},
};

impl GateCall<'_> {
    pub async fn run_on_server(&self, tool: &Tool, mut permit: Permit) -> Run {
        let (started, time) = (Instant::now(), *permit.limits.time);
        let secrets = self.catalog.secrets.clone();
        permit.progress = permit.progress.take().map(|sink| -> crate::call::ProgressSink {
            Arc::new(move |mut progress| {
                progress.message.iter_mut().for_each(|message| secrets.scrub_in_place(message));
                sink(progress);
            })
        });
        let ending = match self.gate.0.options.federation.as_ref().zip(self.catalog.config.servers.get(&*tool.source)) {
            None => RunEnding::Crashed("this host has no MCP client".to_owned()),
            Some((federation, server)) => {
                let call = federation.call(server, &tool.info, permit);
                match self.request.cancel.run_until_cancelled(tokio::time::timeout(time, call)).await {
                    None => RunEnding::Cancelled,
                    Some(Err(_)) => RunEnding::Exceeded(Limit::Time),
                    Some(Ok(answer)) => answer.map_or_else(RunEnding::Failed, RunEnding::Returned),
                }
            }
        };
        let usage = Usage { time: started.elapsed(), ..Usage::default() };
        Run { ending, usage, requests: Vec::new(), logs: Vec::new(), hints: Vec::new() }
    }
}
