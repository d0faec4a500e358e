//! Three replicas on one PostgreSQL.

use std::{
    collections::BTreeSet,
    sync::{
        Barrier, Mutex,
        atomic::{AtomicBool, Ordering},
    },
};

use rustix::process::{Pid, Signal, WaitOptions, waitpid};
use serde_json::{Value, json};

use super::{
    ALLOW_NOTES, Served, access::SignIn, answer, approval_of, cluster::Cluster, get, ledger, mcp_call, send, try_send,
    with_ledger,
};
use crate::{
    mcp::serving::text,
    support::{Workspace, eventually},
};

fn three(workspace: &Workspace) -> [Served; 3] {
    let replicas = [(); 3].map(|()| Served::start(workspace));
    replicas.iter().for_each(await_health);
    replicas
}

fn await_health(replica: &Served) {
    eventually("the replica is healthy", || (send(get(replica, "/healthz")).status == 200).then_some(()));
}

/// Makes the same call `each` times on every replica at once, and returns the results that are not errors.
fn race(replicas: &[Served], each: usize, token: &str, tool: &str, arguments: &Value) -> Vec<Value> {
    let start = &Barrier::new(replicas.len() * each);
    std::thread::scope(|scope| {
        let calls = replicas.iter().cycle().take(replicas.len() * each).map(|replica| {
            scope.spawn(move || {
                start.wait();
                replica.call(token, tool, arguments.clone())
            })
        });
        let results = calls.collect::<Vec<_>>().into_iter().map(|call| call.join().unwrap());
        results.filter(|result| result["isError"] != true).collect()
    })
}

#[test]
#[ignore = "needs PostgreSQL"]
fn an_approval_asked_on_one_replica_and_given_on_another_runs_once() {
    let workspace = with_ledger(Workspace::on_postgres(), "");
    // They start on an empty database, and so race to make its tables.
    let replicas = three(&workspace);
    let (agent, approver) = (workspace.token("alice", &[]), workspace.token("carol", &["--approver"]));
    let id = approval_of(&replicas[0].call(&agent, "pay", json!({ "order": "1", "amount": 5 })));
    let browser = SignIn::at(&replicas[2], &approver);
    send(browser.sign(answer(&replicas[1], &id, "approve", json!({})))).is(200);
    assert_eq!(race(&replicas, 4, &agent, "resume_call", &json!({ "id": id })).len(), 1);
    assert_eq!(ledger(&workspace), ["pay 1 5"]);
    workspace.run(&["audit", "verify"]).ok();
}

#[test]
#[ignore = "needs PostgreSQL"]
fn a_rate_limit_and_a_tools_state_hold_across_replicas() {
    let config = "autonomy = \"autonomous\"\n[tools.note]\nrate = \"10/day\"";
    let workspace = with_ledger(Workspace::on_postgres(), config);
    let (agent, replicas) = (workspace.token("alice", &[]), three(&workspace));
    assert_eq!(race(&replicas, 8, &agent, "note", &json!({ "text": "x" })).len(), 10);
    assert_eq!(ledger(&workspace).len(), 10);
    let counts = race(&replicas, 4, &agent, "count", &json!({}));
    assert_eq!(counts.iter().map(|count| text(count).parse().unwrap()).collect::<BTreeSet<u32>>(), (1..=12).collect());
}

/// Calls that go on until they are stopped, each with a text of its own.
#[derive(Default)]
struct Load {
    acknowledged: Mutex<Vec<(usize, String)>>,
    stopped: AtomicBool,
}

impl Load {
    fn run(&self, replicas: &[Served], token: &str, client: usize) {
        let replica = client % replicas.len();
        for call in (0..).take_while(|_| !self.stopped.load(Ordering::Relaxed)) {
            let note = format!("{client}-{call}");
            match try_send(mcp_call(&replicas[replica], token, "note", json!({ "text": note }))) {
                Ok(reply) if reply.status == 200 && text(&reply.json()["result"]) == note => {
                    self.acknowledged.lock().unwrap().push((replica, note));
                }
                Ok(_) => std::thread::sleep(std::time::Duration::from_millis(50)),
                Err(_) => return,
            }
        }
    }

    /// Waits until each of these replicas has acknowledged 30 more calls.
    fn is_served_by(&self, replicas: &[usize]) {
        let before = self.acknowledged.lock().unwrap().len();
        let served = |replica: &usize| {
            self.acknowledged.lock().unwrap()[before..].iter().filter(|(by, _)| by == replica).count()
        };
        eventually("calls are served", || replicas.iter().all(|replica| served(replica) >= 30).then_some(()));
    }
}

/// Ends the load, even when the test fails.
struct Stop<'a>(&'a Load);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.stopped.store(true, Ordering::Relaxed);
    }
}

#[test]
#[ignore = "needs PostgreSQL"]
fn nothing_acknowledged_is_lost_when_a_replica_is_killed_and_the_database_crashes() {
    let cluster = Cluster::create();
    let limits = "[tools.note]\nrate = \"1000000/min\"\nlimits = { time = \"10m\" }";
    let workspace =
        with_ledger(Workspace::on_sqlite(), &format!("store = {:?}\n{ALLOW_NOTES}{limits}", cluster.url("postgres")));
    let (token, replicas, load) = (&workspace.token("alice", &[]), &three(&workspace), &Load::default());
    let note = |replica: usize, arguments| try_send(mcp_call(&replicas[replica], token, "note", arguments));

    std::thread::scope(|scope| {
        let _stop = Stop(load);
        (0..6).for_each(|client| drop(scope.spawn(move || load.run(replicas, token, client))));
        let cut_short = scope.spawn(|| note(0, json!({ "text": "cut short", "wait_ms": 100_000 })));
        let is_cut_short = |record: &Value| record["arguments"]["text"] == "cut short";
        eventually("the long call runs", || workspace.audit(&["--status", "started"]).into_iter().find(is_cut_short));
        load.is_served_by(&[0, 1, 2]);

        replicas[0].process.signal(Signal::KILL);
        waitpid(Some(Pid::from_child(&replicas[0].process.child)), WaitOptions::empty()).unwrap();
        assert!(cut_short.join().unwrap().is_err());
        load.is_served_by(&[1, 2]);

        cluster.crash();
        for replica in [1, 2] {
            note(replica, json!({ "text": "away" })).unwrap().is(503);
            send(get(&replicas[replica], "/healthz")).is(503);
            send(get(&replicas[replica], "/metrics")).says("toolward_store_up 0");
        }
        workspace.call_with(&[], "note", json!({ "text": "away" })).exits(3);

        cluster.start();
        load.is_served_by(&[1, 2]);
        replicas[1..].iter().for_each(await_health);
    });

    let noted = |status| -> BTreeSet<String> {
        let records = workspace.audit(&["--tool", "note", "--status", status]);
        records.iter().map(|record| record["arguments"]["text"].as_str().unwrap().to_owned()).collect()
    };
    let (started, ok, lines) = (noted("started"), noted("ok"), ledger(&workspace));
    let ran: BTreeSet<String> = lines.iter().map(|line| line.trim_start_matches("note ").to_owned()).collect();
    let acknowledged: BTreeSet<String> = load.acknowledged.lock().unwrap().drain(..).map(|(_, note)| note).collect();
    assert_eq!(ran.len(), lines.len(), "a call ran twice");
    assert_eq!(acknowledged.difference(&ok).next(), None, "an acknowledged record was lost");
    assert_eq!(ok.difference(&ran).next(), None, "a call is recorded that never ran");
    assert_eq!(ran.difference(&started).next(), None, "a call ran with no record");
    assert!(!ran.contains("away") && noted("unknown").contains("cut short"));
    workspace.run(&["audit", "verify"]).ok();
}
