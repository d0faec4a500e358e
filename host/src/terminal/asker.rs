//! Asks the person at the terminal for a yes.

use std::collections::BTreeSet;

use console::style;
use futures::future::BoxFuture;
use toolward_runtime::{Asked, Asker, Description, FilesDescription, store::Answer};

use super::{
    diff::{page_diff, start_of_diff},
    prompt, say,
};

/// The rows that a question needs beside its details and its diff.
const OWN_ROWS: usize = 8;

pub struct TerminalAsker;

impl Asker for TerminalAsker {
    fn ask<'a>(&'a self, question: &'a Description) -> BoxFuture<'a, Asked> {
        Box::pin(async move {
            let open = OpenPrompt;
            let answer = ask(question).await;
            std::mem::forget(open);
            match answer {
                Some(answer) => Asked::Answered(answer),
                // The end of input is a no to a call. It must not throw a whole run's work away.
                None if question.is_staged => Asked::Unanswered,
                None => Asked::Answered(Answer::No { reason: None }),
            }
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

fn introduce(question: &Description) -> String {
    let (mark, details) = (style("?").for_stderr().yellow().bold(), question.details());
    let mut text = format!("{mark} {}\n{details}\n", style(&question.title).for_stderr().bold());
    if let Some(files) = &question.files {
        let (rows, columns) = console::Term::stderr().size();
        let room = usize::from(rows).saturating_sub(details.lines().count() + OWN_ROWS);
        let (start, more) = start_of_diff(&files.diff, room, columns.into());
        text += &start;
        if more > 0 {
            text += &format!("… and {more} more lines of the diff\n");
        }
    }
    let allowance = question.allowance.as_ref().map(|what| format!("Always allows {what}.\n"));
    format!("{text}{}\n{}", question.why, allowance.unwrap_or_default())
}

async fn ask(question: &Description) -> Option<Answer> {
    let mut preamble = introduce(question);
    let files_to_choose = question.files.as_ref().filter(|files| files.can_choose);
    let can_choose = question.calls.len() > 1 || files_to_choose.is_some();
    let offers = [
        (question.allowance.is_some(), ", [a]lways"),
        (question.files.is_some(), ", [d]iff"),
        (can_choose, ", [c]hoose"),
    ];
    let offers: String = offers.iter().filter(|(is_offered, _)| *is_offered).map(|(_, offer)| *offer).collect();
    // The title comes last as well, so that long details cannot scroll it away.
    let line = format!("Allow {}? [y]es{offers}, or [n]o and any reason: ", question.title);
    loop {
        let typed = prompt::wait_for_answer(&(std::mem::take(&mut preamble) + &line)).await?;
        let (word, rest) = typed.split_once([' ', ',', ':']).unwrap_or((&typed, ""));
        let rest = rest.trim();
        match (word.to_lowercase().as_str(), rest) {
            ("y" | "yes", "") => return Some(Answer::Yes { for_session: false }),
            ("a" | "always", "") if question.allowance.is_some() => return Some(Answer::Yes { for_session: true }),
            ("n" | "no", _) => return Some(Answer::No { reason: (!rest.is_empty()).then(|| rest.to_owned()) }),
            ("c" | "choose", _) if can_choose => {
                let answer = match files_to_choose {
                    Some(files) => choose_files(files).await?,
                    None => choose_among(&question.approval_ids(), rest).await?.map(Answer::OnlyCalls),
                };
                if answer.is_some() {
                    return answer;
                }
            }
            ("d" | "diff", "") if question.files.is_some() => page_diff(&question.files.as_ref()?.diff).await,
            _ => say("That is not one of the answers."),
        }
    }
}

/// Files that depend on each other share a number. The numbers must have been seen, so none may be typed ahead.
async fn choose_files(files: &FilesDescription) -> Option<Option<Answer>> {
    let mut listed = Vec::from_iter(&files.files);
    listed.sort_by_key(|file| file.group);
    listed.iter().for_each(|file| say(&format!("{:>4}. {}", file.group + 1, file.line())));
    let groups = Vec::from_iter(listed.chunk_by(|one, next| one.group == next.group));
    let chosen = choose_among(&groups, "").await?;
    Some(chosen.map(|groups| Answer::OnlyFiles(groups.concat().iter().map(|file| file.path.clone()).collect())))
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
