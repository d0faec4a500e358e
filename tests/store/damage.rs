//! One damaged row hides no other, and stops no call.

use serde_json::json;

use super::{sqlite, with_ledger};
use crate::{
    mcp::serving::{LEGACY, Served, initialize},
    support::Workspace,
};

const DAMAGES: [&str; 3] = ["'{\"half\": '", "CAST(x'ff0afe' AS TEXT)", "x'00'"];

#[test]
fn the_audit_goes_on_past_a_damaged_record_and_never_verifies_until_it_is_archived() {
    for damage in DAMAGES {
        let workspace = with_ledger(Workspace::on_sqlite());
        (0..4).for_each(|_| _ = workspace.call("repeat", json!({})));
        sqlite(&workspace).execute(&format!("UPDATE audit SET line = {damage} WHERE seq IN (2, 4)"), []).unwrap();
        assert_eq!(workspace.call("repeat", json!({}))["status"], "ok");

        let listed = workspace.audit(&[]);
        assert_eq!(
            listed.iter().map(|record| record["damaged"].is_string()).collect::<Vec<_>>(),
            [false, true, false, true, false]
        );
        assert_eq!(workspace.audit(&["--tool", "repeat"]).len(), 3);
        workspace.run(&["audit"]).ok().says("2 is damaged");
        workspace.run(&["audit", "verify"]).exits(1).says("record 2");

        let prune = ["audit", "prune", "--before", "2999-01-01", "--archive", "old"];
        workspace.run(&prune).exits(1).says("--accept-damage");
        workspace.run(&[&prune[..], &["--accept-damage"]].concat()).ok();
        workspace.run(&["audit", "verify"]).ok();
        workspace.run(&["audit"]).says("the audit did not verify: record 2");
    }
}

#[test]
fn a_damaged_token_proves_nobody_and_the_others_can_still_be_used_and_revoked() {
    for damage in DAMAGES {
        let workspace = Workspace::on_sqlite();
        let [alice, bob] = ["alice", "bob"].map(|name| workspace.token(name, &[]));
        sqlite(&workspace)
            .execute(&format!("UPDATE tokens SET token = {damage} WHERE token LIKE '%alice%'"), [])
            .unwrap();
        let server = Served::start(&workspace);
        let status = |token| server.post(token, None, &initialize(LEGACY, json!({}))).status;
        assert_eq!([status(&alice), status(&bob)], [401, 200]);
        workspace.run(&["token", "list"]).ok().says("bob").says("left out");
        workspace.run(&["token", "revoke", "bob"]).ok();
        assert_eq!(status(&bob), 401);
    }
}
