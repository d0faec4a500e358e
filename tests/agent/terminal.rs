//! `run` and `chat` with a person at a terminal, which util-linux's `script` provides.

use std::{
    io::{Read, Write},
    process::{Child, Stdio},
    sync::{Arc, Mutex},
};

use super::{
    mock::{Act, Wire, call, say},
    *,
};

struct Terminal {
    child: Child,
    unread: Arc<Mutex<String>>,
}

impl Terminal {
    fn open(inner: &Command) -> Self {
        let words = [inner.get_program()].into_iter().chain(inner.get_args());
        let quoted = words.map(|word| format!(" '{}'", word.to_str().unwrap().replace('\'', r"'\''")));
        let mut command = Command::new("script");
        command.args(["-qec", &format!("exec{}", quoted.collect::<String>()), "/dev/null"]);
        for (name, value) in inner.get_envs() {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command.envs([("TERM", "xterm"), ("SHELL", "/bin/sh"), ("NO_COLOR", "1")]);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (mut screen, unread) = (child.stdout.take().unwrap(), Arc::<Mutex<String>>::default());
        let shown = unread.clone();
        std::thread::spawn(move || {
            let mut bytes = [0; 4096];
            while let Ok(count @ 1..) = screen.read(&mut bytes) {
                shown.lock().unwrap().push_str(&String::from_utf8_lossy(&bytes[..count]));
            }
        });
        Self { child, unread }
    }

    #[track_caller]
    fn sees(&mut self, text: &str) -> &mut Self {
        eventually(&format!("the terminal shows {text:?}"), || {
            let mut unread = self.unread.lock().unwrap();
            let end = unread.find(text)? + text.len();
            Some(unread.drain(..end).count())
        });
        self
    }

    fn types(&mut self, keys: &str) -> &mut Self {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    fn exits(&mut self, code: i32) {
        assert_eq!(eventually("it ends", || self.child.try_wait().unwrap()).code(), Some(code), "{:?}", self.unread);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
#[ignore = "needs script, from util-linux"]
fn a_person_approves_refuses_and_answers_a_question() {
    let pay = |text| call("pay", json!({"text": text}));
    let acts = [call("ask_user", json!({"question": "How much?"})), pay("ten"), pay("twenty"), say("done")];
    let (workspace, mock) = (errands(""), Mock::start(Wire::Chat, acts));
    let mut terminal = Terminal::open(&served(&workspace, &mock));
    terminal.sees("How much?").sees("your answer>").types("ten\r");
    terminal.sees("Allow it?").types("y\r").sees("twenty").sees("Allow it?").types("no, too much\r").exits(0);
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
    await_mark(&workspace, "a");
    terminal.types("\x03").sees("interrupted").sees("> ").types("and now?\r").sees("still here").sees("100 tokens");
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
    terminal.sees("> ").types("pay\r").sees("Allow it?").types("\x03").sees("interrupted");
    terminal.sees("> ").types("y\r").sees("Nothing was paid.").sees("> ").types("/exit\r").exits(0);
    assert!(marks(&workspace).is_empty());
}
