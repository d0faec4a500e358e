//! A command on a terminal of its own, which util-linux's `script` provides.

use std::{
    io::{Read, Write},
    process::{Child, Command, Stdio},
    sync::{Arc, Mutex},
};

use super::eventually;

pub struct Terminal {
    child: Child,
    unread: Arc<Mutex<String>>,
}

impl Terminal {
    pub fn open(inner: &Command) -> Self {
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
        command.current_dir(inner.get_current_dir().unwrap_or(".".as_ref()));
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
    pub fn sees(&mut self, text: &str) -> &mut Self {
        self.until(text);
        self
    }

    /// What was shown before `text`, since the last thing that was seen.
    #[track_caller]
    pub fn until(&mut self, text: &str) -> String {
        eventually(&format!("the terminal shows {text:?}"), || {
            let mut unread = self.unread.lock().unwrap();
            let end = unread.find(text)? + text.len();
            Some(unread.drain(..end).collect())
        })
    }

    pub fn types(&mut self, keys: &str) -> &mut Self {
        self.child.stdin.as_mut().unwrap().write_all(keys.as_bytes()).unwrap();
        self
    }

    pub fn exits(&mut self, code: i32) {
        assert_eq!(eventually("it ends", || self.child.try_wait().unwrap()).code(), Some(code), "{:?}", self.unread);
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}
