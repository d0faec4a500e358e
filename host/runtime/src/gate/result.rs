//! Turns what a tool returned into an outcome: checked, and scrubbed of secrets.

use std::borrow::Cow;

use serde_json::Value;
use toolward_policy::config::Limits;

use crate::{
    call::{Content, FailureKind, Limit, MAX_RESULT_BYTES, Outcome, Output, RunEnding, Secrets, Status, json},
    catalog::Tool,
};

/// Leaves room for the levels that a record or a protocol adds round it.
const MAX_LEVELS: usize = 100;

pub(super) fn outcome_of(tool: &Tool, limits: &Limits, ending: RunEnding) -> Outcome {
    match ending {
        RunEnding::Returned(output) if size(&output) > MAX_RESULT_BYTES => exceeded(Limit::Output, limits),
        RunEnding::Returned(Output { content, structured }) => match checked(tool, limits, structured) {
            Ok(structured) => Outcome { status: Status::Ok, content, structured, ..Outcome::default() },
            Err(why) => Outcome::ended(Status::Failed, format!("the tool's structured output {why}")),
        },
        RunEnding::Failed(failure) => {
            let status = if failure.kind == FailureKind::InvalidInput { Status::Invalid } else { Status::Failed };
            Outcome { failure: Some(failure.kind), ..Outcome::ended(status, failure.message) }
        }
        RunEnding::Crashed(why) => Outcome::ended(Status::Failed, why),
        RunEnding::Unknown(why) => Outcome::ended(
            Status::Unknown,
            format!("{why}. It may or may not have taken effect, so check before trying it again."),
        ),
        RunEnding::Exceeded(limit) => exceeded(limit, limits),
        RunEnding::Cancelled => Outcome::ended(Status::Cancelled, "the call was stopped while it ran"),
    }
}

/// What a tool prints is for the operator. A script's is its result, so the model gets it even if the script is stopped.
pub(super) fn add_printed(tool: &Tool, stdout: String, outcome: &mut Outcome) {
    match (tool.runs_scripts(), outcome.status) {
        _ if stdout.is_empty() => {}
        (false, _) => outcome.logs.push(format!("stdout: {stdout}")),
        (true, Status::Limit) => outcome.content.push(Content::Text(format!("\nIt had printed:\n{stdout}"))),
        (true, _) => {}
    }
}

fn size(output: &Output) -> usize {
    output.content.iter().map(Content::size).sum::<usize>() + output.structured.as_ref().map_or(0, String::len)
}

fn exceeded(limit: Limit, limits: &Limits) -> Outcome {
    let what = match limit {
        Limit::Fuel => format!("used up its fuel of {}", limits.fuel),
        Limit::Memory => format!("needed more than its memory of {}", limits.memory),
        Limit::Time => format!("ran past its time of {}", limits.time),
        Limit::Disk => format!("wrote more than its disk limit of {}", limits.disk),
        Limit::Output => format!("returned more output than the {} MiB that a result may have", MAX_RESULT_BYTES >> 20),
    };
    let message = format!("the tool {what}, and was stopped. Try a smaller job.");
    let hint = format!("To allow more, raise `{limit}` under [limits] in toolward.toml, or in the tool's `limits`.");
    let hints = Vec::from_iter((limit != Limit::Output).then_some(hint));
    Outcome { limit: Some(limit), hints, ..Outcome::ended(Status::Limit, message) }
}

fn checked(tool: &Tool, limits: &Limits, structured: Option<String>) -> Result<Option<Value>, String> {
    let parsed = structured.map(|text| json::parse_within(&text, limits.memory.bytes())).transpose();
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
    outcome
        .hints
        .iter_mut()
        .chain(&mut outcome.logs)
        .chain(&mut outcome.reason)
        .for_each(|text| secrets.scrub_in_place(text));
}
