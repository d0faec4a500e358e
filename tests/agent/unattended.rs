//! What a script that runs a job is told, and the commands that are printed for a person to paste.

use rustix::process::Signal;

use super::{
    mock::{Act, TokenUsage, Wire, say},
    *,
};

/// Runs the printed command that follows `lead`, in a shell and a folder that know nothing of the first run.
fn paste(workspace: &Workspace, ran: &Ran, lead: &str) -> Ran {
    let line = ran.stderr.lines().find_map(|line| line.trim().strip_prefix(lead)).unwrap();
    let plain = workspace.command_in(&workspace.dir);
    let mut shell = Command::new("sh");
    shell.env_clear().envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?))));
    shell.env("HOME", workspace.outside("home")).current_dir(workspace.outside("elsewhere"));
    shell.args(["-c", &format!("toolward() {{ \"$0\" \"$@\"; }}; {line}")]).arg(plain.get_program());
    Ran::of(shell.stdout(std::process::Stdio::piped()).stderr(std::process::Stdio::piped()))
}

#[test]
fn on_defaults_a_job_of_60_steps_and_200_calls_with_a_cached_context_is_done() {
    let step = |number: usize| {
        let says = (0..if number < 23 { 4 } else { 3 })
            .map(|call| ("say".into(), json!({"text": format!("{number}.{call}")}).to_string()));
        Act::Call(says.collect())
    };
    let mock = Mock::start(Wire::Messages, (0..59).map(step).chain([say("done")]));
    mock.set_usage(TokenUsage { input: 50_000, cached: 49_000 });
    let report = Ran::of(&mut served(&errands(""), &mock)).ok().says("with 2,940,000 cached").json();
    assert_eq!([&report["steps"], &report["calls"]["say"]["ok"], &report["tokens"]], [60, 200, 60 * 5910]);
}

#[test]
fn a_job_with_a_denial_is_done_but_exits_with_3_and_sessions_shows_it() {
    let workspace = errands("");
    let turns = [turn(&[("pay", "a"), ("fail", "b"), ("fail", "c"), ("mark", "d")])];
    let report = Ran::of(scripted(&workspace, &turns).arg("--on-ask=deny")).exits(3).says("denied: pay ×1").json();
    assert_eq!(report["status"], "done");
    assert!(!report["denied"][0]["reason"].as_str().unwrap().starts_with("denied"));
    let listed = &workspace.run(&["sessions", "--json"]).ok().json()[0];
    assert_eq!([&listed["denials"], &listed["failures"], &listed["changed_files"]], [1, 2, 1]);
    workspace.run(&["sessions"]).ok().says("done    1       2       1");
    let model = script(&workspace, &[turn(&[("pay", "a")]), json!({"text": "one"}), json!({"text": "two"})]);
    Ran::fed(&mut workspace.command(&["chat", &model, "--on-ask=deny"]), "a\nb\n").exits(3).says("two");
}

#[test]
fn a_nightly_job_writes_all_of_its_files_with_allow_and_none_under_on_ask_deny() {
    let write = |day| json!({"tool": "write_file", "arguments": {"path": format!("{day}.md"), "content": "A day."}});
    let look = json!({"calls": [{"tool": "list_files"}]});
    let together = [look.clone(), json!({"calls": (0..8).map(write).collect::<Value>()})];
    let one_by_one: Vec<_> = [look].into_iter().chain((0..8).map(|day| json!({"calls": [write(day)]}))).collect();
    let workspace = Workspace::new().init();
    let reports = workspace.outside("reports");
    for (turns, flag, status, code, files) in [
        (&together[..], "--on-ask=deny", "done", 3, 0),
        (&one_by_one, "--on-ask=deny", "budget", 3, 0),
        (&one_by_one, "--allow=write_file", "done", 0, 8),
    ] {
        let report = Ran::of(scripted(&workspace, turns).args([flag, "--write"]).arg(&reports)).exits(code).json();
        assert_eq!((report["status"].as_str(), fs::read_dir(&reports).unwrap().count()), (Some(status), files));
    }
}

#[test]
fn the_printed_commands_work_when_pasted_anywhere() {
    let workspace = errands("[budget]\nsteps = 1");
    let model = script(&workspace, &[turn(&[("pay", "ten")])]);
    let waits =
        Ran::of(workspace.command_in(&workspace.dir).args(["run", "pay", &model, "--dir=.", "--user=bob"])).exits(4);
    paste(&workspace, &waits, "To approve it: ").ok();
    let spent = paste(&workspace, &waits, "To go on: ").exits(1).says("--budget steps=2");
    assert_eq!(paste(&workspace, &spent, "To go on: ").ok().stdout, "paid ten\n");
}

#[test]
fn json_is_printed_however_a_run_ends() {
    let workspace = errands("");
    let fails = |ran: Ran, code, reason| {
        let report = ran.exits(code).json();
        assert_eq!((&report["status"], &report["denied"]), (&json!("failed"), &json!([])));
        assert_has(&report["reason"], reason);
        report
    };
    fails(workspace.run(&["run", "--json", "a task"]), 2, "no model is chosen");
    fails(workspace.run(&["run", "--json", "--resume", "s-none"]), 2, "no session");
    let pending = run(&workspace, &[turn(&[("pay", "a")])]).exits(4).json();
    assert_eq!(fails(Ran::of(resume(&workspace, &pending).arg("more")), 2, "open")["session"], pending["session"]);

    let silent_server = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    configure(&workspace, &format!("[servers.slow]\nurl = 'http://{}/'", silent_server.local_addr().unwrap()));
    let child = scripted(&workspace, &[]).spawn().unwrap();
    let _connection = silent_server.accept().unwrap();
    signal(&child, Signal::TERM);
    fails(Ran::wait(child), 1, "interrupted");

    workspace.set_config("autonomy = 7");
    fails(run(&workspace, &[]), 2, "toolward.toml");
}

#[test]
fn a_suggested_grant_is_for_the_folder_that_was_asked_for() {
    let workspace = Workspace::new().init();
    let note = workspace.outside("notes").join("a.txt");
    fs::write(&note, "A note.").unwrap();
    let read = || workspace.run(&["call", "read_file", &json!({"path": note}).to_string()]);
    let refused = read().stderr;
    let grant: Vec<_> = refused.lines().skip_while(|line| !line.contains("[components.files]")).take(2).collect();
    workspace.set_config(&grant.join("\n"));
    read().ok().says("A note.");
}
