//! The audit's pages and the plot's counts.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Team, get, send, with_ledger};
use crate::support::{Workspace, eventually};

/// Calls and denials in the range, once they have all been counted.
fn totals(team: &Team, range: &str) -> [u64; 2] {
    let is_complete = |plot: &Value| plot["complete"] == true;
    let plot =
        eventually("all is counted", || Some(team.read(&format!("/api/activity?range={range}"))).filter(is_complete));
    ["calls", "denied"].map(|kind| plot["bars"].as_array().unwrap().iter().map(|bar| bar[kind].as_u64().unwrap()).sum())
}

#[test]
fn pages_of_the_audit_neither_skip_nor_repeat_a_record() {
    let team = Team::new("");
    for count in 0..7 {
        team.served.call(&team.agent, "mirror", json!({ "count": count }));
        team.served.call(&team.approver, "mirror", json!({ "count": count }));
    }
    let (mut seen, mut before) = (Vec::new(), String::new());
    loop {
        let page = team.read(&format!("/api/audit?user=alice&status=ok&limit=3{before}"));
        seen.extend(page["records"].as_array().unwrap().iter().map(|record| record["seq"].clone()));
        before = format!("&before={}", seen.last().unwrap());
        if page["more"] == false {
            break;
        }
    }
    let stored = team.workspace.audit(&["--user", "alice", "--status", "ok"]);
    assert_eq!(seen.len(), 7);
    assert_eq!(seen, stored.iter().rev().map(|record| record["seq"].clone()).collect::<Vec<_>>());
    assert_eq!(team.read("/api/audit?user=%00'")["records"], json!([]));
    send(get(&team.served, "/api/audit?usr=alice").bearer_auth(&team.approver)).is(400);
}

#[test]
fn the_plot_counts_each_call_once_as_records_arrive() {
    let team = Team::new("");
    assert_eq!(totals(&team, "hour"), [0, 0]);
    team.served.call(&team.agent, "repeat", json!({}));
    team.served.call(&team.agent, "wipe", json!({}));
    let id = team.ask("1");
    assert_eq!(totals(&team, "hour"), [2, 1]);
    team.workspace.run(&["deny", &id]).ok();
    team.resume(&id);
    team.workspace.call("repeat", json!({}));
    assert_eq!(totals(&team, "hour"), [4, 2]);
    assert_eq!(totals(&team, "month"), [4, 2]);
}

#[test]
fn a_wider_range_counts_older_records() {
    let team = Team::of(with_ledger(Workspace::on_sqlite(), ""));
    let mut store = rusqlite::Connection::open(team.workspace.dir.join(".toolward/store.db")).unwrap();
    let transaction = store.transaction().unwrap();
    transaction.execute("DELETE FROM audit", []).unwrap();
    let ages = [24 * 40, 24 * 20, 24 * 3, 5, 0].into_iter().flat_map(|hours| [hours; 1500]);
    for (seq, hours) in (1..).zip(ages) {
        let (time, status) = (Timestamp::now() - SignedDuration::from_hours(hours), ["denied", "ok", "ok"][seq % 3]);
        let line = json!({ "time": time, "event": "call", "user": "u", "session": "s", "tool": "t", "status": status });
        transaction.execute("INSERT INTO audit VALUES (?1, ?2)", (seq as i64, line.to_string())).unwrap();
    }
    transaction.commit().unwrap();
    let counted = ["hour", "day", "month", "week", "hour"].map(|range| totals(&team, range));
    assert_eq!(counted, [[1500, 500], [3000, 1000], [6000, 2000], [4500, 1500], [1500, 500]]);
}
