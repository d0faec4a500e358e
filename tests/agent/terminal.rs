//! `run` and `chat` with a person at a terminal, which util-linux's `script` provides.

use super::{
    mock::{Act, Wire, call, say},
    *,
};
use crate::support::terminal::Terminal;

#[test]
#[ignore = "needs script, from util-linux"]
fn a_person_approves_refuses_and_answers_a_question() {
    let pay = |text| call("pay", json!({"text": text}));
    let acts = [call("ask_user", json!({"question": "How much?"})), pay("ten"), pay("twenty"), say("done")];
    let (workspace, mock) = (errands(""), Mock::start(Wire::Chat, acts));
    let mut terminal = Terminal::open(&served(&workspace, &mock));
    terminal.sees("How much?").sees("your answer>").types("ten\r");
    terminal
        .sees("and any reason: ")
        .types("y\r")
        .sees("twenty")
        .sees("and any reason: ")
        .types("no, too much\r")
        .exits(0);
    let seen = mock.seen();
    assert!(seen[0].tools.contains(&"ask_user".into()));
    assert_eq!(seen[3].results[..2], ["ten", "paid ten"]);
    assert_has(&seen[3].results[2], "too much");
    assert_eq!(marks(&workspace), ["ten"]);
}

#[test]
#[ignore = "needs script, from util-linux"]
fn a_chat_streams_survives_ctrl_c_and_recalls_its_history() {
    let acts = [Act::Stall, call("mark", json!({"text": "a", "until": "never"})), say("still here")];
    let (workspace, mock) = (errands("[limits]\ntime = '1h'"), Mock::start(Wire::Messages, acts));
    let mut command = workspace.command(&["chat", "--model=anthropic:m", "--base-url", &mock.url]);
    let mut terminal = Terminal::open(command.env("ANTHROPIC_API_KEY", KEY));
    // The stalled reply never ends, so its first words can only have been streamed.
    terminal.sees("> ").types("hello\r").sees("Let me").types("\x03").sees("interrupted");
    terminal.sees("> ").types("\x1b[A again\r");
    await_start(&workspace, "a");
    terminal.types("\x03").sees("interrupted").sees("> ").types("and now?\r").sees("still here").sees("46 tokens");
    terminal.sees("> ").types("\x04").exits(0);
    let seen = mock.seen();
    assert_has(&seen[1].body, "hello again");
    assert_has(&seen[2].results[0], "cancelled");
}

#[test]
#[ignore = "needs script, from util-linux"]
fn ctrl_c_at_a_question_approves_nothing_and_the_chat_goes_on() {
    let workspace = errands("");
    let model = script(&workspace, &[turn(&[("pay", "ten")]), json!({"text": "Nothing was paid."})]);
    let mut terminal = Terminal::open(&workspace.command(&["chat", &model]));
    terminal.sees("> ").types("pay\r").sees("and any reason: ").types("\x03").sees("interrupted");
    terminal.sees("> ").types("y\r").sees("Nothing was paid.").sees("> ").types("/exit\r").exits(0);
    assert!(marks(&workspace).is_empty());
}

#[test]
#[ignore = "needs script, from util-linux"]
fn a_used_up_budget_asks_whether_to_go_on() {
    let workspace = errands("[budget]\nsteps = 2");
    let mut terminal = Terminal::open(&scripted(&workspace, &vec![turn(&[("say", "a")]); 9]));
    terminal.sees("`steps = 2`").sees("up to `steps = 4`? [y/N]").types("maybe\r").sees("maybe").sees("\n");
    terminal.sees("[y/N]").types("y\r").sees("up to `steps = 6`? [y/N]").types("\r").sees("--budget steps=6").exits(1);
    assert_eq!(audited(&workspace), ["say ok"; 4]);

    let mock = Mock::start(Wire::Chat, [Act::Stall, say("in time")]);
    let mut terminal = Terminal::open(served(&workspace, &mock).arg("--budget=time=3s"));
    terminal.sees(r#"up to `time = "6s"`? [y/N]"#).types("y\r").sees("in time").exits(0);
}
