//! The budgets of a task, and the model's context window.

use super::{
    mock::{Act, Wire, call, say},
    *,
};

#[test]
fn the_step_budget_ends_a_run_and_says_what_was_done() {
    let workspace = errands("[budget]\nsteps = 3");
    let report =
        run(&workspace, &vec![turn(&[("say", "a")]); 5]).exits(1).says("steps = 3").says("done: say ×3").json();
    assert_eq!((&report["status"], &report["answer"]), (&json!("budget"), &Value::Null));
    assert_eq!(Ran::of(&mut resume(&workspace, &report)).exits(1).json()["steps"], 3);
    configure(&workspace, "");
    assert_eq!(Ran::of(&mut resume(&workspace, &report)).ok().json()["steps"], 6);
}

#[test]
fn a_budget_from_the_command_line_holds_until_a_resume_gives_another() {
    let workspace = errands("[budget]\nsteps = 1");
    let mut first = scripted(&workspace, &vec![turn(&[("say", "a")]); 5]);
    let report = Ran::of(first.arg("--budget=steps=2,time=2h")).exits(1).says("--budget steps=4").json();
    assert_eq!(Ran::of(&mut resume(&workspace, &report)).exits(1).says("steps = 2").json()["steps"], 2);
    assert_eq!(Ran::of(resume(&workspace, &report).args(["--budget", "steps=1_000"])).ok().json()["steps"], 6);
    for (wrong, advice) in
        [("step=5", "Did you mean `steps`?"), ("time=5", "unit"), ("calls=-1", "whole"), ("5", "KEY=")]
    {
        workspace.run(&["run", "a task", "--budget", wrong]).exits(2).says(advice);
    }
}

#[test]
fn calls_past_the_budget_are_not_run_and_are_named() {
    let workspace = errands("[budget]\ncalls = 2");
    let calls = [("say", "a"), ("say", "b"), ("say", "c"), ("mark", "d")];
    run(&workspace, &[turn(&calls)]).exits(1).says("calls = 2").says("not run: say, mark");
    assert_eq!(audited(&workspace), ["say ok"; 2]);
}

#[test]
fn five_denials_end_a_search_for_a_way_round() {
    let workspace = errands("[tools.pay]\nrisk = 'forbidden'");
    let report = run(&workspace, &vec![turn(&[("pay", "a")]); 10]).exits(1).says("denials = 5").json();
    assert_eq!((&report["status"], report["denied"].as_array().unwrap().len()), (&json!("budget"), 5));
}

#[test]
fn tokens_are_counted_on_every_wire_with_cached_ones_at_their_cost() {
    for wire in Wire::ALL {
        let mock = Mock::start(wire, vec![call("say", json!({"text": "a"})); 5]);
        let report = Ran::of(&mut served(&errands("[budget]\ntokens = 100"), &mock)).exits(1).json();
        assert_eq!(report["status"], "budget");
        assert_eq!([&report["tokens"], &report["cached_tokens"]], [3 * (30 + 6 + 10), 3 * 60], "{wire:?}");
    }
}

#[test]
fn the_time_budget_ends_a_running_tool_or_a_silent_model() {
    let workspace = errands("[budget]\ntime = '1s'\n[limits]\ntime = '1h'");
    assert_eq!(run(&workspace, &[waiting("a", "never")]).exits(1).says("time = ").json()["status"], "budget");
    let mock = Mock::start(Wire::Chat, [Act::Stall]);
    assert_eq!(Ran::of(&mut served(&workspace, &mock)).exits(1).json()["status"], "budget");
}

#[test]
fn a_long_session_stays_in_the_window_with_its_task_and_its_calls_paired() {
    for wire in Wire::ALL {
        let workspace = errands("[model]\ncontext = 4000\n[budget]\nsteps = 50");
        let acts = vec![call("say", json!({"text": "0123456789", "times": 300})); 40];
        let mock = Mock::start(wire, acts.into_iter().chain([say("done")]));
        Ran::of(&mut served(&workspace, &mock)).ok();
        let seen = mock.seen();
        for request in &seen[1..] {
            assert!(request.results.concat().len() < 12_000, "{wire:?}");
            assert_eq!(request.results.last().unwrap().len(), 3000);
            assert_has(&request.body, "a task");
        }
        assert_eq!(seen[6].results.len(), 6, "results are shortened before steps are dropped");
        assert_has(&seen[6].results[0], "left out");
        assert!(seen[40].results.len() < 40);
    }
}

#[test]
fn one_result_larger_than_the_window_is_cut() {
    let mock = Mock::start(Wire::Chat, [call("say", json!({"text": "é", "times": 30_000})), say("done")]);
    Ran::of(&mut served(&errands("[model]\ncontext = 4000"), &mock)).ok();
    assert!((2000..12_000).contains(&mock.seen()[1].results[0].len()));
}

#[test]
fn a_request_that_the_server_finds_too_long_is_shortened_and_sent_again() {
    let too_long = Act::Fail(400, "", "prompt is too long: 9000 tokens > 8192 maximum".into());
    let long = call("say", json!({"text": "0123456789", "times": 300}));
    let in_other_words = Act::Respond(400, json!({"error": "This model's maximum prompt length is 8192."}));
    for (wire, too_long) in [(Wire::Messages, too_long.clone()), (Wire::Chat, in_other_words)] {
        let mock = Mock::start(wire, [long.clone(), long.clone(), too_long, say("done")]);
        Ran::of(&mut served(&errands(""), &mock)).ok();
        assert_has(&mock.seen()[3].results[0], "left out");
    }
    let mock = Mock::start(Wire::Messages, vec![too_long; 5]);
    Ran::of(&mut served(&errands(""), &mock)).exits(1).says("prompt is too long");
}
