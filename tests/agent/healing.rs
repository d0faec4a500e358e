//! What the loop does about tools that fail, and models that repeat themselves.

use super::*;

#[test]
fn a_passing_failure_of_an_idempotent_tool_is_retried_unseen() {
    let turns = [json!({"calls": [{"tool": "flaky"}]})];
    let workspace = errands("");
    workspace.write("out/busy", "");
    run(&workspace, &turns);
    assert_eq!(workspace.audit(&["--last", "1"])[0]["attempts"], 3);

    let workspace = errands("[tools.flaky]\nretries = 8");
    let busy = workspace.write("out/busy", "");
    let running = scripted(&workspace, &turns).spawn().unwrap();
    crate::support::eventually("it has tried once", || workspace.dir.join(".toolward/changes").exists().then_some(()));
    fs::remove_file(busy).unwrap();
    assert_eq!(Ran::wait(running).ok().json()["answer"], "got through");
    assert_eq!(marks(&workspace), ["try"]);
}

#[test]
fn a_fatal_failure_withdraws_the_tool_and_a_later_call_is_intercepted() {
    let workspace = errands("");
    let report = run(&workspace, &[turn(&[("fail", "fatal")]), turn(&[("fail", "other")])]).exits(3).json();
    for result in results(&workspace, &report) {
        assert_has(&result, "withdrawn");
        assert_has(&result, "The tools that you have: flaky, mark, pay, say.");
    }
    assert_eq!(audited(&workspace), ["fail failed", "fail denied"]);
}

#[test]
fn failing_in_three_steps_withdraws_a_tool_but_the_models_own_mistakes_do_not() {
    let withdrawn = |turns: &[Value]| run(&errands(""), turns).ok().json()["withdrawn"].clone();
    assert_eq!(withdrawn(&["a", "b", "c"].map(|text| turn(&[("fail", text)]))), json!(["fail"]));
    assert_eq!(withdrawn(&[turn(&[("fail", "a"), ("fail", "b"), ("fail", "c")])]), json!([]));
    assert_eq!(withdrawn(&["invalid"; 3].map(|text| turn(&[("fail", text)]))), json!([]));
}

#[test]
fn a_safe_fallback_answers_through_the_gate() {
    let workspace = errands("[tools.fail]\nfallback = 'say'");
    let report = run(&workspace, &[turn(&[("fail", "hello")])]).ok().json();
    assert_has(report["answer"].as_str().unwrap(), "say answered instead:\nhello");
    assert_eq!(audited(&workspace), ["fail failed", "say ok"]);
}

#[test]
fn a_fallback_that_writes_asks_or_takes_other_arguments_is_only_suggested() {
    let asks = "[[rules]]\ntool = 'say'\nthen = 'ask'";
    for (fallback, more) in [("mark", ""), ("say", asks), ("flaky", "[tools.flaky]\nrisk = 'safe'")] {
        let workspace = errands(&format!("[tools.fail]\nfallback = '{fallback}'\n{more}"));
        let report = run(&workspace, &[turn(&[("fail", "hello")])]).ok().json();
        assert_has(&report["answer"], &format!("You could try {fallback}"));
        assert_eq!(audited(&workspace), ["fail failed"]);
    }
}

#[test]
fn a_fallback_that_is_hidden_is_neither_called_nor_named() {
    let workspace = errands("[tools.fail]\nfallback = 'say'");
    let report = Ran::of(scripted(&workspace, &[turn(&[("fail", "hello")])]).arg("--tools=fail")).ok().json();
    assert!(!report["answer"].to_string().contains("say"), "{report}");
}

#[test]
fn a_model_that_repeats_a_failing_call_or_an_unknown_name_is_stopped_early() {
    let unknown: Vec<_> = (0..20).map(|step| turn(&[("sya", &step.to_string())])).collect();
    for turns in [vec![turn(&[("fail", "a")]); 20], vec![turn(&[("fail", "invalid")]); 20], unknown] {
        let report = run(&errands(""), &turns).exits(1).says("kept repeating").json();
        assert_eq!((&report["status"], &report["steps"]), (&json!("failed"), &json!(4)));
    }
}

#[test]
fn trying_again_after_a_change_is_not_repeating() {
    let turns: Vec<_> = (0..5).flat_map(|_| [turn(&[("fail", "a")]), turn(&[("mark", "edit")])]).collect();
    assert_eq!(run(&errands(""), &turns).ok().json()["withdrawn"], json!([]));
}
