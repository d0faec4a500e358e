//! Turns an outcome into what the model is told, with a way forward when it is a failure.

use anyhow::Result;
use base64::{Engine, prelude::BASE64_STANDARD};
use tokio_util::sync::CancellationToken;
use toolward_policy::{Decision, DecisionKind, Risk};
use toolward_runtime::{
    Arguments, Content, Digest, FailureKind, Outcome, RESERVED_NAMES, Request, SourceKind, Status, json,
};

use super::{
    budget::BudgetKind,
    frontend::AgentEvent,
    model::{LanguageModel, MAX_LEVELS, ModelCall},
    transcript::{CallResult, ResultImage, ToolFault},
    work::Agent,
};

/// A longer list would only repeat what the model is sent with every request.
const MAX_NAMES: usize = 40;
/// The kinds and the size that every provider takes. The size is 5 MB as base64.
const IMAGE_TYPES: [&str; 4] = ["image/png", "image/jpeg", "image/gif", "image/webp"];
const MAX_IMAGE_BYTES: usize = 3_750_000;

impl Agent {
    pub(super) async fn result_of(
        &mut self,
        index: usize,
        call: &ModelCall,
        outcome: Outcome,
        stop: &CancellationToken,
    ) -> Result<CallResult> {
        let risk = self.catalog.tools.get(call.tool.as_str()).map(|tool| tool.risk());
        let cause = self.failure_cause(call, &outcome);
        // Calls that are denied because nobody may be asked would have been one question.
        let is_unasked = self.caller.scope.deny_asks && outcome.decision == Some(DecisionKind::Ask);
        let question = outcome.question.clone().or_else(|| is_unasked.then(|| self.session.key(0)));
        let mut result = CallResult {
            call: index,
            status: outcome.status,
            text: text_of(&outcome),
            images: if self.model.reads_images() { images_of(&outcome) } else { Vec::new() },
            denial: outcome.reason.clone().filter(|_| outcome.status == Status::Denied),
            fault: self.fault(call, &outcome, &cause),
            cause,
            changed: outcome.status == Status::Ok && risk.is_some_and(|risk| risk > Risk::Safe),
            // Only a script reads it.
            structured: outcome.structured.filter(|value| {
                matches!(self.model, LanguageModel::Script(_)) && !json::nests_deeper(value, MAX_LEVELS)
            }),
            question,
            fallback: None,
        };
        if result.fault == Some(ToolFault::Withdrawn) {
            self.frontend.report(AgentEvent::ToolWithdrawn(&call.tool));
            result.text += &format!("\n{} is withdrawn for the rest of this task.", call.tool);
        }
        if matches!(result.fault, Some(ToolFault::Withdrawn | ToolFault::NotOffered)) {
            result.text += &self.what_is_left(&call.tool);
        }
        if result.fault.is_some() {
            self.fall_back(call, &mut result, stop).await?;
        }
        if !result.is_success() && self.session.totals.is_repeat(call, &result) {
            result.text += "\nThis call has failed before. Change it, use another tool, or report the failure.";
        }
        Ok(result)
    }

    /// Tells a broken tool from one that answers "not found" to several questions.
    ///
    /// A component can say that a call was wrong, so its own failures differ only if their words do. A server or a
    /// program has one way to say both, so theirs differ if the calls do. `None` is a crash, a limit or no answer.
    fn failure_cause(&self, call: &ModelCall, outcome: &Outcome) -> Option<String> {
        let tool =
            self.catalog.tools.get(call.tool.as_str()).filter(|_| outcome.failure == Some(FailureKind::Failed))?;
        let digest = if tool.source_kind == SourceKind::Component { Digest::of(outcome.text()) } else { call.digest() };
        Some(format!("{digest:.16}"))
    }

    fn fault(&self, call: &ModelCall, outcome: &Outcome, cause: &Option<String>) -> Option<ToolFault> {
        let totals = &self.session.totals;
        let is_known = self.catalog.tools.contains_key(call.tool.as_str());
        match (outcome.status, outcome.failure) {
            (Status::Invalid, _) if !is_known && !RESERVED_NAMES.contains(&call.tool.as_str()) => {
                Some(ToolFault::NotOffered)
            }
            (Status::Denied, _) if totals.withdrawn.contains(&call.tool) => Some(ToolFault::NotOffered),
            (_, Some(FailureKind::InvalidInput)) => None,
            (_, Some(FailureKind::Fatal)) => Some(ToolFault::Withdrawn),
            (Status::Failed | Status::Limit | Status::Unknown, _) if totals.is_last_chance(call, cause) => {
                Some(ToolFault::Withdrawn)
            }
            (Status::Failed | Status::Limit | Status::Unknown, _) => Some(ToolFault::Failed),
            _ => None,
        }
    }

    fn what_is_left(&self, gone: &str) -> String {
        let left: Vec<_> = self.offered().map(|tool| &*tool.name).filter(|name| *name != gone).collect();
        match left.len() {
            0 => "\nNo tools are left. Answer with what you have, and say what could not be done.".to_owned(),
            1..=MAX_NAMES => format!("\nThe tools that you have: {}.", left.join(", ")),
            count => format!("\nYou have {count} other tools."),
        }
    }

    /// Calls the tool's fallback if that is safe, needs no yes and takes the same arguments. Otherwise suggests it.
    async fn fall_back(&mut self, call: &ModelCall, result: &mut CallResult, stop: &CancellationToken) -> Result<()> {
        let name = self.catalog.tools.get(call.tool.as_str()).and_then(|tool| tool.settings.fallback.as_deref());
        let fallback = self.offered().find(|tool| Some(&*tool.name) == name && *tool.name != call.tool);
        let Some((tool, has_effects)) = fallback.map(|tool| (tool.name.to_string(), tool.has_effects())) else {
            return Ok(());
        };
        let has_run = result.fault != Some(ToolFault::NotOffered);
        let is_in_budget = self.budget_left(BudgetKind::Calls) > 1 && !stop.is_cancelled();
        let is_eligible = has_run && is_in_budget && !has_effects;
        if !(is_eligible && matches!(self.decision(&tool, call).await, Decision::Allow { .. })) {
            result.text += &format!("\nYou could try {tool} instead.");
            return Ok(());
        }
        let request = Request { cancel: stop.clone(), ..Request::new(&tool, Arguments::Json(call.arguments.clone())) };
        for outcome in self.pass(vec![request], stop).await? {
            self.frontend.report(AgentEvent::FallingBackTo(&tool));
            let call = &ModelCall { tool: tool.clone(), ..call.clone() };
            self.frontend.report(AgentEvent::CallEnded { call, outcome: &outcome });
            let how =
                if outcome.status == Status::Ok { "answered instead" } else { "was tried instead, and failed too" };
            result.text += &format!("\n{tool} {how}:\n{}", text_of(&outcome));
            result.fallback = Some((tool.clone(), outcome.status));
        }
        Ok(())
    }
}

fn images_of(outcome: &Outcome) -> Vec<ResultImage> {
    let image = |content: &Content| match content {
        Content::Blob { mime_type, data }
            if IMAGE_TYPES.contains(&mime_type.as_str()) && data.len() <= MAX_IMAGE_BYTES =>
        {
            Some(ResultImage { mime_type: mime_type.clone(), base64: BASE64_STANDARD.encode(data) })
        }
        _ => None,
    };
    outcome.content.iter().filter_map(image).collect()
}

/// Some providers refuse an empty result.
fn text_of(outcome: &Outcome) -> String {
    Some(outcome.text())
        .filter(|text| !text.trim().is_empty())
        .unwrap_or_else(|| format!("({}, no output)", outcome.status))
}
