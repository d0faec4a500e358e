//! The one description of a request for a yes, which the terminal, the queue, MCP dialogs and the console all show.
//!
//! Every text in it is safe to print: characters that could hide or mislead are written as escapes.

use std::fmt::Write;

use serde::Serialize;
use serde_json::Value;
use toolward_policy::{
    Risk,
    text::{clip, escape, is_invisible},
};

use super::{FilesDescription, paths::is_path_argument};
use crate::{
    call::{Secrets, Status, json},
    changes::{ChangeError, Changes},
    store::{Approval, WaitingFiles},
};

const MAX_SUBJECT_BYTES: usize = 100;
/// Arguments that fit in this are shown on one line.
const ONE_LINE_BYTES: usize = 100;

#[derive(Clone, Debug, Serialize)]
pub struct Description {
    /// The question's id.
    pub id: String,
    /// Names the tool and what it acts on, on one line.
    pub title: String,
    /// Who asks, and why a yes is needed, on one line.
    pub why: String,
    pub calls: Vec<CallDescription>,
    /// What the calls, which have run on a private copy, change.
    pub files: Option<FilesDescription>,
    /// Whether it asks about all that a session has staged. Its one call then stands for no tool.
    pub is_staged: bool,
    /// Whether these are the inner calls of a tool, which is suspended.
    pub is_from_a_tool: bool,
    /// What a yes for the session would allow, and for how long. Absent if there can be none.
    pub allowance: Option<String>,
}

#[derive(Clone, Debug, Serialize)]
pub struct CallDescription {
    /// The approval's id.
    pub id: String,
    pub tool: String,
    pub title: String,
    /// All of them, with text and code on real lines.
    pub arguments: String,
    /// Present if it has been tried and changed no file: how that ended.
    pub trial: Option<String>,
    /// Whether the question is only about its changes, which the files show.
    pub is_shown_by_files: bool,
}

pub(super) fn visible(text: &str) -> String {
    escape(text, is_invisible).into_owned()
}

pub(super) fn one_line(text: &str) -> String {
    escape(text, |c| is_invisible(c) || c.is_control()).replace('\r', "\\r")
}

fn distinct<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    texts.fold(Vec::new(), |mut found, text| {
        found.extend((!found.contains(&text)).then_some(text));
        found
    })
}

/// The first few of `texts`, and how many more there are.
pub(super) fn first_few(texts: &[&str], separator: &str) -> String {
    match texts.split_at(texts.len().min(3)) {
        (all, []) => all.join(separator),
        (first, rest) => format!("{} and {} more", first.join(separator), rest.len()),
    }
}

impl Description {
    /// `None` if there are no approvals, or if they wait for changes that are gone. `secrets` are scrubbed from the diff.
    pub async fn read(
        approvals: &[Approval],
        changes: &Changes,
        secrets: Option<&Secrets>,
    ) -> Result<Option<Self>, ChangeError> {
        let files = match FilesDescription::read(approvals, changes, secrets).await {
            Err(ChangeError::Answered) if approvals.iter().any(Approval::is_waiting) => return Ok(None),
            Err(ChangeError::Answered) => None,
            files => files?,
        };
        let (Some(first), Some(mut description)) = (approvals.first(), Self::of_calls(approvals)) else {
            return Ok(None);
        };
        if let Some(files) = files.as_ref().filter(|_| description.is_staged) {
            description.title = match files.files.as_slice() {
                [only] => format!("the change to 1 file: {} {}", only.verb, both_ends(&only.name)),
                _ => format!("the changes to {}", files.counts),
            };
            description.why =
                one_line(&format!("{}'s run has staged this, and needs a yes: {}", first.user, first.ask.reason));
        }
        Ok(Some(Self { files, ..description }))
    }

    fn of_calls(approvals: &[Approval]) -> Option<Self> {
        let first = approvals.first()?;
        let (calls, subjects): (Vec<_>, Vec<_>) = approvals.iter().map(CallDescription::new).unzip();
        let tools = first_few(&distinct(calls.iter().map(|call| call.tool.as_str())), ", ");
        let title = match calls.as_slice() {
            [only] => only.title.clone(),
            _ => {
                let subjects = distinct(subjects.iter().map(String::as_str).filter(|subject| !subject.is_empty()));
                format!("{} calls to {tools}: {}", calls.len(), clip(&first_few(&subjects, "; "), MAX_SUBJECT_BYTES))
            }
        };
        let risk = approvals.iter().map(|approval| approval.risk).max().unwrap_or(Risk::High);
        let through = first.outer.as_ref().map(|outer| format!(" from {}", outer.tool)).unwrap_or_default();
        let reasons = distinct(approvals.iter().map(|approval| approval.ask.reason.as_str())).join("; ");
        let can_allow = approvals.iter().all(|approval| approval.ask.taint_only);
        Some(Self {
            id: first.question().to_owned(),
            title: title.trim_end_matches([':', ' ']).to_owned(),
            why: one_line(&format!("{} wants to call {tools}{through} ({risk} risk): {reasons}", first.user)),
            allowance: can_allow.then(|| one_line(&format!("{tools} {}", first.allowance_lasts()))),
            files: None,
            is_staged: first.is_for_staged_changes(),
            is_from_a_tool: first.outer.is_some(),
            calls,
        })
    }

    pub fn approval_ids(&self) -> Vec<String> {
        self.calls.iter().map(|call| call.id.clone()).collect()
    }

    /// What stands between the title and the question, apart from the diff.
    pub fn details(&self) -> String {
        let numbered = |(call, number): (&CallDescription, usize)| match call.details() {
            details if details.is_empty() => format!("{number:>3}. {}", call.title),
            details => format!("{number:>3}. {} {}", call.tool, details.replace('\n', "\n     ")),
        };
        let mut parts = match self.calls.as_slice() {
            _ if self.is_staged => Vec::new(),
            [only] => vec![only.details()],
            several => several.iter().zip(1..).map(numbered).collect(),
        };
        parts.retain(|part| !part.is_empty());
        parts.extend(self.files.as_ref().map(FilesDescription::summary));
        parts.join("\n")
    }
}

impl CallDescription {
    /// Also returns what the call acts on.
    fn new(approval: &Approval) -> (Self, String) {
        let text = approval.arguments.get();
        let arguments = json::parse(text).unwrap_or_else(|_| text.into());
        let (tool, subject) = (one_line(&approval.tool), one_line(&subject(&arguments)));
        let mut shown = String::new();
        write_value(&mut shown, &arguments, 0);
        let title = format!("{tool} {subject}").trim_end().to_owned();
        let trial = match &approval.files {
            Some(WaitingFiles::Held { set: None, outcome, .. }) if outcome.status == Status::Ok => {
                Some("it changes no file".to_owned())
            }
            Some(WaitingFiles::Held { set: None, outcome, .. }) => Some(one_line(&clip(&outcome.text(), 300))),
            _ => None,
        };
        let is_shown_by_files = matches!(approval.files, Some(WaitingFiles::Held { is_trial: false, .. }));
        let call = Self { id: approval.id.clone(), tool, title, arguments: visible(&shown), trial, is_shown_by_files };
        (call, subject)
    }

    fn details(&self) -> String {
        match &self.trial {
            Some(trial) => format!("{}\nTried on a private copy: {trial}", self.arguments),
            // Long arguments would only say again what the diff says.
            None if self.is_shown_by_files && self.arguments.contains('\n') => String::new(),
            None => self.arguments.clone(),
        }
    }
}

/// The paths or the address in a call's arguments, or else its first short values.
fn subject(arguments: &Value) -> String {
    let fields = || arguments.as_object().into_iter().flatten();
    let is_place =
        |name: &str| is_path_argument(&Value::Null, name) || ["source", "destination", "url"].contains(&name);
    let mut places: Vec<_> =
        fields().filter(|(name, _)| is_place(name)).filter_map(|(name, value)| Some((name, value.as_str()?))).collect();
    places.sort_by_key(|(name, _)| *name == "destination");
    if !places.is_empty() {
        let places: Vec<_> = places.iter().take(2).map(|(_, place)| both_ends(place)).collect();
        return places.join(" → ");
    }
    let plain = fields().filter(|(_, value)| !value.is_object() && !value.is_array()).take(3);
    let pairs: Vec<_> = plain.map(|(name, value)| format!("{name:.20}={}", clip(&value.to_string(), 40))).collect();
    clip(&pairs.join(" "), MAX_SUBJECT_BYTES)
}

/// A long path says most at its end, and a long address at its start.
fn both_ends(place: &str) -> String {
    if place.len() <= MAX_SUBJECT_BYTES {
        return place.to_owned();
    }
    let end = place.split_at(place.ceil_char_boundary(place.len() - MAX_SUBJECT_BYTES / 2)).1;
    format!("{}{end}", clip(place, MAX_SUBJECT_BYTES / 2))
}

fn has_lines(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains('\n'),
        Value::Array(items) => items.iter().any(has_lines),
        Value::Object(fields) => fields.values().any(has_lines),
        _ => false,
    }
}

/// Writes JSON, except that a text of several lines stands on lines of its own, behind a bar that it cannot leave.
fn write_value(out: &mut String, value: &Value, depth: usize) {
    let margin = "  ".repeat(depth);
    let (open, close, parts): (_, _, Vec<(String, &Value)>) = match value {
        Value::String(text) if text.contains('\n') => {
            let _ = write!(out, "({} lines)", text.lines().count());
            text.lines().for_each(|line| _ = write!(out, "\n{margin}  │ {line}"));
            return;
        }
        Value::Array(items) => ('[', ']', items.iter().map(|item| (String::new(), item)).collect()),
        Value::Object(fields) => {
            ('{', '}', fields.iter().map(|(key, field)| (format!("{}: ", Value::from(key.as_str())), field)).collect())
        }
        _ => return out.push_str(&value.to_string()),
    };
    let is_short = !has_lines(value) && value.to_string().len() <= ONE_LINE_BYTES;
    out.push(open);
    for (index, (label, part)) in parts.into_iter().enumerate() {
        match (is_short, index) {
            (true, 0) => {}
            (true, _) => out.push_str(", "),
            (false, _) => _ = write!(out, "\n{margin}  "),
        }
        out.push_str(&label);
        write_value(out, part, depth + 1);
    }
    if !is_short {
        let _ = write!(out, "\n{margin}");
    }
    out.push(close);
}
