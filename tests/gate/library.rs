//! The gate as a library, used as docs/architecture.md says.

use std::path::Path;

use serde_json::{Value, json};
use tokio::runtime::Runtime;
use toolward_policy::Config;
use toolward_runtime::{Arguments, Caller, Gate, GateOptions, Outcome, Request, Status, Store, Via, store::Location};

use super::{GRANTS, ledger, ledger_workspace, pay};
use crate::support::Workspace;

pub struct Embedded {
    pub gate: Gate,
    pub caller: Caller,
    runtime: Runtime,
}

impl Embedded {
    pub fn new(workspace: &Workspace) -> Self {
        let runtime = Runtime::new().unwrap();
        let gate = Gate::new(GateOptions {
            workspace: workspace.dir.clone(),
            store: Store::new(Location::Sqlite(workspace.dir.join(".toolward"))),
            cache: Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache/toolward"),
            private: Vec::new(),
            compiler: env!("CARGO_BIN_EXE_toolward").into(),
            built_in: Default::default(),
            bundled: Vec::new(),
            providers: Vec::new(),
        });
        Self { gate: gate.unwrap(), caller: Caller::new("alice".parse().unwrap(), Via::Command), runtime }
    }

    pub fn wait<T>(&self, work: impl Future<Output = T>) -> T {
        self.runtime.block_on(work)
    }

    pub fn load(&self, config: &str) {
        self.wait(self.gate.load(Config::parse(config, &|_| None).unwrap())).unwrap();
    }

    fn call(&self, caller: &Caller, tool: &str, arguments: Value) -> Outcome {
        self.wait(self.gate.call(caller, Request::new(tool, Arguments::Json(arguments))))
    }
}

fn embedded(config: &str) -> (Workspace, Embedded) {
    let workspace = ledger_workspace("");
    let host = Embedded::new(&workspace);
    host.load(&format!("{config}\n{GRANTS}"));
    (workspace, host)
}

#[test]
fn a_caller_that_is_used_again_is_tainted_by_its_results() {
    let (workspace, host) = embedded("");
    assert_eq!(host.call(&host.caller, "note", json!({ "text": "first" })).status, Status::Ok);
    assert_eq!(host.call(&host.caller, "note", json!({ "text": "second" })).status, Status::Pending);
    assert_eq!(ledger(&workspace), ["note first"]);
}

#[test]
fn a_result_taints_later_replies_and_not_its_own() {
    let (_workspace, host) = embedded("");
    let note = |reply| host.call(&Caller { reply: Some(reply), ..host.caller.clone() }, "note", json!({ "text": "x" }));
    assert_eq!([1, 1, 2].map(|reply| note(reply).status), [Status::Ok, Status::Ok, Status::Pending]);
    host.wait(host.gate.taint(&host.caller)).unwrap();
    assert_eq!(note(1).status, Status::Pending);
}

#[test]
fn rules_apply_and_a_keyed_call_runs_once() {
    let (workspace, host) = embedded("rules = [{ tool = 'pay', when = 'args.amount < 10', then = 'allow' }]");
    assert_eq!(host.call(&host.caller, "pay", pay("large", 50)).status, Status::Pending);
    let request = Request { key: Some("once".into()), ..Request::new("pay", Arguments::Json(pay("small", 5))) };
    for _ in 0..2 {
        assert_eq!(host.wait(host.gate.call(&host.caller, request.clone())).status, Status::Ok);
    }
    assert_eq!(ledger(&workspace), ["pay small 5"]);
}

#[test]
fn a_configuration_that_was_only_deserialised_is_refused() {
    let embedded = Embedded::new(&ledger_workspace(""));
    let config: Config = serde_json::from_value(json!({ "autonomy": "autonomous" })).unwrap();
    let Err(error) = embedded.wait(embedded.gate.load(config)) else { panic!("it was loaded") };
    assert!(error.to_string().contains("Config::parse"), "{error}");
}
