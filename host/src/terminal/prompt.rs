//! Reads the answer of the person at the terminal.

use std::{
    io::{self, Write},
    os::fd::AsFd,
};

use rustix::termios::{QueueSelector, tcflush};
use tokio::net::unix::pipe::Receiver;

/// What was typed before a question was shown does not answer it.
pub fn discard_typed_ahead() {
    // This fails only where stdin is no terminal, and nobody is asked there.
    let _ = tcflush(io::stdin(), QueueSelector::IFlush);
}

fn show(question: &str) {
    discard_typed_ahead();
    let _ = io::stderr().write_all(question.as_bytes());
}

fn read_line() -> Option<String> {
    io::stdin().lines().next()?.ok().map(|line| line.trim().to_owned())
}

/// Shows `question` on stderr and reads one line, which is empty at the end of input.
pub fn read_answer(question: &str) -> String {
    show(question);
    read_line().unwrap_or_default()
}

/// The same for a question that may be withdrawn, by dropping the future. `None` at the end of input.
pub async fn wait_for_answer(question: &str) -> Option<String> {
    show(question);
    // The read starts only once there is a line, so a withdrawn question leaves no thread to take the next one.
    if let Ok(stdin) = io::stdin().as_fd().try_clone_to_owned().and_then(Receiver::from_owned_fd_unchecked) {
        let _ = stdin.readable().await;
    }
    tokio::task::spawn_blocking(read_line).await.ok()?
}

pub fn is_yes(answer: &str) -> bool {
    matches!(answer.to_lowercase().as_str(), "y" | "yes")
}
