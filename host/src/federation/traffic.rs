//! Which call a confined server's HTTP requests count toward.
//!
//! A request does not say which call caused it. It counts toward the latest call that is running. One made between
//! calls, such as at the start, is recorded with the next call to end.

use std::sync::Arc;

use parking_lot::Mutex;
use toolward_policy::{
    Config, UserId,
    config::{Limits, Server},
};
use toolward_runtime::{
    Permit, Run, RunEnding, Secrets, SourceKind,
    sandbox::capabilities::{HttpGateway, HttpReport, HttpRights},
};

pub struct Traffic {
    rights: HttpRights,
    limits: Limits,
    between_calls: Mutex<HttpGateway>,
    /// By the id of each running call, the oldest first.
    calls: Mutex<Vec<(String, HttpGateway)>>,
}

/// Requests count toward its call until it is dropped.
pub struct CallTraffic<'a> {
    traffic: &'a Traffic,
    permit: &'a Permit,
    gateway: HttpGateway,
}

impl Traffic {
    pub fn new(config: &Config, name: &str, server: &Server) -> Self {
        let rights = HttpRights {
            table: SourceKind::Server.section(),
            source: name.into(),
            user: UserId::nobody(),
            capabilities: Arc::new(
                server.program.as_ref().map(|program| program.capabilities.clone()).unwrap_or_default(),
            ),
            secrets: Arc::new(Secrets::new(&config.secrets)),
        };
        let limits = Limits::default().with(&config.limits);
        let between_calls = Mutex::new(HttpGateway::new(rights.clone(), limits));
        Self { rights, limits, between_calls, calls: Mutex::default() }
    }

    pub fn current_gateway(&self) -> HttpGateway {
        self.calls.lock().last().map_or_else(|| self.between_calls.lock().clone(), |(_, gateway)| gateway.clone())
    }

    pub fn begin_call<'a>(&'a self, permit: &'a Permit) -> CallTraffic<'a> {
        let gateway = HttpGateway::for_call(permit, self.rights.table);
        self.calls.lock().push((permit.call_id.clone(), gateway.clone()));
        CallTraffic { traffic: self, permit, gateway }
    }

    pub fn take_between_calls(&self) -> HttpReport {
        let fresh = HttpGateway::new(self.rights.clone(), self.limits);
        let earlier = std::mem::replace(&mut *self.between_calls.lock(), fresh);
        earlier.report(&self.rights.source, None)
    }
}

impl CallTraffic<'_> {
    pub fn conclude(self, ending: RunEnding) -> Run {
        let mut run = self.gateway.conclude(&self.permit.tool, ending);
        let earlier = self.traffic.take_between_calls();
        run.requests.splice(0..0, earlier.requests);
        run.hints.extend(earlier.hints);
        run
    }
}

impl Drop for CallTraffic<'_> {
    fn drop(&mut self) {
        self.traffic.calls.lock().retain(|(call, _)| *call != self.permit.call_id);
    }
}
