//! The audit's pages and the plot's counts.

use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::{Team, answer, get, send, with_ledger};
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

#[test]
fn counts_take_the_filters_and_agree_with_the_records_after_a_prune_too() {
    let team = Team::new("");
    team.served.call(&team.approver, "repeat", json!({}));
    team.served.call(&team.agent, "wipe", json!({}));
    let id = team.ask("1");
    send(answer(&team.served, &id, "approve", json!({})).bearer_auth(&team.approver)).is(200);
    team.resume(&id);
    let count = |filter: &str| {
        let counted =
            || Some(team.read(&format!("/api/audit/count?{filter}"))).filter(|count| count["complete"] == true);
        eventually("all is counted", counted)["records"].clone()
    };
    assert_eq!(totals(&team, "week&user=carol"), [1, 0]);
    assert_eq!(totals(&team, "week&user=alice&tool=wipe"), [1, 1]);
    let filters = ["tool=pay", "tool=pay&status=started", "approver=carol", "until=2020-01-03", "since=2020-01-03"];
    assert_eq!(filters.map(count), [3, 1, 2, 0, 7]);
    assert_eq!(team.read("/api/audit/suggestions?field=tool"), json!(["pay", "repeat", "wipe"]));
    assert_eq!(team.read("/api/audit/suggestions?field=user&start=c"), json!(["carol"]));
    send(get(&team.served, "/api/audit?since=soon").bearer_auth(&team.approver)).is(400).says("write 2027-01-04");

    team.workspace.run(&["audit", "prune", "--before", "2999-01-01", "--archive", "old"]).ok();
    assert_eq!(["tool=pay", "since=2020-01-03"].map(count), [0, 1]);
}

#[test]
fn an_export_verifies_as_the_audit_does_and_its_csv_holds_no_formula() {
    let team = Team::new("");
    team.served.call(&team.agent, "repeat", json!({ "text": "=1+1,\"two\"" }));
    let export =
        |query: &str| send(get(&team.served, &format!("/api/audit/export?{query}")).bearer_auth(&team.approver));
    team.workspace.write("saved.jsonl", export("").is(200).text);
    team.workspace.run(&["audit", "verify", "saved.jsonl"]).ok().says("3 records");
    let csv = export("format=csv&tool=repeat").is(200).text;
    assert!(csv.lines().count() == 2 && csv.ends_with(",\"'=1+1,\"\"two\"\"\"\r\n"), "{csv}");
}

#[test]
fn a_damaged_record_or_request_hides_no_other() {
    let team = Team::of(with_ledger(Workspace::on_sqlite(), ""));
    let [damaged, whole] = ["1", "2"].map(|order| team.ask(order));
    let store = rusqlite::Connection::open(team.workspace.dir.join(".toolward/store.db")).unwrap();
    store.execute("UPDATE audit SET line = '{' WHERE seq = 3", []).unwrap();
    store.execute("UPDATE approvals SET approval = '{' WHERE id = ?1", [damaged]).unwrap();
    let records = team.read("/api/audit")["records"].as_array().unwrap().clone();
    assert_eq!(
        records.iter().map(|record| &record["status"]).collect::<Vec<_>>(),
        ["pending", "damaged", "created", "created"]
    );
    assert_eq!(team.read("/api/approvals"), json!([{ "id": whole, "yeses": 0 }]));
    assert_eq!(totals(&team, "day"), [0, 0]);
}
