//! Asks the person at the terminal for a yes.

use std::collections::BTreeSet;

use console::style;
use futures::future::BoxFuture;
use toolward_runtime::{Asked, Asker, Description, store::Answer};

use super::{prompt, say};

pub struct TerminalAsker;

impl Asker for TerminalAsker {
    fn ask<'a>(&'a self, question: &'a Description) -> BoxFuture<'a, Asked> {
        Box::pin(async move {
            let open = OpenPrompt;
            let answer = ask(question).await;
            std::mem::forget(open);
            // The end of input is no answer, and no answer is a no.
            Asked::Answered(answer.unwrap_or(Answer::No { reason: None }))
        })
    }
}

/// Ends the line of a question that is withdrawn.
struct OpenPrompt;

impl Drop for OpenPrompt {
    fn drop(&mut self) {
        say("");
    }
}

async fn ask(question: &Description) -> Option<Answer> {
    let mark = style("?").for_stderr().yellow().bold();
    let mut preamble =
        format!("{mark} {}\n{}\n{}\n", style(&question.title).for_stderr().bold(), question.details(), question.why);
    if let Some(allowance) = &question.allowance {
        preamble += &format!("Always allows {allowance}.\n");
    }
    let can_choose = question.calls.len() > 1;
    let always = if question.allowance.is_some() { ", [a]lways" } else { "" };
    let choose = if can_choose { ", [c]hoose" } else { "" };
    // The title comes last as well, so that long details cannot scroll it away.
    let line = format!("Allow {}? [y]es{always}{choose}, or [n]o and any reason: ", question.title);
    loop {
        let typed = prompt::wait_for_answer(&(std::mem::take(&mut preamble) + &line)).await?;
        let (word, rest) = typed.split_once([' ', ',', ':']).unwrap_or((&typed, ""));
        let rest = rest.trim();
        match (word.to_lowercase().as_str(), rest) {
            ("y" | "yes", "") => return Some(Answer::Yes { for_session: false }),
            ("a" | "always", "") if question.allowance.is_some() => return Some(Answer::Yes { for_session: true }),
            ("n" | "no", _) => return Some(Answer::No { reason: (!rest.is_empty()).then(|| rest.to_owned()) }),
            ("c" | "choose", _) if can_choose => {
                if let Some(chosen) = choose_among(&question.approval_ids(), rest).await? {
                    return Some(Answer::OnlyCalls(chosen));
                }
            }
            _ => say("That is not one of the answers."),
        }
    }
}

/// `typed` is what followed the word `choose`. The inner `None` goes back to the question.
async fn choose_among<T: Clone>(items: &[T], typed: &str) -> Option<Option<Vec<T>>> {
    let mut typed = typed.to_owned();
    loop {
        if let Some(numbers) = read_numbers(&typed, items.len()) {
            return Some(Some(numbers.iter().filter_map(|number| items.get(number - 1).cloned()).collect()));
        }
        let line = format!("Which, of 1 to {}? Type numbers such as 1-3,5, or nothing to go back: ", items.len());
        typed = prompt::wait_for_answer(&line).await?;
        if typed.is_empty() {
            return Some(None);
        }
    }
}

/// Reads `1-3, 5`. `None` unless there is a number, and each is from 1 to `last`.
fn read_numbers(typed: &str, last: usize) -> Option<BTreeSet<usize>> {
    let mut numbers = BTreeSet::new();
    for part in typed.split([',', ' ']).filter(|part| !part.is_empty()) {
        let (from, to) = part.split_once('-').unwrap_or((part, part));
        let (from, to): (usize, usize) = (from.parse().ok()?, to.parse().ok()?);
        if from == 0 || from > to || to > last {
            return None;
        }
        numbers.extend(from..=to);
    }
    (!numbers.is_empty()).then_some(numbers)
}
