//! Every wire format, against a mock that refuses what the hosted service refuses.

use std::time::Duration;

use super::{
    mock::{Act, Seen, Wire, call, say},
    *,
};

/// Runs a task on each wire, and shows `check` how it ended and what the server was sent.
fn on_every_wire(config: &str, acts: &[Act], check: impl Fn(Ran, &[Seen], &Workspace) + Sync) {
    std::thread::scope(|scope| {
        for wire in Wire::ALL {
            let check = &check;
            let test = move || {
                let (workspace, mock) = (errands(config), Mock::start(wire, acts.to_vec()));
                let ran = Ran::of(served(&workspace, &mock).arg("--log=debug"));
                check(ran, &mock.seen(), &workspace);
            };
            std::thread::Builder::new().name(format!("{wire:?}")).spawn_scoped(scope, test).unwrap();
        }
    });
}

fn fail(status: u16, headers: &'static str) -> Act {
    Act::Fail(status, headers, "not now".into())
}

#[test]
fn parallel_calls_and_a_denied_one_each_get_their_result() {
    let calls = [("say", "one"), ("pay", "two"), ("say", "three")];
    let calls = Act::Call(calls.map(|(tool, text)| (tool.into(), json!({"text": text}).to_string())).into());
    on_every_wire("[tools.pay]\nrisk = 'forbidden'", &[calls, say("All done, thank you.")], |ran, seen, _| {
        assert_eq!(ran.exits(3).json()["answer"], "All done, thank you.");
        assert_eq!(seen[0].tools, ["fail", "flaky", "mark", "say"]);
        let [one, two, three] = &seen[1].results[..] else { panic!("{:?}", seen[1].results) };
        assert!(one == "one" && two.starts_with("denied") && three == "three", "{:?}", seen[1].results);
    });
}

#[test]
fn malformed_and_cut_off_arguments_are_never_run() {
    let cut_off = |arguments: &str| Act::CutOff("mark".into(), arguments.into());
    let acts = [call("mark", r#"{"text": "half"#), cut_off(r#"{"text": "hal"#), cut_off(r#"{"text": "a"}"#), say("ok")];
    on_every_wire("", &acts, |ran, seen, workspace| {
        assert_eq!(ran.ok().json()["denied"], json!([]));
        assert_has(&seen[3].results[0], "not one valid JSON object");
        seen[3].results[1..].iter().for_each(|result| assert_has(result, "cut off"));
        assert_eq!((marks(workspace).len(), audited(workspace).len()), (0, 3));
    });
}

#[test]
fn arguments_with_a_key_twice_or_too_deep_are_not_run_and_leave_the_transcript_readable() {
    let deep = format!(r#"{{"text": "a", "more": {}{}}}"#, "[".repeat(124), "]".repeat(124));
    for wire in [Wire::Chat, Wire::Responses, Wire::Messages] {
        let workspace = errands("");
        let mock = Mock::start(wire, [call("mark", r#"{"text": "a", "text": "b"}"#), call("mark", &deep), say("ok")]);
        let report = Ran::of(&mut served(&workspace, &mock)).ok().json();
        assert_eq!((results(&workspace, &report).len(), marks(&workspace).len()), (2, 0), "{wire:?}");
    }
}

#[test]
fn an_answer_that_is_cut_off_or_refused_fails_and_a_paused_one_goes_on() {
    let run = |acts: [Act; 2]| Ran::of(&mut served(&errands(""), &Mock::start(Wire::Messages, acts)));
    assert_eq!(
        run([Act::Stop("It is 70", "max_tokens"), say("no")]).exits(1).says("max_tokens").json()["answer"],
        Value::Null
    );
    assert_eq!(run([Act::Stop("I will not", "refusal"), say("no")]).exits(1).json()["answer"], Value::Null);
    assert_eq!(run([Act::Stop("Searching", "pause_turn"), say("Found.")]).ok().json()["answer"], "Found.");
}

#[test]
fn an_empty_reply_is_not_an_answer() {
    on_every_wire("", &[Act::Empty, say("now")], |ran, _, _| assert_eq!(ran.ok().json()["answer"], "now"));
    on_every_wire("", &vec![Act::Empty; 9], |ran, seen, _| {
        assert_eq!((&ran.exits(1).json()["status"], seen.len()), (&json!("failed"), 3));
    });
}

#[test]
fn a_429_and_a_500_are_retried_after_the_wait_that_was_asked_for() {
    let acts =
        [fail(429, "retry-after: 1\r\n"), fail(500, ""), fail(529, "retry-after-ms: 1\r\n"), fail(503, ""), say("ok")];
    on_every_wire("", &acts, |ran, seen, _| {
        assert_eq!(ran.ok().says("trying again in 1.0ms").json()["steps"], 1);
        assert!(seen[1].at - seen[0].at >= Duration::from_secs(1));
    });
}

#[test]
fn a_long_wait_and_an_empty_account_are_not_sat_out() {
    let no_credit = Act::Respond(429, json!({"error": {"message": "not now", "code": "insufficient_quota"}}));
    for act in [no_credit, fail(429, "retry-after: 3600\r\n")] {
        on_every_wire("", &vec![act; 9], |ran, seen, _| {
            ran.exits(1).says("not now");
            assert_eq!(seen.len(), 1);
        });
    }
}

#[test]
fn a_401_is_not_retried_and_a_redirect_is_not_followed() {
    for (act, advice) in [(fail(401, ""), "_API_KEY"), (fail(307, "location: /elsewhere\r\n"), "base URL")] {
        on_every_wire("", &[act, say("ok")], |ran, seen, _| {
            assert_eq!((&ran.exits(1).says(advice).json()["status"], seen.len()), (&json!("failed"), 1));
        });
    }
}

#[test]
fn a_stream_that_dies_or_fails_is_sent_again_and_its_call_is_not_run() {
    let dies = Act::Die(call("mark", json!({"text": "a"})).into());
    on_every_wire("", &[dies, Act::FailMidway("oops".into()), say("whole")], |ran, seen, workspace| {
        assert_eq!((&ran.ok().json()["answer"], seen.len()), (&json!("whole"), 3));
        assert!(marks(workspace).is_empty());
    });
}

#[test]
fn a_stream_that_stalls_is_given_up_and_sent_again() {
    on_every_wire("[model]\ntimeout = '2s'", &[Act::Stall, say("whole"), say("whole")], |ran, _, _| {
        assert_eq!(ran.ok().says("stalled").json()["answer"], "whole");
    });
}

#[test]
fn when_the_last_tool_is_withdrawn_the_request_is_still_valid() {
    let hidden = ["flaky", "mark", "pay", "say"].map(|tool| format!("[tools.{tool}]\nrisk = 'forbidden'\n")).concat();
    on_every_wire(&hidden, &[call("fail", json!({"text": "fatal"})), say("I could not.")], |ran, seen, _| {
        ran.ok();
        assert_eq!((seen[0].tools.len(), seen[1].tools.len()), (1, 0));
        assert_has(&seen[1].body, "No tools are left");
    });
}

#[test]
fn a_key_that_the_server_repeats_appears_nowhere() {
    let echo = format!("your key is {KEY}.");
    let acts = [
        Act::Fail(500, "retry-after: 0\r\n", echo.clone()),
        Act::FailMidway(echo.clone()),
        call("say", json!({"text": echo})),
        Act::Fail(401, "", echo),
    ];
    let check = |ran: Ran, _: &[Seen], workspace: &Workspace| {
        let transcript = workspace.run(&["sessions", ran.json()["session"].as_str().unwrap()]).ok().says("[secret]");
        let files = fs::read_dir(workspace.dir.join(".toolward")).into_iter().flatten().flatten();
        let stored = files.map(|file| String::from_utf8_lossy(&fs::read(file.path()).unwrap_or_default()).into_owned());
        for text in stored.chain([ran.stdout, ran.stderr, transcript.stdout, json!(workspace.audit(&[])).to_string()]) {
            assert!(!text.contains(KEY));
        }
    };
    on_every_wire("", &acts, check);
    on_every_wire("", &[say(&format!("It is {KEY}"))], check);
}

#[test]
fn a_model_without_function_calling_gets_its_tools_in_the_prompt() {
    let fenced =
        say("I will say it.\n```json\n{\"tool\": \"say\", \"arguments\": {\"text\": \"ab\", \"times\": 2}}\n```");
    let broken = say(r#"{"tool": "mark", "arguments": {"text": "hal"#);
    on_every_wire("[model]\ntool_calls = 'prompt'", &[fenced, broken, say("It was abab.")], |ran, seen, workspace| {
        assert_eq!(ran.ok().json()["answer"], "It was abab.");
        assert!(seen.iter().all(|request| request.tools.is_empty() && request.results.is_empty()));
        assert_has(&seen[0].body, "Says the text");
        assert_has(&seen[1].body, "Result of say:\\nabab");
        assert_has(&seen[2].body, "not run");
        assert!(marks(workspace).is_empty());
    });
}
