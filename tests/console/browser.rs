//! The console in real browsers. The steps and their checks are in `browser/`.

use std::{
    net::TcpListener,
    process::{Command, Stdio},
};

use serde_json::{Value, json};

use super::{Served, issuer::AUDIENCE, ledger, with_ledger};
use crate::support::{Ran, Workspace};

const MARKUP: &str = "<img src=x onerror=alert(1)><script>alert(2)</script><b>bold</b>";

/// Starts the replicas, and runs one of the scripts against them. `setting` names the browser.
fn drive(script: &str, workspace: &Workspace, replicas: usize, mut setting: Value) {
    for agent in ["alice", "bob", "dave"] {
        setting["tokens"][agent] = workspace.token(agent, &[]).into();
    }
    setting["tokens"]["carol"] = workspace.token("carol", &["--approver"]).into();
    let servers: Vec<_> = (0..replicas).map(|_| Served::start(workspace)).collect();
    setting["replicas"] = servers.iter().map(|one| json!({ "url": one.url, "pid": one.process.child.id() })).collect();
    let toolward = workspace.command(&[]);
    setting["toolward"] = json!(toolward.get_program().to_str());
    setting["workspace"] = json!(workspace.dir);
    setting["markup"] = MARKUP.into();

    let mut node = Command::new("node");
    node.arg(format!("{}/tests/console/browser/{script}", env!("CARGO_MANIFEST_DIR"))).arg(setting.to_string());
    node.envs(toolward.get_envs().filter_map(|(name, value)| Some((name, value?))));
    let ran = Ran::of(node.stdout(Stdio::piped()).stderr(Stdio::piped()));
    assert!(ran.code == 0, "{}", ran.stderr);
}

fn a_days_work(workspace: Workspace, browser: &str, replicas: usize) {
    let rule = "[[rules]]\nid = \"odd\"\ntool = \"note\"\nwhen = \"args.text == 'refuse'\"\nthen = \"ask\"";
    let config = format!("{rule}\n[tools.pay]\ndescription = {MARKUP:?}\n[tools.mirror]\nrisk = \"high\"");
    let workspace = with_ledger(workspace, &config);
    drive("console.cjs", &workspace, replicas, json!({ "browser": browser }));
    let paid = format!("pay {MARKUP} 5");
    assert_eq!(ledger(&workspace), [&paid, "note asked", "note allowed", "pay one 2", "pay two 2", "pay three 2"]);
}

#[test]
#[ignore = "needs Chromium, Node and playwright-core"]
fn an_approver_and_an_auditor_work_in_chromium() {
    a_days_work(Workspace::on_sqlite(), "chromium", 1);
}

#[test]
#[ignore = "needs Firefox, Node, playwright-core and PostgreSQL"]
fn they_work_in_firefox_behind_two_replicas() {
    a_days_work(Workspace::on_postgres(), "firefox-esr", 2);
}

#[test]
#[ignore = "needs Chromium, Node, playwright-core and oidc-provider"]
fn an_approver_signs_in_at_the_issuer_whichever_replica_takes_each_step() {
    let issuer = format!("http://{}", TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap());
    let config = format!(
        "[oidc]\nissuer = {issuer:?}\naudience = {AUDIENCE:?}\napprover_groups = [\"leads\"]\n\
         client_secret = \"s3cret + more\""
    );
    let workspace = with_ledger(Workspace::new(), &config);
    drive("issuer.cjs", &workspace, 2, json!({ "browser": "chromium", "issuer": issuer }));
    assert_eq!(ledger(&workspace), ["pay by link 1"]);
}

#[test]
#[ignore = "needs Chromium, Node and playwright-core"]
fn an_approver_sees_what_will_change_and_chooses_among_the_files() {
    let grants = "[components.files]\nfiles = [{ path = \"project\", write = true }]";
    let workspace = Workspace::new().init().config(grants);
    workspace.write("project/.keep", "");
    drive("files.cjs", &workspace, 1, json!({ "browser": "chromium" }));
}
