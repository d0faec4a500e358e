//! Turns what a tool returned into an outcome: checked, scrubbed of secrets, and bounded.

use std::borrow::Cow;

use serde_json::Value;
use toolward_policy::config::Limits;

use crate::{
    call::{Content, FailureKind, Limit, MAX_RESULT_BYTES, Outcome, Output, Secrets, Status, json},
    catalog::Tool,
    sandbox::RunEnding,
};

/// Leaves room for the levels that a record or a protocol adds round it.
const MAX_LEVELS: usize = 100;

pub(super) fn outcome_of(tool: &Tool, limits: &Limits, ending: RunEnding) -> Outcome {
    match ending {
        RunEnding::Returned(output) if size(&output) > MAX_RESULT_BYTES => exceeded(Limit::Output, limits),
        RunEnding::Returned(Output { content, structured }) => match checked(tool, structured) {
            Ok(structured) => Outcome { status: Status::Ok, content, structured, ..Outcome::default() },
            Err(why) => Outcome::saying(Status::Failed, format!("failed: the tool's structured output {why}")),
        },
        RunEnding::Failed(failure) => {
            let status = if failure.kind == FailureKind::InvalidInput { Status::Invalid } else { Status::Failed };
            Outcome { failure: Some(failure.kind), ..Outcome::saying(status, format!("{status}: {}", failure.message)) }
        }
        RunEnding::Crashed(why) => Outcome::saying(Status::Failed, format!("failed: {why}")),
        RunEnding::Exceeded(limit) => exceeded(limit, limits),
        RunEnding::Cancelled => Outcome::saying(Status::Cancelled, "cancelled: the call was stopped while it ran"),
    }
}

fn size(output: &Output) -> usize {
    let of = |content: &Content| match content {
        Content::Text(text) => text.len(),
        Content::Blob { mime_type, data } => mime_type.len() + data.len(),
        Content::Other(block) => block.to_string().len(),
    };
    output.content.iter().map(of).sum::<usize>() + output.structured.as_ref().map_or(0, String::len)
}

fn exceeded(limit: Limit, limits: &Limits) -> Outcome {
    let what = match limit {
        Limit::Fuel => format!("used up its fuel of {}", limits.fuel),
        Limit::Memory => format!("needed more than its memory of {}", limits.memory),
        Limit::Time => format!("ran past its time of {}", limits.time),
        Limit::Disk => format!("wrote more than its disk limit of {}", limits.disk),
        Limit::Output => format!("returned more output than the {} MiB that a result may have", MAX_RESULT_BYTES >> 20),
    };
    let message = format!("limit: the tool {what}, and was stopped. Try a smaller job.");
    let hint = format!("To allow more, raise `{limit}` under [limits] in toolward.toml, or in the tool's `limits`.");
    let hints = Vec::from_iter((limit != Limit::Output).then_some(hint));
    Outcome { limit: Some(limit), hints, ..Outcome::saying(Status::Limit, message) }
}

fn checked(tool: &Tool, structured: Option<String>) -> Result<Option<Value>, String> {
    let parsed = structured.map(|text| json::parse(&text)).transpose();
    let value: Option<Value> = parsed.map_err(|error| format!("is not valid JSON: {error}"))?;
    match (&value, &tool.info.output_schema) {
        (Some(value), _) if json::nests_deeper(value, MAX_LEVELS) => {
            Err(format!("nests over {MAX_LEVELS} levels deep"))
        }
        (None, Some(_)) => Err("is missing, though it declares an output schema".to_owned()),
        (Some(value), Some(schema)) if !tool.output.accepts(schema, value) => {
            Err(format!("does not fit its own schema: {}", tool.output.problems(schema, value)))
        }
        _ => Ok(value),
    }
}

pub(super) fn scrub(secrets: &Secrets, outcome: &mut Outcome) {
    if secrets.is_empty() {
        return;
    }
    for content in &mut outcome.content {
        match content {
            Content::Text(text) => secrets.scrub_in_place(text),
            Content::Other(block) => secrets.scrub_json(block),
            Content::Blob { mime_type, data } => {
                secrets.scrub_in_place(mime_type);
                if let Cow::Owned(scrubbed) = secrets.scrub_bytes(data) {
                    *data = scrubbed;
                }
            }
        }
    }
    outcome.structured.iter_mut().for_each(|value| secrets.scrub_json(value));
    outcome.hints.iter_mut().chain(&mut outcome.logs).for_each(|text| secrets.scrub_in_place(text));
}

/// Cuts the text to `budget` bytes in all. It comes after scrubbing, or a cut could leave half a secret.
pub(super) fn cut(outcome: &mut Outcome, mut budget: usize) {
    let mut dropped = 0;
    outcome.content.retain_mut(|content| {
        let Content::Text(text) = content else { return true };
        let kept = if dropped > 0 { 0 } else { text.floor_char_boundary(budget) };
        let stays = dropped == 0;
        (budget, dropped) = (budget - kept, dropped + text.len() - kept);
        text.truncate(kept);
        stays
    });
    let last = outcome.content.iter_mut().rfind(|content| matches!(content, Content::Text(_)));
    if let Some(Content::Text(text)) = last.filter(|_| dropped > 0) {
        text.push_str(&format!("\n[output truncated: {dropped} more bytes were cut. Ask for a smaller part.]"));
        text.shrink_to_fit();
    }
}
