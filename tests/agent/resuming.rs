//! Sessions that outlive their process.

use rustix::process::Signal;

use super::{
    mock::{SIGNATURE, Wire, call, say},
    *,
};

const PATIENT: &str = "[limits]\ntime = '1h'";

fn approve(workspace: &Workspace, report: &Value) {
    workspace.run(&["approve", report["approvals"][0].as_str().unwrap()]).ok();
}

fn latest(workspace: &Workspace) -> Value {
    workspace.run(&["sessions", "--json"]).ok().json()[0].clone()
}

#[test]
fn a_pending_run_goes_on_with_the_stored_call_and_repeats_no_effect() {
    let workspace = errands("");
    let report = run(&workspace, &[turn(&[("mark", "before"), ("pay", "ten"), ("mark", "after")])]).exits(4).json();
    assert_eq!((&report["status"], &latest(&workspace)["status"]), (&json!("pending"), &json!("pending")));
    assert_eq!(Ran::of(&mut resume(&workspace, &report)).exits(4).json()["approvals"], report["approvals"]);
    Ran::of(resume(&workspace, &report).arg("more words")).exits(2).says("call to pay open");
    assert_eq!(latest(&workspace)["status"], "pending");
    assert_eq!(marks(&workspace), ["before"]);
    approve(&workspace, &report);
    script(&workspace, &[turn(&[("pay", "a million")])]);
    for _ in 0..2 {
        assert_eq!(Ran::of(&mut resume(&workspace, &report)).ok().json()["answer"], "marked after");
        assert_eq!(marks(&workspace), ["before", "ten", "after"]);
    }
}

#[test]
fn the_reason_for_a_no_goes_to_the_model() {
    let workspace = errands("");
    let report = run(&workspace, &[turn(&[("pay", "ten")])]).exits(4).json();
    workspace.run(&["deny", report["approvals"][0].as_str().unwrap(), "--reason", "not this month"]).ok();
    assert_has(&Ran::of(&mut resume(&workspace, &report)).exits(3).json()["answer"], "not this month");
    assert!(marks(&workspace).is_empty());
}

#[test]
fn a_resume_keeps_its_model_and_carries_reasoning_back() {
    for wire in Wire::ALL {
        let (workspace, mock) =
            (errands(""), Mock::start(wire, [call("pay", json!({"text": "a"})), say("paid"), say("yes")]));
        let report = Ran::of(&mut served(&workspace, &mock)).exits(4).json();
        approve(&workspace, &report);
        let mut again = resume(&workspace, &report);
        again.env(wire.names().1, KEY).env("TOOLWARD_MODEL", "script:another.json");
        assert_eq!(Ran::of(&mut again).ok().json()["answer"], "paid");
        assert_eq!(Ran::of(again.arg("are you sure?")).ok().json()["answer"], "yes");
        assert_eq!(mock.seen()[2].results, ["paid a"]);
        let has_signature = mock.seen()[1].body.to_string().contains(SIGNATURE);
        assert_eq!(has_signature, !matches!(wire, Wire::Chat | Wire::Ollama), "{wire:?}");
    }
}

#[test]
fn a_resume_cannot_widen_its_tools_or_autonomy() {
    for (narrow, wide) in [("--tools=say", "--tools=*"), ("--autonomy=read-only", "--autonomy=supervised")] {
        let workspace = errands("[budget]\nsteps = 1");
        let turns = [turn(&[("say", "a")]), turn(&[("mark", "b")]), turn(&[("mark", "c")])];
        let report = Ran::of(scripted(&workspace, &turns).arg(narrow)).exits(1).json();
        configure(&workspace, "[budget]\nsteps = 2");
        Ran::of(&mut resume(&workspace, &report)).exits(1);
        configure(&workspace, "");
        assert_eq!(Ran::of(resume(&workspace, &report).arg(wide)).exits(3).json()["denied"][1]["tool"], "mark");
        assert!(marks(&workspace).is_empty());
    }
}

#[test]
fn a_resume_has_the_same_folders_from_anywhere() {
    let workspace = Workspace::new().config("[budget]\nsteps = 0");
    let (first, second) = (workspace.outside("first"), workspace.outside("second"));
    fs::write(first.join("note"), "the first").unwrap();
    fs::write(second.join("note"), "the second").unwrap();
    let read = json!({"calls": [{"tool": "read_file", "arguments": {"path": "note"}}]});
    let report = Ran::of(scripted(&workspace, &[read]).current_dir(&first).arg("--read=.")).exits(1).json();
    workspace.set_config("");
    assert_has(&Ran::of(resume(&workspace, &report).current_dir(&second)).ok().json()["answer"], "the first");
    fs::remove_dir_all(&first).unwrap();
    std::os::unix::fs::symlink(&second, &first).unwrap();
    Ran::of(&mut resume(&workspace, &report)).exits(2).says("has become a link");
}

#[test]
fn a_session_is_resumed_only_by_its_user() {
    let workspace = errands("");
    let report = run(&workspace, &[turn(&[("pay", "a")])]).exits(4).json();
    Ran::of(resume(&workspace, &report).arg("--user=bob")).exits(2).says("another user");
    workspace.run(&["run", "--resume", "s-none"]).exits(2).says("no session s-none");
    assert_eq!(workspace.run(&["sessions", "--json", "--user=bob"]).ok().json(), json!([]));
}

#[test]
fn after_kill_9_a_started_call_is_unknown_and_is_not_run_again() {
    let workspace = errands(PATIENT);
    let mut child = scripted(&workspace, &[turn(&[("mark", "a")]), waiting("b", "never")]).spawn().unwrap();
    await_start(&workspace, "b");
    child.kill().unwrap();
    child.wait().unwrap();
    let session = latest(&workspace);
    assert_eq!(session["status"], "unfinished");
    assert_has(&Ran::of(&mut resume(&workspace, &session)).ok().json()["answer"], "unknown");
    assert_eq!(started(&workspace), ["a", "b"]);
}

#[test]
fn ctrl_c_cancels_the_running_tool_and_the_session_resumes() {
    let workspace = errands(PATIENT);
    let child = scripted(&workspace, &[waiting("a", "never"), turn(&[("mark", "b")])]).spawn().unwrap();
    await_start(&workspace, "a");
    signal(&child, Signal::INT);
    let report = Ran::wait(child).exits(1).says("interrupted").says("--resume").json();
    assert_eq!(audited(&workspace), ["mark cancelled"]);
    Ran::of(&mut resume(&workspace, &report)).ok();
    assert_has(&results(&workspace, &report)[0], "cancelled");
    assert_eq!(started(&workspace), ["a", "b"]);
}

#[test]
fn a_session_that_is_running_cannot_be_resumed() {
    let workspace = errands(PATIENT);
    let child = scripted(&workspace, &[waiting("a", "go")]).spawn().unwrap();
    await_start(&workspace, "a");
    Ran::of(&mut resume(&workspace, &latest(&workspace))).exits(1).says("running in another process");
    workspace.write("out/go", "");
    assert_eq!(Ran::wait(child).ok().json()["answer"], "marked a");
}

#[test]
fn of_two_machines_that_take_up_one_session_only_one_goes_on() {
    let workspace = errands(PATIENT);
    let child = scripted(&workspace, &[waiting("a", "go"), turn(&[("mark", "b")])]).spawn().unwrap();
    await_start(&workspace, "a");
    // Another machine shares the store, but not the cache folder with its locks.
    Ran::of(resume(&workspace, &latest(&workspace)).env("XDG_CACHE_HOME", workspace.outside("cache"))).ok();
    workspace.write("out/go", "");
    Ran::wait(child).exits(1).says("another process has taken up");
    assert_eq!(started(&workspace), ["a", "b"]);
}

#[test]
fn a_session_that_format_1_stored_is_listed_with_its_counts_and_resumes() {
    let workspace = Workspace::on_sqlite().init();
    workspace.run(&["sessions"]).ok();
    let store = rusqlite::Connection::open(workspace.dir.join(".toolward/store.db")).unwrap();
    let (headline, entries) = include_str!("format_1_session.jsonl").split_once('\n').unwrap();
    let session: Value = serde_json::from_str(headline).unwrap();
    let id = session["session"].as_str().unwrap();
    store.execute("INSERT INTO headlines VALUES (?1, 'alice', 0, ?2)", (id, headline)).unwrap();
    for (position, entry) in (0..).zip(entries.lines()) {
        store.execute("INSERT INTO transcripts VALUES (?1, ?2, ?3)", (id, position as i64, entry)).unwrap();
    }
    let listed = latest(&workspace);
    assert_eq!(json!([listed["status"], listed["denials"], listed["failures"]]), json!(["budget", 1, 1]));
    let report = Ran::of(resume(&workspace, &session).arg(script(&workspace, &[json!({})]))).exits(3).json();
    assert_eq!((&report["steps"], &results(&workspace, &report)[0]), (&json!(2), &"42".to_owned()));
}
