//! What a call was refused, worded once for the model and once for the operator.

use toolward_policy::Need;

use super::RunningCall;

/// Only the latest are kept, as one of those is what ended the call.
const MAX_KEPT: usize = 5;
const MAX_ACTION_BYTES: usize = 400;

pub(crate) enum Remedy {
    /// A grant would allow it. These lines, if any, fit better than the need's own.
    Grant(Need, Option<String>),
    /// No further grant would help. For the operator, so it may name host paths.
    Advice(String),
}

struct RefusedAction {
    /// Completes "the tool may not …", in the tool's own terms.
    action: String,
    remedy: Remedy,
    /// Language runtimes look for files of their own, which says nothing of why a call failed.
    maybe_routine: bool,
}

#[derive(Default)]
pub(crate) struct Refusals {
    own: Vec<RefusedAction>,
    inner_hints: Vec<String>,
}

impl RunningCall {
    /// Notes a refusal, and returns the message for the guest.
    pub(super) fn refuse(&self, action: &str, remedy: Remedy) -> String {
        self.note_refusal(action, remedy, false)
    }

    pub(super) fn note_refusal(&self, action: &str, remedy: Remedy, maybe_routine: bool) -> String {
        let action = self.excerpt(action, MAX_ACTION_BYTES).replace(char::is_control, "\u{fffd}");
        let message = format!("not permitted: this tool may not {action}");
        let kept = &mut self.journal.lock().refusals.own;
        kept.retain(|earlier| earlier.action != action);
        if kept.len() == MAX_KEPT {
            kept.remove(kept.iter().position(|earlier| earlier.maybe_routine).unwrap_or(0));
        }
        kept.push(RefusedAction { action, remedy, maybe_routine });
        message
    }
}

impl Refusals {
    /// Passes on the hints of a call to another tool, which would otherwise reach nobody.
    pub(super) fn adopt(&mut self, hints: Vec<String>) {
        if !hints.is_empty() {
            self.inner_hints = hints;
        }
    }

    /// Adds the refusals to a failure's message, and returns the operator's hints.
    pub fn explain(self, call: &RunningCall, needs: Option<&[Need]>, failure: Option<&mut String>) -> Vec<String> {
        match call.permit.as_ref().filter(|_| !self.own.is_empty()) {
            Some(permit) => self.explain_for(&permit.source, &permit.tool, needs, failure),
            None => self.inner_hints,
        }
    }

    pub(super) fn explain_for(
        mut self,
        source: &str,
        tool: &str,
        needs: Option<&[Need]>,
        failure: Option<&mut String>,
    ) -> Vec<String> {
        let blames_permission = |message: &str| message.contains("ermitted") || message.contains("ermission");
        let has_better_reason = self.own.iter().any(|refusal| !refusal.maybe_routine);
        if has_better_reason || !failure.as_ref().is_some_and(|message| blames_permission(message)) {
            self.own.retain(|refusal| !refusal.maybe_routine);
        }
        if let Some(message) = failure.filter(|_| !self.own.is_empty()) {
            let untold: Vec<_> =
                self.own.iter().filter(|refusal| !message.contains(&format!("may not {}", refusal.action))).collect();
            for RefusedAction { action, .. } in untold {
                message.push_str(&format!("\nnot permitted: this tool may not {action}"));
            }
            message.push_str("\nOnly the operator can change that. Do without it, or tell the user.");
        }
        let hint = |RefusedAction { action, remedy, .. }| {
            let advice = match remedy {
                Remedy::Advice(advice) => advice,
                Remedy::Grant(need, _) if needs.is_some_and(|needs| !needs.iter().any(|own| own.covers(&need))) => {
                    format!("No grant can allow it until the tool declares the need `{need}`.")
                }
                Remedy::Grant(need, lines) => {
                    let lines = lines.unwrap_or_else(|| need.grant_lines(source));
                    format!("To allow it, add to toolward.toml:\n    {}", lines.replace('\n', "\n    "))
                }
            };
            format!("denied: {tool} may not {action}\n  {advice}")
        };
        self.own.into_iter().map(hint).chain(self.inner_hints).collect()
    }
}
