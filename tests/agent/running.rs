//! What `run` takes and prints, and the order in which it makes calls.

use super::{
    mock::{Wire, call, say},
    *,
};

#[test]
fn only_the_answer_goes_to_stdout_and_a_script_is_labelled() {
    let workspace = errands("");
    let model =
        script(&workspace, &[json!({"text": "One moment.", "calls": [{"tool": "say", "arguments": {"text": "hi"}}]})]);
    let ran = workspace.run(&["run", "greet", &model]).ok();
    assert_eq!(ran.stdout, "hi\n");
    for part in ["scripted", "One moment.", r#"say {"text":"hi"}"#, "ok · allowed", "s · ", " fuel"] {
        assert_has(&ran.stderr, part);
    }
}

#[test]
fn with_no_model_it_says_how_to_choose_one() {
    let workspace = Workspace::new();
    workspace.run(&["run", "hello"]).exits(2).says("TOOLWARD_MODEL").says("toolward demo");
    workspace.run(&["run", "hello", "--model", "antropic:x"]).exits(2).says("Did you mean `anthropic`?");
    workspace.run(&["run", "hello", "--model", "gpt-5"]).exits(2).says("PROVIDER:NAME");
    workspace.run(&["run", "hello", "--model", "script:gone.json"]).exits(2).says("gone.json");
    workspace.run(&["run", "hello", "--model", "openai:m", "--base-url", "localhost:1"]).exits(2).says("http://");
    workspace.run(&["run", "--model", "script:gone.json"]).exits(2).says("there is no task");
    assert_eq!(workspace.run(&["sessions", "--json"]).ok().json(), json!([]));
}

#[test]
fn a_script_with_a_byte_order_mark_works_and_one_that_runs_out_fails() {
    let workspace = errands("[model]\nname = 'script:my script.json'");
    workspace.write("my script.json", format!("\u{feff}[\r\n{}\r\n]", turn(&[("say", "a")])));
    let mut from_elsewhere = workspace.command(&["run", "go"]);
    Ran::of(from_elsewhere.current_dir(workspace.outside("elsewhere"))).exits(1).says("the script ended after 1 turns");
}

#[test]
fn the_task_may_come_from_stdin_and_the_model_and_key_from_dotenv() {
    for wire in Wire::ALL {
        let (workspace, mock) = (errands("[model]\nsystem = 'Be brief.'"), Mock::start(wire, [say("done")]));
        let (model, (_, key, address)) = (wire.model(), wire.names());
        workspace.write(".env", format!("TOOLWARD_MODEL={model}\n{key}={KEY}\n{address}={}\n", mock.url));
        let mut command = workspace.command(&["run", "--system", "Speak Welsh."]);
        assert_eq!(Ran::fed(command.env_remove(address), "count the sheep\n").ok().stdout, "done\n");
        for part in ["count the sheep", "Be brief.", "Speak Welsh.", "If a call is denied, report that"] {
            assert_has(&mock.seen()[0].body, part);
        }
    }
}

#[test]
fn safe_calls_of_one_turn_run_at_once() {
    let config = tool_server::start([("meet".to_owned(), json!({"type": "object"}))]) + "[tools.meet]\nrisk = 'safe'";
    let workspace = Workspace::new().config(&config);
    let report = run(&workspace, &[turn(&[("meet", "a"), ("meet", "b")])]).ok().json();
    assert_eq!(report["calls"]["meet"]["ok"], 2);
}

#[test]
fn other_calls_run_in_order() {
    let workspace = errands("");
    run(&workspace, &[turn(&[("mark", "1"), ("say", "x"), ("mark", "2"), ("mark", "3")])]).ok();
    let records = workspace.audit(&[]);
    let statuses: Vec<_> = records.iter().map(|record| record["status"].as_str().unwrap()).collect();
    assert_eq!(statuses, ["started", "ok", "ok", "started", "ok", "started", "ok"]);
    assert_eq!(marks(&workspace), ["1", "2", "3"]);
}

#[test]
fn a_cached_call_is_still_recorded() {
    let workspace = errands("[tools.say]\ncache = '1h'");
    let ran = run(&workspace, &[turn(&[("say", "a")]), turn(&[("say", "a")]), turn(&[("say", "b")])]).ok();
    assert_eq!(ran.stderr.matches("from the cache").count(), 1);
    assert_eq!(audited(&workspace), ["say ok"; 3]);
}

#[test]
fn a_result_taints_the_steps_after_it_but_not_its_own() {
    let flaky = json!({"tool": "flaky"});
    let workspace = errands("");
    run(&workspace, &[json!({"calls": [turn(&[("say", "a")])["calls"][0], flaky]})]).ok();
    run(&workspace, &[turn(&[("say", "a")]), json!({"calls": [flaky]})]).exits(4);
}

#[test]
fn narrowing_hides_tools_and_an_unattended_job_denies_what_would_ask() {
    let workspace = errands("");
    for (flags, offered) in
        [("--tools=s*,pay", &["pay", "say"][..]), ("--autonomy=read-only", &["fail", "say"]), ("--autonomy=chat", &[])]
    {
        let mock = Mock::start(Wire::Chat, [call("mark", json!({"text": "a"})), say("refused")]);
        let report = Ran::of(served(&workspace, &mock).arg(flags)).exits(3).json();
        assert_eq!(mock.seen()[0].tools, offered);
        assert_eq!(report["denied"][0]["tool"], "mark");
    }
    let report = Ran::of(scripted(&workspace, &[turn(&[("pay", "a")])]).arg("--on-ask=deny")).exits(3).json();
    assert_eq!((&report["approvals"], &report["denied"][0]["tool"]), (&json!([]), &json!("pay")));
    assert!(marks(&workspace).is_empty());
}

#[test]
fn with_nobody_there_the_model_cannot_ask() {
    let (workspace, mock) =
        (errands(""), Mock::start(Wire::Chat, [call("ask_user", r#"{"question":"?"}"#), say("ok")]));
    Ran::of(&mut served(&workspace, &mock)).exits(3);
    assert!(!mock.seen()[0].tools.contains(&"ask_user".into()));
    assert_has(&mock.seen()[1].results[0], "nobody is here");
}

#[test]
fn text_from_a_model_or_tool_cannot_drive_the_terminal() {
    let (workspace, text) = (errands(""), "a\u{1b}[2J\u{9b}\u{202e}\rb");
    let model = script(&workspace, &[json!({"text": text, "calls": [{"tool": text}]}), turn(&[("say", text)])]);
    let ran = workspace.run(&["run", text, &model]).ok();
    let list = workspace.run(&["sessions", "--json"]).ok();
    let transcript = workspace.run(&["sessions", list.json()[0]["session"].as_str().unwrap()]).ok();
    for shown in [ran.stdout, ran.stderr, transcript.stdout, list.stdout, workspace.run(&["sessions"]).stdout] {
        assert!(shown.contains("\\u001b") && !shown.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']), "{shown:?}");
    }
}

#[test]
fn each_line_of_a_chat_is_a_task_with_its_own_budget() {
    let workspace = errands("[budget]\nsteps = 2\n[tools.mark]\nmax_calls = 1");
    let model = script(&workspace, &[turn(&[("mark", "a")]), json!({"text": "first"}), turn(&[("mark", "b")])]);
    let ran = Ran::fed(&mut workspace.command(&["chat", &model]), "one\r\n\n/tools\ntwo\n").ok().says("pay (high)");
    assert_eq!(ran.stdout, "first\nmarked b\n");
}

#[test]
fn a_piped_chat_stops_at_a_task_that_is_not_done() {
    let workspace = errands("");
    let model = script(&workspace, &[turn(&[("pay", "a")]), turn(&[("mark", "b")])]);
    Ran::fed(&mut workspace.command(&["chat", &model]), "one\ntwo\n").exits(4);
    assert!(marks(&workspace).is_empty());
}
